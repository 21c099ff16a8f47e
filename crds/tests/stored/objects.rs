//! Pools, budgets and schedules that a released version stored.

use jiff::{SignedDuration, Timestamp};
use kube::Resource;
use schoolbell_crds::{Budget, CourseSchedule, GpuPool, convert::BudgetTree};
use schoolbell_planner::{Grant, Limit, Money, Samples, WhenSpent};
use schoolbell_timetable::Calendar;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

fn time(text: &str) -> Timestamp {
    text.parse().expect("a time")
}

/// The stored object of this kind, of which reading and writing it again must lose nothing.
fn stored<T: Resource<DynamicType = ()> + Serialize + DeserializeOwned>() -> T {
    let all: Vec<Value> = serde_saphyr::from_str(include_str!("v1alpha1.yaml")).expect("YAML");
    let json = all.iter().find(|it| it["kind"] == *T::kind(&()));
    let json = json.expect("an object of each kind");
    let object: T = serde_json::from_value(json.clone()).expect("a readable object");
    assert_kept(json, &json!(object), "");
    object
}

/// A later version may add fields.
fn assert_kept(stored: &Value, read: &Value, path: &str) {
    match stored {
        Value::Object(fields) => {
            for (name, value) in fields {
                assert_kept(value, &read[name], &format!("{path}.{name}"));
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                assert_kept(item, &read[index], &format!("{path}[{index}]"));
            }
        }
        Value::Number(number) => assert_eq!(read.as_f64(), number.as_f64(), "{path}"),
        _ => assert_eq!(read, stored, "{path}"),
    }
}

#[test]
fn a_released_pool_keeps_its_nodes_and_what_it_learnt() {
    let object = stored::<GpuPool>();
    let pool = object.to_pool().unwrap();
    let group = &pool.groups[0];
    assert_eq!(
        (group.max_nodes, group.price_per_hour),
        (6, Money(2_000_000))
    );
    assert_eq!(pool.profile(None).unwrap().name, "half");
    assert_eq!(pool.timing.lead, SignedDuration::from_mins(15));
    assert_eq!(pool.lookback, SignedDuration::from_hours(168));

    let learnt = object.to_learnt(time("2027-02-02T00:00Z"));
    let times = &learnt["l4"];
    let pulls = &times.pulls["registry.example/speech:3"];
    let seconds = |samples: &Samples| samples.slowest().unwrap().as_secs();
    assert_eq!(
        [&times.boots, &times.switches, pulls, &times.scale_downs].map(seconds),
        [250, 30, 180, 600]
    );
}

#[test]
fn a_released_budget_keeps_its_limits_and_grants() {
    let object = stored::<Budget>();
    let tree = BudgetTree::of([&object]);
    let budget = tree.usable().next().unwrap();
    let limit = Limit {
        gpu: Some(400_000_000),
        cost: Some(900_000_000),
    };
    assert_eq!((budget.limit, budget.when_spent), (limit, WhenSpent::Block));
    assert_eq!(budget.per_user.gpu, Some(12_000_000));
    let grant = Grant {
        user: "lin".into(),
        gpu: 3_000_000,
        date: None,
    };
    assert_eq!(budget.grants, [grant]);
}

#[test]
fn a_released_schedule_keeps_its_classes() {
    let timetable = stored::<CourseSchedule>().timetable(None).unwrap();
    let event = |title| {
        format!(
            "BEGIN:VEVENT\nSUMMARY:{title}\nDTSTART:20270208T090000\nDURATION:PT2H\nEND:VEVENT\n"
        )
    };
    let file = format!(
        "BEGIN:VCALENDAR\n{}{}END:VCALENDAR\n",
        event("Exam"),
        event("Choir")
    );
    let february = || time("2027-02-01T00:00Z")..time("2027-03-01T00:00Z");
    let calendar = Calendar::parse(file.as_bytes()).unwrap();
    let picked = timetable.book(&timetable.select(&calendar, february()).unwrap().occurrences);
    let windows = timetable.windows(&picked, february()).unwrap();
    let classes: Vec<_> = (windows.iter())
        .map(|it| (it.start, it.end, it.seating.seats))
        .collect();
    assert_eq!(
        classes,
        [
            (time("2027-02-01T10:00Z"), time("2027-02-01T11:00Z"), 2),
            (time("2027-02-08T08:00Z"), time("2027-02-08T10:00Z"), 6)
        ]
    );
}
