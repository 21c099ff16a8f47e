//! Every manifest in `examples/` and in the manual.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Context;
use kube::Api;
use schoolbell_e2e::campus::{Job, Student, join};
use schoolbell_e2e::cluster::checkout;
use schoolbell_e2e::{Options, manual};

use crate::tell;
use schoolbell_e2e::checks::all_is_in_order;

#[tokio::test]
async fn every_example_applies_and_its_pods_run() {
    tell(Options::default(), async |cluster| {
        let folder = checkout().join("examples");
        cluster
            .apply(&fs::read_to_string(folder.join("pool.yaml"))?)
            .await?;
        // Waits for the namespace's service account, without which no pod is taken.
        join(cluster, "vision", "teaching").await?;
        let files: BTreeSet<_> = fs::read_dir(&folder)?
            .flatten()
            .map(|file| file.path())
            .filter(|path| path.is_file())
            .collect();
        for file in files {
            cluster.apply(&fs::read_to_string(file)?).await?;
        }

        let kinds = "gpupools,courseschedules,budgets";
        cluster
            .kubectl(&[
                "wait",
                kinds,
                "--all",
                "-A",
                "--for=condition=Ready",
                "--timeout=90s",
            ])
            .await?;
        Student::new(cluster, Api::namespaced(cluster.client(), "vision"), "ada")
            .running()
            .await?;
        for (name, pods) in [("train", 1), ("ring", 2)] {
            Job::new(cluster, Api::namespaced(cluster.client(), "vision"), name)
                .started(pods)
                .await?;
        }
        all_is_in_order(cluster).await?;

        // The pools of other clouds, whose node groups this one does not have.
        for site in ["campus", "eks-karpenter", "flux/pools", "gke"] {
            let file = folder.join("installs").join(site).join("pool.yaml");
            cluster.apply(&fs::read_to_string(file)?).await?;
        }
        let ready = "wait gpupools --all --for=condition=Ready --timeout=90s";
        cluster
            .kubectl(&ready.split(' ').collect::<Vec<_>>())
            .await?;
        let plan = (cluster.command("kubectl-schoolbell"))
            .args(["plan", "-f"])
            .arg(folder)
            .output()
            .await?;
        assert!(plan.status.success(), "{plan:?}");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn every_manifest_in_the_manual_applies_and_is_accepted() {
    tell(Options::default(), async |cluster| {
        let read = |file| fs::read_to_string(checkout().join("examples").join(file));
        let campus = read("pool.yaml")? + "---\n" + &read("budgets.yaml")?;
        cluster.apply(&campus).await?;
        join(cluster, "vision", "teaching").await?;
        let (file, mut applied) = (cluster.dir().join("manifest.yaml"), 0);
        for page in manual::pages()? {
            for manifest in page.manifests() {
                cluster
                    .apply(manifest)
                    .await
                    .with_context(|| manifest.clone())?;
                applied += 1;
                // No feed is there to be read.
                let is_ours = |it: &&str| {
                    it.contains("apiVersion: schoolbell.dev/") && !it.contains("calendar:")
                };
                for ours in manifest.split("---\n").filter(is_ours) {
                    fs::write(&file, ours)?;
                    let wait = [
                        "wait",
                        "--for=condition=Ready",
                        "--timeout=90s",
                        "-f",
                        &file.to_string_lossy(),
                    ];
                    cluster
                        .kubectl(&wait)
                        .await
                        .with_context(|| ours.to_owned())?;
                }
            }
            if page.manifests().next().is_some() {
                cluster.apply(&campus).await?;
            }
        }
        assert!(applied > 0);
        Ok(())
    })
    .await;
}
