//! `windows`: when a calendar or a CourseSchedule needs seats.

pub mod long;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use jiff::Timestamp;
use miette::{Context, IntoDiagnostic, ensure};
use schoolbell_text::decode;
use schoolbell_timetable::Zone;
use serde::Serialize;

use crate::course_windows::{self, CourseWindows, Exports};
use crate::input::{Input, is_named_as_a_manifest};
use crate::manifests::{Manifests, Problem};
use crate::output::{self, Format, Table};
use crate::when::{self, When};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// An iCalendar file, or YAML with a CourseSchedule; `-` is standard input
    file: PathBuf,

    /// List windows that end after this date or RFC 3339 time
    #[arg(long, value_name = "T")]
    from: When,

    /// List windows that start before this date or RFC 3339 time
    #[arg(long, value_name = "T")]
    to: When,

    /// The zone of the table, of dates in --from and --to, and of a calendar's times that name
    /// none [default: the schedule's, or UTC]
    #[arg(long, value_name = "ZONE", value_parser = Zone::named)]
    time_zone: Option<Zone>,

    /// Keep only events with this text in their summary, categories, location, URL or UID, or for a
    /// CourseSchedule in their summary or the course's name; may be repeated
    #[arg(long = "match", value_name = "TEXT")]
    matches: Vec<String>,

    #[command(flatten)]
    exports: Exports,
}

#[derive(Debug, Serialize)]
struct Row {
    start: Timestamp,
    end: Timestamp,
    #[serde(flatten)]
    class: Option<Class>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip)]
    zone: Zone,
}

impl Row {
    fn course(&self) -> Option<&str> {
        Some(&self.class.as_ref()?.course)
    }

    fn has(&self, text: &str) -> bool {
        let mut texts = self.title.as_deref().into_iter().chain(self.course());
        texts.any(|it| it.to_lowercase().contains(&text.to_lowercase()))
    }
}

/// What a CourseSchedule says about a window, and a calendar alone does not.
#[derive(Debug, Serialize)]
struct Class {
    course: String,
    seats: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<String>,
}

impl Args {
    fn range(&self, zone: &Zone) -> Range<Timestamp> {
        when::range(self.from.in_zone(zone), self.to.in_zone(zone)).unwrap_or_else(|it| misuse(&it))
    }
}

/// Exits as clap does, for a mistake in the flags that shows only once their time zone is known.
pub fn misuse(error: &miette::Report) -> ! {
    clap::Error::raw(
        clap::error::ErrorKind::ValueValidation,
        format!("{error}\n"),
    )
    .exit()
}

pub fn run(args: &Args, namespace: Option<&str>, format: Format) -> miette::Result<ExitCode> {
    let input = Input::read(&args.file)?;
    ensure!(
        !input.bytes.trim_ascii().is_empty(),
        "{} is empty; give an iCalendar file, or YAML with a CourseSchedule",
        input.name
    );
    let cells = |row: &Row| {
        let [start, end] = [row.start, row.end].map(|instant| match format {
            Format::Table => when::local(instant, &row.zone),
            Format::Json | Format::Csv => instant.to_string(),
        });
        [start, end, row.title.clone().unwrap_or_default()]
    };
    if !is_manifest(&input) {
        let rows = of_calendar(args, &input)?;
        format.print(
            &rows,
            &Table::new(["start", "end", "title"], rows.iter().map(cells)),
        )?;
        return Ok(ExitCode::SUCCESS);
    }

    let (rows, problems) = of_schedules(args, &Manifests::read(&[input], namespace))?;
    problems.iter().for_each(Problem::report);
    let cells = rows.iter().filter_map(|row| {
        let (
            Class {
                course,
                seats,
                profile,
            },
            [start, end, title],
        ) = (row.class.as_ref()?, cells(row));
        Some([
            start,
            end,
            course.clone(),
            seats.to_string(),
            profile.clone().unwrap_or_default(),
            title,
        ])
    });
    if problems.is_empty() || !rows.is_empty() {
        format.print(
            &rows,
            &Table::new(
                ["start", "end", "course", "seats", "profile", "title"],
                cells,
            ),
        )?;
    }
    Ok(ExitCode::from(u8::from(!problems.is_empty())))
}

