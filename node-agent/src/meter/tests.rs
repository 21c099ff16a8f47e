use schoolbell_crds::gpu_node::GpuNodeStatus;

use super::*;
use crate::driver::{Card, Slice};
use crate::fixtures::{a100, at, process, student, survey, t4};

/// Ada and Bob on a T4 of 15,360 MiB cut in two, sampled every five seconds.
struct Lab {
    meter: Meter,
    status: GpuNodeStatus,
    pods: Vec<PodFacts>,
    survey: Option<Survey>,
    busy: Option<BTreeSet<u32>>,
    allocatable: u32,
    seconds: i64,
    writes: u32,
}

const ADA: usize = 0;
const BOB: usize = 1;

impl Lab {
    fn new() -> Self {
        Self {
            meter: Meter::new(Timings::default()),
            status: GpuNodeStatus::default(),
            pods: vec![student("ada", 'a'), student("bob", 'b')],
            survey: Some(survey(t4())),
            busy: Some(BTreeSet::new()),
            allocatable: 2,
            seconds: 0,
            writes: 0,
        }
    }

    fn start(&mut self, pid: u32, pod: usize, memory_mib: u64) -> &mut Process {
        let process = process(pid, &self.pods[pod], memory_mib);
        self.processes().push(process);
        self.processes().last_mut().unwrap()
    }

    fn processes(&mut self) -> &mut Vec<Process> {
        &mut self.survey.as_mut().unwrap().processes
    }

    fn pass(&mut self, seconds: i64) -> &mut Self {
        for _ in 0..seconds / 5 {
            self.seconds += 5;
            let now = at(self.seconds);
            if let Some(Survey {
                cards, processes, ..
            }) = &mut self.survey
            {
                for (gpu, card) in (0..).zip(cards) {
                    let own = processes.iter().filter(|it| it.gpu == gpu);
                    card.used_memory_mib = own.filter_map(|it| it.memory_mib).sum();
                }
            }
            self.meter.observe(&Sample {
                now,
                pods: &self.pods,
                survey: self.survey.as_ref(),
                busy: self.busy.as_ref(),
                cut: None,
                allocatable: self.allocatable,
            });
            let before = self.status.clone();
            self.meter.report(&mut self.status, now);
            if self.status != before {
                self.meter.reported(now);
                self.writes += 1;
            }
        }
        self
    }

    fn of(&self, pod: usize) -> &PodUse {
        &self.status.pods[pod]
    }
}

#[test]
fn two_processes_that_overrun_together_are_reported_at_once_and_the_neighbour_is_not() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 5000);
    lab.start(2, BOB, 7680);
    assert_eq!(lab.pass(10).of(ADA).seat_memory_mib, Some(7680));
    lab.start(3, ADA, 2681);
    lab.pass(10);
    assert_eq!(
        lab.of(ADA).over_memory_since.as_ref().map(|since| since.0),
        Some(at(15))
    );
    assert_eq!(lab.of(BOB).over_memory_since, None);

    lab.processes().pop();
    assert_eq!(lab.pass(5).of(ADA).over_memory_since, None);
    assert_eq!(lab.of(ADA).peak_memory_mib, Some(7681));
}

#[test]
fn an_overrun_that_can_no_longer_be_seen_is_withdrawn() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 9000);
    assert!(lab.pass(5).of(ADA).over_memory_since.is_some());
    lab.survey = None;
    assert_eq!(lab.pass(5).of(ADA).over_memory_since, None);
}

#[test]
fn a_seat_is_a_slice_under_mig_and_grows_with_the_gpus_asked_for() {
    let mut lab = Lab::new();
    let slice = Slice {
        profile: "1g.10gb".into(),
        memory_mib: 9728,
    };
    lab.survey = Some(survey(Card {
        mig: Mig::On(vec![slice; 7]),
        ..a100()
    }));
    (lab.allocatable, lab.pods[BOB].seats) = (7, 2);
    lab.pass(5);
    assert_eq!(
        (lab.of(ADA).seat_memory_mib, lab.of(BOB).seat_memory_mib),
        (Some(9728), Some(19_456))
    );
}

