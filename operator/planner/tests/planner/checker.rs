//! Each rule of the checker fires when a good plan, or the cluster under it, is doctored.

use schoolbell_planner::{
    Absence, Action, Admission, AgentPhase, Cordon, CourseState, Cut, CutRequest, EvictionCause,
    Group, HoldTarget, Notice, Placement, Plan, PodId, PodState, Rule, Step, Why, check,
};

use crate::campus::{Campus, POOL, ZONE_LABEL, asking, course_name, minutes, only_where, t4, time};

/// At 10:05 `art-01` sits on t4-1, t4-2 is empty, and the plan admits `ada` to t4-1.
struct Scene {
    campus: Campus,
    plan: Plan,
}

impl Scene {
    fn add(&mut self, action: Action) {
        let why = Why::Bookkeeping;
        self.plan.steps.push(Step { action, why });
    }

    fn id(&mut self, pod: &str) -> PodId {
        self.campus.pod(pod).id.clone()
    }

    fn admission(&mut self) -> &mut Admission {
        match &mut self.plan.steps[0].action {
            Action::Admit(admission) => admission,
            other => panic!("not an admission: {other:?}"),
        }
    }

    fn admit_visitor(&mut self, node: &str) {
        let admission = Admission {
            pod: self.campus.visitor("bob").id.clone(),
            node: node.into(),
            ..self.admission().clone()
        };
        self.add(Action::Admit(admission));
    }

    fn switch(&mut self, node: &str, number: u64, cut: Cut) {
        let mut record = self.campus.node(node).record.clone().expect("a record");
        let at = self.campus.now;
        record.request = Some(CutRequest { number, cut, at });
        let node = node.into();
        self.add(Action::Record { node, record });
    }

    fn hold(&mut self, target: HoldTarget, until: &str) {
        self.add(Action::Hold {
            payer: None,
            pool: POOL.into(),
            group: "t4".into(),
            target,
            until: time(until),
        });
    }

    fn grow(&mut self) {
        self.hold(HoldTarget::NewNode(Placement::default()), "12:00");
    }

    fn release(&mut self, index: usize) {
        let pod = self.campus.snapshot.placeholders[index].id.clone();
        self.add(Action::Remove { pod });
    }

    fn evict(&mut self, cause: EvictionCause) {
        let pod = self.id("art-01");
        self.add(Action::Evict { pod, cause });
    }

    fn guard_memory(&mut self) {
        self.campus.pool().reclaim.over_memory = schoolbell_planner::OverMemory::Evict;
        self.campus.seat("art-01").usage.over_memory = true;
    }

    fn report(&mut self) -> &mut schoolbell_planner::CourseReport {
        self.plan
            .courses
            .get_mut(&course_name("art"))
            .expect("a report")
    }
}

#[track_caller]
fn fires(rule: Rule, doctor: impl FnOnce(&mut Scene)) {
    let mut campus = Campus::with_t4s(3).class("art", "10:00-11:00", 4);
    campus.at("10:00").students("art", [1]);
    campus.at("10:05").student("art", "ada");
    let plan = campus.next_plan();
    assert_eq!(check(&campus.snapshot, campus.now, &plan), []);

    let mut scene = Scene { campus, plan };
    doctor(&mut scene);
    let found = check(&scene.campus.snapshot, scene.campus.now, &scene.plan);
    assert!(found.iter().any(|v| v.rule == rule), "{found:?}");
}

#[test]
fn reports_must_be_true() {
    let untrue = Rule::SeatsReportedThatAreNotReady;
    fires(untrue, |s| s.campus.snapshot.warmers.clear());
    fires(untrue, |s| s.campus.node("t4-2").ready_since = None);
    fires(untrue, |s| {
        s.campus.snapshot.courses[0].seat_resources = asking(9, 1);
    });
    fires(Rule::ShortfallNotReported, |s| s.report().seats_ready = 3);
    fires(Rule::ShortfallNotReported, |s| {
        s.report().state = CourseState::Short;
    });
    fires(Rule::ShortfallNotReported, |s| s.plan.courses.clear());
    fires(Rule::WaitNotExplained, |s| s.plan.steps.clear());
}

#[test]
fn a_pod_goes_only_to_an_open_node() {
    let closed = Rule::AdmittedToClosedNode;
    fires(closed, |s| s.admission().node = "t4-9".into());
    fires(closed, |s| {
        s.campus.node("t4-1").cordon = Some(Cordon::ByAgent);
    });
    fires(closed, |s| {
        s.campus.node("t4-1").agent.phase = AgentPhase::Switching;
    });
    fires(closed, |s| s.campus.node("t4-1").agent.answers = Some(0));
    fires(closed, |s| {
        s.campus.node("t4-1").agent.fault = Some("XID 79".into());
    });
    fires(closed, |s| s.campus.node("t4-1").advertised = 4);
    fires(closed, |s| s.switch("t4-1", 2, Cut::Whole));
}

