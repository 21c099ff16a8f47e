//! Values that people type: durations, clock times, dates, zones and amounts.
//!
//! Each keeps the text as written, so that no stored object can fail to load, and carries a rule
//! that says how to write it.

use std::borrow::Cow;

use jiff::{SignedDuration, civil};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::quantity;

pub(crate) const SEATS_RULE: &str = "self >= 1 && self <= 5000";
pub(crate) const SEATS_MESSAGE: &str =
    "must be from 1 to 5000; to pause a course, set spec.suspend to true";

const DURATION: &str = "self.matches('^(0|([0-9]{1,5}[dhms]){1,4})$')";

macro_rules! scalar {
    ($(#[$doc:meta])* $name:ident($inner:ty), $schema:expr) => {
        $(#[$doc])*
        #[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq)]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                $schema
            }
        }
    };
}

fn text(max_length: u32, rule: &str, message: &str) -> Schema {
    json_schema!({"type": "string", "maxLength": max_length, "x-kubernetes-validations": [{"rule": rule, "message": message}]})
}

scalar! {
    /// Such as `90s`, `1h30m` or `7d`.
    Duration(String),
    text(24, DURATION, "must be a duration in whole units, such as 90s, 30m, 1h30m or 7d")
}

scalar! {
    /// A [`Duration`] above zero.
    Period(String),
    text(24, &format!("{DURATION} && self.matches('[1-9]')"), "must be a duration above zero in whole units, such as 90s, 30m, 1h30m or 7d")
}

scalar! {
    /// A [`Duration`], or `Never`.
    DurationOrNever(String),
    text(24, &format!("self == 'Never' || {DURATION}"), "must be Never, or a duration such as 20m or 1h30m")
}

scalar! {
    /// Such as `9:00`, `09:00` or `09:00:30`.
    ClockTime(String),
    text(16, "self.matches('^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00(:00)?)$')", "must be a time on the 24-hour clock, such as 9:00, 14:30 or 14:30:15")
}

scalar! {
    /// Such as `2027-01-11`. kustomize rewrites an unquoted one to end in `T00:00:00Z`.
    Day(String),
    text(
        20,
        "self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])(T00:00:00Z)?$') && !self.matches('-(02-3|(0[469]|11)-31)')",
        "must be a date of the calendar, written year-month-day, such as 2027-01-11",
    )
}

scalar! {
    /// An IANA name. The API server looks it up; a name that it lacks fails the rule.
    ZoneName(String),
    text(
        64,
        "self.matches('^[A-Za-z][A-Za-z0-9_+/-]*$') && self != 'Local' && timestamp('2027-01-01T00:00:00Z').getHours(self) >= 0",
        "must be an IANA time zone, such as America/Los_Angeles, Europe/Lisbon or UTC",
    )
}

scalar! {
    /// Cores: `2`, `0.5` or `500m`. It has no type, as int-or-string would refuse the second.
    Cpu(Value),
    json_schema!({"x-kubernetes-preserve-unknown-fields": true, "minimum": 0, "pattern": "^[0-9]*[.]?[0-9]+m?$"})
}

scalar! {
    /// Bytes: `4Gi`, `512Mi`, `4G`.
    Memory(Value),
    json_schema!({
        "x-kubernetes-int-or-string": true,
        "maxLength": 32,
        "x-kubernetes-validations": [json!({
            "rule": "string(self).matches('^[0-9]*[.]?[0-9]+([KMGTP]i|[kMGTP])?$')",
            "message": "must be an amount of memory, such as 512Mi or 4Gi",
        })],
    })
}

impl Duration {
    /// To the second, with no sign.
    pub fn of(duration: SignedDuration) -> Self {
        let seconds = duration.as_secs().unsigned_abs();
        let counts = [
            seconds / 86_400,
            seconds / 3_600 % 24,
            seconds / 60 % 60,
            seconds % 60,
        ];
        let parts: Vec<String> = (counts.into_iter().zip(["d", "h", "m", "s"]))
            .filter(|(count, unit)| *count > 0 || (seconds == 0 && *unit == "s"))
            .map(|(count, unit)| format!("{count}{unit}"))
            .collect();
        Self(parts.concat())
    }

    pub fn read(&self) -> Option<SignedDuration> {
        read_duration(&self.0)
    }
}

