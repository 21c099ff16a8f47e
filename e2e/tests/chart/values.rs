//! Values that are refused before anything is installed.

use serde_json::json;

use crate::{documents, every_option, helm, render};

#[tokio::test]
async fn a_bad_value_is_refused_by_name() {
    let (url, on) = ("https://127.0.0.1/admit", json!({"enabled": true}));
    for (values, named) in [
        (json!({"image": {"repository": ""}}), "Set image.repository"),
        (
            json!({"image": {"repository": "r.example/s:1"}}),
            "/repository",
        ),
        (
            json!({"image": {"repository": "https://r.example/s"}}),
            "/repository",
        ),
        (json!({"operator": {"logLevel": "warning"}}), "/logLevel"),
        (
            json!({"webhook": {"caBundle": "QQ=="}}),
            "Set webhook.url too",
        ),
        (json!({"image": {"tag": 1.0}}), "/image/tag"),
        (json!({"image": {"digest": "0a1b"}}), "/image/digest"),
        (json!({"imagePullSecrets": ["key"]}), "/imagePullSecrets/0"),
        (json!({"replicas": 3}), "'replicas' not allowed"),
        (json!({"operator": {"replica": 3}}), "'replica' not allowed"),
        (json!({"operator": {"replicas": 0}}), "/operator/replicas"),
        (json!({"agent": {"logFormat": "xml"}}), "/agent/logFormat"),
        (json!({"agent": {"gpuNodeLabels": []}}), "/gpuNodeLabels"),
        (
            json!({"agent": {"driverRoot": "/opt/nvidia"}}),
            "Set agent.privileged",
        ),
        (json!({"agent": {"ignoredXids": "94"}}), "/ignoredXids"),
        (json!({"image": {"pullPolicy": "always"}}), "/pullPolicy"),
        (json!({"webhook": {"port": 443}}), "/webhook/port"),
        (json!({"webhook": {"port": 8080}}), "another webhook.port"),
        (json!({"admission": null}), "--reset-then-reuse-values"),
        (
            json!({"admission": {"allowedClaimTemplates": ["a'b"]}}),
            "/allowedClaimTemplates",
        ),
        (
            json!({"nvidia": {"extraConfigs": {"schoolbell-whole": ""}}}),
            "schoolbell-whole",
        ),
        (json!({"calendars": {"refresh": "15"}}), "/refresh"),
        (json!({"calendars": {"proxy": "u:p@h"}}), "no password"),
        (json!({"webhook": {"url": "http://h"}}), "/webhook/url"),
        (
            json!({"webhook": {"url": url, "certManager": on}}),
            "Set only one",
        ),
        (json!({"monitoring": {"dashboard": true}}), "/dashboard"),
    ] {
        let refusal = render(&values).await.err().map(|it| it.to_string());
        let is_named = refusal.as_ref().is_some_and(|it| it.contains(named));
        assert!(is_named, "{values}: {refusal:?}");
    }
}

#[tokio::test]
async fn a_port_a_log_filter_and_names_of_digits_are_taken() {
    let mut values = every_option();
    values["image"] = json!({"repository": "r.example:5000/labs/schoolbell"});
    values["operator"]["logLevel"] = json!("warn,kube_runtime::watcher=debug");
    let yaml = helm(&["template", "--namespace=2027", "2027"], &values)
        .await
        .unwrap();
    assert!(!documents(&yaml).unwrap().is_empty());
    assert_eq!(
        yaml.lines()
            .find(|line| line.contains(": 2027") && !line.contains('/')),
        None
    );
    assert!(yaml.contains("instance: \"2027\""));
}
