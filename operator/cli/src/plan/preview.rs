//! What `plan` found, in the shape of its JSON.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use schoolbell_crds::oversubscription::Oversubscription;
use schoolbell_planner::forecast::{Forecast, forecast};
use schoolbell_planner::{Course, Money, NodeGroup, Pool, Scaling, Snapshot};
use schoolbell_timetable::Zone;
use serde::Serialize;

use super::budgets::{self, BudgetPreview};
use super::chart::Week;
use super::cost::Cost;
use super::courses::{Checked, CheckedCourse};
use super::doubts;
use crate::manifests::Problem;

#[derive(Debug, Serialize)]
pub struct Preview {
    pub from: Timestamp,
    pub to: Timestamp,
    #[serde(skip)]
    pub zone: Zone,
    pub pools: Vec<PoolPreview>,
    pub courses: Vec<CoursePreview>,
    pub budgets: Vec<BudgetPreview>,
    pub clashes: Vec<Clash>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolPreview {
    pub name: String,
    pub peak_nodes: u32,
    pub peak_gpus: u32,
    pub peak_at: Option<Timestamp>,
    pub node_hours: f64,
    pub cost: Cost,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub oversubscription: Vec<Oversubscription>,
    pub week: Week,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CoursePreview {
    pub name: String,
    pub pool: Option<String>,
    pub budget: String,
    pub classes: usize,
    pub seat_hours: f64,
    pub cost: Option<Cost>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deadlines: Vec<DeadlinePreview>,
}

#[derive(Debug, Serialize)]
pub struct DeadlinePreview {
    pub due: Timestamp,
    pub seats: u32,
}

/// A class that cannot have all its seats.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Clash {
    pub course: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub seats: u32,
    pub seats_available: u32,
    pub cause: String,
}

fn hours(seconds: u64) -> f64 {
    (std::time::Duration::from_secs(seconds).as_secs_f64() / 36.0).round() / 100.0
}

/// A fixed fleet is counted in the cluster, unless its manifest says what is in it.
fn is_unknown(group: &NodeGroup) -> bool {
    group.scaling == Scaling::Fixed && (group.shape.is_none() || group.max_nodes == 0)
}

impl Preview {
    pub fn of(checked: Checked, range: Range<Timestamp>, zone: Zone, week: Option<Date>) -> Self {
        let mut preview = Self {
            from: range.start,
            to: range.end,
            zone,
            pools: Vec::new(),
            courses: Vec::new(),
            budgets: Vec::new(),
            clashes: Vec::new(),
            problems: checked.problems,
            warnings: checked.warnings,
        };
        let mut costs = BTreeMap::new();
        let mut charged = Snapshot {
            budgets: checked.budgets,
            ..Snapshot::default()
        };
        for pool in &checked.pools {
            if let Some(group) = pool.groups.iter().find(|group| is_unknown(group)) {
                preview.warnings.push(format!(
                    "GpuPool {} is not previewed, as the size of its fixed group {:?} is not in the files; give the group `node` and `maxNodes`",
                    pool.name, group.name
                ));
                continue;
            }
            let courses = checked.courses.iter().filter_map(|it| it.course.as_ref());
            let courses: Vec<_> = courses.filter(|course| course.pool == pool.name).collect();
            let mut forecast = forecast(pool, &courses, &charged.budgets, &range);
            let crushes = schoolbell_planner::forecast::crushes(pool, &courses, &range);
            (preview.warnings).extend(
                crushes
                    .iter()
                    .map(|it| super::doubts::about_crush(it, &pool.name, &preview.zone)),
            );
            charged.pools.push(pool.clone());
            for course in courses {
                let priced = forecast
                    .commitments
                    .remove(&course.name)
                    .unwrap_or_default();
                let is_top = (charged.budgets.iter())
                    .all(|it| it.name != course.budget || it.parent.is_none());
                let charge = priced
                    .within(Timestamp::MIN..Timestamp::MAX)
                    .for_budget(is_top);
                costs.insert(course.name.to_string(), Cost(Money(charge.cost)));
                charged.courses.push(Course {
                    commitments: Some(Arc::new(priced)),
                    ..course.clone()
                });
            }
            preview.add_pool(pool, forecast, week);
        }
        preview.budgets = budgets::preview(&charged);
        for pool in &preview.pools {
            let courses = charged.courses.iter().filter(|it| it.pool == pool.name);
            let payers: Vec<_> = courses.map(|it| it.budget.as_str()).collect();
            (preview.warnings).extend(budgets::unbounded(
                &preview.budgets,
                &payers,
                (&pool.name, pool.cost),
            ));
        }
        let lenient = preview.budgets.iter().filter(|budget| !budget.blocks);
        preview
            .warnings
            .extend(lenient.flat_map(BudgetPreview::problems).cloned());
        let course = |it: CheckedCourse| CoursePreview::of(costs.get(&it.name).copied(), it);
        preview.courses = checked.courses.into_iter().map(course).collect();
        preview
    }

