//! Who wants seats in a pool: its classes, and the pods that belong to them or to none.

use std::cmp::Reverse;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::{
    Course, Cut, NodeGroup, ObjectName, Pod, PodId, PodState, Pool, Profile, Snapshot, Unpaid,
    Window, clock::Clock, quota::Quotas,
};

/// An index into [`Demand::classes`].
pub(crate) type ClassId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Later,
    Warming,
    Running,
}

/// One window of one course.
pub(crate) struct Class<'a> {
    pub course: &'a Course,
    pub window: &'a Window,
    /// As the pool has it.
    pub usual: &'a Profile,
    /// The form of it that empty nodes are cut to.
    pub profile: &'a Profile,
    pub warm_from: Timestamp,
    pub stage: Stage,
    /// The window's, as far as its budget allows.
    pub seats: u32,
    /// Why that is not all of them.
    pub unpaid: Option<Unpaid>,
    /// Its budget is spent, so its pods are work outside class.
    is_called_off: bool,
    /// Some node's record has seats for it.
    is_booked: bool,
    /// Seats that its students hold.
    pub taken: u32,
    /// Of those, the ones whose students came after `noShowAfter`.
    taken_late: u32,
    /// Seats whose students are on a node that is lost, and will want others.
    stranded: u32,
    /// Students in line for its booked seats, first come first.
    pub waiting: Vec<&'a Pod>,
    /// Booked seats that nobody has come for.
    pub spare: u32,
    /// It goes there last, as that seats another class.
    pub leaves_to_others: Option<&'a NodeGroup>,
}

impl Class<'_> {
    pub fn is_active(&self) -> bool {
        self.stage != Stage::Later
    }

    /// Whether both are of one course, and start at one time.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.window.start == other.window.start && self.course.name == other.course.name
    }

    pub fn leaves(&self, group: &NodeGroup) -> bool {
        (self.leaves_to_others).is_some_and(|left| left.name == group.name)
    }

    pub fn packed_to(&self) -> Option<u32> {
        (self.profile.cut.sharers()).filter(|_| self.profile.cut != self.usual.cut)
    }

    /// Its seats, less those given back for no-shows.
    pub fn wanted(&self) -> u32 {
        (self.taken + self.asked() + self.spare).min(self.seats)
    }

    /// The seats that its waiting students ask for.
    pub fn asked(&self) -> u32 {
        self.waiting.iter().map(|pod| pod.gpus).sum()
    }

    /// A schedule applied in mid-class gives its students the same time to arrive.
    fn doors_close(&self) -> Option<Timestamp> {
        Some(self.window.start.max(self.course.created) + self.window.no_show_after?)
    }

    fn is_late(&self, pod: &Pod) -> bool {
        self.doors_close().is_some_and(|at| pod.created >= at)
    }

    fn unclaimed(&self) -> u32 {
        self.seats.saturating_sub(self.taken + self.asked())
    }

    /// Spare work is in no class, and nor is work whose contract would outlast this one.
    fn takes(&self, pod: &Pod, now: Timestamp) -> bool {
        let (from, contract) = match pod.seat() {
            Some(seat) => (seat.since, seat.terms.contract),
            None => (now, pod.work.min_runtime.unwrap_or_default()),
        };
        pod.notebook
            || (!pod.is_spare() && pod.work.group.is_none() && from + contract <= self.window.end)
    }
}

/// What a seated pod is to its course.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Membership {
    Student(ClassId),
    /// Still there after its class, which ended then.
    Overstayer(Timestamp),
}

/// A course's pod that has a seat.
struct Sitter<'a> {
    pod: &'a Pod,
    course: &'a Course,
    since: Timestamp,
    is_stranded: bool,
    /// Those of the course's current classes in which that seat would serve.
    sections: Vec<ClassId>,
}

pub(crate) struct Demand<'a> {
    pub courses: HashMap<&'a ObjectName, &'a Course>,
    /// In order of right: by start, then the older course.
    pub classes: Vec<Class<'a>>,
    pub membership: HashMap<&'a PodId, Membership>,
    /// Waiting pods with no booked seat, in order: students beyond their class's seats, then the rest.
    pub queue: Vec<(&'a Pod, Option<ClassId>)>,
    /// The pool's own pods, oldest first.
    pub pods: Vec<&'a Pod>,
}

