//! A GpuNode as the planner sees it, and back.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schoolbell_planner as planner;
use schoolbell_planner::Name;

use crate::{
    gpu_node::{Booking, GpuNodeSpec, GpuNodeStatus, KeptSeat, Mode, Phase, PodUse, Request},
    quantity,
};

pub(super) fn to_cut(
    mode: Mode,
    seats_per_gpu: Option<u32>,
    mig_profile: Option<&str>,
) -> Option<planner::Cut> {
    Some(match mode {
        Mode::Exclusive => planner::Cut::Whole,
        Mode::TimeSlice => planner::Cut::TimeSlice(seats_per_gpu?),
        Mode::Mps => planner::Cut::Mps(seats_per_gpu?),
        Mode::Mig => planner::Cut::Mig(mig_profile?.to_owned()),
    })
}

impl KeptSeat {
    fn of(departure: &planner::Departure) -> Self {
        Self {
            course: departure.course.to_string(),
            start: Time(departure.class),
            section: departure.section.as_deref().map(String::from),
            student: format!("{:016x}", departure.member.0),
            uid: departure.uid.to_string(),
            seats: departure.gpus,
            since: Time(departure.at),
        }
    }

    fn read(&self) -> Option<planner::Departure> {
        Some(planner::Departure {
            uid: self.uid.as_str().into(),
            course: course_named(&self.course)?,
            section: self.section.as_deref().map(Name::from),
            class: self.start.0,
            member: planner::Member(u64::from_str_radix(&self.student, 16).ok()?),
            gpus: self.seats,
            at: self.since.0,
        })
    }
}

impl GpuNodeSpec {
    pub fn to_record(&self) -> planner::NodeRecord {
        let request = self.request.as_ref().and_then(|request| {
            Some(planner::CutRequest {
                number: request.number,
                cut: to_cut(
                    request.mode,
                    request.seats_per_gpu,
                    request.mig_profile.as_deref(),
                )?,
                at: self
                    .requested_at
                    .as_ref()
                    .map(|at| at.0)
                    .unwrap_or_default(),
            })
        });
        let booking = |booking: &Booking| {
            Some(planner::Booking {
                packed_to: booking.packed_to,
                section: booking.section.as_deref().map(Name::from),
                course: course_named(&booking.course)?,
                start: booking.start.0,
                seats: booking.seats,
            })
        };
        planner::NodeRecord {
            pool: self.pool.as_str().into(),
            group: self.node_group.as_str().into(),
            request,
            bookings: self.bookings.iter().filter_map(booking).collect(),
            kept: self.kept.iter().filter_map(KeptSeat::read).collect(),
            standby: (self.standby.iter())
                .map(|(budget, seats)| planner::Standby {
                    budget: budget.as_str().into(),
                    seats: *seats,
                })
                .collect(),
            held_for: (self.held_for.iter())
                .map(|held| schoolbell_planner::HeldFor {
                    uid: held.uid.as_str().into(),
                    since: held.since.0,
                })
                .collect(),
            idle_since: self.idle_since.as_ref().map(|since| since.0),
            booted_at: self.booted_at.as_ref().map(|at| at.0),
            payer: self.payer.as_ref().map(|it| planner::Payer {
                budget: it.budget.as_str().into(),
                class: (it.course.as_deref().and_then(course_named))
                    .zip(it.start.as_ref().map(|at| at.0)),
            }),
        }
    }

    pub fn from_record(record: &planner::NodeRecord) -> Self {
        let request = record.request.as_ref().map(|request| {
            let (mode, seats_per_gpu, mig_profile) = match &request.cut {
                planner::Cut::Whole => (Mode::Exclusive, None, None),
                planner::Cut::TimeSlice(seats) => (Mode::TimeSlice, Some(*seats), None),
                planner::Cut::Mps(seats) => (Mode::Mps, Some(*seats), None),
                planner::Cut::Mig(profile) => (Mode::Mig, None, Some(profile.clone())),
            };
            Request {
                number: request.number,
                mode,
                seats_per_gpu,
                mig_profile,
            }
        });
        let booking = |booking: &planner::Booking| Booking {
            packed_to: booking.packed_to,
            section: booking.section.as_deref().map(String::from),
            course: booking.course.to_string(),
            start: Time(booking.start),
            seats: booking.seats,
        };
        Self {
            pool: record.pool.to_string(),
            node_group: record.group.to_string(),
            request,
            requested_at: record.request.as_ref().map(|request| Time(request.at)),
            bookings: record.bookings.iter().map(booking).collect(),
            kept: record.kept.iter().map(KeptSeat::of).collect(),
            standby: record
                .standby
                .iter()
                .map(|it| (it.budget.to_string(), it.seats))
                .collect(),
            held_for: (record.held_for.iter())
                .map(|held| crate::gpu_node::HeldFor {
                    uid: held.uid.to_string(),
                    since: Time(held.since),
                })
                .collect(),
            idle_since: record.idle_since.map(Time),
            booted_at: record.booted_at.map(Time),
            payer: record.payer.as_ref().map(|it| crate::gpu_node::Payer {
                budget: it.budget.to_string(),
                course: it.class.as_ref().map(|(course, _)| course.to_string()),
                start: it.class.as_ref().map(|(_, start)| Time(*start)),
            }),
        }
    }
}

fn course_named(text: &str) -> Option<planner::ObjectName> {
    let (namespace, name) = text.split_once('/')?;
    Some(planner::ObjectName::new(namespace, name))
}

impl GpuNodeStatus {
    pub fn to_report(&self) -> planner::AgentReport {
        planner::AgentReport {
            answers: self.observed_request,
            phase: match self.phase {
                Phase::Unmanaged => planner::AgentPhase::Unmanaged,
                Phase::Switching => planner::AgentPhase::Switching,
                Phase::Open => planner::AgentPhase::Open { seats: self.seats },
                Phase::Failed => planner::AgentPhase::Failed {
                    message: self.message.clone().unwrap_or_default(),
                },
            },
            gpus: self.inventory.as_ref().map(|inventory| planner::Gpus {
                model: inventory.gpu_model.as_str().into(),
                count: inventory.gpus,
                memory_bytes: quantity::units(&inventory.gpu_memory.0),
                mig_capable: Some(inventory.mig_capable),
            }),
            slice_bytes: (self.inventory.as_ref())
                .and_then(|inventory| quantity::units(&inventory.slice_memory.as_ref()?.0)),
            found: (self.cut.as_ref())
                .filter(|_| self.phase == Phase::Unmanaged)
                .and_then(|it| to_cut(it.mode, it.seats_per_gpu, it.mig_profile.as_deref())),
            fault: self.fault.clone(),
        }
    }
}

impl PodUse {
    pub fn to_usage(&self) -> planner::GpuUse {
        planner::GpuUse {
            idle_since: self.idle_since.as_ref().map(|since| since.0),
            over_memory: self.over_memory_since.is_some(),
            is_crowding: self.crowding,
            confirmed_at: self.confirmed_at.as_ref().map(|at| at.0),
        }
    }
}
