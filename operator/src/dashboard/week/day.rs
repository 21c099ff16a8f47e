//! One day of the week: its classes in lanes, above a plot on the same hours.

use std::ops::Range;

use jiff::{Timestamp, civil::Date};
use maud::{Markup, html};
use schoolbell_planner::Pool;

use super::{
    capacity::{self, Capacity, Levels},
    classes::Class,
};
use crate::dashboard::{maintenance, parts, plot, visit::Visit, words};

/// In percent of the day. A shorter class has a box this wide, or its words would not fit.
const NARROWEST: f64 = 11.0;

pub struct Day<'a> {
    visit: &'a Visit<'a>,
    date: Date,
    span: Range<Timestamp>,
    classes: Vec<&'a Class<'a>>,
}

/// The hours that every day shows: the working day, and all in which anything is planned or used.
pub fn hours(days: &[Day<'_>], capacity: &Capacity) -> Range<f64> {
    let mut hours: Range<f64> = 8.0..18.0;
    for day in days {
        let levels = [&capacity.planned, &capacity.used].map(|it| capacity::within(it, &day.span));
        let busy = levels
            .into_iter()
            .flatten()
            .filter(|(_, level)| *level > 0.0)
            .map(|(span, _)| span);
        let classes = day
            .classes
            .iter()
            .map(|it| it.span.start.as_second()..it.span.end.as_second());
        for span in busy.chain(classes) {
            hours = hours.start.min(day.hour(span.start).floor())
                ..hours.end.max(day.hour(span.end).ceil());
        }
    }
    hours
}

impl<'a> Day<'a> {
    pub fn new(
        visit: &'a Visit<'a>,
        date: Date,
        span: Range<Timestamp>,
        classes: &'a [Class<'a>],
    ) -> Self {
        let own = classes
            .iter()
            .filter(|it| it.span.start < span.end && span.start < it.span.end);
        Self {
            visit,
            date,
            classes: own.collect(),
            span,
        }
    }

    /// By the wall clock, so that a day on which it changes lines up with the others.
    fn hour(&self, second: i64) -> f64 {
        let time = Timestamp::from_second(second).unwrap_or(self.span.end);
        if time >= self.span.end {
            return 24.0;
        }
        let local = self
            .visit
            .zone
            .time_zone()
            .to_datetime(time.max(self.span.start));
        local
            .time()
            .duration_since(jiff::civil::Time::midnight())
            .as_secs_f64()
            / 3600.0
    }

    pub fn render(&self, pool: &Pool, hours: &Range<f64>, capacity: &Capacity) -> Markup {
        let visit = self.visit;
        let is_today = self.date == visit.today();
        let totals = [
            (
                if is_today { "still planned" } else { "planned" },
                &capacity.planned,
            ),
            ("paid for", &capacity.paid),
            ("in use", &capacity.used),
        ]
        .map(|(name, levels)| (name, capacity::gpu_hours(levels, &self.span)));
        let totals = totals.iter().filter(|(_, hours)| *hours > 0.0);
        let totals: Vec<_> = totals
            .map(|(name, hours)| format!("{} {name}", words::number(*hours)))
            .collect();
        let summary = format!("GPU-hours: {}", totals.join(", "));
        html! {
            section.day.today[is_today] {
                div.heading {
                    h2 { (visit.day(self.date)) @if is_today { " · today" } }
                    p.note { @if !totals.is_empty() { (summary) } @else if self.classes.is_empty() { "No class" } }
                }
                (maintenance::notes(visit, pool, &self.span))
                @if !self.classes.is_empty() { (self.lanes(hours)) }
                @if !totals.is_empty() { (self.plot(hours, capacity, &summary)) }
                @for class in self.classes.chunk_by(|a, b| a.trouble == b.trouble && a.course == b.course).map(|it| it[0]) {
                    @if let Some((_, why)) = &class.trouble {
                        (parts::trouble(visit.about(&class.course, &format!(" {}", self.when(class)), why)))
                    }
                }
            }
        }
    }

    fn when(&self, class: &Class<'_>) -> String {
        let (visit, Range { start, end }) = (self.visit, class.span.clone());
        if class.is_deadline {
            format!("due {}", visit.on_day(end, self.date))
        } else {
            format!("{}–{}", visit.on_day(start, self.date), visit.clock(end))
        }
    }

    fn lanes(&self, hours: &Range<f64>) -> Markup {
        let visit = self.visit;
        let mut lane_ends: Vec<f64> = Vec::new();
        let mut place = |class: &Class<'_>| {
            let [start, end] = [class.span.start, class.span.end]
                .map(|it| plot::percent(self.hour(it.as_second()), hours));
            let (length, left) = ((end - start).max(0.0), start.min(100.0 - NARROWEST));
            let right = end.max(left + NARROWEST);
            let lane =
                (lane_ends.iter().position(|end| *end <= left + 0.01)).unwrap_or_else(|| {
                    lane_ends.push(0.0);
                    lane_ends.len() - 1
                });
            lane_ends[lane] = right;
            let [from, length] = [start - left, length].map(|it| it / (right - left) * 100.0);
            format!(
                "--lane:{};--left:{left:.2}%;--width:{:.2}%;--from:{from:.1}%;--length:{length:.1}%",
                lane + 1,
                right - left
            )
        };
        html! {
            ol.classes {
                @for class in &self.classes {
                    @let (name, when) = (visit.course_name(&class.course), self.when(class));
                    @let address = visit.seen.course(&class.course).map(|it| visit.course_address(&it.name));
                    li.short[class.trouble.is_some()].over[class.is_over].deadline[class.is_deadline] style=(place(class)) {
                        a href=[address] title=([&name, class.title.unwrap_or_default(), &when, &class.details.join(", ")].join(" ")) {
                            strong { (name) }
                            span.when { span { (when) } @for it in &class.details { " " span { (it) } } }
                            @if let Some(title) = class.title { span.title { bdi { (title) } } }
                            @if let Some((mark, _)) = &class.trouble { span.mark { "▲ " (mark) } }
                        }
                    }
                }
            }
        }
    }

    fn plot(&self, hours: &Range<f64>, capacity: &Capacity, summary: &str) -> Markup {
        let most = capacity.most().max(1.0);
        let across = |second| plot::percent(self.hour(second), hours);
        let steps = |class, levels: &Levels| {
            let own = capacity::within(levels, &self.span);
            plot::steps(
                class,
                own.map(|(span, level)| {
                    (
                        across(span.start)..across(span.end),
                        plot::percent(level, &(0.0..most)),
                    )
                }),
            )
        };
        let every = if hours.end - hours.start > 14.0 { 3 } else { 2 };
        let ticks = (0..24)
            .step_by(every)
            .filter(|hour| hours.contains(&f64::from(*hour)));
        let ticks: Vec<_> = ticks
            .map(|hour| (plot::percent(hour.into(), hours), format!("{hour:02}:00")))
            .collect();
        let now = self.visit.now.as_second();
        let drawing = html! {
            (steps("paid", &capacity.paid))
            (steps("used", &capacity.used))
            (steps("planned", &capacity.planned))
            @if self.span.contains(&self.visit.now) && hours.contains(&self.hour(now)) {
                (plot::line("now", [(across(now), 0.0), (across(now), 100.0)]))
            }
        };
        plot::plot(
            summary,
            &format!("{most} GPU{}", if most > 1.0 { "s" } else { "" }),
            &ticks,
            &drawing,
        )
    }
}
