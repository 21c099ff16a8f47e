//! The ledger, as `kubectl schoolbell report` gives it.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::Value;

use crate::checks::json_of;
use crate::{Cluster, wait};

pub struct Report(pub Value);

impl Report {
    pub async fn of(cluster: &Cluster, arguments: &str) -> Result<Self> {
        let words = ["schoolbell", "report"]
            .into_iter()
            .chain(arguments.split_whitespace());
        Ok(Self(json_of(cluster, &words.collect::<Vec<_>>()).await?))
    }

    /// Waits until the ledger has passed `time`.
    pub async fn past(cluster: &Cluster, time: Timestamp, arguments: &str) -> Result<Self> {
        wait::until("a checkpoint", async || {
            let report = Self::of(cluster, arguments).await?;
            ensure!(report.until()? >= time, "it goes up to {}", report.until()?);
            Ok(report)
        })
        .await
    }

    pub fn until(&self) -> Result<Timestamp> {
        Ok(self.0["accountedUntil"]
            .as_str()
            .context("no ledger")?
            .parse()?)
    }

    /// `figure` over the rows with this value in `column`, per second where it was per hour.
    pub fn seconds(&self, figure: &str, column: &str, value: &str) -> f64 {
        let rows = self.0["rows"].as_array().into_iter().flatten();
        let figures = rows
            .filter(|row| row[column] == value)
            .map(|row| row[figure].as_f64());
        figures.flatten().sum::<f64>() * 3600.0
    }

    /// The GPU-seconds that a budget's pods are charged, without idle time.
    pub fn worked(&self, budget: &str) -> f64 {
        let rows = self.0["rows"].as_array().into_iter().flatten();
        let own = rows.filter(|row| row["budget"] == budget && row["kind"] != "idle");
        own.filter_map(|row| row["gpuHours"].as_f64()).sum::<f64>() * 3600.0
    }

    pub fn total_seconds(&self, figure: &str) -> f64 {
        self.0["total"][figure].as_f64().unwrap_or(f64::NAN) * 3600.0
    }
}
