//! What takes one place in line: a pod, or a group of pods that start together.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::class::{Class, ClassId};
use crate::model::{Course, GangKey, Pod, PodId, Pool, Profile, Wait, Work};

/// Its pods share a budget and a user.
pub(crate) struct Workload<'a> {
    /// Never empty, and oldest first.
    pub pods: Vec<(&'a Pod, &'a Profile)>,
    pub kind: Kind,
    /// The class that it came for, which has no booked seat left.
    pub class: Option<ClassId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Fair share never ends it.
    Notebook,
    /// It can be once its contract is over.
    Batch,
    /// It runs only on spare seats.
    BestEffort,
}

impl<'a> Workload<'a> {
    pub fn first(&self) -> &'a Pod {
        self.pods[0].0
    }

    pub fn work(&self) -> &'a Work {
        &self.first().work
    }

    pub fn seats(&self) -> u32 {
        self.pods.iter().map(|(pod, _)| pod.gpus).sum()
    }

    pub fn members(&self) -> impl Iterator<Item = &'a Pod> {
        self.pods.iter().map(|(pod, _)| *pod)
    }

    /// Its age among its user's work. A quick job should not wait behind days of long ones, nor an
    /// endless stream of them keep those out for ever.
    pub fn seniority(&self, pool: &Pool) -> (Timestamp, &'a PodId) {
        let head_start = pool.lookback * i32::from(self.is_quick(pool));
        (self.first().created - head_start, &self.first().id)
    }

    /// Whether it is a job for one seat that says it needs little time.
    pub fn is_quick(&self, pool: &Pool) -> bool {
        pool.is_short(self.work()) && self.kind != Kind::Notebook && self.seats() == 1
    }

    /// How long it may hold its seats outside class before it can be made to give them up. Its pods
    /// stop together, so each counts for as long as the longest.
    pub fn stay(&self, pool: &Pool, on_spare_seats: bool) -> SignedDuration {
        let stay = |(pod, _): &(&Pod, _)| {
            let (timing, warning) = (&pool.timing, pool.reclaim.warning_for(pod));
            if on_spare_seats && !pod.notebook {
                // It gets at least as long before its warning as after it.
                warning * 2 + pod.grace() + timing.changeover()
            } else if pod.work.is_guarded {
                // It may never leave, so it borrows no seat from a class that is booked.
                timing.startup() + pool.max_min_runtime + pod.grace()
            } else {
                timing.startup() + pool.contract_for(pod).max(warning) + pod.grace()
            }
        };
        self.pods.iter().map(stay).max().unwrap_or_default()
    }
}

/// Gathers waiting pods into workloads.
#[derive(Default)]
pub(super) struct Gathering<'a> {
    workloads: Vec<Workload<'a>>,
    groups: HashMap<GangKey<'a>, usize>,
    /// The pods that cannot get in line.
    obstacles: Vec<(&'a Pod, Wait)>,
}

impl<'a> Gathering<'a> {
    pub fn add(
        &mut self,
        pod: &'a Pod,
        class: Option<&Class<'a>>,
        course: Option<&Course>,
        pool: &'a Pool,
    ) {
        let profile = match profile_of(pod, class, course, pool) {
            Ok(profile) => profile,
            Err(obstacle) => return self.obstacles.push((pod, obstacle)),
        };
        let next = self.workloads.len();
        let group = pod.work.group.as_ref();
        let place = group.map_or(next, |_| *self.groups.entry(pod.gang()).or_insert(next));
        if place == next {
            self.workloads.push(Workload {
                pods: Vec::new(),
                kind: match (pod.notebook, pod.is_spare()) {
                    (true, _) => Kind::Notebook,
                    (_, true) => Kind::BestEffort,
                    _ => Kind::Batch,
                },
                class: class.map(|it| it.id),
            });
        }
        self.workloads[place].pods.push((pod, profile));
    }

    /// A group gets in line once all its pods exist, counting those that are `running`.
    pub fn finish(
        mut self,
        running: impl Iterator<Item = &'a Pod>,
    ) -> (Vec<Workload<'a>>, Vec<(&'a Pod, Wait)>) {
        let mut present: Vec<usize> = self.workloads.iter().map(|it| it.pods.len()).collect();
        let running = running.take_while(|_| !self.groups.is_empty());
        for pod in running.filter(|pod| pod.work.group.is_some()) {
            if let Some(place) = self.groups.get(&pod.gang()) {
                present[*place] += 1;
            }
        }
        let mut present = present.into_iter().filter_map(|it| u32::try_from(it).ok());
        self.workloads.retain(|workload| {
            let (pods, present) = (workload.pods.iter(), present.next().unwrap_or(0));
            let groups = pods.clone().filter_map(|(pod, _)| pod.work.group.as_ref());
            let Some(group) = groups
                .max_by_key(|it| it.size)
                .filter(|it| present < it.size)
            else {
                return true;
            };
            let (group, size) = (group.name.clone(), group.size);
            let wait = Wait::GroupIncomplete {
                group,
                present,
                size,
            };
            (self.obstacles).extend(pods.map(|(pod, _)| (*pod, wait.clone())));
            false
        });
        (self.workloads, self.obstacles)
    }
}

fn profile_of<'a>(
    pod: &Pod,
    class: Option<&Class<'a>>,
    course: Option<&Course>,
    pool: &'a Pool,
) -> Result<&'a Profile, Wait> {
    let longest = pool.max_min_runtime;
    if !pod.notebook && pod.work.min_runtime > Some(longest) {
        return Err(Wait::ContractTooLong { longest });
    }
    if !pod.notebook && pod.work.grace > Work::LONGEST_GRACE {
        let longest = Work::LONGEST_GRACE;
        return Err(Wait::GraceTooLong { longest });
    }
    if let (Some(course), None) = (pod.course.clone(), course) {
        return Err(Wait::UnknownCourse { course });
    }
    let name = (course.map(|it| it.profile.as_str())).or(pod.profile.as_deref());
    let profile = class.map(|it| it.profile).or_else(|| pool.profile(name));
    let profile = profile.ok_or_else(|| Wait::UnknownProfile {
        profile: name.unwrap_or_default().into(),
        offered: pool.profiles.iter().map(|it| it.name.clone()).collect(),
    })?;
    if pod.gpus > 1 && profile.cut.is_shared() {
        let (profile, asked) = (profile.name.clone(), pod.gpus);
        return Err(Wait::SharedSeatsOnly { profile, asked });
    }
    Ok(profile)
}
