//! The capacity step alone, for previewing a timetable with no cluster.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    Course, Money, Node, ObjectName, Plan, Pool, Scaling, Shortfall, Snapshot,
    clock::Clock,
    demand::{Demand, Stage},
    fleet::{Fleet, Holder, Reservation, learnt_shape},
    quota::Quotas,
    reserve,
};

/// What a pool would be holding at one instant.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Forecast {
    /// The nodes that classes need, by group. `minNodes` is not counted.
    pub nodes: BTreeMap<String, u32>,
    /// Those running or being warmed, by start.
    pub classes: Vec<ClassForecast>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ClassForecast {
    pub course: ObjectName,
    pub start: Timestamp,
    pub end: Timestamp,
    pub seats: u32,
    pub booked: u32,
    /// Its part of the price of its nodes. Each node is paid for, by seats, by the classes that
    /// are on it now or else first.
    pub cost_per_hour: Money,
    pub shortfall: Option<Shortfall>,
}

/// Books `courses` as [`crate::plan`] would at `now`, with every student attending and nothing out
/// of stock. A fixed group counts as `max_nodes` nodes of its shape.
pub fn forecast(pool: &Pool, courses: &[Course], now: Timestamp) -> Forecast {
    let mut pool = pool.clone();
    for group in &mut pool.groups {
        group.scaling = Scaling::Placeholder;
    }
    let in_lead = |course: &Course| {
        let near = course
            .windows
            .iter()
            .filter(|window| window.end > now && pool.warm_from(course, window) <= now);
        let windows: Vec<_> = near
            .map(|window| crate::Window {
                no_show_after: None,
                ..window.clone()
            })
            .collect();
        (!windows.is_empty()).then(|| Course {
            windows,
            ..course.without_windows()
        })
    };
    let snapshot = Snapshot {
        courses: courses.iter().filter_map(in_lead).collect(),
        ..Snapshot::default()
    };
    let clock = Clock::at(now);
    let mut quotas = Quotas::open(&snapshot, &clock);
    let mut demand = Demand::on(&pool, &snapshot, &mut quotas, &clock);
    // The planner places a class before its bell, with the classes after it in view.
    for class in &mut demand.classes {
        class.stage = Stage::Warming;
    }
    let survey = |demand: &_| Fleet::of(&pool, &snapshot, demand, &clock);
    let fleet = reserve::seat_classes(survey, &mut demand, &quotas, &mut Plan::default());

    let mut forecast = Forecast::default();
    for (id, class) in demand.classes.iter().enumerate() {
        let booked = fleet
            .machines
            .iter()
            .map(|machine| machine.seats_reserved(|reservation| reservation.class == Some(id)))
            .sum();
        forecast.classes.push(ClassForecast {
            course: class.course.name.clone(),
            start: class.window.start,
            end: class.window.end,
            seats: class.window.seats,
            booked,
            cost_per_hour: Money(0),
            shortfall: (booked < class.window.seats)
                .then(|| fleet.why_full(&reserve::booked_seat(&fleet, &demand, id), &demand)),
        });
    }
    for machine in &fleet.machines {
        let Some(first_to_leave) = machine
            .reservations
            .iter()
            .map(|reservation| reservation.span.end)
            .min()
        else {
            continue;
        };
        *forecast
            .nodes
            .entry(machine.group.name.clone())
            .or_default() += 1;
        let pays = |reservation: &Reservation<'_>| {
            reservation.holder == Holder::Booked && reservation.span.start < first_to_leave
        };
        let seats = u64::from(machine.seats_reserved(pays));
        for reservation in machine
            .reservations
            .iter()
            .filter(|reservation| pays(reservation))
        {
            if let Some(class) = reservation.class {
                forecast.classes[class].cost_per_hour.0 += machine
                    .group
                    .price_per_hour
                    .0
                    .saturating_mul(reservation.seats.into())
                    / seats;
            }
        }
    }
    forecast
}

impl Pool {
    /// For a [`forecast`] that goes by the nodes there are: their shapes, and a fixed group's size.
    #[must_use]
    pub fn as_found(&self, nodes: &[Node]) -> Self {
        let mut pool = self.clone();
        for group in &mut pool.groups {
            let own = (nodes.iter()).filter(|it| it.pool == self.name && it.group == group.name);
            let (shape, count) = (learnt_shape(group, own.clone()), own.count());
            group.shape = shape;
            if group.scaling == Scaling::Fixed {
                group.max_nodes = u32::try_from(count).unwrap_or(u32::MAX);
            }
        }
        pool
    }
}

impl Course {
    /// A term's windows are too many to copy at each of their edges.
    fn without_windows(&self) -> Self {
        Self {
            name: self.name.clone(),
            pool: self.pool.clone(),
            budget: self.budget.clone(),
            seat_time: self.seat_time.clone(),
            profile: self.profile.clone(),
            images: self.images.clone(),
            pull_secrets: self.pull_secrets.clone(),
            windows: Vec::new(),
            ..*self
        }
    }
}
