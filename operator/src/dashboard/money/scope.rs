//! The part of the ledger that a page is about.

use std::{collections::BTreeMap, ops::RangeInclusive};

use jiff::civil::Date;
use schoolbell_planner::ledger::{Line, Rules};

use crate::dashboard::{page::Refusal, visit::Visit};

/// The ledger's lines for a budget and those below it, or for everything.
pub(super) struct Scope<'a> {
    pub budget: Option<&'a str>,
    pub month: Option<Date>,
    pub rules: Rules,
    pub lines: Vec<&'a Line>,
}

impl<'a> Scope<'a> {
    pub fn of(visit: &'a Visit<'a>) -> Result<Self, Refusal> {
        let (seen, budget) = (visit.seen, visit.query.budget.as_deref());
        let month = (visit.query.month.as_ref()).map(|month| format!("{month}-01").parse());
        let month = month
            .transpose()
            .map_err(|_| Refusal::bad("Give the month as in month=2027-03."))?;
        let rules = Rules::new(&seen.snapshot.budgets, &[], &seen.ledger.head.parents);
        let mut is_below: BTreeMap<&str, bool> = BTreeMap::new();
        let lines: Vec<&Line> = (seen.ledger.lines())
            .filter(|line| {
                let charged = &*line.account.budget;
                *is_below
                    .entry(charged)
                    .or_insert_with(|| budget.is_none_or(|it| rules.chain(charged).contains(&it)))
            })
            .collect();
        let is_known = |name: &str| {
            seen.budgets
                .objects
                .iter()
                .any(|it| it.metadata.name.as_deref() == Some(name))
                || seen.snapshot.courses.iter().any(|it| it.budget == name)
        };
        match budget {
            Some(name) if lines.is_empty() && !is_known(name) => Err(Refusal::not_found(format!(
                "There is no budget {name:?}, and none of that name was ever charged."
            ))),
            _ => Ok(Self {
                budget,
                month,
                rules,
                lines,
            }),
        }
    }

    /// In each budget's own time zone, as `report` counts them.
    pub fn days(&self) -> RangeInclusive<Date> {
        self.month
            .map_or(Date::MIN..=Date::MAX, |first| first..=first.last_of_month())
    }

    pub fn link(&self, visit: &Visit<'_>, page: &str, month: Option<Date>) -> String {
        let month = month
            .map(|it| it.strftime("%Y-%m").to_string())
            .unwrap_or_default();
        visit.link(
            page,
            &[
                ("budget", self.budget.unwrap_or_default()),
                ("month", &month),
            ],
        )
    }
}