impl<'a> Demand<'a> {
    pub fn on(
        pool: &'a Pool,
        snapshot: &'a Snapshot,
        quotas: &mut Quotas<'a>,
        clock: &Clock,
    ) -> Self {
        let courses: HashMap<_, _> = snapshot
            .courses
            .iter()
            .filter(|course| course.pool == pool.name)
            .map(|course| (&course.name, course))
            .collect();
        let mut pods: Vec<&Pod> = snapshot
            .pods
            .iter()
            .filter(|pod| pod.pool.as_ref() == Some(&pool.name))
            .collect();
        // They usually come in order of name, so the first sort compares each name once.
        pods.sort_by_key(|pod| &pod.id);
        pods.sort_by_key(|pod| pod.created);
        let mut demand = Self {
            classes: classes(pool, &courses, clock),
            courses,
            membership: HashMap::default(),
            queue: Vec::new(),
            pods,
        };

        demand.recall_bookings(snapshot);
        demand.fund_classes(quotas);
        let current = demand.current_classes();
        let stayers =
            demand.enrol_seated(demand.sitters(pool, snapshot, &current, clock.now), clock);
        demand.enrol_waiting(&current, quotas, clock);
        demand.enrol_stayers(stayers);
        for class in &mut demand.classes {
            class.spare = spare_seats(class, clock);
        }
        let is_in_class =
            |pod: &Pod| matches!(demand.membership.get(&pod.id), Some(Membership::Student(_)));
        quotas.enter_seated(pool, &demand.pods, is_in_class);
        for class in demand.classes.iter().filter(|it| it.taken > it.seats) {
            quotas.enter_overflow(pool, class.course, class.window, class.taken - class.seats);
        }
        demand
    }

    fn recall_bookings(&mut self, snapshot: &Snapshot) {
        let records = (snapshot.nodes.iter()).filter_map(|node| node.record.as_ref());
        let mut densest = HashMap::default();
        for booking in records.flat_map(|record| &record.bookings) {
            let packed_to = densest.entry((&booking.course, booking.start)).or_default();
            *packed_to = booking.packed_to.max(*packed_to);
        }
        for class in &mut self.classes {
            if let Some(packed_to) = densest.get(&(&class.course.name, class.window.start)) {
                class.is_booked = true;
                let allowed = (class.usual.forms()).take_while(|it| it.cut.sharers() <= *packed_to);
                let denser = allowed.filter(|it| it.cut.sharers() > class.profile.cut.sharers());
                class.profile = denser.last().unwrap_or(class.profile);
            }
        }
    }

    /// A class that has begun on booked seats is never cut off.
    fn fund_classes(&mut self, quotas: &mut Quotas<'a>) {
        for class in &mut self.classes {
            let (course, window) = (class.course, class.window);
            let has_begun = class.stage == Stage::Running && class.is_booked;
            let refusal = quotas.refuses_class(course, window).filter(|_| !has_begun);
            class.is_called_off = refusal.is_some();
            (class.seats, class.unpaid) = match refusal {
                None => quotas.book_class(course, window),
                refusal => (0, refusal),
            };
        }
    }

