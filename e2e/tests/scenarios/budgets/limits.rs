//! Limits that hold: a spent budget, its last hour, and a timetable that costs too much.

use anyhow::{Context, Result, ensure};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use schoolbell_crds::budget_status::BudgetState;
use schoolbell_crds::conditions::{FUNDED, READY, WITHIN_LIMIT};
use schoolbell_crds::names::HUB_USER_ANNOTATION;
use schoolbell_e2e::campus::{Budget, Class, Course, Job, Pool, Student};
use schoolbell_e2e::cloud::Group;
use schoolbell_e2e::{Cluster, wait};
use serde_json::{Value, json};

use super::{fixed_pool, length, term, with_contract, with_nodes};
use crate::tell;
use schoolbell_e2e::checks::{all_is_in_order, json_of, says};

#[tokio::test]
async fn a_budget_pays_for_no_more_than_its_limit() {
    let nodes = with_nodes(&[(Group::A100, 1), (Group::L4, 1)]);
    tell(nodes, async |cluster| {
        fixed_pool(cluster, "east", Group::A100).await?;
        fixed_pool(cluster, "west", Group::L4).await?;
        tokio::try_join!(
            a_spent_budget_seats_no_one_new_but_by_a_grant(cluster),
            two_pools_cannot_both_spend_the_last_of_it(cluster),
            a_timetable_that_costs_too_much_is_flagged(cluster),
            Box::pin(term::an_assistant_gives_hours_and_can_do_no_more(
                cluster, "east"
            )),
        )?;
        all_is_in_order(cluster).await
    })
    .await;
}

fn day(from_today: i32) -> Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date() + from_today.days()
}

fn days(first: i32, last: i32) -> Value {
    json!({"start": day(first), "end": day(last)})
}

async fn a_spent_budget_seats_no_one_new_but_by_a_grant(cluster: &Cluster) -> Result<()> {
    // 1.8 seconds of one GPU, which is less than a warning takes.
    let spec = json!({"periods": [days(-1, 10), days(20, 30)], "limit": {"gpuHours": 0.0005}});
    let budget = Budget::team(cluster, "homework", "east", spec).await?;
    let student = async |name| {
        let named = json!({"metadata": {"annotations": {HUB_USER_ANNOTATION: name}}});
        Student::create(cluster, "homework", name, named).await
    };
    let ada = student("ada").await?;
    ada.running().await?;
    let renewal = format!("It renews on {}.", day(20));
    says(
        &budget.condition(WITHIN_LIMIT, "BudgetSpent").await?,
        &["of 0.0005 GPU-hours", &renewal],
    )?;
    says(&budget.event("BudgetLow").await?, &["80%"])?;
    budget.event("BudgetSpent").await?;

    let (bob, cyd) = (student("bob").await?, student("cyd").await?);
    let told = [
        "Budget \"homework\" has used 0.0",
        "of 0.0005 GPU-hours",
        &renewal,
        "ask for a grant",
    ];
    says(&bob.waiting("BudgetSpent").await?, &told)?;
    says(&cyd.event("BudgetSpent").await?, &told)?;
    let why = json_of(cluster, &["schoolbell", "why", "homework/bob"]).await?;
    assert_eq!(why["budgets"][0]["left"], json!({"gpuHours": 0.0}), "{why}");

    let grant = json!({"user": "bob", "gpuHours": 1, "date": day(0), "reason": "extension"});
    budget.patch(json!({"spec": {"grants": [grant]}})).await?;
    bob.running().await?;
    says(
        &cluster
            .kubectl(&["schoolbell", "why", "homework/bob"])
            .await?,
        &["a grant of Budget \"homework\""],
    )?;
    ensure!(cyd.is_gated().await?, "another's grant seated cyd");
    says(
        &ada.event("Evicted").await?,
        &["its budget has nothing left"],
    )?;

    cluster.operator().restart().await?;
    budget.patch(json!({"spec": {"share": 2}})).await?;
    let status = budget
        .status_when("a charge to the grant", |it| {
            it.granted.is_some_and(|granted| granted.gpu_hours > 0.0)
        })
        .await?;
    assert_eq!(status.state, Some(BudgetState::Spent));
    let mut reasons: Vec<_> = budget
        .events()
        .await?
        .into_iter()
        .map(|(reason, _)| reason)
        .collect();
    reasons.sort();
    assert_eq!(reasons, ["BudgetLow", "BudgetSpent"]);
    Ok(())
}

