//! Counts who comes to each class, and before each deadline.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_crds::{homework::Attendance, scalars::Duration};
use schoolbell_planner::{Course, ObjectName, Plan, Pod, Snapshot};

const KEPT: usize = 120;
const A_WAIT: SignedDuration = SignedDuration::from_mins(1);
/// Long enough for the last figures to have been written.
const REMEMBERED: SignedDuration = SignedDuration::from_hours(1);

/// By course, then by start and whether it is a deadline's.
#[derive(Default)]
pub(super) struct Roll(HashMap<ObjectName, BTreeMap<(Timestamp, bool), Sitting>>);

#[derive(Default)]
struct Sitting {
    end: Timestamp,
    seats: u32,
    seats_short: u32,
    /// By student, the longest wait for a notebook that ran.
    waits: Vec<Option<SignedDuration>>,
    /// The student of each pod, by its name.
    pods: HashMap<String, usize>,
    /// The same for each login. `None` if several share it.
    users: HashMap<String, Option<usize>>,
    at_once: u32,
}

struct Notebook<'a> {
    pod: &'a str,
    user: &'a str,
    /// `None` until it runs.
    wait: Option<SignedDuration>,
}

/// One who comes early waits only from the `start`.
fn notebooks<'a>(pods: impl Iterator<Item = &'a &'a Pod>, start: Timestamp) -> Vec<Notebook<'a>> {
    let notebook = |pod: &'a &Pod| Notebook {
        pod: &pod.id.name.name,
        user: &pod.work.user,
        wait: (pod.seat().and_then(|it| it.started))
            .map(|at| (at.duration_since(pod.created.max(start))).max(SignedDuration::ZERO)),
    };
    pods.map(notebook).collect()
}

impl Roll {
    pub fn call(&mut self, snapshot: &Snapshot, plan: &Plan, now: Timestamp) {
        self.0.retain(|_, all| {
            all.retain(|_, it| now < it.end + REMEMBERED);
            !all.is_empty()
        });
        let is_busy = |it: &&Course| {
            let is_in_class = it.windows.first().is_some_and(|it| it.start <= now);
            let is_rushed = (it.homework.deadlines.iter()).any(|it| it.rush().contains(&now));
            (is_in_class || is_rushed) && !it.suspended && it.service.is_none()
        };
        let busy = snapshot.courses.iter().filter(is_busy);
        let mut busy: HashMap<_, _> = busy.map(|it| (&it.name, (it, Vec::new()))).collect();
        for pod in (snapshot.pods.iter()).filter(|it| it.notebook && it.gone_by.is_none()) {
            if let Some((_, pods)) = pod.course.as_ref().and_then(|it| busy.get_mut(it)) {
                pods.push(pod);
            }
        }
        for (course, pods) in busy.into_values() {
            self.call_course(course, &pods, now);
            self.note_shortfall(course, plan);
        }
    }

    fn note_shortfall(&mut self, course: &Course, plan: &Plan) -> Option<()> {
        let report = (plan.courses.get(&course.name)).filter(|it| it.shortfall.is_some())?;
        let class = (report.next.as_ref()?.start, false);
        let sitting = self.0.get_mut(&course.name)?.get_mut(&class)?;
        let lacking = report.seats_due().saturating_sub(report.seats_ready);
        sitting.seats_short = sitting.seats_short.max(lacking);
        Some(())
    }

    fn call_course(&mut self, course: &Course, pods: &[&Pod], now: Timestamp) {
        let all = self.0.entry(course.name.clone()).or_default();
        let running = &course.windows[..course.windows.partition_point(|it| it.start <= now)];
        // A pod that has no seat yet is taken to have come for the last bell of its section.
        let class_of = |pod: &Pod| match pod.seat() {
            Some(seat) => seat.terms.class,
            None => Some(
                running
                    .iter()
                    .rfind(|it| it.takes(pod.section.as_deref()))?
                    .start,
            ),
        };
        for sections in running.chunk_by(|a, b| a.start == b.start) {
            let (start, sitting) = (
                sections[0].start,
                all.entry((sections[0].start, false)).or_default(),
            );
            sitting.end = sections.iter().map(|it| it.end).fold(start, Timestamp::max);
            sitting.seats = sitting.seats.max(sections.iter().map(|it| it.seats).sum());
            let own = pods.iter().filter(|it| class_of(it) == Some(start));
            sitting.count(&notebooks(own, start));
        }
        for (span, seats) in
            (course.homework.rushes().into_iter()).filter(|(it, _)| it.contains(&now))
        {
            let sitting = all.entry((span.start, true)).or_default();
            (sitting.end, sitting.seats) = (span.end, seats);
            let own = pods.iter().filter(|it| class_of(it).is_none());
            sitting.count(&notebooks(own, span.start));
        }
    }

