//! A seat that has been found for a pod, and the one way from there to an admission.

use jiff::{SignedDuration, Timestamp};

use super::{
    fit::{TakesBack, View, fit},
    fleet::Timeline,
    gang::GangId,
    machine::{MachineId, Readiness},
    notebook::time_to_leave,
    reservation::{Holder, Outlook, Reservation, Want},
};
use crate::{
    demand::Stage,
    inventory::Inventory,
    model::{
        Action, Admission, Amount, Cut, EvictionCause, Plan, Pod, Pool, Promise, Shortfall, Terms,
        Wait, Why,
    },
    quota::{Quotas, Tenancy, part_of},
};

#[derive(Clone)]
pub(crate) struct Assignment<'a> {
    pub machine: MachineId,
    pub want: Want<'a>,
    /// Running work that must stop for it, with when each must be gone.
    pub victims: Vec<(GangId, Timestamp)>,
}

/// Why a pod cannot take its seat yet.
#[derive(Clone)]
pub(crate) enum Delay {
    Until(Wait),
    /// The node is not going to come, so the pod keeps its place in line.
    Hopeless(Shortfall),
}

impl<'a> Assignment<'a> {
    pub fn on(machine: MachineId, want: Want<'a>) -> Self {
        Self {
            machine,
            want,
            victims: Vec::new(),
        }
    }

    /// Whether it counts on running work being stopped, for it or for another.
    pub fn preempts(&self, now: Timestamp) -> bool {
        !self.victims.is_empty() || (self.want.class.is_none() && self.want.span.start > now)
    }

    pub fn rate(&self, timeline: &Timeline<'_>) -> Amount {
        let info = timeline.machine(self.machine).info;
        let all = info.seats(&self.want.profile.cut);
        let gpus = info.gpus.as_deref();
        gpus.map_or_else(Amount::default, |it| {
            part_of(info.group, it, self.want.unit, all)
        })
    }

    /// Its seats, if they are on a rented node.
    pub fn tenancy(&self, timeline: &Timeline<'a>) -> Option<Tenancy<'a>> {
        let (info, now) = (
            timeline.machine(self.machine).info,
            timeline.inventory.clock.now,
        );
        let wait = match info.node {
            None => info.pool.start_up(info.group),
            Some(_) => self.want.span.start.duration_since(now),
        };
        let wait = wait + info.pool.timing.startup();
        Tenancy::on((self.machine, info), self.rate(timeline), wait)
    }

    /// `None` if the pod can sit down at once. To be asked before the seat is reserved.
    pub fn delay(&self, pod: &Pod, timeline: &Timeline<'a>) -> Option<Delay> {
        let (id, want) = (self.machine, &self.want);
        let Inventory { pool, clock, .. } = timeline.inventory;
        let info = timeline.machine(id).info;
        if let Some(cause) = timeline.why_not_coming(id, want) {
            return Some(Delay::Hopeless(cause));
        }
        let present = View::of(Outlook::Terminating, SignedDuration::ZERO);
        let present = want.class.map_or(present, |_| View::AT_ONCE);
        let is_vacant = || want.span.start == clock.now && timeline.room(id, want, present).is_ok();
        let reason = match (info.node, timeline.readiness(id, want)) {
            _ if self.preempts(clock.now) => Wait::MakingRoom {
                by: want.span.start,
            },
            (None, _) => {
                let group = &timeline.inventory.groups[info.preference];
                let awaited = group.requests.iter().filter(|it| !it.is_refused());
                let mut own = awaited
                    .clone()
                    .filter(|it| it.placeholder.created >= pod.created);
                let due = own
                    .next()
                    .map(|it| it.due)
                    .or(awaited.map(|it| it.due).max());
                Wait::NodeStarting {
                    group: info.group.name.clone(),
                    ready_by: due.unwrap_or(clock.now + pool.timing.provision_timeout),
                }
            }
            // The pod selects the node's profile label, which is yet to be written.
            (Some(node), Readiness::Ready) if !pod.placement.allows(|key| node.label(key)) => {
                Wait::NodePreparing {
                    node: node.name.clone(),
                }
            }
            (_, Readiness::Ready) if is_vacant() => return None,
            (_, Readiness::Ready | Readiness::NeedsEmptying) => {
                let early = want.class.filter(|class| class.stage == Stage::Warming);
                match (early, self.vacated_by(timeline)) {
                    (Some(it), _) => Wait::ClassNotStarted {
                        at: it.window.start,
                    },
                    (_, Some(by)) => Wait::MakingRoom { by },
                    _ => Wait::SeatBeingVacated,
                }
            }
            (Some(node), Readiness::Open) if info.is_held() => Wait::ImagePulling {
                node: node.name.clone(),
            },
            (Some(node), _) => Wait::NodePreparing {
                node: node.name.clone(),
            },
        };
        Some(Delay::Until(reason))
    }

    /// When the seat can be free, if that takes stopping work which is not stopping yet.
    fn vacated_by(&self, timeline: &Timeline<'a>) -> Option<Timestamp> {
        let fits = |takes_back| {
            let view = View::taking_back(takes_back, SignedDuration::ZERO).ending_notebooks(true);
            let end_of = |it: &Reservation<'_>| {
                let is_ours =
                    it.is_booking() && self.want.class.is_some_and(|class| it.is_of(class));
                timeline
                    .end_of(it, &self.want, view)
                    .filter(|_| !is_ours && it.span.start <= self.want.span.start)
            };
            fit(timeline.machine(self.machine), &self.want, view.gap, end_of).is_ok()
        };
        let all = timeline.machine(self.machine).reservations.iter();
        let times = all
            .filter_map(|it| timeline.free_by(it))
            .filter(|_| !fits(TakesBack::Nothing));
        times.filter(|at| fits(TakesBack::By(*at))).min()
    }

