//! Says where each class sits. What is on record stays, and only what is missing is looked for.

mod booker;
mod count;
mod search;
mod seating;
mod sparing;
mod students;

use std::{cmp::Reverse, collections::BinaryHeap, ops::Range};

pub(crate) use self::seating::{Avoided, Choice, Seating, Student};
use self::{booker::Booker, search::Search};
use crate::{
    demand::{Class, ClassBooking, ClassId},
    timeline::Timeline,
};

/// Gives each class its seats, in order of right, and each waiting student one of them. `cohorts` are
/// the runs of `classes` that begin together.
pub(crate) fn reserve<'a>(
    mut timeline: Timeline<'a>,
    (classes, cohorts): (&'a [Class<'a>], &[Range<ClassId>]),
    bookings: &[ClassBooking],
    choices: Vec<Choice<'a>>,
) -> Seating<'a> {
    // With every class's recorded seats in place first, a newcomer cannot take another's warm ones.
    let mut bookers = Vec::with_capacity(classes.len());
    for (class, choice) in classes.iter().zip(&choices) {
        let mut booker = Booker::new(class, *choice, &bookings[class.booked_as], &timeline);
        booker.carry_over(&mut timeline);
        bookers.push(booker);
    }
    for cohort in cohorts {
        let cohort = &mut bookers[cohort.clone()];
        let search = &mut Search::default();
        for booker in &mut *cohort {
            booker.close_up(&mut timeline);
        }
        fill(cohort, &mut timeline, search);
        // Each goes on asking for just what it lacks.
        search.is_last_resort = true;
        fill(cohort, &mut timeline, search);
        for booker in cohort {
            booker.trim(&mut timeline);
        }
    }
    let lacking_zones = bookers.iter().map(Booker::lacking_zone).collect();
    let students = bookers.into_iter().map(|it| it.students).collect();
    Seating::of(timeline, choices, students, lacking_zones)
}

/// Classes that take turns get one seat at a time, the worst off first. Others get all of theirs.
fn fill<'a>(cohort: &mut [Booker<'a, '_>], timeline: &mut Timeline<'a>, search: &mut Search<'a>) {
    let first_turn = |(place, it): (usize, &Booker<'_, '_>)| Reverse((it.level(), place, 0));
    let mut turns: BinaryHeap<_> = cohort.iter().enumerate().map(first_turn).collect();
    while let Some(Reverse((_, place, student))) = turns.pop() {
        let booker = &mut cohort[place];
        if student < booker.students.len() {
            students::seat(booker, student, timeline, search);
        } else if !booker.book_more(timeline, search) {
            continue;
        }
        turns.push(Reverse((booker.level(), place, student + 1)));
    }
}
