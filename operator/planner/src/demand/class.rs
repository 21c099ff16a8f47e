//! One meeting of one course, and how many seats it wants.

use jiff::{SignedDuration, Timestamp};

use crate::{
    clock::Clock,
    inventory::NodeId,
    model::{Course, Pod, Pool, Profile, Seat, Tier, Unpaid, Window, Zone},
};

/// With one seat, a second latecomer could find that other work had taken all the rest.
const LEAST_MARGIN: u32 = 2;
/// Classes that are further apart are no double period.
const LONGEST_BREAK: SignedDuration = SignedDuration::from_mins(15);

/// A class's place in the order of right.
pub(crate) type ClassId = usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    Later,
    Warming,
    Running,
}

pub(crate) struct Class<'a> {
    pub id: ClassId,
    /// The longest of its course's classes with this bell and section. No record tells their seats
    /// apart, so that one has the booking of all.
    pub booked_as: ClassId,
    /// How long that one goes on after it. Until then, any of their nodes may have a student.
    pub overrun: SignedDuration,
    pub course: &'a Course,
    pub window: &'a Window,
    /// As the pool has it.
    pub profile: &'a Profile,
    pub warm_from: Timestamp,
    pub stage: Stage,
    /// The window's, as far as its budget allows.
    pub seats: u32,
    /// Why that is not all of them.
    pub unpaid: Option<Unpaid>,
    /// Its budget is spent, so its pods are work outside class.
    pub is_called_off: bool,
    /// Seats that its students hold, or have only just left.
    pub taken: u32,
    /// Seats that they hold or wait for.
    pub(super) claimed: u32,
    /// When `noShowAfter` passes.
    doors_close: Option<Timestamp>,
    pub is_past_no_shows: bool,
    /// Seats that were claimed within the last half of `noShowAfter`, up to now or to when that passes.
    lately: u32,
    /// Seats whose students are on a node that is lost, and will want others.
    pub(super) stranded: u32,
    /// Students in line for its booked seats, first come first.
    pub waiting: Vec<&'a Pod>,
    /// Booked seats that nobody has come for.
    pub spare: u32,
    /// Empty if its students can sit anywhere.
    pub zones: Vec<ZoneSeats<'a>>,
}

/// One of the zones in which a class's students have their volumes.
#[derive(Clone, Copy)]
pub(crate) struct ZoneSeats<'a> {
    pub zone: &'a Zone,
    pub(super) expected: u32,
    /// Seats that students hold there, or wait for.
    pub(super) claimed: u32,
    pub waiting: u32,
    /// Its part of the seats that nobody has come for.
    pub spare: u32,
}

/// What the nodes' records hold of a class.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct ClassBooking {
    pub packed_to: Option<u32>,
    /// In order, each with its seats, those in use too.
    pub nodes: Vec<(NodeId, u32)>,
}

impl ClassBooking {
    pub fn add(&mut self, node: NodeId, seats: u32, packed_to: Option<u32>) {
        self.packed_to = self.packed_to.max(packed_to);
        match self.nodes.last_mut() {
            Some((last, sum)) if *last == node => *sum += seats,
            _ => self.nodes.push((node, seats)),
        }
    }
}

impl<'a> Class<'a> {
    pub(super) fn of(
        course: &'a Course,
        window: &'a Window,
        pool: &'a Pool,
        clock: &Clock,
    ) -> Option<Self> {
        let profile =
            (pool.profile(Some(&window.profile))).filter(|_| !clock.reached(window.end))?;
        let warm_from = pool.warm_from(course, window);
        let stage = if clock.reached(window.start) {
            Stage::Running
        } else if clock.reached(warm_from) {
            Stage::Warming
        } else {
            // Just after these, work that is expected to stay for so long is in the class's way.
            let stay = pool.max_min_runtime;
            for reach in [pool.horizon(), stay + pool.timing.switch(), stay] {
                clock.reached(window.start - (reach - SignedDuration::from_secs(1)));
            }
            clock.reached(window.start - pool.notice_before_class());
            Stage::Later
        };
        // A schedule applied in mid-class gives its students the same time to arrive.
        let doors_close = (window.no_show_after).map(|it| window.start.max(course.created) + it);
        let is_past_no_shows =
            stage == Stage::Running && doors_close.is_some_and(|at| clock.reached(at));
        Some(Self {
            id: 0,
            booked_as: 0,
            overrun: SignedDuration::ZERO,
            course,
            window,
            profile,
            warm_from,
            stage,
            seats: window.seats,
            unpaid: None,
            is_called_off: false,
            taken: 0,
            claimed: 0,
            doors_close,
            is_past_no_shows,
            lately: 0,
            stranded: 0,
            waiting: Vec::new(),
            spare: 0,
            zones: Vec::new(),
        })
    }