#[test]
fn holding_memory_is_not_activity_and_an_idle_notebook_causes_no_writes() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 4000);
    assert_eq!(lab.pass(60).of(ADA).idle_since, None);
    assert_eq!(
        lab.pass(5).of(ADA).idle_since.as_ref().map(|since| since.0),
        Some(at(5))
    );
    assert_eq!(lab.pass(3600).writes, 2);

    lab.busy = Some([1].into());
    assert_eq!(lab.pass(5).of(ADA).idle_since, None);
    assert_eq!(
        (lab.of(ADA).busy_seconds, lab.of(ADA).measured_seconds),
        (5, 3665)
    );
}

#[test]
fn a_warning_that_runs_out_is_answered_with_one_fresh_report() {
    let mut lab = Lab::new();
    lab.pods[ADA].evict_at = Some(at(118));
    assert_eq!(lab.pass(115).of(ADA).confirmed_at, None);
    let writes = lab.writes;
    assert_eq!(lab.pass(600).of(ADA).confirmed_at, Some(stamp(at(120))));
    assert_eq!((lab.writes, &lab.of(BOB).confirmed_at), (writes + 1, &None));
}

#[test]
fn a_student_at_work_is_reported_once_a_minute() {
    let mut lab = Lab::new();
    lab.pods.pop();
    lab.start(1, ADA, 4000);
    for _ in 0..30 {
        lab.busy = Some([1].into());
        lab.pass(5).busy = Some([].into());
        lab.pass(15);
    }
    assert_eq!(lab.writes, 10);
}

#[test]
fn a_departed_pods_last_figures_are_written_at_once_and_kept_two_minutes() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 4000);
    lab.busy = Some([1].into());
    lab.pass(35).pods.clear();
    lab.processes().clear();
    assert_eq!(
        (
            lab.pass(5).of(ADA).busy_seconds,
            lab.of(BOB).measured_seconds
        ),
        (30, 30)
    );
    assert_eq!(lab.pass(115).status.pods.len(), 2);
    assert_eq!(lab.pass(5).status.pods, []);
}

#[test]
fn unknown_is_never_idle() {
    type Blindfold = fn(&mut Lab);
    let blindfolds: [(&str, Blindfold); 7] = [
        ("no driver", |lab| (lab.survey, lab.busy) = (None, None)),
        ("no utilisation", |lab| lab.busy = None),
        ("MIG", |lab| {
            lab.survey.as_mut().unwrap().cards[0].mig = Mig::On(Vec::new());
        }),
        ("MPS", |lab| lab.processes()[0].mps_client = true),
        ("no owner", |lab| lab.processes()[0].cgroup = None),
        ("no list", |lab| {
            lab.survey.as_mut().unwrap().blind_spot = Some("no permission".into());
        }),
        ("work by a process that came and went", |lab| {
            lab.busy = Some([99].into());
        }),
    ];
    for (name, blindfold) in blindfolds {
        let mut lab = Lab::new();
        lab.start(1, ADA, 4000);
        blindfold(&mut lab);
        let ada = lab.pass(600).of(ADA);
        assert_eq!(
            (&ada.idle_since, ada.measured_seconds),
            (&None, 0),
            "{name}"
        );
    }
}

#[test]
fn under_mps_a_pod_with_no_process_is_idle_but_not_measured() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 4000).mps_client = true;
    let bob = lab.pass(120).of(BOB);
    assert_eq!((bob.idle_since.is_some(), bob.measured_seconds), (true, 0));
}

#[test]
fn an_mps_server_that_outlives_its_clients_hides_idleness_only_while_it_works() {
    for (busy, is_idle) in [
        (Some([].into()), true),
        (Some([9].into()), false),
        (None, false),
    ] {
        let mut lab = Lab::new();
        lab.start(9, BOB, 30).command = Some("nvidia-cuda-mps".into());
        lab.busy = busy;
        assert_eq!(lab.pass(120).of(ADA).idle_since.is_some(), is_idle);
    }
}

#[test]
fn memory_that_the_driver_withholds_is_not_a_peak_of_zero() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 0).memory_mib = None;
    assert_eq!(
        (
            lab.pass(5).of(ADA).peak_memory_mib,
            lab.of(BOB).peak_memory_mib
        ),
        (None, Some(0))
    );
}

#[test]
fn a_restart_keeps_the_totals_and_the_overrun_but_not_the_idleness() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 9000);
    let before = lab.pass(65).of(ADA).clone();
    assert!(before.idle_since.is_some());
    lab.meter = Meter::new(Timings::default());
    lab.meter.resume(&lab.status.pods);
    assert_eq!(
        lab.pass(5).of(ADA),
        &PodUse {
            idle_since: None,
            ..before
        }
    );
}

