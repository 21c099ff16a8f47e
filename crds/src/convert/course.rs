//! A CourseSchedule as a timetable, and as a course of a pool.

use jiff::{Timestamp, civil};
use kube::ResourceExt;
use schoolbell_planner as planner;
use schoolbell_planner::Name;
use schoolbell_timetable as timetable;

use super::{BudgetTree, Charge, Invalid, Membership, day, read, read_memory, suggest};
use crate::{
    CourseSchedule,
    calendar::EventRule,
    course_schedule::{Meeting, Weekday},
    homework::Homework,
    names::POOL_LABEL,
    scalars::ClockTime,
    scalars::DurationOrNever,
};

/// The other objects on which a schedule depends.
#[derive(Debug, Clone, Copy)]
pub struct Surroundings<'a> {
    pub namespace: &'a Membership,
    pub pools: &'a [planner::Pool],
    /// Pools that exist and cannot be used, by name.
    pub refused_pools: &'a [(String, Invalid)],
    pub budgets: &'a BudgetTree,
}

impl CourseSchedule {
    pub fn object_name(&self) -> planner::ObjectName {
        planner::ObjectName::new(self.namespace().unwrap_or_default(), self.name_any())
    }

    /// Finds the course's pool, and checks its profiles and its budget.
    pub fn find_pool<'a>(&self, around: Surroundings<'a>) -> Result<&'a planner::Pool, Invalid> {
        let namespace = self.namespace().unwrap_or_default();
        let Some(joined) = &around.namespace.pool else {
            let pool = self.spec.pool.as_deref().unwrap_or("POOL");
            let problem = format!(
                "{namespace} has not joined a pool. Ask the platform team to run: kubectl label namespace {namespace} {POOL_LABEL}={pool}"
            );
            return Err(Invalid::new(
                "NamespaceNotJoined",
                "metadata.namespace",
                problem,
            ));
        };
        let (name, field) = self.spec.pool.as_ref().map_or(
            (joined.as_str(), "the namespace's schoolbell.dev/pool label"),
            |name| (name.as_str(), "spec.pool"),
        );
        if let Some((_, problem)) = around
            .refused_pools
            .iter()
            .find(|(refused, _)| refused == name)
        {
            return Err(Invalid::new(
                "PoolNotReady",
                field,
                format!("GpuPool {name} is not ready. Its {problem}"),
            ));
        }
        let pool = around
            .pools
            .iter()
            .find(|pool| pool.name == *name)
            .ok_or_else(|| {
                let advice = suggest(
                    name,
                    around.pools.iter().map(|pool| pool.name.as_str()),
                    "Name one that `kubectl get gpupools` lists.",
                );
                Invalid::new(
                    "PoolNotFound",
                    field,
                    format!("there is no GpuPool \"{name}\". {advice}"),
                )
            })?;
        if let Some((field, profile)) = self
            .named_profiles()
            .into_iter()
            .find(|(_, profile)| pool.profile(Some(profile)).is_none())
        {
            let offered: Vec<&str> = pool
                .profiles
                .iter()
                .map(|profile| profile.name.as_str())
                .collect();
            let advice = suggest(
                profile,
                offered.iter().copied(),
                &format!("Use one of: {}.", offered.join(", ")),
            );
            return Err(Invalid::new(
                "ProfileNotFound",
                field,
                format!("GpuPool {name} has no profile \"{profile}\". {advice}"),
            ));
        }
        around.budgets.check_charge(self.charge(around.namespace))?;
        Ok(pool)
    }

    pub fn charge<'a>(&'a self, membership: &'a Membership) -> Charge<'a> {
        Charge {
            namespace: self.metadata.namespace.as_deref().unwrap_or_default(),
            membership,
            course: self.metadata.name.as_deref(),
            named: self.spec.budget.as_deref(),
        }
    }

    /// Each field that names a profile, with that name.
    pub fn named_profiles(&self) -> Vec<(String, &str)> {
        let meetings = self
            .spec
            .meetings
            .iter()
            .enumerate()
            .map(|(index, meeting)| (format!("spec.meetings[{index}].profile"), &meeting.profile));
        let fields = [("spec.profile".to_owned(), &self.spec.profile)]
            .into_iter()
            .chain(meetings)
            .chain(
                (self.spec.services.iter().enumerate())
                    .map(|(index, it)| (format!("spec.services[{index}].profile"), &it.profile)),
            )
            .chain(
                self.event_rules()
                    .map(|(field, rule)| (field + ".profile", &rule.profile)),
            );
        fields
            .filter_map(|(field, profile)| Some((field, profile.as_deref()?)))
            .collect()
    }

    /// The profile of its pods outside class, and each that a class of it may have. `None` is the pool's first.
    pub fn students_profiles(&self) -> impl Iterator<Item = Option<&str>> {
        let of_meetings = self.spec.meetings.iter().map(|it| &it.profile);
        let rules = self.spec.calendar.iter().flat_map(|it| &it.events);
        let named = of_meetings.chain(rules.map(|it| &it.profile)).flatten();
        (named.map(|it| Some(it.as_str()))).chain([self.spec.profile.as_deref()])
    }

    /// Whether any of those has a memory limit. A pod is made before its class is known, so each then needs the library.
    pub fn limits_memory(&self, pool: &planner::Pool) -> bool {
        (self.students_profiles())
            .any(|it| pool.profile(it).is_some_and(|it| it.memory_limit.is_some()))
    }

    /// Each of the calendar's rules, with its field.
    fn event_rules(&self) -> impl Iterator<Item = (String, &EventRule)> {
        let rules = self
            .spec
            .calendar
            .iter()
            .flat_map(|calendar| &calendar.events);
        rules
            .enumerate()
            .map(|(index, rule)| (format!("spec.calendar.events[{index}]"), rule))
    }

    /// `default_profile` is the pool's first, where the pool is known.
    pub fn timetable(
        &self,
        default_profile: Option<&str>,
    ) -> Result<timetable::Timetable, Invalid> {
        let spec = &self.spec;
        let seating = timetable::Seating {
            seats: seats(spec.seats, "spec")?,
            profile: spec
                .profile
                .as_deref()
                .or(default_profile)
                .map(str::to_owned),
            no_show: no_show(&spec.no_show_after, "spec")?,
            section: None,
        };
        let skip = spec.skip.iter().enumerate().map(|(index, skip)| {
            let from = day(&skip.from, format!("spec.skip[{index}].from"))?;
            Ok(from..=skip
                .to
                .as_ref()
                .map_or(Ok(from), |to| day(to, format!("spec.skip[{index}].to")))?)
        });
        let term = spec.term.as_ref().map(|term| {
            Ok::<_, Invalid>(
                day(&term.start, "spec.term.start")?..=day(&term.end, "spec.term.end")?,
            )
        });
        let meetings = spec.meetings.iter().enumerate().map(|(index, meeting)| {
            to_meeting(meeting, &seating, &format!("spec.meetings[{index}]"))
        });
        let rules = self.event_rules().map(|(field, rule)| {
            let (profile, no_show_after) = (rule.profile.as_deref(), rule.no_show_after.as_ref());
            let own = self::seating(&seating, rule.seats, profile, no_show_after, &field)?;
            let is_unstated = rule.deadline && rule.seats.is_none();
            Ok(timetable::EventRule {
                text: rule.text.clone(),
                seating: timetable::Seating {
                    section: rule.section.clone(),
                    seats: if is_unstated { 0 } else { own.seats },
                    ..own
                },
                deadline: rule.deadline,
                ignore: rule.ignore,
            })
        });
        let mut rules: Vec<_> = rules.collect::<Result<_, Invalid>>()?;
        // Rules that only say what is no class leave the rest to be classes.
        if !rules.is_empty() && rules.iter().all(|rule| rule.ignore || rule.deadline) {
            rules.push(timetable::EventRule {
                text: String::new(),
                seating: seating.clone(),
                ignore: false,
                deadline: false,
            });
        }
        let zone = timetable::Zone::named(&spec.time_zone.0)
            .map_err(|error| Invalid::new("UnknownTimeZone", "spec.timeZone", error))?;
        Ok(timetable::Timetable {
            deadlines: listed_deadlines(spec.homework.as_ref(), &zone)?,
            zone,
            term: term.transpose()?,
            skip: skip.collect::<Result<_, Invalid>>()?,
            meetings: meetings.collect::<Result<_, _>>()?,
            rules,
            seating,
        })
    }

    fn profile_in(&self, pool: &planner::Pool) -> Name {
        pool.profile(self.spec.profile.as_deref())
            .map(|profile| profile.name.clone())
            .unwrap_or_default()
    }

    /// The course with those of `windows` that can matter at `now`, or all of them for `None`. Its
    /// commitments are left to the caller, as they depend on the pool's other courses, and so are its deadlines.
    pub fn to_course(
        &self,
        pool: &planner::Pool,
        (membership, budgets): (&Membership, &BudgetTree),
        windows: &[timetable::Window],
        now: Option<Timestamp>,
    ) -> Result<planner::Course, Invalid> {
        let spec = &self.spec;
        let profile = self.profile_in(pool);
        let is_over = |window: &&timetable::Window| now.is_some_and(|now| window.end <= now);
        let coming = || windows.iter().filter(|window| !is_over(window));
        let reach = now.map_or(Timestamp::MAX, |now| {
            coming()
                .next()
                .map_or(now, |next| next.start.max(now + pool.horizon()))
        });
        let near = coming()
            .take_while(|window| window.start <= reach)
            .map(|window| to_window(window, &profile));
        let (cpu, memory) = spec.seat_resources.as_ref().map_or((None, None), |seat| {
            (seat.cpu.as_ref(), seat.memory.as_ref())
        });
        let mut images = Vec::new();
        for image in &spec.images {
            if !images.contains(image) {
                images.push(image.clone());
            }
        }
        let mut last_ended = planner::LastEnded::default();
        for window in windows.iter().filter(is_over) {
            last_ended.note(window.seating.section.as_deref(), window.end);
        }
        let budget = budgets.budget_for(self.charge(membership));
        let known = budgets.get(budget).and_then(|it| it.as_ref().ok());
        Ok(planner::Course {
            name: self.object_name(),
            created: self
                .creation_timestamp()
                .map(|created| created.0)
                .unwrap_or_default(),
            pool: pool.name.clone(),
            budget: budget.into(),
            node_groups: known.map(|it| it.node_groups.clone()).unwrap_or_default(),
            commitments: None,
            service: None,
            homework: planner::Homework {
                standby: spec.homework.as_ref().map_or(0, |it| it.standby),
                ..planner::Homework::default()
            },
            seat_resources: planner::Resources {
                cpu_millis: cpu.map_or(Ok(0), |cpu| {
                    read(
                        cpu.millis(),
                        "spec.seatResources.cpu",
                        "a number of cores such as 1 or 500m",
                    )
                })?,
                memory_bytes: memory
                    .filter(|memory| memory.bytes() != Some(0))
                    .map_or(Ok(0), |memory| {
                        read_memory(memory, 1 << 20, "spec.seatResources.memory", "4Gi")
                    })?,
                ..planner::Resources::default()
            },
            images: images.iter().map(Name::from).collect(),
            pull_secrets: spec
                .image_pull_secrets
                .iter()
                .map(|secret| secret.name.clone())
                .collect(),
            warmer_resources: planner::Resources {
                pods: 1,
                ..planner::Resources::default()
            },
            suspended: spec.suspend,
            zones: Vec::new(),
            windows: near.collect(),
            last_ended,
            profile,
        })
    }
}

