//! `status`: what the operator last said of each pool, course and budget, and who waits.

use std::fmt::{self, Display};
use std::process::ExitCode;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::api::ListParams;
use kube::{Api, Client, Resource, ResourceExt};
use schoolbell_crds::conditions::{self, READY};
use schoolbell_crds::course_schedule::CourseScheduleStatus;
use schoolbell_crds::gpu_pool::GpuPoolStatus;
use schoolbell_crds::{Budget, CourseSchedule, GpuPool};
use serde::Serialize;

use crate::budgets::{self, Level};
use crate::cluster::{self, ReadError};
use crate::output::{self, Format, Table, printable};
use crate::why::{Answer, Standing};

/// JSON lists them all.
const WAITING_SHOWN: usize = 20;

#[derive(Debug, Serialize)]
struct Overview {
    pools: Vec<Reported<GpuPoolStatus>>,
    courses: Vec<Reported<CourseScheduleStatus>>,
    /// Each before those below it.
    budgets: Vec<Level>,
    /// The longest wait first.
    waiting: Vec<Answer>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Reported<S> {
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
    name: String,
    /// Whether the operator has seen the latest edit.
    up_to_date: bool,
    #[serde(flatten)]
    status: S,
}

pub fn run(cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let everywhere = cluster.namespace.is_none();
    let overview = cluster.run(async |client| Ok(Overview::read(client, everywhere).await?))?;
    format.print_page(&overview, &overview.course_table(format), &overview)?;
    Ok(ExitCode::SUCCESS)
}

impl Overview {
    async fn read(client: Client, mut everywhere: bool) -> Result<Self, ReadError> {
        let all = ListParams::default();
        let mut courses = cluster::list(&scope(&client, everywhere), &all).await;
        // An instructor may read one namespace only.
        if everywhere && matches!(courses, Err(ReadError::Forbidden(_))) {
            everywhere = false;
            courses = cluster::list(&scope(&client, everywhere), &all).await;
            if courses.is_ok() {
                output::warn(format_args!(
                    "you may not list every namespace, so this shows only {}",
                    client.default_namespace()
                ));
            }
        }
        let courses: Vec<CourseSchedule> = courses?;
        let pools: Vec<GpuPool> =
            unless_forbidden(cluster::list(&Api::all(client.clone()), &all).await)?;
        let budgets: Vec<Budget> =
            unless_forbidden(cluster::list(&Api::all(client.clone()), &all).await)?;
        let unbound = ListParams::default().fields("spec.nodeName=");
        let pods: Vec<Pod> =
            unless_forbidden(cluster::list(&scope(&client, everywhere), &unbound).await)?;

        let mut waiting: Vec<Answer> = (pods.iter().filter_map(|pod| Answer::about(pod).ok()))
            .filter(|answer| answer.standing == Standing::Waiting)
            .collect();
        waiting.sort_by_key(|it| (it.place.position.unwrap_or(u32::MAX), it.since));
        Ok(Self {
            pools: (pools.iter())
                .map(|pool| Reported::of(pool, pool.status.as_ref(), |s| s.observed_generation))
                .collect(),
            courses: (courses.iter())
                .map(|it| Reported::of(it, it.status.as_ref(), |s| s.observed_generation))
                .collect(),
            budgets: budgets::tree(&budgets),
            waiting,
        })
    }

    fn pool_table(&self) -> Table {
        let row = |pool: &Reported<GpuPoolStatus>| {
            let status = &pool.status;
            [
                pool.name.clone(),
                readiness(&status.conditions),
                format!("{}/{}", status.nodes_ready, status.nodes),
                status.nodes_requested.to_string(),
                status.seats_in_use.to_string(),
                status.seats_ready.to_string(),
                status.pods_waiting.to_string(),
                format!("{:.2}", status.cost_per_hour),
            ]
        };
        let columns = [
            "pool",
            "ready",
            "nodes",
            "requested",
            "in_use",
            "seats_ready",
            "waiting",
            "cost/h",
        ];
        Table::new(columns, self.pools.iter().map(row))
    }