impl Period {
    pub fn read(&self) -> Option<SignedDuration> {
        read_duration(&self.0).filter(SignedDuration::is_positive)
    }
}

impl DurationOrNever {
    pub fn read(&self) -> Option<schoolbell_timetable::NoShow> {
        use schoolbell_timetable::NoShow;
        if self.0 == "Never" {
            Some(NoShow::Never)
        } else {
            read_duration(&self.0).map(NoShow::After)
        }
    }
}

fn read_duration(text: &str) -> Option<SignedDuration> {
    if text == "0" {
        return Some(SignedDuration::ZERO);
    }
    let parts = text
        .split_inclusive(|c: char| !c.is_ascii_digit())
        .map(|part| {
            let (count, unit) = part
                .split_at_checked(part.len() - 1)
                .filter(|(count, _)| count.len() <= 5)?;
            let (_, seconds) = [("d", 86_400), ("h", 3_600), ("m", 60), ("s", 1)]
                .into_iter()
                .find(|(name, _)| *name == unit)?;
            Some(count.parse::<i64>().ok()? * seconds)
        });
    parts
        .sum::<Option<i64>>()
        .filter(|_| (1..=24).contains(&text.len()))
        .map(SignedDuration::from_secs)
}

impl ClockTime {
    /// `24:00` is midnight, which as an end means the next day's.
    pub fn read(&self) -> Option<civil::Time> {
        let parts: Vec<i8> = self
            .0
            .split(':')
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        match parts[..] {
            [24, 0] | [24, 0, 0] => Some(civil::Time::midnight()),
            [hour, minute] => civil::Time::new(hour, minute, 0, 0).ok(),
            [hour, minute, second] => civil::Time::new(hour, minute, second, 0).ok(),
            _ => None,
        }
    }
}

impl Day {
    pub fn read(&self) -> Option<civil::Date> {
        self.0
            .strip_suffix("T00:00:00Z")
            .unwrap_or(&self.0)
            .parse()
            .ok()
    }
}

impl Cpu {
    pub fn millis(&self) -> Option<u64> {
        quantity::millis(&written(&self.0))
    }
}

impl Memory {
    pub fn bytes(&self) -> Option<u64> {
        quantity::units(&written(&self.0))
    }
}

fn written(amount: &Value) -> String {
    amount
        .as_str()
        .map_or_else(|| amount.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use jiff::civil::{date, time};

    use super::*;

    #[test]
    fn durations() {
        let seconds = |text| {
            Duration::from(text)
                .read()
                .map(|duration| duration.as_secs())
        };
        assert_eq!(
            ["90s", "30m", "1h30m", "7d", "0"].map(seconds),
            [90, 1800, 5400, 604_800, 0].map(Some)
        );
        assert_eq!(
            ["", "30", "1.5h", "m", "10 m", "5µ", "999999d"].map(seconds),
            [None; 7]
        );
        assert_eq!(Period::from("0s").read(), None);
    }

    #[test]
    fn durations_are_written_as_people_type_them() {
        for text in ["0s", "59s", "4m10s", "30m", "1h5s", "7d2h"] {
            let written = Duration::from(text).read().map(Duration::of);
            assert_eq!(written, Some(text.into()));
        }
    }

    #[test]
    fn clock_times() {
        let read = |text| ClockTime::from(text).read();
        assert_eq!(
            ["9:00", "09:00", "09:00:30", "24:00"].map(read),
            [
                time(9, 0, 0, 0),
                time(9, 0, 0, 0),
                time(9, 0, 30, 0),
                time(0, 0, 0, 0)
            ]
            .map(Some)
        );
        assert_eq!(["9", "25:00", "9am"].map(read), [None; 3]);
    }

    #[test]
    fn dates_survive_kustomize() {
        assert_eq!(
            Day::from("2027-01-11T00:00:00Z").read(),
            Some(date(2027, 1, 11))
        );
        assert_eq!(Day::from("2027-02-29").read(), None);
    }

    #[test]
    fn amounts_may_be_numbers_or_text() {
        assert_eq!(
            [json!(0.5), json!("0.5"), json!("500m")].map(|cpu| Cpu(cpu).millis()),
            [Some(500); 3]
        );
        assert_eq!(Memory(json!(1024)).bytes(), Memory::from("1Ki").bytes());
    }
}
