//! A container's variables.

use k8s_openapi::api::core::v1::{EnvVar, EnvVarSource, ObjectFieldSelector};

pub fn variable(name: &str, value: &str) -> EnvVar {
    EnvVar {
        name: name.into(),
        value: Some(value.into()),
        value_from: None,
    }
}

/// The seat is not known when a pod is made, and variables cannot change later. An annotation can.
pub fn from_annotation(name: &str, annotation: &str) -> EnvVar {
    let field = ObjectFieldSelector {
        field_path: format!("metadata.annotations['{annotation}']"),
        // As the API server stores it, so that it is known again.
        api_version: Some("v1".into()),
    };
    EnvVar {
        name: name.into(),
        value: None,
        value_from: Some(EnvVarSource {
            field_ref: Some(field),
            ..EnvVarSource::default()
        }),
    }
}
