//! Finds each waiting student a seat: one to be had at once, else one of the class's, else any.

use std::cmp::Reverse;

use jiff::SignedDuration;

use super::{booker::Booker, search::Search};
use crate::timeline::{
    Assignment, MachineId, Outlook, Readiness, Reservation, TakesBack, Timeline, View, Want, fit,
};

pub(super) fn seat<'a>(
    booker: &mut Booker<'a, '_>,
    index: usize,
    timeline: &mut Timeline<'a>,
    search: &mut Search<'a>,
) {
    let student = &booker.students[index];
    if student.seat.is_some() {
        return;
    }
    let (pod, want) = (student.pod, &student.want.clone());
    let own = own_seat(booker, want, View::AT_ONCE, timeline);
    let at_once = own.or_else(|| ready_seat(booker, want, timeline, search));
    // A student who is early has a right to a seat only from the bell.
    let want = &want.starting_at(at_once.map_or(booker.want.span.start, |_| want.span.start));
    let own = at_once.or_else(|| own_seat(booker, want, booker.as_booked(), timeline));
    let any = own.or_else(|| Some(booker.find((want, true), timeline, search)?.0));
    // To a search, the seats that are booked for a pod with several are in its way.
    let late = View::taking_back(TakesBack::Late, SignedDuration::ZERO).ending_notebooks(true);
    let Some(id) = any.or_else(|| own_seat(booker, want, late, timeline)) else {
        return;
    };
    let freed = booker.unbook(timeline, id);
    let seat = Assignment::on(id, timeline.machine(id).fitted(want).into_owned());
    let delay = seat.delay(pod, timeline);
    seat.reserve(timeline, delay.is_some());
    booker.claimed += pod.gpus;
    booker.students[index].seat = Some((seat, delay));
    if !booker.book(
        timeline,
        (id, booker.as_booked()),
        freed.saturating_sub(pod.gpus),
    ) {
        booker.kept.retain(|(_, other)| *other != id);
    }
}

fn own_seat<'a>(
    booker: &Booker<'a, '_>,
    want: &Want<'a>,
    view: View,
    timeline: &Timeline<'a>,
) -> Option<MachineId> {
    let end_of = |it: &Reservation<'_>| {
        let is_ours = it.is_booking() && it.is_of(booker.class);
        (timeline.end_of(it, want, view)).filter(|_| !is_ours)
    };
    let near =
        (booker.kept.iter()).take_while(|it| view != View::AT_ONCE || it.0 == Readiness::Ready);
    let mut fitting = near.map(|(_, id)| *id).filter(|id| {
        let machine = timeline.machine(*id);
        fit(machine, &machine.fitted(want), view.gap, end_of).is_ok()
    });
    let first = fitting.next()?;
    let mut all = std::iter::once(first).chain(fitting);
    all.find(|id| want.placement.is_some() || booker.can_spare(timeline.machine(*id)))
        .or(Some(first))
}

fn ready_seat<'a>(
    booker: &mut Booker<'a, '_>,
    want: &Want<'a>,
    timeline: &Timeline<'a>,
    search: &mut Search<'a>,
) -> Option<MachineId> {
    let gap = timeline.inventory.pool.timing.switch();
    let view = View::of(Outlook::Terminating, gap);
    if !search.has_vacancy(timeline, want, view) {
        return None;
    }
    let fitted = |id| timeline.machine(id).fitted(want);
    let ready = booker.ready.get_or_insert_with(|| {
        let mut ready: Vec<_> = (0..timeline.inventory.nodes.len()).collect();
        ready.retain(|id| timeline.readiness(*id, &fitted(*id)) == Readiness::Ready);
        let load = |id| timeline.machine(id).seats_of(Reservation::is_live);
        ready.sort_by_cached_key(|id| Reverse(load(*id)));
        ready
    });
    (ready.iter().copied()).find(|id| timeline.fits(*id, want, view))
}
