//! Each platform's example values, against that platform's rules as its source or manual gives them.

use anyhow::{Context, Result};
use schoolbell_e2e::prerequisites::{is_on_path, leave_out};
use serde_json::{Value, json};

use crate::examples::read;
use crate::{documents, find, helm, render, run};

async fn install(site: &str) -> Result<Vec<Value>> {
    render(&read(&format!("{site}/values.yaml"))?[0]).await
}

fn pod<'a>(objects: &'a [Value], kind: &str) -> Result<&'a Value> {
    Ok(&find(objects, kind)?["spec"]["template"]["spec"])
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let mut items = list.as_array().into_iter().flatten();
    items.find(|it| it["name"] == name).unwrap_or(&Value::Null)
}

fn variable<'a>(pod: &'a Value, name: &str) -> &'a Value {
    &named(&pod["containers"][0]["env"], name)["value"]
}

#[tokio::test]
async fn a_private_gke_control_plane_can_dial_the_webhook() -> Result<()> {
    for objects in [render(&json!({})).await?, install("gke").await?] {
        let operator = pod(&objects, "Deployment")?;
        let port = named(&operator["containers"][0]["ports"], "webhook");

        assert_eq!(port["containerPort"], 10250);
        assert_eq!(
            variable(operator, "SCHOOLBELL_WEBHOOK_ADDRESS"),
            "0.0.0.0:10250"
        );
    }
    Ok(())
}

#[tokio::test]
async fn on_gke_the_agent_reaches_the_driver_as_googles_plugin_does() -> Result<()> {
    let objects = install("gke").await?;
    let agent = pod(&objects, "DaemonSet")?;
    let container = &agent["containers"][0];
    let mounted_at = |host: &str| {
        let mut volumes = agent["volumes"].as_array()?.iter();
        let volume = volumes.find(|it| it["hostPath"]["path"] == host)?;
        named(&container["volumeMounts"], volume["name"].as_str()?)["mountPath"].as_str()
    };
    let driver = mounted_at("/home/kubernetes/bin/nvidia").context("no driver")?;

    assert_eq!(agent["runtimeClassName"], Value::Null);
    assert_eq!(container["securityContext"]["privileged"], true);
    // The API server refuses `false` beside `privileged`.
    assert_ne!(
        container["securityContext"]["allowPrivilegeEscalation"],
        false
    );
    assert_eq!(mounted_at("/dev"), Some("/dev"));
    assert_eq!(
        *variable(agent, "LD_LIBRARY_PATH"),
        format!("{driver}/lib64")
    );
    Ok(())
}

#[tokio::test]
async fn on_amazon_linux_the_images_own_driver_and_runtime_are_used() -> Result<()> {
    let objects = install("eks-karpenter").await?;
    let agent = pod(&objects, "DaemonSet")?;
    let nvidia = &read("eks-karpenter/gpu-operator.yaml")?[0];

    assert_eq!(nvidia["driver"]["enabled"], false);
    assert_eq!(nvidia["toolkit"]["enabled"], false);
    assert_eq!(agent["runtimeClassName"], Value::Null);
    assert_eq!(variable(agent, "LD_LIBRARY_PATH"), "/usr/lib64");
    // In jit-cdi mode nothing else gives it the MIG monitor's device.
    assert_eq!(
        agent["containers"][0]["securityContext"]["privileged"],
        true
    );
    Ok(())
}

#[tokio::test]
async fn with_nri_the_agent_asks_for_management_devices_by_annotation() -> Result<()> {
    let objects = install("nri").await?;
    let template = &find(&objects, "DaemonSet")?["spec"]["template"];
    let container = template["spec"]["containers"][0]["name"].as_str();
    let key = format!("nvidia.cdi.k8s.io/container.{}", container.context("name")?);
    let toolkit = &read("nri/gpu-operator.yaml")?[0]["toolkit"]["env"];

    assert_eq!(template["spec"]["runtimeClassName"], Value::Null);
    assert_eq!(
        template["metadata"]["annotations"][key],
        "management.nvidia.com/gpu=all"
    );
    assert_eq!(
        named(toolkit, "NRI_MANAGEMENT_CDI_DEVICE_NAMESPACES")["value"],
        "schoolbell-system"
    );
    Ok(())
}