/// It has 36 seconds, and each pool has a free GPU and a Job that asks for 25.
async fn two_pools_cannot_both_spend_the_last_of_it(cluster: &Cluster) -> Result<()> {
    let budget = Budget::create(cluster, "thrifty", json!({"limit": {"gpuHours": 0}})).await?;
    let mut jobs = Vec::new();
    for pool in ["east", "west"] {
        budget.pay_for(pool, pool).await?;
        let job = Job::create(cluster, pool, "last", with_contract(25), json!({})).await?;
        job.pod().await?.waiting("BudgetSpent").await?;
        jobs.push(job);
    }
    // Both become able to start in the same instant.
    budget
        .patch(json!({"spec": {"limit": {"gpuHours": 0.01}}}))
        .await?;
    wait::until("one of them to start", async || {
        jobs.sort_by_key(|job| job.runs().is_empty());
        jobs[0].runs().first().context("neither has").map(drop)
    })
    .await?;
    let [winner, loser] = &jobs[..] else {
        unreachable!()
    };
    says(
        &loser.pod().await?.waiting("BudgetCommitted").await?,
        &["this pod may take"],
    )?;

    says(
        &winner.event("Preempted").await?,
        &["its budget has nothing left"],
    )?;
    winner.event("Requeued").await?;
    let runs = winner.runs();
    println!("36 s of budget paid for a run of {:#}", length(&runs[0]));
    ensure!(
        runs.len() == 1 && length(&runs[0]).as_secs() >= 25,
        "{runs:?}"
    );
    ensure!(loser.runs().is_empty(), "both pools spent it");
    Ok(())
}

/// Each class takes 5 nodes for 30 minutes, 10 more of warm-up, and a tail of 10m1s: 4.168 GPU-hours.
async fn a_timetable_that_costs_too_much_is_flagged(cluster: &Cluster) -> Result<()> {
    Pool::create(cluster, "teaching", Group::T4, 10, json!({})).await?;
    let periods = [days(-1, 10), days(20, 30)];
    let school = Budget::create(
        cluster,
        "school",
        json!({"periods": periods, "limit": {"gpuHours": 5}}),
    )
    .await?;
    Budget::create(
        cluster,
        "optics",
        json!({"parent": "school", "namespaces": ["optics"]}),
    )
    .await?;
    let on_day = |day: i64| Class::starting_in(day * 24 * 3600);
    let course = Course::create(
        cluster,
        "optics",
        "teaching",
        10,
        on_day(2),
        json!({"budget": "optics"}),
    )
    .await?;
    course.condition(FUNDED, "Funded").await?;
    let status = school
        .status_when("its class", |it| {
            it.committed.is_some_and(|it| it.cost > 0.0)
        })
        .await?;
    let figures = json!([status.committed, status.forecast, status.left]);
    let class = json!({"gpuHours": 4.168, "cost": 4.168});
    assert_eq!(figures, json!([class, class, {"gpuHours": 0.8319}]));

    let meet_on = async |days: [i64; 2]| {
        course
            .patch(json!({"spec": {"meetings": days.map(|day| on_day(day).meeting())}}))
            .await
    };
    let too_much = [
        ([2, 3], format!("from {} to {}", day(-1), day(10))),
        ([22, 23], format!("from {} to {}", day(20), day(30))),
        ([2, 15], "in none of its periods".to_owned()),
    ];
    for (days, when) in too_much {
        meet_on(days).await?;
        let message = course.condition(FUNDED, "Overbooked").await?;
        says(&message, &["Budget \"school\" cannot pay", &when])?;
        course.condition(READY, "Accepted").await?;
        school
            .status_when("the same", |it| {
                it.state == Some(BudgetState::Overbooked)
                    && it.problem.as_ref().is_some_and(|it| it.contains(&when))
            })
            .await?;
    }
    tokio::try_join!(course.event("Overbooked"), school.event("Overbooked"))?;

    meet_on([2, 22]).await?;
    tokio::try_join!(
        course.condition(FUNDED, "Funded"),
        school.condition(FUNDED, "Funded")
    )
    .map(drop)
}
