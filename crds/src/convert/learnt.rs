//! Learnt times, to a pool's status and back.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_planner::{
    self as planner, FoundShape, GroupTimes, Name, Refusal, Resources, Samples, Setback,
};

use crate::{
    GpuPool,
    learnt::{LearntGroup, LearntImage, LearntNode, LearntRefusal, LearntSetback, Sample},
    scalars::Duration,
};

/// How far ahead the clock of the operator that wrote a time may have been.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(1);

/// In the order of the pool's groups.
pub fn learnt_as_status(pool: &planner::Pool) -> Vec<LearntGroup> {
    let of_group = |group: &planner::NodeGroup| {
        let times = pool.learnt.get(&group.name)?;
        let lead = |images: &[Name]| {
            (pool.timing.learns_lead).then(|| Duration::of(pool.lead_on(group, images)))
        };
        let images = times.pulls.iter().map(|(image, pulls)| LearntImage {
            image: image.to_string(),
            lead: lead(std::slice::from_ref(image)),
            pulls: samples_as_status(pulls),
        });
        Some(LearntGroup {
            node_group: group.name.to_string(),
            lead: lead(&[]),
            boots: samples_as_status(&times.boots),
            switches: samples_as_status(&times.switches),
            scale_downs: samples_as_status(&times.scale_downs),
            last_stockout: times.last_stockout.map(Time),
            images: images.collect(),
            refusals: (times.refusals.iter())
                .map(|(only, it)| LearntRefusal {
                    at: Time(it.at),
                    only: only.clone(),
                    cause: <&str>::from(it.cause).to_owned(),
                    words: it.words.clone(),
                })
                .collect(),
            node: times.shape.as_ref().map(written_shape),
            setbacks: (times.setbacks.iter())
                .map(|it| LearntSetback {
                    at: Time(it.at),
                    origin: format!("{:016x}", it.origin),
                    node: it.node.to_string(),
                    cause: it.cause.code().to_owned(),
                    words: it.words.clone(),
                })
                .collect(),
        })
    };
    pool.groups.iter().filter_map(of_group).collect()
}

impl GpuPool {
    /// What its status holds, less any group's times that no operator can have written.
    pub fn to_learnt(&self, now: Timestamp) -> planner::Learnt {
        let groups = self.status.iter().flat_map(|status| &status.learnt);
        groups
            .filter_map(|group| {
                Some((
                    group.node_group.as_str().into(),
                    to_times(group, now + CLOCK_SKEW)?,
                ))
            })
            .collect()
    }
}

pub fn samples_as_status(samples: &Samples) -> Vec<Sample> {
    let write = |sample: &planner::Sample| Sample {
        at: Time(sample.at),
        took: Duration::of(sample.took),
    };
    samples.0.iter().map(write).collect()
}

