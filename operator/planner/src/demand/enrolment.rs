//! Says which class each of a course's pods is in.

use std::cmp::Reverse;

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use super::{
    class::{Class, ClassId, Stage},
    kept::{Kept, KeptSeat, class_left, member, present},
};
use crate::{
    inventory::{Inventory, NodeId, Standing},
    model::{Course, Departure, Member, Pod, Seat, ZONE_LABEL},
    quota::Quotas,
};

/// A course, with its classes in order.
pub(crate) struct CourseInfo<'a> {
    pub course: &'a Course,
    pub classes: Vec<ClassId>,
    /// Those that are running or being warmed.
    pub(super) active: Vec<ClassId>,
}

impl CourseInfo<'_> {
    /// Of the classes of the pod's section, those that are running, or else those being warmed.
    fn current<'c, 'a>(
        &'c self,
        pod: &'c Pod,
        classes: &'c [Class<'a>],
    ) -> impl Iterator<Item = &'c Class<'a>> + Clone {
        let all = self.active.iter().map(|id| &classes[*id]);
        let own = all.filter(|it| it.window.takes(pod.section.as_deref()));
        let stage = own.clone().next().map(|it| it.stage);
        own.filter(move |it| Some(it.stage) == stage)
    }
}

/// A pod that has a seat in the pool, or is on one of its nodes.
pub(crate) struct Occupant<'a> {
    pub pod: &'a Pod,
    /// The pod's. Most stages pass over a notebook in class, and so need not fetch the pod.
    pub is_notebook: bool,
    pub node: Option<NodeId>,
    /// `None` unless this pool gave it.
    pub seat: Option<&'a Seat>,
    pub membership: Option<Membership>,
}

/// What a seated pod is to its course.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Membership {
    Student(ClassId),
    /// Still there after its class, which ended then.
    Overstayer(Timestamp),
}

impl Occupant<'_> {
    pub fn class(&self) -> Option<ClassId> {
        match self.membership? {
            Membership::Student(class) => Some(class),
            Membership::Overstayer(_) => None,
        }
    }
}

/// A course's seated pod, with those of the course's current classes in which that seat would serve.
struct Sitter<'o, 'a> {
    occupant: &'o mut Occupant<'a>,
    seat: &'a Seat,
    course: &'o CourseInfo<'a>,
    sections: Vec<ClassId>,
}

pub(super) struct Enrolment<'e, 'a> {
    pub inventory: &'e Inventory<'a>,
    pub classes: &'e mut [Class<'a>],
    pub kept: Vec<KeptSeat<'a>>,
}

