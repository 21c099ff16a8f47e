//! No job is stopped again and again for room that nobody takes, going by the log alone.

use schoolbell_simulator::{Log, Outcome, Run};

/// The first job that is twice running given back its seats as soon as it has left them. Once can be
/// chance, as other room may come free during its warning.
pub fn first_in_vain(log: &Log) -> Option<String> {
    let comes_straight_back = |run: &Run, next: &Run| {
        (run.outcome == Outcome::Preempted && next.ran.is_some() && next.waited.is_empty())
            && (&run.job, &run.nodes) == (&next.job, &next.nodes)
    };
    log.runs.windows(3).find_map(|runs| {
        let [first, second] = [1, 2].map(|it| runs[it].waited.start);
        (comes_straight_back(&runs[0], &runs[1]) && comes_straight_back(&runs[1], &runs[2]))
            .then(|| format!("{} is stopped at second {first} and {second}", runs[0].job))
    })
}
