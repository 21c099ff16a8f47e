//! The operator's own certificates. Each signs itself, so there is no authority's key to guard.
//!
//! Each is trusted for one turn before it is served and for one turn after. So no API server and no
//! replica has to learn of a rotation at any given moment.

use std::{collections::BTreeSet, time::SystemTime};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::Secret;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use serde_json::{Value, json};

use super::pair::Pair;

/// One as the next, one being served, and two in which the operator may be down.
const TURNS_VALID: i32 = 4;
/// How far behind ours an API server's clock may be.
const SKEW: SignedDuration = SignedDuration::from_hours(24);

pub(super) struct Keyring {
    /// The chain alone, or nothing.
    previous: String,
    pub current: Pair,
    next: Pair,
    /// The hosts that they are for, parted by commas.
    hosts: String,
}

impl Keyring {
    /// `None` unless the Secret holds a whole one.
    pub fn of(secret: &Secret) -> Option<Self> {
        let bytes = |key: &str| Some(secret.data.as_ref()?.get(key)?.0.as_slice());
        let text = |key| String::from_utf8_lossy(bytes(key).unwrap_or_default()).into_owned();
        Some(Self {
            previous: text("previous.crt"),
            current: Pair::read(bytes("tls.crt")?, bytes("tls.key")?).ok()?,
            next: Pair::read(bytes("next.crt")?, bytes("next.key")?).ok()?,
            hosts: text("hosts"),
        })
    }

    /// As a Secret's `data`.
    pub fn to_data(&self) -> Value {
        let bytes = |text: &str| k8s_openapi::ByteString(text.into());
        json!({
            "previous.crt": bytes(&self.previous),
            "tls.crt": bytes(&self.current.chain),
            "tls.key": bytes(&self.current.key),
            "next.crt": bytes(&self.next.chain),
            "next.key": bytes(&self.next.key),
            "hosts": bytes(&self.hosts),
        })
    }

    /// What the API server is to trust.
    pub fn bundle(&self) -> String {
        [&*self.previous, &self.current.chain, &self.next.chain].concat()
    }

    pub fn rotation_due(&self, turn: SignedDuration) -> Timestamp {
        self.next.expiry - turn * (TURNS_VALID - 1)
    }

    /// The keyring that should be in use now.
    pub fn brought_up_to_date(
        stored: Option<Self>,
        hosts: &BTreeSet<String>,
        turn: SignedDuration,
        now: Timestamp,
    ) -> Result<Self> {
        let issue = || issue(hosts, now - SKEW, now.checked_add(turn * TURNS_VALID)?);
        let hosts = hosts.iter().cloned().collect::<Vec<_>>().join(",");
        let (previous, current) = match stored {
            Some(it) if it.hosts != hosts => (it.current.chain, issue()?),
            Some(it) if now < it.rotation_due(turn) => return Ok(it),
            Some(it) if now + turn < it.next.expiry => (it.current.chain, it.next),
            Some(it) => (it.current.chain, issue()?),
            None => (String::new(), issue()?),
        };
        Ok(Self {
            previous,
            current,
            next: issue()?,
            hosts,
        })
    }
}

fn issue(hosts: &BTreeSet<String>, from: Timestamp, until: Timestamp) -> Result<Pair> {
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::new(hosts.iter().cloned().collect::<Vec<_>>())?;
    let name = format!("Schoolbell webhook, until {until:.0}");
    params.distinguished_name.push(DnType::CommonName, name);
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    params.not_before = SystemTime::from(from).into();
    params.not_after = SystemTime::from(until).into();
    let chain = params.self_signed(&key)?.pem();
    Pair::read(chain.as_bytes(), key.serialize_pem().as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TURN: SignedDuration = SignedDuration::from_hours(90 * 24);

    fn day(number: i64) -> Timestamp {
        Timestamp::from_second(1_800_000_000 + number * 86_400).unwrap()
    }

    /// By way of a Secret, as each replica gets it.
    fn on(number: i64, stored: Option<&Keyring>, host: &str) -> Keyring {
        #[expect(deprecated, reason = "ring is the workspace's one TLS provider")]
        rustls::crypto::ring::default_provider()
            .install_default()
            .ok();
        let secret = json!({"data": stored.map(Keyring::to_data)});
        let stored = Keyring::of(&serde_json::from_value(secret).unwrap());
        Keyring::brought_up_to_date(stored, &[host.to_owned()].into(), TURN, day(number)).unwrap()
    }

    #[test]
    fn either_side_of_a_rotation_trusts_what_the_other_serves() {
        let mut keyring = on(0, None, "webhook.example");
        for rotation in [90, 180, 270, 360, 450] {
            let early = on(rotation - 1, Some(&keyring), "webhook.example");
            assert_eq!(early.to_data(), keyring.to_data());
            let rotated = on(rotation, Some(&keyring), "webhook.example");
            assert_ne!(rotated.current.chain, keyring.current.chain);
            assert!(keyring.bundle().contains(&rotated.current.chain));
            assert!(rotated.bundle().contains(&keyring.current.chain));
            assert_eq!(rotated.current.expiry, day(rotation + 270));
            keyring = rotated;
        }
    }

    #[test]
    fn a_long_outage_or_a_new_host_gets_a_certificate_that_works() {
        let old = on(0, None, "webhook.example");
        assert_eq!(
            on(400, Some(&old), "webhook.example").current.expiry,
            day(760)
        );
        let moved = on(1, Some(&old), "127.0.0.1");
        assert!(!old.bundle().contains(&moved.current.chain));
    }
}
