//! The installs in `examples/installs`. A scenario applies their pools to a real API server.

use std::fs;

use anyhow::{Context, Result};
use schoolbell_e2e::cluster::checkout;
use schoolbell_e2e::cluster::tools::tool;
use serde_json::Value;

use crate::{documents, find, render, run};

pub fn read(path: &str) -> Result<Vec<Value>> {
    let path = checkout().join("examples/installs").join(path);
    documents(&fs::read_to_string(path)?)
}

#[tokio::test]
async fn each_site_with_a_pool_has_an_agent_to_measure_it() -> Result<()> {
    for site in ["campus", "eks-karpenter", "gke"] {
        let objects = render(&read(&format!("{site}/values.yaml"))?[0]).await?;
        find(&objects, "DaemonSet").context(site)?;
    }
    Ok(())
}

#[test]
fn karpenter_can_make_each_node_that_the_pool_asks_for() -> Result<()> {
    let (pool, karpenter) = (
        read("eks-karpenter/pool.yaml")?,
        read("eks-karpenter/node-pool.yaml")?,
    );
    let template = &find(&karpenter, "NodePool")?["spec"]["template"]["spec"];
    let requirements = template["requirements"].as_array().context("none")?;
    let key = "node.kubernetes.io/instance-type";
    let allowed = requirements.iter().find(|it| it["key"] == key);

    let groups = find(&pool, "GpuPool")?["spec"]["nodeGroups"].as_array();
    let asked = (groups.into_iter().flatten()).map(|group| group["nodeSelector"][key].clone());
    assert_eq!(allowed.context(key)?["values"], asked.collect::<Value>());
    Ok(())
}

#[tokio::test]
async fn the_flux_layout_builds_and_its_values_render() -> Result<()> {
    let kubectl = tool("kubectl").await?;
    let mut objects = Vec::new();
    for step in read("flux/cluster/schoolbell.yaml")? {
        let path = step["spec"]["path"].as_str().context("no path")?;
        let folder = format!("examples/installs/flux/{path}");
        objects.extend(documents(&run(&kubectl, &["kustomize", &folder]).await?)?);
    }
    let release = &find(&objects, "HelmRelease")?["spec"];

    assert_eq!(
        release["chart"]["spec"]["version"],
        env!("CARGO_PKG_VERSION")
    );
    find(&render(&release["values"]).await?, "Deployment")?;
    find(&objects, "GpuPool").map(drop)
}
