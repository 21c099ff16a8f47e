//! Seeded campuses that mix everything. `CAMPUSES=100000` plays more, and `FIRST` is the first seed.
//!
//! A failure is shrunk and printed. Save it in `found/` under a name that says what must hold, and
//! it is played ever after.

mod campus;
mod draw;
mod idle;
mod money;
mod preemption;
mod shrink;

use std::{
    collections::BTreeMap,
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    thread,
};

use schoolbell_planner::forecast::forecast;
use schoolbell_simulator::{Error, Policy, Report, Reversal, Scenario, simulate};

use self::campus::Campus;

/// What kind of fault it is, which shrinking keeps, and the details.
type Fault = (String, String);

fn play(scenario: &Scenario, policy: Policy) -> Result<Option<Report>, Fault> {
    let outcome = catch_unwind(AssertUnwindSafe(|| simulate(scenario, policy)));
    let error = match outcome.map_err(|_| ("Panic".to_owned(), String::new()))? {
        Ok(log) => {
            if let Some(Reversal { at, subject, .. }) = log.reversals.first() {
                let details = format!("{subject} is changed back at second {at}");
                return Err((format!("Undone {}", subject.kind), details));
            }
            if let Some(details) = preemption::first_in_vain(&log) {
                return Err(("PreemptedInVain".into(), details));
            }
            if let Some(details) =
                idle::first(scenario, &log).filter(|_| policy == Policy::Schoolbell)
            {
                return Err(("IdleNode".into(), details));
            }
            return Ok(Some(Report::of(scenario, policy, &log)));
        }
        // A job may be drawn that is larger than the pool.
        Err(Error::Refused(_)) => return Ok(None),
        Err(error) => error,
    };
    let kind = match &error {
        Error::PromiseBroken { violations, .. } => format!("{:?}", violations[0].rule),
        _ => "NeverSettled".to_owned(),
    };
    Err((kind, error.to_string()))
}

fn keeps_its_promises(campus: &Campus) -> Result<(), Fault> {
    match play(&campus.scenario(), Policy::Schoolbell)? {
        Some(report) if report.contracts_broken > 0 => {
            Err(("ContractBroken".into(), String::new()))
        }
        _ => Ok(()),
    }
}

fn slowest_start(scenario: &Scenario, policy: Policy) -> Result<i64, Fault> {
    let report = play(scenario, policy)?;
    Ok(report.and_then(|it| it.start_seconds.max).unwrap_or(0))
}

fn gives_one_answer(campus: &Campus) -> Result<(), Fault> {
    let scenario = campus.scenario();
    let slowest = slowest_start(&scenario, Policy::Schoolbell)?;
    let courses: Vec<_> = scenario.courses.iter().collect();
    let short = forecast(
        &scenario.pools[0],
        &courses,
        &scenario.budgets,
        &scenario.range,
    )
    .short;
    let kind = match (slowest <= 60, short.is_empty()) {
        (true, false) => "PlanFailsInVain",
        (false, true) => "PlanPassesInVain",
        (false, false) if slowest_start(&scenario, Policy::Cron)? == 0 => "CronDoesBetter",
        _ => return Ok(()),
    };
    let details = format!("a student waits {slowest} s, and plan finds {short:?}");
    Err((kind.into(), details))
}

fn is_seated_as_if_nobody_stayed(campus: &Campus) -> Result<(), Fault> {
    let tidy = Campus {
        lingering_percent: 0,
        ..campus.clone()
    };
    match slowest_start(&campus.scenario(), Policy::Schoolbell)? {
        slowest if slowest > 60 && slowest_start(&tidy.scenario(), Policy::Schoolbell)? <= 60 => {
            Err((
                "WaitsForANotebook".into(),
                format!("a student waits {slowest} s"),
            ))
        }
        _ => Ok(()),
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |it| it.parse().unwrap())
}

fn for_many(draw: fn(u64) -> Campus, holds: fn(&Campus) -> Result<(), Fault>) {
    for_so_many(300, draw, holds);
}

fn for_so_many(count: u64, draw: fn(u64) -> Campus, holds: fn(&Campus) -> Result<(), Fault>) {
    let (first, count) = (setting("FIRST", 0), setting("CAMPUSES", count));
    let lanes = thread::available_parallelism().map_or(1, usize::from);
    let lane = |offset| {
        let seeds = (first..first + count).skip(offset).step_by(lanes);
        let failures = seeds.filter_map(|seed| Some((holds(&draw(seed)).err()?.0, seed)));
        failures.collect::<Vec<_>>()
    };
    let mut by_kind: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    thread::scope(|scope| {
        let running: Vec<_> = (0..lanes).map(|it| scope.spawn(move || lane(it))).collect();
        for (kind, seed) in running.into_iter().flat_map(|it| it.join().unwrap()) {
            by_kind.entry(kind).or_default().push(seed);
        }
    });
    for (kind, seeds) in &mut by_kind {
        seeds.sort_unstable();
        let earliest = &seeds[..seeds.len().min(20)];
        println!("{kind}: {} of {count}, from {earliest:?}", seeds.len());
        for seed in seeds
            .iter()
            .take(usize::try_from(setting("SHOWN", 3)).unwrap())
        {
            let small = shrink::shrink(draw(*seed), |it| holds(it).is_err_and(|it| it.0 == *kind));
            let (_, details) = holds(&small).unwrap_err();
            println!("  seed {seed}: {details}\n  {}", shrink::saved(&small));
        }
    }
    assert!(by_kind.is_empty(), "{:?}", by_kind.keys());
}

#[test]
fn every_campus_keeps_its_promises_and_undoes_nothing() {
    for_many(draw::campus, keeps_its_promises);
}

#[test]
fn every_campus_with_money_keeps_its_promises_and_undoes_nothing() {
    for_so_many(100, draw::funded, keeps_its_promises);
}

#[test]
fn every_laboratory_keeps_its_contracts_and_undoes_nothing() {
    for_many(draw::laboratory, keeps_its_promises);
}

#[test]
fn plan_passes_the_timetables_that_are_seated_and_cron_does_no_better() {
    for_many(draw::timetable, gives_one_answer);
}

#[test]
fn named_sections_give_one_answer_too() {
    for_so_many(100, draw::with_sections, gives_one_answer);
}

#[test]
fn notebooks_left_open_make_no_class_wait() {
    for_many(draw::lingering, is_seated_as_if_nobody_stayed);
}

/// Those in `found/seated/` must also seat every student within a minute.
#[test]
fn the_campuses_that_once_failed_pass() {
    let found = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/simulator/campuses/found");
    let mut faults = BTreeMap::new();
    for (folder, is_seated) in [(found.join("settled"), false), (found.join("seated"), true)] {
        for file in fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()) {
            let campus: Campus = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
            let outcome = keeps_its_promises(&campus).and_then(|()| {
                match slowest_start(&campus.scenario(), Policy::Schoolbell)? {
                    _ if !is_seated => Ok(()),
                    0..=60 if campus.lingering_percent > 0 => Ok(()),
                    0..=60 => gives_one_answer(&campus),
                    slowest => Err(("Late".into(), format!("by {slowest} s"))),
                }
            });
            faults.extend(outcome.err().map(|fault| (file, fault)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
