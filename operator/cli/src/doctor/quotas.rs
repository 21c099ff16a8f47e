//! Whether each course's namespace has room for the pods that pull its images.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Node, Pod, ResourceQuota};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{ListParams, PartialObjectMeta};
use kube::{Api, ResourceExt};
use schoolbell_crds::conditions::{self, SEATS_READY};
use schoolbell_crds::names::{GPU_RESOURCE, ROLE_LABEL, WARMER_ROLE};
use schoolbell_crds::{CourseSchedule, quantity};

use super::finding::{Finding, Findings};
use super::site::{Group, Site};
use crate::cluster::list;

/// What a warmer takes of a quota, unless a LimitRange makes it larger.
const WARMER: [(&str, &str); 4] = [
    ("pods", "1"),
    ("count/pods", "1"),
    ("limits.cpu", "50m"),
    ("limits.memory", "32Mi"),
];

pub async fn room_for_warmers(site: &Site) -> Findings {
    let all = ListParams::default();
    let mut quotas: Vec<ResourceQuota> = list(&Api::all(site.client.clone()), &all).await?;
    quotas.retain(covers_warmers);
    let warmers = all.labels(&format!("{ROLE_LABEL}={WARMER_ROLE}"));
    let warmers: Vec<PartialObjectMeta<Pod>> =
        list(&Api::all(site.client.clone()), &warmers).await?;

    let about = |course: &CourseSchedule| {
        let namespace = course.namespace();
        let present = warmers.iter().filter(|it| it.namespace() == namespace);
        let needed = warmers_needed(site, course).unwrap_or(0);
        let more = needed.saturating_sub(present.count() as u64);
        let mut own = quotas.iter().filter(|quota| quota.namespace() == namespace);
        let foreseen = own.find_map(|quota| {
            let (resource, each, room) = tightest(quota).filter(|(_, _, room)| *room < more)?;
            Some(Finding::problem(
                format!(
                    "CourseSchedule {} needs about {more} more pods to pull its images, and {resource} in the ResourceQuota {} has room for {room}.",
                    course.object_name(),
                    quota.name_any()
                ),
                format!("Raise {resource} by {} × {each}, beyond what the students' own pods need.", more - room),
            ))
        });
        foreseen.or_else(|| refused(course))
    };
    let active = site.courses.iter().filter(|course| !course.spec.suspend);
    Ok(active.filter_map(about).collect())
}

/// What the operator has met and a quota's figures do not show, such as a policy's refusal.
fn refused(course: &CourseSchedule) -> Option<Finding> {
    let seats = conditions::find(&course.status.as_ref()?.conditions, SEATS_READY)?;
    ["WarmersRefused", "PlaceholdersRefused"]
        .contains(&seats.reason.as_str())
        .then(|| {
            Finding::problem(
                format!("CourseSchedule {}: {}", course.object_name(), seats.message),
                "Change the quota or the policy that the refusal names.",
            )
        })
}

/// A warmer has limits, and no deadline, priority class or pod affinity.
fn covers_warmers(quota: &ResourceQuota) -> bool {
    quota.spec.as_ref().is_some_and(|spec| {
        let mut scopes = spec.scopes.iter().flatten();
        spec.scope_selector.is_none()
            && scopes.all(|scope| ["NotTerminating", "NotBestEffort"].contains(&scope.as_str()))
    })
}

/// The resource that leaves room for the fewest more warmers, what each takes of it, and how many.
fn tightest(quota: &ResourceQuota) -> Option<(&'static str, &'static str, u64)> {
    let hard = quota.spec.as_ref()?.hard.as_ref();
    let used = quota.status.as_ref().and_then(|it| it.used.as_ref());
    let room = |(resource, each): (&'static str, &'static str)| {
        let amount =
            |of: Option<&BTreeMap<String, Quantity>>| quantity::millis(&of?.get(resource)?.0);
        let free = amount(hard)?.saturating_sub(amount(used).unwrap_or(0));
        Some((resource, each, free / quantity::millis(each)?))
    };
    (WARMER.into_iter().filter_map(room)).min_by_key(|(_, _, room)| *room)
}

/// One for each image on each node, were the largest listed class seated on the first group that can.
fn warmers_needed(site: &Site, course: &CourseSchedule) -> Option<u64> {
    let spec = &course.spec;
    let pool = site.pool_of(course)?;
    let usual = (spec.seats, spec.profile.as_deref());
    let meetings = (spec.meetings.iter()).map(|it| (it.seats, it.profile.as_deref()));
    let rules = spec.calendar.iter().flat_map(|calendar| &calendar.events);
    let others = meetings.chain(rules.map(|it| (it.seats, it.profile.as_deref())));
    let classes = others.map(|(seats, profile)| (seats.unwrap_or(usual.0), profile.or(usual.1)));
    let nodes = |(seats, profile): (i32, Option<&str>)| {
        let mut groups = site.groups().filter(|group| group.pool.name == *pool);
        let each = groups.find_map(|group| seats_a_node(&group, profile))?;
        Some(u64::try_from(seats).ok()?.div_ceil(each))
    };
    let most = classes.chain([usual]).filter_map(nodes).max()?;
    let pool = site.pools.iter().find(|it| it.name == *pool)?;
    Some(most * (spec.images.len() as u64 + u64::from(course.limits_memory(pool))))
}

fn seats_a_node(group: &Group<'_>, profile: Option<&str>) -> Option<u64> {
    let profile = (group.pool.profile(profile)).filter(|it| group.pool.offers(it, group.spec))?;
    let seats = match &group.spec.shape {
        Some(shape) => shape.gpus.seats_for(profile).ok()?.into(),
        None => cards(group.nodes.first()?)? * u64::from(profile.cut.sharers().unwrap_or(1)),
    };
    Some(seats).filter(|seats| *seats > 0)
}

fn cards(node: &Node) -> Option<u64> {
    let offered = || {
        node.status
            .as_ref()?
            .allocatable
            .as_ref()?
            .get(GPU_RESOURCE)
    };
    let counted = node.labels().get("nvidia.com/gpu.count");
    counted.or_else(|| Some(&offered()?.0))?.parse().ok()
}
