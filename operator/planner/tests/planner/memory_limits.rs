//! A hard limit on each seat's GPU memory.

use schoolbell_planner::{Action, CourseState, EvictionCause, OverMemory, oversubscription};

use crate::campus::{Campus, GIB, l4, t4, time};

/// `light` has two seats a GPU, and may be packed to `most`.
fn limited(campus: Campus, gib: u64, most: u32) -> Campus {
    let mut campus = campus.packing_up_to(most);
    let light = &mut campus.pool().profiles[0];
    *light = light.clone().limited_to(Some(gib * GIB));
    campus
}

#[test]
fn packing_keeps_the_limit_and_stops_at_four_times_the_card() {
    // Five limits of 12 GiB are within four times a T4, and six are not.
    let mut campus = limited(Campus::with_t4s(1), 12, 8).class("art", "10:00-11:00", 8);
    assert_eq!(campus.at("10:00").state("art"), (CourseState::Short, 5));
    campus.student("art", "ada");
    let told = campus
        .next_plan()
        .actions()
        .find_map(|action| match action {
            Action::Admit(it) => Some((it.gpu_memory_bytes, it.is_memory_limited)),
            _ => None,
        });
    assert_eq!(told, Some((Some(12 * GIB), true)));
    let ratios = oversubscription(&campus.snapshot.pools[0], &campus.snapshot.nodes);
    assert_eq!(
        (ratios[0].seats_per_gpu, ratios[0].most_seats_per_gpu),
        (2, 5)
    );
}

#[test]
fn a_profile_runs_only_on_cards_that_hold_one_seat() {
    let mut campus = limited(Campus::with([t4(5), l4(5)]), 20, 2).class("art", "10:00-11:00", 4);
    campus.at("10:00");
    assert_eq!([campus.rented("t4"), campus.rented("l4")], [0, 2]);

    let mut campus = limited(Campus::with_t4s(5), 20, 2).class("art", "10:00-11:00", 4);
    let told = campus.at("10:00").report("art").shortfall.clone().unwrap();
    assert!(
        told.to_string().contains("lower gpuMemoryPerSeat"),
        "{told}"
    );
    assert_eq!(campus.nodes_asked_for, 0);
}

#[test]
fn by_default_only_a_pod_that_crowds_its_neighbours_goes_even_in_class() {
    for (policy, evicted) in [(OverMemory::default(), 1), (OverMemory::Warn, 0)] {
        let mut campus = Campus::with_t4s(9).class("art", "10:00-11:00", 2);
        campus.pool().reclaim.over_memory = policy;
        campus.at("10:00").students("art", 1..=2);
        for pod in ["art-01", "art-02"] {
            campus.at("10:05").seat(pod).usage.over_memory = true;
        }
        campus.at("10:20").seat("art-02").usage.is_crowding = true;
        let expected = [("art-02".into(), EvictionCause::OverMemory, time("10:30"))];
        assert_eq!(campus.at("11:00").evictions, expected[..evicted]);
    }
}
