//! Reads a file of jobs.

use std::collections::{BTreeMap, BTreeSet};

use schoolbell_planner::{Pool, Profile};

use super::sheet::{BadRow, Columns, MOST_BAD_ROWS, Row, Sheet, listed};
use crate::{Job, Scenario, Seconds, workload::pods};

/// The budget that has no limit until someone creates it.
const DEFAULT_BUDGET: &str = "default";
const COLUMNS: Columns = Columns {
    required: &[
        "job",
        "budget",
        "profile",
        "arrival",
        "gpus",
        "duration",
        "min_runtime",
    ],
    optional: &["pool"],
    numbers: 3,
};

/// Reads jobs for the scenario's pools and budgets. `homes` has the pools of each budget's
/// namespaces, which decide where a job goes when several pools have its profile.
pub fn read_jobs(
    text: &str,
    scenario: &Scenario,
    homes: &BTreeMap<String, BTreeSet<String>>,
) -> Result<Vec<Job>, Vec<BadRow>> {
    let sheet = Sheet::read(text, COLUMNS).map_err(|bad| vec![bad])?;
    let reader = Reader { scenario, homes };
    let (mut jobs, mut bad_rows, mut lines) = (Vec::new(), Vec::new(), BTreeMap::new());
    for row in sheet.rows() {
        let name = row.cell("job");
        let first = *lines.entry(name).or_insert(row.line);
        let job = match reader.job(&row) {
            Ok(_) if first != row.line => Err(format!(
                "line {first} has that name too; give each job its own"
            )),
            job => job,
        };
        match job {
            Ok(job) => jobs.push(job),
            Err(cause) if name.is_empty() => bad_rows.push(BadRow {
                line: row.line,
                message: cause,
            }),
            Err(cause) => bad_rows.push(BadRow {
                line: row.line,
                message: format!("job {name:?}: {cause}"),
            }),
        }
        if bad_rows.len() == MOST_BAD_ROWS {
            break;
        }
    }
    if bad_rows.is_empty() {
        Ok(jobs)
    } else {
        Err(bad_rows)
    }
}

struct Reader<'a> {
    scenario: &'a Scenario,
    homes: &'a BTreeMap<String, BTreeSet<String>>,
}

impl Reader<'_> {
    fn job(&self, row: &Row<'_>) -> Result<Job, String> {
        row.check_quotes()?;
        row.check_width()?;
        if row.cell("job").is_empty() {
            return Err("the job has no name; give it one in the column job".to_owned());
        }
        let is_sum =
            ["total", "totals", "grand total", "sum"].contains(&&*row.cell("job").to_lowercase());
        if is_sum && row.cell("budget").is_empty() {
            return Err("it looks like a row of totals; remove it, or give it a budget".to_owned());
        }
        let budget = self.budget(row.cell("budget"))?;
        let (pool, profile) = self.place(row, budget)?;
        let (arrival, gpus) = (row.seconds("arrival")?, row.count("gpus")?);
        pods(pool, profile, gpus)?;
        let duration = row.seconds("duration")?;
        if duration == 0 {
            return Err("duration is 0; give it 1 second or more".to_owned());
        }
        Ok(Job {
            name: row.cell("job").to_owned(),
            budget: budget.into(),
            pool: pool.name.clone(),
            profile: profile.name.clone(),
            arrival,
            gpus,
            duration,
            min_runtime: min_runtime(row, pool)?,
        })
    }

    fn budget(&self, name: &str) -> Result<&str, String> {
        let known = self.scenario.budgets.iter().map(|it| it.name.as_str());
        let known = known.chain([DEFAULT_BUDGET]);
        let name = if name.is_empty() {
            DEFAULT_BUDGET
        } else {
            name
        };
        (known.clone().find(|it| it.eq_ignore_ascii_case(name))).ok_or_else(|| {
            format!(
                "there is no Budget {name:?}; add it to the manifests, or use one of: {}",
                listed(known)
            )
        })
    }

    fn place(&self, row: &Row<'_>, budget: &str) -> Result<(&Pool, &Profile), String> {
        let (pool, profile) = (row.cell("pool"), row.cell("profile"));
        let is_meant = |cell: &str, name: &str| cell.is_empty() || cell.eq_ignore_ascii_case(name);
        let all = &self.scenario.pools;
        let pools: Vec<_> = all.iter().filter(|it| is_meant(pool, &it.name)).collect();
        if pools.is_empty() {
            let known = listed(all.iter().map(|it| it.name.as_str()));
            return Err(format!("there is no GpuPool {pool:?}; use one of: {known}"));
        }
        let mut places: Vec<_> = (pools.iter())
            .filter_map(|pool| {
                Some((
                    *pool,
                    pool.profiles
                        .iter()
                        .find(|it| is_meant(profile, &it.name))?,
                ))
            })
            .collect();
        let is_home = |pool: &Pool| {
            self.homes
                .get(budget)
                .is_some_and(|it| it.contains(pool.name.as_str()))
        };
        if places.iter().any(|(pool, _)| is_home(pool)) {
            places.retain(|(pool, _)| is_home(pool));
        }
        match places[..] {
            [place] => Ok(place),
            [] => {
                let known = pools
                    .iter()
                    .flat_map(|it| &it.profiles)
                    .map(|it| it.name.as_str());
                Err(format!(
                    "there is no profile {profile:?}; use one of: {}",
                    listed(known)
                ))
            }
            _ => Err(format!(
                "it could run in any of the pools {}; name one in a column pool",
                listed(places.iter().map(|(pool, _)| pool.name.as_str()))
            )),
        }
    }
}

fn min_runtime(row: &Row<'_>, pool: &Pool) -> Result<Seconds, String> {
    if row.cell("min_runtime").is_empty() {
        return Ok(pool.default_min_runtime.as_secs());
    }
    let (asked, longest) = (row.seconds("min_runtime")?, pool.max_min_runtime);
    if asked > longest.as_secs() {
        return Err(format!(
            "min_runtime is {asked}, above the {} seconds ({longest:#}) that GpuPool {} allows; lower it, or raise fairShare.maxMinRuntime",
            longest.as_secs(),
            pool.name
        ));
    }
    Ok(asked)
}