    pub fn reserve(&self, timeline: &mut Timeline<'a>, is_delayed: bool) {
        for &(gang, needed_at) in &self.victims {
            timeline.preempt(gang, needed_at, EvictionCause::Preempted);
        }
        let holder = if is_delayed {
            Holder::Waiting
        } else {
            Holder::Seated
        };
        timeline.reserve(self.machine, &self.want, 1, holder);
    }

    /// On its budget, with the contract that it asks for.
    pub fn usual_terms(&self, pod: &Pod, timeline: &Timeline<'_>) -> Terms {
        Terms {
            budget: pod.work.budget.clone(),
            rate: self.rate(timeline),
            contract: contract_of(pod, &self.want, timeline.inventory.pool),
            class: self.want.class.map(|class| class.window.start),
            ..Terms::default()
        }
    }

    /// For one with no [`Self::delay`].
    pub fn admit(
        &self,
        pod: &Pod,
        terms: Terms,
        timeline: &Timeline<'a>,
        quotas: &Quotas<'_>,
        plan: &mut Plan,
    ) {
        let (want, info) = (&self.want, timeline.machine(self.machine).info);
        let Some(node) = info.node else { return };
        let (now, warning) = (
            timeline.inventory.clock.now,
            info.pool.reclaim.notebook_warning,
        );
        let until = want
            .class
            .map_or(now + terms.contract.max(warning), |it| it.window.end);
        let is_homework = pod.notebook && want.class.is_none();
        let needed_at = is_homework
            .then(|| timeline.needed_back(self.machine, want))
            .flatten();
        let admission = Admission {
            pod: pod.id.clone(),
            pool: info.pool.name.clone(),
            group: info.group.name.clone(),
            node: node.name.clone(),
            at: now,
            terms,
            gpu_memory_bytes: match (&want.profile.cut, node.agent.slice_bytes) {
                _ if want.profile.memory_limit.is_some() => want.profile.memory_limit,
                // GKE can share slices too.
                (Cut::TimeSlice(seats) | Cut::Mps(seats), Some(slice)) => {
                    slice.checked_div((*seats).into())
                }
                (_, Some(slice)) => Some(slice),
                (cut, None) => info.gpus.as_ref().and_then(|it| it.seat_memory_bytes(cut)),
            },
            is_memory_limited: want.profile.memory_limit.is_some(),
            promise: pod.notebook.then_some(Promise { until, warning }),
            leave_by: needed_at.map(|at| until.max(at - time_to_leave(pod, timeline.inventory))),
            allowance: quotas.allowance(&pod.work),
        };
        let why = want.class.map(|it| Why::Class(it.course.name.clone()));
        plan.push(Action::Admit(admission), why.unwrap_or(Why::WaitingWork));
    }
}

/// A student's contract ends with the class.
pub(crate) fn contract_of(pod: &Pod, want: &Want<'_>, pool: &Pool) -> SignedDuration {
    let left = SignedDuration::from_secs(want.span.end.duration_since(want.span.start).as_secs());
    if pod.notebook && want.class.is_some() {
        SignedDuration::ZERO
    } else {
        pool.contract_for(pod).min(left)
    }
}
