//! What a workload asks for at its turn, and what that would cost its budget.

use crate::{
    demand::{Assignments, Class, Kind, Workload},
    model::{Amount, Pod, Profile},
    quota::{Draw, Quotas},
    timeline::{Timeline, Want, contract_of},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    /// A hold lets work go this early, but only for that room or a seat that is free.
    Early,
    ByShare,
    Spare,
}

#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub workload: &'a Workload<'a>,
    pub wants: Vec<(&'a Pod, Want<'a>)>,
    pub turn: Turn,
    /// It is one of the notebooks that are expected before a deadline.
    pub is_expected: bool,
    /// What it would be promised on the cheapest nodes.
    pub least: Draw<'a>,
}

impl<'a> Request<'a> {
    /// `class` is the one that it came for, with its form. `budget` is as [`Want`] has it.
    pub(super) fn of(
        (workload, turn): (&'a Workload<'a>, Turn),
        class: Option<(&'a Class<'a>, &'a Profile)>,
        (budget, homework): (&'a str, Option<&Assignments<'a>>),
        timeline: &Timeline<'a>,
        quotas: &Quotas<'_>,
    ) -> Self {
        let (inventory, is_notebook) = (timeline.inventory, workload.kind == Kind::Notebook);
        let (class, form) = class.filter(|_| is_notebook || turn != Turn::Spare).unzip();
        let stay = || inventory.clock.now + workload.stay(inventory.pool, turn == Turn::Spare);
        let end = class.map_or_else(stay, |class| class.window.end);
        let want = |&(pod, profile)| {
            let want = Want {
                class,
                is_spare: turn == Turn::Spare,
                standby_images: homework.map_or(&[], |it| &it.course.images),
                budget: (!is_notebook && class.is_none()).then_some(budget),
                may_stay: inventory.pool.max_min_runtime
                    * i32::from(is_notebook && class.is_none()),
                ..Want::of(pod, form.unwrap_or(profile), end, inventory)
            };
            match workload.pods.len() {
                1 => (pod, want),
                _ => (pod, want.with_retries(workload.first(), inventory)),
            }
        };
        let wants: Vec<_> = workload.pods.iter().map(want).collect();
        let least = |it: &Want<'_>| {
            quotas
                .rates
                .least(&inventory.pool.name, &it.profile.name, it.node_groups)
        };
        let rate = wants.iter().map(|(_, it)| least(it) * it.unit).sum();
        Self {
            least: draw(&wants, turn, rate, timeline),
            is_expected: homework.is_some_and(|it| it.expected_now(inventory) > 0),
            workload,
            wants,
            turn,
        }
    }

    /// The same, but only on nodes that are up anyway.
    pub(super) fn shunning_rent(&self) -> Self {
        let mut request = self.clone();
        (request.wants.iter_mut()).for_each(|(_, want)| want.shuns_rent = true);
        request
    }

    /// A Job or group stops as one, so a new pod's contract would hold up a preemption under way.
    pub(super) fn outlasts_its_gang(&self, timeline: &Timeline<'a>) -> bool {
        let ((pod, want), snapshot) = (&self.wants[0], timeline.inventory.snapshot);
        let is_stopping = |id| {
            let is_needed =
                (timeline.preemption(id)).is_some_and(|it| it.needed_at < want.span.end);
            is_needed || timeline.gangs()[id].is_warned
        };
        (pod.work.job.as_ref()).is_some_and(|job| snapshot.suspended_jobs.contains(job))
            || timeline.gang_with(pod).is_some_and(is_stopping)
    }

    /// Whether it wants the same seats as `other`, for at least as long.
    pub(super) fn asks_no_less(&self, other: &Self) -> bool {
        let is_within = |((_, theirs), (_, ours)): (&(_, Want<'a>), &(_, Want<'a>))| {
            let (theirs, ours) = (theirs.key(), ours.key());
            theirs.0.end <= ours.0.end && (theirs.1, theirs.2) == (ours.1, ours.2)
        };
        other.wants.len() == self.wants.len() && other.wants.iter().zip(&self.wants).all(is_within)
    }
}

/// What the pods would be promised, at `rate` for them all.
pub(super) fn draw<'a>(
    wants: &[(&'a Pod, Want<'a>)],
    turn: Turn,
    rate: Amount,
    timeline: &Timeline<'a>,
) -> Draw<'a> {
    let (pool, now) = (timeline.inventory.pool, timeline.inventory.clock.now);
    let left = |(pod, want): &(&Pod, Want<'_>)| match turn {
        _ if pod.notebook => {
            (want.span.end.duration_since(want.span.start)).min(pool.contract_for(pod))
        }
        // Work that its budget has just stopped does not start again on what the warning left over.
        Turn::Spare => (pool.recheck() + pool.reclaim.warning) * 2,
        _ => contract_of(pod, want, pool),
    };
    let longest = wants.iter().map(left).max().unwrap_or_default();
    let mut draw = Draw::new(wants[0].0, rate, longest, pool, now);
    // Its contract also protects those of its Job that are running, and theirs protect it.
    if let Some(gang) = (timeline.gang_with(wants[0].0)).map(|id| &timeline.gangs()[id]) {
        let theirs: Amount = gang.seats().map(|(_, seat)| seat.terms.rate).sum();
        let longer = (now + longest).duration_since(gang.safe_until.max(now));
        draw.firm += theirs.over(longer) + rate.over(-longer);
    }
    draw
}
