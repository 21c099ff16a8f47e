//! Ledgers that were stored by this version, by earlier ones and by later ones.

mod objects;

use std::sync::Arc;

use jiff::{Timestamp, civil::date};
use schoolbell_crds::{
    UsageRecord,
    ledger::{Problem, Record, StoredLedger},
};
use schoolbell_planner::{
    Amount, Name,
    ledger::{Account, Class, Kind, Line, Rules, Tally, View, usage},
};
use serde_json::{Value, json};

const SERIES: u64 = 1_796_112_000;

fn format_1() -> Vec<Value> {
    serde_saphyr::from_str(include_str!("format-1.yaml")).expect("YAML")
}

fn shelf(objects: &[Value]) -> StoredLedger {
    let read = |object: &Value| {
        let object = serde_json::from_value(object.clone()).expect("an object with metadata");
        Arc::new(Record::read(object))
    };
    StoredLedger::of(&objects.iter().map(read).collect::<Vec<_>>())
}

#[test]
fn format_1_reads_as_it_was_meant() {
    let StoredLedger {
        ledger, problems, ..
    } = shelf(&format_1());
    assert_eq!(problems, []);
    let until: Timestamp = "2027-01-12T02:30:00Z".parse().unwrap();
    assert_eq!(ledger.head.until, Some(until.as_second()));
    let bell = until.as_second() - 1800;
    let granted = Line {
        account: Account {
            pool: "teaching".into(),
            budget: "cs231".into(),
            kind: Kind::Work,
            user: Some("=1+1,\"x\"".into()),
            class: Class::Window {
                course: "vision/cs231".into(),
                start: bell,
            },
            grant: Some("engineering".into()),
            view: View::Both,
        },
        span: bell..bell + 1800,
        days: date(2027, 1, 11)..=date(2027, 1, 11),
        used: Tally::of(
            Amount {
                gpu: 500_000,
                cost: 400_000,
            },
            1800,
        ),
    };
    assert_eq!(ledger.head.lines[2], granted);
    let rules = Rules::new(&[], &[], &ledger.head.parents);
    let spent = usage(ledger.lines(), &rules, until).spent;
    assert_eq!(
        spent["university"].total,
        Amount {
            gpu: 11_000_000,
            cost: 8_800_000
        }
    );
}

#[test]
fn format_1_is_what_is_written() {
    let ledger = shelf(&format_1()).ledger;
    let head = UsageRecord::head(SERIES, &ledger.head);
    let page = UsageRecord::page(SERIES, 3, &ledger.pages[&3]);
    assert_eq!(json!([head, page]), json!(format_1()));
}

#[test]
fn any_name_and_figure_comes_back_and_takes_no_more_than_its_weight() {
    let model = shelf(&format_1()).ledger.pages[&3][0].clone();
    let users = [
        "",
        ":",
        "*",
        " a ",
        "a,b",
        "\"\"\"",
        "\r\n\0\u{1b}",
        "<&>\\",
        "李\u{2028}",
    ];
    let (course, time) = (Name::from("a/b"), 1 << 34);
    let classes = [
        Class::Window {
            course: course.clone(),
            start: time,
        },
        Class::Session {
            course,
            asked: time,
        },
    ];
    for (user, class) in users.into_iter().zip(classes.into_iter().cycle()) {
        let mut line = model.clone();
        line.account.user = Some(user.into());
        line.account.kind = Kind::Spare;
        line.account.class = class;
        line.used.cost = u128::MAX;
        let size = |lines: &[Line]| json!(UsageRecord::page(SERIES, 3, lines)).to_string().len();
        let lines = [line.clone(), line.clone(), model.clone()];
        assert!(
            size(&lines) - size(&lines[1..]) <= line.weight(),
            "{user:?}"
        );
        let objects = [
            format_1().remove(0),
            json!(UsageRecord::page(SERIES, 3, &lines)),
        ];
        assert_eq!(*shelf(&objects).ledger.pages[&3], lines);
    }
}

#[test]
fn a_record_that_cannot_be_read_is_named_and_the_rest_still_count() {
    let text = format_1()[1]["spec"]["lines"].as_str().unwrap().to_owned();
    let mishaps = [
        ("format", json!(2), "is in format 2"),
        ("lines", json!(["a", "list"]), "cannot be read"),
        ("lines", json!(text[..text.len() - 3]), "3 whole lines"),
        ("lineCount", json!(4), "4 whole lines"),
        (
            "lines",
            json!(text.replace("work", "play")),
            "unknown variant",
        ),
        (
            "lines",
            json!(text.replace("1796976000", "1")),
            "line 1 makes no sense",
        ),
        ("head", json!({}), "its name does not fit"),
    ];
    for (field, value, words) in mishaps {
        let mut objects = format_1();
        objects[1]["spec"][field] = value;
        let StoredLedger {
            ledger, problems, ..
        } = shelf(&objects);
        let [problem] = &problems[..] else {
            panic!("{problems:?}")
        };
        assert_eq!(problem.name(), "ledger-1796112000-3");
        assert!(problem.to_string().contains(words), "{problem}");
        assert_eq!((ledger.lines().count(), ledger.missing().count()), (5, 1));
    }
    let name = "ledger-1796112000-3".into();
    assert_eq!(
        shelf(&format_1()[..1]).problems,
        [Problem::Missing { name }]
    );
    let name = "ledger-1796112000".into();
    assert_eq!(
        shelf(&format_1()[1..]).problems,
        [Problem::Missing { name }]
    );
}

#[test]
fn a_restored_ledger_takes_over_from_a_new_installs() {
    let mut objects = format_1();
    objects.insert(0, json!(UsageRecord::head(SERIES + 99, &<_>::default())));
    let shelf = shelf(&objects);
    assert_eq!(
        (shelf.series(), shelf.ledger.lines().count()),
        (Some(SERIES), 8)
    );
    assert!(matches!(shelf.problems[..], [Problem::Superseded { .. }]));
}
