//! The rows of a report, with the subtotals of a tree.

use std::collections::BTreeMap;

use schoolbell_crds::convert::as_number;
use schoolbell_planner::Amount;
use schoolbell_planner::ledger::Kind;
use schoolbell_planner::ledger::round;
use serde::Serialize;

use super::sums::{By, Key, Place, Sums};
use crate::output::Table;

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub key: Option<Key>,
    /// In a tree.
    #[serde(flatten)]
    budget: Option<Key>,
    #[serde(skip_serializing_if = "Option::is_none")]
    depth: Option<usize>,
    pub kind: &'static str,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub gpu_hours: f64,
    pub cost: f64,
}

impl From<Amount> for Figures {
    fn from(Amount { gpu, cost }: Amount) -> Self {
        Self {
            gpu_hours: as_number(gpu),
            cost: as_number(cost),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Sheet {
    pub rows: Vec<Row>,
    pub total: Figures,
    #[serde(skip)]
    decimals: usize,
}

impl Sheet {
    /// A budget's subtotal comes before its own rows, and covers the budgets below it.
    pub fn of(sums: &Sums, decimals: u32) -> Self {
        let exact: Vec<_> = sums.rows.values().copied().collect();
        let rounded = round(&exact, Amount::ONE / 10_u64.pow(decimals));
        let mut all = BTreeMap::<(Place, Option<Kind>), Amount>::new();
        for ((place, kind), amount) in sums.rows.keys().zip(&rounded) {
            all.insert((place.clone(), Some(*kind)), *amount);
            for depth in 1..=place.path.len() {
                let above = Place {
                    key: place.key.clone(),
                    path: place.path[..depth].to_vec(),
                };
                *all.entry((above, None)).or_default() += *amount;
            }
        }
        let row = |((mut place, kind), amount): ((Place, Option<Kind>), Amount)| Row {
            key: place.key,
            depth: place.path.len().checked_sub(1),
            budget: place.path.pop(),
            kind: kind.map_or("subtotal", Kind::name),
            figures: amount.into(),
        };
        Self {
            rows: all.into_iter().map(row).collect(),
            total: rounded.into_iter().sum::<Amount>().into(),
            decimals: decimals as usize,
        }
    }

    /// `indent` goes before a budget once for each that is above it.
    pub fn table(&self, by: By, is_tree: bool, indent: &str) -> Table {
        let (decimals, mut columns) = (self.decimals, vec![by.column()]);
        columns.extend((is_tree && by != By::Budget).then_some("budget"));
        columns.extend(["kind", "gpu_hours", "cost"]);
        let cells = |row: &Row| {
            let budget = row
                .budget
                .iter()
                .zip(row.depth)
                .map(|(it, depth)| indent.repeat(depth) + &it.label());
            let figures =
                [row.figures.gpu_hours, row.figures.cost].map(|it| format!("{it:.decimals$}"));
            (row.key.iter().map(Key::label))
                .chain(budget)
                .chain([row.kind.to_owned()])
                .chain(figures)
                .collect()
        };
        Table::of(columns, self.rows.iter().map(cells).collect())
    }
}
