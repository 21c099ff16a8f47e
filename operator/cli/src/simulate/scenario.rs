//! Turns flags, manifests and files of jobs and sessions into a scenario.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use jiff::Timestamp;
use kube::ResourceExt;
use miette::{IntoDiagnostic, miette};
use schoolbell_simulator::{BadRow, Refusal, Scenario, read_jobs, read_sessions};
use schoolbell_text::decode;
use schoolbell_timetable::Zone;

use super::{Args, figures::length};
use crate::course_windows::CourseWindows;
use crate::input::Input;
use crate::manifests::{Manifests, Problem};
use crate::output::{self, printable};
use crate::plan::{commonest_zone, courses};
use crate::when::{self, When};
use crate::windows::misuse;

/// With the zone of its dates. `None` if the manifests have problems, which it has then reported.
pub fn read(args: &Args, namespace: Option<&str>) -> miette::Result<Option<(Scenario, Zone)>> {
    let refuse = |refusal: Refusal| misuse(&miette!("{refusal}"));
    let conditions = args.conditions();
    conditions.check().unwrap_or_else(refuse);

    let manifests = Manifests::read(&Input::gather(&args.files)?, namespace);
    let timetables = manifests
        .schedules
        .iter()
        .map(|it| it.object.timetable(None));
    let timetables: Vec<_> = timetables.filter_map(Result::ok).collect();
    let zone = (args.time_zone.clone()).unwrap_or_else(|| commonest_zone(&timetables));
    let whole =
        |when: When| Timestamp::from_second(when.in_zone(&zone).as_second()).into_diagnostic();
    let range = when::range(whole(args.from)?, whole(args.to)?).unwrap_or_else(|it| misuse(&it));
    Scenario::check_range(&range).unwrap_or_else(refuse);

    let checked = courses::check(
        &manifests,
        CourseWindows::new(&args.exports, &manifests)?,
        &range,
    );
    if !checked.problems.is_empty() {
        checked.problems.iter().for_each(Problem::report);
        return Ok(None);
    }
    let mut scenario = Scenario {
        range,
        pools: checked.pools,
        budgets: checked.budgets,
        courses: checked
            .courses
            .into_iter()
            .filter_map(|it| it.course)
            .collect(),
        jobs: Vec::new(),
        sessions: Vec::new(),
        conditions,
    };
    match scenario.check() {
        Err(refusal @ Refusal::UnknownGroup { .. }) => refuse(refusal),
        verdict => verdict.into_diagnostic()?,
    }
    checked.warnings.iter().for_each(output::warn);
    if let Some(path) = &args.jobs {
        scenario.jobs = read_file(path, "jobs", |text| {
            read_jobs(text, &scenario, &homes(&manifests))
        })?;
    }
    if let Some(path) = &args.sessions {
        scenario.sessions = read_file(path, "sessions", |text| {
            read_sessions(text, &scenario.courses)
        })?;
    }
    warn_of_what_is_left_out(&scenario);
    warn_of_misleading_figures(&scenario);
    Ok(Some((scenario, zone)))
}

fn read_file<T>(
    path: &Path,
    what: &str,
    read: impl Fn(&str) -> Result<Vec<T>, Vec<BadRow>>,
) -> miette::Result<Vec<T>> {
    let input = Input::read(path)?;
    let all = read(&decode(&input.bytes)).map_err(|rows| {
        let lines = rows
            .iter()
            .map(|row| printable(&format!("{}, {row}", input.name)));
        miette!("{}", lines.collect::<Vec<_>>().join("\n"))
    })?;
    if all.is_empty() {
        output::warn(format_args!(
            "{} has no {what}; add a row for each below its header",
            input.name
        ));
    }
    Ok(all)
}

/// By budget, the pools that its namespaces have joined.
fn homes(manifests: &Manifests) -> BTreeMap<String, BTreeSet<String>> {
    let pool_of = |namespace: &String| manifests.namespaces.get(namespace)?.pool.clone();
    let budgets = manifests.budgets.iter().map(|found| &found.object);
    budgets
        .map(|it| {
            (
                it.name_any(),
                it.spec
                    .namespaces
                    .iter()
                    .filter_map(pool_of)
                    .map(String::from)
                    .collect(),
            )
        })
        .collect()
}

fn warn_of_what_is_left_out(scenario: &Scenario) {
    let windows = || scenario.courses.iter().flat_map(|course| &course.windows);
    let begun = windows()
        .filter(|it| it.start < scenario.range.start)
        .count();
    if begun > 0 {
        output::warn(format_args!(
            "classes that began before --from are left out: {begun}"
        ));
    }
    let jobs: Vec<_> = scenario.jobs.iter().map(|it| it.arrival).collect();
    let sessions: Vec<_> = scenario.sessions.iter().map(|it| it.arrival).collect();
    for (what, all) in [("jobs", &jobs), ("sessions", &sessions)] {
        if let late @ 1.. = all.iter().filter(|it| **it >= scenario.length()).count() {
            output::warn(format_args!(
                "{what} that arrive at or after --to are left out: {late} of {}; arrival is in seconds after --from",
                all.len()
            ));
        }
    }
    if windows().next().is_none() && jobs.is_empty() && sessions.is_empty() {
        output::warn(
            "there is no class between --from and --to, and no job; check the dates, or add --jobs or --sessions",
        );
    }
}

fn warn_of_misleading_figures(scenario: &Scenario) {
    let conditions = &scenario.conditions;
    for pool in &scenario.pools {
        let (name, timeout) = (&pool.name, pool.timing.provision_timeout);
        for (flag, delay, timeout) in [
            ("boot", conditions.boot, timeout),
            ("driver", conditions.driver, pool.timing.driver_timeout()),
            ("switch", conditions.switch, timeout),
        ] {
            if delay >= timeout {
                output::warn(format_args!(
                    "--{flag} is not under the {} that GpuPool {name} waits for a node, so Schoolbell will give up on sound ones; raise its timing.provisionTimeout",
                    length(timeout.as_secs())
                ));
            }
        }
        for group in pool.groups.iter().filter(|it| it.price_per_hour.0 == 0) {
            output::warn(format_args!(
                "node group {:?} in GpuPool {name} has no pricePerHour, so its nodes cost nothing; give it one, or compare node-hours",
                group.name
            ));
        }
    }
}
