//! Why no machine has room for a want, in terms of what somebody can do about it.

use foldhash::HashMap;
use jiff::SignedDuration;

use crate::{
    demand::{Class, Demand},
    inventory::{Inventory, NodeInfo},
    model::{Deadline, KeptOut, Marks, Scaling, Shortfall, Trouble, Wait},
    reserve::Seating,
    timeline::{
        Holder, Machine, MachineId, Outlook, Reservation, Timeline, Unfit, Want, WantKey, fit,
        overlap, when_empty,
    },
};

/// For a timeline that is complete. Like wants have one cause, which is worked out once.
pub(crate) struct Causes<'a, 't> {
    pub timeline: &'t Timeline<'a>,
    demand: &'a Demand<'a>,
    shortfalls: HashMap<(WantKey<'a>, bool), Shortfall>,
    waits: HashMap<WantKey<'a>, Option<Wait>>,
}

fn room(machine: &Machine<'_>, want: &Want<'_>, counted: impl Fn(&Reservation<'_>) -> bool) -> u32 {
    let end_of = |it: &Reservation<'_>| it.end_if(counted(it));
    fit(machine, want, SignedDuration::ZERO, end_of).unwrap_or(0)
}

/// Whether it could hold `want` if it were sound and empty, for all that is known of it.
fn may_hold<'a>(info: &'a NodeInfo<'a>, want: &Want<'_>) -> bool {
    when_empty(info, want).is_none_or(|it| it >= Unfit::Unusable)
}

impl<'a, 't> Causes<'a, 't> {
    pub fn of(timeline: &'t Timeline<'a>, demand: &'a Demand<'a>) -> Self {
        Self {
            timeline,
            demand,
            shortfalls: HashMap::default(),
            waits: HashMap::default(),
        }
    }

    /// What a pod with no seat is told, or else the cause for which it takes a place in line.
    pub(super) fn why_refused(&mut self, want: &Want<'a>) -> Result<Wait, Shortfall> {
        let cause = self.why_full(want);
        let (timeline, is_too_large) = (self.timeline, cause == Shortfall::SeatTooLarge);
        let told = self.waits.entry(want.key()).or_insert_with(|| {
            let profile = want.profile.name.clone();
            let fits_nowhere = || is_too_large || fits_no_node(timeline, want);
            let never = || fits_nowhere().then_some(Wait::NoNodeFits { profile });
            (class_due(timeline, want).or_else(|| deadline_due(timeline, want))).or_else(never)
        });
        told.clone().ok_or(cause)
    }

    /// Why some of the class's seats have no place.
    pub fn why_short(&mut self, seating: &Seating<'a>, class: &'a Class<'a>) -> Shortfall {
        let seat = seating.want(class);
        let unseated = (seating.students[class.id].iter()).filter(|it| it.seat.is_none());
        let lacking = seating.lacking_zones[class.id].map(|it| &class.zones[it].zone.placement);
        let mut placements = lacking
            .into_iter()
            .chain(unseated.filter_map(|it| it.want.placement));
        let Some((placement, zone)) = placements.find_map(|it| Some((it, it.zone()?.to_owned())))
        else {
            return self.why_full(&seat);
        };
        let want = seat.confined_to(Some(placement), self.timeline.inventory);
        let inventory = self.timeline.inventory;
        let growing = inventory
            .groups
            .iter()
            .filter(|it| it.spec.scaling == Scaling::Placeholder);
        let all = inventory.nodes.iter().chain(growing.map(|it| &it.template));
        let mut able = all.filter(|it| may_hold(it, &seat)).peekable();
        if able.peek().is_some() && able.all(|it| !Machine::empty(it).suits(&want)) {
            return Shortfall::NoGpusInZone { zone };
        }
        let cause = Box::new(self.why_full(&want));
        Shortfall::InZone { zone, cause }
    }

