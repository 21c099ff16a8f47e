//! The lead time that follows from what has been measured.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{
    Course, Crowds, GroupTimes, Name, NodeGroup, NodeTimes, Pool, Profile, RefusalCause, Sample,
    Samples, Scaling, Window,
    learnt::{LONGEST_BRIDGE, LONGEST_LEAD},
};

/// Long enough that a weekly class meets twice under it.
const STOCKOUT_MEMORY: SignedDuration = SignedDuration::from_hours(15 * 24);
/// For so long after a group ran out, a node that is let go may not be had again.
const SCARCE_FOR: SignedDuration = SignedDuration::from_hours(24);
/// How long a model is allowed to load, until that has been measured.
const UNMEASURED_LOAD: SignedDuration = SignedDuration::from_mins(15);
const SHORTEST_LEAD: SignedDuration = SignedDuration::from_mins(5);

impl GroupTimes {
    /// From asking for a node to its seats being ready, going by what was first measured by `time`.
    /// The node may have to pull a `crowd` of images in all.
    fn preparation(
        &self,
        group: &NodeGroup,
        (images, crowd): (&[Name], usize),
        time: Timestamp,
    ) -> Option<SignedDuration> {
        let slowest = |samples: &Samples| samples.slowest_if_known_by(time);
        let own = images.iter().map(|image| slowest(self.pulls.get(image)?));
        let own: SignedDuration = own.sum::<Option<_>>()?;
        // A kubelet pulls one image at a time, and the classes that share the node may be first.
        let others =
            (self.pulls.iter()).filter(|(it, _)| !images.is_empty() && !images.contains(it));
        let mut others: Vec<_> = others.filter_map(|(_, it)| it.slowest()).collect();
        others.sort_unstable();
        let ahead = crowd.saturating_sub(images.len()).max(1);
        let pulls = own + others.into_iter().rev().take(ahead).sum::<SignedDuration>();
        let boot = match group.scaling {
            Scaling::Placeholder => slowest(&self.boots)?,
            Scaling::Fixed => SignedDuration::ZERO,
        };
        let switch = match group.fixed_profile {
            None => slowest(&self.switches)?,
            Some(_) => SignedDuration::ZERO,
        };
        Some(boot + pulls.max(switch))
    }
}

impl Pool {
    /// How long before `window` its nodes are asked for.
    pub fn lead(&self, course: &Course, window: &Window) -> SignedDuration {
        let profile = self.profile(Some(&window.profile));
        let lead = profile.map_or(self.timing.lead, |profile| {
            self.lead_at(profile, &course.images, window.start)
        });
        let Some(service) = course.service.as_ref().filter(|_| self.timing.learns_lead) else {
            return lead;
        };
        // What is first measured in a class's own warm-up must not end that warm-up.
        let unmeasured = (lead + UNMEASURED_LOAD).min(LONGEST_LEAD);
        let measured = service.loads.slowest_if_known_by(window.start - unmeasured);
        measured.map_or(unmeasured, |it| (lead + with_margin(it)).min(LONGEST_LEAD))
    }

    pub fn warm_from(&self, course: &Course, window: &Window) -> Timestamp {
        window.start - self.lead(course, window)
    }

    /// How long past `idleNodeAfter` an empty node of the group is kept for a warm-up to come.
    pub fn bridge(&self, group: &NodeGroup, now: Timestamp) -> SignedDuration {
        match self.learnt.get(&group.name) {
            Some(times) if times.ran_out_within(SCARCE_FOR, now) => LONGEST_BRIDGE,
            // A node is paid for until the autoscaler removes it, so to keep it so long is free.
            Some(times) => (times.scale_downs.fastest().unwrap_or_default()).min(LONGEST_BRIDGE),
            None => SignedDuration::ZERO,
        }
    }

    /// When a node that is given up on at `due` should be up and cut, if that has been measured.
    pub fn usually_ready(&self, group: &str, due: Timestamp) -> Option<Timestamp> {
        let group = self.groups.iter().find(|it| it.name == group)?;
        let took = (self.learnt.get(&group.name)?).preparation(group, (&[], 0), Timestamp::MAX)?;
        Some(due - self.timing.provision_timeout + took)
    }

    /// How long a new node of the group is paid for before it can take a pod.
    pub(crate) fn start_up(&self, group: &NodeGroup) -> SignedDuration {
        let times = self.learnt.get(&group.name);
        let measured = times.and_then(|it| it.preparation(group, (&[], 0), Timestamp::MAX));
        measured.unwrap_or(self.timing.provision_timeout)
    }

    /// How long a node of the group is paid for after its last use.
    pub fn tail(&self, group: &NodeGroup) -> SignedDuration {
        let measured = (self.learnt.get(&group.name)).and_then(|it| it.scale_downs.mean());
        let seconds = measured.unwrap_or(NodeTimes::USUAL.scale_down).as_secs();
        // Each new figure has the term priced again.
        let step = if seconds < 120 { 1 } else { 30 };
        self.timing.idle_node_after + SignedDuration::from_secs((seconds + step / 2) / step * step)
    }