    fn course_table(&self, format: Format) -> Table {
        let row = |course: &Reported<CourseScheduleStatus>| {
            let status = &course.status;
            let next = status.next.as_ref().map(|next| match format {
                Format::Table => (format!("{} ({})", next.start.0, next.local_time), next),
                Format::Json | Format::Csv => (next.start.0.to_string(), next),
            });
            let (start, seats) = next.map(|(at, next)| (at, next.seats.to_string())).unzip();
            [
                course.to_string(),
                readiness(&status.conditions),
                (status.state.map(|state| format!("{state:?}"))).unwrap_or_default(),
                start.unwrap_or_default(),
                seats.unwrap_or_default(),
                status.seats_ready.to_string(),
                status.seats_in_use.to_string(),
                status.pods_waiting.to_string(),
            ]
        };
        let mut courses: Vec<_> = self.courses.iter().collect();
        courses.sort_by_key(|course| {
            let start = course.status.next.as_ref().map(|next| next.start.0);
            (start.is_none(), start)
        });
        let columns = [
            "course",
            "ready",
            "state",
            "next",
            "seats",
            "seats_ready",
            "in_use",
            "waiting",
        ];
        Table::new(columns, courses.into_iter().map(row))
    }

    fn waiting_table(&self) -> Table {
        let row = |answer: &Answer| {
            [
                format!("{}/{}", answer.namespace, answer.name),
                (answer.since.map(|since| since.to_string())).unwrap_or_default(),
                answer.reason.clone(),
                answer.place.budget.clone().unwrap_or_default(),
                (answer.place.position.map(|it| it.to_string())).unwrap_or_default(),
            ]
        };
        let shown = self.waiting.iter().take(WAITING_SHOWN);
        Table::new(
            ["waiting_pod", "since", "reason", "budget", "place"],
            shown.map(row),
        )
    }
}

impl Display for Overview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.pools.is_empty() {
            writeln!(f, "No GpuPools to show.\n")?;
        } else {
            write!(f, "{}", self.pool_table())?;
            for pool in &self.pools {
                let mut limits = pool.status.oversubscription.iter();
                limits.try_for_each(|it| writeln!(f, "{}: {it}", pool.name))?;
            }
            writeln!(f)?;
        }
        if self.courses.is_empty() {
            writeln!(f, "No CourseSchedules to show.")?;
        } else {
            write!(f, "{}", self.course_table(Format::Table))?;
        }
        if !self.budgets.is_empty() {
            write!(f, "\n{}", budgets::table(&self.budgets))?;
        }
        if !self.waiting.is_empty() {
            write!(f, "\n{}", self.waiting_table())?;
        }
        if let Some(more @ 1..) = self.waiting.len().checked_sub(WAITING_SHOWN) {
            writeln!(f, "and {more} more, which -o json lists")?;
        }

        let pools =
            (self.pools.iter()).map(|it| it.problem("GpuPool", it.status.problem.as_deref()));
        let courses = (self.courses.iter())
            .map(|it| it.problem("CourseSchedule", it.status.problem.as_deref()));
        let budgets = (self.budgets.iter()).map(|it| {
            problem(
                "Budget",
                &it.name,
                it.up_to_date,
                it.status.problem.as_deref(),
            )
        });
        for (index, problem) in pools.chain(courses).chain(budgets).flatten().enumerate() {
            let heading = if index == 0 { "\nProblems:\n" } else { "" };
            writeln!(f, "{heading}  {}", printable(&problem))?;
        }
        Ok(())
    }
}

impl<S: Clone + Default> Reported<S> {
    fn of(object: &impl Resource, status: Option<&S>, observed: fn(&S) -> Option<i64>) -> Self {
        Self {
            namespace: object.namespace(),
            name: object.name_any(),
            up_to_date: status.is_some_and(|status| observed(status) == object.meta().generation),
            status: status.cloned().unwrap_or_default(),
        }
    }

    fn problem(&self, kind: &str, reported: Option<&str>) -> Option<String> {
        problem(kind, self, self.up_to_date, reported)
    }
}

fn problem(
    kind: &str,
    name: impl Display,
    up_to_date: bool,
    reported: Option<&str>,
) -> Option<String> {
    let unseen = "the operator has not seen its latest edit. If this lasts, check that the operator is running.";
    let problem = if up_to_date { reported? } else { unseen };
    Some(format!("{kind} {name}: {problem}"))
}

impl<S> Display for Reported<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{namespace}/{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

fn scope<K>(client: &Client, everywhere: bool) -> Api<K>
where
    K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>,
{
    if everywhere {
        Api::all(client.clone())
    } else {
        Api::default_namespaced(client.clone())
    }
}

fn unless_forbidden<K>(listed: Result<Vec<K>, ReadError>) -> Result<Vec<K>, ReadError> {
    if let Err(refusal @ ReadError::Forbidden(_)) = &listed {
        output::warn(refusal);
        return Ok(Vec::new());
    }
    listed
}

fn readiness(conditions: &[Condition]) -> String {
    conditions::find(conditions, READY).map_or("Unknown".into(), |ready| ready.status.clone())
}
