//! Who wants seats in a pool: its classes, their students, and the work that is in no class.

mod class;
mod enrolment;
mod homework;
mod kept;
mod workload;
mod zones;

use std::{cell::OnceCell, cmp::Reverse};

use foldhash::{HashMap, HashSet};

pub(crate) use self::{
    class::{Class, ClassBooking, ClassId, Stage},
    enrolment::{CourseInfo, Membership, Occupant},
    homework::Assignments,
    kept::{Kept, KeptSeat},
    workload::{Kind, Workload},
};
use self::{enrolment::Enrolment, workload::Gathering};
use crate::{
    inventory::Inventory,
    model::{ObjectName, Pod, PodState, Wait, Window},
    quota::Quotas,
};

pub(crate) struct Demand<'a> {
    /// By name.
    pub courses: Vec<CourseInfo<'a>>,
    /// In order of right: by start, then the older course.
    pub classes: Vec<Class<'a>>,
    /// By class, as recorded.
    pub bookings: Vec<ClassBooking>,
    /// In no order.
    pub occupants: Vec<Occupant<'a>>,
    /// The latest first.
    pub kept: Vec<KeptSeat<'a>>,
    /// Every pod behind the gate, oldest first.
    pub gated: Vec<&'a Pod>,
    /// Those with no booked seat: students beyond their class's seats, then the rest.
    pub workloads: Vec<Workload<'a>>,
    /// By course.
    pub homework: Vec<Assignments<'a>>,
    /// Those that cannot get in line.
    pub obstacles: Vec<(&'a Pod, Wait)>,
}

impl<'a> Demand<'a> {
    /// Enters the pool's classes and running work in `quotas`.
    pub fn on(inventory: &Inventory<'a>, quotas: &mut Quotas<'a>) -> Self {
        let (pool, clock) = (inventory.pool, inventory.clock);
        let (mut courses, mut classes) = timetable(inventory);
        let ids: HashMap<_, _> = (courses.iter().map(|it| it.course.name.id()).zip(0..)).collect();
        let bookings = bookings(inventory, &classes, |name| {
            Some(&courses[*ids.get(&name.id())?])
        });
        fund(&mut classes, &bookings, quotas);
        classes.iter_mut().for_each(Class::expect_zones);
        for course in &mut courses {
            let all = course.classes.iter().map(|id| &classes[*id]);
            let held = all.filter(|it| it.is_active() && !it.is_called_off);
            course.active.extend(held.map(|it| it.id));
        }

        let course_of = |pod: &Pod| Some(&courses[*ids.get(&pod.course.as_ref()?.id())?]);
        let (mut occupants, gated) = pods(inventory);
        let seated = (occupants.iter_mut()).filter_map(|it| course_of(it.pod).map(|of| (it, of)));
        let is_ready = |pod: &&&Pod| matches!(pod.state, PodState::Gated { obstacle: None });
        let waiting = gated.iter().filter(is_ready).map(|it| (*it, course_of(it)));
        let mut enrolment = Enrolment {
            inventory,
            classes: &mut classes,
            kept: Vec::new(),
        };
        let departures = kept::departures(inventory)
            .filter_map(|(node, it)| Some((node, it, &courses[*ids.get(&it.course.id())?])));
        let mut rest = enrolment.enrol(seated, departures, waiting.collect(), quotas);
        let kept = enrolment.kept;
        for class in &mut classes {
            class.spare = class.spare_seats();
            class.spread_spare_seats();
            if class.taken > class.seats {
                quotas.enter_overflow(class.course, class.window, class.taken - class.seats);
            }
        }
        let ours = occupants.iter().filter(|it| it.seat.is_some());
        // A class pays for its notebooks, though not for the rent after it.
        let counts_rent = quotas.counts_rent;
        let counted = ours
            .clone()
            .filter(|it| counts_rent || !it.is_notebook || it.class().is_none())
            .filter(|it| !inventory.snapshot.is_lost(it.pod, |at| clock.reached(at)));
        quotas.enter_seated(
            inventory,
            counted.map(|it| (it.pod, it.node, it.class().is_some())),
        );
        let booked = OnceCell::<HashSet<_>>::new();
        let all = || {
            bookings
                .iter()
                .flat_map(|it| &it.nodes)
                .map(|it| it.0)
                .collect()
        };
        quotas.enter_tails(inventory, |id| booked.get_or_init(all).contains(&id));

        rest.sort_by_key(|(_, class)| class.is_none());
        let mut gathering = Gathering::default();
        for (pod, class) in rest {
            let course = course_of(pod).map(|it| it.course);
            gathering.add(pod, class.map(|id| &classes[id]), course, pool);
        }
        let running = ours.map(|it| it.pod).filter(|pod| pod.gone_by.is_none());
        let (workloads, obstacles) = gathering.finish(running);
        Self {
            homework: Assignments::all(&courses, &occupants, &workloads, inventory),
            courses,
            classes,
            bookings,
            occupants,
            kept,
            gated,
            workloads,
            obstacles,
        }
    }

