//! What a course would save, or must spend, to have the seats per GPU that its measured use bears.

mod crowding;
mod seats;
mod totals;

use std::fmt;

use schoolbell_planner::{Course, Money, NodeGroup, Pool, Resources, Shape};
use serde::Serialize;

use self::{crowding::Sharing, totals::Bearing};
pub use self::{
    seats::SeatAdvice,
    totals::{Limit, Totals},
};
use crate::{GpuNode, convert::price_as_number};

/// The least measured seconds, over all pods, on which to advise unless asked to.
pub const LEAST_MEASURED: u64 = 600;

/// The whole class on one node group.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    pub group: String,
    pub gpu_model: String,
    pub seats_per_gpu_now: u32,
    pub seats_per_gpu: u32,
    pub limited_by: Limit,
    /// For `gpuMemoryPerSeat`. A seat that is a whole GPU has none.
    pub gpu_memory_per_seat_mib: Option<u64>,
    /// For `maxSeatsPerGpu`.
    pub max_seats_per_gpu: u32,
    pub full: Full,
    /// Under the course's present profile, if its seats share a card's memory.
    pub full_now: Option<Full>,
    pub nodes_now: u32,
    pub nodes: u32,
    /// Negative where the class needs more room than it has.
    pub saving_per_hour: f64,
}

/// For what part of the time in class a card would have been full.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Full {
    pub percent: f64,
    /// At `maxSeatsPerGpu`, where that is more.
    pub packed_percent: Option<f64>,
}

impl fmt::Display for Full {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.percent)?;
        (self.packed_percent).map_or(Ok(()), |it| write!(f, " ({it}% packed)"))
    }
}

impl Totals {
    fn full(&self, usual: Sharing, packed: u32) -> Full {
        // Up to the next tenth, so that only never reads as 0.
        let percent = |seats_per_gpu| {
            let sharing = Sharing {
                seats_per_gpu,
                ..usual
            };
            (sharing.full_share(&self.moments) * 1000.0 - 1e-9)
                .ceil()
                .abs()
                / 10.0
        };
        Full {
            percent: percent(usual.seats_per_gpu),
            packed_percent: (packed > usual.seats_per_gpu).then(|| percent(packed)),
        }
    }

    /// For each group that offers the course's profile, and is known to have the GPU memory.
    pub fn advise(
        &self,
        pool: &Pool,
        course: &Course,
        seats: u32,
        nodes: &[&GpuNode],
    ) -> Vec<Advice> {
        let advise = |group: &NodeGroup| {
            let node = shape(pool, group, nodes)?;
            let profile =
                (pool.profile(Some(&course.profile))).filter(|it| pool.offers(it, group))?;
            let seats_now = node.gpus.seats(&profile.cut).ok()?;
            let Bearing {
                limit_mib,
                seats: seats_per_gpu,
                limited_by,
                packed_seats,
            } = self.bearing(&node, course.seat_resources, seats)?;
            let card_mib = node.gpus.memory_bytes? >> 20;
            let advised = Sharing {
                seats_per_gpu,
                limit_mib,
                card_mib,
                class_seats: seats,
            };
            let forms = profile.forms().filter(|it| node.gpus.seats_for(it).is_ok());
            let packed_now = forms.filter_map(|it| it.cut.sharers()).max().unwrap_or(0);
            let now = profile.cut.sharers().map(|seats_per_gpu| Sharing {
                seats_per_gpu,
                limit_mib: profile.memory_limit.map_or(u64::MAX, |it| it >> 20),
                ..advised
            });
            let nodes_at = |each: u32| {
                let each = each.min(node.allocatable.holds(course.seat_resources));
                seats.div_ceil(each.max(1))
            };
            let (nodes_now, nodes) = (
                nodes_at(seats_now),
                nodes_at(seats_per_gpu * node.gpus.count),
            );
            Some(Advice {
                group: group.name.to_string(),
                seats_per_gpu_now: seats_now / node.gpus.count.max(1),
                gpu_model: node.gpus.model.into(),
                seats_per_gpu,
                limited_by,
                gpu_memory_per_seat_mib: (seats_per_gpu > 1).then_some(limit_mib),
                max_seats_per_gpu: packed_seats.max(seats_per_gpu),
                full: self.full(advised, packed_seats),
                full_now: now.map(|it| self.full(it, packed_now)),
                nodes_now,
                nodes,
                saving_per_hour: saving(group, nodes_now, nodes),
            })
        };
        pool.groups.iter().filter_map(advise).collect()
    }
}

/// What an hour of class would save with `seats` in place of `seats_now`, on the group that is tried first.
pub fn saving_by_seats(
    pool: &Pool,
    course: &Course,
    [seats_now, seats]: [u32; 2],
    nodes: &[&GpuNode],
) -> Option<f64> {
    let profile = pool.profile(Some(&course.profile))?;
    pool.groups
        .iter()
        .filter(|it| pool.offers(profile, it))
        .find_map(|group| {
            let node = shape(pool, group, nodes)?;
            let each = (node.gpus.seats_for(profile).ok()?)
                .min(node.allocatable.holds(course.seat_resources))
                .max(1);
            Some(saving(
                group,
                seats_now.div_ceil(each),
                seats.div_ceil(each),
            ))
        })
}

fn saving(group: &NodeGroup, nodes_now: u32, nodes: u32) -> f64 {
    let difference = Money(group.price_per_hour.0 * u64::from(nodes_now.abs_diff(nodes)));
    price_as_number(difference) * if nodes > nodes_now { -1.0 } else { 1.0 }
}

/// A node of the group, with its GPUs as an agent reports them if one does.
fn shape(pool: &Pool, group: &NodeGroup, nodes: &[&GpuNode]) -> Option<Shape> {
    let reported = (nodes.iter())
        .filter(|node| node.spec.pool == pool.name && node.spec.node_group == group.name)
        .find_map(|node| node.status.as_ref()?.to_report().gpus);
    let described = group.shape.as_ref();
    Some(Shape {
        gpus: reported.or_else(|| Some(described?.gpus.clone()))?,
        allocatable: described.map_or(Resources::UNLIMITED, |shape| shape.allocatable),
    })
}