#[test]
fn a_pod_goes_only_where_it_fits() {
    fires(Rule::AdmittedToWrongCut, |s| {
        s.campus.snapshot.courses[0].windows[0].profile = "whole".into();
    });
    fires(Rule::PinCannotBeFollowed, |s| {
        s.campus.pod("ada").requests = asking(9, 1);
    });
    fires(Rule::PinCannotBeFollowed, |s| {
        s.campus.pod("ada").placement = only_where(ZONE_LABEL, "b");
    });
    fires(Rule::PinCannotBeFollowed, |s| {
        (
            s.campus.pod("ada").marks.shuns,
            s.campus.pod("art-01").marks.has,
        ) = (1, 1);
    });
    fires(Rule::WorkRunsIntoMaintenance, |s| {
        let span = time("10:10")..time("12:00");
        s.campus.pool().groups[0].unavailable = vec![Absence { span, nodes: None }];
        s.admission().terms.contract = minutes(30);
    });
    fires(Rule::MorePodsThanSeats, |s| s.admit_visitor("t4-1"));
    fires(Rule::AdmittedWhenNotWaiting, |s| {
        s.admission().pod = s.id("art-01");
    });
    fires(Rule::GateSkipped, |s| {
        let pod = s.id("ada");
        s.add(Action::Ungate { pod });
    });
}

#[test]
fn a_booked_seat_is_the_classes() {
    fires(Rule::BookedSeatGivenAway, |s| s.admit_visitor("t4-2"));
    fires(Rule::WorkRunsIntoClass, |s| {
        s.campus.node("t4-2").record.as_mut().unwrap().bookings = Vec::new();
        let terms = &mut s.admission().terms;
        (terms.class, terms.contract) = (None, minutes(30));
        s.admit_visitor("t4-2");
    });
}

#[test]
fn an_eviction_needs_the_pools_consent_and_a_full_warning() {
    use EvictionCause::{Idle, NeverBound, NodeLost, OverMemory, Overstay, SeatDue};
    for cause in [Idle, NeverBound, NodeLost, OverMemory, Overstay, SeatDue] {
        fires(Rule::EvictionNotAllowed, |s| s.evict(cause));
    }
    fires(Rule::EvictionNotAllowed, |s| {
        s.campus.pool().reclaim.overstay_after = Some(minutes(1));
        s.campus.snapshot.courses[0]
            .last_ended
            .note(None, time("10:01"));
        s.evict(Overstay);
    });
    fires(Rule::EvictionNotWarned, |s| {
        s.guard_memory();
        s.evict(OverMemory);
    });
    fires(Rule::EvictedOnOldFigures, |s| {
        s.guard_memory();
        let (cause, evict_at) = (OverMemory, s.campus.now);
        s.campus.seat("art-01").notice = Some(Notice { cause, evict_at });
        s.evict(cause);
    });
    fires(Rule::WarningTooShort, |s| {
        s.guard_memory();
        let (pod, cause, evict_at) = (s.id("art-01"), OverMemory, s.campus.now + minutes(1));
        let notice = Some(Notice { cause, evict_at });
        s.add(Action::Notify { pod, notice });
    });
    fires(Rule::OthersPodTouched, |s| {
        let node = "t4-1".into();
        s.campus.pod("art-01").state = PodState::Foreign { node };
        s.evict(Idle);
    });
    fires(Rule::OthersPodTouched, |s| {
        let pod = s.id("art-01");
        s.add(Action::Remove { pod });
    });
}

/// A class of one is due at 12:00, and a visitor on its node is about to be evicted for it.
fn fires_for_a_notebook(rule: Rule, doctor: impl FnOnce(&mut Campus)) {
    let mut campus = Campus::owning(1, t4(0)).class("art", "12:00-13:00", 1);
    campus.visitor("bob");
    campus.at("09:00").visitor("ada");
    campus.at("11:58").now = time("11:59");
    let plan = campus.next_plan();
    assert_eq!(check(&campus.snapshot, campus.now, &plan), []);
    doctor(&mut campus);
    let found = check(&campus.snapshot, campus.now, &plan);
    assert!(found.iter().any(|v| v.rule == rule), "{found:?}");
}

#[test]
fn a_notebook_keeps_its_promise_and_goes_only_when_it_must() {
    fires_for_a_notebook(Rule::EvictionNotAllowed, |it| {
        it.seat("ada").terms.contract = minutes(480);
    });
    fires_for_a_notebook(Rule::EvictionNotAllowed, |it| it.snapshot.courses.clear());
    fires_for_a_notebook(Rule::NotebookEndedInVain, |it| {
        let node = it.node("t4-1");
        (node.advertised, node.agent.phase) = (4, AgentPhase::Open { seats: 4 });
    });
    fires_for_a_notebook(Rule::BudgetOverdrawn, |it| {
        it.budget("default").limit.gpu = Some(1);
        it.snapshot
            .unwritten
            .spent
            .entry("default".into())
            .or_default()
            .total
            .gpu = 2;
    });
}