    fn why_full(&mut self, want: &Want<'a>) -> Shortfall {
        if let Some(cause) = maintenance(self.timeline, want) {
            return cause;
        }
        let mut key = (want.key(), want.class.is_some());
        if want.class.is_none() {
            // Its cause is the same however long it would stay.
            key.0.0.end = key.0.0.start;
        }
        if let Some(known) = self.shortfalls.get(&key) {
            return known.clone();
        }
        let inventory = self.timeline.inventory;
        let useful = inventory.nodes.iter().filter(|it| may_hold(it, want));
        let in_trouble = useful.clone().find_map(|it| {
            let trouble = it.standing.trouble()?.clone();
            let node = it.node?.name.clone();
            (trouble != Trouble::Leaving).then_some(Shortfall::NodeUnusable { node, trouble })
        });
        let fixed = useful.filter(|it| it.group.scaling == Scaling::Fixed);
        let cause = (in_trouble.or_else(|| inventory.why_unusable(want.profile)))
            .or_else(|| outside_its_groups(inventory, want))
            .or_else(|| is_too_large(self.timeline, want).then_some(Shortfall::SeatTooLarge))
            .or_else(|| is_kept_apart(self.timeline, want).then_some(Shortfall::KeptApart))
            // Other work has no better right to a seat than the pod that is on it.
            .or_else(|| want.class.and_then(|_| self.in_the_way(want)))
            .or_else(|| groups_at_their_limit(self.timeline, want))
            .unwrap_or_else(|| Shortfall::FleetFull {
                nodes: fixed.map(|_| 1).sum(),
            });
        self.shortfalls.entry(key).or_insert(cause).clone()
    }

    /// Contracts that outlast a whole class, else a pod that is in none.
    fn in_the_way(&self, want: &Want<'a>) -> Option<Shortfall> {
        let mut machines = self.timeline.machines();
        let ends = machines.clone().filter_map(|(_, machine)| {
            let ends = (machine.reservations.iter())
                .filter_map(|it| Some((self.timeline.free_by(it)?, it.notebook())));
            let end = ends.filter(|(end, _)| *end >= want.span.end).min();
            end.filter(|_| room(machine, want, |it| self.timeline.free_by(it).is_none()) > 0)
        });
        let stays = |it: &Reservation<'_>| it.outlook == Outlook::Staying;
        let is_from_before = |it: &Reservation<'_>| it.is_present() && it.class.is_none();
        if let Some((until, notebook)) = ends.min() {
            let after_no_shows = want.class.is_some_and(|it| it.is_past_no_shows);
            return Some(Shortfall::ContractsRunning {
                until,
                after_no_shows,
                notebook: notebook.map(|id| self.timeline.notebooks()[id].pod.id.name.clone()),
            });
        }
        let frees_seats = |(_, machine): &(_, &Machine<'_>)| {
            room(machine, want, |it| stays(it) && !is_from_before(it)) > room(machine, want, stays)
        };
        self.pod_from_before(machines.find(frees_seats)?.0)
    }

    /// Names a pod on the node that is in no present class, one that outstayed its own if there is one.
    pub(super) fn pod_from_before(&self, id: MachineId) -> Option<Shortfall> {
        let there =
            (self.demand.occupants.iter()).filter(|it| it.node == Some(id) && it.class().is_none());
        let ranked = there.map(|it| {
            let is_leaving = it.pod.gone_by.is_some();
            (is_leaving, it.membership.is_none(), &it.pod.id.name)
        });
        Some(Shortfall::SeatsStillTaken {
            pod: ranked.min()?.2.clone(),
            node: self.timeline.machine(id).info.node?.name.clone(),
        })
    }
}

fn outside_its_groups(inventory: &Inventory<'_>, want: &Want<'_>) -> Option<Shortfall> {
    let (pool, mut groups) = (inventory.pool, inventory.pool.groups.iter());
    let has_one = groups.any(|it| it.is_among(want.node_groups) && pool.can_run(want.profile, it));
    (!has_one && !want.node_groups.is_empty()).then(|| Shortfall::NoGroupAllowed {
        profile: want.profile.name.clone(),
        allowed: want.node_groups.to_vec(),
    })
}

fn maintenance(timeline: &Timeline<'_>, want: &Want<'_>) -> Option<Shortfall> {
    let mut groups = timeline.inventory.pool.groups.iter();
    groups.find(|it| !it.unavailable.is_empty())?;
    timeline.machines().find_map(|(_, machine)| {
        let (info, group) = (machine.info, machine.info.group);
        let absence =
            (machine.absences.during(group, &want.exposed())).filter(|_| may_hold(info, want))?;
        Some(Shortfall::Maintenance {
            group: group.name.clone(),
            from: absence.span.start,
            to: absence.span.end,
        })
    })
}

/// The machines that can be cut for `want`, each with what would keep it off even if it were empty.
fn able<'t>(timeline: &'t Timeline<'_>, want: &'t Want<'_>) -> impl Iterator<Item = Option<Unfit>> {
    let able = (timeline.machines()).filter(|(_, it)| it.info.seats_for(want.profile) > 0);
    (able.map(|(_, it)| when_empty(it.info, want))).filter(|it| *it != Some(Unfit::Profile))
}

