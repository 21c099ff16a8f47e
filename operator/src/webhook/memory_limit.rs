//! Has HAMi-core preloaded in a pod's GPU containers, if the seat that it gets has a memory limit.

use std::path::Path;

use k8s_openapi::api::core::v1::{
    Capabilities, Container, EmptyDirVolumeSource, EnvVar, PodSpec, ResourceRequirements,
    SeccompProfile, SecurityContext, Volume, VolumeMount,
};
use schoolbell_crds::names::{GPU_MEMORY_LIMIT_ANNOTATION, LIMITER_CONTAINER, LIMITER_LIBRARY};

use super::{
    gpu::asks_for_gpu,
    variables::{from_annotation, variable},
};

const LIMIT: &str = "CUDA_DEVICE_MEMORY_LIMIT";
const CAPABILITIES: &str = "NVIDIA_DRIVER_CAPABILITIES";
const LOG_LEVEL: &str = "LIBCUDA_LOG_LEVEL";
const LIBRARY_VOLUME: &str = "schoolbell-limiter";
const STATE_VOLUME: &str = "schoolbell-limiter-state";
const LIBRARY_FOLDER: &str = "/usr/local/vgpu";
/// Older versions keep a lock here, whatever they are told.
const STATE_FOLDER: &str = "/tmp/vgpulock";
const PRELOAD: &str = "/etc/ld.so.preload";
/// The library takes variables from this file.
const OVERRIDES: &str = "/overrideEnv";
const NOBODY: i64 = 65532;

/// A missing library would limit nothing in silence, so this fails instead. On a seat with no limit it loads nothing.
const COPY: &str = r#"cd /usr/local/vgpu && : > ld.so.preload && if [ -n "$LIMIT" ]; then cp /k8s-vgpu/lib/nvidia/libvgpu.so* libvgpu.so && echo /usr/local/vgpu/libvgpu.so > ld.so.preload; fi"#;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error(
        "container {0} sets {1}, which would change the limit on its GPU memory. Remove that variable, or use a profile with another gpuMemoryPerSeat"
    )]
    Variable(String, String),
    #[error(
        "container {0} mounts a volume at {1}, which would hide or change the limit on its GPU memory. Mount it elsewhere"
    )]
    Mount(String, String),
    #[error(
        "container {0} sets {CAPABILITIES} without compute and utility. No program could then start, as the library that limits its GPU memory needs both. Add them"
    )]
    Capabilities(String),
}

fn variables() -> [EnvVar; 4] {
    [
        from_annotation(LIMIT, GPU_MEMORY_LIMIT_ANNOTATION),
        // These outrank the first, so an image's own must not show through.
        from_annotation("CUDA_DEVICE_MEMORY_LIMIT_0", GPU_MEMORY_LIMIT_ANNOTATION),
        variable("CUDA_REDIRECT", LIMITER_LIBRARY),
        // All the seat's processes count in this file. It remembers its limit, so it goes with the pod.
        variable(
            "CUDA_DEVICE_MEMORY_SHARED_CACHE",
            &format!("{STATE_FOLDER}/cudevshr.cache"),
        ),
    ]
}

fn mount(volume: &str, path: &str) -> VolumeMount {
    VolumeMount {
        name: volume.into(),
        mount_path: path.into(),
        ..VolumeMount::default()
    }
}

fn mounts() -> [VolumeMount; 3] {
    let library = |path| VolumeMount {
        read_only: Some(true),
        ..mount(LIBRARY_VOLUME, path)
    };
    // Unlike LD_PRELOAD, this leaves the image's own in place.
    let preload = VolumeMount {
        sub_path: Some("ld.so.preload".into()),
        ..library(PRELOAD)
    };
    [
        library(LIBRARY_FOLDER),
        preload,
        mount(STATE_VOLUME, STATE_FOLDER),
    ]
}

