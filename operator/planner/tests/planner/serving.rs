//! Servers that belong to no class.

use schoolbell_planner::{CourseState, EvictionCause, Pod, Tier, Wait};

use crate::campus::{Campus, a100, minutes, t4, time};

fn server<'a>(campus: &'a mut Campus, name: &str) -> &'a mut Pod {
    campus.budget("chat");
    let pod = campus.visitor(name);
    (pod.notebook, pod.has_owner, pod.profile) = (false, true, Some("whole".into()));
    (pod.work.tier, pod.work.budget) = (Tier::Serving, "chat".into());
    pod.work.min_runtime = Some(minutes(60));
    pod
}

/// `old` has run since 08:00, and `new` comes at 08:10.
fn rolling_out(mut campus: Campus) -> Campus {
    server(&mut campus, "old");
    let old = campus.at("08:10").pod("old").id.clone();
    server(&mut campus, "new").work.replaces = Some(Box::new(old));
    campus
}

fn evictions(campus: &Campus) -> Vec<(&str, EvictionCause)> {
    campus.evictions.iter().map(|it| (&*it.0, it.1)).collect()
}

#[test]
fn with_no_spare_seat_a_new_pod_gets_the_old_ones_before_work_that_ranks_higher() {
    let mut campus = rolling_out(Campus::owning(1, t4(0)));
    campus.job("rival", "rival").work().tier = Tier::Interactive;
    assert!(matches!(
        campus.settle().wait("new"),
        Some(Wait::MakingRoom { .. })
    ));
    campus.at("08:14");
    assert_eq!(evictions(&campus), [("old", EvictionCause::Replaced)]);
    assert!(campus.is_running("new") && !campus.is_running("rival"));
}

#[test]
fn with_a_spare_seat_the_old_pod_stays_even_at_a_users_limit() {
    for campus in [Campus::owning(2, t4(0)), Campus::with_t4s(2)] {
        let mut campus = rolling_out(campus);
        campus.budget("chat").per_user.seats = Some(1);
        server(campus.at("08:30"), "third");
        let running = ["old", "new", "third"].map(|it| campus.at("08:31").is_running(it));
        assert_eq!(running, [true, true, false]);
    }
}

#[test]
fn a_rollout_passes_no_max_gpus_and_waits_for_no_stockout() {
    let mut capped = rolling_out(Campus::owning(2, t4(0)));
    capped.budget("chat").max_gpus = Some(schoolbell_planner::Amount::ONE);
    let mut stocked_out = Campus::with_t4s(2);
    stocked_out.world.stock.nodes.insert("t4", 1);
    for mut campus in [capped, rolling_out(stocked_out)] {
        assert!(campus.at("08:40").is_running("new"));
        assert_eq!(evictions(&campus), [("old", EvictionCause::Replaced)]);
    }
}

#[test]
fn the_old_pod_stays_if_the_new_one_could_not_start_or_a_disruption_budget_forbids() {
    let mut too_large = rolling_out(Campus::owning(1, t4(0)));
    too_large.pod("new").requests.cpu_millis = 1_000_000;
    let mut guarded = rolling_out(Campus::owning(1, t4(0)));
    guarded.pod("old").work.is_guarded = true;
    for mut campus in [too_large, guarded] {
        assert_eq!(evictions(campus.at("12:00")), []);
    }
}

#[test]
fn a_server_is_preempted_only_once_its_disruption_budget_allows() {
    let mut campus = Campus::owning(1, t4(0));
    server(&mut campus, "chat").work.is_guarded = true;
    campus.at("08:10").job("lab", "train");
    assert_eq!(evictions(campus.at("12:00")), []);
    campus.pod("chat").work.is_guarded = false;
    assert_eq!(
        evictions(campus.at("12:05")),
        [("chat", EvictionCause::Preempted)]
    );
}

#[test]
fn a_class_gets_other_seats_than_a_guarded_servers_or_is_told_ahead() {
    for (nodes, state) in [(2, CourseState::Ready), (1, CourseState::Short)] {
        let mut campus = Campus::with_t4s(nodes);
        server(&mut campus, "chat").work.is_guarded = true;
        campus.at("08:10");
        let mut campus = campus.class("art", "12:00-13:00", 2);
        let told = campus.at("08:11").report("art").shortfall.clone();
        assert_eq!(
            told.is_some_and(|it| it.to_string().contains("PodDisruptionBudget")),
            nodes == 1
        );
        assert_eq!(campus.at("11:59").state("art").0, state);
        assert!(campus.is_running("chat"));
    }
}

#[test]
fn only_a_server_that_can_be_evicted_borrows_a_classs_seat() {
    for (is_guarded, start) in [(false, "08:00"), (true, "13:00")] {
        let mut campus = Campus::owning(1, t4(0)).class("art", "12:00-13:00", 2);
        campus.course("art").windows[0].no_show_after = None;
        server(&mut campus, "chat").work.is_guarded = is_guarded;
        let started = campus.at("13:30").runs_of("chat")[0].start;
        assert!(
            (time(start)..time(start) + minutes(10)).contains(&started),
            "{started}"
        );
    }
}

#[test]
fn a_big_job_waits_on_no_node_that_a_guarded_server_keeps() {
    let mut campus = Campus::owning(2, a100(0));
    server(&mut campus, "chat").work.is_guarded = true;
    campus.at("08:05");
    for number in 0..40 {
        let length = 30 + number;
        campus
            .job("lab", &format!("small-{number}"))
            .contract(length)
            .lasting(length);
        if number == 6 {
            campus.at("08:10").job("lab", "big").gpus(4);
            campus.at("08:11");
        }
    }
    assert!(campus.at("09:00").is_running("big"));
}

#[test]
fn rollouts_take_a_user_one_pod_past_the_limit_and_no_further() {
    let mut campus = rolling_out(Campus::owning(3, t4(0)));
    campus.budget("chat").per_user.seats = Some(1);
    let old = campus.at("08:20").pod("old").id.clone();
    server(&mut campus, "newer").work.replaces = Some(Box::new(old));
    assert!(!campus.at("08:21").is_running("newer"));
    assert_eq!(
        evictions(campus.at("08:30")),
        [("old", EvictionCause::Replaced)]
    );
}
