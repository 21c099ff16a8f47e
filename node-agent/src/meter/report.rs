//! Decides when the meter's figures are worth a write to the API server.

use jiff::Timestamp;
use schoolbell_crds::class_use::STEP_MIB;
use schoolbell_crds::gpu_node::{GpuNodeStatus, PodUse};

use super::{Account, Meter, between};
use crate::switch::stamp;

const MAX_STRAYS_LISTED: usize = 16;

impl Meter {
    /// Brings the figures in `status` up to date: at once for what could start or stop an
    /// eviction, and otherwise seldom. An idle pod's clock runs on without a write.
    pub fn report(&self, status: &mut GpuNodeStatus, now: Timestamp) {
        if !self.has_sampled() {
            return;
        }
        let pods: Vec<PodUse> = (self.accounts.iter())
            .map(|(uid, account)| self.figures(uid, account, now))
            .collect();
        let strays = &self.strays[..self.strays.len().min(MAX_STRAYS_LISTED)];

        let mut urgent = status.stray_processes.is_empty() != strays.is_empty();
        let mut changed = status.stray_processes != strays || status.pods.len() != pods.len();
        for (new, account) in pods.iter().zip(self.accounts.values()) {
            let unreported = PodUse::default();
            let old = status
                .pods
                .iter()
                .find(|old| old.uid == new.uid)
                .unwrap_or(&unreported);
            urgent |= new.over_memory_since != old.over_memory_since
                || new.crowding != old.crowding
                || new.confirmed_at != old.confirmed_at
                || (old.idle_since.is_some() && new.idle_since != old.idle_since)
                || (account.left.is_some() && new != old);
            changed |= *old
                != PodUse {
                    measured_seconds: old.measured_seconds,
                    ..new.clone()
                };
        }
        let due = self
            .reported
            .is_none_or(|then| between(then, now) >= self.timings.report);
        if urgent || (changed && due) {
            status.pods = pods;
            status.stray_processes = strays.to_vec();
        }
    }

    /// Notes that a report was stored.
    pub fn reported(&mut self, now: Timestamp) {
        self.reported = Some(now);
        for account in self.accounts.values_mut() {
            account.recent_memory_mib = account.memory_mib;
        }
    }

    fn figures(&self, uid: &str, account: &Account, now: Timestamp) -> PodUse {
        let long = |since: &Timestamp| between(*since, now) >= self.timings.long_idle;
        PodUse {
            uid: uid.to_owned(),
            course: account.course.clone(),
            peak_memory_mib: account.peak_memory_mib,
            recent_memory_mib: account
                .recent_memory_mib
                .map(|it| it.next_multiple_of(STEP_MIB)),
            crowding: account.is_crowding,
            limit_not_enforced: account.is_limited
                && account.excess_mib(account.peak_memory_mib.unwrap_or(0)) > 0,
            busy_seconds: account.busy.as_secs(),
            measured_seconds: account.measured.as_secs(),
            idle_since: account.idle_since.filter(long).map(stamp),
            over_memory_since: account.over_memory_since.map(stamp),
            seat_memory_mib: account.seat_memory_mib,
            confirmed_at: account.confirmed_at.map(stamp),
        }
    }
}
