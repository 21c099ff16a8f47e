//! What the operator knows of the cluster. Objects are cut down as they arrive, as whole pods and
//! nodes would be most of its memory.

mod autoscaler;
mod departures;
mod deployment;
mod finished;
mod hitch;
mod limits;
mod listing;
mod neighbour;
mod node;
mod owner;
mod placement;
mod pod;
mod servers;
mod storage;
mod store;
mod words;
mod work;

use std::{fmt::Debug, sync::Arc};

use k8s_openapi::api::{
    apps::v1::{Deployment, ReplicaSet},
    core::v1::{Event, LimitRange, Namespace, Node, PersistentVolume, PersistentVolumeClaim, Pod},
    policy::v1::PodDisruptionBudget,
    storage::v1::{CSINode, StorageClass},
};
use kube::{
    Api, Client, Resource, ResourceExt,
    core::{DeserializeGuard, DynamicObject},
    runtime::watcher,
};
use schoolbell_crds::{
    Budget, CourseSchedule, GpuNode, GpuPool, Grant, UsageRecord, convert::Membership,
    ledger::Record, names, owners::OwnerKind,
};
use schoolbell_planner::Name;
use serde::de::DeserializeOwned;
use tokio::{sync::Notify, task::JoinSet};

pub use autoscaler::{Verdict, answer};
pub use deployment::DeploymentFacts;
pub use limits::{Limits, Size};
pub use listing::{Listing, Named};
pub use neighbour::Aversion;
pub use node::NodeFacts;
pub use owner::{Controller, OwnerFacts};
pub use placement::to_node_selector;
pub use pod::{GpuPod, Owner, PodFacts, PodKind};
pub use servers::{DisruptionBudget, Revision};
pub use storage::{AttachLimits, Claim, LateClass, Volume};
pub use store::{Store, version_of};

/// Holds whole objects of one of Schoolbell's kinds.
pub type Ours<K> = Store<DeserializeGuard<K>, K>;

