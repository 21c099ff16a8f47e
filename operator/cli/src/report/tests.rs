use clap::Parser;
use serde_json::json;

use super::*;

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    args: Args,
}

/// Ten GPU-hours over ten days of December, then a class on an evening in Los Angeles.
const LEDGER: &str = include_str!("../../../../crds/tests/stored/format-1.yaml");

fn report_on(ledger: &str, arguments: &str) -> miette::Result<Report> {
    let words = ["report"].into_iter().chain(arguments.split_whitespace());
    let args = Command::try_parse_from(words)
        .map_err(|it| miette::miette!("{it}"))?
        .args;
    let objects: Vec<serde_json::Value> = serde_saphyr::from_str(ledger).unwrap();
    let read = |object| Arc::new(Record::read(serde_json::from_value(object).unwrap()));
    let shelf = StoredLedger::of(&objects.into_iter().map(read).collect::<Vec<_>>());
    Report::of(
        &shelf,
        &Question::new(args.by, args.from, args.to, args.budget, args.tree)?,
    )
}

fn report(arguments: &str) -> Report {
    report_on(LEDGER, arguments).unwrap()
}

fn rows(arguments: &str) -> Vec<String> {
    let row = |row: &rows::Row| {
        format!(
            "{} {} {}",
            row.key.as_ref().unwrap().label(),
            row.kind,
            row.figures.gpu_hours
        )
    };
    report(arguments).exact.rows.iter().map(row).collect()
}

#[test]
fn each_way_of_summing_comes_to_the_same_total() {
    assert_eq!(
        rows(""),
        [
            "(pool teaching) idle 0.25",
            "cs231 work 10.5",
            "cs231 warm 0.5",
            "default spare 0.25"
        ]
    );
    assert_eq!(
        rows("--by user --budget university"),
        [
            "(no user) warm 0.5",
            "=1+1,\"x\" work 0.25",
            "ada work 6.25",
            "bob work 4"
        ]
    );
    let class = "vision/cs231 2027-01-12T02:00:00Z";
    assert_eq!(
        rows("--by window --budget cs231"),
        [
            "(merged) work 10".into(),
            format!("{class} work 0.5"),
            format!("{class} warm 0.5")
        ]
    );
    for by in ["budget", "user", "window", "day", "month", "user --tree"] {
        let total = json!(report(&format!("--by {by}")).exact.total);
        assert_eq!(total, json!({"gpuHours": 11.5, "cost": 9.2}), "by {by}");
    }
}

#[test]
fn a_date_is_each_budgets_own_and_a_time_is_everyones() {
    let evening = "--by day --from 2027-01-11 --to 2027-01-12";
    assert_eq!(
        rows(evening),
        ["2027-01-11 work 0.5", "2027-01-11 warm 0.5"]
    );
    assert_eq!(report(evening).warnings, [""; 0]);
    let before_the_bell = "--from 2027-01-01 --to 2027-01-11T18:00:00-08:00";
    assert_eq!(rows(before_the_bell), ["cs231 warm 0.5"]);
    assert_eq!(report(before_the_bell).warnings, [""; 0]);
}

#[test]
fn it_says_where_the_ledger_is_coarser_than_the_question() {
    let part = report("--by day --to 2026-12-04");
    assert_eq!(
        json!(part.exact.rows),
        json!([{"day": "2026-12-01", "lastDay": "2026-12-10", "kind": "work", "gpuHours": 3.0, "cost": 2.4}])
    );
    assert!(
        part.warnings[0]
            .contains("3.0000 GPU-hours at a cost of 2.4000 of the total is an estimate")
    );
    assert!(part.warnings[1].starts_with("Up to 2026-12-10, compaction has merged days"));
    assert_eq!(
        rows("--budget cs231 --from 2026-12-04")[0],
        "cs231 work 7.5"
    );
}

#[test]
fn a_name_cannot_act_on_a_terminal() {
    let ledger = LEDGER.replace(":bob", ":b\t\u{202e}ob");
    let page = report_on(&ledger, "--by user").unwrap().to_string();
    assert!(page.contains(r"b\t\u{202e}ob "), "{page}");
}

#[test]
fn a_mistake_is_named() {
    let error = |ledger: &str, arguments| report_on(ledger, arguments).unwrap_err().to_string();
    assert!(error(LEDGER, "--from 2027-01-11 --to 2027-01-11").contains("must be after --from"));
    assert!(error(LEDGER, "--from 2027-01-11T10:00").contains("give the time an offset"));
    assert!(error(LEDGER, "--to yesterday").contains("use a date such as"));
    assert!(error(&LEDGER.replace("format: 1", "format: 2"), "").contains("Upgrade Schoolbell"));
    assert!(report("--budget cs213").warnings[0].contains("Did you mean \"cs231\"?"));
    assert!(
        report_on("[]", "")
            .unwrap()
            .to_string()
            .contains("is empty")
    );
}

