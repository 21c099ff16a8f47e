//! Which GPUs can be cut which way.

use super::{Cut, Name, card_name::CardName};

const GIB: u64 = 1 << 30;

/// The GPUs of one node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gpus {
    /// As NVML or the pool spells it: `NVIDIA A100-SXM4-80GB`, `A100-80GB`.
    pub model: Name,
    pub count: u32,
    /// Of one GPU.
    pub memory_bytes: Option<u64>,
    /// Known only from a node's agent, whose word outranks the table here.
    pub mig_capable: Option<bool>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CutError {
    #[error(
        "the {model} has no MIG; use mode TimeSlice or MPS, or add a node group of A100, A30 or H100"
    )]
    NoMig { model: Name },
    #[error("the {model} {}", no_such_slice(profile, offered))]
    UnknownMigProfile {
        model: Name,
        profile: String,
        offered: Vec<&'static str>,
    },
    #[error("the {model} takes at most {limit} MPS clients, not {asked}; lower seatsPerGpu")]
    TooManyMpsClients { model: Name, asked: u32, limit: u32 },
    #[error("the {model} has only {card_mib} MiB; lower gpuMemoryPerSeat, or add larger GPUs")]
    LimitTooLarge { model: Name, card_mib: u64 },
    #[error(
        "the {model} bears only {most} seats of that gpuMemoryPerSeat, as their limits may add up to four times its memory; lower seatsPerGpu or gpuMemoryPerSeat"
    )]
    Oversubscribed { model: Name, most: u64 },
}

type MigTable = &'static [(&'static str, u32)];

const A100_40: MigTable = &[
    ("1g.5gb", 7),
    ("1g.10gb", 4),
    ("2g.10gb", 3),
    ("3g.20gb", 2),
    ("4g.20gb", 1),
    ("7g.40gb", 1),
];
const A100_H100_80: MigTable = &[
    ("1g.10gb", 7),
    ("1g.20gb", 4),
    ("2g.20gb", 3),
    ("3g.40gb", 2),
    ("4g.40gb", 1),
    ("7g.80gb", 1),
];
const H200: MigTable = &[
    ("1g.18gb", 7),
    ("1g.35gb", 4),
    ("2g.35gb", 3),
    ("3g.71gb", 2),
    ("4g.71gb", 1),
    ("7g.141gb", 1),
];
const B200: MigTable = &[
    ("1g.23gb", 7),
    ("1g.45gb", 4),
    ("2g.45gb", 3),
    ("3g.90gb", 2),
    ("4g.90gb", 1),
    ("7g.180gb", 1),
];
const A30: MigTable = &[("1g.6gb", 4), ("2g.12gb", 2), ("4g.24gb", 1)];
const RTX_PRO_6000: MigTable = &[("1g.24gb", 4), ("2g.48gb", 2), ("4g.96gb", 1)];

impl Gpus {
    /// The seats that the node has when it is cut this way.
    pub fn seats(&self, cut: &Cut) -> Result<u32, CutError> {
        let per_gpu = match cut {
            Cut::Whole => 1,
            Cut::TimeSlice(seats) => *seats,
            Cut::Mps(seats) => {
                // The device plugin's limits. The name is read only where it matters.
                let is_old = *seats > 16 && CardName(&self.model).is_before_turing();
                let limit = if is_old { 16 } else { 48 };
                if *seats > limit {
                    return Err(CutError::TooManyMpsClients {
                        model: self.model.clone(),
                        asked: *seats,
                        limit,
                    });
                }
                *seats
            }
            Cut::Mig(profile) => self.mig_slices(profile)?,
        };
        Ok(per_gpu.saturating_mul(self.count))
    }

