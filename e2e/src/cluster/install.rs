//! Installing the chart with Helm, and making sure that what it installed acts.

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams, PostParams};
use kube::runtime::wait::{Condition, conditions::is_crd_established};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::access::{Access, service_account_token};
use super::sandbox::Sandbox;
use super::{IMAGE, NAMESPACE, Operator, Options, checkout};
use crate::cloud::GPU;
use crate::wait;

/// A namespace that is there anyway, since a deleted one would linger.
const PROBE_NAMESPACE: &str = "kube-public";
const PROBE: &str = "probe";
/// Somebody who may patch pods in any namespace, and is no administrator.
const PROBE_USER: &str = "system:serviceaccount:kube-system:job-controller";

/// Installs the chart after the kinds that it is to find, and gives each replica the kubeconfig of its service account.
pub(super) async fn chart(
    sandbox: &Sandbox,
    access: &Access,
    admin: &Client,
    webhook_port: u16,
    options: &Options,
) -> Result<()> {
    for manifests in &options.installed {
        for verb in [&["apply"][..], &["wait", "--for=condition=Established"]] {
            let mut kubectl = sandbox.command("kubectl");
            sandbox
                .output(kubectl.args(verb).args(["-f", "-"]), manifests)
                .await?;
        }
    }
    // With a URL the chart runs no pods, and so needs no image.
    let mut webhook = vec![format!(
        "webhook.url=https://127.0.0.1:{webhook_port}/admit"
    )];
    if !options.own_certificates {
        webhook.push(format!("webhook.caBundle={}", access.ca_bundle()));
    }
    let mut helm = sandbox.command("helm");
    helm.args([
        "install",
        "schoolbell",
        "--namespace",
        NAMESPACE,
        "--create-namespace",
    ])
    .arg(checkout().join("charts/schoolbell"))
    .args(
        webhook
            .iter()
            .chain(&options.helm_values)
            .flat_map(|value| ["--set", value]),
    );
    sandbox
        .output(&mut helm, "")
        .await
        .context("Helm cannot install the chart")?;

    let definitions = Api::<CustomResourceDefinition>::all(admin.clone());
    wait::until("the CRDs", async || {
        for definition in definitions.list(&ListParams::default()).await? {
            let is_established = is_crd_established().matches_object(Some(&definition));
            ensure!(
                is_established,
                "{} is not established",
                definition.name_any()
            );
        }
        Ok(())
    })
    .await?;

    let token = service_account_token(admin, "schoolbell-operator", None).await?;
    (0..=options.standbys).try_for_each(|index| {
        let file = format!("{}.kubeconfig", Operator::name_of(index));
        access.write_kubeconfig(&sandbox.dir().join(file), &token)
    })
}

/// The environment that the chart has for the operator, which a kubelet would give it by `envFrom`.
pub(super) async fn environment(admin: &Client) -> Result<Vec<(String, String)>> {
    let maps = Api::<ConfigMap>::namespaced(admin.clone(), NAMESPACE);
    let settings = maps.get("schoolbell-calendar-settings").await?;
    Ok(settings.data.into_iter().flatten().collect())
}

/// The API server takes up a webhook or a policy some time after it is stored. So a GPU pod is
/// created until it gets the gate, and its gate is tried until that is refused.
pub(super) async fn await_admission(access: &Access, admin: &Client) -> Result<()> {
    let namespaces = Api::<Namespace>::all(admin.clone());
    let join = async |pool: Option<&str>| {
        let label = Patch::Merge(json!({"metadata": {"labels": {"schoolbell.dev/pool": pool}}}));
        namespaces
            .patch(PROBE_NAMESPACE, &PatchParams::default(), &label)
            .await
    };
    wait::until(PROBE_NAMESPACE, async || Ok(join(Some(PROBE)).await?)).await?;

    let pods = Api::<Pod>::namespaced(admin.clone(), PROBE_NAMESPACE);
    let pod = serde_json::from_value(json!({
        "metadata": {"name": PROBE},
        "spec": {"containers": [{"name": PROBE, "image": IMAGE, "resources": {"limits": {GPU: "1"}}}]},
    }))?;
    wait::until("the webhook", async || {
        let trial = pods
            .create(
                &PostParams {
                    dry_run: true,
                    field_manager: None,
                },
                &pod,
            )
            .await?;
        trial
            .spec
            .and_then(|spec| spec.scheduling_gates)
            .context("a GPU pod gets no gate")
    })
    .await?;

    pods.create(&PostParams::default(), &pod).await?;
    let as_other = Api::<Pod>::namespaced(access.client_as(PROBE_USER)?, PROBE_NAMESPACE);
    let lift = Patch::Merge(json!({"spec": {"schedulingGates": null}}));
    wait::until("the admission policy", async || {
        match as_other
            .patch(PROBE, &PatchParams::default().dry_run(), &lift)
            .await
        {
            Err(error) if error.to_string().contains("ValidatingAdmissionPolicy") => Ok(()),
            Err(error) => Err(error.into()),
            Ok(_) => bail!("anyone may lift the gate"),
        }
    })
    .await?;

    pods.delete(PROBE, &DeleteParams::default()).await?;
    join(None).await?;
    Ok(())
}
