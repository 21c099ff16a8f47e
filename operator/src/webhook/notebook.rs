//! What only a notebook gets: the files from which the JupyterLab extension reads its seat.

use k8s_openapi::{
    api::core::v1::{
        DownwardAPIVolumeFile, DownwardAPIVolumeSource, ObjectFieldSelector, PodSpec, Volume,
        VolumeMount,
    },
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};
use schoolbell_crds::names;

use super::gpu::asks_for_gpu;
use crate::sessions;

const VOLUME: &str = "schoolbell-seat";
const FOLDER: &str = "/etc/schoolbell";
const SHOWN: [&str; 7] = [
    names::TERMS_ANNOTATION,
    names::SEATED_AT_ANNOTATION,
    names::GPU_MEMORY_ANNOTATION,
    names::LEAVE_BY_ANNOTATION,
    names::EVICT_AT_ANNOTATION,
    names::EVICT_REASON_ANNOTATION,
    names::EVICT_MESSAGE_ANNOTATION,
];

/// One of several replicas turns out to be none, but that is not known yet.
pub fn is_notebook(pod: &ObjectMeta) -> bool {
    let has_owner = pod
        .owner_references
        .as_ref()
        .is_some_and(|it| !it.is_empty());
    match pod.labels.as_ref().and_then(|it| it.get(names::TIER_LABEL)) {
        Some(tier) => {
            tier == names::INTERACTIVE_TIER && (!has_owner || sessions::replicator(pod).is_some())
        }
        None => {
            !has_owner
                || sessions::kubeflow_notebook(pod).is_some()
                || sessions::is_coder_workspace(pod)
        }
    }
}

/// An annotation that is not set is an empty file, which the kubelet fills in later.
pub fn mount_seat(spec: &mut PodSpec) {
    let volumes = spec.volumes.get_or_insert_default();
    if volumes.iter().all(|it| it.name != VOLUME) {
        volumes.push(Volume {
            name: VOLUME.into(),
            downward_api: Some(DownwardAPIVolumeSource {
                items: Some(SHOWN.map(file).into()),
                default_mode: None,
            }),
            ..Volume::default()
        });
    }
    for container in spec.containers.iter_mut().filter(|it| asks_for_gpu(it)) {
        let mounts = container.volume_mounts.get_or_insert_default();
        if mounts
            .iter()
            .all(|it| it.mount_path.trim_end_matches('/') != FOLDER)
        {
            mounts.push(VolumeMount {
                name: VOLUME.into(),
                mount_path: FOLDER.into(),
                read_only: Some(true),
                ..VolumeMount::default()
            });
        }
    }
}

fn file(annotation: &str) -> DownwardAPIVolumeFile {
    DownwardAPIVolumeFile {
        path: annotation.trim_start_matches("schoolbell.dev/").into(),
        field_ref: Some(ObjectFieldSelector {
            field_path: format!("metadata.annotations['{annotation}']"),
            api_version: None,
        }),
        ..DownwardAPIVolumeFile::default()
    }
}
