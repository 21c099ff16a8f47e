use super::*;
use crate::driver::{Card, Process, Slice};
use crate::fixtures::{a100, process, student, survey, t4};

/// Gives the same survey for ever, and its XIDs once.
struct Scripted(
    Box<dyn Fn() -> Result<Survey, DriverError> + Send>,
    Vec<Xid>,
);

impl Driver for Scripted {
    fn survey(&mut self) -> Result<Survey, DriverError> {
        self.0()
    }

    fn busy_processes(&mut self) -> Result<Option<BTreeSet<u32>>, DriverError> {
        Ok(None)
    }

    fn take_xids(&mut self) -> Vec<Xid> {
        std::mem::take(&mut self.1)
    }

    fn reset_compute_mode(&mut self) -> Result<(), DriverError> {
        Ok(())
    }

    fn close(&mut self) {}
}

async fn having_read(survey: Survey, codes: &[u64], ignored: &str) -> Gpus {
    let xids = codes.iter().map(|&code| Xid { gpu: 0, code }).collect();
    let driver = Scripted(Box::new(move || Ok(survey.clone())), xids);
    let mut gpus = Gpus::new(driver, ignored.parse().unwrap());
    gpus.read().await;
    gpus
}

#[tokio::test]
async fn only_an_xid_off_the_list_is_a_fault() {
    let fault = async |ignored| having_read(survey(t4()), &[31], ignored).await.fault;
    assert_eq!(fault("13,31").await, None);
    assert!(fault("").await.unwrap().ends_with("XID 31"));
}

#[tokio::test]
async fn the_inventory_has_the_real_size_of_a_slice() {
    let slice = Slice {
        profile: "1g.18gb".into(),
        memory_mib: 16_384,
    };
    let card = Card {
        mig: Mig::On(vec![slice; 7]),
        ..a100()
    };
    let inventory = having_read(survey(card), &[], "").await.inventory();
    assert_eq!(
        inventory.unwrap().slice_memory,
        Some(Quantity("16384Mi".into()))
    );
}

#[tokio::test]
async fn an_mps_server_that_is_full_of_processes_is_named() {
    for (clients, is_full) in [(47, false), (48, true)] {
        let client = |pid| Process {
            mps_client: true,
            ..process(pid, &student("ada", 'a'), 100)
        };
        let mut survey = survey(t4());
        survey.processes = (0..clients).map(client).collect();
        let gpus = having_read(survey, &[], "").await;
        let is_named = gpus
            .trouble()
            .is_some_and(|it| it.contains("Lower seatsPerGpu"));
        assert_eq!(is_named, is_full);
    }
}

#[tokio::test]
async fn a_new_container_is_wanted_at_once_for_a_stale_library_and_in_time_for_a_missing_one() {
    let errors: [(fn() -> DriverError, _); 4] = [
        (|| DriverError::Mismatch, (true, true)),
        (|| DriverError::Absent("no library".into()), (false, true)),
        (|| DriverError::Start("unknown error".into()), (false, true)),
        (|| DriverError::MigHidden, (false, false)),
    ];
    for (error, expected) in errors {
        let driver = Scripted(Box::new(move || Err(error())), Vec::new());
        let mut gpus = Gpus::new(driver, IgnoredXids::default());
        gpus.read().await;
        let ends = |time| gpus.dead_end(time).is_some();
        assert_eq!(
            (ends(Duration::MAX), ends(Duration::ZERO)),
            expected,
            "{}",
            error()
        );
        gpus.close().await;
        assert_eq!(gpus.dead_end(Duration::ZERO), None);
    }
}