    /// A restart forgets who has come and gone, so no stored figure is lowered.
    pub fn added_to(&self, course: &ObjectName, before: &[Attendance]) -> Vec<Attendance> {
        let mut history = before.to_vec();
        for (&(start, deadline), sitting) in self.0.get(course).into_iter().flatten() {
            let place =
                (history.iter()).position(|it| (it.start.0, it.deadline) == (start, deadline));
            let stored = place.map(|it| history.remove(it));
            let most = |count: usize, read: fn(&Attendance) -> u32| {
                u32::try_from(count)
                    .unwrap_or(u32::MAX)
                    .max(stored.as_ref().map_or(0, read))
            };
            let waits = || sitting.waits.iter().flatten().copied();
            let came = most(sitting.waits.len(), |it| it.came);
            let slowest = stored
                .as_ref()
                .and_then(|it| it.slowest_start.as_ref()?.read());
            history.push(Attendance {
                start: Time(start),
                end: Time(sitting.end),
                deadline,
                seats: sitting.seats,
                seats_short: (Some(sitting.seats_short).filter(|it| *it > 0))
                    .max(stored.as_ref().and_then(|it| it.seats_short)),
                came,
                at_once: sitting.at_once.max(most(0, |it| it.at_once)),
                waited: most(waits().filter(|it| *it > A_WAIT).count(), |it| it.waited),
                never_seated: came.saturating_sub(most(waits().count(), |it| {
                    it.came.saturating_sub(it.never_seated)
                })),
                slowest_start: waits().chain(slowest).max().map(Duration::of),
            });
        }
        history.sort_by_key(|it| (Reverse(it.start.0), it.deadline));
        history.truncate(KEPT);
        history
    }
}

impl Sitting {
    fn count(&mut self, open: &[Notebook<'_>]) {
        let known = open.iter().filter_map(|it| self.pods.get(it.pod));
        let mut present: HashSet<usize> = known.copied().collect();
        for notebook in open {
            let known = self.pods.get(notebook.pod).copied();
            let student = known.unwrap_or_else(|| self.identify(notebook, &present));
            present.insert(student);
            self.waits[student] = self.waits[student].max(notebook.wait);
        }
        self.at_once = self.at_once.max(open.iter().map(|_| 1).sum());
    }

    /// A login is one student's, until it has two notebooks open at once.
    fn identify(&mut self, new: &Notebook<'_>, present: &HashSet<usize>) -> usize {
        let next = self.waits.len();
        let user = self.users.entry(new.user.to_owned()).or_insert(Some(next));
        user.take_if(|it| new.user.is_empty() || present.contains(it));
        let student = user.unwrap_or(next);
        self.waits.resize(next.max(student + 1), None);
        self.pods.insert(new.pod.to_owned(), student);
        student
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each look lists the pods there are, as `user/pod`, with a `*` if it runs. Returns who came, and who of them ran.
    fn came_and_ran(looks: &[&str]) -> (usize, usize) {
        let mut sitting = Sitting::default();
        for look in looks {
            let notebooks = look.split(' ').map(|it| {
                let (user, pod) = it.trim_end_matches('*').split_once('/').unwrap();
                let wait = it.ends_with('*').then_some(SignedDuration::ZERO);
                Notebook { pod, user, wait }
            });
            sitting.count(&notebooks.collect::<Vec<_>>());
        }
        let ran = sitting.waits.iter().flatten();
        (sitting.waits.len(), ran.count())
    }

    #[test]
    fn under_one_login_each_notebook_is_somebody_elses() {
        assert_eq!(came_and_ran(&["u/b*", "u/a u/b*"]), (2, 1));
        assert_eq!(came_and_ran(&["u/a* u/b", "u/b* u/c"]), (3, 2));
        assert_eq!(came_and_ran(&["u/a* u/b*", "u/c"]), (3, 2));
    }

    #[test]
    fn a_student_who_comes_back_is_counted_once() {
        assert_eq!(came_and_ran(&["u/a* v/b", "v/b", "u/c v/b"]), (2, 1));
        assert_eq!(came_and_ran(&["u/a u/b*", "u/b*", "u/a* u/b*"]), (2, 2));
        assert_eq!(came_and_ran(&["/a*", "/b", "/a /b"]), (2, 1));
    }
}
