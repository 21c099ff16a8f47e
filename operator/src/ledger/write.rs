//! One checkpoint: new pages, then the head, then the removal of pages that no longer count.

use std::sync::Arc;

use kube::{Api, core::DeserializeGuard};
use schoolbell_crds::{
    UsageRecord,
    ledger::{Place, Record},
};
use schoolbell_planner::{
    ObjectName,
    ledger::{Checkpoint, Head, Ledger, Page, Reading, Rules, Sizes},
};

use crate::{
    api::{self, WriteError},
    cache::{Cache, Listing},
};

/// The ledger as it was when a reading was taken.
pub(super) struct LedgerWriter {
    pub api: Api<UsageRecord>,
    pub cache: Arc<Cache>,
    pub rules: Arc<Rules>,
    pub records: Listing<Record>,
    pub ledger: Ledger,
    pub series: u64,
    pub head: Option<Arc<Record>>,
}

impl LedgerWriter {
    /// With no reading, it only puts back what was deleted.
    pub async fn write(self, reading: Option<Reading>) {
        let (ledger, rules) = (self.ledger.clone(), self.rules.clone());
        // A compaction would keep a thread from the webhook for seconds.
        let worked_out = tokio::task::spawn_blocking(move || match reading {
            Some(reading) => ledger.checkpoint(reading, &rules, Sizes::default()),
            None => Checkpoint {
                pages: [].into(),
                head: Head::clone(&ledger.head),
            },
        });
        let Ok(checkpoint) = worked_out.await else {
            return;
        };
        match self.store(checkpoint).await {
            Ok(()) => {}
            Err(WriteError::Outdated) => tracing::info!("the ledger changed under a checkpoint"),
            Err(error) => {
                tracing::warn!(%error, "cannot write the ledger; its charges are kept for the next attempt");
            }
        }
    }

    /// Those that count, and are only in memory.
    pub fn lost_pages(&self) -> impl Iterator<Item = (&u64, &Page)> {
        self.ledger.pages.iter().filter(|(number, _)| {
            self.ledger.head.pages.contains(number)
                && !self.stored_pages().any(|(stored, _)| stored == **number)
        })
    }

    fn stored_pages(&self) -> impl Iterator<Item = (u64, &Record)> {
        self.records.iter().filter_map(|record| {
            let Place { series, page } = record.place?;
            Some((page.filter(|_| series == self.series)?, &**record))
        })
    }

    async fn store(&self, checkpoint: Checkpoint) -> Result<(), WriteError> {
        let lost: Vec<_> = self.lost_pages().collect();
        for (number, lines) in lost.into_iter().chain(&checkpoint.pages) {
            let page = UsageRecord::page(self.series, *number, lines);
            self.keep(api::send(self.api.create(&api::post(), &page)).await?);
        }

        let head = Arc::new(checkpoint.head);
        let record = UsageRecord::head(self.series, &head);
        if let Some(stored) = &self.head {
            // A patch keeps the labels that a backup tool may select by.
            let expected = [("resourceVersion", stored.version.clone().into())];
            let patch = api::replacing("spec", serde_json::json!(record.spec), &expected);
            drop(record);
            let reply = api::send(
                self.api
                    .patch_metadata(&stored.name, &api::patching(), &patch),
            )
            .await?;
            let record = Record::of_head(reply.metadata.clone(), head.clone());
            self.cache.usage_records.wrote_as(&reply, record);
        } else {
            self.keep(api::send(self.api.create(&api::post(), &record)).await?);
        }

        let dropped: Vec<&Record> = (self.stored_pages())
            .filter(|(number, page)| page.is_readable() && head.has_dropped(*number))
            .map(|(_, page)| page)
            .collect();
        for page in dropped {
            let only_it = api::deleting(&page.uid, page.version.parse().ok());
            api::send(self.api.delete(&page.name, &only_it)).await?;
            let name = ObjectName::new("", &page.name);
            self.cache.usage_records.deleted(&name, &page.uid);
        }
        Ok(())
    }

    fn keep(&self, reply: UsageRecord) {
        self.cache.usage_records.wrote(DeserializeGuard(Ok(reply)));
    }
}
