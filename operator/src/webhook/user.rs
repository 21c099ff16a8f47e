//! Whose name a new pod carries. The admission policy sees to it that a person names no other.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use schoolbell_crds::names::{HUB_USER_ANNOTATION, USER_ANNOTATION};

use crate::sessions;

/// Controllers and hubs make pods for others, and are not themselves metered.
pub fn is_person(creator: &str) -> bool {
    !creator.starts_with("system:serviceaccount:") && creator != "system:kube-controller-manager"
}

/// Unless the pod names its user, names the person who made it, or else its Kubeflow Notebook or Coder workspace.
pub fn stamp(pod: &mut ObjectMeta, creator: &str, of_notebook: Option<&str>) {
    let names_a_user = (pod.annotations.iter().flatten()).any(|(key, name)| {
        [USER_ANNOTATION, HUB_USER_ANNOTATION].contains(&key.as_str()) && !name.trim().is_empty()
    });
    let user =
        (is_person(creator).then_some(creator).or(of_notebook)).or(sessions::coder_user(pod));
    if let Some(user) = user.filter(|_| !names_a_user).map(str::to_owned) {
        let annotations = pod.annotations.get_or_insert_default();
        annotations.insert(USER_ANNOTATION.into(), user);
    }
}
