//! Who comes, and when. It depends on the seed, and on no policy.

use std::ops::Range;

use fastrand::Rng;
use schoolbell_planner::{Amount, Course, Name, Pool, Profile, Resources, Zone};

use crate::{
    HOUR, Job, Refusal, Scenario, Seconds, Session,
    scenario::{seats, shape},
};

const LINGER: Seconds = HOUR;
const MOST_SEATS: u64 = 2_000_000;

/// An index into [`Workload::tasks`].
pub(crate) type TaskId = usize;
/// An index into [`Workload::classes`].
pub(crate) type ClassId = usize;

pub(crate) struct Workload<'a> {
    pub classes: Vec<Class<'a>>,
    /// By arrival.
    pub tasks: Vec<Task<'a>>,
}

/// What each seat of a class or a job asks of a node.
#[derive(Clone, Copy)]
pub(crate) struct Need<'a> {
    pub pool: &'a Pool,
    pub profile: &'a Profile,
    pub resources: Resources,
    pub images: &'a [Name],
}

pub(crate) struct Class<'a> {
    pub need: Need<'a>,
    pub span: Range<Seconds>,
    pub seats: u32,
    /// Its seats are a model server's, and no task stands for that.
    pub is_service: bool,
}

/// A student's notebook in one class or outside class, or a job.
pub(crate) struct Task<'a> {
    pub name: Name,
    pub budget: &'a str,
    pub user: Name,
    pub course: Option<&'a Course>,
    pub class: Option<ClassId>,
    pub section: Option<&'a Name>,
    /// That of a student's home volume.
    pub zone: Option<&'a Zone>,
    pub need: Need<'a>,
    /// The seats of each of its pods.
    pub pods: Vec<u32>,
    pub arrival: Seconds,
    pub role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Student {
        bell: Seconds,
        class_ends: Seconds,
        /// When the notebook is closed.
        leaves: Seconds,
    },
    Homework {
        duration: Seconds,
        /// It comes in the hours before a deadline of its course.
        is_rushed: bool,
    },
    Job {
        duration: Seconds,
        min_runtime: Seconds,
    },
}

impl Role {
    pub fn tier(self) -> &'static str {
        match self {
            Self::Student { .. } | Self::Homework { .. } => "interactive",
            Self::Job { .. } => "batch",
        }
    }
}

impl Task<'_> {
    pub fn seats(&self) -> u32 {
        self.pods.iter().sum()
    }

    /// Millionths of a GPU, on the first group that could seat it.
    pub fn asked(&self) -> u64 {
        let Need { pool, profile, .. } = self.need;
        let on = |group| {
            let gpus = u64::from(shape(group).gpus.count) * Amount::ONE;
            (gpus * u64::from(self.seats())).checked_div(seats(pool, profile, group).into())
        };
        pool.groups.iter().find_map(on).unwrap_or(0)
    }
}

impl<'a> Workload<'a> {
    pub fn of(scenario: &'a Scenario) -> Result<Self, Refusal> {
        let windows = scenario.courses.iter().flat_map(|it| scenario.held(it));
        let seats = windows.map(|window| u64::from(window.seats)).sum();
        if seats > MOST_SEATS {
            return Err(Refusal::TooManySeats {
                seats,
                most: MOST_SEATS,
            });
        }
        let mut workload = Self {
            classes: Vec::new(),
            tasks: Vec::new(),
        };
        for course in &scenario.courses {
            workload.add_course(scenario, course)?;
        }
        for (session, number) in scenario.sessions.iter().zip(1..) {
            workload.add_session(scenario, session, number)?;
        }
        for job in &scenario.jobs {
            workload.add_job(scenario, job)?;
        }
        workload.tasks.retain(|it| it.arrival < scenario.length());
        workload.tasks.sort_by_key(|task| task.arrival);
        Ok(workload)
    }

    fn add_course(&mut self, scenario: &'a Scenario, course: &'a Course) -> Result<(), Refusal> {
        let conditions = &scenario.conditions;
        // Sections that meet together, or within a notebook's stay, have different students.
        let mut rosters: Vec<(Seconds, u32)> = Vec::new();
        for (number, window) in scenario.held(course).enumerate() {
            let need = Need {
                resources: course.seat_resources,
                images: &course.images,
                ..Need::of(scenario, &course.pool, &window.profile).map_err(|cause| {
                    Refusal::Unseatable {
                        name: format!("course {}", course.name),
                        cause,
                    }
                })?
            };
            let span = scenario.seconds(window.start)..scenario.seconds(window.end);
            rosters.retain(|(gone_by, _)| *gone_by > span.start);
            let first = rosters.iter().map(|(_, last)| *last).max().unwrap_or(0);
            rosters.push((span.end + LINGER, first + window.seats));

            let class = format!("{}/{}", course.name, number + 1);
            let mut dice = dice(conditions.seed, &class);
            let doors = conditions
                .arrivals_over
                .as_secs()
                .min(span.end - span.start);
            let spread = course
                .zones
                .iter()
                .zip(Zone::spread(&course.zones, window.seats));
            let mut zones = spread.flat_map(|(zone, seats)| (0..seats).map(move |_| zone));
            for seat in 1..=window.seats {
                let zone = zones.next();
                // Every seat takes all its draws, so that one flag changes only what it is about.
                let (comes, delay, lingers) = (dice.f64(), dice.i64(0..doors.max(1)), dice.f64());
                // A service has its seats booked and paid for, and is no student.
                if comes < conditions.attendance && course.service.is_none() {
                    self.tasks.push(Task {
                        name: format!("{class}/{seat}").into(),
                        budget: &course.budget,
                        user: format!("{}/{}", course.name, first + seat).into(),
                        course: Some(course),
                        class: Some(self.classes.len()),
                        section: window.section.as_ref(),
                        zone,
                        need,
                        pods: vec![1],
                        arrival: span.start + delay,
                        role: Role::Student {
                            bell: span.start,
                            class_ends: span.end,
                            leaves: span.end
                                + if lingers < conditions.linger {
                                    LINGER
                                } else {
                                    0
                                },
                        },
                    });
                }
            }
            self.classes.push(Class {
                need,
                span,
                seats: window.seats,
                is_service: course.service.is_some(),
            });
        }
        Ok(())
    }

