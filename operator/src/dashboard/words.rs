//! Numbers and sentences, as the pages write them.

use jiff::Timestamp;
use schoolbell_planner::{Unpaid, Wait};

/// With two decimals, or four for what would else read as nothing.
pub fn number(value: f64) -> String {
    let size = value.abs();
    let decimals = if (0.000_05..0.01).contains(&size) {
        4
    } else {
        2
    };
    let mut text = format!("{size:.decimals$}");
    let whole_digits = text.len().saturating_sub(decimals + 1);
    for at in (1..whole_digits)
        .rev()
        .filter(|at| (whole_digits - at) % 3 == 0)
    {
        text.insert(at, ',');
    }
    if value <= -0.000_05 {
        format!("−{text}")
    } else {
        text
    }
}

pub fn money(amount: f64, currency: &str) -> String {
    let gap = if currency.ends_with(char::is_alphabetic) {
        "\u{a0}"
    } else {
        ""
    };
    format!("{currency}{gap}{}", number(amount))
}

pub fn count(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Rewrites each RFC 3339 time in `text`.
pub fn with_times(text: &str, write: impl Fn(Timestamp) -> String) -> String {
    let rewrite = |word: &str| {
        let bare = word.trim_end_matches(['.', ',', ';', ':', ')']);
        bare.parse().map_or_else(
            |_| word.to_owned(),
            |time| write(time) + &word[bare.len()..],
        )
    };
    text.split(' ').map(rewrite).collect::<Vec<_>>().join(" ")
}

/// A shortfall can name a pod that is in the way, and JupyterHub names pods after their users. It
/// comes here as text, from a course's status.
pub fn without_pod(text: &str) -> String {
    let Some((start, rest)) = text.split_once(", such as ") else {
        return text.to_owned();
    };
    let (example, rest) = rest.split_at(rest.find([' ', ',']).unwrap_or(rest.len()));
    match rest.strip_prefix(',') {
        _ if !example.contains('/') => text.to_owned(),
        Some(rest) => format!("{start}{rest}"),
        None => format!("{start}, such as one{rest}"),
    }
}

/// The reason for a wait, less the names that may be a person's.
pub fn nameless(wait: &Wait) -> String {
    match wait {
        Wait::Unpaid(
            unpaid @ Unpaid {
                user: Some(user), ..
            },
        ) => unpaid
            .to_string()
            .replacen(&format!("user {user:?}"), "its user", 1),
        Wait::VolumeNotReady { claim } => (wait.to_string()).replacen(
            &format!("PersistentVolumeClaim \"{claim}\""),
            "Its volume claim",
            1,
        ),
        Wait::GroupIncomplete { group, .. } => {
            (wait.to_string()).replacen(&format!("Group \"{group}\""), "Its group", 1)
        }
        Wait::PatchRefused { .. } => {
            "Schoolbell cannot record a seat on this pod. Its events say why.".into()
        }
        _ => wait.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use schoolbell_planner::{Lack, ObjectName, Shortfall};

    use super::*;

    #[test]
    fn numbers_are_grouped_and_small_ones_show() {
        assert_eq!(
            [0.0, 0.0012, 0.5, 999.999, 1_234_567.891, -12.0, -0.000_001].map(number),
            [
                "0.00",
                "0.0012",
                "0.50",
                "1,000.00",
                "1,234,567.89",
                "−12.00",
                "0.00"
            ]
        );
        assert_eq!(
            ["", "$", "CHF"].map(|it| money(2.0, it)),
            ["2.00", "$2.00", "CHF\u{a0}2.00"]
        );
    }

    #[test]
    fn times_in_a_sentence_are_rewritten_and_dates_are_not() {
        let text = "From 2027-01-11T18:00:00Z to 2027-01-11T19:30:00Z. It renews on 2027-02-01.";
        assert_eq!(
            with_times(text, |time| time.strftime("%H:%M").to_string()),
            "From 18:00 to 19:30. It renews on 2027-02-01."
        );
    }

    #[test]
    fn no_reason_names_a_person() {
        let unpaid = Unpaid {
            budget: "cs231".into(),
            user: Some("Ada \"L\"".into()),
            lack: Lack::Seats { limit: 1, asked: 1 },
            renews: None,
        };
        let cause = Shortfall::SeatsStillTaken {
            pod: ObjectName::new("vision", "jupyter-Ada"),
            node: "t4-1".into(),
        };
        for wait in [
            Wait::Unpaid(unpaid),
            Wait::VolumeNotReady {
                claim: "claim-Ada".into(),
            },
            Wait::GroupIncomplete {
                group: "Ada-run".into(),
                present: 1,
                size: 2,
            },
            Wait::NoSeat {
                position: 1,
                cause,
                expected: None,
            },
            Wait::NoSeat {
                position: 1,
                cause: Shortfall::ContractsRunning {
                    until: Timestamp::UNIX_EPOCH,
                    after_no_shows: false,
                    notebook: Some(ObjectName::new("vision", "jupyter-Ada")),
                },
                expected: None,
            },
        ] {
            assert!(wait.to_string().contains("Ada"));
            let said = without_pod(&nameless(&wait));
            assert!(!said.contains("Ada") && said.ends_with('.'), "{said}");
        }
    }
}