    pub fn is_active(&self) -> bool {
        self.stage != Stage::Later
    }

    /// Whether notebooks on its seats may have been warned.
    pub fn is_near(&self, pool: &Pool, clock: &Clock) -> bool {
        clock.reached(self.window.start - pool.notice_before_class())
    }

    /// The seats a GPU of `form`, if that is denser than the class's profile.
    pub fn packed_to(&self, form: &Profile) -> Option<u32> {
        form.cut.sharers().filter(|_| form.cut != self.profile.cut)
    }

    /// Its seats, less those given back for no-shows.
    pub fn wanted(&self) -> u32 {
        (self.claimed + self.spare).min(self.seats)
    }

    pub(super) fn unclaimed(&self) -> u32 {
        self.seats.saturating_sub(self.claimed)
    }

    /// Those without which it is short. The latecomers' margin is kept where it can be.
    pub fn required(&self) -> u32 {
        if self.is_past_no_shows {
            (self.claimed + self.stranded).min(self.wanted())
        } else {
            self.wanted()
        }
    }

    pub(super) fn note_arrival(&mut self, pod: &Pod, clock: &Clock) {
        let is_recent = |until| {
            if self.is_past_no_shows {
                !clock.reached(until)
            } else {
                Some(until) > self.doors_close
            }
        };
        if (self.window.no_show_after).is_some_and(|it| is_recent(pod.created + it / 2)) {
            self.lately += pod.gpus;
        }
    }

    pub(super) fn spare_seats(&self) -> u32 {
        if self.is_past_no_shows {
            self.unclaimed().min(self.margin())
        } else {
            self.unclaimed()
        }
    }

    /// All that is kept after `noShowAfter`. It is made up again as latecomers use it, and is wider while they keep coming.
    pub fn margin(&self) -> u32 {
        let least = self.window.seats.div_ceil(10).max(LEAST_MARGIN);
        least.max(self.lately) + self.stranded
    }

    /// When it will give back its no-shows' seats, if it is running and has yet to.
    pub fn gives_back_at(&self) -> Option<Timestamp> {
        let is_waiting = self.stage == Stage::Running && !self.is_past_no_shows;
        self.doors_close.filter(|_| is_waiting)
    }

    /// Whether a pod that was seated for something else has been idle since well before this bell.
    pub(super) fn finds_left_open(&self, seat: &Seat, pool: &Pool) -> bool {
        let long_before = |since| since + pool.default_min_runtime <= self.window.start;
        seat.terms.class != Some(self.window.start)
            && seat.usage.idle_since.is_some_and(long_before)
    }

    /// Whether a seated notebook will be one of its students. `ended` is the end of the pod's last class.
    pub fn will_take_over(&self, pod: &Pod, ended: Option<Timestamp>, pool: &Pool) -> bool {
        let is_in_use = || pod.seat().is_some_and(|it| !self.finds_left_open(it, pool));
        self.stage != Stage::Running
            && pod.course.as_ref() == Some(&self.course.name)
            && self.window.takes(pod.section.as_deref())
            && ended.map_or_else(is_in_use, |at| self.window.start <= at + LONGEST_BREAK)
    }

    /// Spare work is in no class. Nor is a server that is no course's service, or work whose contract would outlast this class.
    pub(super) fn takes(&self, pod: &Pod, now: Timestamp) -> bool {
        let ends = || match pod.seat() {
            Some(seat) => seat.since + seat.terms.contract,
            None => now + pod.work.min_runtime.unwrap_or_default(),
        };
        let fits = || !pod.is_spare() && pod.work.group.is_none() && ends() <= self.window.end;
        match pod.work.tier {
            Tier::Serving => pod.work.is_service,
            Tier::Interactive | Tier::Batch => pod.notebook || fits(),
        }
    }
}