#[test]
fn a_switch_needs_an_empty_held_node_and_a_new_number() {
    fires(Rule::OccupiedNodeSwitched, |s| {
        s.switch("t4-1", 2, Cut::Whole);
    });
    fires(Rule::RequestNumberReused, |s| {
        s.switch("t4-2", 1, Cut::Whole);
    });
    fires(Rule::ForbiddenCut, |s| {
        s.switch("t4-2", 2, Cut::Mig("1g.10gb".into()));
    });
    fires(Rule::ForbiddenCut, |s| {
        s.switch("t4-2", 2, Cut::TimeSlice(9));
    });
    fires(Rule::UnheldNodeSwitched, |s| {
        s.release(1);
        s.switch("t4-2", 2, Cut::Whole);
    });
}

#[test]
fn nodes_are_held_within_limits_and_nothing_is_left_behind() {
    fires(Rule::OccupiedNodeGivenUp, |s| s.release(0));
    fires(Rule::MoreNodesThanAllowed, |s| {
        s.grow();
        s.grow();
    });
    fires(Rule::GrowthPastUncoveredNode, |s| {
        s.release(1);
        s.grow();
    });
    fires(Rule::ExitTimeOutOfRange, |s| {
        s.hold(HoldTarget::Node("t4-1".into()), "99:00");
    });
    fires(Rule::LeftBehind, |s| s.campus.visitor("bob").pool = None);
    fires(Rule::LeftBehind, |s| {
        s.campus.snapshot.former_nodes.push("old".into());
    });
    fires(Rule::LeftBehind, |s| {
        s.campus.snapshot.placeholders[0].group = "old".into();
    });
}

#[test]
fn no_write_is_for_nothing() {
    fires(Rule::WakeNotInFuture, |s| s.plan.wake = Some(s.campus.now));
    fires(Rule::WriteChangesNothing, |s| {
        s.hold(HoldTarget::Node("t4-1".into()), "11:00");
    });
    fires(Rule::WriteChangesNothing, |s| {
        let (node, profile) = ("t4-1".into(), Some("light".into()));
        s.add(Action::Label { node, profile });
    });
    fires(Rule::WriteChangesNothing, |s| {
        let (node, deferred) = ("t4-1".into(), true);
        s.add(Action::DeferUpgrade { node, deferred });
    });
    fires(Rule::WriteChangesNothing, |s| {
        let record = s.campus.node("t4-1").record.clone().unwrap();
        let node = "t4-1".into();
        s.add(Action::Record { node, record });
    });
}

/// Makes `art-01` a Job's pod, warned of a preemption that is due.
fn preemptible(scene: &mut Scene, contract: i64) -> PodId {
    let id = scene.id("art-01");
    let pod = scene.campus.pod("art-01");
    (pod.notebook, pod.work.job) = (false, Some(id.clone()));
    let seat = scene.campus.seat("art-01");
    seat.terms.contract = minutes(contract);
    seat.notice = Some(Notice {
        cause: EvictionCause::Preempted,
        evict_at: time("10:05"),
    });
    id
}

#[test]
fn a_preemption_waits_for_the_contract_and_takes_the_whole_job_or_group() {
    let suspend = |s: &mut Scene, job| {
        s.add(Action::Suspend {
            job,
            pods: Vec::new(),
            cause: EvictionCause::Preempted,
        });
    };
    fires(Rule::ContractBroken, |s| {
        let job = preemptible(s, 6);
        suspend(s, job);
    });
    fires(Rule::EvictionNotWarned, |s| {
        let job = preemptible(s, 5);
        s.campus.seat("art-01").notice = None;
        suspend(s, job);
    });
    fires(Rule::JobEvicted, |s| {
        preemptible(s, 5);
        s.evict(EvictionCause::Preempted);
    });
    fires(Rule::GroupSplit, |s| {
        s.campus.pod("ada").work.group = Some(Group {
            name: "ring".into(),
            size: 2,
        });
    });
}

#[test]
fn a_seat_is_charged_rightly_to_a_budget_that_can_pay() {
    fires(Rule::ChargedWrong, |s| s.admission().terms.rate.cost += 1);
    fires(Rule::ChargedWrong, |s| {
        s.admission().terms.budget = "other".into();
    });
    fires(Rule::BudgetOverdrawn, |s| {
        s.campus.budget("art").per_user.seats = Some(1);
    });
    fires(Rule::BudgetOverdrawn, |s| {
        s.campus.budget("art").limit.gpu = Some(0);
        s.admit_visitor("t4-2");
    });
}
