//! The GPU nodes that Schoolbell may use, and the ways of cutting them.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::Toleration,
    apimachinery::pkg::apis::meta::v1::{Condition, Time},
};
use kube::{CustomResource, KubeSchema};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    gpu_node::Mode,
    learnt::{self, LearntGroup},
    oversubscription::Oversubscription,
    scalars::{Cpu, Duration, Memory, Period},
};

const NAME_RULE: &str = "self.matches('^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$')";
const NAME_MESSAGE: &str =
    "must be usable as a label value: letters and digits, with '-', '_' or '.' between them";

/// The pool's nodes, profiles and timing.
#[derive(CustomResource, KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[kube(
    group = "schoolbell.dev",
    version = "v1alpha1",
    kind = "GpuPool",
    doc = "GPU nodes that courses share. A namespace joins with the label schoolbell.dev/pool set to this name.",
    status = "GpuPoolStatus",
    shortname = "gp",
    category = "schoolbell",
    derive = "PartialEq",
    validation = Rule::new("size(self.metadata.name) <= 63").message("metadata.name may have at most 63 characters, as namespaces carry it in a label"),
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Nodes", type_ = "integer", json_path = ".status.nodes"),
    printcolumn(name = "Requested", type_ = "integer", json_path = ".status.nodesRequested", priority = "1"),
    printcolumn(name = "In-Use", type_ = "integer", json_path = ".status.seatsInUse"),
    printcolumn(name = "Seats-Ready", type_ = "integer", json_path = ".status.seatsReady"),
    printcolumn(name = "Waiting", type_ = "integer", json_path = ".status.podsWaiting"),
    printcolumn(name = "Next-Class", type_ = "string", json_path = ".status.next.course"),
    printcolumn(name = "At", type_ = "string", json_path = ".status.next.start"),
    printcolumn(name = "Cost/h", type_ = "number", json_path = ".status.costPerHour"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Observe-Only", type_ = "boolean", json_path = ".spec.observeOnly", priority = "1"),
    printcolumn(name = "Problem", type_ = "string", json_path = ".status.problem", priority = "1")
)]
#[x_kube(
    validation = Rule::new("self.profiles.all(p, !has(p.nodeGroups) || p.nodeGroups.all(name, self.nodeGroups.exists(g, g.name == name)))")
        .message("a profile's nodeGroups must be names from spec.nodeGroups")
        .field_path(".profiles"),
    validation = Rule::new("self.nodeGroups.all(g, !has(g.fixedProfile) || self.profiles.exists(p, p.name == g.fixedProfile))")
        .message("a group's fixedProfile must be a name from spec.profiles")
        .field_path(".nodeGroups")
)]
#[serde(rename_all = "camelCase")]
pub struct GpuPoolSpec {
    /// Groups of alike nodes, in order of preference. A later one is used when those before it are at maxNodes, or
    /// bring no more nodes.
    #[schemars(length(min = 1, max = 16))]
    #[x_kube(validation = Rule::new("self.all(a, self.exists_one(b, a.name == b.name))").message("each node group needs a name of its own"))]
    pub node_groups: Vec<NodeGroup>,
    /// The ways of cutting a GPU into seats. The first is the default.
    #[schemars(length(min = 1, max = 16))]
    #[x_kube(validation = Rule::new("self.all(a, self.exists_one(b, a.name == b.name))").message("each profile needs a name of its own"))]
    pub profiles: Vec<Profile>,
    /// When nodes come and go.
    #[serde(default)]
    pub timing: Timing,
    /// How time between classes is shared.
    #[serde(default)]
    pub fair_share: FairShare,
    /// How long before an eviction a pod is warned, and rules for pods that are idle, overstay or hold too much memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reclaim: Option<Reclaim>,
    /// Plan, meter and report, and change no pod or node. Pods in its namespaces are then neither gated nor refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observe_only: bool,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(
    validation = Rule::new("!has(self.maxNodes) || self.minNodes <= self.maxNodes").message("minNodes must not be above maxNodes").field_path(".minNodes"),
    validation = Rule::new("self.scaling.mode == 'None' || has(self.maxNodes)")
        .message("set maxNodes, the most that you will pay for; or for a fixed fleet set scaling.mode to None")
        .field_path(".maxNodes"),
    validation = Rule::new("self.scaling.mode == 'None' || has(self.node)")
        .message("describe one node, so that Schoolbell knows how many to ask for; or for a fixed fleet set scaling.mode to None")
        .field_path(".node")
)]
#[serde(rename_all = "camelCase")]
pub struct NodeGroup {
    /// Its name within the pool.
    #[schemars(length(max = 63))]
    #[x_kube(validation = Rule::new(NAME_RULE).message(NAME_MESSAGE))]
    pub name: String,
    /// Labels that pick out the group's nodes, and that the autoscaler knows before a node exists. With Karpenter
    /// they must fix the machine type.
    #[schemars(extend("maxProperties" = 16))]
    #[x_kube(validation = Rule::new("size(self) > 0").message("an empty selector would take in every node of the cluster; give a label that only this group's nodes have"))]
    pub node_selector: BTreeMap<String, String>,
    /// What one node has allocatable. A real node's figures replace these.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<NodeShape>,
    /// Nodes to keep at all times.
    #[serde(default)]
    #[schemars(range(max = 5000))]
    pub min_nodes: u32,
    /// The most nodes to ask for. For a fixed fleet it is the size that previews assume.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 5000))]
    pub max_nodes: Option<u32>,
    /// What one node costs an hour.
    #[serde(default)]
    #[schemars(range(min = 0, max = 1_000_000_000))]
    pub price_per_hour: f64,
    /// How the group gets its nodes.
    #[serde(default)]
    pub scaling: Scaling,
    /// Given to Schoolbell's own pods and to those that it seats here. nvidia.com/gpu is always tolerated.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16))]
    pub tolerations: Vec<Toleration>,
    /// The profile that the cloud set when it made the group, as GKE does. Its nodes are used as they are, and never
    /// switched or packed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 63))]
    pub fixed_profile: Option<String>,
    /// Planned maintenance. Classes are seated elsewhere, no minimum runtime runs into it, and Jobs are suspended
    /// before it. Schoolbell drains no node itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 32))]
    pub unavailable: Vec<Unavailable>,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(validation = Rule::new("self.from < self.to").message("to must be later than from").field_path(".to"))]
