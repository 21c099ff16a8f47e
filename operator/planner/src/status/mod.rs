//! What courses, pools, budgets and waiting pods are told.

mod causes;
mod courses;
mod maintenance;
mod services;
mod waits;

use std::collections::BTreeMap;

use foldhash::HashMap;

pub(crate) use self::causes::Causes;
use crate::{
    actions::Keeping,
    demand::Demand,
    fair_share::Ranking,
    inventory::{GroupInfo, Request, Standing},
    model::{Money, Plan, PoolReport, Profile, Stockout},
    queue::Unseated,
    quota::Quotas,
    reserve::Seating,
    timeline::{Delivery, Reservation, Timeline},
};

pub(crate) fn report<'a>(
    (seating, demand): (&Seating<'a>, &'a Demand<'a>),
    unseated: Vec<Unseated<'a>>,
    keeping: &Keeping<'_>,
    (quotas, ranking): (&Quotas<'_>, Ranking),
    plan: &mut Plan,
) {
    let name = &seating.timeline.inventory.pool.name;
    for (budget, report) in &mut plan.budgets {
        let standing = quotas.tree.id(budget).and_then(|id| ranking.standing(id));
        (report.standings).extend(standing.map(|standing| (name.clone(), standing)));
    }
    let causes = &mut Causes::of(&seating.timeline, demand);
    for (pod, obstacle) in &demand.obstacles {
        plan.waits.insert(pod.id.clone(), obstacle.clone());
    }
    let mut line = waits::Line::new(causes, demand);
    line.tell_students(&seating.students, plan);
    line.tell_rest(unseated, ranking, plan);

    let mut pool = pool_report(&seating.timeline, keeping);
    let mut waiting = HashMap::default();
    let gated = demand.gated.iter();
    for pod in gated.filter(|it| plan.waits.contains_key(&it.id)) {
        *waiting.entry(pod.course.as_ref()).or_insert(0) += 1;
        pool.pods_waiting += 1;
    }
    let tallies = courses::tallies(seating, demand, causes);
    let reports = demand.courses.iter().map(|it| {
        let pods_waiting = waiting.get(&Some(&it.course.name)).copied().unwrap_or(0);
        let report = courses::report(it, &tallies, pods_waiting);
        (it.course.name.clone(), report)
    });
    let mut reports: BTreeMap<_, _> = reports.collect();
    services::hold_back(&mut reports, demand, seating.timeline.inventory);
    let classes = (demand.courses.iter()).filter(|it| it.course.service.is_none());
    let next_classes = classes.flat_map(|it| &reports[&it.course.name].next);
    pool.next = next_classes.min_by_key(|it| it.start).cloned();
    plan.courses.append(&mut reports);
    plan.pools.insert(name.clone(), pool);
}

fn pool_report(timeline: &Timeline<'_>, keeping: &Keeping<'_>) -> PoolReport {
    let inventory = timeline.inventory;
    let unusable = |it: &Profile| Some((it.name.clone(), inventory.why_unusable(it)?));
    let profiles = &inventory.pool.profiles;
    let mut report = PoolReport {
        unusable_profiles: profiles.iter().filter_map(unusable).collect(),
        stockouts: inventory
            .groups
            .iter()
            .filter_map(|it| stockout(it, timeline))
            .collect(),
        absences: maintenance::reports(inventory),
        nodes_requested: keeping.requests.iter().flatten().map(|_| 1).sum(),
        ..PoolReport::default()
    };
    for (_, machine) in timeline.machines() {
        let (info, Some(node)) = (machine.info, machine.info.node) else {
            break;
        };
        let in_use = machine.seats_of(Reservation::is_present);
        report.nodes += 1;
        report.seats_in_use += in_use;
        report.cost_per_hour =
            Money((report.cost_per_hour.0).saturating_add(info.group.price_per_hour.0));
        if matches!(info.standing, Standing::Open(_)) && info.is_held() {
            report.nodes_ready += 1;
            report.seats_ready += node.advertised.saturating_sub(in_use);
        }
        if let Some(trouble) = info.standing.trouble() {
            report.troubles.insert(node.name.clone(), trouble.clone());
        }
    }
    report
}

/// That one pod asks for a label that no node has is no trouble of the pool's, so of kinds only zones count.
fn stockout(group: &GroupInfo<'_>, timeline: &Timeline<'_>) -> Option<Stockout> {
    let asked = group
        .requests
        .iter()
        .filter(|it| it.is_refused())
        .map(Request::kind);
    let new = timeline
        .machines()
        .skip(timeline.inventory.nodes.len())
        .map(|(_, it)| it);
    let needed = new.filter(|it| {
        it.info.preference == group.template.preference && it.delivery == Delivery::Refused
    });
    let kinds = asked.chain(needed.map(|it| it.kind.as_ref()));
    let kind = kinds
        .filter(|it| it.is_none_or(|kind| kind.zone().is_some()))
        .min_by_key(Option::is_some)?;
    Some(group.stockout(kind))
}
