//! A CourseSchedule's windows with no cluster: its calendar comes from the files, never the network.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use miette::{Context, IntoDiagnostic, ensure};
use schoolbell_crds::CourseSchedule;
use schoolbell_crds::calendar::KeyRef;
use schoolbell_crds::convert::Invalid;
use schoolbell_timetable::{Calendar, Deadline, Timetable, Window};

use crate::input::Input;
use crate::manifests::Manifests;

#[derive(Debug, clap::Args)]
pub struct Exports {
    /// A downloaded copy of a course's feed, which is not fetched; may be repeated
    #[arg(long = "calendar", value_name = "COURSE=FILE", value_parser = export)]
    calendars: Vec<(String, PathBuf)>,
}

fn export(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (course, file) = text
        .split_once('=')
        .ok_or("use the course's name and a file, as in cs231=lms.ics")?;
    Ok((course.to_owned(), file.into()))
}

fn is_called(schedule: &CourseSchedule, name: &str) -> bool {
    schedule.name_any() == name || schedule.object_name().to_string() == name
}

pub struct CourseWindows<'a> {
    exports: Vec<(&'a str, Calendar)>,
    config_maps: &'a [ConfigMap],
    /// By namespace, name and key, as many courses may share one.
    parsed: HashMap<[String; 3], Calendar>,
    pub warnings: Vec<String>,
}

impl<'a> CourseWindows<'a> {
    pub fn new(exports: &'a Exports, manifests: &'a Manifests) -> miette::Result<Self> {
        let read = |(course, file): &'a (String, PathBuf)| {
            let mut schedules = manifests.schedules.iter().map(|found| &found.object);
            ensure!(
                schedules.any(|it| is_called(it, course) && it.spec.calendar.is_some())
                    || !manifests.problems.is_empty(),
                "--calendar names {course:?}, but no CourseSchedule of that name has a spec.calendar"
            );
            Ok((course.as_str(), parse(&Input::read(file)?)?))
        };
        Ok(Self {
            exports: exports
                .calendars
                .iter()
                .map(read)
                .collect::<miette::Result<_>>()?,
            config_maps: &manifests.config_maps,
            parsed: HashMap::new(),
            warnings: Vec::new(),
        })
    }

    pub fn of(
        &mut self,
        schedule: &CourseSchedule,
        timetable: &Timetable,
        range: Range<Timestamp>,
    ) -> Result<Vec<Window>, Invalid> {
        Ok(self.with_deadlines(schedule, timetable, range)?.0)
    }

    pub fn with_deadlines(
        &mut self,
        schedule: &CourseSchedule,
        timetable: &Timetable,
        range: Range<Timestamp>,
    ) -> Result<(Vec<Window>, Vec<Deadline>), Invalid> {
        let course = schedule.object_name();
        let mut picked = Vec::new();
        if let Some(calendar) = self.calendar(schedule)? {
            let selection = timetable
                .select(calendar, range.clone())
                .map_err(unreadable)?;
            let warnings = timetable.warnings(&selection.report).into_iter();
            self.warnings
                .extend(warnings.map(|warning| format!("{course}: {warning}")));
            picked = timetable.book(&selection.occurrences);
        } else if schedule.spec.calendar.is_some() {
            self.warnings.push(format!(
                "{course}: its calendar is not among the files, so its events are left out; download it and pass --calendar {}=FILE",
                schedule.name_any()
            ));
        }
        let deadlines = timetable.deadlines(&picked, &range);
        Ok((timetable.windows(&picked, range)?, deadlines))
    }

    fn calendar(&mut self, schedule: &CourseSchedule) -> Result<Option<&Calendar>, Invalid> {
        let Some(spec) = &schedule.spec.calendar else {
            return Ok(None);
        };
        if let Some((_, calendar)) = self
            .exports
            .iter()
            .find(|(name, _)| is_called(schedule, name))
        {
            return Ok(Some(calendar));
        }
        let Some(KeyRef { name, key }) = &spec.config_map_key_ref else {
            return Ok(None);
        };
        let is_named =
            |map: &&ConfigMap| map.name_any() == *name && map.namespace() == schedule.namespace();
        let Some(map) = self.config_maps.iter().rfind(is_named) else {
            return Ok(None);
        };
        let id = [
            schedule.namespace().unwrap_or_default(),
            name.clone(),
            key.clone(),
        ];
        if !self.parsed.contains_key(&id) {
            let bytes = schoolbell_crds::calendar::file_in(map, key).ok_or_else(|| {
                let problem =
                    format!("ConfigMap {name:?} has no key {key:?}. Add it, or correct this.");
                Invalid::new(
                    "CalendarUnavailable",
                    "spec.calendar.configMapKeyRef.key",
                    problem,
                )
            })?;
            self.parsed
                .insert(id.clone(), Calendar::parse(bytes).map_err(unreadable)?);
        }
        Ok(self.parsed.get(&id))
    }
}

pub fn parse(input: &Input) -> miette::Result<Calendar> {
    Calendar::parse(&input.bytes)
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot read {}", input.name))
}

fn unreadable(error: schoolbell_timetable::CalendarError) -> Invalid {
    Invalid::new("CalendarUnavailable", "spec.calendar", error)
}
