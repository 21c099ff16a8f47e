//! What a pod's volumes ask of a node: a zone, and room to be attached.

use std::collections::{BTreeMap, BTreeSet};

use schoolbell_planner::{Name, Placement, Resources, Wait};

use crate::cache::{AttachLimits, Cache, Claim, LateClass, Listing, PodFacts, Volume};

#[derive(Clone, Default)]
pub struct Storage {
    claims: Listing<Claim>,
    volumes: Listing<Volume>,
    classes: Listing<LateClass>,
    limits: Listing<AttachLimits>,
    /// Those of which a node can attach only so many volumes.
    limited_drivers: BTreeSet<String>,
    /// By namespace and zone, the claims whose volume can be used only there.
    zonal_claims: BTreeMap<Name, BTreeMap<String, u32>>,
}

impl Storage {
    pub(super) fn of(cache: &Cache, earlier: &Self) -> Self {
        let mut storage = Self {
            claims: cache.claims.all(),
            volumes: cache.volumes.all(),
            classes: cache.late_binding_classes.all(),
            limits: cache.attach_limits.all(),
            ..Self::default()
        };
        if storage.is(earlier) {
            return earlier.clone();
        }
        let drivers: BTreeSet<_> = storage
            .limits
            .iter()
            .flat_map(|it| &it.limits)
            .map(|it| &it.0)
            .collect();
        storage.limited_drivers = drivers.into_iter().cloned().collect();
        let mut zonal = BTreeMap::<_, BTreeMap<_, _>>::new();
        for claim in storage.claims.iter().filter(|it| !it.is_the_hubs) {
            if let Some(zone) = storage.volume(claim).and_then(|it| it.placement.zone()) {
                *zonal
                    .entry(claim.name.namespace.clone())
                    .or_default()
                    .entry(zone.to_owned())
                    .or_default() += 1;
            }
        }
        Self {
            zonal_claims: zonal,
            ..storage
        }
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.claims.is(&other.claims)
            && self.volumes.is(&other.volumes)
            && self.classes.is(&other.classes)
            && self.limits.is(&other.limits)
    }

    pub fn has_zones(&self) -> bool {
        !self.zonal_claims.is_empty()
    }

    pub(super) fn zonal_claims(&self, namespace: &str) -> Option<&BTreeMap<String, u32>> {
        self.zonal_claims.get(namespace)
    }

    /// The zone in which the pod has a volume, if it has one that can be used only there.
    pub fn zone_of(&self, pod: &PodFacts) -> Option<&str> {
        (pod.claims.iter()).find_map(|name| self.volume(self.claim(pod, name)?)?.placement.zone())
    }

    /// The nodes that `placement` and all the pod's volumes allow.
    pub(super) fn narrowed(
        &self,
        placement: &Placement,
        pod: &PodFacts,
    ) -> Result<Placement, Wait> {
        pod.claims
            .iter()
            .try_fold(placement.clone(), |placement, name| {
                let narrowed = self.claim(pod, name).and_then(|claim| match claim.volume {
                    Some(_) if !claim.is_bound => None,
                    Some(_) => Some(placement.and(&self.volume(claim)?.placement)),
                    // Such a volume follows the pod. Any other may yet turn up in a zone that the pin rules out.
                    None => self.late_class(claim).map(|_| placement),
                });
                narrowed.ok_or_else(|| Wait::VolumeNotReady {
                    claim: name.clone(),
                })
            })
    }

    /// The pod's requests, with its disks.
    pub(super) fn requests(&self, pod: &PodFacts) -> Resources {
        let claims = pod
            .claims
            .iter()
            .take_while(|_| !self.limited_drivers.is_empty());
        let drivers = claims.filter_map(|name| {
            let claim = self.claim(pod, name)?;
            self.volume(claim).map_or_else(
                || Some(&self.late_class(claim)?.driver),
                |it| it.driver.as_ref(),
            )
        });
        let disks = drivers
            .filter(|it| self.limited_drivers.contains(*it))
            .map(|_| 1)
            .sum();
        Resources {
            disks,
            ..pod.requests
        }
    }

    /// Of a node's several drivers, the strictest is taken to hold for all.
    pub(super) fn attach_limit(&self, node: &str) -> u64 {
        let limits = self
            .limits
            .named(node)
            .into_iter()
            .flat_map(|it| &it.limits);
        limits.map(|(_, most)| *most).min().unwrap_or(u64::MAX)
    }

    fn claim(&self, pod: &PodFacts, name: &str) -> Option<&Claim> {
        let key = (pod.id.name.namespace.as_str(), name);
        let index = self
            .claims
            .binary_search_by(|it| (&*it.name.namespace, &*it.name.name).cmp(&key));
        Some(&self.claims[index.ok()?])
    }

    fn volume(&self, claim: &Claim) -> Option<&Volume> {
        self.volumes.named(claim.volume.as_ref()?)
    }

    fn late_class(&self, claim: &Claim) -> Option<&LateClass> {
        self.classes.named(claim.class.as_ref()?)
    }
}