/// A manifest may hold a calendar in a ConfigMap, so what comes first decides, or else the name.
fn is_manifest(input: &Input) -> bool {
    const ENOUGH: usize = 1 << 16;
    let head = &input.bytes[..input.bytes.len().min(ENOUGH)];
    let head = decode(head).to_lowercase();
    let at = |text| head.find(text).unwrap_or(usize::MAX);
    let (manifest, calendar) = (at("apiversion").min(at("kind:")), at("begin:vcalendar"));
    manifest < calendar
        || (calendar == usize::MAX && is_named_as_a_manifest(Path::new(&input.name)))
}

fn of_calendar(args: &Args, input: &Input) -> miette::Result<Vec<Row>> {
    let zone = args.time_zone.clone().unwrap_or_else(Zone::utc);
    let range = args.range(&zone);
    let selection = course_windows::parse(input)?.select(&args.matches, &zone, range);
    let selection = selection
        .into_diagnostic()
        .wrap_err_with(|| format!("cannot read {}", input.name))?;

    let report = &selection.report;
    let classes = selection
        .occurrences
        .iter()
        .map(|it| (it.start, it.end, it.title.as_deref()));
    let warnings = [
        report.warnings(&args.matches),
        report.out_of_range(&args.matches),
        long::warnings(classes, &zone),
    ];
    warnings.iter().flatten().for_each(output::warn);
    output::note(format_args!(
        "{} events read, {} skipped, {} matched",
        report.read,
        report.skipped,
        report.matched()
    ));
    if report.floating && args.time_zone.is_none() {
        output::warn(
            "some times name no zone and are read as UTC; pass --time-zone to say where they are",
        );
    }
    let rows = selection.occurrences.into_iter().map(|it| Row {
        start: it.start,
        end: it.end,
        class: None,
        title: it.title,
        zone: zone.clone(),
    });
    Ok(rows.collect())
}

fn of_schedules(args: &Args, manifests: &Manifests) -> miette::Result<(Vec<Row>, Vec<Problem>)> {
    let (mut rows, mut problems) = (Vec::new(), manifests.problems.clone());
    ensure!(
        !(manifests.schedules.is_empty() && problems.is_empty()),
        "{} has no CourseSchedule; give one, or an iCalendar file",
        args.file.display()
    );
    let mut course_windows = CourseWindows::new(&args.exports, manifests)?;
    for found in &manifests.schedules {
        let (schedule, course) = (&found.object, found.object.object_name().to_string());
        let timetable = match schedule.timetable(manifests.default_profile(schedule)) {
            Ok(timetable) => timetable,
            Err(invalid) => {
                problems.push(found.problem(&invalid));
                continue;
            }
        };
        if schedule.spec.suspend {
            output::warn(format_args!(
                "{course} is suspended, so no seats are booked for its windows"
            ));
        }
        let zone = args.time_zone.as_ref().unwrap_or(&timetable.zone);
        match course_windows.of(schedule, &timetable, args.range(zone)) {
            Err(invalid) => problems.push(found.problem(&invalid)),
            Ok(windows) => rows.extend(windows.into_iter().map(|it| Row {
                start: it.start,
                end: it.end,
                class: Some(Class {
                    course: course.clone(),
                    seats: it.seating.seats,
                    profile: it.seating.profile,
                }),
                title: it.title,
                zone: zone.clone(),
            })),
        }
    }
    course_windows.warnings.iter().for_each(output::warn);
    keep_matching(&mut rows, &args.matches);
    for rows in rows.chunk_by(|a, b| a.course() == b.course()) {
        let (course, zone) = (rows[0].course().unwrap_or_default(), &rows[0].zone);
        let classes = rows
            .iter()
            .map(|it| (it.start, it.end, it.title.as_deref()));
        for warning in long::warnings(classes, zone) {
            output::warn(format_args!("{course}: {warning}"));
        }
    }
    rows.sort_by_key(|row| (row.start, row.end));
    Ok((rows, problems))
}

fn keep_matching(rows: &mut Vec<Row>, matches: &[String]) {
    for text in matches
        .iter()
        .filter(|text| !rows.iter().any(|row| row.has(text)))
    {
        output::warn(format_args!(
            "--match {text:?} is in no window's title or course"
        ));
    }
    rows.retain(|row| matches.is_empty() || matches.iter().any(|text| row.has(text)));
}
