//! A pod's top owner: what is suspended to stop it, and how many pods start with it.

use std::{collections::HashMap, iter::successors, sync::Arc};

use schoolbell_crds::owners::{OwnerKind, Part, Role};
use schoolbell_planner::{Group, JobId, ObjectName, Work};

use crate::cache::{Cache, Controller, GpuPod, Listing, OwnerFacts};

/// More than any real chain, as owner references can form a cycle.
const DEEPEST: usize = 4;

#[derive(Default)]
pub struct Owners {
    listings: Vec<(&'static OwnerKind, Listing<OwnerFacts>)>,
    by_uid: HashMap<String, Arc<OwnerFacts>>,
    /// By the UID of their controller.
    children: HashMap<String, Vec<Arc<OwnerFacts>>>,
    /// The Jobs of each group that is named by a label, by namespace and name.
    groups: HashMap<ObjectName, Vec<Arc<OwnerFacts>>>,
}

impl Owners {
    /// `earlier` itself, if nothing has changed.
    pub(super) fn of(cache: &Cache, earlier: &Arc<Self>) -> Arc<Self> {
        let listings: Vec<_> = cache
            .owners
            .iter()
            .map(|(kind, it)| (*kind, it.all()))
            .collect();
        let is_same = |(a, b): (&(_, Listing<_>), &(_, Listing<_>))| a.1.is(&b.1);
        if listings.len() == earlier.listings.len()
            && listings.iter().zip(&earlier.listings).all(is_same)
        {
            return earlier.clone();
        }
        let mut owners = Self::default();
        for it in listings.iter().flat_map(|(_, all)| all.iter()) {
            owners.by_uid.insert(it.id.uid.to_string(), it.clone());
            if let Some(controller) = &it.controller {
                (owners.children.entry(controller.uid.clone()).or_default()).push(it.clone());
            }
            if let Some(group) = &it.group {
                let name = ObjectName::new(&it.id.name.namespace, group);
                owners.groups.entry(name).or_default().push(it.clone());
            }
        }
        Arc::new(Self { listings, ..owners })
    }

    pub fn get(&self, id: &JobId) -> Option<&OwnerFacts> {
        self.by_uid.get(id.uid.as_str()).map(Arc::as_ref)
    }

    /// Those that the operator has suspended, and whose controller has acted on that.
    pub(super) fn stopped(&self) -> Vec<JobId> {
        let all = self.listings.iter().flat_map(|(_, all)| all.iter());
        let stopped = all.filter(|it| it.preempted.as_ref().is_some_and(|it| it.has_stopped));
        stopped.map(|it| it.id.clone()).collect()
    }

    /// Whether an owner of the pod is of a kind that is watched, and has not been heard of.
    pub(super) fn is_missing_one(&self, pod: &GpuPod, namespace: &str) -> bool {
        let top = self.chain(pod, namespace).last();
        let next = top.map_or(pod.controller.as_ref(), |it| it.controller.as_ref());
        next.is_some_and(|next| self.listings.iter().any(|(kind, _)| *kind == next.kind))
    }

    /// Fills in the work's `job` and `group`.
    pub(super) fn describe(&self, pod: &GpuPod, namespace: &str, work: &mut Work) {
        let Some(controller) = &pod.controller else {
            return;
        };
        work.group.clone_from(&pod.work.group);
        let Some(top) = self.chain(pod, namespace).last() else {
            work.job = (controller.kind == OwnerKind::JOB).then(|| JobId {
                name: ObjectName::new(namespace, &controller.name),
                uid: controller.uid.as_str().into(),
            });
            return;
        };
        let admission = self.below(top).find(|it| it.kind.role == Role::Admission);
        work.job = (top.can_be_suspended).then(|| admission.unwrap_or(top).id.clone());
        match &mut work.group {
            Some(group) if pod.gated => {
                group.size = group.size.saturating_sub(self.finished(&group.name, top));
            }
            None if top.kind.role == Role::Gang => {
                work.group = Some(Group {
                    name: format!("{}/{}", top.kind.kind, top.id.name.name).into(),
                    size: if pod.gated {
                        self.size(top, DEEPEST)
                    } else {
                        0
                    },
                });
            }
            _ => {}
        }
    }

