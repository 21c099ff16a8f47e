//! What is done for classes when GPUs run out.
//!
//! Booking itself takes back borrowed seats and tries each node group. If a class still lacks seats,
//! those beside it leave it a group if they can. Then all are booked again more densely, and what is
//! still short is divided.

use super::{classes::seat, divide::divide};
use crate::{
    Plan, Profile,
    demand::{Class, ClassId, Demand, Stage},
    fleet::{Fleet, Machine, overlap},
    quota::Quotas,
};

/// One way in which the classes could be seated.
struct Seating<'a> {
    fleet: Fleet<'a>,
    plan: Plan,
    /// By class, the seats that have no place, or one on a node that will not come.
    lacks: Vec<u32>,
}

/// `survey` gives the pool's fleet with nothing booked.
pub(crate) fn seat_classes<'a>(
    survey: impl Fn(&Demand<'a>) -> Fleet<'a>,
    demand: &mut Demand<'a>,
    quotas: &Quotas<'_>,
    plan: &mut Plan,
) -> Fleet<'a> {
    let attempt = |demand: &Demand<'a>| Seating::of(survey(demand), demand);
    let mut first = attempt(demand);
    let has_choice = first.fleet.pool.groups.len() > 1 && demand.classes.len() > 1;
    let may_lack = first.lack() > 0 || first.fleet.machines.iter().any(Machine::is_awaited);
    if has_choice && may_lack && make_way(demand, &survey) {
        first = attempt(demand);
    }
    let mut seating = pack(first, demand, attempt);
    if seating.lack() > 0 {
        divide(&mut seating.fleet, demand, quotas);
    }
    seating.fleet.make_way_for_classes();
    plan.steps.append(&mut seating.plan.steps);
    plan.waits.append(&mut seating.plan.waits);
    seating.fleet
}

impl<'a> Seating<'a> {
    fn of(mut fleet: Fleet<'a>, demand: &Demand<'a>) -> Self {
        let mut plan = Plan::default();
        seat(&mut fleet, demand, &mut plan);
        let mut lacks: Vec<u32> = demand.classes.iter().map(Class::wanted).collect();
        for machine in &fleet.machines {
            for reservation in &machine.reservations {
                if let Some(id) = reservation.class
                    && fleet.counts_for(machine, &demand.classes[id])
                {
                    lacks[id] = lacks[id].saturating_sub(reservation.seats);
                }
            }
        }
        Self { fleet, plan, lacks }
    }

    fn lack(&self) -> u32 {
        self.lacks.iter().sum()
    }
}

/// Each class takes the nearest seats, which may be the only ones that would do for another. So
/// those that have not begun keep off one group, if that seats more and costs no class a seat.
/// Returns whether they do.
fn make_way<'a>(demand: &mut Demand<'a>, survey: impl Fn(&Demand<'a>) -> Fleet<'a>) -> bool {
    // The choice brings requests for nodes, which must not change the choice.
    let attempt = |demand: &Demand<'a>| Seating::of(survey(demand).without_requests(), demand);
    let first = attempt(demand);
    let mut movable = beside_the_short(&first, demand);
    movable.retain(|id| first.lacks[*id] == 0 && demand.classes[*id].stage != Stage::Running);
    let set = |demand: &mut Demand<'a>, group| {
        for id in &movable {
            demand.classes[*id].leaves_to_others = group;
        }
    };
    let (mut least, mut left) = (first.lack(), None);
    for group in (first.fleet.pool.groups.iter()).filter(|_| !movable.is_empty()) {
        set(demand, Some(group));
        let seating = attempt(demand);
        let harms_none = (seating.lacks.iter().zip(&first.lacks)).all(|(now, was)| now <= was);
        if harms_none && seating.lack() < least {
            (least, left) = (seating.lack(), Some(group));
        }
    }
    set(demand, left);
    left.is_some()
}

/// Leaves each class at the least density that does any good.
fn pack<'a>(
    first: Seating<'a>,
    demand: &mut Demand<'a>,
    attempt: impl Fn(&Demand<'a>) -> Seating<'a>,
) -> Seating<'a> {
    let packable = packable(&first, demand);
    let set = |demand: &mut Demand<'a>, steps: usize| {
        for (id, forms) in &packable {
            demand.classes[*id].profile = forms[steps.min(forms.len() - 1)];
        }
    };
    let Some(most) = packable.iter().map(|(_, forms)| forms.len() - 1).max() else {
        return first;
    };
    set(demand, most);
    let mut best = attempt(demand);
    if best.lack() >= first.lack() {
        set(demand, 0);
        return first;
    }

    // All give a little before any gives much.
    let (mut too_few, mut enough) = (0, most);
    while enough - too_few > 1 {
        let steps = usize::midpoint(too_few, enough);
        set(demand, steps);
        match attempt(demand) {
            seating if seating.lack() <= best.lack() => (best, enough) = (seating, steps),
            _ => too_few = steps,
        }
    }
    set(demand, enough);
    for (id, forms) in packable.iter().filter(|_| packable.len() > 1) {
        let packed = demand.classes[*id].profile;
        let looser = forms[enough.min(forms.len() - 1) - 1];
        let spared = [forms[0], looser].into_iter().find_map(|form| {
            demand.classes[*id].profile = form;
            Some(attempt(demand)).filter(|seating| seating.lack() <= best.lack())
        });
        match spared {
            Some(seating) => best = seating,
            None => demand.classes[*id].profile = packed,
        }
    }
    best
}

/// The classes that are short, and those that meet while one is.
fn beside_the_short(seating: &Seating<'_>, demand: &Demand<'_>) -> Vec<ClassId> {
    let hours = |id: ClassId| demand.classes[id].window.start..demand.classes[id].window.end;
    let ids = 0..demand.classes.len();
    let short: Vec<_> = (ids.clone().filter(|id| seating.lacks[*id] > 0))
        .map(hours)
        .collect();
    ids.filter(|id| short.iter().any(|other| overlap(&hours(*id), other)))
        .collect()
}

/// Those of them that can be packed further, with their forms from the present one on.
fn packable<'a>(seating: &Seating<'a>, demand: &Demand<'a>) -> Vec<(ClassId, Vec<&'a Profile>)> {
    (beside_the_short(seating, demand).into_iter())
        .filter_map(|id| {
            let class = &demand.classes[id];
            let forms = class.usual.forms();
            let forms: Vec<_> = forms.skip_while(|it| it.cut != class.profile.cut).collect();
            (forms.len() > 1).then_some((id, forms))
        })
        .collect()
}
