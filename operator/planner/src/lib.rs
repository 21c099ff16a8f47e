//! Decides nodes, GPU cuts, images and seats from one snapshot of the cluster.
//!
//! Every node, whether it exists, has been asked for or could be, is a *site* with a timeline of
//! *claims* on its seats. [`plan`] fills those timelines in order of right, and then reads the
//! actions off them:
//!
//! ```text
//! pods that hold a seat -> classes in their lead time -> later classes -> the line, by fair share
//!                                        |
//!        admissions, preemptions, placeholders, switches, warmers, reclaims, reports
//! ```
//!
//! The planner keeps nothing between calls. What it must remember (whom a node is booked or held
//! for, and since when it has been idle) goes into a [`NodeRecord`] and comes back in the snapshot.

mod books;
mod check;
mod clock;
mod demand;
mod fleet;
mod forecast;
pub mod ledger;
mod model;
mod observing;
mod ranking;
pub mod reversals;
mod site;
mod steps;
mod stopwatch;
pub mod sweep;

use jiff::Timestamp;

pub use books::{Bill, bills};
pub use check::{Rule, Violation, check};
pub use forecast::{ClassForecast, Forecast, forecast};
pub use model::*;
pub use observing::{terms_as_found, withhold};
pub use stopwatch::Stopwatch;

use crate::{books::Books, clock::Clock, demand::Demand, fleet::Fleet, ranking::Ranking};

/// Decides what to do now, and when to look again.
pub fn plan(snapshot: &Snapshot, now: Timestamp) -> Plan {
    let clock = Clock::at(now);
    let mut plan = Plan::default();
    steps::sweep(snapshot, &mut plan);

    let mut pools: Vec<&Pool> = snapshot.pools.iter().collect();
    pools.sort_by_key(|pool| &pool.name);
    let mut books = Books::open(snapshot, &clock);
    plan.budgets = books.reports();
    // Every pool's classes and running work are in the books before any pool promises more.
    let demands: Vec<_> = (pools.iter())
        .map(|pool| Demand::on(pool, snapshot, &mut books, &clock))
        .collect();
    for (pool, mut demand) in pools.into_iter().zip(demands) {
        let mut ranking = Ranking::of(pool, snapshot, &demand, &books, &clock);
        let survey = |demand: &_| {
            let mut fleet = Fleet::of(pool, snapshot, demand, &clock);
            fleet.rank_crews(&ranking);
            fleet
        };
        let mut fleet = steps::seat_classes(survey, &mut demand, &books, &mut plan);
        steps::stop_unpaid(&mut fleet, &mut books);
        steps::serve_line(&mut fleet, &demand, &mut books, &mut ranking, &mut plan);
        steps::preempt(&fleet, &mut plan);
        steps::reclaim(&fleet, &demand, &mut plan);
        let keeps = steps::hold(&fleet, &demand, &mut plan);
        steps::cut(&fleet, &demand, &keeps, &mut plan);
        steps::warm(&fleet, &demand, &mut plan);
        steps::report(&fleet, &demand, &keeps, &mut plan);
        steps::report_standings(pool, &ranking, &books, &mut plan);
    }
    steps::tell_allowances(snapshot, &books, &mut plan);
    plan.wake = clock.next_alarm();
    plan
}
