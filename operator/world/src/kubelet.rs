//! A node's images, which it pulls one at a time and then keeps.

use std::collections::BTreeMap;

use schoolbell_planner::Name;

use crate::clock::Seconds;

#[derive(Debug, Clone, Default)]
pub struct Kubelet {
    /// When each image is, or will be, there.
    images: BTreeMap<Name, Seconds>,
}

impl Kubelet {
    pub fn has_asked_for(&self, image: &str) -> bool {
        self.images.contains_key(image)
    }

    /// Asks for an image, and returns when it is there.
    pub fn pull(&mut self, image: &str, now: Seconds, takes: Seconds) -> Seconds {
        self.images.get(image).copied().unwrap_or_else(|| {
            let done = self.free_at(now) + takes;
            self.images.insert(image.into(), done);
            done
        })
    }

    /// When a pod with these images could start, were it to ask for them.
    pub fn would_have(&self, images: &[Name], now: Seconds, takes: Seconds) -> Seconds {
        let asked = images
            .iter()
            .filter_map(|image| self.images.get(image))
            .copied();
        match Seconds::try_from(images.len() - asked.clone().count()) {
            Ok(missing @ 1..) => self.free_at(now) + missing * takes,
            _ => asked.fold(now, Seconds::max),
        }
    }

    fn free_at(&self, now: Seconds) -> Seconds {
        self.images.values().copied().fold(now, Seconds::max)
    }

    /// When a pod with these images can start.
    pub fn pull_all(&mut self, images: &[Name], now: Seconds, takes: Seconds) -> Seconds {
        let each = images.iter().map(|image| self.pull(image, now, takes));
        each.fold(now, Seconds::max)
    }
}