/// `None` for a pod that can get no limited seat. What [`add`] has done passes.
pub fn check(spec: Option<&PodSpec>) -> Result<(), Refusal> {
    let all = (spec.into_iter()).flat_map(|it| {
        it.containers
            .iter()
            .chain(it.init_containers.iter().flatten())
    });
    let (our_variables, our_mounts) = (variables(), mounts());
    for container in all.filter(|it| asks_for_gpu(it)) {
        let name = || container.name.clone();
        for it in (container.env.iter().flatten()).filter(|it| !our_variables.contains(it)) {
            if it.name.starts_with(LIMIT) || our_variables.iter().any(|ours| ours.name == it.name) {
                return Err(Refusal::Variable(name(), it.name.clone()));
            }
            if it.name == CAPABILITIES && it.value.as_deref().is_some_and(lacks_libraries) {
                return Err(Refusal::Capabilities(name()));
            }
        }
        let is_in_the_way = |it: &&VolumeMount| {
            let mut ours = [LIBRARY_FOLDER, STATE_FOLDER, PRELOAD, OVERRIDES].into_iter();
            !our_mounts.contains(it) && ours.any(|path| Path::new(&it.mount_path).starts_with(path))
        };
        if let Some(it) = container.volume_mounts.iter().flatten().find(is_in_the_way) {
            return Err(Refusal::Mount(name(), it.mount_path.clone()));
        }
    }
    Ok(())
}

fn lacks_libraries(capabilities: &str) -> bool {
    let has = |name| capabilities.split(',').any(|it| it.trim() == name);
    !(capabilities.is_empty() || has("all") || (has("compute") && has("utility")))
}

/// Applying it twice changes no more than once.
pub fn add(spec: &mut PodSpec, image: &str) {
    let pod_user = spec.security_context.as_ref().and_then(|it| it.run_as_user);
    let inits = spec.init_containers.get_or_insert_default();
    let mut copier = None;
    for container in (spec.containers.iter_mut().chain(&mut *inits)).filter(|it| asks_for_gpu(it)) {
        copier.get_or_insert_with(|| copier_for(container, pod_user, image));
        let env = container.env.get_or_insert_default();
        // It would else log at the start of every program.
        for variable in variables().into_iter().chain([variable(LOG_LEVEL, "0")]) {
            if env.iter().all(|it| it.name != variable.name) {
                env.push(variable);
            }
        }
        let present = container.volume_mounts.get_or_insert_default();
        for mount in mounts() {
            if !present.contains(&mount) {
                present.push(mount);
            }
        }
    }
    let Some(copier) = copier else { return };
    // Another webhook may have changed ours since, as to a mirror's image.
    if !inits
        .iter()
        .any(|it| it.name == copier.name && it.command == copier.command)
    {
        inits.retain(|it| it.name != copier.name);
        inits.insert(0, copier);
    }
    let volumes = spec.volumes.get_or_insert_default();
    for name in [LIBRARY_VOLUME, STATE_VOLUME] {
        if volumes
            .iter()
            .all(|it| it.name != name || it.empty_dir.is_none())
        {
            volumes.retain(|it| it.name != name);
            volumes.push(Volume {
                name: name.into(),
                empty_dir: Some(EmptyDirVolumeSource::default()),
                ..Volume::default()
            });
        }
    }
}

