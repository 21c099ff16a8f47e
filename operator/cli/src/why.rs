//! `why`: what a pod waits for, read from what the operator puts on it and on its budgets.

use std::fmt::{self, Display};
use std::process::ExitCode;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Event, Pod, PodCondition};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use miette::miette;
use schoolbell_crds::conditions::{self, SEATS_READY};
use schoolbell_crds::place::Place;
use schoolbell_crds::{CourseSchedule, names, terms};
use schoolbell_planner::EvictionCause;
use serde::Serialize;

use crate::budgets::{self, Level};
use crate::cluster::{self, ReadError};
use crate::output::{self, Format, Table, printable};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The pod, as NAME, pod/NAME or NAMESPACE/NAME
    pod: cluster::Target,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    pub namespace: String,
    pub name: String,
    #[serde(rename = "state")]
    pub standing: Standing,
    pub since: Option<Timestamp>,
    pub reason: String,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    course: Option<String>,
    /// How the course's current or next class stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    class: Option<String>,
    #[serde(flatten)]
    pub place: Place,
    /// From the root down to its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    budgets: Vec<Level>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Standing {
    Waiting,
    Seated,
    Ended,
}

pub fn run(args: &Args, cluster: &cluster::Options, format: Format) -> miette::Result<ExitCode> {
    let answer = cluster.run(async |client| {
        let pod: Pod = match args.pod.get(&client).await {
            Ok(pod) => pod,
            Err(error) => {
                let evicted = match &error {
                    ReadError::NotFound {
                        namespace, name, ..
                    } => Answer::about_eviction(&client, namespace, name, None).await,
                    _ => None,
                };
                return evicted.ok_or_else(|| error.into());
            }
        };
        let mut answer = Answer::about(&pod)?;
        if answer.standing == Standing::Ended
            && let Some(evicted) =
                Answer::about_eviction(&client, &answer.namespace, &answer.name, pod.uid()).await
        {
            return Ok(Answer {
                node: answer.node,
                course: answer.course,
                ..evicted
            });
        }
        answer.class = answer.read_class(client.clone()).await;
        answer.budgets = answer.read_budgets(client).await;
        Ok(answer)
    })?;
    format.print_page(&answer, &answer.table(), &answer)?;
    Ok(ExitCode::SUCCESS)
}

impl Answer {
    /// Fails for a pod that is none of Schoolbell's business.
    pub fn about(pod: &Pod) -> miette::Result<Self> {
        let gates = pod.spec.iter().flat_map(|spec| &spec.scheduling_gates);
        let is_waiting = gates.flatten().any(|gate| gate.name == names::SEAT_GATE);
        let node = pod.annotations().get(names::NODE_ANNOTATION);
        let phase = pod.status.as_ref().and_then(|it| it.phase.as_deref());
        let (standing, since, (reason, message)) = match node {
            None if !is_waiting => return Err(not_ours(pod)),
            _ if pod.metadata.deletion_timestamp.is_some() => {
                let why = ("Deleted", "This pod is being deleted.".into());
                (Standing::Ended, None, why)
            }
            Some(node) if matches!(phase, Some("Succeeded" | "Failed")) => {
                let message = format!("This pod has finished, and given back its seat on {node}.");
                (Standing::Ended, None, ("Finished", message))
            }
            Some(node) if !is_waiting => {
                let since = time_in(pod, names::SEATED_AT_ANNOTATION);
                (Standing::Seated, since, about_seat(pod, node))
            }
            _ => {
                let since = pod.creation_timestamp().map(|created| created.0);
                (Standing::Waiting, since, about_wait(pod))
            }
        };
        Ok(Self {
            namespace: pod.namespace().unwrap_or_default(),
            name: pod.name_any(),
            standing,
            since,
            reason: reason.into(),
            message,
            node: node.filter(|_| !is_waiting).cloned(),
            course: pod.labels().get(names::COURSE_LABEL).cloned(),
            class: None,
            place: place(pod, standing),
            budgets: Vec::new(),
        })
    }

