//! What a waiting pod wants, and what becomes of a seat that is found for it.

use jiff::{SignedDuration, Timestamp};

use crate::{
    Action, Admission, Amount, Cut, Node, Plan, Pod, Pool, Shortfall, Terms, Wait, Why,
    demand::{ClassId, Demand, Stage},
    fleet::{Fleet, GangId, MachineId, Opening, Origin, Outlook, Readiness, View, Want},
    quota::part_of,
};

#[derive(Clone)]
pub(crate) enum Refusal {
    /// The pod takes a place in line.
    Full(Shortfall),
    Other(Wait),
}

pub(crate) fn want_of<'a>(
    fleet: &Fleet<'a>,
    demand: &Demand<'a>,
    pod: &'a Pod,
    class: Option<ClassId>,
) -> Result<Want<'a>, Wait> {
    let (pool, now) = (fleet.pool, fleet.clock.now);
    let (profile, leaves) = if let Some(class) = class.map(|class| &demand.classes[class]) {
        (class.profile, class.window.end)
    } else {
        let course = pod
            .course
            .as_ref()
            .map(|name| {
                demand.courses.get(name).ok_or_else(|| Wait::UnknownCourse {
                    course: name.clone(),
                })
            })
            .transpose()?;
        let name = course
            .map(|course| course.profile.as_str())
            .or(pod.profile.as_deref());
        let profile = pool.profile(name).ok_or_else(|| Wait::UnknownProfile {
            profile: name.unwrap_or_default().to_owned(),
            offered: pool
                .profiles
                .iter()
                .map(|profile| profile.name.clone())
                .collect(),
        })?;
        (profile, now + stay_of(pod, pool))
    };
    if pod.gpus > 1 && profile.cut.is_shared() {
        return Err(Wait::SharedSeatsOnly {
            profile: profile.name.clone(),
            asked: pod.gpus,
        });
    }
    Ok(Want {
        profile,
        span: now..leaves,
        unit: pod.gpus,
        each: pod.requests,
        placement: Some(&pod.placement),
        class,
        budget: (!pod.notebook && class.is_none()).then_some(&pod.work.budget),
    })
}

/// How long a pod outside class may hold its seat before it can be made to give it up.
fn stay_of(pod: &Pod, pool: &Pool) -> SignedDuration {
    if pod.notebook {
        return pool.max_min_runtime;
    }
    if pod.is_spare() {
        return spare_stay(pod, pool);
    }
    let contract = pod.work.min_runtime.unwrap_or(pool.default_min_runtime);
    pool.timing.startup() + contract.max(pool.reclaim.warning) + pod.work.grace
}

/// A spare pod gets at least as long before its warning as after it.
pub(crate) fn spare_stay(pod: &Pod, pool: &Pool) -> SignedDuration {
    pool.reclaim.warning * 2 + pod.work.grace + pool.timing.changeover()
}

/// A student's contract ends with the class.
pub(crate) fn contract_of(pod: &Pod, want: &Want<'_>, pool: &Pool) -> SignedDuration {
    let asked = pod.work.min_runtime.unwrap_or(pool.default_min_runtime);
    let left = want.span.end.duration_since(want.span.start);
    if pod.notebook {
        SignedDuration::ZERO
    } else {
        asked.min(SignedDuration::from_secs(left.as_secs()))
    }
}

pub(crate) struct Offer<'a> {
    pub machine: MachineId,
    pub want: Want<'a>,
    /// A notebook has it only until a class needs it.
    pub borrowed: bool,
    /// Running work that must stop for it, with when each must be gone.
    pub victims: Vec<(GangId, Timestamp)>,
}

impl<'a> From<Opening<'a>> for Offer<'a> {
    fn from(opening: Opening<'a>) -> Self {
        Self {
            victims: opening.victims,
            ..Self::on(opening.machine, opening.want)
        }
    }
}

impl<'a> Offer<'a> {
    pub fn on(machine: MachineId, want: Want<'a>) -> Self {
        Self {
            machine,
            want,
            borrowed: false,
            victims: Vec::new(),
        }
    }