/// It has the GPU container's user, CPU and memory. So it passes the same quotas and policies, and adds nothing to the pod's needs.
fn copier_for(container: &Container, pod_user: Option<i64>, image: &str) -> Container {
    let asked = container.resources.clone().unwrap_or_default();
    let [requests, limits] = [asked.requests, asked.limits].map(|all| {
        let mut all = all?;
        all.retain(|name, _| ["cpu", "memory", "ephemeral-storage"].contains(&name.as_str()));
        Some(all)
    });
    let theirs = container.security_context.clone().unwrap_or_default();
    Container {
        name: LIMITER_CONTAINER.into(),
        image: Some(image.into()),
        command: Some(["/bin/sh", "-c", COPY].map(String::from).into()),
        // HAMi's image asks for every GPU of the node.
        env: Some(vec![
            variable("NVIDIA_VISIBLE_DEVICES", "void"),
            from_annotation("LIMIT", GPU_MEMORY_LIMIT_ANNOTATION),
        ]),
        resources: Some(ResourceRequirements {
            requests,
            limits,
            claims: None,
        }),
        volume_mounts: Some(vec![mount(LIBRARY_VOLUME, LIBRARY_FOLDER)]),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        security_context: Some(SecurityContext {
            run_as_non_root: Some(true),
            run_as_user: theirs
                .run_as_user
                .or(pod_user)
                .filter(|it| *it != 0)
                .or(Some(NOBODY)),
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities {
                drop: Some(vec!["ALL".into()]),
                add: None,
            }),
            seccomp_profile: Some(SeccompProfile {
                type_: "RuntimeDefault".into(),
                localhost_profile: None,
            }),
            ..SecurityContext::default()
        }),
        ..Container::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn spec(mut notebook: Value) -> PodSpec {
        notebook["name"] = json!("notebook");
        notebook["resources"] = json!({"limits": {"nvidia.com/gpu": "1", "memory": "4Gi"}});
        let proxy = json!({"name": "proxy", "env": [{"name": LIMIT, "value": "1g"}]});
        let spec = json!({"initContainers": [{"name": "clone"}], "containers": [notebook, proxy]});
        serde_json::from_value(spec).unwrap()
    }

    #[test]
    fn only_a_gpu_container_is_changed_and_only_once() {
        let own = json!({"name": "LD_PRELOAD", "value": "libtcmalloc.so"});
        let before = spec(json!({"env": [own], "securityContext": {"runAsUser": 1000}}));
        let mut once = before.clone();
        add(&mut once, "hami");
        let pod = json!(once);
        assert_eq!(pod["containers"][0]["env"][0], own);
        assert_eq!(once.containers[1], before.containers[1]);
        assert_eq!(pod["initContainers"][1], json!({"name": "clone"}));
        let copier = &pod["initContainers"][0];
        assert_eq!(copier["resources"], json!({"limits": {"memory": "4Gi"}}));
        assert_eq!(copier["securityContext"]["runAsUser"], 1000);

        assert_eq!(check(Some(&once)), Ok(()));
        let mut twice = once.clone();
        add(&mut twice, "mirror/hami");
        assert_eq!(twice, once);
    }

    #[test]
    fn what_would_lift_the_limit_or_stop_every_program_is_refused() {
        let setting = |name, value| {
            check(Some(&spec(
                json!({"env": [{"name": name, "value": value}]}),
            )))
        };
        for name in [
            LIMIT,
            "CUDA_DEVICE_MEMORY_LIMIT_3",
            "CUDA_REDIRECT",
            "CUDA_DEVICE_MEMORY_SHARED_CACHE",
        ] {
            assert_eq!(
                setting(name, ""),
                Err(Refusal::Variable("notebook".into(), name.into()))
            );
        }
        let allowed = ["all", "utility, compute,video", "compute", "graphics"]
            .map(|it| setting(CAPABILITIES, it).is_ok());
        assert_eq!(allowed, [true, true, false, false]);

        let mounting = |path| {
            check(Some(&spec(
                json!({"volumeMounts": [{"name": "x", "mountPath": path}]}),
            )))
            .is_ok()
        };
        let hiding = [
            PRELOAD,
            "/usr/local/vgpu/",
            LIMITER_LIBRARY,
            "/tmp//vgpulock",
            OVERRIDES,
        ];
        assert_eq!(hiding.map(mounting), [false; 5]);
        assert_eq!(["/tmp", "/usr/local/vgpu-tools"].map(mounting), [true; 2]);
    }
}
