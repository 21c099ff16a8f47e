//! Cutting and metering GPUs. Each story has nodes of its own, so that many are told at once on
//! one cluster.

mod guard;
mod history;
mod mishaps;
mod modes;
pub mod node;
mod reports;
mod rightsize;
mod upgrades;

use std::panic::AssertUnwindSafe;
use std::time::Instant;

use anyhow::{Result, anyhow};
use futures::FutureExt;
use futures::future::{LocalBoxFuture, join_all};
use schoolbell_e2e::nvidia::Seat;
use schoolbell_e2e::{Cluster, Options};

use crate::tell;

const WHOLE: Seat = Seat::WholeGpu;
const SLICED: Seat = Seat::TimeSlice { of: 4 };
const MPS: Seat = Seat::MpsClient { of: 4 };
const MIG: Seat = Seat::MigSlice("1g.10gb");

macro_rules! all_at_once {
    ($cluster:expr, $($story:path),+ $(,)?) => {
        all_at_once($cluster, vec![$((stringify!($story), $story($cluster).boxed_local())),+])
    };
}

/// Here the test takes the operator's place.
#[tokio::test]
async fn the_agent_comes_through_every_mishap() {
    tell(Options::default(), async |cluster| {
        cluster.operator().stop().await?;
        all_at_once!(
            cluster,
            mishaps::a_stale_success_is_not_an_answer,
            mishaps::a_false_success_goes_back,
            mishaps::pending_for_ever_goes_back,
            mishaps::failed_goes_back_and_a_retry_succeeds,
            mishaps::a_reboot_in_mid_switch_is_ridden_out,
            mishaps::slices_lost_in_a_reboot_come_back,
            mishaps::exclusive_mode_left_on_after_mps_is_reset,
            mishaps::equal_seat_counts_prove_nothing,
            mishaps::an_old_request_is_ignored,
            mishaps::an_administrators_cordon_stays,
            mishaps::the_agent_is_killed_at_each_step,
            mishaps::a_node_that_leaves_its_pool_is_made_whole,
            mishaps::mig_that_cannot_be_read_goes_back,
            mishaps::xids_cost_a_seat_or_close_the_node_until_it_is_cleared,
            upgrades::an_upgrade_that_fell_due_in_a_switch_leaves_no_cordon,
            reports::a_process_without_a_seat_is_reported,
            reports::an_idle_notebook_causes_no_writes,
            reports::the_agents_token_reaches_no_further_than_its_work,
            reports::the_operator_leaves_an_administrators_skip_label,
            reports::the_shipped_binary_meters_pods,
        )
        .await
    })
    .await;
}

#[tokio::test]
async fn nodes_are_cut_for_their_classes() {
    tell(Options::default(), async |cluster| {
        all_at_once!(
            cluster,
            modes::every_change_of_mode_is_made_with_a_student_waiting,
            modes::one_node_serves_a_lab_an_exam_and_a_night_of_training,
            modes::the_seats_of_a_failed_switch_are_found_elsewhere,
            modes::only_a_hardware_xid_gets_a_node_replaced,
            modes::a_fixed_profile_is_used_as_it_is,
            modes::mig_on_a_t4_is_explained,
            upgrades::a_driver_is_upgraded_between_two_classes,
        )
        .await
    })
    .await;
}

#[tokio::test]
async fn seats_are_measured_and_guarded() {
    tell(Options::default(), async |cluster| {
        all_at_once!(
            cluster,
            guard::an_overrun_across_two_processes_is_evicted_and_the_neighbour_is_not,
            guard::an_overrun_alone_on_a_card_is_only_named_unless_the_pool_opts_in,
            guard::of_four_on_a_card_only_the_one_past_an_unenforced_limit_goes,
            guard::pods_are_told_their_seats_memory,
            guard::only_a_notebook_known_to_be_idle_is_reclaimed,
            guard::a_dead_agents_last_word_evicts_nobody,
            guard::an_overstayer_is_warned_and_then_evicted,
            guard::a_pod_cannot_name_its_own_gpus,
            rightsize::a_light_class,
            rightsize::a_heavy_rehearsal,
        )
        .await
    })
    .await;
}

/// Hears every story out, and then fails with the names of those that went wrong.
async fn all_at_once(
    cluster: &Cluster,
    stories: Vec<(&str, LocalBoxFuture<'_, Result<()>>)>,
) -> Result<()> {
    let started = Instant::now();
    let endings = stories.into_iter().map(async |(name, story)| {
        let ending = AssertUnwindSafe(story).catch_unwind().await;
        let error = ending
            .unwrap_or_else(|_| Err(anyhow!("an assertion failed")))
            .err();
        let verdict = error
            .as_ref()
            .map_or("ok".into(), |error| format!("{error:#}"));
        println!("{name} ({} s): {verdict}", started.elapsed().as_secs());
        error.map(|_| name)
    });
    let failed: Vec<_> = join_all(endings).await.into_iter().flatten().collect();
    assert_eq!(failed, [""; 0]);

    let record = cluster.cloud().record();
    assert!(record.rejections.is_empty(), "{:?}", record.rejections);
    for rental in record.rented() {
        assert_eq!(
            cluster.cloud().gpus(&rental.node)?.harm_done(),
            [""; 0],
            "{}",
            rental.node
        );
    }
    Ok(())
}