    /// For each course, its running classes, or else those being warmed.
    fn current_classes(&self) -> HashMap<&'a ObjectName, Vec<ClassId>> {
        let mut current: HashMap<_, Vec<ClassId>> = HashMap::default();
        for (id, class) in self
            .classes
            .iter()
            .enumerate()
            .filter(|(_, class)| class.is_active() && !class.is_called_off)
        {
            let ids = current.entry(&class.course.name).or_default();
            if ids
                .first()
                .is_none_or(|first| self.classes[*first].stage == class.stage)
            {
                ids.push(id);
            }
        }
        current
    }

    /// The latest to sit down come first, as they are the likeliest to be in the latest section.
    fn sitters(
        &self,
        pool: &Pool,
        snapshot: &Snapshot,
        current: &HashMap<&ObjectName, Vec<ClassId>>,
        now: Timestamp,
    ) -> Vec<Sitter<'a>> {
        let cuts: HashMap<&str, Option<&Cut>> = (snapshot.nodes.iter())
            .filter(|node| node.ready_since.is_some())
            .filter_map(|node| {
                let group = pool.groups.iter().find(|group| group.name == node.group)?;
                let requested = node.request().map(|request| &request.cut);
                Some((node.name.as_str(), pool.fixed_cut(group).or(requested)))
            })
            .collect();
        let sitter = |pod: &&'a Pod| {
            let seat = pod.seat().filter(|_| pod.gone_by.is_none())?;
            let course = *self.courses.get(pod.course.as_ref()?)?;
            let cut = cuts.get(seat.node.as_str());
            let current = || current.get(&course.name).into_iter().flatten().copied();
            // A borrower joins its own class only if the seat was due back by that bell, or for a
            // section that has begun.
            let bell = seat.leave_by.map(|at| at + pool.timing.changeover());
            let since_due = |id: ClassId| {
                bell.map(|bell| self.classes[id].window.start.duration_since(bell).as_secs())
            };
            let has_begun = |id: ClassId| self.classes[id].stage == Stage::Running;
            let is_repaid = current().any(|id| has_begun(id) && since_due(id) >= Some(0));
            let suits = |id: &ClassId| {
                let class = &self.classes[*id];
                (is_repaid || since_due(*id).is_none_or(|since| since == 0))
                    && class.takes(pod, now)
                    && (cut.copied().flatten()).is_none_or(|cut| class.usual.allows(cut))
            };
            let sections: Vec<ClassId> = current().filter(suits).collect();
            (seat.leave_by.is_none() || !sections.is_empty()).then_some(Sitter {
                pod,
                course,
                since: seat.since,
                is_stranded: cut.is_none(),
                sections,
            })
        };
        let mut sitters: Vec<_> = self.pods.iter().filter_map(sitter).collect();
        sitters.sort_by_key(|sitter| Reverse(sitter.since));
        sitters
    }

    /// A pod stays in the class that it was seated for. Returns those that have none, or one that is
    /// over, moved or now too small.
    fn enrol_as_recorded(&mut self, mut sitters: Vec<Sitter<'a>>) -> Vec<Sitter<'a>> {
        sitters.reverse();
        sitters.retain(|sitter| {
            let recorded = sitter.pod.seat().and_then(|seat| seat.terms.class);
            let own = sitter.sections.iter().rev().find(|id| {
                let class = &self.classes[**id];
                Some(class.window.start) == recorded && class.unclaimed() >= sitter.pod.gpus
            });
            own.map(|id| self.enrol_sitter(sitter, *id)).is_none()
        });
        sitters.reverse();
        sitters
    }

    /// Whether it may have come for a class that still runs, though no budget pays for that.
    fn sat_down_in_class(&self, sitter: &Sitter<'a>) -> bool {
        self.classes.iter().any(|class| {
            class.is_called_off
                && class.course.name == sitter.course.name
                && class.window.start <= sitter.since
        })
    }

    fn enrol_sitter(&mut self, sitter: &Sitter<'a>, id: ClassId) {
        if sitter.is_stranded {
            self.classes[id].stranded += sitter.pod.gpus;
        } else {
            self.enrol(sitter.pod, id);
        }
    }

    /// Returns the pods that have outlived a class, with when it ended.
    fn enrol_seated(
        &mut self,
        sitters: Vec<Sitter<'a>>,
        clock: &Clock,
    ) -> Vec<(Sitter<'a>, Timestamp)> {
        let mut stayers = Vec::new();
        for sitter in self.enrol_as_recorded(sitters) {
            let Sitter { course, since, .. } = sitter;
            let ends = course.windows.iter().map(|window| window.end);
            let outlived = (ends.filter(|end| clock.reached(*end)))
                .chain(course.last_ended)
                .max()
                .filter(|ended| since < *ended);
            // A pod that outlived one section can still be in another that overlapped it.
            let mut possible: Vec<ClassId> = (sitter.sections.iter().rev().copied())
                .filter(|id| outlived.is_none_or(|ended| self.classes[*id].window.start < ended))
                .collect();
            possible.sort_by_key(|id| self.classes[*id].window.start > since);
            let with_room = possible
                .iter()
                .find(|id| self.classes[**id].unclaimed() > 0);
            let beyond_seats = possible
                .first()
                .filter(|id| outlived.is_none() || since >= self.classes[**id].window.start);
            if let Some(&id) = with_room.or(beyond_seats) {
                self.enrol_sitter(&sitter, id);
            } else if let Some(ended) = outlived.filter(|_| !self.sat_down_in_class(&sitter)) {
                stayers.push((sitter, ended));
            }
        }
        stayers
    }

    /// Those who stay on into their course's next class, as for a double period, are its students
    /// while no newcomer wants their place.
    fn enrol_stayers(&mut self, stayers: Vec<(Sitter<'a>, Timestamp)>) {
        for (Sitter { pod, sections, .. }, ended) in stayers {
            let has_room = |id: &ClassId| {
                let class = &self.classes[*id];
                class.stage == Stage::Running && class.unclaimed() >= pod.gpus
            };
            if let Some(id) = sections.into_iter().find(has_room) {
                self.enrol(pod, id);
            } else {
                (self.membership).insert(&pod.id, Membership::Overstayer(ended));
            }
        }
    }

    fn enrol(&mut self, pod: &'a Pod, id: ClassId) {
        let class = &mut self.classes[id];
        class.taken += pod.gpus;
        class.taken_late += if class.is_late(pod) { pod.gpus } else { 0 };
        self.membership.insert(&pod.id, Membership::Student(id));
    }

    fn enrol_waiting(
        &mut self,
        current: &HashMap<&ObjectName, Vec<ClassId>>,
        quotas: &mut Quotas<'a>,
        clock: &Clock,
    ) {
        for &pod in &self.pods {
            if !matches!(pod.state, PodState::Gated { obstacle: None }) || pod.gone_by.is_some() {
                continue;
            }
            let sections = pod.course.as_ref().and_then(|course| current.get(course));
            let mut sections: Vec<ClassId> = (sections.into_iter().flatten().copied())
                .filter(|id| self.classes[*id].takes(pod, clock.now))
                .collect();
            let last = sections.last().copied();
            // It is likeliest to have come for the latest bell that had rung. Of sections with one
            // bell the longest is filled first, as a pod that leaves early upsets no plan.
            sections.sort_by_key(|id| {
                let window = self.classes[*id].window;
                let gap = window.start.duration_since(pod.created);
                (gap.is_positive(), gap.abs(), Reverse(*id))
            });
            let booked = |id: &ClassId| {
                let class = &self.classes[*id];
                class.unclaimed() >= pod.gpus
                    && (pod.gpus == 1 || !class.profile.cut.is_shared())
                    && quotas.check_seats(&pod.work, pod.gpus).is_ok()
            };
            if let Some(id) = sections.into_iter().find(booked) {
                self.classes[id].waiting.push(pod);
                quotas.count_seats(pod);
            } else {
                self.queue.push((pod, last));
            }
        }
        self.queue.sort_by_key(|(_, class)| class.is_none());
    }
}

fn classes<'a>(
    pool: &'a Pool,
    courses: &HashMap<&ObjectName, &'a Course>,
    clock: &Clock,
) -> Vec<Class<'a>> {
    let mut classes = Vec::new();
    for course in courses.values().filter(|course| !course.suspended) {
        for window in course
            .windows
            .iter()
            .filter(|window| !clock.reached(window.end))
        {
            let Some(profile) = pool.profile(Some(&window.profile)) else {
                continue;
            };
            let warm_from = window.start - pool.lead_at(profile, &course.images, window.start);
            let stage = if clock.reached(window.start) {
                Stage::Running
            } else if clock.reached(warm_from) {
                Stage::Warming
            } else {
                // Just after these, work that is expected to stay for so long is in the class's way.
                let stay = pool.max_min_runtime;
                for reach in [pool.horizon(), stay + pool.timing.switch(), stay] {
                    clock.reached(window.start - reach + SignedDuration::from_secs(1));
                }
                Stage::Later
            };
            classes.push(Class {
                course,
                window,
                usual: profile,
                profile,
                warm_from,
                stage,
                seats: window.seats,
                unpaid: None,
                is_called_off: false,
                is_booked: false,
                taken: 0,
                taken_late: 0,
                stranded: 0,
                waiting: Vec::new(),
                spare: 0,
                leaves_to_others: None,
            });
        }
    }
    classes.sort_by_key(|class| {
        (
            class.window.start,
            class.course.created,
            &class.course.name,
            class.window.end,
        )
    });
    classes
}

/// After `noShowAfter` only a margin is kept: a tenth of the class, rounded up. Latecomers use it
/// up, as refilling it would start a node for each of them.
fn spare_seats(class: &Class<'_>, clock: &Clock) -> u32 {
    if class.stage != Stage::Running || !class.doors_close().is_some_and(|at| clock.reached(at)) {
        return class.unclaimed();
    }
    let late = class.waiting.iter().filter(|pod| class.is_late(pod));
    let used = class.taken_late + late.map(|pod| pod.gpus).sum::<u32>();
    let margin = class.window.seats.div_ceil(10).saturating_sub(used);
    class.unclaimed().min(margin + class.stranded)
}
