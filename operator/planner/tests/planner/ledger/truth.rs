//! What really happens on some T4 nodes, and what the cluster shows of it at any second.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use schoolbell_planner::{
    AgentReport, Amount, Booking, Budget, Course, GpuUse, Labels, Money, Node, NodeRecord, Pod,
    PodState, Resources, Seat, Snapshot, Terms, Window,
    ledger::{Run, Second},
};

use crate::campus::{POOL, course, course_name, notebook, pod_id, pool, t4};

pub const COURSE: &str = "vision";

#[derive(Debug, Clone)]
pub struct Truth {
    pub nodes: Vec<Range<Second>>,
    pub sittings: Vec<Sitting>,
    /// Each has both seats of node 0.
    pub classes: Vec<Range<Second>>,
    /// Each price, and from when. In order.
    pub prices: Vec<(Second, u64)>,
    pub budgets: Vec<Budget>,
    pub lead: Second,
    pub lookback: Second,
}

/// A pod on half a GPU.
#[derive(Debug, Clone)]
pub struct Sitting {
    pub user: String,
    pub node: usize,
    pub span: Range<Second>,
    pub in_course: bool,
    /// Without its rate.
    pub terms: Terms,
    /// Whether the finished pod stays to be read, as a Job's does.
    pub leaves_record: bool,
    /// For how long it is shown as running after its end.
    pub lag: Second,
}

impl Sitting {
    pub fn of(user: &str, budget: &str, span: Range<Second>) -> Self {
        Self {
            user: user.into(),
            node: 0,
            span,
            in_course: budget == COURSE,
            terms: Terms {
                budget: budget.into(),
                ..Terms::default()
            },
            leaves_record: true,
            lag: 0,
        }
    }
}

pub fn timestamp(time: Second) -> Timestamp {
    Timestamp::from_second(time).expect("a time near the present")
}

impl Truth {
    /// At 0.80 an hour.
    pub fn one_node(span: Range<Second>) -> Self {
        Self {
            nodes: vec![span],
            sittings: Vec::new(),
            classes: Vec::new(),
            prices: vec![(0, 800_000)],
            budgets: Vec::new(),
            lead: 1800,
            lookback: 7 * 24 * 3600,
        }
    }

    pub fn price(&self, time: Second) -> u64 {
        let price = self.prices.iter().rfind(|(from, _)| *from <= time);
        price.expect("a first price").1
    }

    /// Each second at which the cluster changes.
    pub fn changes(&self) -> impl Iterator<Item = Second> {
        let pods = (self.sittings.iter()).map(|it| it.span.start..it.span.end + it.lag);
        let classes = (self.classes.iter()).map(|it| it.start - self.lead..it.end);
        let spans = self.nodes.iter().cloned().chain(pods).chain(classes);
        (spans.flat_map(|span| [span.start, span.end])).chain(self.prices.iter().map(|it| it.0))
    }

    pub fn snapshot(&self, now: Second) -> Snapshot {
        let mut pool = pool(vec![t4(9)]);
        pool.groups[0].price_per_hour = Money(self.price(now));
        pool.timing.lead = SignedDuration::from_secs(self.lead);
        pool.lookback = SignedDuration::from_secs(self.lookback);
        let window = |class: &Range<Second>| Window {
            section: None,
            start: timestamp(class.start),
            end: timestamp(class.end),
            seats: 2,
            profile: "light".into(),
            no_show_after: None,
        };
        let to_come = self.classes.iter().filter(|class| class.end > now);
        let shown = (self.sittings.iter().enumerate())
            .filter(|(_, it)| (it.span.start..it.span.end + it.lag).contains(&now));
        Snapshot {
            pools: vec![pool],
            courses: vec![Course {
                windows: to_come.map(window).collect(),
                ..course(COURSE, "light", timestamp(0))
            }],
            budgets: self.budgets.clone(),
            nodes: (0..self.nodes.len())
                .filter(|index| self.nodes[*index].contains(&now))
                .map(|index| self.node(index, now))
                .collect(),
            pods: shown.map(|(index, _)| self.pod(index)).collect(),
            ..Snapshot::default()
        }
    }

    /// All that have ended and can still be read, as a watch that starts over delivers them.
    pub fn finished(&self, now: Second) -> Vec<Run> {
        let ended = (self.sittings.iter().enumerate())
            .filter(|(_, it)| it.leaves_record && it.span.end + it.lag <= now);
        let run = |(index, sitting): (usize, &Sitting)| {
            let pod = self.pod(index);
            let seat = pod.seat().expect("a seat").clone();
            Run {
                section: None,
                uid: pod.id.uid,
                pool: POOL.into(),
                node: seat.node,
                course: pod.course,
                user: pod.work.user,
                seats: 1,
                terms: seat.terms,
                ran: timestamp(sitting.span.start)..timestamp(sitting.span.end),
            }
        };
        ended.map(run).collect()
    }

    fn node(&self, index: usize, now: Second) -> Node {
        let created = timestamp(self.nodes[index].start);
        let booked = (self.classes.iter())
            .filter(|class| index == 0 && (class.start - self.lead..class.end).contains(&now));
        let booking = |class: &Range<Second>| Booking {
            section: None,
            packed_to: None,
            course: course_name(COURSE),
            start: timestamp(class.start),
            seats: 2,
        };
        Node {
            name: format!("t4-{index}").into(),
            pool: POOL.into(),
            group: "t4".into(),
            created,
            labels: Labels::new(),
            ready_since: Some(created),
            cordon: None,
            untolerated_taint: None,
            leaving: false,
            allocatable: Resources::default(),
            daemons: Resources::default(),
            others: Resources::default(),
            advertised: 2,
            record: Some(NodeRecord {
                pool: POOL.into(),
                group: "t4".into(),
                request: None,
                booted_at: None,
                bookings: booked.map(booking).collect(),
                kept: Vec::new(),
                standby: Vec::new(),
                held_for: Vec::new(),
                idle_since: None,
                payer: None,
            }),
            agent: AgentReport::default(),
        }
    }

    fn pod(&self, index: usize) -> Pod {
        let sitting = &self.sittings[index];
        let started = timestamp(sitting.span.start);
        let id = pod_id(COURSE, &sitting.user, index.try_into().expect("few pods"));
        let mut pod = notebook(id, started);
        pod.course = sitting.in_course.then(|| course_name(COURSE));
        pod.work.user = sitting.user.as_str().into();
        let rate = Amount {
            gpu: Amount::ONE / 2,
            cost: self.price(sitting.span.start) / 2,
        };
        pod.state = PodState::Seated(Seat {
            node: format!("t4-{}", sitting.node).into(),
            since: started,
            bound: true,
            hitch: None,
            started: Some(started),
            terms: Terms {
                rate,
                ..sitting.terms.clone()
            },
            leave_by: None,
            notice: None,
            usage: GpuUse::default(),
        });
        pod
    }
}
