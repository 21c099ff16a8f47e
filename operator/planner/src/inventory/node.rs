//! One node, or the template of a group's new ones.

use std::borrow::Cow;

use super::{
    absence::Absences,
    boot::Boot,
    standing::{Standing, standing},
};
use crate::{
    clock::Clock,
    model::{
        Amount, Course, Cut, Gpus, HeldFor, Name, Node, NodeGroup, Placeholder, Pool, Profile,
        Resources, Scaling, Shortfall, Snapshot, Warmer, Warmth,
    },
};

pub(crate) struct NodeInfo<'a> {
    pub pool: &'a Pool,
    pub group: &'a NodeGroup,
    /// The group's place in the pool's order.
    pub preference: usize,
    /// `None` for a template.
    pub node: Option<&'a Node>,
    pub standing: Standing<'a>,
    /// The node's. It is read far too often to be fetched from there.
    pub(super) advertised: u32,
    pub boot: Boot,
    pub absences: Absences,
    pub gpus: Option<Cow<'a, Gpus>>,
    /// What is left for pods with seats.
    pub capacity: Resources,
    pub placeholders: Vec<&'a Placeholder>,
    pub warmers: Vec<&'a Warmer>,
    pub held_for: &'a [HeldFor],
    /// It is up only for its work: it is of no fixed fleet, nor one of the oldest `minNodes`.
    pub is_rented: bool,
}

/// Whether a node holds a course's images.
pub(crate) enum Images {
    Warm,
    Coming,
    /// They will not come without help, so students are not kept waiting for them.
    Stuck(Shortfall),
}

impl<'a> NodeInfo<'a> {
    /// A node of this template's group.
    pub(super) fn like(&self, node: &'a Node, clock: &Clock) -> Self {
        let as_advertised = || {
            (node.request().is_none() && node.advertised > 0).then(|| Gpus {
                model: "GPU".into(),
                count: node.advertised,
                memory_bytes: None,
                mig_capable: None,
            })
        };
        let allocatable = match node.allocatable.cpu_millis {
            0 => self.capacity,
            _ => node.allocatable - node.daemons,
        };
        let boot = Boot::of(node, &self.pool.timing, clock);
        Self {
            node: Some(node),
            standing: standing(node, boot, self.pool, self.group, clock),
            advertised: node.advertised,
            boot,
            gpus: (node.agent.gpus.as_ref().map(Cow::Borrowed))
                .or_else(|| self.gpus.clone())
                .or_else(|| as_advertised().map(Cow::Owned)),
            capacity: allocatable - node.others,
            placeholders: Vec::new(),
            warmers: Vec::new(),
            held_for: node.record.as_ref().map_or(&[], |it| &it.held_for),
            ..*self
        }
    }

    pub(super) fn add_warmer(&mut self, warmer: &'a Warmer) {
        let place = self.warmers.partition_point(|it| it.id < warmer.id);
        self.warmers.insert(place, warmer);
        self.capacity = self.capacity - warmer.requests;
    }

    /// The placeholder that asked for a new node, and got this one. It may be younger than the node.
    pub fn request(&self) -> Option<&'a Placeholder> {
        self.placeholders.iter().copied().find(|it| it.is_request)
    }

    /// Whether an autoscaler will leave it alone.
    pub fn is_held(&self) -> bool {
        self.group.scaling == Scaling::Fixed
            || (self.placeholders.iter()).any(|it| !it.spent && it.node.is_some())
    }

    /// What an hour of it comes to.
    pub fn rate(&self) -> Amount {
        self.group.rate(self.gpus.as_ref().map_or(0, |it| it.count))
    }

    /// All the seats that it has, or would have, when cut this way.
    pub fn seats(&self, cut: &Cut) -> u32 {
        match (&self.standing, &self.gpus) {
            (Standing::Unusable(_), ..) => 0,
            (Standing::Failed(failed, _), ..) if *failed == cut => 0,
            (Standing::Open(open), _) if *open == cut => self.advertised,
            (.., gpus) => gpus.as_ref().and_then(|it| it.seats(cut).ok()).unwrap_or(0),
        }
    }

    /// The same, if its cards can bear the profile's memory limit.
    pub fn seats_for(&self, profile: &Profile) -> u32 {
        let limited = self
            .gpus
            .as_ref()
            .filter(|_| profile.memory_limit.is_some());
        match limited.map(|it| it.check_limit(profile)) {
            Some(Err(_)) => 0,
            _ => self.seats(&profile.cut),
        }
    }

    /// The cut that the pods on it are using, if that is known.
    pub fn present_cut(&self) -> Option<&'a Cut> {
        if let Standing::Open(cut) | Standing::Becoming(cut) = self.standing {
            return Some(cut);
        }
        // A record can be lost in mid-class, with the pool or by itself.
        let node = self.node.filter(|node| node.request().is_none())?;
        let is_whole = (self.gpus.as_ref()).is_some_and(|gpus| gpus.count == node.advertised);
        (node.agent.found.as_ref()).or(is_whole.then_some(&Cut::Whole))
    }

    pub fn warmers_of(&self, course: &Course, image: &Name) -> impl Iterator<Item = &'a Warmer> {
        (self.warmers.iter().copied())
            .filter(move |it| it.id.name.namespace == course.name.namespace && it.image == *image)
    }

    /// Whether a warmer of any namespace has pulled each.
    pub fn holds(&self, images: &[Name]) -> bool {
        let is_warm = |image: &Name| {
            (self.warmers.iter()).any(|it| it.image == *image && it.warmth == Warmth::Warm)
        };
        images.iter().all(is_warm)
    }

    /// What the warmers that `course` still lacks here will take.
    pub fn warmers_to_come(&self, course: &Course) -> Resources {
        let missing = (course.images.iter()).filter(|it| self.warmers_of(course, it).count() == 0);
        missing.map(|_| course.warmer_resources).sum()
    }

    pub fn images(&self, course: &Course, snapshot: &Snapshot, clock: &Clock) -> Images {
        let patience = (self.pool.timing.lead).max(self.pool.timing.provision_timeout);
        let mut stuck = None;
        for image in &course.images {
            if (self.warmers_of(course, image)).any(|it| it.warmth == Warmth::Warm) {
                continue;
            }
            let not_pulled = |message: &str| {
                let (image, message) = (image.clone(), message.to_owned());
                if image == snapshot.limiter_image {
                    Shortfall::LimiterNotPulled { image, message }
                } else {
                    Shortfall::ImageNotPulled { image, message }
                }
            };
            let warmer = self.warmers_of(course, image).next();
            let cause = match warmer.map(|it| (&it.warmth, it.created)) {
                Some((Warmth::PullFailed(message), _)) => Some(not_pulled(message)),
                Some((Warmth::Ended, _)) => Some(not_pulled("the pod that pulls it was stopped")),
                Some((_, since)) => (clock.reached(since + patience))
                    .then(|| not_pulled("it is taking longer than the lead time")),
                None => {
                    let refusal = snapshot
                        .warmer_refusals
                        .get(&course.name.namespace)
                        .cloned();
                    refusal.map(|message| Shortfall::WarmersRefused { message })
                }
            };
            if cause.is_none() {
                return Images::Coming;
            }
            stuck = stuck.or(cause);
        }
        stuck.map_or(Images::Warm, Images::Stuck)
    }
}
