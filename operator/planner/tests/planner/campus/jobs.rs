//! The Job controller, and a record of what ran that owes nothing to the ledger.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{Budget, Group, Pod, Tier, Work};

use super::{Campus, minutes, notebook};

#[derive(Clone)]
pub struct Job {
    pub template: Pod,
    pub parallelism: u32,
    /// What is left to do. `None` never ends.
    pub left: Option<SignedDuration>,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub pod: Pod,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
}

impl Job {
    pub fn contract(&mut self, length: i64) -> &mut Self {
        self.template.work.min_runtime = Some(minutes(length));
        self
    }

    pub fn lasting(&mut self, length: i64) -> &mut Self {
        self.left = Some(minutes(length));
        self
    }

    pub fn gpus(&mut self, gpus: u32) -> &mut Self {
        self.template.gpus = gpus;
        self
    }

    pub fn group_of(&mut self, size: u32) -> &mut Self {
        let name = self.template.id.name.name.clone();
        (self.template.work.group, self.parallelism) = (Some(Group { name, size }), size);
        self
    }

    pub fn work(&mut self) -> &mut Work {
        &mut self.template.work
    }

    fn owns(&self, pod: &Pod) -> bool {
        pod.work.job == self.template.work.job
    }
}

impl Campus {
    /// The budget of that name, which is made if it is new.
    pub fn budget(&mut self, name: &str) -> &mut Budget {
        let budgets = &mut self.snapshot.budgets;
        if budgets.iter().all(|budget| budget.name != name) {
            budgets.push(Budget::unlimited(name));
        }
        (budgets.iter_mut().find(|it| it.name == name)).expect("it was just made")
    }

    /// An endless Job on one whole GPU. Its first pod has its name, and any others a suffix.
    pub fn job(&mut self, budget: &str, name: &str) -> &mut Job {
        self.budget(budget);
        let id = self.id("research", name);
        let mut template = notebook(id.clone(), self.now);
        (template.notebook, template.profile) = (false, Some("whole".into()));
        template.work = Work {
            budget: budget.into(),
            tier: Tier::Batch,
            grace: SignedDuration::from_secs(30),
            job: Some(id),
            ..Work::default()
        };
        self.jobs.push(Job {
            template,
            parallelism: 1,
            left: None,
        });
        self.jobs.last_mut().expect("it was just made")
    }

    /// Endless Jobs named `BUDGET-1` and so on.
    pub fn endless(&mut self, budget: &str, count: u32) -> &mut Self {
        for number in 1..=count {
            self.job(budget, &format!("{budget}-{number}"));
        }
        self
    }

    pub fn runs_of(&self, name: &str) -> Vec<&Run> {
        (self.runs.iter().filter(|run| run.pod.id.name.name == name)).collect()
    }

    pub fn is_running(&self, name: &str) -> bool {
        self.runs_of(name).iter().any(|run| run.end.is_none())
    }

    /// Of the pods whose budget or user has this name. A shared seat counts as a GPU.
    pub fn gpu_minutes(&self, whose: &str, within: Range<Timestamp>) -> i64 {
        let seconds = |run: &Run| {
            let end = run.end.unwrap_or(self.now).min(within.end);
            end.duration_since(run.start.max(within.start))
                .as_secs()
                .max(0)
                * i64::from(run.pod.gpus)
        };
        let theirs = |run: &&Run| run.pod.work.budget == whose || run.pod.work.user == whose;
        self.runs.iter().filter(theirs).map(seconds).sum::<i64>() / 60
    }

    /// Returns when the next Job will be done.
    pub(super) fn run_jobs(&mut self) -> Option<Timestamp> {
        let mut ends = Vec::new();
        for mut job in std::mem::take(&mut self.jobs) {
            let own = || self.runs.iter().filter(|run| job.owns(&run.pod));
            let done = own().map(|run| run.end.unwrap_or(self.now).duration_since(run.start));
            let done = done.sum::<SignedDuration>() / i32::try_from(job.parallelism).expect("few");
            if let Some(left) = job.left.filter(|_| own().any(|run| run.end.is_none())) {
                if left <= done {
                    self.snapshot.pods.retain(|pod| !job.owns(pod));
                    continue;
                }
                ends.push(self.now + left - done);
            }
            let is_suspended = (job.template.work.job.as_ref())
                .is_some_and(|id| self.snapshot.suspended_jobs.contains(id));
            job.template.created = self.now;
            for index in (0..job.parallelism).filter(|_| !is_suspended) {
                let first = &job.template.id.name.name;
                let name = if index == 0 {
                    first.clone()
                } else {
                    format!("{first}+{index}").into()
                };
                if self
                    .snapshot
                    .pods
                    .iter()
                    .all(|pod| pod.id.name.name != name)
                {
                    let id = self.id("research", &name);
                    self.snapshot.pods.push(Pod {
                        id,
                        ..job.template.clone()
                    });
                }
            }
            self.jobs.push(job);
        }
        ends.into_iter().min()
    }

    pub(super) fn note_runs(&mut self) {
        let pods = &self.snapshot.pods;
        for run in self.runs.iter_mut().filter(|run| run.end.is_none()) {
            if pods.iter().all(|pod| pod.id != run.pod.id) {
                run.end = Some(self.now);
            }
        }
        for pod in pods {
            if let Some(start) = pod.seat().and_then(|seat| seat.started)
                && start == self.now
                && self.runs.iter().all(|run| run.pod.id != pod.id)
            {
                self.runs.push(Run {
                    pod: pod.clone(),
                    start,
                    end: None,
                });
            }
        }
    }
}
