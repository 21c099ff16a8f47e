//! The chart, its examples and the release's files, checked with no cluster.

mod alerts;
mod examples;
mod manual;
mod platforms;
mod release;
mod rendering;
mod values;

use std::ffi::OsStr;

use anyhow::{Context, Result, ensure};
use schoolbell_e2e::cluster::checkout;
use schoolbell_e2e::cluster::tools::tool;
use serde_json::{Value, json};
use tokio::process::Command;

const REPOSITORY: &str = "image.repository=registry.example/schoolbell";

/// Runs a program in the checkout. If it fails, the error is what it said.
async fn run(program: impl AsRef<OsStr>, args: &[&str]) -> Result<String> {
    let mut command = Command::new(program);
    command.args(args).current_dir(checkout());
    let output = command.env("KUBECONFIG", "/dev/null").output().await?;
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    ensure!(output.status.success(), "{errors}{out}");
    Ok(out.into_owned())
}

/// Runs `helm VERB` on the chart with these values, and an image unless they name one.
async fn helm(verb: &[&str], values: &Value) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, values.to_string())?;
    let path = file.path().to_string_lossy();
    let mut args = vec!["--namespace=bell"];
    args.extend(verb);
    args.extend(["charts/schoolbell", "--values", &path]);
    if values["image"]["repository"].is_null() {
        args.extend(["--set", REPOSITORY]);
    }
    run(tool("helm").await?, &args).await
}

async fn render(values: &Value) -> Result<Vec<Value>> {
    documents(&helm(&["template"], values).await?)
}

fn documents(yaml: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(yaml)?)
}

fn find<'a>(objects: &'a [Value], kind: &str) -> Result<&'a Value> {
    let found = objects.iter().find(|object| object["kind"] == kind);
    found.with_context(|| format!("there is no {kind}"))
}

fn every_option() -> Value {
    let on = json!({"enabled": true});
    json!({
        "admission": {"allowedClaimTemplates": ["rdma"]},
        "imagePullSecrets": [{"name": "registry"}],
        "operator": {"nodeSelector": {"role": "system"}, "tolerations": [{"operator": "Exists"}]},
        "webhook": {"certManager": on},
        "calendars": {"secretNamespaces": ["vision"], "allowedHosts": ["lms.example"]},
        "nvidia": {"namespace": "gpu-operator"},
        "networkPolicy": {"enabled": true, "metricsFrom": [{"namespaceSelector": {}}], "dashboardFrom": [{"podSelector": {}}]},
        "currency": "€",
        "dashboard": {"service": true, "showNames": true, "hosts": ["gpus.campus.example"]},
        "monitoring": {"serviceMonitor": on, "prometheusRule": on, "dashboard": on},
    })
}
