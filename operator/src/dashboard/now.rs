//! Now: each pool's nodes, and the line.

use std::collections::{BTreeMap, BTreeSet};

use axum::response::Response;
use jiff::Timestamp;
use kube::ResourceExt;
use maud::{Markup, html};
use schoolbell_crds::{GpuPool, names::PROFILE_LABEL};
use schoolbell_planner::{AgentPhase, Name, Node, Pod, Tier, Wait, Warmer, Warmth};

use super::{
    maintenance,
    parts::{
        self,
        Column::{Figure, Text},
        Mood, badge, cell,
    },
    visit::Visit,
    words,
};

pub fn page(visit: &Visit<'_>) -> Response {
    let pools = &visit.seen.pools.objects;
    let is_unserved = |pod: &Pod| {
        !pools
            .iter()
            .any(|it| it.metadata.name.as_deref() == pod.pool.as_deref())
    };
    let strays = waiting(visit, is_unserved);
    let content = html! {
        h1 { "Now" }
        @if pools.is_empty() { (parts::no_pool()) }
        @for object in pools { (pool(visit, object)) }
        @if !strays.is_empty() {
            h2 { "Waiting, with no pool" }
            (line(visit, "line", &strays))
        }
    };
    visit.page("Now", "Now", &content)
}

fn pool(visit: &Visit<'_>, object: &GpuPool) -> Markup {
    let (name, status) = (object.name_any(), object.status.clone().unwrap_or_default());
    let own: Vec<&Node> = visit
        .seen
        .snapshot
        .nodes
        .iter()
        .filter(|it| it.pool == name)
        .collect();
    let waiting = waiting(visit, |pod| pod.pool.as_deref() == Some(&name));
    html! {
        section id=(format!("pool-{name}")) {
            h2 { "Pool " (name) @if object.spec.observe_only { " " (badge(Mood::Quiet, "Observing only")) } }
            @if let Some(problem) = &status.problem { (parts::trouble(visit.sentence(problem))) }
            @if let Some(pool) = visit.seen.snapshot.pool(&name) {
                (maintenance::notes(visit, pool, &(visit.now..Timestamp::MAX)))
            }
            (parts::tiles([
                ("Nodes", html! { (status.nodes) @if status.nodes_requested > 0 { small { " and " (status.nodes_requested) " asked for" } } }),
                ("Seats in use", cell(status.seats_in_use)),
                ("Seats empty", cell(status.seats_ready)),
                ("Waiting", cell(status.pods_waiting)),
                ("Cost an hour", cell(visit.money(status.cost_per_hour))),
            ]))
            @if !status.would_do.is_empty() {
                h3 { "What Schoolbell would do" }
                ul { @for step in &status.would_do { li { (visit.sentence(step)) } } }
            }
            h3 { "The line" }
            @if waiting.is_empty() { p.note { "No one is waiting." } } @else { (line(visit, &format!("line-{name}"), &waiting)) }
            h3 { "Nodes" }
            @if own.is_empty() {
                (parts::empty("No node is up, so nothing is being paid for.", html! {
                    @match visit.plan.pools.get(name.as_str()).and_then(|it| it.next.as_ref()) {
                        _ if status.nodes_requested > 0 => "Nodes have been asked for, and appear here as they start.",
                        Some(next) => { "The next class is " (visit.course_link(&next.course)) ", on " (visit.moment(next.start)) "." }
                        None => "Nodes come up before a class, or when a pod asks for a GPU.",
                    }
                }))
            } @else { (nodes(visit, &name, own)) }
        }
    }
}

fn nodes(visit: &Visit<'_>, pool: &str, mut nodes: Vec<&Node>) -> Markup {
    let snapshot = &visit.seen.snapshot;
    let mut taken: BTreeMap<&str, u32> = BTreeMap::new();
    for (node, pod) in snapshot
        .pods
        .iter()
        .filter_map(|pod| Some((pod.node()?, pod)))
    {
        *taken.entry(node).or_default() += pod.gpus;
    }
    let mut warmers: BTreeMap<&str, Vec<&Warmer>> = BTreeMap::new();
    for warmer in &snapshot.warmers {
        warmers.entry(&warmer.node).or_default().push(warmer);
    }
    // The second of these puts t4-2 before t4-10.
    nodes.sort_by_key(|node| (&node.group, node.name.len(), &node.name));
    let rows = nodes.iter().map(|node| {
        let taken = taken.get(node.name.as_str()).copied().unwrap_or(0);
        let bookings = node.record.iter().flat_map(|it| &it.bookings);
        [
            html! { (node.name) " " small { (node.group) } },
            state(visit, node),
            mode(visit, node),
            html! { (taken) " of " (node.advertised) (parts::bar(taken.into(), node.advertised.into())) },
            html! { @for it in bookings { div { (visit.course_link(&it.course)) " " small { (words::count(it.seats, "seat")) ", " (visit.clock(it.start)) @if let Some(section) = &it.section { ", section " (section) } } } }
                @for it in node.record.iter().flat_map(|it| &it.standby) { div { "Homework " small { (words::count(it.seats, "seat")) " on standby, " (it.budget) } } } },
            images(warmers.get(node.name.as_str()).map_or(&[], Vec::as_slice)),
        ]
    });
    let columns = [
        Text("Node"),
        Text("State"),
        Text("Mode"),
        Figure("Seats in use"),
        Text("Booked for"),
        Text("Images"),
    ];
    parts::table(&format!("nodes-{pool}"), columns, rows)
}

