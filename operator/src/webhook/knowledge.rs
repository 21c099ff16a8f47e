//! What the webhook must know of the pool that a new pod will use.
//!
//! It rests on specs alone, so a replica that neither plans nor reads calendars answers as the
//! leader does.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::Context;
use jiff::SignedDuration;
use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::ObjectMeta};
use kube::{
    Api, ResourceExt,
    core::{DeserializeGuard, DynamicObject},
    runtime::watcher::Config,
};
use schoolbell_crds::{
    CourseSchedule, GpuPool,
    names::{COURSE_LABEL, POOL_LABEL, PROFILE_LABEL},
    owners::{JOBSET_PART_LABEL, OwnerKind},
};
use schoolbell_planner::{Cut, Pool};

use crate::{
    cache::{Controller, Store},
    sessions,
};

pub struct Knowledge {
    client: kube::Client,
    /// Beside Job.
    owner_kinds: Vec<&'static OwnerKind>,
    pools: Store<DeserializeGuard<GpuPool>, Pool>,
    courses: Store<DeserializeGuard<CourseSchedule>, Asked>,
    /// The pool that each has joined.
    namespaces: Store<Namespace, String>,
}

#[derive(Clone, PartialEq)]
struct Asked {
    /// `None` for the namespace's.
    pool: Option<String>,
    /// Any of these, with `None` for the pool's first.
    profiles: Vec<Option<String>>,
    /// `None` with no course.
    sections: Option<Vec<String>>,
}

/// The default is for a pod that is not known: it is taken to share a GPU, and the planner judges
/// its contract.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Offer {
    /// The pod is sure to have its GPU memory to itself.
    pub whole_gpus: bool,
    /// It is sure to be a client of MPS.
    pub mps: bool,
    pub longest_contract: Option<SignedDuration>,
    /// Those that its course names.
    pub sections: Option<Vec<String>>,
}

impl Asked {
    fn by(course: CourseSchedule) -> Self {
        let spec = course.spec;
        let of_meetings = spec.meetings.into_iter().map(|it| (it.profile, it.section));
        let rules = spec.calendar.into_iter().flat_map(|it| it.events);
        let (profiles, sections): (Vec<_>, BTreeSet<_>) = of_meetings
            .chain(rules.map(|it| (it.profile, it.section)))
            .unzip();
        let own = profiles.into_iter().flatten().map(Some);
        Self {
            sections: Some(sections.into_iter().flatten().collect()),
            pool: spec.pool,
            profiles: own.chain([spec.profile]).collect(),
        }
    }
}

impl Knowledge {
    pub fn new(client: kube::Client, owner_kinds: Vec<&'static OwnerKind>) -> Self {
        Self {
            client,
            owner_kinds,
            pools: Store::new(|pool: DeserializeGuard<GpuPool>| pool.0.ok()?.to_pool().ok()),
            courses: Store::new(|course: DeserializeGuard<CourseSchedule>| {
                course.0.ok().map(Asked::by)
            }),
            namespaces: Store::new(|it: Namespace| it.labels().get(POOL_LABEL).cloned()),
        }
    }

    pub async fn follow(self: Arc<Self>) {
        let client = self.client.clone();
        let (all, joined) = (Config::default, Config::default().labels(POOL_LABEL));
        tokio::join!(
            (self.pools).follow(Api::all(client.clone()), all(), |_| {}, || {}),
            (self.courses).follow(Api::all(client.clone()), all(), |_| {}, || {}),
            (self.namespaces).follow(Api::all(client), joined, |_| {}, || {}),
        );
    }

    pub fn is_filled(&self) -> bool {
        self.pools.is_filled() && self.courses.is_filled() && self.namespaces.is_filled()
    }

    /// Who made the pod's Kubeflow Notebook, if it has one. That kind may not be installed, so it is not watched.
    pub(super) async fn notebook_creator(
        &self,
        namespace: &str,
        pod: &ObjectMeta,
    ) -> anyhow::Result<Option<String>> {
        let Some(name) = sessions::kubeflow_notebook(pod) else {
            return Ok(None);
        };
        let notebooks = Api::<DynamicObject>::namespaced_with(
            self.client.clone(),
            namespace,
            &sessions::kubeflow_notebooks(),
        );
        match notebooks.get(name).await {
            Ok(it) => Ok(it.annotations().get(sessions::KUBEFLOW_CREATOR).cloned()),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(error) => {
                anyhow::bail!("cannot read Notebook {name}, which names this pod's user: {error}")
            }
        }
    }

    /// The pod's owners that have no template of their own to check, the nearest first. They are read afresh, as
    /// the pod is made within moments of them.
    pub(super) async fn owners(
        &self,
        namespace: &str,
        pod: &ObjectMeta,
    ) -> anyhow::Result<Vec<ObjectMeta>> {
        let is_of_a_set =
            (pod.labels.as_ref()).is_some_and(|it| it.contains_key(JOBSET_PART_LABEL));
        let is_wanted = |it: &Controller| {
            self.owner_kinds.contains(&it.kind) || (it.kind == OwnerKind::JOB && is_of_a_set)
        };
        let mut chain: Vec<ObjectMeta> = Vec::new();
        while let Some(next) = Controller::of(chain.last().unwrap_or(pod)).filter(is_wanted)
            && chain.len() <= self.owner_kinds.len()
        {
            let all = Api::<DynamicObject>::namespaced_with(
                self.client.clone(),
                namespace,
                &next.kind.resource(),
            );
            let found = (all.get_metadata_opt(&next.name).await).with_context(|| {
                format!(
                    "cannot read {} {}, which owns this pod",
                    next.kind.kind, next.name
                )
            })?;
            match found.filter(|it| it.metadata.uid.as_ref() == Some(&next.uid)) {
                Some(owner) => chain.push(owner.metadata),
                None => break,
            }
        }
        Ok(chain)
    }

    pub(super) fn offer(&self, namespace: &str, pod: &ObjectMeta) -> Option<Offer> {
        let label = |key| pod.labels.as_ref()?.get(key).cloned();
        let asked = match label(COURSE_LABEL) {
            Some(course) => Asked::clone(&*self.courses.get(namespace, &course)?),
            None => Asked {
                pool: None,
                sections: None,
                profiles: vec![label(PROFILE_LABEL)],
            },
        };
        let joined = self.namespaces.get("", namespace)?;
        let pool = self.pools.get("", asked.pool.as_ref().unwrap_or(&joined))?;
        let is_sure = |holds: fn(&Cut) -> bool| {
            let mut profiles = asked.profiles.iter().map(|it| pool.profile(it.as_deref()));
            profiles.all(|profile| profile.is_some_and(|profile| holds(&profile.cut)))
        };
        Some(Offer {
            whole_gpus: is_sure(|cut| !cut.is_shared()),
            mps: is_sure(|cut| matches!(cut, Cut::Mps(_))),
            longest_contract: Some(pool.max_min_runtime),
            sections: asked.sections,
        })
    }
}