    /// From the pod's controller upwards.
    fn chain<'a>(
        &'a self,
        pod: &GpuPod,
        namespace: &'a str,
    ) -> impl Iterator<Item = &'a OwnerFacts> {
        let find = move |it: &Option<Controller>| {
            let owner = self.by_uid.get(&it.as_ref()?.uid)?;
            (owner.id.name.namespace == namespace).then_some(&**owner)
        };
        successors(find(&pod.controller), move |it| find(&it.controller)).take(DEEPEST)
    }

    fn below<'a>(&'a self, owner: &'a OwnerFacts) -> impl Iterator<Item = &'a OwnerFacts> {
        let children = self
            .children
            .get(owner.id.uid.as_str())
            .into_iter()
            .flatten();
        children
            .map(Arc::as_ref)
            .filter(|it| it.id.name.namespace == owner.id.name.namespace)
    }

    /// How many GPU pods it is to have now, with those of Jobs that it is about to make.
    fn size(&self, owner: &OwnerFacts, depth: usize) -> u32 {
        let own = owner.parts.iter().map(|part| match part {
            Part::Pods { wanted, .. } => *wanted,
            Part::Jobs {
                name,
                copies,
                each,
                is_staged,
            } => {
                let made = self
                    .below(owner)
                    .filter(|it| it.part.as_ref() == Some(name));
                match made.map(|_| 1).sum() {
                    0 if *is_staged => 0,
                    made => copies.saturating_sub(made).saturating_mul(*each),
                }
            }
        });
        let children = self.below(owner).filter(|_| depth > 0);
        (own.chain(children.map(|it| self.size(it, depth - 1)))).fold(0, u32::saturating_add)
    }

    /// The places of a group that will not be filled again. A Job that was over before `member` was made is of an earlier run.
    fn finished(&self, group: &str, member: &OwnerFacts) -> u32 {
        let jobs = self
            .groups
            .get(&ObjectName::new(&member.id.name.namespace, group));
        let of_this_run = (jobs.into_iter().flatten())
            .filter(|it| it.completed.is_none_or(|at| at > member.created));
        let finished = of_this_run.flat_map(|it| &it.parts).map(|part| match part {
            Part::Pods { finished, .. } => *finished,
            Part::Jobs { .. } => 0,
        });
        finished.fold(0, u32::saturating_add)
    }
}

#[cfg(test)]
mod tests {
    use kube::runtime::watcher::Event;
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::cache::PodFacts;

    fn template(gpus: u32) -> Value {
        json!({"spec": {"containers": [{"name": "c", "resources": {"limits": {"nvidia.com/gpu": gpus.to_string()}}}]}})
    }

    fn metadata(name: &str, controller: Option<(&str, &str)>) -> Value {
        let reference = |(kind, name): (&str, &str)| {
            let version = OwnerKind::named(kind).unwrap().resource().api_version;
            json!([{"apiVersion": version, "kind": kind, "name": name, "uid": name, "controller": true}])
        };
        let part = name.split('-').next();
        json!({"name": name, "uid": name, "namespace": "lab", "creationTimestamp": "2027-01-11T10:00:00Z",
            "labels": {"jobset.sigs.k8s.io/replicatedjob-name": part}, "ownerReferences": controller.map(reference)})
    }

    /// Its kind, its name, those of its controller, and its body.
    type Object<'a> = (&'a str, &'a str, Option<(&'a str, &'a str)>, Value);

