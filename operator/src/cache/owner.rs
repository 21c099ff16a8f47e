//! What the operator keeps of a Job, or of another owner of batch pods.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::{ResourceExt, core::DynamicObject};
use schoolbell_crds::{
    names::{GROUP_LABEL, MANAGER, PREEMPTED_ANNOTATION},
    owners::{JOBSET_PART_LABEL, OwnerKind, Part, Role, condition},
};
use schoolbell_planner::{JobId, ObjectName};

use super::store::version_of;

#[derive(Debug, PartialEq)]
pub struct OwnerFacts {
    pub kind: &'static OwnerKind,
    pub id: JobId,
    pub controller: Option<Controller>,
    pub parts: Vec<Part>,
    /// Which part of its JobSet it is.
    pub part: Option<String>,
    /// The group that a Job's pods are labelled with.
    pub group: Option<String>,
    pub created: Timestamp,
    pub completed: Option<Timestamp>,
    pub can_be_suspended: bool,
    /// Set while the operator has it suspended.
    pub preempted: Option<Preempted>,
}

#[derive(Debug, PartialEq)]
pub struct Preempted {
    pub version: u64,
    /// Its controller has disowned its pods, so that their end counts for nothing.
    pub has_stopped: bool,
}

/// An object's controller, if that is of a kind that is known.
#[derive(Debug, PartialEq)]
pub struct Controller {
    pub kind: &'static OwnerKind,
    pub name: String,
    pub uid: String,
}

impl Controller {
    pub fn of(object: &ObjectMeta) -> Option<Self> {
        let mut owners = object.owner_references.iter().flatten();
        let owner = owners.find(|it| it.controller == Some(true))?;
        Some(Self {
            kind: OwnerKind::of(&owner.api_version, &owner.kind)?,
            name: owner.name.clone(),
            uid: owner.uid.clone(),
        })
    }
}

impl OwnerFacts {
    /// `None` for a Job with no GPU, of which a cluster may have very many.
    pub fn of(kind: &'static OwnerKind, object: &DynamicObject) -> Option<Self> {
        let (data, preempted) = (&object.data, Preempted::of(kind, object));
        let parts = (kind.parts)(data);
        if kind.role == Role::Job && parts.is_empty() && preempted.is_none() {
            return None;
        }
        let end = condition(data, "Complete").and_then(|it| it["lastTransitionTime"].as_str());
        let group = &data["spec"]["template"]["metadata"]["labels"][GROUP_LABEL];
        Some(Self {
            kind,
            id: JobId {
                name: ObjectName::new(object.namespace()?, object.name_any()),
                uid: object.uid()?.into(),
            },
            controller: Controller::of(&object.metadata),
            parts,
            part: object.labels().get(JOBSET_PART_LABEL).cloned(),
            group: (group.as_str().map(str::to_owned))
                .filter(|_| condition(data, "Failed").is_none()),
            created: object.creation_timestamp()?.0,
            completed: end.and_then(|it| it.parse().ok()),
            can_be_suspended: kind.can_be_suspended(data),
            preempted,
        })
    }
}

impl Preempted {
    /// The annotation alone would not do. It stays when an owner resumes the Job and suspends it
    /// again, and is copied with a manifest. The API server knows who set the switch.
    fn of(kind: &OwnerKind, object: &DynamicObject) -> Option<Self> {
        let others =
            (object.managed_fields().iter()).filter(|it| it.manager.as_deref() != Some(MANAGER));
        let is_ours = kind.is_suspended(&object.data)
            && object.annotations().contains_key(PREEMPTED_ANNOTATION)
            && !others
                .filter_map(|it| it.fields_v1.as_ref())
                .any(|it| kind.is_switched_by(&it.0));
        is_ours.then(|| Self {
            version: version_of(object),
            has_stopped: kind.has_stopped(&object.data),
        })
    }
}