#[tokio::test]
async fn aks_is_told_to_leave_the_webhooks_selectors_alone() -> Result<()> {
    let more = json!({"webhook": {"certManager": {"enabled": true}, "annotations": {"a": "b"}}});
    for objects in [install("aks").await?, render(&more).await?] {
        let webhook = &find(&objects, "MutatingWebhookConfiguration")?["metadata"];
        assert_eq!(
            webhook["annotations"]["admissions.enforcer/disabled"],
            "true"
        );
    }
    Ok(())
}

#[tokio::test]
async fn on_openshift_each_pod_fits_a_constraint() -> Result<()> {
    let found = helm(
        &["template", "--api-versions=security.openshift.io/v1"],
        &json!({}),
    )
    .await?;
    for objects in [install("openshift").await?, documents(&found)?] {
        // restricted-v2 gives a user and a group from the namespace's range, and refuses any other.
        for kind in ["Deployment", "Job"] {
            assert_eq!(
                pod(&objects, kind)?["securityContext"],
                json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}})
            );
        }
        let agent = pod(&objects, "DaemonSet")?;
        let asked = &agent["containers"][0]["securityContext"];
        let granted = find(&objects, "SecurityContextConstraints")?;
        let account = agent["serviceAccountName"].as_str().context("account")?;
        let is_root = agent["securityContext"]["runAsUser"] == 0;

        assert_eq!(
            granted["users"],
            json!([format!("system:serviceaccount:bell:{account}")])
        );
        assert_eq!(granted["allowHostPID"], agent["hostPID"]);
        assert_eq!(granted["allowPrivilegedContainer"], asked["privileged"]);
        assert_eq!(granted["runAsUser"]["type"] == "RunAsAny", is_root);
        if asked["privileged"] == false {
            assert_eq!(granted["allowedCapabilities"], asked["capabilities"]["add"]);
        }
    }
    assert!(find(&render(&json!({})).await?, "SecurityContextConstraints").is_err());
    Ok(())
}

#[tokio::test]
async fn argo_cd_has_a_hook_to_run_when_the_application_is_deleted() -> Result<()> {
    let applications = read("argocd/applications.yaml")?;
    let source = &applications[0]["spec"]["source"];
    let objects = render(&source["helm"]["valuesObject"]).await?;

    assert_eq!(source["targetRevision"], env!("CARGO_PKG_VERSION"));
    assert_eq!(
        applications[0]["metadata"]["finalizers"],
        json!(["resources-finalizer.argocd.argoproj.io"])
    );
    assert_eq!(
        find(&objects, "Job")?["metadata"]["annotations"]["helm.sh/hook"],
        "pre-delete"
    );
    Ok(())
}

