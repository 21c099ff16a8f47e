//! A course's standby seats and next deadline, and where those figures come from.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::homework::HomeworkStatus;
use schoolbell_planner::{Plan, StandbyReport};

use crate::observe::{Seen, SeenCourse};

pub(super) fn status(
    course: &SeenCourse,
    plan: &Plan,
    seen: &Seen,
    now: Timestamp,
) -> Option<HomeworkStatus> {
    if course.object.spec.homework.is_none() && course.deadlines.is_empty() {
        return None;
    }
    let served = seen.served(&course.name)?;
    let standby = plan
        .standby
        .get(&course.name)
        .filter(|_| !seen.pools.is_observed(&served.pool));
    let next = served.homework.deadlines.iter().find(|it| it.due > now);
    let expected = next.map(|it| {
        let basis = match (it.seats, course.object.busiest_deadline(now)) {
            (Some(_), _) => "as the schedule says".to_owned(),
            (_, Some(most)) => {
                format!("a quarter more than the {most} of its busiest recent deadline")
            }
            _ => "a tenth of its seats".to_owned(),
        };
        format!(
            "Before the next deadline, {} students are expected at one time: {basis}.",
            served.homework.seats_of(it)
        )
    });
    let sentences: Vec<String> = standby
        .map(about_standby)
        .into_iter()
        .chain(expected)
        .collect();
    (!sentences.is_empty()).then(|| HomeworkStatus {
        standby: standby.map_or(0, |it| it.kept),
        next_deadline: next.map(|it| Time(it.due)),
        expected_seats: next.map(|it| served.homework.seats_of(it)),
        forecast: sentences.join(" "),
    })
}

fn about_standby(it: &StandbyReport) -> String {
    let StandbyReport {
        arrivals,
        wanted,
        kept,
        ..
    } = *it;
    let reason = match (arrivals, wanted) {
        (_, 0) => {
            return "No open notebook was started in the last hour, so no seat is on standby."
                .to_owned();
        }
        (0, _) => format!("A deadline is near, so standby is {wanted} on nodes that are up anyway"),
        _ => format!(
            "With {arrivals} started in the last hour and {:#} allowed for a new node, standby is {wanted}: twice as many as come in that time, within homework.standby",
            it.node_takes
        ),
    };
    if kept < wanted {
        format!("{reason}. The pool or the budget has room for {kept}.")
    } else {
        reason + "."
    }
}
