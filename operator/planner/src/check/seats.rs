//! Admissions: each pin can be followed, no node is overfilled, and booked seats stay the class's.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::{
    Found, Rule,
    facts::{Facts, NodeFacts, running_at, windows},
};
use crate::model::{
    Action, Cut, ObjectName, Pod, PodState, Resources, Shortfall, Terms, Warmth, Window,
};

pub fn check(facts: &Facts, found: &mut Found) {
    let mut admitted = BTreeSet::new();
    for action in facts.plan.actions() {
        match action {
            Action::Admit(admission) => {
                let name = &admission.pod.name;
                let waiting = facts.pods.get(&admission.pod).is_some_and(|pod| {
                    pod.state == PodState::Gated { obstacle: None } && pod.gone_by.is_none()
                });
                let first = admitted.insert(&admission.pod);
                found.when(!(waiting && first), Rule::AdmittedWhenNotWaiting, name);
                let on = facts.nodes.get(&admission.node);
                let open = on.and_then(NodeFacts::open_as).is_some();
                found.when(!open, Rule::AdmittedToClosedNode, name);
            }
            Action::Ungate { pod } => {
                let pool = facts.pods.get(pod).and_then(|pod| pod.pool.as_ref());
                found.when(pool.is_some(), Rule::GateSkipped, &pod.name);
            }
            _ => {}
        }
    }
    for on in facts.nodes.values().filter(|on| !on.admitted.is_empty()) {
        check_room(on, found);
        check_pods(on, facts, found);
        check_bookings(on, facts, found);
    }
}

fn check_room(on: &NodeFacts, found: &mut Found) {
    let node = on.node;
    let pods = || (on.occupants.iter()).chain(on.admitted.iter().map(|(pod, _)| pod));
    let seats: u64 = pods().map(|pod| u64::from(pod.gpus)).sum();
    let overfilled = seats > node.advertised.into();
    found.when(overfilled, Rule::MorePodsThanSeats, &node.name);

    // Like kube-scheduler, mind only the resources that a pod asks for.
    let warmers = on.warmers.iter().filter(|w| w.warmth != Warmth::Ended);
    let asked = on.admitted.iter().map(|(pod, _)| pod.requests).sum();
    let free = node.allocatable
        - node.daemons
        - node.others
        - warmers.map(|warmer| warmer.requests).sum::<Resources>()
        - on.occupants.iter().map(|pod| pod.requests).sum();
    let fits = free.holds(asked) > 0;
    found.when(!fits, Rule::PinCannotBeFollowed, &node.name);
}

fn check_pods(on: &NodeFacts, facts: &Facts, found: &mut Found) {
    let Some(cut) = on.open_as() else { return };
    for (pod, admission) in &on.admitted {
        let name = &pod.id.name;
        let in_pool = pod.pool.as_ref() == Some(&on.pool.name);
        let suited = in_pool && suits(pod, cut, on, facts);
        let needs_whole = pod.gpus > 1 && cut.is_shared();
        found.when(!suited || needs_whole, Rule::AdmittedToWrongCut, name);
        let allowed = pod.placement.allows(|key| on.node.label(key));
        let beside = on
            .occupants
            .iter()
            .chain(on.admitted.iter().map(|(other, _)| other));
        let clashes = beside
            .filter(|it| it.id != pod.id)
            .any(|it| it.marks.clash_with(pod.marks));
        found.when(!allowed || clashes, Rule::PinCannotBeFollowed, name);
        let mut absences = on.group.unavailable.iter().filter(|it| it.nodes.is_none());
        let ends = facts.now + admission.terms.contract;
        let runs_into = absences.any(|it| {
            facts.now < it.span.end && (it.span.start < ends || it.span.start <= facts.now)
        });
        found.when(runs_into, Rule::WorkRunsIntoMaintenance, name);
    }
}