/// Argo CD runs these in an implementation of Lua 5.1.
#[tokio::test]
async fn argo_cds_health_checks_follow_the_conditions() -> Result<()> {
    if !is_on_path("lua5.1") {
        return leave_out("Argo CD's health checks", "lua5.1 is not installed");
    }
    let scripts = &read("argocd/health.yaml")?[0]["data"];
    let seen = |conditions: &[(&str, &str)]| {
        let each = conditions.iter().map(|(kind, status)| {
            format!("{{type = '{kind}', status = '{status}', message = 'of {kind}'}}")
        });
        let listed = each.collect::<Vec<_>>().join(", ");
        format!("{{observedGeneration = 2, conditions = {{{listed}}}}}")
    };
    let unread = "Progressing: Schoolbell has yet to read this spec.";
    let ready = seen(&[("Ready", "True"), ("SeatsReady", "False")]);
    let stalled = seen(&[("Ready", "False"), ("Stalled", "True")]);
    let loading = seen(&[("Ready", "False"), ("Reconciling", "True")]);
    for kind in ["GpuPool", "CourseSchedule", "Budget"] {
        let key = format!("resource.customizations.health.schoolbell.dev_{kind}");
        let script = scripts[&key].as_str().context(key)?;
        for (generation, status, health) in [
            (1, "nil", unread),
            (3, &ready, unread),
            (2, &ready, "Healthy: of Ready"),
            (2, &stalled, "Degraded: of Stalled"),
            (2, &loading, "Progressing: of Ready"),
        ] {
            let program = format!(
                "obj = {{metadata = {{generation = {generation}}}, status = {status}}}
                 local health = (function() {script} end)()
                 io.write(health.status, ': ', health.message)"
            );
            assert_eq!(run("lua5.1", &["-e", &program]).await?, health, "{status}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn the_usual_values_reach_the_pods() -> Result<()> {
    let both = json!({"podLabels": {"team": "gpu", "app.kubernetes.io/name": "other"}, "priorityClassName": "ours"});
    let mut values = json!({
        "image": {"pullPolicy": "Always"},
        "podSecurityContext": {"runAsUser": 1000},
        "operator": both,
        "agent": both,
        "webhook": {"certManager": {"enabled": true}},
    });
    values["operator"]["extraVolumes"] = json!([{"name": "ca", "emptyDir": {}}]);
    values["operator"]["extraVolumeMounts"] = json!([{"name": "ca", "mountPath": "/ca"}]);
    let objects = render(&values).await?;

    for kind in ["Deployment", "DaemonSet", "Job"] {
        let template = &find(&objects, kind)?["spec"]["template"];
        let (labels, pod) = (&template["metadata"]["labels"], &template["spec"]);
        assert_eq!(pod["containers"][0]["imagePullPolicy"], "Always");
        assert_eq!(pod["securityContext"]["runAsUser"], 1000);
        assert_eq!(labels["team"], "gpu");
        assert_eq!(labels["app.kubernetes.io/name"], "schoolbell");
        assert!(kind == "Job" || pod["priorityClassName"] == "ours");
    }
    let operator = pod(&objects, "Deployment")?;
    assert_eq!(variable(operator, "SCHOOLBELL_IMAGE_PULL_POLICY"), "Always");
    for volume in ["tls", "ca"] {
        assert!(named(&operator["volumes"], volume).is_object());
        assert!(named(&operator["containers"][0]["volumeMounts"], volume).is_object());
    }
    Ok(())
}

#[tokio::test]
async fn the_agents_settings_are_left_to_it_unless_given() -> Result<()> {
    let own_path = json!([{"name": "LD_LIBRARY_PATH", "value": "/opt/nvidia"}]);
    for (agent, name, value) in [
        (json!({}), "SCHOOLBELL_IGNORED_XIDS", Value::Null),
        (
            json!({"ignoredXids": []}),
            "SCHOOLBELL_IGNORED_XIDS",
            json!(""),
        ),
        (
            json!({"ignoredXids": [13, 94]}),
            "SCHOOLBELL_IGNORED_XIDS",
            json!("13,94"),
        ),
        // Server-side apply refuses a variable that is there twice.
        (
            json!({"extraEnv": own_path}),
            "LD_LIBRARY_PATH",
            json!("/opt/nvidia"),
        ),
    ] {
        let objects = render(&json!({"agent": agent})).await?;
        assert_eq!(*variable(pod(&objects, "DaemonSet")?, name), value);
    }
    Ok(())
}

#[tokio::test]
async fn nodes_outside_the_pools_can_keep_their_own_plugin_configurations() -> Result<()> {
    let values = json!({"nvidia": {"extraConfigs": {"physics": "version: v1\n"}}});
    let objects = render(&values).await?;
    let is_the_plugins = |it: &&Value| it["metadata"]["name"] == "schoolbell-device-plugin";
    let configs = &objects.iter().find(is_the_plugins).context("none")?["data"];
    let mixed = documents(configs["schoolbell-mixed"].as_str().context("no key")?)?;

    assert_eq!(configs["physics"], "version: v1\n");
    assert_eq!(mixed[0]["flags"]["migStrategy"], "mixed");
    Ok(())
}