impl From<timetable::TimetableError> for Invalid {
    fn from(error: timetable::TimetableError) -> Self {
        Self {
            reason: "InvalidTimetable",
            field: "spec.meetings".into(),
            message: error.to_string(),
        }
    }
}

pub fn to_window(window: &timetable::Window, default_profile: &str) -> planner::Window {
    let seating = &window.seating;
    planner::Window {
        start: window.start,
        end: window.end,
        seats: seating.seats,
        section: seating.section.as_deref().map(Name::from),
        profile: seating.profile.as_deref().unwrap_or(default_profile).into(),
        no_show_after: match seating.no_show {
            timetable::NoShow::After(after) => Some(after),
            timetable::NoShow::Never => None,
        },
    }
}

fn to_meeting(
    meeting: &Meeting,
    course: &timetable::Seating,
    field: &str,
) -> Result<timetable::Meeting, Invalid> {
    let except = meeting
        .except
        .iter()
        .enumerate()
        .map(|(index, date)| day(date, format!("{field}.except[{index}]")));
    Ok(timetable::Meeting {
        repeat: match &meeting.date {
            Some(date) => timetable::Repeat::Once(day(date, format!("{field}.date"))?),
            None => timetable::Repeat::Weekly {
                days: meeting.days.iter().copied().map(weekday).collect(),
                except: except.collect::<Result<_, _>>()?,
            },
        },
        start: read(
            meeting.start.read(),
            format!("{field}.start"),
            "a time such as 9:00 or 14:30",
        )?,
        end: read(
            meeting.end.read(),
            format!("{field}.end"),
            "a time such as 9:00 or 14:30",
        )?,
        seating: timetable::Seating {
            section: meeting.section.clone(),
            ..seating(
                course,
                meeting.seats,
                meeting.profile.as_deref(),
                meeting.no_show_after.as_ref(),
                field,
            )?
        },
    })
}

