//! A preview as people read it.

use std::fmt;

use super::budgets::{BudgetPreview, PeriodPreview};
use super::cost::Cost;
use super::preview::{Clash, PoolPreview, Preview};
use crate::output::Table;
use crate::when::local;

fn money(cost: Cost) -> String {
    format!("{:.2}", cost.number())
}

fn count(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {one}"),
        count => format!("{count} {many}"),
    }
}

impl Preview {
    pub fn course_table(&self) -> Table {
        let rows = self.courses.iter().map(|course| {
            [
                course.name.clone(),
                course.pool.clone().unwrap_or_default(),
                course.budget.clone(),
                course.classes.to_string(),
                course.seat_hours.to_string(),
                course.cost.map(money).unwrap_or_default(),
            ]
        });
        Table::new(
            ["course", "pool", "budget", "classes", "seat_hours", "cost"],
            rows,
        )
    }

    fn deadline_table(&self) -> Option<Table> {
        let rows = self.courses.iter().flat_map(|course| {
            let all = course.deadlines.iter();
            all.map(|it| {
                [
                    course.name.clone(),
                    local(it.due, &self.zone),
                    it.seats.to_string(),
                ]
            })
        });
        let rows: Vec<_> = rows.collect();
        (!rows.is_empty()).then(|| Table::new(["course", "deadline", "expected"], rows))
    }

    /// Leaves out a budget with no limit whose cost is already on the line of its one course.
    fn budget_table(&self) -> Option<Table> {
        let is_sum = |name: &String| {
            self.budgets
                .iter()
                .any(|budget| budget.parent.as_ref() == Some(name))
                || self
                    .courses
                    .iter()
                    .filter(|course| course.budget == *name)
                    .count()
                    > 1
        };
        let shown = self.budgets.iter().filter(|budget| {
            is_sum(&budget.name)
                || budget
                    .periods
                    .iter()
                    .any(|it| it.limit.gpu_hours.or(it.limit.cost).is_some())
        });
        let periods =
            shown.flat_map(|budget| budget.periods.iter().map(move |period| (budget, period)));
        let row = |(budget, period): (&BudgetPreview, &PeriodPreview)| {
            let of = |limit: Option<f64>| {
                limit
                    .map(|limit| format!(" of {limit}"))
                    .unwrap_or_default()
            };
            let [start, end] = [period.start, period.end]
                .map(|day| day.map(|day| day.to_string()).unwrap_or_default());
            [
                budget.name.clone(),
                budget.parent.clone().unwrap_or_default(),
                start,
                end,
                period.gpu_hours.to_string() + &of(period.limit.gpu_hours),
                money(period.cost) + &of(period.limit.cost),
            ]
        };
        let rows: Vec<_> = periods.map(row).collect();
        let columns = ["budget", "parent", "from", "to", "gpu-hours", "cost"];
        (!rows.is_empty()).then(|| Table::new(columns, rows))
    }

    fn write_pool(&self, f: &mut fmt::Formatter<'_>, pool: &PoolPreview) -> fmt::Result {
        write!(f, "Pool {}: ", pool.name)?;
        match pool.peak_at {
            None => writeln!(f, "no class needs a node.")?,
            Some(at) => {
                let (nodes, gpus) = (
                    count(pool.peak_nodes, "node", "nodes"),
                    count(pool.peak_gpus, "GPU", "GPUs"),
                );
                writeln!(
                    f,
                    "peak of {nodes} ({gpus}), first on {}.",
                    local(at, &self.zone)
                )?;
            }
        }
        writeln!(
            f,
            "{} node-hours, warm-ups and idle time included, cost {}.",
            pool.node_hours,
            money(pool.cost)
        )?;
        (pool.oversubscription.iter()).try_for_each(|it| writeln!(f, "{it}"))?;
        writeln!(f)?;
        if pool.peak_at.is_some() {
            writeln!(f, "{}", pool.week)?;
        }
        Ok(())
    }

    /// One line for a class that clashes in the same way week after week.
    pub fn clash_lines(&self) -> Vec<String> {
        let slot = |clash: &Clash| {
            let start = self.zone.time_zone().to_datetime(clash.start);
            (
                start.weekday(),
                start.time(),
                clash.seats,
                clash.seats_available,
            )
        };
        let mut lines: Vec<(&Clash, _, usize)> = Vec::new();
        for clash in &self.clashes {
            let slot = slot(clash);
            match lines
                .iter_mut()
                .find(|(first, its, _)| *its == slot && first.course == clash.course)
            {
                Some((.., repeats)) => *repeats += 1,
                None => lines.push((clash, slot, 0)),
            }
        }
        let line = |(clash, _, repeats): (&Clash, _, usize)| {
            let mut when = local(clash.start, &self.zone);
            if repeats > 0 {
                when = format!(
                    "{when} (and in {})",
                    count(repeats, "more week", "more weeks")
                );
            }
            let Clash {
                course,
                seats_available,
                seats,
                cause,
                ..
            } = clash;
            format!("{course} on {when} has {seats_available} of {seats} seats: {cause}")
        };
        lines.into_iter().map(line).collect()
    }
}

impl fmt::Display for Preview {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.courses.is_empty() {
            let [from, to] = [self.from, self.to].map(|edge| local(edge, &self.zone));
            writeln!(f, "From {from} to {to}, with every student attending.\n")?;
            self.pools
                .iter()
                .try_for_each(|pool| self.write_pool(f, pool))?;
            writeln!(f, "{}", self.course_table())?;
        }
        if let Some(table) = self.deadline_table() {
            writeln!(f, "{table}")?;
        }
        if let Some(table) = self.budget_table() {
            writeln!(f, "{table}")?;
            if self.budgets.iter().any(|it| it.parent.is_some()) {
                writeln!(
                    f,
                    "A budget with no parent also pays for idle time on autoscaled nodes.\n"
                )?;
            }
        }
        if !self.clashes.is_empty() {
            writeln!(f, "{}\n", self.clash_lines().join("\n"))?;
            writeln!(
                f,
                "{} cannot be seated in full.",
                count(self.clashes.len(), "class", "classes")
            )?;
        }
        self.unpaid().try_for_each(|line| writeln!(f, "{line}"))?;
        match self.problems.len() {
            0 if self.passes() => writeln!(f, "No problems found."),
            0 => Ok(()),
            problems => writeln!(
                f,
                "{} in the files.",
                count(problems, "problem", "problems")
            ),
        }
    }
}
