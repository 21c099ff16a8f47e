//! No work starts that leaves a class of the timetable short, whatever the plan has booked for it.

use jiff::Timestamp;

use super::{
    Found, Rule,
    budgets::above,
    contracts::is_protected,
    facts::{Facts, NodeFacts, windows},
};
use crate::{
    ledger::gpus_of,
    model::{Course, Profile, Scaling, Window},
};

pub fn check(facts: &Facts, found: &mut Found) {
    let nodes = facts.nodes.values();
    for on in nodes.filter(|on| newcomers(on, facts.now) > 0) {
        let courses = (facts.snapshot.courses.iter()).filter(|it| it.pool == on.pool.name);
        // A class that its budget may cut has no claim to all of its seats.
        let is_whole = |course: &&Course| {
            course.node_groups.is_empty()
                && above(&course.budget, facts).all(|it| !it.has_limit() && it.max_gpus.is_none())
        };
        for course in courses.filter(is_whole) {
            let is_short = |it| is_made_short(on, course, it, facts) == Some(true);
            let is_short = windows(course).iter().any(is_short);
            found.when(is_short, Rule::WorkRunsIntoClass, &course.name);
        }
    }
}

/// The seats that are given now to work outside class, and that it may keep past `bell`.
fn newcomers(on: &NodeFacts, bell: Timestamp) -> u32 {
    let outside = (on.admitted.iter()).filter(|(_, it)| it.terms.class.is_none());
    let staying = outside.filter(|(_, it)| bell < it.at + it.terms.contract);
    staying.map(|(pod, _)| pod.gpus).sum()
}

fn is_made_short(on: &NodeFacts, course: &Course, class: &Window, facts: &Facts) -> Option<bool> {
    let (pool, bell) = (on.pool, class.start.max(facts.now));
    let profile = pool.profile(Some(&class.profile))?;
    let is_owed = bell < class.end && class.no_show_after.is_none_or(|it| bell < class.start + it);
    let own = seats(on, profile, Timestamp::MAX, facts);
    let room = on.node.allocatable - on.node.daemons - on.node.others;
    // Others may keep the class off a node that is cut another way, or that lacks the CPU.
    let could_use =
        profile.allows(on.open_as()?) && own > 0 && room.holds(course.seat_resources) > own;
    // A class that begins during it may have been given the node, which is then free until that bell.
    let mut all = facts.snapshot.courses.iter().flat_map(windows);
    let is_contested = all.any(|it| bell < it.start && it.start < class.end);
    // Nor has it a claim to more seats there than it has students who can reach them.
    let mut absences = on.group.unavailable.iter();
    let is_out_of_reach = !course.zones.is_empty()
        || absences.any(|it| it.span.start < class.end && bell < it.span.end);
    if !is_owed || !could_use || is_contested || newcomers(on, bell) == 0 || is_out_of_reach {
        return None;
    }
    let mut most = 0;
    for group in pool.groups.iter().filter(|it| pool.offers(profile, it)) {
        let nodes = (facts.nodes.values()).filter(|it| std::ptr::eq(it.group, group));
        most += (nodes.clone().map(|it| seats(it, profile, bell, facts))).sum::<u32>();
        if group.scaling == Scaling::Placeholder && facts.now < bell {
            let gpus = &group.shape.as_ref()?.gpus;
            let each = profile.forms().filter_map(|it| gpus.seats_for(it).ok());
            let each = each.max().unwrap_or(0);
            most += each * group.max_nodes.saturating_sub(nodes.map(|_| 1).sum());
        }
    }
    Some(most < class.seats)
}

/// The most that a class could have there, beside the work that cannot be made to leave by `bell`.
fn seats(on: &NodeFacts, profile: &Profile, bell: Timestamp, facts: &Facts) -> u32 {
    let jobs = (on.occupants.iter()).filter(|it| !it.notebook && it.course.is_none());
    let protected = jobs.filter(|it| it.seat().is_some() && is_protected(it, bell, facts));
    let kept = protected.map(|it| it.gpus).sum::<u32>() + newcomers(on, bell);
    let gpus = gpus_of(on.node, on.group);
    let forms = profile
        .forms()
        .filter(|_| on.pool.offers(profile, on.group));
    let possible = forms.filter(|it| kept == 0 || on.open_as().is_none_or(|cut| *cut == it.cut));
    let most = possible.filter_map(|it| gpus.seats_for(it).ok()).max();
    most.unwrap_or(0).saturating_sub(kept)
}
