//! What a running class keeps through restarts, and through a GitOps tool's deleting and re-applying.

use std::time::Duration;

use anyhow::{Result, ensure};
use kube::ResourceExt;
use schoolbell_crds::conditions::READY;
use schoolbell_crds::course_schedule::State;
use schoolbell_crds::names::ROLE_LABEL;
use schoolbell_e2e::campus::{Budget, Class, Course, Pool, node_group};
use schoolbell_e2e::checks::{all_is_in_order, pods, rentals, says, seated_warm};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, Options};
use serde_json::json;
use tokio::time::sleep;

use crate::tell;

async fn placeholders_and_warmers(cluster: &Cluster) -> Result<Vec<Option<String>>> {
    let own = pods(cluster, ROLE_LABEL).await?;
    Ok(own.iter().map(ResourceExt::uid).collect())
}

#[tokio::test]
async fn the_last_valid_specs_outlast_the_operator() {
    tell(Options::default(), async |cluster| {
        let pool = Pool::create(cluster, "teaching", Group::T4, 5, json!({})).await?;
        let budget = Budget::create(cluster, "cs", json!({"namespaces": ["cs1"]})).await?;
        let (class, spec) = (Class::starting_in(-1), json!({"budget": "cs"}));
        let course = Course::create(cluster, "cs1", "teaching", 6, class, spec).await?;
        course.state(State::InClass).await?;
        let before = placeholders_and_warmers(cluster).await?;

        // One operator sees the first mistake made, and none sees the others.
        (course.patch(json!({"spec": {"profile": "ligth", "seats": 1}}))).await?;
        course.condition(READY, "ProfileNotFound").await?;
        cluster.operator().stop().await?;
        let mut group = node_group(Group::T4, 5);
        group["nodeSelector"] = json!({"bad key!": "x y"});
        pool.patch(json!({"spec": {"nodeGroups": [group]}})).await?;
        budget.patch(json!({"spec": {"parent": "engg"}})).await?;
        cluster.operator().start().await?;

        let message = pool.condition(READY, "InvalidValue").await?;
        says(&message, &["goes on by its last valid spec"])?;
        let message = budget.condition(READY, "ParentNotFound").await?;
        says(&message, &["goes on by its last valid spec"])?;
        seated_warm(cluster, &[course.student("late").await?]).await?;

        // This one passes every check but the planner's.
        let too_large = json!({"profile": null, "seatResources": {"memory": "400Gi"}});
        course.patch(json!({"spec": too_large})).await?;
        course.condition(READY, "SeatTooLarge").await?;
        cluster.operator().restart().await?;
        seated_warm(cluster, &[course.student("later").await?]).await?;

        let status = (course.status_when("both", |it| it.seats_in_use == 2)).await?;
        assert_eq!(
            (status.state, status.seats_ready),
            (Some(State::InClass), 6)
        );
        assert_eq!(placeholders_and_warmers(cluster).await?, before);
        all_is_in_order(cluster).await
    })
    .await;
}

#[tokio::test]
async fn a_pool_and_a_budget_that_are_applied_again_cost_no_node() {
    tell(Options::default(), async |cluster| {
        let pays = json!({"namespaces": ["cs1"]});
        let pool = Pool::create(cluster, "teaching", Group::T4, 5, json!({})).await?;
        let budget = Budget::create(cluster, "cs", pays.clone()).await?;
        let (class, spec) = (Class::starting_in(-1), json!({"budget": "cs"}));
        let course = Course::create(cluster, "cs1", "teaching", 6, class, spec).await?;
        course.state(State::InClass).await?;
        let learnt = (pool.status_when("a boot", |it| !it.learnt.is_empty())).await?;
        let before = placeholders_and_warmers(cluster).await?;

        tokio::try_join!(pool.delete(), budget.delete())?;
        seated_warm(cluster, &[course.student("meanwhile").await?]).await?;
        // Longer than the garbage collector and the cloud's autoscaler take.
        sleep(Duration::from_secs(8)).await;
        let pool = Pool::create(cluster, "teaching", Group::T4, 5, json!({})).await?;
        Budget::create(cluster, "cs", pays).await?;

        let again = (pool.status_when("its nodes", |it| it.nodes_ready == 3)).await?;
        assert_eq!(again.learnt[0].boots, learnt.learnt[0].boots);
        assert_eq!(course.state(State::InClass).await?.seats_ready, 6);
        assert_eq!(placeholders_and_warmers(cluster).await?, before);
        ensure!(rentals(cluster, Group::T4).len() == 3);
        all_is_in_order(cluster).await
    })
    .await;
}