    /// What each budget that blocks cannot pay for.
    pub fn unpaid(&self) -> impl Iterator<Item = &String> {
        (self.budgets.iter().filter(|budget| budget.blocks)).flat_map(BudgetPreview::problems)
    }

    pub fn passes(&self) -> bool {
        self.problems.is_empty() && self.clashes.is_empty() && self.unpaid().next().is_none()
    }

    fn add_pool(&mut self, pool: &Pool, forecast: Forecast, week: Option<Date>) {
        (self.warnings).extend(doubts::about_pool(pool, &forecast, &self.zone));
        let peak = forecast
            .steps
            .iter()
            .rev()
            .max_by_key(|step| step.nodes)
            .filter(|step| step.nodes > 0);
        let peak_at = peak.map(|step| step.span.start);
        let first_clash = forecast.short.first().map(|short| short.span.start);
        let week = week.unwrap_or_else(|| {
            self.zone
                .date_of(first_clash.or(peak_at).unwrap_or(self.from))
        });
        self.pools.push(PoolPreview {
            name: pool.name.to_string(),
            peak_nodes: peak.map_or(0, |step| step.nodes),
            peak_gpus: forecast
                .steps
                .iter()
                .map(|step| step.gpus)
                .max()
                .unwrap_or(0),
            peak_at,
            node_hours: hours(forecast.node_seconds),
            cost: Cost(Money(forecast.spend.amount().cost)),
            oversubscription: Oversubscription::all(pool, &[]),
            week: Week::around(week, &forecast.steps, &self.zone),
        });
        self.clashes
            .extend(forecast.short.into_iter().map(|short| Clash {
                course: short.course.to_string(),
                start: short.span.start,
                end: short.span.end,
                seats: short.seats,
                seats_available: short.booked,
                cause: short.cause.to_string(),
            }));
    }
}

impl CoursePreview {
    fn of(cost: Option<Cost>, checked: CheckedCourse) -> Self {
        let service = checked.course.iter().filter(|it| it.service.is_some());
        let of_service = service
            .flat_map(|it| &it.windows)
            .map(|it| (it.start..it.end, it.seats));
        let of_classes = checked
            .windows
            .iter()
            .map(|it| (it.start..it.end, it.seating.seats));
        let seat_seconds: Vec<u64> = (of_classes.chain(of_service))
            .map(|(span, seats)| {
                span.end.duration_since(span.start).as_secs().unsigned_abs() * u64::from(seats)
            })
            .collect();
        let deadlines = checked.course.iter().flat_map(|course| {
            let homework = &course.homework;
            homework.deadlines.iter().map(|it| DeadlinePreview {
                due: it.due,
                seats: homework.seats_of(it),
            })
        });
        Self {
            deadlines: deadlines.collect(),
            name: checked.name,
            pool: checked.course.map(|course| course.pool.into()),
            budget: checked.budget,
            classes: seat_seconds.len(),
            seat_hours: hours(seat_seconds.iter().sum()),
            cost,
        }
    }
}
