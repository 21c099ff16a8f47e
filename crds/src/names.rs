//! The labels, annotations and other names that Schoolbell reads and writes.

pub use schoolbell_planner::{
    DriverUpgrade, HOSTNAME_LABEL, SKIP_UPGRADE_LABEL, UPGRADE_DEFERRED_LABEL, UPGRADE_STATE_LABEL,
};

pub const GPU_RESOURCE: &str = "nvidia.com/gpu";

/// Holds a pod back until it has a seat.
pub const SEAT_GATE: &str = "schoolbell.dev/seat";
/// On a waiting pod: false, with the reason for the wait.
pub const SEATED_CONDITION: &str = "schoolbell.dev/Seated";

/// On a namespace: the pool that it has joined. On a placeholder: the pool that it serves.
pub const POOL_LABEL: &str = "schoolbell.dev/pool";
/// `"true"` on a namespace whose pool only observes. The webhook and the policies pass over it.
pub const OBSERVED_LABEL: &str = "schoolbell.dev/observed";
pub const COURSE_LABEL: &str = "schoolbell.dev/course";
pub const SECTION_LABEL: &str = "schoolbell.dev/section";
/// On a pod or a namespace.
pub const BUDGET_LABEL: &str = "schoolbell.dev/budget";
/// On a pod: the profile that it wants. On a ready node: the profile that it is cut for.
pub const PROFILE_LABEL: &str = schoolbell_planner::PROFILE_LABEL;
/// [`INTERACTIVE_TIER`], [`SERVING_TIER`] or [`BATCH_TIER`].
pub const TIER_LABEL: &str = "schoolbell.dev/tier";
pub const INTERACTIVE_TIER: &str = "interactive";
pub const SERVING_TIER: &str = "serving";
pub const BATCH_TIER: &str = "batch";
pub const MIN_RUNTIME_ANNOTATION: &str = "schoolbell.dev/min-runtime";
pub const GROUP_LABEL: &str = "schoolbell.dev/group";
pub const GROUP_SIZE_ANNOTATION: &str = "schoolbell.dev/group-size";
pub const USER_ANNOTATION: &str = "schoolbell.dev/user";
/// The user of a pod that has no [`USER_ANNOTATION`].
pub const HUB_USER_ANNOTATION: &str = "hub.jupyter.org/username";

/// On Schoolbell's own pods: [`PLACEHOLDER_ROLE`] or [`WARMER_ROLE`].
pub const ROLE_LABEL: &str = "schoolbell.dev/role";
pub const PLACEHOLDER_ROLE: &str = "placeholder";
pub const WARMER_ROLE: &str = "warmer";
pub const NODE_GROUP_LABEL: &str = "schoolbell.dev/node-group";
/// The selector and tolerations that a placeholder was made with. Its spec cannot say, as the API
/// server and other webhooks change that.
pub const REQUEST_ANNOTATION: &str = "schoolbell.dev/request";
/// On a placeholder that asks for a node: the budget that pays from the order on.
pub const PAYER_ANNOTATION: &str = "schoolbell.dev/payer";
/// When a placeholder or a warmer exits by itself.
pub const EXITS_AT_ANNOTATION: &str = "schoolbell.dev/exits-at";
/// On a warmer: the image as its course names it.
pub const IMAGE_ANNOTATION: &str = "schoolbell.dev/image";
/// The container that runs `schoolbell-hold`.
pub const HOLD_CONTAINER: &str = "hold";

// The operator sets these on a pod that it seats, and the admission policy keeps others from it.
pub const SEATED_AT_ANNOTATION: &str = "schoolbell.dev/seated-at";
/// See [`crate::terms`].
pub const TERMS_ANNOTATION: &str = "schoolbell.dev/terms";
/// The budget whose grants have taken over the paying since the pod was seated.
pub const GRANT_ANNOTATION: &str = "schoolbell.dev/grant";
pub const NODE_ANNOTATION: &str = "schoolbell.dev/node";
pub const GPU_MEMORY_ANNOTATION: &str = "schoolbell.dev/gpu-memory-mib";
/// Set if that is a hard limit. It is written as HAMi-core reads it, such as `5120m`.
pub const GPU_MEMORY_LIMIT_ANNOTATION: &str = "schoolbell.dev/gpu-memory-limit";
/// The init container that brings HAMi-core.
pub const LIMITER_CONTAINER: &str = "schoolbell-memory-limit";
/// Where HAMi-core expects to find itself.
pub const LIMITER_LIBRARY: &str = "/usr/local/vgpu/libvgpu.so";
/// When a class may need a notebook's seat.
pub const LEAVE_BY_ANNOTATION: &str = "schoolbell.dev/leave-by";
pub const EVICT_AT_ANNOTATION: &str = "schoolbell.dev/evict-at";
pub const EVICT_REASON_ANNOTATION: &str = "schoolbell.dev/evict-reason";
/// The cause and the way out, in sentences.
pub const EVICT_MESSAGE_ANNOTATION: &str = "schoolbell.dev/evict-message";
/// The reason of the event that says why a pod was stopped.
pub const EVICTED_EVENT: &str = "Evicted";

/// On a waiting pod, beside its condition. See [`crate::place`].
pub const PLACE_ANNOTATION: &str = "schoolbell.dev/place";
/// What only the operator may say of a pod.
pub const OWN_ANNOTATIONS: [&str; 10] = [
    SEATED_AT_ANNOTATION,
    TERMS_ANNOTATION,
    NODE_ANNOTATION,
    GPU_MEMORY_ANNOTATION,
    GPU_MEMORY_LIMIT_ANNOTATION,
    LEAVE_BY_ANNOTATION,
    EVICT_AT_ANNOTATION,
    EVICT_REASON_ANNOTATION,
    EVICT_MESSAGE_ANNOTATION,
    PLACE_ANNOTATION,
];

/// On a Job or other top owner that the operator has suspended and will resume: why it was preempted.
pub const PREEMPTED_ANNOTATION: &str = "schoolbell.dev/preempted";

/// On a CourseSchedule: each new value makes the operator fetch its feed at once.
pub const REFRESH_ANNOTATION: &str = "schoolbell.dev/refresh";
/// On the ConfigMap with a course's last good windows: that course's UID.
pub const CALENDAR_OF_LABEL: &str = "schoolbell.dev/calendar-of";

/// `"false"` keeps cluster-autoscaler from removing the pod's node.
pub const SAFE_TO_EVICT_ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
/// `"true"` keeps Karpenter from removing the pod's node.
pub const DO_NOT_DISRUPT_ANNOTATION: &str = "karpenter.sh/do-not-disrupt";

/// In the operator's namespace. The leader holds it.
pub const LEASE: &str = "schoolbell-operator";
/// The field manager of all that the operator writes.
pub const MANAGER: &str = "schoolbell";
pub const WEBHOOK_CONFIGURATION: &str = "schoolbell";

/// What a pod with no other budget charges to. It need not exist.
pub const DEFAULT_BUDGET: &str = "default";
