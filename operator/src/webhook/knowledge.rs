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
    settings::Settings,
};

pub struct Knowledge {
    client: kube::Client,
    /// Beside Job.
    owner_kinds: Vec<&'static OwnerKind>,
    pub(super) limiter_image: String,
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
    /// Each Deployment, with its profile.
    services: Vec<(String, Option<String>)>,
}

/// The default is for a pod that is not known: it is taken to share a GPU, and the planner judges
/// its contract.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Offer {
    /// The pod is sure to have its GPU memory to itself.
    pub whole_gpus: bool,
    /// It is sure to be a client of MPS.
    pub mps: bool,
    /// It may get a seat whose memory is limited.
    pub may_be_limited: bool,
    pub longest_contract: Option<SignedDuration>,
    /// Those that its course names.
    pub sections: Option<Vec<String>>,
}

impl Asked {
    fn by(course: CourseSchedule) -> Self {
        let profiles = (course.students_profiles().map(|it| it.map(str::to_owned))).collect();
        let spec = course.spec;
        let of_meetings = spec.meetings.into_iter().map(|it| it.section);
        let rules = spec.calendar.into_iter().flat_map(|it| it.events);
        let sections: BTreeSet<_> = of_meetings
            .chain(rules.map(|it| it.section))
            .flatten()
            .collect();
        let services = (spec.services.into_iter())
            .map(|it| (it.deployment, it.profile.or_else(|| spec.profile.clone())));
        Self {
            sections: Some(sections.into_iter().collect()),
            services: services.collect(),
            pool: spec.pool,
            profiles,
        }
    }

    fn only(pool: Option<String>, profile: Option<String>) -> Self {
        Self {
            pool,
            profiles: vec![profile],
            sections: None,
            services: Vec::new(),
        }
    }
}

impl Knowledge {
    pub fn new(client: kube::Client, settings: &Settings) -> Self {
        Self {
            client,
            owner_kinds: settings.owner_kinds.clone(),
            limiter_image: settings.memory_limit_image.clone(),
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
        let as_service = sessions::deployment(pod).and_then(|name| {
            let courses = self.courses.within(namespace);
            courses.iter().find_map(|course| {
                let (_, profile) = course.services.iter().find(|it| it.0 == name)?;
                Some(Asked::only(course.pool.clone(), profile.clone()))
            })
        });
        let asked = match (as_service, label(COURSE_LABEL)) {
            (Some(asked), _) => asked,
            (_, Some(course)) => Asked::clone(&*self.courses.get(namespace, &course)?),
            _ => Asked::only(None, label(PROFILE_LABEL)),
        };
        let joined = self.namespaces.get("", namespace)?;
        let pool = self.pools.get("", asked.pool.as_ref().unwrap_or(&joined))?;
        let profiles = || asked.profiles.iter().map(|it| pool.profile(it.as_deref()));
        let is_sure =
            |holds: fn(&Cut) -> bool| profiles().all(|it| it.is_some_and(|it| holds(&it.cut)));
        Some(Offer {
            whole_gpus: is_sure(|cut| !cut.is_shared()),
            mps: is_sure(|cut| matches!(cut, Cut::Mps(_))),
            may_be_limited: profiles().flatten().any(|it| it.memory_limit.is_some()),
            longest_contract: Some(pool.max_min_runtime),
            sections: asked.sections,
        })
    }
}
