//! The reservations of pods that already have a node, and how long each is expected to last.

use jiff::{SignedDuration, Timestamp};

use super::{
    Fleet,
    machine::{Holder, Machine, Outlook, Reservation, Standing},
};
use crate::{
    Cut, EvictionCause, Pod, Seat,
    demand::{Demand, Membership},
};

/// A pod is not counted on to go if its deletion is due, or overdue, by more than this.
const SHORT_GOODBYE: SignedDuration = SignedDuration::from_mins(2);

impl<'a> Fleet<'a> {
    pub(super) fn seat_occupants(&mut self, demand: &Demand<'a>) {
        let mut seated = Vec::new();
        for pod in &self.snapshot.pods {
            let Some(id) = pod.node().and_then(|name| self.id_of(name)) else {
                continue;
            };
            let membership = demand.membership.get(&pod.id).copied();
            let (class, leaves) = match membership {
                Some(Membership::Student(class)) => {
                    (Some(class), Some(demand.classes[class].window.end))
                }
                _ => (None, self.reclaimed_by(pod, membership)),
            };
            let borrowed = class.is_none() && pod.gone_by.is_none() && self.loan(pod).is_some();
            let reservation = Reservation {
                holder: if pod.seat().is_some() {
                    Holder::Seated
                } else {
                    Holder::Foreign
                },
                class,
                budget: None,
                profile: None,
                cut: present_cut(&self.machines[id]),
                span: self.clock.now..leaves.unwrap_or(self.clock.now + self.pool.max_min_runtime),
                seats: pod.gpus,
                resources: pod.requests,
                outlook: self.outlook(pod, membership),
                lingers: self.lingers(pod, membership),
                borrower: borrowed.then_some(&pod.id),
                preemptible: None,
            };
            if pod.seat().is_some() && pod.pool.as_ref() == Some(&self.pool.name) {
                seated.push((pod, id, self.machines[id].reservations.len()));
            }
            self.machines[id].reservations.push(reservation);
            self.index.note_reservation(class, id);
        }
        self.form_gangs(&seated, demand);
    }

    /// Whether there is no telling when the pod will go.
    fn lingers(&self, pod: &Pod, membership: Option<Membership>) -> bool {
        let outstayed = |seat: &Seat| {
            pod.notebook
                && !matches!(membership, Some(Membership::Student(_)))
                && self.clock.reached(seat.since + self.pool.max_min_runtime)
        };
        pod.seat().is_none_or(outstayed)
    }

    /// From when a notebook can be made to give back the seat that it borrowed.
    fn loan(&self, pod: &Pod) -> Option<Timestamp> {
        let reclaimable = pod.notebook && self.pool.reclaim.overstay_after.is_some();
        pod.seat()?.leave_by.filter(|_| reclaimable)
    }

    /// When a notebook will be gone because the pool takes its seat back. One that has outlasted
    /// that time, as behind a disruption budget, has no known end.
    fn reclaimed_by(&self, pod: &Pod, membership: Option<Membership>) -> Option<Timestamp> {
        let reclaim = &self.pool.reclaim;
        let overstay_after = reclaim.overstay_after.filter(|_| pod.notebook)?;
        let seat = pod.seat()?;
        let told = seat.notice.filter(|notice| {
            matches!(
                notice.cause,
                EvictionCause::Overstay | EvictionCause::SeatDue
            )
        });
        let evicted_at = match (seat.leave_by, told, membership) {
            (Some(leave_by), ..) => leave_by,
            (_, Some(notice), _) => notice.evict_at,
            (_, _, Some(Membership::Overstayer(ended))) => {
                (ended + overstay_after).max(self.clock.now) + reclaim.warning
            }
            _ => return None,
        };
        Some(evicted_at + self.pool.timing.changeover()).filter(|gone| !self.clock.reached(*gone))
    }

    fn outlook(&self, pod: &Pod, membership: Option<Membership>) -> Outlook {
        let reached = |instant| self.clock.reached(instant);
        match (pod.gone_by, membership) {
            (Some(gone_by), _)
                if reached(gone_by - SHORT_GOODBYE) && !reached(gone_by + SHORT_GOODBYE) =>
            {
                Outlook::Terminating
            }
            (None, Some(Membership::Overstayer(ended)))
                if !reached(ended + self.pool.timing.changeover()) =>
            {
                Outlook::PackingUp
            }
            (None, None) if self.is_on_sufferance(pod) => Outlook::PackingUp,
            _ => Outlook::Staying,
        }
    }

    /// Whether a borrower's time is up, and it goes as soon as a class asks. One that outlasted its
    /// warning is not counted on to.
    fn is_on_sufferance(&self, pod: &Pod) -> bool {
        let passed = |time: Timestamp| self.clock.reached(time + self.pool.timing.changeover());
        let notice = pod.seat().and_then(|seat| seat.notice);
        self.loan(pod).is_some_and(passed) && !notice.is_some_and(|notice| passed(notice.evict_at))
    }
}

fn present_cut<'a>(machine: &Machine<'a>) -> Option<&'a Cut> {
    let node = machine.node()?;
    let never_cut = node.request().is_none()
        && machine
            .gpus
            .as_ref()
            .is_some_and(|gpus| gpus.count == node.advertised);
    match machine.standing {
        Standing::Open(cut) | Standing::Becoming(cut) => Some(cut),
        // A record can be lost in mid-class, with the pool or by itself.
        _ => (node.agent.found.as_ref())
            .filter(|_| node.request().is_none())
            .or(never_cut.then_some(&Cut::Whole)),
    }
}