#[test]
fn a_process_without_a_seat_is_reported_but_not_the_mps_server() {
    let mut lab = Lab::new();
    lab.pods[BOB].seats = 0;
    lab.start(1, ADA, 100);
    lab.start(2, BOB, 100);
    lab.start(3, BOB, 100).command = Some("nvidia-cuda-mps".into());
    lab.start(4, BOB, 100).cgroup = Some("0::/user.slice/session-3.scope".into());
    assert_eq!(lab.pass(5).status.stray_processes, []);
    let strays: Vec<_> = (lab.pass(5).status.stray_processes.iter())
        .map(|stray| (stray.pid, stray.pod.as_deref()))
        .collect();
    assert_eq!(strays, [(2, Some("vision/bob")), (4, None)]);
}

/// Four students with limits of 5,120 MiB, each with one process unless it holds 0.
fn crowding_at(lab: &mut Lab, held: [u64; 4]) -> Vec<usize> {
    lab.pods = ['a', 'b', 'c', 'd'].map(|it| student("pod", it)).into();
    lab.processes().clear();
    for (pod, pid) in (0..4).zip(1..) {
        lab.pods[pod].memory_limit_mib = Some(5120);
        if held[pod] > 0 {
            lab.start(pid, pod, held[pod]);
        }
    }
    lab.pass(5);
    (0..4).filter(|it| lab.of(*it).crowding).collect()
}

#[test]
fn only_the_furthest_over_crowds_and_only_on_a_nearly_full_card_with_a_neighbour_that_is_within() {
    // Nine tenths of the card are 13,824 MiB.
    for (held, expected) in [
        ([5120, 5120, 5000, 100], &[][..]),
        ([5200, 5000, 4000, 0], &[]),
        ([9000, 2000, 2000, 823], &[]),
        ([9000, 2000, 2000, 824], &[0]),
        ([5500, 7000, 2000, 0], &[1]),
        ([15_000, 0, 0, 0], &[0]),
    ] {
        assert_eq!(crowding_at(&mut Lab::new(), held), expected, "{held:?}");
    }
    let mut both_over = Lab::new();
    both_over.allocatable = 4;
    both_over.start(1, ADA, 8000);
    both_over.start(2, BOB, 7000);
    assert!(
        both_over
            .pass(5)
            .status
            .pods
            .iter()
            .all(|it| it.over_memory_since.is_some() && !it.crowding)
    );
}

#[test]
fn a_pod_is_blamed_only_for_its_own_card() {
    let mut lab = Lab::new();
    lab.survey.as_mut().unwrap().cards.push(t4());
    lab.allocatable = 4;
    lab.start(1, ADA, 15_000);
    assert!(!lab.pass(5).of(ADA).crowding);
    lab.start(2, BOB, 100).gpu = 1;
    assert!(!lab.pass(5).of(ADA).crowding);
    lab.processes()[1].gpu = 0;
    assert!(lab.pass(5).of(ADA).crowding);
}

#[test]
fn the_blame_moves_only_to_a_pod_that_is_clearly_further_over() {
    let mut lab = Lab::new();
    let blamed = [[7000, 6900], [6900, 7000], [6000, 8000]]
        .map(|[a, b]| crowding_at(&mut lab, [a, b, 500, 0]));
    assert_eq!(blamed, [[0], [0], [1]]);
}

#[test]
fn a_limit_that_was_passed_once_is_known_not_to_hold() {
    let mut lab = Lab::new();
    crowding_at(&mut lab, [5377, 5376, 0, 0]);
    crowding_at(&mut lab, [100, 100, 0, 0]);
    assert_eq!(
        [ADA, BOB].map(|it| lab.of(it).limit_not_enforced),
        [true, false]
    );
}

#[test]
fn a_short_peak_is_in_the_next_report_and_not_in_the_one_after() {
    let mut lab = Lab::new();
    lab.start(1, ADA, 500);
    lab.pass(5).start(2, ADA, 3000);
    lab.pass(5).processes().pop();
    let recent = [55, 60].map(|it| lab.pass(it).of(ADA).recent_memory_mib);
    assert_eq!(recent, [Some(3584), Some(512)]);
}