fn listed_deadlines(
    homework: Option<&Homework>,
    zone: &timetable::Zone,
) -> Result<Vec<timetable::Deadline>, Invalid> {
    let all = homework.iter().flat_map(|it| &it.deadlines).enumerate();
    all.map(|(index, it)| {
        let field = format!("spec.homework.deadlines[{index}]");
        let time = it
            .time
            .as_ref()
            .map_or(Some(jiff::civil::time(23, 59, 0, 0)), ClockTime::read);
        let time = read(
            time,
            format!("{field}.time"),
            "a time such as 9:00 or 23:59",
        )?;
        let is_day_end = it.time.as_ref().is_some_and(|it| it.0.starts_with("24"));
        let date = day(&it.date, format!("{field}.date"))?;
        let date = if is_day_end {
            date.tomorrow().ok()
        } else {
            Some(date)
        };
        let due = date.and_then(|it| zone.instant(it.to_datetime(time)));
        Ok(timetable::Deadline {
            due: read(due, format!("{field}.date"), "a date such as 2027-02-14")?,
            seats: it.seats.map(|count| seats(count, &field)).transpose()?,
        })
    })
    .collect()
}

/// The course's seating, with what one meeting or rule sets for itself.
fn seating(
    course: &timetable::Seating,
    own_seats: Option<i32>,
    profile: Option<&str>,
    no_show_after: Option<&DurationOrNever>,
    field: &str,
) -> Result<timetable::Seating, Invalid> {
    Ok(timetable::Seating {
        seats: own_seats.map_or(Ok(course.seats), |count| seats(count, field))?,
        profile: profile.or(course.profile.as_deref()).map(str::to_owned),
        no_show: no_show_after.map_or(Ok(course.no_show), |after| no_show(after, field))?,
        section: None,
    })
}

fn seats(count: i32, parent: &str) -> Result<u32, Invalid> {
    read(
        u32::try_from(count)
            .ok()
            .filter(|count| (1..=5000).contains(count)),
        format!("{parent}.seats"),
        "from 1 to 5000",
    )
}

fn no_show(after: &DurationOrNever, parent: &str) -> Result<timetable::NoShow, Invalid> {
    read(
        after.read(),
        format!("{parent}.noShowAfter"),
        "Never, or a duration such as 20m",
    )
}

fn weekday(day: Weekday) -> civil::Weekday {
    match day {
        Weekday::Mon => civil::Weekday::Monday,
        Weekday::Tue => civil::Weekday::Tuesday,
        Weekday::Wed => civil::Weekday::Wednesday,
        Weekday::Thu => civil::Weekday::Thursday,
        Weekday::Fri => civil::Weekday::Friday,
        Weekday::Sat => civil::Weekday::Saturday,
        Weekday::Sun => civil::Weekday::Sunday,
    }
}