impl<'a> Enrolment<'_, 'a> {
    /// Takes seated pods first, then those who have just left, then `waiting` ones, and last those who stay
    /// on from before. Returns the waiting pods that get no booked seat, each with the class that it came for.
    pub fn enrol<'o>(
        &mut self,
        seated: impl Iterator<Item = (&'o mut Occupant<'a>, &'o CourseInfo<'a>)>,
        departures: impl Iterator<Item = (NodeId, &'a Departure, &'o CourseInfo<'a>)>,
        mut waiting: Vec<(&'a Pod, Option<&CourseInfo<'a>>)>,
        quotas: &mut Quotas<'a>,
    ) -> Vec<(&'a Pod, Option<ClassId>)>
    where
        'a: 'o,
    {
        let (mut sitters, mut leaving) = (Vec::new(), Vec::new());
        for (occupant, course) in seated {
            match occupant.pod.gone_by {
                None => sitters.extend(self.as_recorded(occupant, course)),
                Some(_) => leaving.push(occupant),
            }
        }
        // Sections with one bell fill up node by node, as their bookings are read back.
        sitters.sort_by_key(|it| (it.occupant.node, &it.occupant.pod.id));
        sitters.retain_mut(|it| {
            let own = (it.sections.iter().copied())
                .filter(|id| Some(self.classes[*id].window.start) == it.seat.terms.class)
                .min_by_key(|id| self.classes[*id].unclaimed() < it.occupant.pod.gpus);
            own.map(|id| self.seat(it.occupant, id)).is_none()
        });
        // The latest to sit down come first, as they are the likeliest to be in the latest section.
        sitters.sort_by_key(|it| Reverse(it.seat.since));
        let stayers = sitters.into_iter().filter_map(|it| self.by_time(it));
        let stayers: Vec<_> = stayers.collect();
        let have_left = self.keep_seats(departures, leaving);
        if !have_left.is_empty() {
            waiting.sort_by_key(|(pod, _)| !member(pod).is_some_and(|it| have_left.contains(&it)));
        }
        let waiting = waiting.iter();
        let rest = waiting.filter_map(|&(pod, of)| self.book(pod, of, quotas));
        let rest = rest.collect();
        // As in a double period, they are the next class's students while no newcomer wants their place.
        for (
            Sitter {
                occupant, sections, ..
            },
            ended,
        ) in stayers
        {
            let has_room = |id: &ClassId| {
                let class = &self.classes[*id];
                class.stage == Stage::Running && class.unclaimed() >= occupant.pod.gpus
            };
            match sections.into_iter().find(has_room) {
                Some(id) => self.seat(occupant, id),
                None => occupant.membership = ended.map(Membership::Overstayer),
            }
        }
        rest
    }

    /// Returns the users who have lately left a running class.
    fn keep_seats<'o>(
        &mut self,
        departures: impl Iterator<Item = (NodeId, &'a Departure, &'o CourseInfo<'a>)>,
        mut leaving: Vec<&mut Occupant<'a>>,
    ) -> HashSet<Member>
    where
        'a: 'o,
    {
        let in_class = departures.filter_map(|(node, it, course)| {
            let classes = course.active.iter().map(|id| &self.classes[*id]);
            Some((it, node, class_left(it, classes, self.inventory)?))
        });
        let (mut in_class, mut have_left): (Vec<_>, _) = (in_class.collect(), HashSet::default());
        in_class.sort_by_key(|(it, ..)| (Reverse(it.at), &it.uid));
        let present = if in_class.is_empty() {
            HashSet::default()
        } else {
            present(self.inventory)
        };
        for (departure, node, class) in in_class {
            let Departure { member, gpus, .. } = *departure;
            if !have_left.insert(member) {
                continue;
            }
            let has_seat = !present.contains(&member)
                && self.classes[class].unclaimed() >= gpus
                && matches!(self.inventory.nodes[node].standing, Standing::Open(_));
            let own = leaving.iter_mut().find(|it| it.pod.id.uid == departure.uid);
            let state = match own {
                Some(occupant) if has_seat => {
                    self.seat(occupant, class);
                    Kept::Taken
                }
                None if has_seat && self.take(class, Some(node), gpus) => Kept::Empty,
                _ => Kept::PlaceOnly,
            };
            self.kept.push(KeptSeat {
                departure,
                class,
                node,
                state,
            });
        }
        have_left
    }

    /// A pod stays in the class that it was seated for. Returns it if that does not settle the matter.
    fn as_recorded<'o>(
        &mut self,
        occupant: &'o mut Occupant<'a>,
        course: &'o CourseInfo<'a>,
    ) -> Option<Sitter<'o, 'a>> {
        let pod = occupant.pod;
        let Inventory { pool, clock, .. } = self.inventory;
        let seat = occupant.seat?;
        let info = occupant.node.map(|id| &self.inventory.nodes[id]);
        let cut = info.and_then(|info| {
            (pool.fixed_cut(info.group)).or_else(|| Some(&info.node?.request()?.cut))
        });
        // A notebook does not join a class that would keep it on a seat that another is expected to need.
        let stopping = pod.grace() + pool.timing.changeover() + SignedDuration::from_secs(1);
        let is_clear = |it: &Class<'_>, leave_by: Timestamp| {
            let (start, is_running) = (it.window.start, it.stage == Stage::Running);
            it.window.end <= leave_by
                || (leave_by <= start && (is_running || start < leave_by + stopping))
        };
        let suitable = course.current(pod, self.classes).filter(|it| {
            seat.leave_by.is_none_or(|at| is_clear(it, at))
                && it.takes(pod, clock.now)
                && cut.is_none_or(|cut| it.profile.allows(cut))
        });
        let mut own = (suitable.clone()).filter(|it| Some(it.window.start) == seat.terms.class);
        let (first, second) = (own.next().map(|it| it.id), own.next().map(|it| it.id));
        drop(own);
        if let (Some(id), None) = (first, second) {
            drop(suitable);
            self.seat(occupant, id);
            return None;
        }
        let sections: Vec<ClassId> = suitable.map(|it| it.id).collect();
        (seat.leave_by.is_none() || !sections.is_empty()).then_some(Sitter {
            occupant,
            seat,
            course,
            sections,
        })
    }

    /// For a pod with no class on record, or one that is over or has moved. Returns it if it is in
    /// none, with the end of any class that it has outlived.
    fn by_time<'o>(
        &mut self,
        sitter: Sitter<'o, 'a>,
    ) -> Option<(Sitter<'o, 'a>, Option<Timestamp>)> {
        // A server is there for whichever class is next, however long it has waited for requests.
        let next = sitter.sections.first();
        if let Some(&id) = next.filter(|_| sitter.occupant.pod.work.is_service) {
            self.seat(sitter.occupant, id);
            return None;
        }
        let (course, since) = (sitter.course.course, sitter.seat.since);
        let (section, Inventory { pool, clock, .. }) =
            (sitter.occupant.pod.section.as_deref(), self.inventory);
        let ends = (course.windows.iter())
            .filter(|it| it.takes(section))
            .map(|it| it.end);
        let over = (ends.filter(|end| clock.reached(*end))).chain(course.last_ended.of(section));
        let outlived = over.max().filter(|ended| since < *ended);
        // A pod that outlived one section can still be in another that overlapped it. If it was seated
        // for the first, the other must have begun by then.
        let is_possible = |it: &&Class<'_>| {
            let latest = |ended| {
                let admitted_for = sitter.seat.terms.class;
                admitted_for.map_or(it.window.start < ended, |_| it.window.start <= since)
            };
            outlived.is_none_or(latest) && !it.finds_left_open(sitter.seat, pool)
        };
        let sections = sitter.sections.iter().map(|id| &self.classes[*id]);
        let mut possible: Vec<&Class<'_>> = sections.filter(is_possible).collect();
        possible.sort_by_key(|it| (it.window.start > since, Reverse(it.window.start)));
        let with_room = possible.iter().find(|it| it.unclaimed() > 0);
        let beyond = (possible.first()).filter(|it| outlived.is_none() || since >= it.window.start);
        if let Some(id) = with_room.or(beyond).map(|it| it.id) {
            self.seat(sitter.occupant, id);
            return None;
        }
        // It may have come for a class that still runs, though no budget pays for that.
        let mut all = sitter.course.classes.iter().map(|id| &self.classes[*id]);
        let is_in_class =
            all.any(|it| it.is_called_off && it.window.start <= since && it.window.takes(section));
        (!is_in_class).then_some((sitter, outlived))
    }

    fn seat(&mut self, occupant: &mut Occupant<'a>, id: ClassId) {
        if self.take(id, occupant.node, occupant.pod.gpus) {
            occupant.membership = Some(Membership::Student(id));
            self.classes[id].note_arrival(occupant.pod, self.inventory.clock);
        }
    }

    /// Returns false if the node is lost.
    fn take(&mut self, id: ClassId, node: Option<NodeId>, seats: u32) -> bool {
        let class = &mut self.classes[id];
        let node = node.and_then(|id| self.inventory.nodes[id].node);
        let Some(node) = node.filter(|it| it.ready_since.is_some()) else {
            class.stranded += seats;
            return false;
        };
        if !class.zones.is_empty() {
            class.claim_in(node.label(ZONE_LABEL), seats, false);
        }
        (class.claimed, class.taken) = (class.claimed + seats, class.taken + seats);
        true
    }

    /// Returns the pod if no class has a booked seat for it.
    fn book(
        &mut self,
        pod: &'a Pod,
        course: Option<&CourseInfo<'a>>,
        quotas: &mut Quotas<'a>,
    ) -> Option<(&'a Pod, Option<ClassId>)> {
        let sections = || {
            let current = course
                .into_iter()
                .flat_map(|it| it.current(pod, self.classes));
            current.filter(|it| it.takes(pod, self.inventory.clock.now))
        };
        let with_room = sections().filter(|it| {
            it.unclaimed() >= pod.gpus && (pod.gpus == 1 || !it.profile.cut.is_shared())
        });
        // It is likeliest to have come for the latest bell that had rung. Of sections with one bell
        // the longest is filled first, as a pod that leaves early upsets no plan.
        let nearest = with_room.min_by_key(|it| {
            let gap = it.window.start.duration_since(pod.created);
            (gap.is_positive(), gap.abs())
        });
        let is_allowed = |_: &&Class<'_>| quotas.check_seats(&pod.work, pod.gpus).is_ok();
        let Some(id) = nearest.filter(is_allowed).map(|it| it.id) else {
            let last = sections().max_by_key(|it| (it.window.start, it.window.end));
            return Some((pod, last.map(|it| it.id)));
        };
        self.classes[id].claimed += pod.gpus;
        self.classes[id].claim_in(pod.placement.zone(), pod.gpus, true);
        self.classes[id].waiting.push(pod);
        self.classes[id].note_arrival(pod, self.inventory.clock);
        quotas.count_seats(pod);
        None
    }
}