    /// What suspends a waiting pod of the first of `objects`, and the size of its group.
    fn described(objects: &[Object<'_>], size: Option<&str>) -> (Option<String>, Option<u32>) {
        let cache = Cache::empty(&Vec::from_iter(&schoolbell_crds::owners::KINDS[1..]));
        for (kind, name, controller, body) in objects {
            let mut object = body.clone();
            object["metadata"] = metadata(name, *controller);
            let (_, store) = cache.owners.iter().find(|it| it.0.kind == *kind).unwrap();
            store.watched(Event::Apply(from_value(object).unwrap()));
        }
        let mut pod = template(1);
        pod["metadata"] = metadata("pod", Some((objects[0].0, objects[0].1)));
        pod["spec"]["schedulingGates"] = json!([{"name": "schoolbell.dev/seat"}]);
        if let Some(size) = size {
            pod["metadata"]["labels"] = json!({"schoolbell.dev/group": "ring"});
            pod["metadata"]["annotations"] = json!({"schoolbell.dev/group-size": size});
        }
        let (facts, mut work) = (
            PodFacts::of(&from_value(pod).unwrap()).unwrap(),
            Work::default(),
        );
        Owners::of(&cache, &Arc::default()).describe(facts.gpu().unwrap(), "lab", &mut work);
        (
            work.job.map(|it| it.uid.into()),
            work.group.map(|it| it.size),
        )
    }

    #[test]
    fn a_job_set_counts_the_gpu_pods_of_the_stages_that_have_begun() {
        let job = |gpus| json!({"spec": {"parallelism": 2, "completions": 2, "template": template(gpus)}});
        let set = json!({"spec": {"replicatedJobs": [
            {"name": "launcher", "template": job(0)},
            {"name": "workers", "replicas": 3, "template": job(1)},
            {"name": "evaluate", "dependsOn": [{"name": "workers"}], "template": job(1)},
        ]}});
        let of_set = Some(("JobSet", "set"));
        let mut objects = vec![
            ("Job", "workers-0", of_set, job(1)),
            ("JobSet", "set", Some(("TrainJob", "top")), set),
            ("TrainJob", "top", None, json!({})),
        ];
        assert_eq!(described(&objects, None), (Some("top".into()), Some(6)));
        objects[0].3["status"] = json!({"succeeded": 1});
        objects.push(("Job", "evaluate-0", of_set, job(1)));
        objects.push(("Workload", "queued", Some(("TrainJob", "top")), json!({})));
        assert_eq!(described(&objects, None), (Some("queued".into()), Some(7)));
    }

    #[test]
    fn a_ray_job_has_its_clusters_size_and_is_suspended_only_if_it_can_be() {
        let workers = |fields: Value| {
            let mut group = fields;
            group["template"] = template(1);
            group
        };
        let cluster = json!({"spec": {"headGroupSpec": {"template": template(0)}, "workerGroupSpecs": [
            workers(json!({"replicas": 0, "minReplicas": 2, "numOfHosts": 2})),
            workers(json!({"replicas": 9, "maxReplicas": 1})),
            workers(json!({"replicas": 9, "suspend": true})),
        ]}});
        for shuts_down in [true, false] {
            let job = json!({"spec": {"shutdownAfterJobFinishes": shuts_down}});
            let objects = [
                ("RayCluster", "c", Some(("RayJob", "top")), cluster.clone()),
                ("RayJob", "top", None, job),
            ];
            assert_eq!(
                described(&objects, None),
                (shuts_down.then(|| "top".into()), Some(5))
            );
        }
    }

    #[test]
    fn finished_members_count_towards_a_group_unless_they_are_of_an_earlier_run() {
        let mut pods = template(1);
        pods["metadata"] = json!({"labels": {"schoolbell.dev/group": "ring"}});
        let job = |status: Value| json!({"spec": {"parallelism": 2, "completions": 3, "template": pods}, "status": status});
        let done_at = |time: &str| {
            job(
                json!({"conditions": [{"type": "Complete", "status": "True", "lastTransitionTime": format!("2027-01-11T{time}:00Z")}]}),
            )
        };
        let objects = [
            ("Job", "last", None, job(json!({"succeeded": 2}))),
            ("Job", "beside", None, done_at("11:00")),
            ("Job", "earlier", None, done_at("09:00")),
        ];
        assert_eq!(
            described(&objects, Some("4")),
            (Some("last".into()), Some(1))
        );
        assert_eq!(described(&objects, None).1, None);
    }
}