fn state(visit: &Visit<'_>, node: &Node) -> Markup {
    let trouble = visit
        .plan
        .pools
        .get(&node.pool)
        .and_then(|it| it.troubles.get(&node.name));
    let is_asked_anew = node
        .request()
        .is_some_and(|it| Some(it.number) != node.agent.answers);
    match trouble {
        _ if node.leaving => badge(Mood::Quiet, "Leaving"),
        Some(trouble) => html! { (badge(Mood::Bad, "Trouble")) " It " (trouble) "." },
        None if node.ready_since.is_none() => badge(Mood::Busy, "Starting"),
        None if is_asked_anew || node.agent.phase == AgentPhase::Switching => {
            badge(Mood::Busy, "Switching")
        }
        None if node.labels.contains_key(PROFILE_LABEL) => badge(Mood::Good, "Ready"),
        None => badge(Mood::Quiet, "Not in use"),
    }
}

fn mode(visit: &Visit<'_>, node: &Node) -> Markup {
    let pool = visit.seen.snapshot.pool(&node.pool);
    let fixed = || pool?.fixed_cut(pool?.groups.iter().find(|it| it.name == node.group)?);
    let limit = |name: &Name| {
        pool?
            .profiles
            .iter()
            .find(|it| it.name == *name)?
            .memory_limit
    };
    html! {
        @match node.request().map(|it| &it.cut).or_else(fixed) {
            Some(cut) => (cut),
            None => "as found",
        }
        @if let Some(profile) = node.labels.get(PROFILE_LABEL) {
            " " small { (profile) @if let Some(limit) = limit(profile) { ", " (limit >> 20) " MiB a seat" } }
        }
    }
}

fn images(warmers: &[&Warmer]) -> Markup {
    // An image has two warmers while one relieves the other.
    let mut listed = BTreeSet::new();
    let (warm, rest): (Vec<&Warmer>, Vec<_>) =
        warmers.iter().partition(|it| it.warmth == Warmth::Warm);
    html! {
        @for warmer in warm.iter().chain(&rest).filter(|it| it.warmth != Warmth::Ended && listed.insert(&it.image)) {
            div {
                @match &warmer.warmth {
                    Warmth::Warm => (badge(Mood::Good, "Warm")),
                    Warmth::PullFailed(_) => (badge(Mood::Bad, "Pull failed")),
                    Warmth::Pulling | Warmth::Ended => (badge(Mood::Busy, "Pulling")),
                }
                " " code { (warmer.image) }
            }
        }
    }
}

/// Those with a seat on its way, then the line in order, then those that something else holds back.
fn waiting<'a>(visit: &Visit<'a>, is_own: impl Fn(&Pod) -> bool) -> Vec<(&'a Pod, &'a Wait)> {
    let pods = visit.seen.snapshot.pods.iter().filter(|pod| is_own(pod));
    let mut waiting: Vec<_> = pods
        .filter_map(|pod| Some((pod, visit.plan.waits.get(&pod.id)?)))
        .collect();
    waiting.sort_by_key(|(pod, wait)| {
        (
            !wait.seat_is_coming(),
            wait.position().unwrap_or(u32::MAX),
            pod.created,
        )
    });
    waiting
}

fn line(visit: &Visit<'_>, id: &str, waiting: &[(&Pod, &Wait)]) -> Markup {
    let rows = waiting.iter().map(|(pod, wait)| {
        let who = html! {
            @if visit.shows_names() {
                bdi { (pod.work.user) } " " small { (pod.id.name) }
            } @else if pod.notebook { "A notebook" } @else if pod.work.tier == Tier::Serving { "A server" } @else { "A job" }
        };
        let why = if visit.shows_names() { wait.to_string() } else { words::nameless(wait) };
        let minutes = visit.now.duration_since(pod.created).as_mins().max(0);
        [
            who,
            html! { @match &pod.course { Some(course) => (visit.course_link(course)), None => { "budget " (pod.work.budget) } } },
            html! { @if let Some(position) = wait.position() { (position) } },
            html! { @if minutes == 0 { "under 1" } @else { (minutes) } " min" },
            cell(visit.sentence(&why)),
        ]
    });
    parts::table(
        id,
        [
            Text("Who"),
            Text("For"),
            Figure("Place"),
            Figure("Waited"),
            Text("Why"),
        ],
        rows,
    )
}
