//! The checks that depend on other objects, which in a cluster the operator makes.

use std::ops::Range;

use jiff::Timestamp;
use kube::ResourceExt;
use schoolbell_crds::CourseSchedule;
use schoolbell_crds::convert::{BudgetTree, Invalid, Membership, Surroundings, overlap};
use schoolbell_planner::{Budget, Course, Pool};
use schoolbell_timetable::Window;

use crate::course_windows::CourseWindows;
use crate::manifests::{Found, Manifests, Problem};

#[derive(Debug, Default)]
pub struct Checked {
    pub pools: Vec<Pool>,
    pub budgets: Vec<Budget>,
    pub courses: Vec<CheckedCourse>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct CheckedCourse {
    pub name: String,
    pub budget: String,
    /// None while it is suspended, or for a service.
    pub windows: Vec<Window>,
    /// `None` if its pool is not among the files.
    pub course: Option<Course>,
}

pub fn check(
    manifests: &Manifests,
    mut windows: CourseWindows<'_>,
    range: &Range<Timestamp>,
) -> Checked {
    let mut checked = Checked {
        problems: manifests.problems.clone(),
        ..Checked::default()
    };
    let mut all_pools_known = !manifests.refused_kinds.contains("GpuPool");
    for found in &manifests.pools {
        let pool = found.object.to_pool();
        match pool.and_then(|pool| overlap(&pool, &checked.pools, &[]).map(|()| pool)) {
            Ok(pool) => checked.pools.push(pool),
            Err(invalid) => {
                all_pools_known = false;
                checked.problems.push(found.problem(&invalid));
            }
        }
    }
    let budgets = BudgetTree::of(manifests.budgets.iter().map(|found| &found.object));
    checked.budgets = budgets.usable().cloned().collect();
    let all_budgets_known = !manifests.refused_kinds.contains("Budget");
    for found in manifests.budgets.iter().filter(|_| all_budgets_known) {
        let broken = budgets.check(&found.object.name_any()).err();
        checked
            .problems
            .extend(broken.map(|invalid| found.problem(&invalid)));
    }

    // An instructor's files may hold no pool and no budget, and a refused one is reported already.
    let context = Context {
        manifests,
        pools: &checked.pools,
        budgets: (all_budgets_known && !manifests.budgets.is_empty()).then_some(&budgets),
        needs_pool: all_pools_known && !manifests.pools.is_empty(),
        range,
    };
    for found in &manifests.schedules {
        match context.course(&found.object, &mut windows) {
            Ok(course) => {
                let label = manifests.membership(&found.object).budget;
                if found.object.spec.budget.is_none()
                    && label.is_none()
                    && context.budgets.is_some()
                {
                    windows.warnings.push(format!(
                        "{} names no budget, so it is charged to \"{}\"; set spec.budget to choose",
                        course.name, course.budget
                    ));
                }
                let services = context.services(
                    found,
                    &course,
                    (&mut checked.problems, &mut windows.warnings),
                );
                checked.courses.push(course);
                checked.courses.extend(services);
            }
            Err(invalid) => checked.problems.push(found.problem(&invalid)),
        }
    }
    let empty = manifests.empty_inputs.iter().map(|name| {
        format!("{name} is empty; if it should hold objects, save or generate them again")
    });
    checked.warnings = empty.chain(windows.warnings).collect();
    let schedules = manifests.schedules.iter().map(|found| &found.object);
    for schedule in schedules.filter(|it| manifests.hides_pool_of(it)) {
        checked.warnings.push(format!(
            "{} is not previewed, as the files do not say which pool it uses; add its Namespace, or set spec.pool",
            schedule.object_name()
        ));
    }
    if manifests.pools.is_empty() && all_pools_known && checked.problems.is_empty() {
        checked.warnings.push(if manifests.schedules.is_empty() {
            "the files have no GpuPool and no CourseSchedule".to_owned()
        } else {
            "the files have no GpuPool, so profiles, capacity and cost are not checked; add one from \
             `kubectl get gpupools -o yaml`".to_owned()
        });
    }
    checked
}

struct Context<'a> {
    manifests: &'a Manifests,
    pools: &'a [Pool],
    budgets: Option<&'a BudgetTree>,
    needs_pool: bool,
    range: &'a Range<Timestamp>,
}

