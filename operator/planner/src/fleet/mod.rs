//! All the machines of one pool.

mod choice;
mod fallback;
mod gangs;
mod index;
mod machine;
mod occupants;
mod preemption;
mod shortage;
mod shortlists;
mod standing;
mod survey;
mod trial;

use foldhash::HashMap;

pub(crate) use choice::{Candidates, Images, Readiness};
pub(crate) use gangs::{Gang, Preemption};
pub(crate) use machine::{
    GangId, Holder, Machine, Origin, Outlook, Reservation, Standing, TakesBack, View, Want, overlap,
};
pub(crate) use preemption::Opening;
pub(crate) use shortlists::Shortlists;
pub(crate) use survey::learnt_shape;

use crate::{
    NodeGroup, Placement, Pool, Resources, Scaling, Shape, Snapshot,
    clock::Clock,
    demand::{ClassId, Demand},
    model::GangKey,
};

/// An index into [`Fleet::machines`].
pub(crate) type MachineId = usize;

pub(crate) struct Fleet<'a> {
    pub pool: &'a Pool,
    pub snapshot: &'a Snapshot,
    pub clock: &'a Clock,
    /// Each group that may still grow has exactly one blank machine among these.
    pub machines: Vec<Machine<'a>>,
    pub gangs: Vec<Gang<'a>>,
    gang_ids: HashMap<GangKey<'a>, GangId>,
    /// By gang, its place in the order in which they lose their seats.
    turns: Vec<usize>,
    /// What a new node of each group will be like, in the pool's order.
    shapes: Vec<Option<Shape>>,
    /// The groups that have failed to bring a node in time.
    out_of_stock: Vec<&'a str>,
    /// How many machines each group has, in the pool's order.
    sizes: Vec<usize>,
    index: index::Index<'a>,
    trial: Option<trial::Trial<'a>>,
}

impl<'a> Fleet<'a> {
    pub fn of(
        pool: &'a Pool,
        snapshot: &'a Snapshot,
        demand: &Demand<'a>,
        clock: &'a Clock,
    ) -> Self {
        let mut fleet = Self {
            pool,
            snapshot,
            clock,
            machines: Vec::new(),
            gangs: Vec::new(),
            gang_ids: HashMap::default(),
            turns: Vec::new(),
            shapes: Vec::new(),
            out_of_stock: Vec::new(),
            sizes: Vec::new(),
            index: index::Index::default(),
            trial: None,
        };
        for group in &pool.groups {
            let first = fleet.machines.len();
            fleet.survey(group);
            fleet.sizes.push(fleet.machines.len() - first);
            fleet.offer_new_node(group);
        }
        fleet.index = index::Index::of(&fleet.machines, demand);
        fleet.seat_occupants(demand);
        fleet
    }

    /// As if the nodes that are on their way had yet to be asked for.
    pub fn without_requests(mut self) -> Self {
        for id in 0..self.machines.len() {
            if self.machines[id].is_awaited() {
                self.machines[id] = self.unborn(self.machines[id].group, Origin::Possible);
            }
        }
        self
    }

    /// Sets `units` of `want` aside on a machine that has room for them.
    pub fn reserve(
        &mut self,
        id: MachineId,
        want: &Want<'a>,
        units: u32,
        holder: Holder,
        demand: &Demand<'a>,
    ) {
        self.before_changing_machine(id);
        self.index.note_reservation(want.class, id);
        self.index.note_holder(holder, want.budget);
        let machine = &mut self.machines[id];
        let was_blank = machine.is_blank();
        let changed =
            (machine.request_for(want)).filter(|placement| *placement != machine.placement);
        if let Some(placement) =
            changed.filter(|_| !matches!(holder, Holder::Foreseen | Holder::Earmarked))
        {
            // A request cannot be edited, so any that was made is made afresh.
            (machine.origin, machine.placement) = (Origin::Possible, placement);
            machine.placeholders.clear();
        }
        let resources = want.each * units + overhead(machine, want, demand);
        machine.reservations.push(Reservation {
            holder,
            class: want.class,
            budget: want.budget,
            profile: Some(want.profile),
            cut: Some(&want.profile.cut),
            span: want.span.clone(),
            seats: want.unit * units,
            resources,
            outlook: Outlook::Staying,
            lingers: false,
            borrower: None,
            preemptible: None,
        });
        if was_blank {
            let group = machine.group;
            self.offer_new_node(group);
        }
    }