pub struct Unavailable {
    /// When it begins, such as 2027-03-20T08:00:00Z.
    pub from: Time,
    /// When the nodes are back.
    pub to: Time,
    /// How many of the group's nodes are out. status.unavailable names them. Default: all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 5000))]
    pub nodes: Option<u32>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct NodeShape {
    /// The card, such as T4, L4 or A100-80GB. It tells which MIG profiles the node can take.
    #[schemars(length(min = 1, max = 64))]
    pub gpu_model: String,
    /// The number of cards.
    #[schemars(range(min = 1, max = 64))]
    pub gpus: u32,
    /// The memory of one card, such as 16Gi.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_memory: Option<Memory>,
    /// Cores, such as 8 or 7910m.
    pub cpu: Cpu,
    /// Main memory, such as 30Gi.
    pub memory: Memory,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(default)]
pub struct Scaling {
    /// Placeholder: small pods make the cluster's autoscaler add nodes and keep them. None: a fixed fleet.
    pub mode: ScalingMode,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScalingMode {
    #[default]
    Placeholder,
    None,
}

#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[x_kube(
    validation = Rule::new("!(self.mode in ['TimeSlice', 'MPS']) || (has(self.seatsPerGpu) && self.seatsPerGpu >= 2 && self.seatsPerGpu <= 48)")
        .message("modes TimeSlice and MPS need seatsPerGpu from 2 to 48; for one seat a GPU, use mode Exclusive")
        .field_path(".seatsPerGpu"),
    validation = Rule::new("self.mode in ['TimeSlice', 'MPS'] || !has(self.seatsPerGpu) || (self.mode == 'Exclusive' && self.seatsPerGpu == 1)")
        .message("remove seatsPerGpu: it goes only with modes TimeSlice and MPS")
        .field_path(".seatsPerGpu"),
    validation = Rule::new("self.mode in ['TimeSlice', 'MPS'] || !has(self.maxSeatsPerGpu)")
        .message("remove maxSeatsPerGpu: only modes TimeSlice and MPS can be packed more densely")
        .field_path(".maxSeatsPerGpu"),
    validation = Rule::new("!has(self.maxSeatsPerGpu) || !has(self.seatsPerGpu) || (self.maxSeatsPerGpu >= self.seatsPerGpu && self.maxSeatsPerGpu <= 48)")
        .message("set maxSeatsPerGpu from seatsPerGpu to 48, or remove it so that no class is packed")
        .field_path(".maxSeatsPerGpu"),
    validation = Rule::new("self.mode == 'TimeSlice' || !has(self.gpuMemoryPerSeat)")
        .message("remove gpuMemoryPerSeat: it goes only with mode TimeSlice")
        .field_path(".gpuMemoryPerSeat"),
    validation = Rule::new("has(self.migProfile) == (self.mode == 'MIG')")
        .message("mode MIG needs migProfile, such as 1g.10gb, and no other mode takes one")
        .field_path(".migProfile")
)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    /// The name by which courses and pods ask for it.
    #[schemars(length(max = 63))]
    #[x_kube(validation = Rule::new(NAME_RULE).message(NAME_MESSAGE))]
    pub name: String,
    /// TimeSlice: seats take turns, and share the memory. MPS: they run together, with a memory limit on each
    /// process. MIG: each is a slice of the hardware. Exclusive: each is a whole GPU.
    pub mode: Mode,
    /// Seats on each GPU, from 2 to 48, for TimeSlice and MPS.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats_per_gpu: Option<u32>,
    /// The most seats on each GPU that a class may be packed to when no node group has more nodes to give: from
    /// seatsPerGpu to 48, for TimeSlice and MPS. Each seat then has less memory, unless gpuMemoryPerSeat is set. Unset, no class is packed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_seats_per_gpu: Option<u32>,
    /// A hard limit on the GPU memory of all of a seat's processes, such as 5Gi, for TimeSlice. The limits of a card's
    /// seats may add up to four times its memory. Unset, nothing is limited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_memory_per_seat: Option<Memory>,
    /// The slice that each GPU is filled with, for MIG, such as 1g.10gb.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 16))]
    #[x_kube(validation = Rule::new("self.matches('^[1-9]g[.][1-9][0-9]{0,3}gb$')").message("must be a MIG profile, such as 1g.10gb or 3g.40gb"))]
    pub mig_profile: Option<String>,
    /// The node groups that may be cut this way. Default: all that can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 16), inner(length(max = 63)))]
    pub node_groups: Vec<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct Timing {
    /// How long before a class its nodes are asked for. Unset, it is 30m at first, and is then learnt from measured
    /// boots, switches and pulls; see status.learnt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead: Option<Duration>,
    /// A node that has not come in this time counts as out of stock, even if the autoscaler has not refused it. One
    /// that has not finished a switch is planned around. A new node has three times as long to advertise its GPUs.
    pub provision_timeout: Period,
    /// How long an empty node is kept. The autoscaler then adds its own delay, 10m by default.
    pub idle_node_after: Duration,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            lead: None,
            provision_timeout: "10m".into(),
            idle_node_after: "2m".into(),
        }
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct FairShare {
    /// How far back use counts when budgets and users are ranked.
    pub lookback: Period,
    /// How long a notebook outside class is sure of its seat, as is other work with no schoolbell.dev/min-runtime annotation.
    pub default_min_runtime: Period,
    /// The longest minimum runtime that a pod may ask for. A notebook outside class starts only on a node that has no
    /// maintenance for this long.
    pub max_min_runtime: Period,
}

impl Default for FairShare {
    fn default() -> Self {
        Self {
            lookback: "7d".into(),
            default_min_runtime: "30m".into(),
            max_min_runtime: "8h".into(),
        }
    }
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase", default)]
pub struct Reclaim {
    /// Warn, then evict, a notebook that has run nothing on its GPU for this long, though not inside its class or its
    /// first stretch. Activity cannot be measured under MPS or MIG, so there a notebook is idle only while it has no GPU process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_after: Option<Period>,
    /// Warn, then evict, a notebook that is still there this long after the class that it was seated for, even if
    /// nothing needs its seat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub overstay_after: Option<Duration>,
    /// What happens to a pod that uses more GPU memory than its shared seat has. Warn: it gets an event. Evict: it is
    /// warned, then evicted if it is still over. Unset, that is done only while its card is nearly full and a neighbour
    /// is within its own seat, and only to the pod that is furthest over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub over_memory: Option<OverMemory>,
    /// The time between a warning and the stop, for any cause. Unset, a notebook gets 10m or half of a timing.lead that is
    /// set, whichever is less. Other work gets 2m, or with no reclaim at all a quarter of that lead if that is less.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<Period>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
pub enum OverMemory {
    Warn,
    Evict,
}

/// What the pool holds now.
#[derive(KubeSchema, Serialize, Deserialize, Clone, Debug, Default, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct GpuPoolStatus {
    /// The generation that this status is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The nodes that exist, and so are paid for.
    #[serde(default)]
    pub nodes: u32,
    /// Those that take pods.
    #[serde(default)]
    pub nodes_ready: u32,
    /// Nodes that have been asked for and have not come.
    #[serde(default)]
    pub nodes_requested: u32,
    /// Seats that pods hold, counting pods from namespaces that have not joined.
    #[serde(default)]
    pub seats_in_use: u32,
    /// Free seats on ready nodes.
    #[serde(default)]
    pub seats_ready: u32,
    /// Pods that wait for a seat.
    #[serde(default)]
    pub pods_waiting: u32,
    /// The price of the nodes that exist.
    #[serde(default)]
    pub cost_per_hour: f64,
    /// The class that is running, else the next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<PoolClass>,
    /// The node groups for which the autoscaler has refused a node, or has brought none within provisionTimeout. Each
    /// stays listed while classes are packed or on a later group, unless it brings more nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stockouts: Vec<Stockout>,
    /// The maintenance that is not over yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unavailable: Vec<NodesOut>,
    /// Each profile with gpuMemoryPerSeat, on each node group that can run it and whose cards' memory is known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub oversubscription: Vec<Oversubscription>,
    /// What has been learnt of each node group, such as how long it takes. The operator reads it back after a restart.
    #[serde(
        default,
        deserialize_with = "learnt::or_nothing",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub learnt: Vec<LearntGroup>,
    /// As JSON, the spec that the pool goes on by after a faulty edit. The operator reads it back after a restart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_valid_spec: Option<String>,
    /// With observeOnly, what Schoolbell would be doing now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub would_do: Vec<String>,
    /// What most needs attention, with the way out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// Ready: the pool is understood and in use. Stalled: it is not, and why. ProfilesUsable: each profile can run on
    /// some node group. NodesHealthy: no node is being planned around.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct PoolClass {
    /// Its CourseSchedule, as namespace/name.
    pub course: String,
    /// When it starts.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// Its seats.
    pub seats: u32,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Stockout {
    /// The node group's name.
    pub node_group: String,
    /// The nodes that it gave. That rises as those which were on their way come.
    pub nodes: u32,
    /// Which nodes it lacks, if only some, such as "in zone us-east1-b".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<String>,
    /// OutOfStock, OverQuota, AutoscalerMaximum or NoGroupMatches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// True once other seats have been found, and it is no longer asked for more.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub covered: bool,
    /// Why no more come, in the words of the cloud, cluster-autoscaler or Karpenter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub autoscaler_says: Option<String>,
}

#[derive(JsonSchema, Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct NodesOut {
    /// The node group's name.
    pub node_group: String,
    /// When it begins.
    pub from: Time,
    /// When it ends.
    pub to: Time,
    /// The nodes that are kept clear for it. To choose others, cordon those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<String>,
    /// From fairShare.maxMinRuntime before it, up to 10 pods on those nodes that Schoolbell will not stop: notebooks,
    /// work whose minimum runtime was promised before the maintenance was declared, and pods that it did not seat.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub still_in_use_by: Vec<String>,
}
