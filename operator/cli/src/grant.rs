//! `grant`: gives one user of a course more GPU time.

use std::process::ExitCode;
use std::time::Duration;

use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::api::PostParams;
use kube::{Api, Client, ResourceExt};
use miette::{IntoDiagnostic, miette};
use schoolbell_crds::grant::{GrantSpec, GrantState};
use schoolbell_crds::{CourseSchedule, Grant};
use tokio::time::{Instant, sleep};

use crate::cluster::{self, ReadError, Target};
use crate::output::{Format, Table, printable};

const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The name that the user's pods carry, such as their JupyterHub login
    user: String,

    /// Hours of one whole GPU, such as 2 or 1.5h; a shared seat uses its fraction
    #[arg(value_parser = hours, allow_negative_numbers = true)]
    hours: f64,

    /// The CourseSchedule, as NAME or NAMESPACE/NAME
    #[arg(long, value_name = "NAME")]
    course: Target,

    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

fn hours(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches(['h', 'H']).parse().ok();
    (number.filter(|it: &f64| it.is_finite() && *it > 0.0))
        .ok_or("give hours above 0, such as 2 or 1.5")
}

pub fn run(args: &Args, cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let grant = cluster.run(async |client| give(args, client).await)?;
    let (name, spec, status) = (
        grant.object_name(),
        &grant.spec,
        grant.status.clone().unwrap_or_default(),
    );
    let outcome = match status.conditions.first() {
        Some(ready) if status.problem.is_none() => ready.message.clone(),
        Some(ready) => format!(
            "It is not in force. {} It comes into force if that changes, unless you run: kubectl delete grant {} -n {}",
            ready.message, name.name, name.namespace
        ),
        None => "The operator has not answered yet. `kubectl get grants` will show whether it is in force.".to_owned(),
    };
    let page = printable(&format!(
        "Grant {name} is for {} GPU-hours to {:?}. {outcome}",
        spec.gpu_hours, spec.user
    ));
    let row = [
        name.to_string(),
        spec.user.clone(),
        spec.gpu_hours.to_string(),
        outcome,
    ];
    let table = Table::new(["grant", "user", "gpu_hours", "outcome"], [row]);
    format.print_page(&grant, &table, &format!("{page}\n"))?;
    Ok(if status.state == Some(GrantState::InForce) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

/// Makes the Grant, and waits a little for its status.
async fn give(args: &Args, client: Client) -> miette::Result<Grant> {
    let course: CourseSchedule = args.course.get(&client).await?;
    let (reviews, posting) = (
        Api::<SelfSubjectReview>::all(client.clone()),
        PostParams::default(),
    );
    let review = reviews
        .create(&posting, &SelfSubjectReview::default())
        .await
        .into_diagnostic()?;
    let mut grant = Grant::new(
        "",
        GrantSpec {
            course: course.name_any(),
            user: args.user.trim().to_owned(),
            gpu_hours: args.hours,
            reason: args.reason.clone(),
            given_by: review.status.and_then(|it| it.user_info?.username),
        },
    );
    (grant.metadata.name, grant.metadata.generate_name) =
        (None, Some(format!("{}-", course.name_any())));
    let grants = Api::namespaced(client, &course.namespace().unwrap_or_default());
    let mut grant = grants
        .create(&posting, &grant)
        .await
        .map_err(|error| match error {
            kube::Error::Api(status) if status.code == 422 => {
                miette!("{}", printable(&status.message))
            }
            _ => ReadError::of::<Grant>(error).into(),
        })?;
    let deadline = Instant::now() + PATIENCE;
    while grant.status.as_ref().is_none_or(|it| it.state.is_none()) && Instant::now() < deadline {
        sleep(Duration::from_millis(200)).await;
        // It exists by now, so a failure here must not invite a second one.
        grant = grants.get(&grant.name_any()).await.unwrap_or(grant);
    }
    Ok(grant)
}