    /// Its course's, if the pod is a notebook.
    pub fn homework_of(&self, pod: &Pod) -> Option<&Assignments<'a>> {
        let course = pod.course.as_ref().filter(|_| pod.notebook)?;
        let place = self
            .homework
            .binary_search_by(|it| it.course.name.cmp(course));
        Some(&self.homework[place.ok()?])
    }
}

fn timetable<'a>(inventory: &Inventory<'a>) -> (Vec<CourseInfo<'a>>, Vec<Class<'a>>) {
    let (pool, snapshot, clock) = (inventory.pool, inventory.snapshot, inventory.clock);
    let own = snapshot.courses.iter().filter(|it| it.pool == pool.name);
    let mut courses: Vec<_> = own
        .map(|course| CourseInfo {
            course,
            classes: Vec::new(),
            active: Vec::new(),
        })
        .collect();
    courses.sort_unstable_by_key(|it| &it.course.name);
    let numbered = courses.iter().enumerate();
    let held = numbered.filter(|(_, it)| !it.course.suspended);
    let mut windows: Vec<_> = held
        .flat_map(|(place, it)| it.course.windows.iter().map(move |window| (place, window)))
        .collect();
    windows.sort_by_key(|(at, it)| (it.start, courses[*at].course.created, *at, Reverse(it.end)));
    let mut classes: Vec<Class<'a>> = Vec::with_capacity(windows.len());
    for (place, window) in windows {
        let course = &mut courses[place];
        let Some(mut class) = Class::of(course.course, window, pool, clock) else {
            continue;
        };
        (class.id, class.booked_as) = (classes.len(), classes.len());
        let mut earlier = course.classes.iter().map(|id| &classes[*id]);
        if let Some(longest) = earlier
            .find(|it| (it.window.start, &it.window.section) == (window.start, &window.section))
        {
            class.booked_as = longest.id;
            class.overrun = longest.window.end.duration_since(window.end);
        }
        course.classes.push(class.id);
        classes.push(class);
    }
    (courses, classes)
}

fn bookings<'c>(
    inventory: &Inventory<'_>,
    classes: &[Class<'_>],
    course: impl Fn(&ObjectName) -> Option<&'c CourseInfo<'c>>,
) -> Vec<ClassBooking> {
    let mut bookings = vec![ClassBooking::default(); classes.len()];
    for (id, info) in inventory.nodes.iter().enumerate() {
        let record = info.node.and_then(|node| node.record.as_ref());
        for booking in record.into_iter().flat_map(|it| &it.bookings) {
            let mut own = course(&booking.course)
                .into_iter()
                .flat_map(|it| &it.classes);
            let is_of = |it: &Window| (it.start, &it.section) == (booking.start, &booking.section);
            if let Some(class) = own.find(|it| is_of(classes[**it].window)) {
                bookings[*class].add(id, booking.seats, booking.packed_to);
            }
        }
    }
    bookings
}

/// Booked seats are paid for first, so a class that was refused cannot take a later one's part of
/// `maxGpus`. A class that has begun on them is never cut off.
fn fund(classes: &mut [Class<'_>], bookings: &[ClassBooking], quotas: &mut Quotas<'_>) {
    let seats = |it: &ClassBooking| it.nodes.iter().map(|(_, seats)| seats).sum::<u32>();
    let mut booked: Vec<u32> = bookings.iter().map(seats).collect();
    for class in &mut *classes {
        let (course, window) = (class.course, class.window);
        let own = booked[class.booked_as].min(window.seats);
        booked[class.booked_as] -= own;
        if class.stage != Stage::Running || own == 0 {
            class.unpaid = quotas.refuses_class(course, window, own > 0 && class.is_active());
        }
        class.is_called_off = class.unpaid.is_some();
        let own = if class.is_called_off { 0 } else { own };
        class.seats = quotas.book_class(course, window, own).0;
    }
    for class in classes.iter_mut().filter(|it| !it.is_called_off) {
        let missing = class.window.seats - class.seats;
        let (more, unpaid) = quotas.book_class(class.course, class.window, missing);
        (class.seats, class.unpaid) = (class.seats + more, unpaid);
    }
}

fn pods<'a>(inventory: &Inventory<'a>) -> (Vec<Occupant<'a>>, Vec<&'a Pod>) {
    let pods = &inventory.snapshot.pods;
    let (mut occupants, mut gated) = (Vec::with_capacity(pods.len()), Vec::new());
    for pod in pods {
        let is_ours = pod.pool.as_ref() == Some(&inventory.pool.name);
        let node = pod.node().and_then(|name| inventory.id_of(name));
        let seat = pod.seat().filter(|_| is_ours);
        if node.is_some() || seat.is_some() {
            occupants.push(Occupant {
                pod,
                is_notebook: pod.notebook,
                node,
                seat,
                membership: None,
            });
        } else if is_ours && pod.node().is_none() && pod.gone_by.is_none() {
            gated.push(pod);
        }
    }
    // They usually come in order of name, so the first sort compares each name once.
    gated.sort_by_key(|pod| &pod.id);
    gated.sort_by_key(|pod| pod.created);
    (occupants, gated)
}