pub struct Cache {
    pub pools: Ours<GpuPool>,
    pub schedules: Ours<CourseSchedule>,
    pub budgets: Ours<Budget>,
    pub grants: Ours<Grant>,
    pub gpu_nodes: Ours<GpuNode>,
    pub usage_records: Store<DeserializeGuard<UsageRecord>, Record>,
    pub namespaces: Store<Namespace, NamespaceFacts>,
    pub nodes: Store<Node, NodeFacts>,
    pub pods: Store<Pod, PodFacts>,
    /// Jobs first.
    pub owners: Vec<(&'static OwnerKind, Store<DynamicObject, OwnerFacts>)>,
    pub deployments: Store<Deployment, DeploymentFacts>,
    pub revisions: Store<ReplicaSet, Revision>,
    pub disruption_budgets: Store<PodDisruptionBudget, DisruptionBudget>,
    pub departures: departures::Departures,
    pub finished: finished::Finished,
    pub limit_ranges: Store<LimitRange, Limits>,
    pub claims: Store<PersistentVolumeClaim, Claim>,
    pub volumes: Store<PersistentVolume, Volume>,
    pub late_binding_classes: Store<StorageClass, LateClass>,
    pub attach_limits: Store<CSINode, AttachLimits>,
    /// Without these two a stockout is only found later, so [`Self::is_filled`] does not wait for them.
    pub verdicts: Store<Event, Verdict>,
    pub order_failures: Store<Event, Verdict>,
}

#[derive(Debug, PartialEq)]
pub struct NamespaceFacts {
    pub name: String,
    pub version: String,
    pub membership: Membership,
    pub is_marked_observed: bool,
    /// OpenShift gives its pods a user from a range, and refuses any other.
    pub assigns_users: bool,
}

impl Cache {
    /// `owners` are the kinds that it is to hold beside Jobs.
    pub fn empty(owners: &[&'static OwnerKind]) -> Self {
        let of_kind = |&kind| {
            (
                kind,
                Store::new(move |it| OwnerFacts::of(kind, &it)).optional(),
            )
        };
        Self {
            pools: Store::new(readable).unless(only_status_differs),
            schedules: Store::new(readable).unless(only_status_differs),
            budgets: Store::new(readable).unless(only_status_differs),
            grants: Store::new(readable).unless(only_status_differs),
            gpu_nodes: Store::new(readable).unless(only_use_differs),
            // The end of a checkpoint starts a pass by itself.
            usage_records: Store::new(|record| Some(Record::read(record))).unless(|_, _| true),
            namespaces: Store::new(|namespace| Some(NamespaceFacts::of(&namespace))),
            nodes: Store::new(|node| Some(NodeFacts::of(node))),
            pods: Store::new(|pod| PodFacts::of(&pod)),
            owners: [OwnerKind::JOB].iter().chain(owners).map(of_kind).collect(),
            deployments: Store::new(|it| DeploymentFacts::of(&it)),
            revisions: Store::new(|it| Revision::of(&it)),
            disruption_budgets: Store::new(DisruptionBudget::of),
            departures: departures::Departures::default(),
            finished: finished::Finished::default(),
            limit_ranges: Store::new(|range| Some(Limits::of(&range))),
            claims: Store::new(Claim::of),
            volumes: Store::new(|volume| Some(Volume::of(&volume))),
            late_binding_classes: Store::new(LateClass::of),
            attach_limits: Store::new(AttachLimits::of),
            order_failures: Store::new(Verdict::of),
            verdicts: Store::new(Verdict::of),
        }
    }

    /// Starts the watches. `changed` is notified of each change that could alter a plan.
    pub fn watch(
        client: &Client,
        (own_namespace, autoscaler_namespace): (&str, Option<&str>),
        owners: &[&'static OwnerKind],
        changed: &Arc<Notify>,
    ) -> (Arc<Self>, JoinSet<()>) {
        let cache = Arc::new(Self::empty(owners));
        let mut watches = Watches {
            client,
            cache: &cache,
            changed,
            tasks: JoinSet::new(),
        };
        watches.feed(|cache| &cache.pools);
        watches.feed(|cache| &cache.schedules);
        watches.feed(|cache| &cache.budgets);
        watches.feed(|cache| &cache.grants);
        watches.feed(|cache| &cache.gpu_nodes);
        watches.feed(|cache| &cache.usage_records);
        watches.feed(|cache| &cache.namespaces);
        watches.feed(|cache| &cache.nodes);
        for (place, (kind, _)) in cache.owners.iter().enumerate() {
            let api = Api::all_with(client.clone(), &kind.resource());
            let feeding = watches.feeding(
                api,
                watcher::Config::default(),
                move |it| &it.owners[place].1,
                |_, _| {},
            );
            watches.tasks.spawn(feeding);
        }
        watches.feed_and(
            |cache| &cache.pods,
            |cache, event| {
                cache.finished.watched(event);
                cache.departures.watched(event);
            },
        );
        let labelled = watcher::Config::default().labels(names::COURSE_LABEL);
        let feeding = watches.feeding(
            Api::all(client.clone()),
            labelled,
            |it| &it.deployments,
            |_, _| {},
        );
        watches.tasks.spawn(feeding);
        watches.feed(|cache| &cache.revisions);
        watches.feed(|cache| &cache.disruption_budgets);
        watches.feed(|cache| &cache.limit_ranges);
        watches.feed(|cache| &cache.claims);
        watches.feed(|cache| &cache.volumes);
        watches.feed(|cache| &cache.late_binding_classes);
        watches.feed(|cache| &cache.attach_limits);
        watches.feed_events(own_namespace, autoscaler::ON_PLACEHOLDERS, |cache| {
            &cache.verdicts
        });
        if let Some(namespace) = autoscaler_namespace {
            watches.feed_events(namespace, autoscaler::ON_ORDERS, |cache| {
                &cache.order_failures
            });
        }
        let tasks = watches.tasks;
        (cache, tasks)
    }

    pub fn is_filled(&self) -> bool {
        self.pools.is_filled()
            && self.schedules.is_filled()
            && self.budgets.is_filled()
            && self.grants.is_filled()
            && self.gpu_nodes.is_filled()
            && self.usage_records.is_filled()
            && self.namespaces.is_filled()
            && self.nodes.is_filled()
            && self.pods.is_filled()
            && self.owners.iter().all(|(_, it)| it.is_filled())
            && self.deployments.is_filled()
            && self.revisions.is_filled()
            && self.disruption_budgets.is_filled()
            && self.limit_ranges.is_filled()
            && self.claims.is_filled()
            && self.volumes.is_filled()
            && self.late_binding_classes.is_filled()
            && self.attach_limits.is_filled()
    }

    /// The smallest container that the namespace's limit ranges allow.
    pub fn smallest_size(&self, namespace: &str) -> Size {
        Size::within(self.limit_ranges.within(namespace).iter().map(Arc::as_ref))
    }
}

struct Watches<'a> {
    client: &'a Client,
    cache: &'a Arc<Cache>,
    changed: &'a Arc<Notify>,
    tasks: JoinSet<()>,
}

impl Watches<'_> {
    fn feed<K, T>(&mut self, store: fn(&Cache) -> &Store<K, T>)
    where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
        T: PartialEq + Send + Sync + 'static,
    {
        self.feed_and(store, |_, _| {});
    }