impl Context<'_> {
    fn course(
        &self,
        schedule: &CourseSchedule,
        windows: &mut CourseWindows<'_>,
    ) -> Result<CheckedCourse, Invalid> {
        let membership = self.manifests.membership(schedule);
        let no_budgets = BudgetTree::default();
        let budgets = self.budgets.unwrap_or(&no_budgets);
        let budget = budgets.budget_for(schedule.charge(&membership));
        let pool = self.pool(schedule, &membership)?;
        let default_profile = pool
            .and_then(|pool| pool.profile(None))
            .map(|it| it.name.as_str());
        let (mut windows, deadlines) = windows.with_deadlines(
            schedule,
            &schedule.timetable(default_profile)?,
            self.range.clone(),
        )?;
        if schedule.spec.suspend {
            windows.clear();
        }
        let course =
            pool.map(|pool| schedule.to_course(pool, (&membership, budgets), &windows, None));
        let mut course = course.transpose()?;
        if let Some(course) = &mut course {
            schedule.add_deadlines(course, &deadlines, Timestamp::MAX);
        }
        Ok(CheckedCourse {
            name: schedule.object_name().to_string(),
            budget: budget.to_owned(),
            course,
            windows,
        })
    }

    fn services(
        &self,
        found: &Found<CourseSchedule>,
        checked: &CheckedCourse,
        (problems, warnings): (&mut Vec<Problem>, &mut Vec<String>),
    ) -> Vec<CheckedCourse> {
        let pool = |it: &Course| self.pools.iter().find(|pool| pool.name == it.pool);
        let Some((course, pool)) = checked.course.as_ref().and_then(|it| Some((it, pool(it)?)))
        else {
            return Vec::new();
        };
        let servers = self.manifests.servers.iter();
        let all = found
            .object
            .to_services(&found.object.spec.services, course, pool, &servers);
        for (index, service) in all.iter().filter_map(|it| it.service.as_ref()).enumerate() {
            let name = &service.deployment;
            if service.is_missing {
                let problem = format!(
                    "Deployment {name} must ask for a GPU, and have the label schoolbell.dev/course: {}.",
                    course.name.name
                );
                problems.push(found.problem(&Invalid::new(
                    "ServiceMissing",
                    format!("spec.services[{index}].deployment"),
                    problem,
                )));
            } else if servers.clone().all(|it| it.name != *name) {
                warnings.push(format!("Deployment {name} is not among the files, so each replica is taken to need one GPU and nothing else; add it"));
            }
        }
        let service = |it: Course| CheckedCourse {
            name: it.name.to_string(),
            budget: checked.budget.clone(),
            windows: Vec::new(),
            course: Some(it),
        };
        all.into_iter().map(service).collect()
    }

    fn pool(
        &self,
        schedule: &CourseSchedule,
        membership: &Membership,
    ) -> Result<Option<&Pool>, Invalid> {
        let (mut schedule, mut namespace) = (schedule.clone(), membership.clone());
        if self.budgets.is_none() {
            (schedule.spec.budget, namespace.budget) = (None, None);
        }
        let no_budgets = BudgetTree::default();
        let around = Surroundings {
            namespace: &namespace,
            pools: self.pools,
            refused_pools: &[],
            budgets: self.budgets.unwrap_or(&no_budgets),
        };
        let name = schedule.spec.pool.as_deref().or(namespace.pool.as_deref());
        let pool = self
            .pools
            .iter()
            .find(|pool| Some(pool.name.as_str()) == name);
        if pool.is_some() || (self.needs_pool && !self.manifests.hides_pool_of(&schedule)) {
            schedule.find_pool(around)?;
        }
        Ok(pool)
    }
}
