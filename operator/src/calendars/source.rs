//! Where calendars come from. Each source is read by one task, however many courses share it.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::pin::pin;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use schoolbell_crds::calendar::file_in;
use schoolbell_text::decode;
use schoolbell_timetable::Calendar;
use tokio::sync::{Notify, Semaphore, watch};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::address::Address;
use super::error::ReadError;
use super::fetch::{Fetched, Fetcher};
use super::limits::{API_DEADLINE, off_thread};
use crate::clock;

/// Bounds the memory that bodies take while they arrive.
const FETCHES_AT_ONCE: usize = 16;
const FIRST_RETRY: Duration = Duration::from_secs(10);
/// No number of requests to refresh makes a feed be fetched more often than this.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// Secrets cannot be watched without the right to list them.
const SECRET_POLL: Duration = Duration::from_mins(1);

/// A key of a ConfigMap or a Secret.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct KeyOf {
    pub namespace: String,
    pub name: String,
    pub key: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// `None` for a link that is no address.
    Feed(Option<Address>),
    Secret(KeyOf),
    ConfigMap(KeyOf),
}

/// The outcome of the latest attempt to read a source.
#[derive(Debug, Clone)]
pub struct Reading {
    pub at: Timestamp,
    pub calendar: Result<Arc<Calendar>, ReadError>,
    /// See [`Address::is_short_sighted`].
    pub short_sighted: bool,
    /// When a feed is next fetched, unless a refresh is asked for.
    pub next_try: Option<Timestamp>,
}

impl Reading {
    /// How long the server asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self.calendar {
            Err(ReadError::Refused { retry_after, .. }) => retry_after,
            _ => None,
        }
    }
}

impl From<Result<Arc<Calendar>, ReadError>> for Reading {
    fn from(calendar: Result<Arc<Calendar>, ReadError>) -> Self {
        Self {
            at: clock::now(),
            calendar,
            short_sighted: false,
            next_try: None,
        }
    }
}

/// A source that is being read. Dropping it stops that.
pub struct Source {
    readings: watch::Receiver<Option<Reading>>,
    asked: Arc<Notify>,
    _task: JoinSet<()>,
}

impl Source {
    /// `None` until the first attempt has ended.
    pub fn readings(&self) -> watch::Receiver<Option<Reading>> {
        self.readings.clone()
    }

    pub fn refresh(&self) {
        self.asked.notify_one();
    }
}

/// The task's end of a [`Source`].
struct Outlet {
    readings: watch::Sender<Option<Reading>>,
    asked: Arc<Notify>,
}

impl Outlet {
    fn publish(&self, reading: impl Into<Reading>) {
        self.readings.send_replace(Some(reading.into()));
    }
}

pub struct Sources {
    client: Client,
    fetcher: Fetcher,
    refresh: Duration,
    turns: Semaphore,
    open: Mutex<HashMap<Origin, Weak<Source>>>,
}

impl Sources {
    pub fn new(client: Client, fetcher: Fetcher, refresh: Duration) -> Arc<Self> {
        let turns = Semaphore::new(FETCHES_AT_ONCE);
        Arc::new(Self {
            client,
            fetcher,
            refresh,
            turns,
            open: Mutex::default(),
        })
    }

    pub fn open(self: &Arc<Self>, origin: &Origin) -> Arc<Source> {
        let mut open = self.open.lock().expect("nothing panics while holding it");
        if let Some(source) = open.get(origin).and_then(Weak::upgrade) {
            return source;
        }
        let (sender, readings) = watch::channel(None);
        let asked = Arc::new(Notify::new());
        let outlet = Outlet {
            readings: sender,
            asked: Arc::clone(&asked),
        };
        let (this, mut task) = (Arc::clone(self), JoinSet::new());
        match origin.clone() {
            Origin::Feed(address) => task.spawn(this.poll_feed(address, outlet)),
            Origin::Secret(key) => task.spawn(this.follow_secret(key, outlet)),
            Origin::ConfigMap(key) => task.spawn(this.watch_config_map(key, outlet)),
        };
        let source = Arc::new(Source {
            readings,
            asked,
            _task: task,
        });
        open.retain(|_, source| source.strong_count() > 0);
        open.insert(origin.clone(), Arc::downgrade(&source));
        source
    }

    async fn poll_feed(self: Arc<Self>, address: Option<Address>, outlet: Outlet) {
        let Some(address) = address else {
            outlet.publish(Err(ReadError::BadAddress));
            return;
        };
        let (mut known, mut failures) = (None, 0);
        loop {
            let calendar = self.read_feed(&address, &mut known).await;
            failures = if calendar.is_ok() { 0 } else { failures + 1 };
            let reading = Reading::from(calendar);
            let least_pause = LEAST_PAUSE.max(reading.retry_after().unwrap_or_default());
            let pause = pause(self.refresh, failures, RandomState::new().hash_one(()));
            outlet.publish(Reading {
                short_sighted: address.is_short_sighted(),
                next_try: reading.at.checked_add(pause.max(least_pause)).ok(),
                ..reading
            });
            sleep(least_pause).await;
            let _ = timeout(pause.saturating_sub(least_pause), outlet.asked.notified()).await;
        }
    }

