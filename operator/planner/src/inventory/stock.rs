//! Whether a group has run out, going by its requests and by what is remembered of earlier ones.
//!
//! A kind of node is what is asked of it besides the group's selector. `None` is any, and a group that has
//! no node at all has none of any kind.

use jiff::Timestamp;

use super::{
    group::GroupInfo,
    request::{Fate, Request},
};
use crate::model::{
    GroupTimes, Name, PROFILE_LABEL, Placement, Profile, Refusal, RefusalCause, Stockout,
};

impl<'a> GroupInfo<'a> {
    fn learnt(&self) -> Option<&'a GroupTimes> {
        self.template.pool.learnt.get(&self.spec.name)
    }

    /// The kind of new node that `placement` needs.
    pub fn kind_for(&self, placement: &Placement, profile: &Profile) -> Option<Placement> {
        let known = |key: &str| match key {
            PROFILE_LABEL => Some(profile.name.as_str()),
            _ => self.spec.selector.get(key).map(Name::as_str),
        };
        placement.left_open(known).filter(|it| !it.is_anywhere())
    }

    fn refused(&self, kind: Option<&Placement>) -> Option<&Request<'a>> {
        let mut refused = self
            .requests
            .iter()
            .skip(self.on_order)
            .filter(|it| it.is_refused());
        refused.find(|it| it.kind().is_none() || it.kind() == kind)
    }

    /// With its kind in words.
    fn remembered(&self, kind: Option<&Placement>) -> Option<(&'a String, &'a Refusal)> {
        let refusals = Some(&self.learnt()?.refusals).filter(|it| !it.is_empty())?;
        let own = kind.and_then(|it| refusals.get_key_value(&it.to_string()));
        own.into_iter()
            .chain(refusals.get_key_value(""))
            .max_by_key(|(_, it)| it.at)
    }

    /// Whether a request that stands has been refused, or is overdue.
    pub fn is_out_of(&self, kind: Option<&Placement>) -> bool {
        self.refused(kind).is_some()
    }

    pub fn has_ever_run_out(&self) -> bool {
        let is_known = |it: &GroupTimes| it.last_stockout.is_some() || !it.refusals.is_empty();
        self.learnt().is_some_and(is_known) || self.requests.iter().any(Request::is_refused)
    }

    /// When it was last known to be out. Stock often returns a node at a time.
    pub fn ran_out_at(&self, kind: Option<&Placement>) -> Option<Timestamp> {
        let now = self.is_out_of(kind).then_some(self.clock.now);
        let remembered = self.remembered(kind).map(|(_, it)| it.at);
        now.max(remembered)
            .max(self.learnt().and_then(|it| it.last_stockout))
    }

    /// The autoscaler's word holds for a `provisionTimeout` after the last request that had it.
    pub fn lately_refused(&self, kind: Option<&Placement>) -> Option<Timestamp> {
        if (self.refused(kind)).is_some_and(|it| it.fate != Fate::Refused(RefusalCause::Timeout)) {
            return Some(self.clock.now);
        }
        let (_, refusal) = self.remembered(kind)?;
        let lapses = refusal.at + self.template.pool.timing.provision_timeout;
        (refusal.cause != RefusalCause::Timeout && !self.clock.reached(lapses))
            .then_some(refusal.at)
    }

    /// Whether the rest of an order that failed in part is on its way. While more requests wait than nodes
    /// are coming, cluster-autoscaler refuses others at each scan, and so hides how many those are.
    pub fn is_partly_delivering(&self, kind: Option<&Placement>) -> bool {
        let mut ordered = self.requests[..self.on_order]
            .iter()
            .filter(|it| it.kind() == kind);
        ordered.any(|it| self.lately_refused(kind) >= Some(it.placeholder.created))
    }

    /// Whether all that is on order was asked for since the group last ran out, and so may well fail too.
    pub fn is_retrying(&self, kind: Option<&Placement>) -> bool {
        let mut ordered = self.requests[..self.on_order]
            .iter()
            .filter(|it| it.kind() == kind);
        ordered.all(|it| self.ran_out_at(kind) < Some(it.placeholder.created))
    }

    /// Why the request brings no node, as of now.
    pub fn refusal(&self, request: &Request<'_>) -> Option<Refusal> {
        let (Fate::Refused(cause), answer) = (request.fate, &request.placeholder.answer) else {
            return None;
        };
        let kind = request.kind();
        let earlier = self.remembered(kind).map(|(_, it)| it.cause);
        let has_booted = self.learnt().is_some_and(|it| !it.boots.0.is_empty());
        let is_known_to_it = answer.ordered.is_some()
            || earlier.is_some_and(|it| {
                !matches!(it, RefusalCause::NoGroupMatches | RefusalCause::Timeout)
            })
            || (kind.is_none() && has_booted)
            || self.has_had_one.contains(&&request.placeholder.placement);
        let is_anothers =
            cause != RefusalCause::Timeout && answer.speaks_of_others && !is_known_to_it;
        Some(Refusal {
            at: self.clock.now,
            cause: if is_anothers {
                RefusalCause::NoGroupMatches
            } else {
                cause
            },
            words: answer
                .refusal
                .as_ref()
                .filter(|_| cause != RefusalCause::Timeout)
                .and_then(|it| it.words.clone()),
        })
    }

    /// For a kind that it has run out of.
    pub fn stockout(&self, kind: Option<&Placement>) -> Stockout {
        let standing = self.refused(kind);
        // What is remembered may have the cloud's words, where a later request has only the autoscaler's.
        let (kind, refusal) = match self.remembered(standing.map_or(kind, Request::kind)) {
            Some((kind, refusal)) => (Some(kind.clone()), Some(refusal.clone())),
            None => (
                standing.and_then(Request::kind).map(Placement::to_string),
                standing.and_then(|it| self.refusal(it)),
            ),
        };
        Stockout {
            group: self.spec.name.clone(),
            nodes: u32::try_from(self.nodes.len()).unwrap_or(u32::MAX),
            may_get_more: self.on_order > 0,
            kind: kind.filter(|it| !it.is_empty()),
            cause: refusal
                .as_ref()
                .map_or(RefusalCause::Timeout, |it| it.cause),
            autoscaler_says: refusal.and_then(|it| it.words),
        }
    }
}
