//! A pod is stopped only for a cause that holds, and only after its warning.

use foldhash::HashSet;
use jiff::Timestamp;

use super::{
    Found, Rule,
    budgets::above,
    contracts::is_protected,
    facts::{Facts, running_at},
    notebooks,
};
use crate::model::{
    Action, Course, EvictionCause, Hitch, Notice, Pod, PodId, Seat, Shortfall, WhenSpent,
};

pub fn check(facts: &Facts, found: &mut Found) {
    let placeholders = facts.snapshot.placeholders.iter().map(|p| &p.id);
    let warmers = facts.snapshot.warmers.iter().map(|w| &w.id);
    let ours = placeholders.chain(warmers);
    let ours: HashSet<&PodId> = ours.filter(|id| facts.removed.contains(id)).collect();
    for pod in &facts.removed {
        found.when(!ours.contains(pod), Rule::OthersPodTouched, &pod.name);
    }

    for action in facts.plan.actions() {
        let (Action::Evict { pod: id, .. } | Action::Notify { pod: id, .. }) = action else {
            continue;
        };
        let Some((pod, seat)) = facts.pods.get(id).and_then(|pod| Some((*pod, pod.seat()?))) else {
            found.when(true, Rule::OthersPodTouched, &id.name);
            continue;
        };
        match *action {
            Action::Evict { cause, .. } => check_eviction(pod, seat, cause, facts, found),
            Action::Notify {
                notice: Some(notice),
                ..
            } => check_notice(pod, seat, notice, facts, found),
            _ => {}
        }
    }
}

fn check_eviction(pod: &Pod, seat: &Seat, cause: EvictionCause, facts: &Facts, found: &mut Found) {
    let allowed = allowed(pod, seat, cause, facts.now, facts);
    found.when(!allowed, Rule::EvictionNotAllowed, &pod.id.name);
    let measured = [EvictionCause::Idle, EvictionCause::OverMemory].contains(&cause);
    let stale = seat.usage.confirmed_at < seat.notice.map(|notice| notice.evict_at);
    found.when(measured && stale, Rule::EvictedOnOldFigures, &pod.id.name);
    let in_vain = cause == EvictionCause::SeatDue && notebooks::has_other_seat(pod, facts);
    found.when(in_vain, Rule::NotebookEndedInVain, &pod.id.name);
    // A pod that never started has nothing to save.
    let warned = seat.notice.is_some_and(|n| n.evict_at <= facts.now);
    found.when(
        seat.bound && !warned && cause != EvictionCause::NeverStarted,
        Rule::EvictionNotWarned,
        &pod.id.name,
    );
}

fn check_notice(pod: &Pod, seat: &Seat, notice: Notice, facts: &Facts, found: &mut Found) {
    let allowed = allowed(pod, seat, notice.cause, notice.evict_at, facts);
    found.when(!allowed, Rule::EvictionNotAllowed, &pod.id.name);
    if let Some(pool) = facts.pool_under(pod) {
        let full_warning = facts.now + pool.reclaim.warning_for(pod);
        let given = (seat.notice)
            .filter(|it| !pod.notebook || it.cause == notice.cause || !it.cause.is_measured());
        let earliest = given.map_or(full_warning, |given| given.evict_at.min(full_warning));
        let too_short = notice.evict_at < earliest;
        found.when(too_short, Rule::WarningTooShort, &pod.id.name);
    }
}

/// Whether the pool lets the pod be evicted for `cause`, if nothing changes until `at`.
fn allowed(pod: &Pod, seat: &Seat, cause: EvictionCause, at: Timestamp, facts: &Facts) -> bool {
    let reclaim = (facts.pool_under(pod).map(|pool| pool.reclaim)).unwrap_or_default();
    let is_promised = || notebooks::is_promised(pod, seat, at, facts);
    match cause {
        EvictionCause::SeatDue
        | EvictionCause::OutOfBudget
        | EvictionCause::OutOfHours
        | EvictionCause::Idle
        | EvictionCause::Overstay
            if !pod.notebook || is_promised() =>
        {
            false
        }
        EvictionCause::NodeLost | EvictionCause::NeverBound => !seat.bound,
        EvictionCause::NeverStarted => {
            seat.started.is_none() || matches!(seat.hitch.as_deref(), Some(Hitch::CannotStart(_)))
        }
        EvictionCause::Preempted
        | EvictionCause::ClassDue
        | EvictionCause::BudgetSpent
        | EvictionCause::OverMaxGpus
        | EvictionCause::Maintenance
        | EvictionCause::NodeUnneeded => !is_protected(pod, at, facts),
        EvictionCause::Replaced => {
            let mut waiting = facts.snapshot.pods.iter().filter(|it| it.seat().is_none());
            !pod.work.is_guarded && waiting.any(|it| it.work.replaces.as_deref() == Some(&pod.id))
        }
        EvictionCause::OverMemory => reclaim.evicts_for_memory(&seat.usage),
        EvictionCause::SeatDue => notebooks::is_class_due(pod, at, facts),
        EvictionCause::OutOfBudget | EvictionCause::OutOfHours => {
            let mut budgets =
                above(&pod.work.budget, facts).filter(|it| it.when_spent == WhenSpent::Block);
            budgets.any(|it| it.has_limit() || it.per_user.gpu.is_some())
        }
        EvictionCause::Idle => (reclaim.idle_after.zip(seat.usage.idle_since))
            .is_some_and(|(limit, since)| since + limit <= at),
        EvictionCause::Overstay => {
            (reclaim.overstay_after.zip(facts.course_of(pod))).is_some_and(|(limit, course)| {
                let outlived = |ended: Timestamp| seat.since < ended && ended + limit <= at;
                seat.terms.class.is_some()
                    && course
                        .last_ended
                        .of(pod.section.as_deref())
                        .is_some_and(outlived)
                    && !class_has_room(course, pod, seat, facts)
            })
        }
    }
}

/// Whether the course is in class on seats such as this one, and the pod either came for that class
/// or takes no seat that another needs. A class that is not paid for in full has none to spare.
fn class_has_room(course: &Course, pod: &Pod, seat: &Seat, facts: &Facts) -> bool {
    let Some(on) = facts.nodes.get(&seat.node) else {
        return false;
    };
    let requested = on.node.request().map(|request| &request.cut);
    let cut = on.pool.fixed_cut(on.group).or(requested);
    let windows = || {
        running_at(course, facts.now).filter(|window| {
            let profile = on.pool.profile(Some(&window.profile));
            window.takes(pod.section.as_deref())
                && profile.is_some_and(|profile| cut.is_some_and(|cut| profile.allows(cut)))
        })
    };
    if seat.leave_by.is_none() && windows().any(|window| window.start <= seat.since) {
        return true;
    }
    let is_paid_for = (facts.plan.courses.get(&course.name))
        .is_none_or(|it| !matches!(it.shortfall, Some(Shortfall::Unpaid(_))));
    let seats: u32 = windows().map(|window| window.seats).sum();
    let pods = (facts.snapshot.pods.iter()).filter(|pod| pod.course.as_ref() == Some(&course.name));
    is_paid_for && pods.map(|pod| pod.gpus).sum::<u32>() <= seats
}