    /// Whether it counts on running work being stopped, for it or for another.
    pub fn preempts(&self, now: Timestamp) -> bool {
        !self.victims.is_empty() || (self.want.class.is_none() && self.want.span.start > now)
    }

    pub fn rate(&self, fleet: &Fleet<'_>) -> Amount {
        let machine = &fleet.machines[self.machine];
        let all = machine.seats(&self.want.profile.cut);
        let rate = |gpus| part_of(machine.group, gpus, self.want.unit, all);
        machine.gpus.as_ref().map(rate).unwrap_or_default()
    }

    /// Why the pod cannot sit down at once. To be asked before the seat is reserved.
    pub fn delay(&self, fleet: &Fleet<'a>, demand: &Demand<'a>, pod: &Pod) -> Option<Refusal> {
        let (now, want, machine) = (fleet.clock.now, &self.want, &fleet.machines[self.machine]);
        let class = want.class.map(|class| &demand.classes[class]);
        let present = View::of(Outlook::Terminating, SignedDuration::ZERO);
        let is_vacant = || want.span.start == now && fleet.room(machine, want, present, demand) > 0;
        let starting = |ready_by| Wait::NodeStarting {
            group: machine.group.name.clone(),
            ready_by,
        };
        let preparing = |node: &Node| Wait::NodePreparing {
            node: node.name.clone(),
        };

        let reason = match (machine.origin, fleet.readiness(machine, want, demand)) {
            _ if self.preempts(now) => Wait::MakingRoom {
                by: want.span.start,
            },
            // The pod selects the node's profile label, which is yet to be written.
            (Origin::Real(node), Readiness::Ready)
                if !pod.placement.allows(|key| node.label(key)) =>
            {
                preparing(node)
            }
            (Origin::Real(_), Readiness::Ready) if is_vacant() => return None,
            (Origin::Real(_), Readiness::Ready | Readiness::NeedsEmptying) => match class {
                Some(class) if class.stage == Stage::Warming => Wait::ClassNotStarted {
                    at: class.window.start,
                },
                _ => Wait::SeatBeingVacated,
            },
            (Origin::Real(node), Readiness::Cold) if Fleet::is_held(machine) => {
                Wait::ImagePulling {
                    node: node.name.clone(),
                }
            }
            (Origin::Real(node), _) => preparing(node),
            (Origin::Requested { due, .. }, _) => starting(due),
            (Origin::Possible, _) => starting(now + fleet.pool.timing.provision_timeout),
        };
        Some((fleet.why_not_coming(machine, want)).map_or(Refusal::Other(reason), Refusal::Full))
    }

    /// For an offer with no [`Self::delay`].
    pub fn admit(
        &self,
        fleet: &Fleet<'a>,
        demand: &Demand<'a>,
        pod: &Pod,
        terms: Terms,
        plan: &mut Plan,
    ) {
        let (want, machine) = (&self.want, &fleet.machines[self.machine]);
        let Some(node) = machine.node() else { return };
        let admission = Admission {
            pod: pod.id.clone(),
            pool: fleet.pool.name.clone(),
            group: machine.group.name.clone(),
            node: node.name.clone(),
            at: fleet.clock.now,
            terms,
            gpu_memory_bytes: match (&want.profile.cut, node.agent.slice_bytes) {
                // GKE can share slices too.
                (Cut::TimeSlice(seats) | Cut::Mps(seats), Some(slice)) => {
                    slice.checked_div((*seats).into())
                }
                (_, Some(slice)) => Some(slice),
                (cut, None) => machine
                    .gpus
                    .as_ref()
                    .and_then(|gpus| gpus.seat_memory_bytes(cut)),
            },
            leave_by: (self.borrowed).then(|| want.span.end - fleet.pool.timing.changeover()),
            allowance: None,
        };
        let for_class = |class: ClassId| Why::Class(demand.classes[class].course.name.clone());
        plan.push(
            Action::Admit(admission),
            want.class.map_or(Why::WaitingWork, for_class),
        );
    }
}
