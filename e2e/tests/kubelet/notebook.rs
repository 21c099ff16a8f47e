//! Students' images, and the pods that run them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{LogParams, PostParams};
use schoolbell_e2e::cloud::GPU;
use schoolbell_e2e::cluster::checkout;
use schoolbell_e2e::cluster::real_node::RealNode;
use schoolbell_e2e::wait;
use serde_json::json;

pub const IMAGE_BYTES: u64 = 300 << 20;

/// An image of one program and random bytes, which neither compress nor share a layer.
pub async fn push_image(node: &RealNode, name: &str) -> Result<String> {
    let root = tempfile::tempdir_in("/run")?;
    let program = root.path().join("notebook");
    compile("notebook.c", &[], &program)?;
    add_libraries(root.path(), &program)?;
    let mut weights = File::create(root.path().join("weights"))?;
    io::copy(
        &mut File::open("/dev/urandom")?.take(IMAGE_BYTES),
        &mut weights,
    )?;
    node.push(root.path(), name, "/notebook").await
}

/// Laid out as HAMi's is, with this machine's shell and a stand-in for the library.
pub async fn push_limiter(node: &RealNode) -> Result<String> {
    let root = tempfile::tempdir_in("/run")?;
    let folder = root.path().join("k8s-vgpu/lib/nvidia");
    fs::create_dir_all(&folder)?;
    compile(
        "limiter.c",
        &["-shared", "-fPIC"],
        &folder.join("libvgpu.so.v1"),
    )?;
    for program in ["/bin/sh", "/bin/cp"] {
        add_file(root.path(), program)?;
        add_libraries(root.path(), Path::new(program))?;
    }
    node.push(root.path(), "hami:v1", "/bin/sh").await
}

fn compile(source: &str, flags: &[&str], output: &Path) -> Result<()> {
    let compiled = Command::new("cc")
        .args(flags)
        .args(["-Wall", "-Wextra", "-Werror", "-o"])
        .arg(output)
        .arg(checkout().join("e2e/tests/kubelet").join(source))
        .status()?;
    ensure!(compiled.success(), "{source} does not compile");
    Ok(())
}

fn add_libraries(root: &Path, program: &Path) -> Result<()> {
    let listed = String::from_utf8(Command::new("ldd").arg(program).output()?.stdout)?;
    let mut paths = listed.split_whitespace().filter(|it| it.starts_with('/'));
    paths.try_for_each(|it| add_file(root, it))
}

fn add_file(root: &Path, path: &str) -> Result<()> {
    let copy = root.join(path.trim_start_matches('/'));
    fs::create_dir_all(copy.parent().context("no folder")?)?;
    Ok(fs::copy(path, copy).map(drop)?)
}

pub fn pods(node: &RealNode) -> Api<Pod> {
    Api::namespaced(node.client(), "vision")
}

/// A student's pod, which passes the restricted Pod Security level.
pub fn pod(student: &str, image: &str) -> Result<Pod> {
    Ok(serde_json::from_value(json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {
            "name": student,
            "namespace": "vision",
            "labels": {"schoolbell.dev/course": "cs231"},
            "annotations": {"schoolbell.dev/user": student},
        },
        "spec": {
            "terminationGracePeriodSeconds": 1,
            "securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [{
                "name": "notebook",
                "image": image,
                "resources": {"limits": {GPU: "1"}},
                "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            }],
        },
    }))?)
}

/// What a notebook's program said of itself.
#[derive(Debug, PartialEq)]
pub struct Started {
    pub at: Timestamp,
    pub seat: String,
    /// What the preloaded library took its limit to be.
    pub limit: String,
    /// From the file that the webhook mounts.
    pub terms: String,
}

pub async fn started(node: &RealNode, student: &str) -> Result<Started> {
    said(node, student, "notebook").await
}

pub async fn said(node: &RealNode, student: &str, container: &str) -> Result<Started> {
    let of_it = LogParams {
        container: Some(container.into()),
        ..LogParams::default()
    };
    wait::until(&format!("the notebook of {student}"), async || {
        let log = pods(node).logs(student, &of_it).await?;
        let words: Vec<_> = log.splitn(4, ' ').collect();
        let [at, seat, limit, terms] = words.try_into().ok().context("it has not finished")?;
        Ok(Started {
            at: Timestamp::from_millisecond(at.parse()?)?,
            seat: seat.to_owned(),
            limit: limit.to_owned(),
            terms: terms.to_owned(),
        })
    })
    .await
}

/// Returns the time from asking for the pod to the first line of its program.
pub async fn start(node: &RealNode, student: &str, image: &str) -> Result<SignedDuration> {
    let pod = pod(student, image)?;
    let asked = Timestamp::now();
    pods(node).create(&PostParams::default(), &pod).await?;
    Ok(started(node, student).await?.at.duration_since(asked))
}

/// The kubelet's own word on where a pod's images came from.
pub async fn pulls(node: &RealNode, pod: &str) -> Result<String> {
    let events = format!(
        "kubectl get events -n vision --field-selector reason=Pulled,involvedObject.name={pod} \
         -o jsonpath={{.items[*].message}}"
    );
    wait::until(&format!("the events of {pod}"), async || {
        let messages = node.run(&events).await?;
        ensure!(!messages.is_empty(), "there are none");
        Ok(messages)
    })
    .await
}