#[test]
fn a_released_ledger_gives_the_same_reports() {
    let stored = include_str!("../../../../crds/tests/stored/v1alpha1.yaml");
    let mut objects: Vec<serde_json::Value> = serde_saphyr::from_str(stored).unwrap();
    objects.retain(|it| it["kind"] == "UsageRecord");
    let rows = |by| {
        json!(
            report_on(&json!(objects).to_string(), by)
                .unwrap()
                .exact
                .rows
        )
    };
    assert_eq!(
        rows("--by budget"),
        json!([
            {"budget": null, "pool": "campus", "kind": "idle", "gpuHours": 0.5, "cost": 1.0},
            {"budget": "linguistics", "kind": "work", "gpuHours": 1.5, "cost": 3.0},
            {"budget": "linguistics", "kind": "warm", "gpuHours": 0.25, "cost": 0.5},
        ])
    );
    assert_eq!(
        rows("--by user"),
        json!([
            {"user": null, "kind": "warm", "gpuHours": 0.25, "cost": 0.5},
            {"user": null, "kind": "idle", "gpuHours": 0.5, "cost": 1.0},
            {"user": "+zoë, \"z\"", "kind": "work", "gpuHours": 0.5, "cost": 1.0},
            {"user": "lin", "kind": "work", "gpuHours": 1.0, "cost": 2.0},
        ])
    );
    let (course, start) = ("hub/speech", "2027-02-01T10:00:00Z");
    assert_eq!(
        rows("--by window"),
        json!([
            {"course": null, "start": null, "kind": "work", "gpuHours": 0.5, "cost": 1.0},
            {"course": null, "start": null, "kind": "idle", "gpuHours": 0.5, "cost": 1.0},
            {"course": course, "start": start, "kind": "work", "gpuHours": 1.0, "cost": 2.0},
            {"course": course, "start": start, "kind": "warm", "gpuHours": 0.25, "cost": 0.5},
        ])
    );
    assert_eq!(
        rows("--by day"),
        json!([
            {"day": "2027-02-01", "kind": "work", "gpuHours": 1.5, "cost": 3.0},
            {"day": "2027-02-01", "kind": "warm", "gpuHours": 0.25, "cost": 0.5},
            {"day": "2027-02-01", "kind": "idle", "gpuHours": 0.5, "cost": 1.0},
        ])
    );
}

#[test]
fn a_statement_has_each_budgets_subtotal_for_each_month() {
    let csv = |arguments| {
        let report = report(arguments);
        String::from_utf8(report.short.table(report.by, true, ".").csv().unwrap()).unwrap()
    };
    insta::assert_snapshot!(
        ["--by month --tree", "--tree --budget cs231"]
            .map(csv)
            .join("\n")
    );
}

#[test]
fn a_session_is_one_row_with_its_whole_length() {
    let lines =
        "from,to,day,last_day,pool,budget,kind,user,course,window,grant,view,gpu,cost,session
900,1100,1970-01-01,,a,cs,work,:early,,,,both,1,1,hub/cs@900
1000,2000,1970-01-01,,a,cs,work,,,,,totals,1,1,
1420,3600,1970-01-01,,a,cs,work,:ada,,,,both,1,1,hub/cs@1000
3600,4000,1970-01-01,,a,cs,work,:ada,,,,both,1,1,hub/cs@1000
4100,4200,1970-01-01,,b,cs,work,:other-pool,,,,both,1,1,hub/cs@4100
4100,4200,1970-01-01,,a,cs,work,:in-class,hub/cs,4000,,both,1,1,
4500,7200,1970-01-01,,a,cs,work,:,,,,both,1,1,hub/cs@4500
";
    let head = json!({"accountedUntil": "1970-01-01T02:00:00Z"});
    let spec = json!({"format": 1, "head": head, "lineCount": 7, "lines": lines});
    let object = json!({"metadata": {"name": "ledger-1"}, "spec": spec});
    let record = Record::read(serde_json::from_value(object).unwrap());
    let ledger = StoredLedger::of(&[Arc::new(record)]).ledger;
    let [from, to] = [1000, 5000].map(|it| Timestamp::from_second(it).unwrap());
    let sessions = Sessions::of(&ledger, &(from..to), Some("a"), None);
    assert_eq!(
        String::from_utf8(sessions.table().csv().unwrap()).unwrap(),
        "course,user,arrival,duration\nhub/cs,ada,0,2580\nhub/cs,unnamed-4500,3500,2700\n"
    );
    assert_eq!(
        sessions.warnings,
        [
            "Up to 1970-01-01, compaction has merged sessions, so those are left out.",
            "Notebooks that are still open count as far as the ledger goes: 1 of 2."
        ]
    );
}
