//! A GpuPool as the planner sees it.

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use schoolbell_planner as planner;
use schoolbell_planner::Name;

use super::{Invalid, as_number, labels, millionths, read, read_memory};
use crate::{
    GpuPool,
    gpu_pool::{NodeGroup, NodeShape, OverMemory, Profile, Reclaim, ScalingMode, Unavailable},
};

const DEFAULT_LEAD: SignedDuration = SignedDuration::from_mins(30);
const DEFAULT_WARNING: SignedDuration = SignedDuration::from_mins(2);
const NOTEBOOK_WARNING: SignedDuration = SignedDuration::from_mins(10);
const A_DURATION: &str = "a duration such as 30m";
const FAR_FUTURE: Timestamp = Timestamp::constant(1 << 35, 0);
const LEAST_MEMORY: u64 = 256 << 20;

impl GpuPool {
    pub fn to_pool(&self) -> Result<planner::Pool, Invalid> {
        let spec = &self.spec;
        let lead = spec
            .timing
            .lead
            .as_ref()
            .map_or(Some(DEFAULT_LEAD), crate::scalars::Duration::read);
        read(
            spec.profiles.first(),
            "spec.profiles",
            "a list of at least one profile",
        )?;
        Ok(planner::Pool {
            name: self.name_any().into(),
            groups: spec
                .node_groups
                .iter()
                .enumerate()
                .map(|(index, group)| to_group(group, index))
                .collect::<Result<_, _>>()?,
            profiles: spec
                .profiles
                .iter()
                .enumerate()
                .map(|(index, profile)| to_profile(profile, index))
                .collect::<Result<_, _>>()?,
            timing: planner::Timing {
                lead: read(lead, "spec.timing.lead", A_DURATION)?,
                learns_lead: spec.timing.lead.is_none(),
                provision_timeout: read(
                    spec.timing.provision_timeout.read(),
                    "spec.timing.provisionTimeout",
                    A_DURATION,
                )?,
                idle_node_after: read(
                    spec.timing.idle_node_after.read(),
                    "spec.timing.idleNodeAfter",
                    A_DURATION,
                )?,
            },
            lookback: read(
                spec.fair_share.lookback.read(),
                "spec.fairShare.lookback",
                A_DURATION,
            )?,
            default_min_runtime: read(
                spec.fair_share.default_min_runtime.read(),
                "spec.fairShare.defaultMinRuntime",
                A_DURATION,
            )?,
            max_min_runtime: read(
                spec.fair_share.max_min_runtime.read(),
                "spec.fairShare.maxMinRuntime",
                A_DURATION,
            )?,
            reclaim: to_reclaim(spec.reclaim.as_ref(), lead.unwrap_or(DEFAULT_LEAD))?,
            learnt: std::sync::Arc::default(),
            crowds: std::sync::Arc::default(),
        })
    }
}

fn to_group(group: &NodeGroup, index: usize) -> Result<planner::NodeGroup, Invalid> {
    let field = format!("spec.nodeGroups[{index}]");
    read(
        group.node_selector.keys().next(),
        format!("{field}.nodeSelector"),
        "at least one label",
    )?;
    check_labels(group, &field)?;
    Ok(planner::NodeGroup {
        name: group.name.as_str().into(),
        selector: planner::to_labels(&group.node_selector),
        shape: group
            .node
            .as_ref()
            .map(|node| to_shape(node, &field))
            .transpose()?,
        min_nodes: group.min_nodes,
        max_nodes: group.max_nodes.unwrap_or(group.min_nodes),
        price_per_hour: planner::Money(millionths(group.price_per_hour)),
        scaling: match group.scaling.mode {
            ScalingMode::Placeholder => planner::Scaling::Placeholder,
            ScalingMode::None => planner::Scaling::Fixed,
        },
        fixed_profile: group.fixed_profile.as_deref().map(Name::from),
        unavailable: (group.unavailable.iter().enumerate())
            .map(|(index, it)| to_absence(it, &format!("{field}.unavailable[{index}]")))
            .collect::<Result<_, _>>()?,
    })
}

fn to_absence(entry: &Unavailable, field: &str) -> Result<planner::Absence, Invalid> {
    // Sums with a time at either end of the calendar overflow.
    let [from, to] =
        [&entry.from, &entry.to].map(|it| it.0.clamp(Timestamp::UNIX_EPOCH, FAR_FUTURE));
    let span = Some(from..to).filter(|_| entry.from.0 < entry.to.0);
    Ok(planner::Absence {
        span: read(span, format!("{field}.to"), "later than from")?,
        nodes: entry.nodes,
    })
}

/// These go into pods, which the API server would refuse only when a class needs them.
fn check_labels(group: &NodeGroup, parent: &str) -> Result<(), Invalid> {
    let field = format!("{parent}.nodeSelector");
    for (key, value) in &group.node_selector {
        labels::check_key(key, &field)?;
        labels::check_value(value, &field)?;
    }
    for (index, toleration) in group.tolerations.iter().enumerate() {
        let field = format!("{parent}.tolerations[{index}]");
        if let Some(key) = toleration.key.as_deref().filter(|key| !key.is_empty()) {
            labels::check_key(key, &field)?;
        }
        labels::check_value(toleration.value.as_deref().unwrap_or_default(), &field)?;
    }
    Ok(())
}

/// Money as it is written in YAML.
pub fn price_as_number(money: planner::Money) -> f64 {
    as_number(money.0)
}