    fn add_session(
        &mut self,
        scenario: &'a Scenario,
        session: &Session,
        number: u64,
    ) -> Result<(), Refusal> {
        let unseatable = |cause| Refusal::Unseatable {
            name: format!("course {}", session.course),
            cause,
        };
        let course = scenario.courses.iter().find(|it| it.name == session.course);
        let course = course.ok_or_else(|| unseatable("there is no such course".to_owned()))?;
        self.tasks.push(Task {
            name: format!("{}/homework/{number}", course.name).into(),
            budget: &course.budget,
            user: session.user.clone(),
            course: Some(course),
            class: None,
            section: None,
            zone: None,
            need: Need {
                resources: course.seat_resources,
                images: &course.images,
                ..Need::of(scenario, &course.pool, &course.profile).map_err(unseatable)?
            },
            pods: vec![1],
            arrival: session.arrival,
            role: Role::Homework {
                duration: session.duration,
                is_rushed: (course.homework.deadlines.iter())
                    .any(|it| it.rush().contains(&scenario.instant(session.arrival))),
            },
        });
        Ok(())
    }

    fn add_job(&mut self, scenario: &'a Scenario, job: &'a Job) -> Result<(), Refusal> {
        let unseatable = |cause| Refusal::Unseatable {
            name: format!("job {:?}", job.name),
            cause,
        };
        let need = Need::of(scenario, &job.pool, &job.profile).map_err(unseatable)?;
        self.tasks.push(Task {
            name: job.name.as_str().into(),
            budget: &job.budget,
            // A job file names no one.
            user: job.budget.clone(),
            course: None,
            class: None,
            section: None,
            zone: None,
            need,
            pods: pods(need.pool, need.profile, job.gpus).map_err(unseatable)?,
            arrival: job.arrival,
            role: Role::Job {
                duration: job.duration,
                min_runtime: job.min_runtime,
            },
        });
        Ok(())
    }
}

impl<'a> Need<'a> {
    fn of(scenario: &'a Scenario, pool: &str, profile: &str) -> Result<Self, String> {
        let found = scenario.pools.iter().find(|it| it.name == pool);
        let pool = found.ok_or_else(|| format!("there is no GpuPool {pool:?}"))?;
        Ok(Self {
            pool,
            profile: (pool.profile(Some(profile)))
                .ok_or_else(|| format!("GpuPool {} has no profile {profile:?}", pool.name))?,
            resources: Resources::default(),
            images: &[],
        })
    }
}

/// Splits a job into pods that fill the largest nodes of which the pool has enough, and one for
/// any remainder.
pub(crate) fn pods(pool: &Pool, profile: &Profile, gpus: u32) -> Result<Vec<u32>, String> {
    let name = &profile.name;
    if gpus == 0 {
        return Err("it asks for no GPU; ask for 1 or more".to_owned());
    }
    if gpus > 1 && profile.cut.is_shared() {
        return Err(format!(
            "it asks for {gpus} GPUs, but a seat of profile {name:?} is part of one; ask for 1, or use an Exclusive profile"
        ));
    }
    let nodes =
        || (pool.groups.iter()).map(|it| (seats(pool, profile, it), u64::from(it.max_nodes)));
    let room = |size: u32| {
        nodes()
            .map(|(seats, count)| u64::from(seats / size) * count)
            .sum::<u64>()
    };
    let sizes = nodes()
        .map(|(seats, _)| seats.min(gpus))
        .filter(|size| *size > 0);
    let Some(size) = sizes
        .filter(|size| room(*size) >= gpus.div_ceil(*size).into())
        .max()
    else {
        return Err(format!(
            "it asks for {gpus} GPUs, more than GpuPool {} can give one job of profile {name:?} ({} in all); ask for fewer, or raise maxNodes",
            pool.name,
            room(1)
        ));
    };
    Ok((0..gpus.div_ceil(size))
        .map(|pod| size.min(gpus - pod * size))
        .collect())
}

/// Each class has its own, so that adding a course changes no other's students.
fn dice(seed: u64, class: &str) -> Rng {
    let stir = |mut dice: Rng, byte: u8| Rng::with_seed(dice.u64(..) ^ u64::from(byte));
    class.bytes().fold(Rng::with_seed(seed), stir)
}