fn is_too_large(timeline: &Timeline<'_>, want: &Want<'_>) -> bool {
    able(timeline, want).next().is_some()
        && able(timeline, want).all(|it| it == Some(Unfit::TooLarge))
}

fn is_kept_apart(timeline: &Timeline<'_>, want: &Want<'_>) -> bool {
    let sociable = Want {
        marks: Marks::default(),
        ..want.clone()
    };
    want.marks != sociable.marks
        && (timeline.machines()).any(|(_, it)| room(it, &sociable, |_| true) > 0)
}

fn fits_no_node(timeline: &Timeline<'_>, want: &Want<'_>) -> bool {
    // While a group is at its limit or a node is down, the node that the pod needs may just be missing.
    let are_all_there = timeline.machines().all(|(_, it)| {
        it.info.standing.trouble().is_none()
            && (it.info.node.is_some() || it.reservations.is_empty())
    });
    let groups = timeline.inventory.groups.iter();
    let mut growing = groups.filter(|it| it.spec.scaling == Scaling::Placeholder);
    are_all_there
        && growing.all(|it| when_empty(&it.template, want).is_some())
        && able(timeline, want).next().is_some()
        && able(timeline, want).all(|it| it.is_some())
}

/// The first class that has booked seats on a machine that would else have room.
fn class_due(timeline: &Timeline<'_>, want: &Want<'_>) -> Option<Wait> {
    let classes = timeline.machines().filter_map(|(_, machine)| {
        let bookings = machine.reservations.iter().filter(|it| it.is_booking());
        let first = bookings.filter_map(|it| it.class).min_by_key(|it| it.id);
        first.filter(|_| room(machine, want, |it| !it.is_booking()) > 0)
    });
    let class = classes.min_by_key(|class| class.id)?;
    Some(Wait::ClassDue {
        course: class.course.name.clone(),
        at: class.window.start,
        until: class.window.end,
        section: class.window.section.clone(),
        kept_out: KeptOut::Other,
    })
}

/// The first deadline whose students are expected on a machine that would else have room.
fn deadline_due(timeline: &Timeline<'_>, want: &Want<'_>) -> Option<Wait> {
    let expected = |it: &Reservation<'_>| match it.holder {
        Holder::Expected(course) if overlap(&it.span, &want.span) => {
            Some((it.span.end, course.clone()))
        }
        _ => None,
    };
    let is_work = |it: &Reservation<'_>| expected(it).is_none() && it.standby().is_none();
    let machines = timeline.machines().filter(|_| want.budget.is_some());
    let (due, course) = machines
        .filter_map(|(_, machine)| {
            let first = machine.reservations.iter().filter_map(expected).min();
            first.filter(|_| room(machine, want, is_work) > 0)
        })
        .min()?;
    let from = due - Deadline::RUSH;
    Some(Wait::DeadlineDue { course, from, due })
}

/// Those of which one more node would hold `want`.
fn groups_at_their_limit(timeline: &Timeline<'_>, want: &Want<'_>) -> Option<Shortfall> {
    let groups = &timeline.inventory.groups;
    let mut new: Vec<_> = groups.iter().map(|it| &it.template).collect();
    new.retain(|it| {
        it.group.scaling == Scaling::Placeholder && it.gpus.is_some() && may_hold(it, want)
    });
    // A pod that names its node suits no new one, but more nodes would take others off its own.
    let is_allowed = |it: &&NodeInfo<'_>| when_empty(it, want) != Some(Unfit::Placement);
    if new.iter().any(is_allowed) {
        new.retain(is_allowed);
    }
    let groups = new.iter().map(|it| it.group);
    let limits = groups.map(|it| (it.name.clone(), it.max_nodes));
    (!new.is_empty()).then(|| Shortfall::AtMaxNodes(limits.collect()))
}
