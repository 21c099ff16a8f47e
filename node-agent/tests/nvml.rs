//! The shipped driver and `inspect`, through the real nvml-wrapper, on a library built here.

#![cfg(test)]

mod fake_nvml;

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use fake_nvml::FakeMachine;
use schoolbell_node_agent::driver::{Driver, DriverError, Mig, Slice};
use schoolbell_node_agent::nvml::NvmlDriver;

const POD: &str = "0f6e1c52-9b1d-4c7e-8a55-3d2b7c90e4a1";

fn driver(macros: &str) -> (NvmlDriver, FakeMachine) {
    let machine = FakeMachine::with(macros);
    (NvmlDriver::new(machine.library(), machine.proc()), machine)
}

/// The exit code, standard output and standard error of `inspect`.
fn inspect(library: &Path, proc: &Path) -> (Option<i32>, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_schoolbell-node-agent"))
        .args([
            "inspect".as_ref(),
            "--nvml-library".as_ref(),
            library,
            "--proc".as_ref(),
            proc,
        ])
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code(),
        text(output.stdout),
        text(output.stderr),
    )
}

#[test]
fn inspect_shows_each_gpu_and_whose_its_processes_are() {
    let machine = FakeMachine::with("GPUS=2 PROCESSES=3 BUSY=1");
    machine.add_process(1000, "python", POD);
    machine.add_process(1002, "evil\x1b[2J", POD);
    let expected = format!(
        "NVIDIA driver 580.65.06

GPU 0: Tesla T4, 1000 of 15360 MiB in use
  compute capability 7.5, compute mode default
  MIG: not supported
  process 1000 (python): 500 MiB, busy, pod {POD}
  process 1002 (evil?[2J): 500 MiB, idle, pod {POD}

GPU 1: Tesla T4, 500 of 15360 MiB in use
  compute capability 7.5, compute mode default
  MIG: not supported
  process 1001 (?): 500 MiB, idle, owner unknown
"
    );
    assert_eq!(
        inspect(&machine.library(), &machine.proc()),
        (Some(0), expected, String::new())
    );
}

#[test]
fn inspect_says_whether_a_process_is_held_to_its_limit() {
    let machine = FakeMachine::with("GPUS=1 PROCESSES=4");
    let (limit, library) = (
        "A=b\0CUDA_DEVICE_MEMORY_LIMIT=5120m\0",
        "r-xp /usr/local/vgpu/libvgpu.so\n",
    );
    let cases = [
        (Some((limit, library)), "limited to 5120 MiB"),
        (
            Some((limit, "")),
            "NOT limited, as it has not loaded the library",
        ),
        (
            Some(("A=b\0", library)),
            "NOT limited, as it has lost CUDA_DEVICE_MEMORY_LIMIT",
        ),
        (None, "limit unknown (run this as root)"),
    ];
    for (pid, (readable, expected)) in (1000..).zip(cases) {
        machine.add_process(pid, "python", POD);
        let write =
            |file, text| fs::write(machine.proc().join(format!("{pid}/{file}")), text).unwrap();
        write(
            "mountinfo",
            "/volumes/kubernetes.io~empty-dir/schoolbell-limiter /usr/local/vgpu ro\n",
        );
        if let Some((variables, maps)) = readable {
            write("environ", variables);
            write("maps", maps);
        }
        let (_, report, _) = inspect(&machine.library(), &machine.proc());
        assert!(report.contains(&format!("{POD}, {expected}\n")), "{report}");
    }
}

#[test]
fn inspect_says_in_one_sentence_that_there_is_no_driver() {
    let machine = FakeMachine::with("ON_INIT=DRIVER_NOT_LOADED");
    let missing = machine.proc().join("nothing.so");
    for (library, why) in [
        (
            &machine.library(),
            "its kernel module is not loaded".to_owned(),
        ),
        (
            &missing,
            format!("{} could not be loaded", missing.display()),
        ),
    ] {
        let sentence = format!("error: there is no NVIDIA driver on this machine: {why}\n");
        assert_eq!(
            inspect(library, &machine.proc()),
            (Some(1), String::new(), sentence)
        );
    }
}

/// GKE mounts the driver's folder, and no runtime tells the loader of it.
#[test]
fn the_library_is_found_on_the_loaders_path() {
    let machine = FakeMachine::with("");
    let output = Command::new(env!("CARGO_BIN_EXE_schoolbell-node-agent"))
        .arg("inspect")
        .env("LD_LIBRARY_PATH", machine.library().parent().unwrap())
        .output()
        .unwrap();
    assert!(
        output.stdout.starts_with(b"NVIDIA driver 580.65.06"),
        "{output:?}"
    );
}

#[test]
fn a_library_of_another_version_than_the_driver_is_told_apart() {
    let (mut driver, _machine) = driver("ON_INIT=LIB_RM_VERSION_MISMATCH");
    assert!(matches!(driver.survey(), Err(DriverError::Mismatch)));
}

#[test]
fn mig_that_the_container_may_not_read_names_the_charts_value() {
    let (mut driver, _machine) = driver("MIG=MIG_ON MIG_MONITOR=0");
    let error = driver.survey().unwrap_err().to_string();
    assert!(error.contains("agent.privileged"), "{error}");
}

#[test]
fn an_mps_server_whose_clients_cannot_be_listed_is_a_blind_spot() {
    let (mut driver, machine) = driver("MPS=1 PROCESSES=2 ON_LIST_MPS=FUNCTION_NOT_FOUND");
    assert_eq!(driver.survey().unwrap().blind_spot, None);
    machine.add_process(900, "nvidia-cuda-mps", POD);
    assert!(driver.survey().unwrap().blind_spot.unwrap().contains("MPS"));
}

#[test]
fn no_samples_means_that_nothing_ran() {
    let (mut driver, _machine) = driver("PROCESSES=2");
    assert_eq!(driver.busy_processes().unwrap(), Some(BTreeSet::new()));
}

#[test]
fn under_mig_slices_are_counted_and_activity_is_unknown() {
    let (mut driver, machine) = driver("MIG=MIG_ON PROCESSES=1 BUSY=1");
    let slice = Slice {
        profile: "2g.20gb".into(),
        memory_mib: 19_968,
    };
    assert_eq!(
        driver.survey().unwrap().cards[0].mig,
        Mig::On(vec![slice; 3])
    );
    assert_eq!(driver.busy_processes().unwrap(), None);
    let (_, report, _) = inspect(&machine.library(), &machine.proc());
    assert!(report.contains("MIG: 3 x 2g.20gb (19968 MiB)"), "{report}");
    assert!(report.contains("500 MiB, activity unknown"), "{report}");
}

#[test]
fn mig_mode_that_a_busy_gpu_left_pending_is_off() {
    let (mut driver, _machine) = driver("MIG=MIG_PENDING PROCESSES=1");
    assert_eq!(driver.survey().unwrap().cards[0].mig, Mig::Off);
}

#[test]
fn mps_clients_are_listed_even_as_one_arrives() {
    let (mut driver, _machine) = driver("MPS=1 PROCESSES=2 BUSY=1");
    let survey = driver.survey().unwrap();
    let listed: Vec<_> = survey
        .processes
        .iter()
        .map(|p| (p.pid, p.mps_client))
        .collect();
    assert_eq!(listed, [(900, false), (1000, true), (1001, true)]);
    assert!(survey.cards[0].exclusive_process);

    driver.reset_compute_mode().unwrap();
    assert!(!driver.survey().unwrap().cards[0].exclusive_process);
}

#[test]
fn a_busy_gpu_that_refuses_a_new_compute_mode_is_an_error() {
    let (mut driver, _machine) = driver("MPS=1 PROCESSES=2 ON_SET_MODE=IN_USE");
    let error = driver.reset_compute_mode().unwrap_err();
    assert_eq!(
        error.to_string(),
        "the NVIDIA driver could not reset the compute mode"
    );
}

#[test]
fn what_the_driver_withholds_is_unknown_and_not_zero() {
    let (mut hiding, _machine) = driver("PROCESSES=1 HIDE_MEMORY=1");
    assert_eq!(hiding.survey().unwrap().processes[0].memory_mib, None);

    let (mut refusing, _machine) = driver("PROCESSES=1 ON_LIST=NO_PERMISSION");
    let blind_spot = refusing.survey().unwrap().blind_spot.unwrap();
    assert!(
        blind_spot.starts_with("the processes of GPU 0 cannot be listed"),
        "{blind_spot}"
    );
}

#[test]
fn without_the_hosts_pid_namespace_no_process_is_put_down_to_a_pod() {
    let (mut driver, machine) = driver("PROCESSES=1");
    machine.add_process(1000, "python", POD);
    let namespace = machine.proc().join("self/ns/pid");
    fs::remove_file(&namespace).unwrap();
    std::os::unix::fs::symlink("pid:[4026532711]", namespace).unwrap();
    let survey = driver.survey().unwrap();
    assert!(survey.blind_spot.unwrap().contains("hostPID"));
    assert_eq!(survey.processes[0].cgroup, None);
}

#[test]
fn a_gpu_that_has_fallen_off_the_bus_is_named() {
    let (mut driver, _machine) = driver("GPUS=4 LOST_GPU=2");
    assert!(matches!(driver.survey(), Err(DriverError::Lost { gpu: 2 })));
}

#[test]
fn xids_arrive_with_their_gpu() {
    let (mut driver, _machine) = driver("GPUS=2 XIDS=31,79,999");
    driver.survey().unwrap();
    let (mut xids, give_up) = (Vec::new(), Instant::now() + Duration::from_mins(1));
    while xids.len() < 3 && Instant::now() < give_up {
        thread::sleep(Duration::from_millis(10));
        xids.extend(driver.take_xids().iter().map(|xid| (xid.gpu, xid.code)));
    }
    assert_eq!(xids, [(1, 31), (1, 79), (1, 999)]);
}

#[cfg(target_os = "linux")]
#[test]
fn closing_lets_go_of_the_library_and_the_next_call_opens_it_again() {
    let (mut driver, machine) = driver("");
    let library = machine.library();
    let is_loaded =
        || (fs::read_to_string("/proc/self/maps").unwrap()).contains(library.to_str().unwrap());
    let before = driver.survey().unwrap();
    assert!(is_loaded());
    driver.close();
    assert!(!is_loaded());
    assert_eq!(driver.survey().unwrap(), before);
}
