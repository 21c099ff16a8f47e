//! The objects that several checks look at.

use k8s_openapi::api::core::v1::{Namespace, Node};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use schoolbell_crds::names::POOL_LABEL;
use schoolbell_crds::{CourseSchedule, GpuPool};
use schoolbell_planner::{Cut, Labels, NodeGroup, Pool};

use crate::cluster::{ReadError, list};

pub struct Site {
    pub client: Client,
    /// Oldest first.
    pub pool_objects: Vec<GpuPool>,
    /// Those that can be read.
    pub pools: Vec<Pool>,
    pub courses: Vec<CourseSchedule>,
    pub nodes: Vec<Node>,
    pub namespaces: Vec<Namespace>,
}

/// A node group, with its pool and its nodes.
pub struct Group<'a> {
    pub pool: &'a Pool,
    pub spec: &'a NodeGroup,
    pub nodes: Vec<&'a Node>,
}

impl Site {
    pub async fn read(client: Client) -> Result<Self, ReadError> {
        let all = ListParams::default();
        let mut pool_objects: Vec<GpuPool> = list(&Api::all(client.clone()), &all).await?;
        pool_objects.sort_by_key(ResourceExt::creation_timestamp);
        Ok(Self {
            pools: (pool_objects.iter().filter_map(|it| it.to_pool().ok())).collect(),
            pool_objects,
            courses: list(&Api::all(client.clone()), &all).await?,
            nodes: list(&Api::all(client.clone()), &all).await?,
            namespaces: list(&Api::all(client.clone()), &all).await?,
            client,
        })
    }

    pub fn groups(&self) -> impl Iterator<Item = Group<'_>> {
        self.pools.iter().flat_map(move |pool| {
            pool.groups.iter().map(move |spec| Group {
                pool,
                spec,
                nodes: (self.nodes.iter())
                    .filter(|node| selects(&spec.selector, node))
                    .collect(),
            })
        })
    }

    /// The pool that a namespace has joined.
    pub fn joined(&self, namespace: &str) -> Option<&String> {
        let namespace = (self.namespaces.iter()).find(|it| it.name_any() == namespace)?;
        namespace.labels().get(POOL_LABEL)
    }

    pub fn pool_of<'a>(&'a self, course: &'a CourseSchedule) -> Option<&'a String> {
        let joined = self.joined(course.metadata.namespace.as_deref()?)?;
        Some(course.spec.pool.as_ref().unwrap_or(joined))
    }
}

impl Group<'_> {
    /// The ways in which its nodes may be cut.
    pub fn cuts(&self) -> impl Iterator<Item = &Cut> {
        (self.pool.profiles.iter())
            .filter(|profile| self.pool.offers(profile, self.spec))
            .flat_map(|profile| profile.forms().map(|form| &form.cut))
    }

    /// Whether the agent cuts its nodes, through NVIDIA's software.
    pub fn is_switched(&self) -> bool {
        self.spec.fixed_profile.is_none()
    }
}

impl std::fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "group {} of GpuPool {}", self.spec.name, self.pool.name)
    }
}

fn selects(selector: &Labels, node: &Node) -> bool {
    (selector.iter()).all(|(key, value)| {
        node.labels()
            .get(key.as_str())
            .is_some_and(|it| it == value)
    })
}
