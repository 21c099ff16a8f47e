//! One week of a pool's nodes, by half-hour.

use std::fmt;

use jiff::ToSpan;
use jiff::civil::Date;
use schoolbell_planner::forecast::Step;
use schoolbell_timetable::Zone;
use serde::Serialize;

const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const SLOTS: i32 = 48;

#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Week(Vec<Day>);

#[derive(Debug, Serialize)]
struct Day {
    date: Date,
    /// The most nodes in each half-hour from midnight.
    nodes: Vec<u32>,
    #[serde(skip)]
    short: Vec<bool>,
}

impl Week {
    /// From the Monday on or before `day`.
    pub fn around(day: Date, steps: &[Step], zone: &Zone) -> Self {
        let monday = day.saturating_sub(day.weekday().to_monday_zero_offset().days());
        let day = |date: Date| {
            let edge =
                |slot: i32| zone.instant(date.at(0, 0, 0, 0).saturating_add((30 * slot).minutes()));
            let slot = |slot| {
                let (from, to) = (edge(slot), edge(slot + 1));
                let first = steps.partition_point(|step| Some(step.span.end) <= from);
                let within = steps[first..]
                    .iter()
                    .take_while(|step| Some(step.span.start) < to);
                within.fold((0, false), |(nodes, short), step| {
                    (step.nodes.max(nodes), short || step.short)
                })
            };
            let (nodes, short) = (0..SLOTS).map(slot).unzip();
            Day { date, nodes, short }
        };
        Self(monday.series(1.day()).take(7).map(day).collect())
    }
}

impl fmt::Display for Week {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let peak = |day: &Day| day.nodes.iter().copied().max().unwrap_or(0);
        let top = self.0.iter().map(peak).max().unwrap_or(0).max(1);
        write!(f, "{:16}", "")?;
        (0..24)
            .step_by(3)
            .try_for_each(|hour| write!(f, "{hour:02}    "))?;
        writeln!(f, " nodes")?;
        for day in &self.0 {
            let bars: String = day
                .nodes
                .iter()
                .map(|nodes| BARS[(nodes * 8).div_ceil(top) as usize])
                .collect();
            writeln!(
                f,
                "{}  {bars} {:>5}",
                day.date.strftime("%a %Y-%m-%d"),
                peak(day)
            )?;
            if day.short.contains(&true) {
                let marks: String = day
                    .short
                    .iter()
                    .map(|short| if *short { '!' } else { ' ' })
                    .collect();
                writeln!(f, "{:>14}  {}", "short", marks.trim_end())?;
            }
        }
        Ok(())
    }
}
