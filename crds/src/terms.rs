//! A seated pod's terms, as the annotation [`TERMS_ANNOTATION`] holds them.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{Admission, Amount, Name, Terms};
use serde::{Deserialize, Serialize};

use crate::names::{GRANT_ANNOTATION, TERMS_ANNOTATION};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    budget: String,
    micro_gpus: u64,
    micro_cost_per_hour: u64,
    contract_seconds: u32,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    spare: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    grant: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    class: Option<Timestamp>,
    // The rest is for the JupyterHub hook and the JupyterLab extension to show, and binds no one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    course: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    section: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sure_until: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    warning_seconds: Option<i64>,
    /// What its user had left when it was seated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    micro_gpu_hours_left: Option<u64>,
}

pub fn write(admission: &Admission, course: Option<&str>, section: Option<&str>) -> String {
    let terms = &admission.terms;
    let stored = Stored {
        budget: terms.budget.to_string(),
        micro_gpus: terms.rate.gpu,
        micro_cost_per_hour: terms.rate.cost,
        contract_seconds: u32::try_from(terms.contract.as_secs()).unwrap_or(u32::MAX),
        spare: terms.spare,
        grant: terms.grant.as_deref().map(String::from),
        class: terms.class,
        course: course.map(str::to_owned),
        section: section.filter(|_| terms.class.is_some()).map(str::to_owned),
        sure_until: admission.promise.map(|it| format!("{:.0}", it.until)),
        warning_seconds: admission.promise.map(|it| it.warning.as_secs()),
        micro_gpu_hours_left: admission.allowance,
    };
    serde_json::json!(stored).to_string()
}

/// The end of a notebook's promise, as it stood at seating.
pub fn sure_until(text: &str) -> Option<String> {
    serde_json::from_str::<Stored>(text).ok()?.sure_until
}

pub fn read(annotations: &BTreeMap<String, String>) -> Option<Terms> {
    let stored: Stored = serde_json::from_str(annotations.get(TERMS_ANNOTATION)?).ok()?;
    Some(Terms {
        budget: stored.budget.into(),
        rate: Amount {
            gpu: stored.micro_gpus,
            cost: stored.micro_cost_per_hour,
        },
        contract: SignedDuration::from_secs(stored.contract_seconds.into()),
        spare: stored.spare,
        grant: annotations
            .get(GRANT_ANNOTATION)
            .cloned()
            .or(stored.grant)
            .map(Name::from),
        class: stored.class,
    })
}