    /// `first` gets each event before the store does.
    fn feed_and<K, T>(
        &mut self,
        store: fn(&Cache) -> &Store<K, T>,
        first: fn(&Cache, &watcher::Event<K>),
    ) where
        K: Resource<DynamicType = ()> + Clone + DeserializeOwned + Debug + Send + 'static,
        T: PartialEq + Send + Sync + 'static,
    {
        let everywhere = Api::all(self.client.clone());
        self.tasks
            .spawn(self.feeding(everywhere, watcher::Config::default(), store, first));
    }

    fn feed_events(
        &mut self,
        namespace: &str,
        fields: &str,
        store: fn(&Cache) -> &Store<Event, Verdict>,
    ) {
        let (api, config) = (
            Api::namespaced(self.client.clone(), namespace),
            watcher::Config::default().fields(fields),
        );
        self.tasks
            .spawn(self.feeding(api, config, store, |_, _| {}));
    }

    fn feeding<K, T, S>(
        &self,
        api: Api<K>,
        config: watcher::Config,
        store: S,
        first: fn(&Cache, &watcher::Event<K>),
    ) -> impl Future<Output = ()> + use<K, T, S>
    where
        S: Fn(&Cache) -> &Store<K, T>,
        K: Resource + Clone + DeserializeOwned + Debug + Send + 'static,
        T: PartialEq + Send + Sync + 'static,
    {
        let (cache, changed) = (self.cache.clone(), self.changed.clone());
        async move {
            let first = |event: &_| first(&cache, event);
            (store(&cache).follow(api, config, first, || changed.notify_one())).await;
        }
    }
}

/// One object that cannot be read must not stop the others.
fn readable<K: Resource<DynamicType = ()>>(object: DeserializeGuard<K>) -> Option<K> {
    let log = |bad: &kube::core::error_boundary::InvalidObject| {
        tracing::error!(kind = %K::kind(&()), namespace = bad.metadata.namespace, name = bad.metadata.name, error = bad.error, "cannot read an object; is its CRD from this version?");
    };
    let mut object = object.0.inspect_err(log).ok()?;
    object.meta_mut().managed_fields = None;
    Some(object)
}

/// The operator writes these statuses itself. One that another has overwritten is put right in the
/// next pass.
fn only_status_differs<K: Resource>(before: &K, after: &K) -> bool {
    let (before, after) = (before.meta(), after.meta());
    (&before.uid, before.generation, &before.annotations)
        == (&after.uid, after.generation, &after.annotations)
}

/// Every busy node reports its pods' use each minute, and the next pass is soon enough for that. Only a
/// pod that is over its memory, or is about to be evicted, cannot wait.
fn only_use_differs(before: &GpuNode, after: &GpuNode) -> bool {
    let gist = |node: &GpuNode| {
        let mut status = node.status.clone().unwrap_or_default();
        (status.pods).retain(|it| it.over_memory_since.is_some() || it.confirmed_at.is_some());
        for pod in &mut status.pods {
            (
                pod.busy_seconds,
                pod.measured_seconds,
                pod.recent_memory_mib,
            ) = (0, 0, None);
        }
        (node.uid(), node.metadata.generation, status)
    };
    gist(before) == gist(after)
}

impl Named for GpuNode {
    fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }
}

impl Named for NamespaceFacts {
    fn name(&self) -> &str {
        &self.name
    }
}

impl NamespaceFacts {
    fn of(namespace: &Namespace) -> Self {
        let label = |key| namespace.labels().get(key).cloned();
        Self {
            name: namespace.name_any(),
            version: namespace.resource_version().unwrap_or_default(),
            membership: Membership {
                pool: label(names::POOL_LABEL).map(Name::from),
                budget: label(names::BUDGET_LABEL),
            },
            is_marked_observed: label(names::OBSERVED_LABEL).is_some_and(|it| it == "true"),
            assigns_users: (namespace.annotations()).contains_key("openshift.io/sa.scc.uid-range"),
        }
    }
}