/// Whether the node, cut this way, runs a profile that the pod may have now.
fn suits(pod: &Pod, cut: &Cut, on: &NodeFacts, facts: &Facts) -> bool {
    let runs = |profile: Option<&str>| {
        let profile = on.pool.profile(profile);
        profile.is_some_and(|profile| profile.allows(cut) && on.pool.offers(profile, on.group))
    };
    let Some(course) = facts.course_of(pod) else {
        // Only classes are packed.
        let profile = on.pool.profile(pod.profile.as_deref());
        return runs(pod.profile.as_deref()) && profile.is_some_and(|it| it.cut == *cut);
    };
    // Where the class is not held, or the pod is no student, it runs as it would outside class.
    let is_short = (facts.plan.courses.get(&course.name))
        .is_some_and(|it| matches!(it.shortfall, Some(Shortfall::Unpaid(_))));
    if (is_short || !pod.notebook) && runs(Some(&course.profile)) {
        return true;
    }
    let is_own = |it: &&Window| it.takes(pod.section.as_deref());
    if let Some(window) = running_at(course, facts.now).find(is_own) {
        return runs(Some(&window.profile));
    }
    match windows(course)
        .iter()
        .filter(is_own)
        .find(|w| facts.now < w.end)
    {
        Some(next) if on.pool.warm_from(course, next) <= facts.now => runs(Some(&next.profile)),
        _ => runs(Some(&course.profile)) || (pod.profile.is_some() && runs(pod.profile.as_deref())),
    }
}

/// At the bell of each class booked on the node, its seats must be free of those admitted now.
fn check_bookings(on: &NodeFacts, facts: &Facts, found: &mut Found) {
    let bookings = on.record.map_or(&[][..], |record| &record.bookings);
    for bell in bookings.iter().map(|b| b.start.max(facts.now)) {
        let mut booked: BTreeMap<&ObjectName, u32> = BTreeMap::new();
        for booking in bookings {
            let course = facts.courses.get(&booking.course);
            let sections = course.into_iter().flat_map(|course| windows(course));
            let (over, running): (Vec<_>, Vec<_>) = (sections
                .filter(|w| (w.start, &w.section) == (booking.start, &booking.section)))
            .partition(|w| w.end <= bell);
            if booking.start <= bell && !running.is_empty() {
                // Sections that start together are one booking, and these seats may be the shorter one's.
                let freed = over.iter().map(|window| window.seats).sum();
                *booked.entry(&booking.course).or_default() += booking.seats.saturating_sub(freed);
            }
        }
        let stays = |pod: &Pod, since: Timestamp, terms: &Terms| {
            // A student is expected to leave with the class.
            let student = facts.course_of(pod).is_some_and(|course| {
                let next = windows(course).first();
                pod.seat().is_some()
                    || next.is_some_and(|it| on.pool.warm_from(course, it) <= facts.now)
            });
            let until = since + terms.contract;
            let of_class = pod.course.as_ref().is_some_and(|c| booked.contains_key(c));
            !of_class && pod.gone_by.is_none() && (bell == facts.now || (!student && until > bell))
        };
        let newcomers: u32 = (on.admitted.iter())
            .filter(|(pod, admission)| stays(pod, facts.now, &admission.terms))
            .map(|(pod, _)| pod.gpus)
            .sum();
        let sitting: u32 = (on.occupants.iter())
            .filter(|pod| {
                let seat = pod.seat();
                seat.is_some_and(|s| stays(pod, s.since, &s.terms))
            })
            .filter(|pod| pod.course.is_none())
            .map(|pod| pod.gpus)
            .sum();
        // A class that needs the node cut another way needs all of it.
        let recut = booked.keys().any(|course| {
            let window = (facts.courses.get(course)).and_then(|c| running_at(c, bell).next());
            let profile = window.and_then(|window| on.pool.profile(Some(&window.profile)));
            profile.is_some_and(|profile| !on.open_as().is_some_and(|cut| profile.allows(cut)))
        });
        let overbooked = booked.values().sum::<u32>() + sitting + newcomers > on.node.advertised;
        let outsider = |(pod, _): &(&Pod, _)| pod.course.is_none();
        let blocks_switch = recut && on.admitted.iter().all(outsider);
        let given_away = newcomers > 0 && if recut { blocks_switch } else { overbooked };
        found.when(given_away, Rule::BookedSeatGivenAway, &on.node.name);
    }
}