    /// Events outlast their pod. Notebooks reuse names, so with no `uid` the latest pod is meant.
    async fn about_eviction(
        client: &Client,
        namespace: &str,
        name: &str,
        uid: Option<String>,
    ) -> Option<Self> {
        let about = format!("involvedObject.kind=Pod,involvedObject.name={name}");
        let api = Api::<Event>::namespaced(client.clone(), namespace);
        let events = api.list(&ListParams::default().fields(&about)).await.ok()?;
        let is_eviction = |event: &Event| event.reason.as_deref() == Some(names::EVICTED_EVENT);
        let latest = (events.iter()).max_by_key(|it| (it.creation_timestamp(), is_eviction(it)))?;
        let uid = uid.or_else(|| latest.involved_object.uid.clone());
        let event =
            (events.into_iter()).find(|it| is_eviction(it) && it.involved_object.uid == uid)?;
        Some(Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            standing: Standing::Ended,
            since: event.creation_timestamp().map(|created| created.0),
            reason: names::EVICTED_EVENT.into(),
            message: event.message?,
            node: None,
            course: None,
            class: None,
            place: Place::default(),
            budgets: Vec::new(),
        })
    }

    /// Only background, which a student may not be allowed to read.
    async fn read_class(&self, client: Client) -> Option<String> {
        let name = (self.course.as_ref()).filter(|_| self.standing == Standing::Waiting)?;
        let courses = Api::<CourseSchedule>::namespaced(client, &self.namespace);
        let status = courses.get(name).await.ok()?.status?;
        let seats = conditions::find(&status.conditions, SEATS_READY)?;
        let hours = (status.next).map(|next| format!(" The class meets {}.", next.local_time));
        Some(seats.message.clone() + &hours.unwrap_or_default())
    }

    /// Background too. The answer stands without it.
    async fn read_budgets(&self, client: Client) -> Vec<Level> {
        let Some(name) =
            (self.place.budget.as_ref()).filter(|_| self.standing == Standing::Waiting)
        else {
            return Vec::new();
        };
        match cluster::list(&Api::all(client), &ListParams::default()).await {
            Ok(all) => budgets::path(&all, name, self.place.pool.as_deref()),
            Err(error) => {
                output::warn(format_args!(
                    "the figures of its budget are left out: {error}"
                ));
                Vec::new()
            }
        }
    }

    fn table(&self) -> Table {
        let row = [
            format!("{}/{}", self.namespace, self.name),
            format!("{:?}", self.standing),
            self.since.map(|it| it.to_string()).unwrap_or_default(),
            self.reason.clone(),
            self.message.clone(),
            self.place.budget.clone().unwrap_or_default(),
            (self.place.position.map(|it| it.to_string())).unwrap_or_default(),
            (self.place.expected_start.map(|it| format!("{it:.0}"))).unwrap_or_default(),
        ];
        Table::new(
            [
                "pod",
                "state",
                "since",
                "reason",
                "message",
                "budget",
                "position",
                "expected_start",
            ],
            [row],
        )
    }
}

impl Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let standing = match self.standing {
            Standing::Waiting => "has been waiting",
            Standing::Seated => "has had a seat",
            Standing::Ended if self.since.is_some() => "has had no seat",
            Standing::Ended => "needs no seat",
        };
        write!(f, "{}/{} {standing}", self.namespace, self.name)?;
        if let Some(since) = self.since {
            write!(f, " since {since:.0}")?;
        }
        writeln!(f, " ({}).", printable(&self.reason))?;
        for line in [&self.message].into_iter().chain(&self.class) {
            writeln!(f, "{}", printable(line))?;
        }
        if !self.budgets.is_empty() {
            writeln!(
                f,
                "\nAt each level, the budget with the lowest recent use per share goes first."
            )?;
            write!(f, "{}", budgets::table(&self.budgets))?;
        }
        Ok(())
    }
}

fn place(pod: &Pod, standing: Standing) -> Place {
    let annotation = |key| pod.annotations().get(key);
    if standing == Standing::Waiting {
        let place =
            annotation(names::PLACE_ANNOTATION).and_then(|text| serde_json::from_str(text).ok());
        return place.unwrap_or_default();
    }
    let terms = terms::read(pod.annotations());
    Place {
        budget: terms.map(|terms| terms.budget.into()),
        ..Place::default()
    }
}

fn about_wait(pod: &Pod) -> (&str, String) {
    unmet(pod, names::SEATED_CONDITION).unwrap_or_else(|| {
        let message = "The operator has not said why. It does within seconds, so if this lasts, ask the platform team whether it is running.";
        ("NotSeenYet", message.into())
    })
}