    /// Frees the seats on a machine that are booked for a class that is running or being warmed.
    pub fn unbook(&mut self, id: MachineId, class: ClassId) {
        self.before_changing_machine(id);
        (self.machines[id].reservations)
            .retain(|it| it.class != Some(class) || it.holder != Holder::Booked);
    }

    /// Once classes are seated, nothing frees a seat at once, so a machine that is full stays so.
    pub fn note_full_machines(&mut self) {
        let now = self.clock.now;
        for machine in &mut self.machines {
            let stays = |reservation: &Reservation<'_>| {
                reservation.holder.is_present()
                    && reservation.outlook == Outlook::Staying
                    && reservation.span.contains(&now)
            };
            let cut = machine
                .reservations
                .iter()
                .find(|it| stays(it))
                .and_then(|it| it.cut);
            machine.is_full =
                cut.is_some_and(|cut| machine.seats_reserved(stays) >= machine.seats(cut));
        }
    }

    /// The machines that are not known to be too full for `want`.
    pub fn machines_for(&self, want: &Want<'_>) -> impl Iterator<Item = (MachineId, &Machine<'a>)> {
        (self.machines.iter().enumerate())
            .filter(move |(_, machine)| !self.is_too_full(machine, want))
    }

    pub fn is_too_full(&self, machine: &Machine<'_>, want: &Want<'_>) -> bool {
        machine.is_full && want.span.start <= self.clock.now
    }

    pub fn machines_of(
        &self,
        group: &NodeGroup,
    ) -> impl Iterator<Item = (MachineId, &Machine<'a>)> {
        self.machines
            .iter()
            .enumerate()
            .filter(move |(_, machine)| std::ptr::eq(machine.group, group))
    }

    /// Whether an autoscaler will leave the machine's node alone.
    pub fn is_held(machine: &Machine<'_>) -> bool {
        machine.group.scaling == Scaling::Fixed
            || machine
                .placeholders
                .iter()
                .any(|placeholder| !placeholder.spent && placeholder.node.is_some())
    }

    fn offer_new_node(&mut self, group: &'a NodeGroup) {
        let place = self.preference(group);
        if group.scaling == Scaling::Placeholder && self.sizes[place] < group.max_nodes as usize {
            self.sizes[place] += 1;
            self.machines.push(self.unborn(group, Origin::Possible));
        }
    }

    fn unborn(&self, group: &'a NodeGroup, origin: Origin<'a>) -> Machine<'a> {
        let shape = self.shape_of(group);
        Machine {
            group,
            origin,
            standing: Standing::Uncut,
            gpus: shape.map(|shape| shape.gpus.clone()),
            capacity: shape.map(|shape| shape.allocatable).unwrap_or_default(),
            placement: Placement::default(),
            placeholders: Vec::new(),
            warmers: Vec::new(),
            reservations: Vec::new(),
            held_for: Vec::new(),
            is_full: false,
        }
    }

    fn shape_of(&self, group: &NodeGroup) -> Option<&Shape> {
        self.shapes.get(self.preference(group))?.as_ref()
    }

    fn preference(&self, group: &NodeGroup) -> usize {
        self.pool
            .groups
            .iter()
            .take_while(|other| !std::ptr::eq(*other, group))
            .count()
    }
}

/// The first reservation of a class on a machine brings the class's warmers with it.
fn overhead(machine: &Machine<'_>, want: &Want<'_>, demand: &Demand<'_>) -> Resources {
    let first = |class: &usize| {
        !machine
            .reservations
            .iter()
            .any(|reservation| reservation.class == Some(*class) && reservation.profile.is_some())
    };
    want.class
        .filter(first)
        .map(|class| machine.warmers_to_come(demand.classes[class].course))
        .unwrap_or_default()
}
