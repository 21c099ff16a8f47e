//! Times a planning pass on a large campus, and on one ten times as large. The argument
//! `room`, `term` or `shortage` picks those moments alone.

mod campus;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/planner/campus/parts.rs"]
mod parts;

use std::{
    hint::black_box,
    time::{Duration, Instant},
};

use schoolbell_planner::plan;

use crate::campus::Moment;

/// As in the programs that are shipped.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: usize = 15;
/// Several times a processor's largest cache, in words.
const FLUSH: usize = 32 << 20;

fn main() {
    println!(
        "| Moment | Pods that wait | 400 courses | 4,000 courses | Ratio | From cold | From cold | Ratio |\n|---|---|---|---|---|---|---|---|"
    );
    let picked = std::env::args().skip(1).find(|it| !it.starts_with('-'));
    let wants = |part: &str| picked.as_ref().is_none_or(|it| it == part);
    if wants("room") {
        let [small, large] = [1, 10].map(campus::with_room);
        for (small, large) in small.iter().zip(large) {
            print_row(small, &large);
        }
    }
    if wants("term") {
        print_row(&campus::in_term(1), &campus::in_term(10));
    }
    if wants("shortage") {
        print_row(&campus::in_a_shortage(1), &campus::in_a_shortage(10));
    }
}

fn print_row(small: &Moment, large: &Moment) {
    let pods = &small.snapshot.pods;
    let waiting = pods.iter().filter(|it| it.node().is_none()).count();
    print!("| {} | {waiting} of {} |", small.name, pods.len());
    // Passes that follow each other find the small campus in the processor's caches, and never the large.
    for flushed in [0, FLUSH] {
        let [one, ten] = [small, large].map(|it| median(it, &mut vec![0; flushed]));
        print!(
            " {one:.1?} | {ten:.1?} | {:.1} |",
            ten.div_duration_f64(one)
        );
    }
    println!();
}

/// `other_work` is written to before each pass.
fn median(moment: &Moment, other_work: &mut [u64]) -> Duration {
    let mut times = [(); ROUNDS].map(|()| {
        for word in black_box(&mut *other_work) {
            *word += 1;
        }
        let began = Instant::now();
        black_box(plan(black_box(&moment.snapshot), moment.now));
        began.elapsed()
    });
    times.sort();
    times[ROUNDS / 2]
}
