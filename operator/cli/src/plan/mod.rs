//! `plan`: checks manifests with no cluster, and previews the term that they describe.

mod budgets;
mod chart;
mod cost;
pub mod courses;
mod doubts;
mod page;
mod preview;
mod reach;

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::PathBuf;
use std::process::ExitCode;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use schoolbell_timetable::{Repeat, Timetable, Zone};

use self::preview::Preview;
use crate::course_windows::{CourseWindows, Exports};
use crate::input::Input;
use crate::manifests::{Manifests, Problem};
use crate::output::{self, Format};
use crate::when::{self, When};
use crate::windows::misuse;

/// How far to look when no course has a term.
const WEEKS_WITHOUT_A_TERM: i32 = 26;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Files, folders, or `-` for standard input. Objects of other kinds are passed over
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    files: Vec<PathBuf>,

    /// The start of the preview, as a date or RFC 3339 time [default: that of the first term, or today]
    #[arg(long, value_name = "T")]
    from: Option<When>,

    /// Its end [default: that of the last term or calendar, or in 26 weeks]
    #[arg(long, value_name = "T")]
    to: Option<When>,

    /// Chart the week with this day in it [default: that of the first clash, or of the peak]
    #[arg(long, value_name = "DATE")]
    week: Option<Date>,

    /// The zone of the chart and of dates [default: the one that most courses have]
    #[arg(long, value_name = "ZONE", value_parser = Zone::named)]
    time_zone: Option<Zone>,

    #[command(flatten)]
    exports: Exports,
}

pub fn run(args: &Args, namespace: Option<&str>, format: Format) -> miette::Result<ExitCode> {
    let manifests = Manifests::read(&Input::gather(&args.files)?, namespace);
    // As for kubectl apply: a step before this one in a pipeline has most likely failed.
    miette::ensure!(
        manifests.object_count > 0 || !manifests.problems.is_empty(),
        "there are no objects to check; give YAML or JSON files, or folders that hold them"
    );
    let timetables: Vec<_> = manifests
        .schedules
        .iter()
        .filter_map(|it| it.object.timetable(None).ok())
        .collect();
    let zone = args
        .time_zone
        .clone()
        .unwrap_or_else(|| commonest_zone(&timetables));
    let mut windows = CourseWindows::new(&args.exports, &manifests)?;
    let from = args
        .from
        .map_or_else(Timestamp::now, |it| it.in_zone(&zone));
    let edges = reach::edges(&manifests, &mut windows, from, &zone);
    let range = args
        .range(edges, &timetables, &zone)
        .unwrap_or_else(|it| misuse(&it));
    let going_on = match args.to {
        None => reach::going_on(&manifests, &mut windows, range.end, &zone),
        Some(_) => BTreeSet::new(),
    };

    let mut checked = courses::check(&manifests, windows, &range);
    let doubts = doubts::about_courses(&manifests, &checked.courses, &range, &going_on);
    checked.warnings.extend(doubts);
    checked
        .warnings
        .extend(doubts::about_week(args.week, &range, &zone));

    let preview = Preview::of(checked, range, zone, args.week);

    preview.problems.iter().for_each(Problem::report);
    preview.warnings.iter().for_each(output::warn);
    if format == Format::Csv {
        preview
            .clash_lines()
            .iter()
            .chain(preview.unpaid())
            .for_each(output::warn);
    }
    format.print_page(&preview, &preview.course_table(), &preview)?;
    Ok(ExitCode::from(u8::from(!preview.passes())))
}

impl Args {
    /// Every term, dated meeting and listed deadline, and the calendars' `edges`, unless the flags say otherwise.
    fn range(
        &self,
        mut edges: Vec<Timestamp>,
        timetables: &[Timetable],
        zone: &Zone,
    ) -> miette::Result<Range<Timestamp>> {
        for timetable in timetables {
            let dated = timetable
                .meetings
                .iter()
                .filter_map(|meeting| match meeting.repeat {
                    Repeat::Once(date) => Some(date),
                    Repeat::Weekly { .. } => None,
                });
            let days = timetable
                .term
                .iter()
                .flat_map(|term| [*term.start(), *term.end()])
                .chain(dated);
            let midnights = days.flat_map(|day| [day, day.saturating_add(1.day())]);
            let due = timetable
                .deadlines
                .iter()
                .map(|it| timetable.zone.date_of(it.due));
            let midnights = midnights.chain(due.flat_map(|day| [day, day.saturating_add(1.day())]));
            edges.extend(midnights.filter_map(|day| timetable.zone.instant(day.into())));
        }
        let from = self.from.map(|from| from.in_zone(zone));
        let is_open_ended = |it: &Timetable| {
            (it.meetings.is_empty() && it.deadlines.is_empty())
                || it
                    .meetings
                    .iter()
                    .any(|meeting| matches!(meeting.repeat, Repeat::Weekly { .. }))
        };
        if edges.is_empty()
            || (timetables.iter().all(|it| it.term.is_none())
                && timetables.iter().any(is_open_ended))
        {
            let first = zone.date_of(from.unwrap_or_else(Timestamp::now));
            let days = [first, first.saturating_add(WEEKS_WITHOUT_A_TERM.weeks())];
            edges.extend(days.iter().filter_map(|day| zone.instant((*day).into())));
        }
        let to = self
            .to
            .map(|to| to.in_zone(zone))
            .or(edges.iter().max().copied());
        when::range(
            from.or(edges.iter().min().copied()).unwrap_or_default(),
            to.unwrap_or_default(),
        )
    }
}

pub fn commonest_zone(timetables: &[Timetable]) -> Zone {
    let zones = || timetables.iter().map(|it| &it.zone);
    let commonest = zones()
        .rev()
        .max_by_key(|zone| zones().filter(|it| it.name() == zone.name()).count());
    commonest.cloned().unwrap_or_else(Zone::utc)
}
