//! A course's services as the planner has them.

use jiff::Timestamp;
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Container};
use kube::ResourceExt;
use schoolbell_planner::{
    self as planner, Course, LastEnded, Name, ObjectName, Pool, Resources, Window,
};

use super::learnt::to_samples;
use crate::{
    CourseSchedule,
    names::{COURSE_LABEL, GPU_RESOURCE},
    quantity,
    service::Service,
};

/// What a Deployment's pods need.
#[derive(Debug, Clone, PartialEq)]
pub struct Server {
    pub name: ObjectName,
    /// Its label.
    pub course: Option<Name>,
    gpus: u32,
    /// For each of those.
    resources: Resources,
    images: Vec<Name>,
    pull_secrets: Vec<String>,
}

impl Server {
    pub fn of(deployment: &Deployment) -> Self {
        let template = deployment
            .spec
            .as_ref()
            .and_then(|it| it.template.spec.clone());
        let pod = template.unwrap_or_default();
        let sum = |name: &str, read: fn(&str) -> Option<u64>| {
            let asked = |it: &Container| {
                let all = it.resources.as_ref()?;
                read(
                    &(all.requests.iter().chain(&all.limits))
                        .find_map(|it| it.get(name))?
                        .0,
                )
            };
            pod.containers
                .iter()
                .filter_map(asked)
                .fold(0, u64::saturating_add)
        };
        let gpus = sum(GPU_RESOURCE, quantity::units);
        let containers = pod.init_containers.iter().flatten().chain(&pod.containers);
        let mut images: Vec<_> = containers.filter_map(|it| it.image.clone()).collect();
        images.sort();
        images.dedup();
        Self {
            name: ObjectName::new(
                deployment.namespace().unwrap_or_default(),
                deployment.name_any(),
            ),
            course: deployment.labels().get(COURSE_LABEL).map(Name::from),
            gpus: gpus.min(64).try_into().unwrap_or_default(),
            resources: Resources {
                cpu_millis: sum("cpu", quantity::millis) / gpus.max(1),
                memory_bytes: sum("memory", quantity::units) / gpus.max(1),
                ..Resources::default()
            },
            images: images.iter().map(Name::from).collect(),
            pull_secrets: (pod
                .image_pull_secrets
                .iter()
                .flatten()
                .map(|it| it.name.clone()))
            .collect(),
        }
    }

    /// Whether the course may scale it.
    pub fn serves(&self, course: &ObjectName) -> bool {
        self.gpus > 0
            && self.name.namespace == course.namespace
            && self.course.as_ref() == Some(&course.name)
    }
}

impl CourseSchedule {
    /// A course for each of `services`, with a window for each run of the classes of `course`. A Deployment that is not
    /// among the `servers` is taken to need one GPU for each replica.
    pub fn to_services<'a>(
        &self,
        services: &[Service],
        course: &Course,
        pool: &Pool,
        servers: &(impl Iterator<Item = &'a Server> + Clone),
    ) -> Vec<Course> {
        let service = |spec: &Service| {
            let deployment = ObjectName::new(&course.name.namespace, &spec.deployment);
            let found = servers.clone().find(|it| it.name == deployment);
            let profile = spec.profile.as_deref().unwrap_or(&course.profile);
            let mut windows: Vec<Window> = Vec::new();
            for class in &course.windows {
                match windows.last_mut() {
                    // It would have to start again at once.
                    Some(last) if class.start <= last.end + pool.timing.lead => {
                        last.end = last.end.max(class.end);
                    }
                    _ => windows.push(Window {
                        seats: spec.replicas * found.map_or(1, |it| it.gpus),
                        profile: profile.into(),
                        no_show_after: None,
                        section: None,
                        ..*class
                    }),
                }
            }
            let mut statuses = self.status.iter().flat_map(|it| &it.services);
            let status = statuses.find(|it| it.deployment == spec.deployment);
            let is_missing = found.is_some_and(|it| !it.serves(&course.name));
            Course {
                name: course.name.with_service(&spec.deployment),
                profile: profile.into(),
                seat_resources: found.map(|it| it.resources).unwrap_or_default(),
                images: found.map(|it| it.images.clone()).unwrap_or_default(),
                pull_secrets: found.map(|it| it.pull_secrets.clone()).unwrap_or_default(),
                suspended: course.suspended || is_missing,
                zones: Vec::new(),
                windows,
                last_ended: LastEnded::default(),
                homework: planner::Homework::default(),
                service: Some(planner::Service {
                    course: course.name.clone(),
                    deployment,
                    replicas: spec.replicas,
                    gpus: found.map_or(1, |it| it.gpus.max(1)),
                    loads: status
                        .and_then(|it| to_samples(&it.loads, Timestamp::MAX))
                        .unwrap_or_default(),
                    is_missing,
                }),
                ..course.clone()
            }
        };
        services.iter().map(service).collect()
    }
}