    /// The GPU memory of one seat, as far as the card's size or the slice's name tells.
    pub fn seat_memory_bytes(&self, cut: &Cut) -> Option<u64> {
        match cut {
            Cut::Whole => self.memory_bytes,
            Cut::TimeSlice(seats) | Cut::Mps(seats) => {
                self.memory_bytes?.checked_div((*seats).into())
            }
            // A slice holds up to a sixth less than its name says: a GB200's 1g.24gb has 20 GiB.
            Cut::Mig(profile) => mig_size(profile).map(|(_, size)| size * GIB * 5 / 6),
        }
    }

    fn mig_slices(&self, profile: &str) -> Result<u32, CutError> {
        let by_name = || !CardName(&self.model).lacks_mig();
        if !self.mig_capable.unwrap_or_else(by_name) {
            return Err(CutError::NoMig {
                model: self.model.clone(),
            });
        }
        let table = self.mig_table();
        let slices = match table {
            Some(table) => table.iter().find(|it| it.0 == profile).map(|it| it.1),
            None => self.estimated_slices(profile),
        };
        let offered = table.unwrap_or_default().iter().map(|(name, _)| *name);
        slices.ok_or_else(|| CutError::UnknownMigProfile {
            model: self.model.clone(),
            profile: profile.to_owned(),
            offered: offered.collect(),
        })
    }

    fn mig_table(&self) -> Option<MigTable> {
        let below = |gib: u64| self.memory_bytes.map(|bytes| bytes < gib * GIB);
        if self.is_any(&["A100", "A800"]) {
            let small = below(60).unwrap_or_else(|| !self.is_any(&["80GB"]));
            Some(if small { A100_40 } else { A100_H100_80 })
        } else if self.is_any(&["H100", "H800"])
            && below(88).unwrap_or_else(|| !self.is_any(&["NVL"]))
        {
            Some(A100_H100_80)
        } else if self.is_any(&["PRO"]) && self.is_any(&["6000"]) {
            Some(RTX_PRO_6000)
        } else {
            [("H200", H200), ("B200", B200), ("A30", A30)]
                .into_iter()
                .find_map(|(model, table)| self.is_any(&[model]).then_some(table))
        }
    }

    /// For a card newer than the table: seven compute slices, as far as the memory goes. Once such
    /// a node is open, its real count is used.
    fn estimated_slices(&self, profile: &str) -> Option<u32> {
        let (compute, gigabytes) = mig_size(profile)?;
        let by_memory = self
            .memory_bytes
            .and_then(|bytes| (bytes / 1_000_000_000).checked_div(gigabytes));
        let slices = 7_u64
            .checked_div(compute)?
            .min(by_memory.unwrap_or(u64::MAX));
        u32::try_from(slices).ok().filter(|slices| *slices > 0)
    }

    fn is_any(&self, words: &[&str]) -> bool {
        self.model
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|part| words.iter().any(|word| part.eq_ignore_ascii_case(word)))
    }
}

/// The two numbers of a name such as `3g.40gb`.
fn mig_size(profile: &str) -> Option<(u64, u64)> {
    let (compute, memory) = profile.strip_suffix("gb")?.split_once("g.")?;
    Some((compute.parse().ok()?, memory.parse::<u32>().ok()?.into()))
}