/// What stands between a seated pod and its work, the most pressing first.
fn about_seat<'a>(pod: &'a Pod, node: &str) -> (&'a str, String) {
    let cause = pod.annotations().get(names::EVICT_REASON_ANNOTATION);
    let cause = cause.and_then(|code| code.parse::<EvictionCause>().ok());
    let containers = (pod.status.iter())
        .flat_map(|status| [&status.init_container_statuses, &status.container_statuses]);
    let mut held_up = containers.flatten().flatten().filter_map(|container| {
        let waiting = container.state.as_ref()?.waiting.as_ref()?;
        Some((&container.name, waiting.reason.as_deref()?, waiting))
    });

    let (reason, rest) =
        if let Some((at, cause)) = time_in(pod, names::EVICT_AT_ANNOTATION).zip(cause) {
            let rest = format!(
                " It will be evicted at {at:.0}, as {cause}. {}",
                cause.way_out()
            );
            (cause.code(), rest)
        } else if let Some((reason, message)) = unmet(pod, "PodScheduled") {
            let rest = format!(" kube-scheduler has not put it there yet: {message}");
            (reason, rest)
        } else if let Some((name, reason, waiting)) = held_up.next() {
            let message = waiting.message.as_deref().unwrap_or(reason);
            (
                reason,
                format!(" Container {name} is not running: {message}"),
            )
        } else if let Some(at) = time_in(pod, names::LEAVE_BY_ANNOTATION) {
            let rest =
                format!(" A class may need the seat from {at:.0}. If so, the pod is warned first.");
            ("Borrowed", rest)
        } else {
            ("Seated", String::new())
        };
    let terms = about_terms(pod).unwrap_or_default();
    (
        reason,
        format!("This pod has a seat on {node}.{rest}{terms}"),
    )
}

fn about_terms(pod: &Pod) -> Option<String> {
    let text = pod.annotations().get(names::TERMS_ANNOTATION)?;
    let terms = terms::read(pod.annotations())?;
    let payer = match &terms.grant {
        Some(giver) => format!("a grant of Budget \"{giver}\""),
        None => format!("Budget \"{}\"", terms.budget),
    };
    let contract = if let Some(until) = terms::sure_until(text) {
        format!(", and was promised the seat until {until}")
    } else if terms.spare {
        ", and gives the seat up as soon as other work needs it".to_owned()
    } else if terms.contract.is_zero() {
        String::new()
    } else {
        format!(", and is not preempted in its first {:#}", terms.contract)
    };
    Some(format!(" It is charged to {payer}{contract}."))
}

fn not_ours(pod: &Pod) -> miette::Report {
    let namespace = pod.namespace().unwrap_or_default();
    let name = format!("{namespace}/{}", pod.name_any());
    let containers = (pod.spec.iter()).flat_map(|spec| {
        let init = spec.init_containers.iter().flatten();
        spec.containers.iter().chain(init)
    });
    let mut limits = containers.filter_map(|it| it.resources.as_ref()?.limits.as_ref());
    if let Some(role) = pod.labels().get(names::ROLE_LABEL) {
        miette!(
            "pod {name} is one of Schoolbell's {role}s, and takes no seat; `kubectl schoolbell status` shows how its pool stands"
        )
    } else if limits.any(|limits| limits.contains_key(names::GPU_RESOURCE)) {
        miette!(
            "pod {name} did not come through Schoolbell, as its namespace had not joined a pool when it was made; give the namespace the label {}=POOL and make the pod again",
            names::POOL_LABEL
        )
    } else {
        miette!(
            "pod {name} asks for no {}, so Schoolbell leaves it alone; `kubectl describe pod` shows what it waits for",
            names::GPU_RESOURCE
        )
    }
}

/// The reason and message of a condition that is false.
fn unmet<'a>(pod: &'a Pod, kind: &str) -> Option<(&'a str, String)> {
    let is_unmet = |it: &&PodCondition| it.type_ == kind && it.status == "False";
    let conditions = pod.status.as_ref()?.conditions.as_ref()?;
    let condition = conditions.iter().find(is_unmet)?;
    Some((condition.reason.as_deref()?, condition.message.clone()?))
}

fn time_in(pod: &Pod, annotation: &str) -> Option<Timestamp> {
    pod.annotations().get(annotation)?.parse().ok()
}