    /// The pool as it will be, if what it has not measured takes as long as is `expected`. Each figure is
    /// known from the first class that needs it.
    #[must_use]
    pub fn once_measured(&self, courses: &[&Course], expected: &NodeTimes) -> Self {
        let mut firsts: Vec<_> = (courses.iter())
            .filter_map(|it| Some((it.windows.first()?.start - self.timing.lead, &it.images)))
            .collect();
        firsts.sort_unstable();
        let mut pool = self.clone();
        pool.crowds = Crowds::of(self, courses.iter().copied()).into();
        for group in &self.groups {
            let times = (Arc::make_mut(&mut pool.learnt).entry(group.name.clone())).or_default();
            for (warm_from, images) in &firsts {
                let at = *warm_from + SignedDuration::from_secs(1);
                let expect = |samples: &mut Samples, took| {
                    (samples.0).extend(samples.0.is_empty().then_some(Sample { at, took }));
                };
                expect(&mut times.boots, expected.boot);
                expect(&mut times.switches, expected.switch);
                expect(&mut times.scale_downs, expected.scale_down);
                for image in *images {
                    expect(times.pulls.entry(image.clone()).or_default(), expected.pull);
                }
            }
        }
        pool
    }

    /// The lead of a class with these images, on the group alone and with nothing out of stock.
    pub fn lead_on(&self, group: &NodeGroup, images: &[Name]) -> SignedDuration {
        let measured = self.measured_lead(group, (images, 0), Timestamp::MAX);
        (measured.unwrap_or(self.timing.lead)).clamp(SHORTEST_LEAD, LONGEST_LEAD)
    }

    /// How long seats on another node would take. An image that was never timed counts as the group's slowest.
    pub(crate) fn time_to_move(&self, group: &NodeGroup, images: &[Name]) -> SignedDuration {
        let guess = || {
            let times = self.learnt.get(&group.name)?;
            let pull = times.pulls.values().filter_map(Samples::slowest).max()?;
            let pulls = images.iter().map(|_| pull).sum::<SignedDuration>();
            Some(with_margin(
                times.preparation(group, (&[], 0), Timestamp::MAX)? + pulls,
            ))
        };
        let measured = self.measured_lead(group, (images, 0), Timestamp::MAX);
        measured.or_else(guess).unwrap_or(self.timing.lead)
    }

    /// The same for a node that is up already.
    pub(crate) fn time_to_warm(&self, group: &NodeGroup, images: &[Name]) -> SignedDuration {
        let times =
            (self.learnt.get(&group.name)).filter(|_| group.scaling == Scaling::Placeholder);
        self.time_to_move(group, images)
            - times.and_then(|it| it.boots.slowest()).unwrap_or_default()
    }

    /// The part of a learnt lead that the group's slowest node so far would not have needed.
    pub(crate) fn slack(&self, group: &NodeGroup, images: &[Name]) -> Option<SignedDuration> {
        let took =
            (self.learnt.get(&group.name)?).preparation(group, (images, 0), Timestamp::MAX)?;
        (self.timing.learns_lead).then(|| with_margin(took).min(LONGEST_LEAD) - took)
    }

    /// Long enough to be refused by each group in turn, and then to bring the next group's nodes. After a
    /// stockout it is also long enough to cut the nodes that did come more densely.
    pub(crate) fn lead_at(
        &self,
        profile: &Profile,
        images: &[Name],
        bell: Timestamp,
    ) -> SignedDuration {
        if !self.timing.learns_lead || self.learnt.is_empty() {
            return self.timing.lead;
        }
        let (mut lead, mut waited) = (SignedDuration::ZERO, SignedDuration::ZERO);
        // Once a group with no stockout has come before, one that was never measured is taken to be as quick.
        let mut sound = None;
        let groups = self.groups.iter().enumerate();
        for (place, group) in groups.filter(|(_, it)| self.can_run(profile, it)) {
            let crowd = self.crowds.images(bell, place, &profile.cut);
            // What is first measured in a class's own warm-up must not end that warm-up.
            let known_by = bell - waited - self.timing.lead;
            let own = match self.measured_lead(group, (images, crowd), known_by) {
                Some(measured) => measured,
                None => sound.unwrap_or_else(|| self.lead_on(group, images).max(self.timing.lead)),
            };
            lead = lead.max(waited + own);
            let times = self.learnt.get(&group.name);
            if let Some(times) = times.filter(|it| it.ran_out_within(STOCKOUT_MEMORY, bell)) {
                let was_told =
                    (times.refusals.get("")).is_some_and(|it| it.cause != RefusalCause::Timeout);
                waited += if was_told {
                    self.timing.answer()
                } else {
                    self.timing.provision_timeout
                };
                if group.fixed_profile.is_none() && profile.forms().count() > 1 {
                    // Switches take turns, a third of the nodes at a time.
                    let switch = times.switches.slowest().unwrap_or(self.timing.switch());
                    lead = lead.max(waited + with_margin(switch * 3));
                }
            } else if group.scaling == Scaling::Placeholder {
                // The minute in each lead's margin covers the first refusal.
                waited += self.timing.answer() * i32::from(sound.is_some());
                sound.get_or_insert(own);
            }
        }
        SignedDuration::from_secs(lead.as_secs()).clamp(SHORTEST_LEAD, LONGEST_LEAD)
    }

    fn measured_lead(
        &self,
        group: &NodeGroup,
        images: (&[Name], usize),
        time: Timestamp,
    ) -> Option<SignedDuration> {
        let took = (self.learnt.get(&group.name)?).preparation(group, images, time)?;
        Some(with_margin(took).clamp(SHORTEST_LEAD, LONGEST_LEAD))
    }

    pub(crate) fn can_run(&self, profile: &Profile, group: &NodeGroup) -> bool {
        let shape = group.shape.as_ref();
        self.offers(profile, group) && shape.is_none_or(|it| it.gpus.seats_for(profile).is_ok())
    }
}

/// A quarter more and a minute, in whole minutes.
fn with_margin(measured: SignedDuration) -> SignedDuration {
    SignedDuration::from_mins((measured.as_secs() * 5 / 4 + 119) / 60)
}