fn no_such_slice(profile: &str, offered: &[&str]) -> String {
    if offered.is_empty() {
        format!("cannot hold MIG profile {profile}; choose one that `nvidia-smi mig -lgip` lists")
    } else {
        let offered = offered.join(", ");
        format!("has no MIG profile {profile}; set migProfile to one of {offered}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpus(model: &str, gib: u64) -> Gpus {
        Gpus {
            model: model.into(),
            count: 2,
            memory_bytes: Some(gib * GIB),
            mig_capable: None,
        }
    }

    fn mig(profile: &str) -> Cut {
        Cut::Mig(profile.into())
    }

    #[test]
    fn one_mig_name_means_two_things() {
        assert_eq!(
            gpus("NVIDIA A100-SXM4-40GB", 40).seats(&mig("1g.10gb")),
            Ok(8)
        );
        assert_eq!(gpus("A100-80GB", 80).seats(&mig("1g.10gb")), Ok(14));
    }

    #[test]
    fn a_refusal_names_the_card_and_the_way_out() {
        let refusal = |gpus: Gpus, cut| gpus.seats(&cut).unwrap_err().to_string();
        assert!(
            refusal(gpus("Tesla T4", 16), mig("1g.10gb"))
                .starts_with("the Tesla T4 has no MIG; use mode")
        );
        assert!(
            refusal(gpus("A30", 24), mig("1g.10gb")).ends_with("one of 1g.6gb, 2g.12gb, 4g.24gb")
        );
        assert!(
            refusal(gpus("Tesla V100-SXM2-16GB", 16), Cut::Mps(20))
                .contains("at most 16 MPS clients")
        );
        assert_eq!(gpus("T4", 16).seats(&Cut::Mps(48)), Ok(96));
    }

    #[test]
    fn a_slice_that_no_agent_has_measured_is_never_overstated() {
        for (profile, real_mib) in [
            ("1g.18gb", 16_384),
            ("2g.35gb", 33_024),
            ("1g.23gb", 20_992),
            ("1g.24gb", 20_480),
            ("1g.12gb", 10_880),
        ] {
            let bytes = gpus("H200", 141).seat_memory_bytes(&mig(profile)).unwrap();
            assert!(
                (real_mib * 3 / 4..=real_mib).contains(&(bytes >> 20)),
                "{profile}"
            );
        }
    }

    #[test]
    fn workstation_and_gaming_cards_have_no_mig() {
        let has_mig = |model| {
            let seats = gpus(model, 48).seats(&mig("1g.24gb"));
            !matches!(seats, Err(CutError::NoMig { .. }))
        };
        for model in [
            "NVIDIA RTX A4000",
            "A6000",
            "RTX 6000 Ada Generation",
            "Quadro RTX 8000",
            "TITAN RTX",
            "RTX 4090",
            "rtx3090",
            "NVIDIA RTX PRO 4000 Blackwell",
            "L20",
            "T4G",
            "Tesla K80",
            "A10G",
        ] {
            assert!(!has_mig(model), "{model}");
        }
        for model in [
            "NVIDIA RTX PRO 5000 Blackwell",
            "NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition",
            "A30",
            "NVIDIA A800 40GB Active",
            "NVIDIA H20",
            "NVIDIA GB200",
            "NVIDIA PG506-232",
            "GPU",
        ] {
            assert!(has_mig(model), "{model}");
        }
    }

    #[test]
    fn cards_before_turing_take_16_mps_clients() {
        let takes_17 = |model| gpus(model, 12).seats(&Cut::Mps(17)).is_ok();
        for model in [
            "GeForce GTX 1080 Ti",
            "TITAN V",
            "TITAN Xp",
            "Quadro GV100",
            "Quadro P5000",
            "V100S",
        ] {
            assert!(!takes_17(model), "{model}");
        }
        for model in [
            "GeForce GTX 1660",
            "TITAN RTX",
            "Quadro RTX 5000",
            "T4",
            "A100",
        ] {
            assert!(takes_17(model), "{model}");
        }
    }

    #[test]
    fn the_agent_outranks_the_table() {
        let reported = |model, capable| Gpus {
            mig_capable: Some(capable),
            ..gpus(model, 80)
        };
        assert!(reported("A100", false).seats(&mig("1g.10gb")).is_err());
        assert_eq!(reported("A40", true).seats(&mig("3g.40gb")), Ok(4));
    }

    #[test]
    fn a_card_newer_than_the_table_is_estimated() {
        let nvl = gpus("NVIDIA H100 NVL", 94);
        assert_eq!(nvl.seats(&mig("1g.12gb")), Ok(14));
        assert_eq!(nvl.seats(&mig("1g.24gb")), Ok(8));
        assert!(nvl.seats(&mig("7g.180gb")).is_err());
    }
}
