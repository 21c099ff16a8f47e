//! Placeholders and warmers under OpenShift's rule on users, which a policy stands in for.

use schoolbell_crds::names::{PLACEHOLDER_ROLE, ROLE_LABEL};
use schoolbell_e2e::campus::{Class, Course, LAB_IMAGE, Pool, join};
use schoolbell_e2e::checks::pods;
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::cluster::NAMESPACE;
use schoolbell_e2e::{Options, wait};
use serde_json::json;

use super::{JOINED, is_refused};
use crate::tell;

const RANGE: &str = "openshift.io/sa.scc.uid-range=1000660000/10000";
const RESTRICTED_V2: &str = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: restricted-v2}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations:
    - expression: >-
        !namespaceObject.metadata.?annotations[?'openshift.io/sa.scc.uid-range'].hasValue()
        || object.spec.?securityContext.?runAsUser.orValue(1000660000) / 10000 == 100066
      message: the user is not in the range
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: restricted-v2}
spec: {policyName: restricted-v2, validationActions: [Deny]}
";

#[tokio::test]
async fn own_pods_name_a_user_only_where_none_is_assigned() {
    let options = Options {
        operator_env: vec![("SCHOOLBELL_IMAGE_PULL_POLICY".into(), "Never".into())],
        ..Options::default()
    };
    tell(options, async |cluster| {
        join(cluster, JOINED, "teaching").await?;
        (cluster.kubectl(&["annotate", "namespace", NAMESPACE, JOINED, RANGE])).await?;
        cluster.apply(RESTRICTED_V2).await?;
        wait::until("the policy to be in force", async || {
            let fixed = r#"--overrides={"spec":{"securityContext":{"runAsUser":65532}}}"#;
            let run = ["run", "fixed", "--image=x", "--dry-run=server", fixed];
            let made = cluster.kubectl(&[&run[..], &["-n", JOINED]].concat()).await;
            is_refused(made, "a fixed user", &["not in the range"])
        })
        .await?;

        Pool::create(cluster, "teaching", Group::T4, 2, json!({})).await?;
        for name in [JOINED, "plain"] {
            let class = Class::starting_in(60);
            let course = Course::create(cluster, name, "teaching", 2, class, json!({})).await?;
            course.warm().await?;
        }

        for pod in pods(cluster, ROLE_LABEL).await? {
            let pod = json!(pod);
            let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
            let user = (metadata["namespace"] == "plain").then_some(65532);
            assert_eq!(spec["securityContext"]["runAsUser"], json!(user), "{pod}");

            let hold = &spec["containers"][0];
            let is_placeholder = metadata["labels"][ROLE_LABEL] == PLACEHOLDER_ROLE;
            let ours = if is_placeholder {
                hold
            } else {
                &spec["initContainers"][0]
            };
            assert_eq!(ours["imagePullPolicy"], "Never");
            assert_eq!(
                hold["image"] == LAB_IMAGE,
                hold["imagePullPolicy"] != "Never"
            );
        }
        Ok(())
    })
    .await;
}
