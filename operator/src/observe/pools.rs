//! Which pools can be used, and what their groups tolerate.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Taint, Toleration};
use kube::ResourceExt;
use schoolbell_crds::{
    GpuPool,
    convert::{Invalid, overlap},
    gpu_pool::{GpuPoolSpec, NodeGroup},
    names::GPU_RESOURCE,
};
use schoolbell_planner::Pool;

use super::in_force::{as_last_valid, have_same_specs, is_deleted};
use crate::cache::NodeFacts;

#[derive(Clone, Default)]
pub struct SeenPools {
    /// Oldest first.
    pub objects: Vec<Arc<GpuPool>>,
    /// Those that are not in use.
    pub refused: Vec<(String, Invalid)>,
    /// Those that are in use by an earlier spec.
    refused_edits: Vec<(String, Invalid)>,
    /// The spec that each pool in use is run by.
    in_force: Vec<Arc<GpuPool>>,
}

impl SeenPools {
    /// Also returns the pools that can be used. Of two that overlap, that is the older.
    /// After a faulty edit a pool goes on as it was `before`, or all its classes would lose their nodes.
    pub fn of(
        mut objects: Vec<Arc<GpuPool>>,
        before: &Self,
        nodes: &[Arc<NodeFacts>],
    ) -> (Self, Vec<Pool>) {
        // A deleted pool gives way to one that takes over its nodes.
        objects.sort_by_key(|pool| (is_deleted(pool.as_ref()), pool.creation_timestamp()));
        let labels: Vec<_> = nodes.iter().map(|node| &node.labels).collect();
        let (mut accepted, mut in_force) = (Vec::new(), Vec::new());
        let (mut refused, mut refused_edits) = (Vec::new(), Vec::new());
        for object in &objects {
            let read = |object: &Arc<GpuPool>| {
                let pool = object.to_pool()?;
                overlap(&pool, &accepted, &labels).map(|()| (pool, object.clone()))
            };
            let usable = read(object).map_err(|problem| {
                let recorded =
                    (object.status.as_ref()).and_then(|it| it.last_valid_spec.as_deref());
                let earlier = as_last_valid(&**object, &before.in_force, recorded);
                (problem, earlier.and_then(|earlier| read(&earlier).ok()))
            });
            let (pool, spec) = match usable {
                Ok(present) => present,
                Err((problem, Some(earlier))) => {
                    let problem = problem.followed_by("The pool goes on by its last valid spec.");
                    refused_edits.push((object.name_any(), problem));
                    earlier
                }
                Err((problem, None)) => {
                    refused.push((object.name_any(), problem));
                    continue;
                }
            };
            accepted.push(pool);
            in_force.push(spec);
        }
        let seen = Self {
            objects,
            refused,
            refused_edits,
            in_force,
        };
        (seen, accepted)
    }

    pub(super) fn is_run_like(&self, other: &Self) -> bool {
        have_same_specs(&self.in_force, &other.in_force)
    }

    pub fn object(&self, name: &str) -> Option<&GpuPool> {
        self.objects
            .iter()
            .map(Arc::as_ref)
            .find(|pool| pool.metadata.name.as_deref() == Some(name))
    }

    /// By the latest spec, even a faulty one: a mistake elsewhere in it must not start Schoolbell acting.
    pub fn observed(&self) -> impl Iterator<Item = &str> {
        let observed = self.objects.iter().filter(|pool| pool.spec.observe_only);
        observed.filter_map(|pool| pool.metadata.name.as_deref())
    }

    pub fn is_observed(&self, name: &str) -> bool {
        self.observed().any(|observed| observed == name)
    }

    /// Why the pool is not in use.
    pub fn refusal(&self, name: &str) -> Option<&Invalid> {
        about(&self.refused, name)
    }

    /// What is wrong with the pool's present spec.
    pub fn problem(&self, name: &str) -> Option<&Invalid> {
        (self.refusal(name)).or_else(|| about(&self.refused_edits, name))
    }

    pub fn spec_in_force(&self, pool: &str) -> Option<&GpuPoolSpec> {
        let mut in_force = self.in_force.iter();
        Some(
            &in_force
                .find(|it| it.metadata.name.as_deref() == Some(pool))?
                .spec,
        )
    }

    pub fn group(&self, pool: &str, group: &str) -> Option<&NodeGroup> {
        self.spec_in_force(pool)?
            .node_groups
            .iter()
            .find(|candidate| candidate.name == group)
    }

    pub fn tolerations(&self, pool: &str, group: &str) -> Vec<Toleration> {
        let gpu = Toleration {
            key: Some(GPU_RESOURCE.into()),
            operator: Some("Exists".into()),
            ..Toleration::default()
        };
        let own = self
            .group(pool, group)
            .into_iter()
            .flat_map(|group| group.tolerations.iter().cloned());
        [gpu].into_iter().chain(own).collect()
    }

    /// What a placeholder asks for to get a node of this group.
    pub fn request(&self, pool: &str, group: &str) -> Option<String> {
        let group = self.group(pool, group)?;
        serde_json::to_string(&(&group.node_selector, &group.tolerations)).ok()
    }
}

fn about<'a>(problems: &'a [(String, Invalid)], pool: &str) -> Option<&'a Invalid> {
    let (_, problem) = problems.iter().find(|(name, _)| name == pool)?;
    Some(problem)
}

pub(super) fn tolerates(toleration: &Toleration, taint: &Taint) -> bool {
    let unset_or = |field: &Option<String>, value: &str| {
        field
            .as_deref()
            .is_none_or(|field| field.is_empty() || field == value)
    };
    let any_value = toleration.operator.as_deref() == Some("Exists");
    let same_value = toleration.value.as_deref().unwrap_or_default()
        == taint.value.as_deref().unwrap_or_default();
    unset_or(&toleration.effect, &taint.effect)
        && unset_or(&toleration.key, &taint.key)
        && (any_value || same_value)
}