    /// `known` is the last body that parsed, if it had an `ETag`.
    async fn read_feed(
        &self,
        address: &Address,
        known: &mut Option<(reqwest::header::HeaderValue, Arc<Calendar>)>,
    ) -> Result<Arc<Calendar>, ReadError> {
        let _turn = self.turns.acquire().await;
        let (etag, calendar) = known.clone().unzip();
        match self.fetcher.fetch(address, etag.as_ref()).await? {
            Fetched::Unchanged => calendar.ok_or(ReadError::BrokeOff),
            Fetched::Body { bytes, etag } => {
                let calendar = parse(bytes).await?;
                *known = etag.map(|etag| (etag, Arc::clone(&calendar)));
                Ok(calendar)
            }
        }
    }

    /// Passes on the readings of whichever feed the Secret names.
    async fn follow_secret(self: Arc<Self>, key: KeyOf, outlet: Outlet) {
        let (mut feed, mut asked) = (None, false);
        loop {
            match self.address_in(&key).await {
                Ok(address) => feed = Some(self.open(&Origin::Feed(Some(address)))),
                Err(ReadError::Api { .. }) if feed.is_some() => {}
                Err(error) => {
                    feed = None;
                    outlet.publish(Err(error));
                }
            }
            let relay = async {
                let Some(feed) = &feed else {
                    return sleep(FIRST_RETRY).await;
                };
                if asked {
                    feed.refresh();
                }
                let mut readings = feed.readings();
                loop {
                    let latest = readings.borrow_and_update().clone();
                    let passed_on = outlet.readings.borrow().as_ref().map(|it| it.at);
                    if let Some(reading) = latest.filter(|it| Some(it.at) != passed_on) {
                        outlet.publish(reading);
                    }
                    if readings.changed().await.is_err() {
                        return sleep(FIRST_RETRY).await;
                    }
                }
            };
            asked = tokio::select! {
                _ = timeout(SECRET_POLL.min(self.refresh), relay) => false,
                () = outlet.asked.notified() => true,
            };
        }
    }

    async fn address_in(&self, key: &KeyOf) -> Result<Address, ReadError> {
        let secrets = Api::<Secret>::namespaced(self.client.clone(), &key.namespace);
        let secret = match timeout(API_DEADLINE, secrets.get_opt(&key.name)).await {
            Ok(Ok(secret)) => secret.ok_or_else(|| key.no_object("Secret"))?,
            Ok(Err(kube::Error::Api(status))) if status.is_forbidden() => {
                return Err(ReadError::SecretForbidden);
            }
            Ok(Err(_)) | Err(_) => return Err(key.unavailable("Secret")),
        };
        let link = secret.data.and_then(|mut data| data.remove(&key.key));
        Address::parse(&decode(&link.ok_or_else(|| key.no_key("Secret"))?.0))
    }

    /// Watches the one ConfigMap by name, so that edits show at once and no others are cached.
    async fn watch_config_map(self: Arc<Self>, key: KeyOf, outlet: Outlet) {
        let maps = Api::<ConfigMap>::namespaced(self.client.clone(), &key.namespace);
        let mut versions = pin!(watcher::watch_object(maps, &key.name).default_backoff());
        while let Some(version) = versions.next().await {
            match version {
                Ok(Some(map)) => outlet.publish(match file_in(&map, &key.key) {
                    Some(bytes) => parse(bytes.to_vec()).await,
                    None => Err(key.no_key("ConfigMap")),
                }),
                Ok(None) => outlet.publish(Err(key.no_object("ConfigMap"))),
                // The watch will resume, and what was read is most likely still true.
                Err(_) if outlet.readings.borrow().is_some() => {}
                Err(_) => outlet.publish(Err(key.unavailable("ConfigMap"))),
            }
        }
    }
}

impl KeyOf {
    fn no_object(&self, kind: &'static str) -> ReadError {
        ReadError::NoObject {
            kind,
            name: self.name.clone(),
        }
    }

    fn no_key(&self, kind: &'static str) -> ReadError {
        ReadError::NoKey {
            kind,
            name: self.name.clone(),
            key: self.key.clone(),
        }
    }

    fn unavailable(&self, kind: &'static str) -> ReadError {
        ReadError::Api {
            kind,
            name: self.name.clone(),
        }
    }
}

async fn parse(bytes: Vec<u8>) -> Result<Arc<Calendar>, ReadError> {
    Ok(Arc::new(
        off_thread(move || Calendar::parse(&bytes)).await??,
    ))
}

/// The time until the next fetch. Up to a fifth is taken off by `chance`, so that the feeds of one
/// platform drift apart.
fn pause(refresh: Duration, failures: u32, chance: u64) -> Duration {
    let full = match failures {
        0 => refresh,
        _ => refresh.min(FIRST_RETRY.saturating_mul(2u32.saturating_pow(failures - 1))),
    };
    full.saturating_sub(full / 1_000 * u32::try_from(chance % 200).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retries_back_off_up_to_the_refresh_interval() {
        let seconds = |failures, chance| pause(Duration::from_mins(15), failures, chance).as_secs();
        assert_eq!(
            [0, 1, 2, 3, 8, 500].map(|failures| seconds(failures, 0)),
            [900, 10, 20, 40, 900, 900]
        );
        assert_eq!(
            [100, 199, 200].map(|chance| seconds(0, chance)),
            [810, 720, 900]
        );
    }
}
