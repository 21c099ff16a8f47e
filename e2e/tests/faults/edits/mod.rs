//! A spec that is changed must come to what a fresh install of the new spec does.

mod outcome;
mod world;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures::future::try_join_all;
use jiff::Timestamp;
use kube::CustomResourceExt;
use libtest_mimic::Trial;
use schoolbell_crds::{Budget, CourseSchedule, GpuPool};
use schoolbell_e2e::checks::all_is_in_order;
use schoolbell_e2e::{Cluster, Options, wait};
use serde::Deserialize;
use serde_json::{Value, json};

use self::outcome::differences;
use self::world::{Setting, World};

/// Each has two worlds, and they share a cluster.
const CHANGES_A_RUN: usize = 10;
/// Longer than the operator holds back a condition, or a budget's figures.
const REST: Duration = Duration::from_secs(11);

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    field: String,
    to: Value,
    #[serde(default)]
    given: BTreeMap<String, Value>,
    /// Why it shows in nothing that is compared.
    silent: Option<String>,
}

pub fn trials() -> Result<Vec<Trial>> {
    let changes: Vec<Change> = serde_saphyr::from_str(include_str!("changes.yaml"))?;
    every_field_is_changed(&changes)?;
    let trials = changes.chunks(CHANGES_A_RUN).map(|changes| {
        let (name, changes) = (
            format!("edits::from_{}", changes[0].field),
            changes.to_vec(),
        );
        let options = Options {
            helm_values: vec!["calendars.allowedHosts={127.0.0.1}".into()],
            ..Options::default()
        };
        Trial::test(name, move || {
            Ok(crate::run(options, async |it| compare(it, &changes).await)?)
        })
    });
    Ok(trials.collect())
}

fn every_field_is_changed(changes: &[Change]) -> Result<()> {
    fn add_leaves(schema: &Value, path: String, leaves: &mut BTreeSet<String>) {
        let fields =
            (schema["properties"].as_object()).or(schema["items"]["properties"].as_object());
        for (name, field) in fields.into_iter().flatten() {
            add_leaves(field, format!("{path}/{name}"), leaves);
        }
        leaves.extend(fields.is_none().then_some(path));
    }
    let mut leaves = BTreeSet::new();
    for (kind, crd) in [
        ("pool", GpuPool::crd()),
        ("course", CourseSchedule::crd()),
        ("budget", Budget::crd()),
    ] {
        let schema = &json!(crd.spec.versions[0].schema)["openAPIV3Schema"];
        add_leaves(&schema["properties"]["spec"], kind.into(), &mut leaves);
    }
    for change in changes {
        leaves.remove(&change.field.replace("/0", "").replace("/1", ""));
    }
    ensure!(leaves.is_empty(), "changes.yaml lacks {leaves:?}");
    Ok(())
}

async fn compare(cluster: &Cluster, changes: &[Change]) -> Result<()> {
    let setting = &Setting::on(cluster).await?;
    let pairs = changes.iter().enumerate().map(async |(number, change)| {
        let given: Vec<_> = change.given.clone().into_iter().collect();
        let after = [
            given.clone(),
            vec![(change.field.clone(), change.to.clone())],
        ]
        .concat();
        let edited = World::create(setting, format!("edited{number}"), &given).await?;
        let fresh = World::create(setting, format!("fresh{number}"), &after).await?;
        anyhow::Ok((change, after, edited, fresh))
    });
    let pairs = try_join_all(pairs).await?;
    come_to_rest(cluster).await?;
    let before = try_join_all(pairs.iter().map(|(.., edited, _)| outcome::of(edited))).await?;
    come_to_rest(cluster).await?;
    try_join_all((pairs.iter()).map(|(_, after, edited, _)| edited.apply(after))).await?;
    come_to_rest(cluster).await?;

    let findings = (pairs.iter().zip(before)).map(async |((change, _, edited, fresh), before)| {
        let (edited, fresh) = tokio::try_join!(outcome::of(edited), outcome::of(fresh))?;
        let mut findings = differences(&edited, &fresh);
        if differences(&before, &fresh).is_empty() && change.silent.is_none() {
            findings.push("it changes nothing, so the comparison shows nothing".into());
        }
        let about = |finding| format!("{}: {finding}", change.field);
        anyhow::Ok(findings.into_iter().map(about).collect::<Vec<_>>())
    });
    let findings = try_join_all(findings).await?.concat();
    ensure!(findings.is_empty(), "\n{}", findings.join("\n"));
    Ok(())
}

/// Budgets and the ledger never rest, as nodes are being paid for.
async fn come_to_rest(cluster: &Cluster) -> Result<()> {
    all_is_in_order(cluster).await?;
    wait::within(Duration::from_mins(3), "rest", async || {
        let mut writes = cluster.writes()?;
        writes.retain(|it| !["leases", "usagerecords", "budgets"].contains(&&*it.resource));
        let last = writes.last().context("nothing was written")?;
        ensure!(last.at + REST <= Timestamp::now(), "{last:?}");
        Ok(())
    })
    .await
}
