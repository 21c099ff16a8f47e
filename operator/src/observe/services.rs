//! Courses' services, each as a course of its own.

use jiff::Timestamp;
use schoolbell_planner::{Course, Pool};

use super::Seen;

pub(super) fn add_services(seen: &mut Seen, now: Timestamp) {
    seen.snapshot.deployments = seen.deployments.iter().map(|it| it.state.clone()).collect();
    let mut services = Vec::new();
    for course in seen.courses.iter().filter(|it| !it.services.is_empty()) {
        let served = seen.served(&course.name);
        let pool = |it: &Course| seen.snapshot.pools.iter().find(|pool| pool.name == it.pool);
        let Some((course, pool)) = served.and_then(|it| Some((it, pool(it)?))) else {
            continue;
        };
        for mut it in seen.services_of(&seen.with_all_windows(course, pool), pool) {
            it.windows.retain(|window| now < window.end);
            let near = it
                .windows
                .partition_point(|window| window.start <= now + pool.horizon());
            it.windows.truncate(near.max(1));
            if let Some(service) = it.service.as_ref().filter(|it| !it.is_missing) {
                seen.services
                    .insert(service.deployment.clone(), service.course.clone());
            }
            services.push(it);
        }
    }
    seen.snapshot.courses.append(&mut services);
}

impl Seen {
    /// One whose edit was refused has only the classes that are under way.
    pub fn with_all_windows(&self, course: &Course, pool: &Pool) -> Course {
        let whole = self.course(&course.name).and_then(|it| {
            let around = (self.membership(&it.name.namespace), &*self.budgets.tree);
            it.object
                .to_course(pool, around, it.timetable.as_ref()?, None)
                .ok()
        });
        Course {
            windows: whole.map_or_else(|| course.windows.clone(), |it| it.windows),
            ..course.clone()
        }
    }

    /// With the windows of `course`.
    pub fn services_of(&self, course: &Course, pool: &Pool) -> Vec<Course> {
        let servers = self.deployments.iter().map(|it| &it.server);
        let schedule = self.course(&course.name);
        let mut all = schedule
            .map(|it| it.object.to_services(&it.services, course, pool, &servers))
            .unwrap_or_default();
        for it in &mut all {
            if let Some(service) = &mut it.service {
                service.is_missing |= servers.clone().all(|it| it.name != service.deployment);
                it.suspended |= service.is_missing;
            }
        }
        all
    }
}