fn to_shape(node: &NodeShape, group: &str) -> Result<planner::Shape, Invalid> {
    let gpu_memory = node.gpu_memory.as_ref().map(|memory| {
        read_memory(
            memory,
            LEAST_MEMORY,
            &format!("{group}.node.gpuMemory"),
            "16Gi",
        )
    });
    Ok(planner::Shape {
        gpus: planner::Gpus {
            model: node.gpu_model.as_str().into(),
            count: node.gpus,
            memory_bytes: gpu_memory.transpose()?,
            mig_capable: None,
        },
        allocatable: planner::Resources {
            cpu_millis: read(
                node.cpu.millis(),
                format!("{group}.node.cpu"),
                "a number of cores such as 8",
            )?,
            memory_bytes: read_memory(
                &node.memory,
                LEAST_MEMORY,
                &format!("{group}.node.memory"),
                "30Gi",
            )?,
            ..planner::Resources::UNLIMITED
        },
    })
}

fn to_profile(profile: &Profile, index: usize) -> Result<planner::Profile, Invalid> {
    let cut = super::node::to_cut(
        profile.mode,
        profile.seats_per_gpu,
        profile.mig_profile.as_deref(),
    );
    let field = format!("spec.profiles[{index}].gpuMemoryPerSeat");
    let limit = (profile.gpu_memory_per_seat.as_ref())
        .map(|it| read_memory(it, LEAST_MEMORY, &field, "5Gi"))
        .transpose()?;
    Ok(planner::Profile::new(
        profile.name.as_str().into(),
        read(
            cut,
            format!("spec.profiles[{index}]"),
            "given the seatsPerGpu or migProfile that its mode needs",
        )?,
        profile.node_groups.iter().map(Name::from).collect(),
        profile.max_seats_per_gpu,
    )
    .limited_to(limit))
}

fn to_reclaim(given: Option<&Reclaim>, lead: SignedDuration) -> Result<planner::Reclaim, Invalid> {
    let reclaim = given.cloned().unwrap_or_default();
    let warning =
        (reclaim.warning.as_ref()).map(|it| read(it.read(), "spec.reclaim.warning", A_DURATION));
    let warning = warning.transpose()?;
    let usual = given.map_or(DEFAULT_WARNING.min(lead / 4), |_| DEFAULT_WARNING);
    Ok(planner::Reclaim {
        idle_after: reclaim
            .idle_after
            .as_ref()
            .map(|after| read(after.read(), "spec.reclaim.idleAfter", A_DURATION))
            .transpose()?,
        overstay_after: reclaim
            .overstay_after
            .as_ref()
            .map(|after| read(after.read(), "spec.reclaim.overstayAfter", A_DURATION))
            .transpose()?,
        over_memory: match reclaim.over_memory {
            Some(OverMemory::Warn) => planner::OverMemory::Warn,
            Some(OverMemory::Evict) => planner::OverMemory::Evict,
            None => planner::OverMemory::EvictIfCrowding,
        },
        warning: warning.unwrap_or(usual),
        notebook_warning: warning.unwrap_or(NOTEBOOK_WARNING.min(lead / 2)),
    })
}

/// Refuses a pool with a group whose nodes another group would take too: each would keep asking
/// for nodes that the other counts. `accepted` are the older pools, and `nodes` the labels of the
/// nodes that exist.
pub fn overlap(
    pool: &planner::Pool,
    accepted: &[planner::Pool],
    nodes: &[&planner::Labels],
) -> Result<(), Invalid> {
    let within = |part: &planner::Labels, whole: &planner::Labels| {
        part.iter()
            .all(|(key, value)| whole.get(key) == Some(value))
    };
    for (index, group) in pool.groups.iter().enumerate() {
        let older = accepted
            .iter()
            .flat_map(|other| other.groups.iter().map(move |group| (other, group)));
        for (other_pool, other) in
            older.chain(pool.groups[..index].iter().map(|group| (pool, group)))
        {
            let mut candidates = nodes
                .iter()
                .copied()
                .chain([&group.selector, &other.selector]);
            if candidates
                .any(|labels| within(&group.selector, labels) && within(&other.selector, labels))
            {
                let problem = format!(
                    "it picks nodes of group \"{}\" in GpuPool {}. Give each group a label value of its own.",
                    other.name, other_pool.name
                );
                return Err(Invalid::new(
                    "GroupsOverlap",
                    format!("spec.nodeGroups[{index}].nodeSelector"),
                    problem,
                ));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_group_that_could_never_work_is_refused_with_its_field() {
        let mistakes = [
            (
                "/nodeSelector",
                json!({"bad key!": "t4"}),
                r#"nodeSelector: "bad key!" cannot"#,
            ),
            (
                "/nodeSelector",
                json!({"group": "x y"}),
                r#"nodeSelector: "x y" cannot"#,
            ),
            (
                "/tolerations",
                json!([{"key": "a b"}]),
                r#"tolerations[0]: "a b" cannot"#,
            ),
            (
                "/node/gpuMemory",
                json!("16"),
                "node.gpuMemory: this is only 16 bytes",
            ),
            (
                "/node/memory",
                json!(30),
                "node.memory: this is only 30 bytes",
            ),
        ];
        for (path, mistake, expected) in mistakes {
            let mut group = json!({
                "name": "t4",
                "nodeSelector": {"group": "t4"},
                "tolerations": [],
                "node": {"gpuModel": "T4", "gpus": 1, "gpuMemory": "16Gi", "cpu": 8, "memory": "30Gi"},
            });
            *group.pointer_mut(path).unwrap() = mistake;
            let refusal = to_group(&serde_json::from_value(group).unwrap(), 0).unwrap_err();
            let expected = format!("spec.nodeGroups[0].{expected}");
            assert!(refusal.message.starts_with(&expected), "{refusal}");
        }
    }
}