fn amounts(room: &mut Resources) -> [(&'static str, &mut u64); 5] {
    [
        ("cpuMillis", &mut room.cpu_millis),
        ("memoryBytes", &mut room.memory_bytes),
        ("storageBytes", &mut room.storage_bytes),
        ("pods", &mut room.pods),
        ("disks", &mut room.disks),
    ]
}

fn written_shape(found: &FoundShape) -> LearntNode {
    let (gpus, mut room) = (&found.shape.gpus, found.shape.allocatable);
    // The API server takes no larger number, and only what has no limit comes near one.
    let limited = amounts(&mut room)
        .into_iter()
        .filter(|(_, it)| i64::try_from(**it).is_ok());
    LearntNode {
        at: Time(found.at),
        in_place_of: found.in_place_of.clone(),
        gpu_model: gpus.model.to_string(),
        gpus: gpus.count,
        gpu_memory_bytes: gpus.memory_bytes,
        mig_capable: gpus.mig_capable,
        room: limited.map(|(name, it)| (name.to_owned(), *it)).collect(),
    }
}

fn to_shape(node: &LearntNode) -> FoundShape {
    let mut allocatable = Resources::UNLIMITED;
    for (name, amount) in amounts(&mut allocatable) {
        *amount = node.room.get(name).copied().unwrap_or(*amount);
    }
    let gpus = planner::Gpus {
        model: node.gpu_model.as_str().into(),
        count: node.gpus,
        memory_bytes: node.gpu_memory_bytes,
        mig_capable: node.mig_capable,
    };
    FoundShape {
        at: node.at.0,
        shape: planner::Shape { gpus, allocatable },
        in_place_of: node.in_place_of.clone(),
    }
}

fn to_times(group: &LearntGroup, latest: Timestamp) -> Option<GroupTimes> {
    let last_stockout = group.last_stockout.as_ref().map(|time| time.0);
    if group.images.len() > GroupTimes::IMAGES_KEPT || last_stockout > Some(latest) {
        return None;
    }
    let pulls = (group.images.iter())
        .map(|it| Some((it.image.as_str().into(), to_samples(&it.pulls, latest)?)));
    let past = |time: &Time| Some(time.0).filter(|it| *it <= latest);
    let refusals = group.refusals.iter().map(|it| {
        let (at, cause, words) = (past(&it.at)?, it.cause.parse().ok()?, it.words.clone());
        Some((it.only.clone(), Refusal { at, cause, words }))
    });
    let setbacks = group.setbacks.iter().map(|it| {
        Some(Setback {
            at: past(&it.at)?,
            origin: u64::from_str_radix(&it.origin, 16).ok()?,
            node: it.node.as_str().into(),
            cause: it.cause.parse().ok()?,
            words: it.words.clone(),
        })
    });
    Some(GroupTimes {
        refusals: refusals.collect::<Option<_>>()?,
        shape: (group.node.as_ref().filter(|it| it.at.0 <= latest)).map(to_shape),
        setbacks: setbacks.collect::<Option<_>>()?,
        boots: to_samples(&group.boots, latest)?,
        switches: to_samples(&group.switches, latest)?,
        pulls: pulls.collect::<Option<_>>()?,
        scale_downs: to_samples(&group.scale_downs, latest)?,
        last_stockout,
    })
}

pub(super) fn to_samples(samples: &[Sample], latest: Timestamp) -> Option<Samples> {
    let read = |sample: &Sample| {
        let (at, took) = (sample.at.0, sample.took.read()?);
        (at <= latest).then_some(planner::Sample { at, took })
    };
    let samples: Vec<_> = samples.iter().map(read).collect::<Option<_>>()?;
    let is_sound = samples.len() <= Samples::KEPT && samples.is_sorted_by_key(|it| it.at);
    is_sound.then_some(Samples(samples))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const NOON: &str = "2027-01-11T12:00:00Z";

    fn status() -> Value {
        let took = |took: &str| json!({"at": "2027-01-11T09:40:00Z", "took": took});
        json!([{
            "nodeGroup": "t4",
            "lead": "7m",
            "boots": [{"at": "2027-01-04T09:40:00Z", "took": "3m55s"}, took("4m")],
            "switches": [took("40s")],
            "scaleDowns": [took("10m5s")],
            "lastStockout": "2027-01-04T09:50:00Z",
            "refusals": [{"at": "2027-01-04T09:50:00Z", "only": "in zone b", "cause": "OverQuota", "words": "no"}],
            "node": {"at": NOON, "inPlaceOf": "1 T4", "gpuModel": "Tesla T4", "gpus": 1, "room": {"cpuMillis": 7500, "pods": 25}},
            "setbacks": [{"at": NOON, "origin": "00000000000000ff", "node": "t4-1", "cause": "NeverBound"}],
            "images": [{"image": "labs/vision:2027", "lead": "11m", "pulls": [took("4m")]}],
        }])
    }

    fn restored(learnt: &Value, timing: &Value) -> planner::Pool {
        let node = json!({"gpuModel": "T4", "gpus": 1, "cpu": 8, "memory": "30Gi"});
        let object: GpuPool = serde_json::from_value(json!({
            "metadata": {"name": "teaching"},
            "spec": {
                "nodeGroups": [{"name": "t4", "nodeSelector": {"group": "t4"}, "node": node}],
                "profiles": [{"name": "whole", "mode": "Exclusive"}],
                "timing": timing,
            },
            "status": {"learnt": learnt},
        }))
        .unwrap();
        planner::Pool {
            learnt: object.to_learnt(NOON.parse().unwrap()).into(),
            ..object.to_pool().unwrap()
        }
    }

    #[test]
    fn what_is_read_back_is_written_the_same() {
        let pool = restored(&status(), &json!({}));
        let slowest_boot = pool.learnt["t4"].boots.slowest();
        assert_eq!(slowest_boot, Some(SignedDuration::from_mins(4)));
        assert_eq!(json!(learnt_as_status(&pool)), status());
    }

    #[test]
    fn a_lead_that_is_not_used_is_not_shown() {
        let group = &learnt_as_status(&restored(&status(), &json!({"lead": "20m"})))[0];
        assert_eq!((&group.lead, &group.images[0].lead), (&None, &None));
        assert_eq!(group.boots.len(), 2);
    }

    #[test]
    fn mangled_times_mean_nothing_learnt() {
        let sample = &status()[0]["switches"][0];
        let damage = [
            ("", json!("none")),
            ("/0/boots/0/at", json!("last week")),
            ("/0/boots/0/at", json!("2027-01-11T10:00:00Z")),
            ("/0/boots/1/at", json!("9999-01-01T00:00:00Z")),
            ("/0/lastStockout", json!("9999-01-01T00:00:00Z")),
            ("/0/refusals/0/at", json!("9999-01-01T00:00:00Z")),
            ("/0/setbacks/0/cause", json!("Weather")),
            ("/0/images/0/pulls/0/took", json!("-4m")),
            ("/0/switches", json!(vec![sample; 9])),
        ];
        for (path, value) in damage {
            let mut learnt = status();
            *learnt.pointer_mut(path).unwrap() = value;
            assert!(restored(&learnt, &json!({})).learnt.is_empty(), "{learnt}");
        }
    }
}
