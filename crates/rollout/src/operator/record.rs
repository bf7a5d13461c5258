//! All that the journal says of one release.

use std::ops::Range;

use journal::{Stored, keys};
use model::{AliasChange, Event, Release, Target, Trial};

use super::error::Result;
use super::handle::Operator;

pub struct ReleaseRecord {
    pub release: Release,
    pub targets: Vec<Target>,
    pub trail: Vec<Event>,
    pub trials: Vec<Trial>,
}

impl ReleaseRecord {
    /// Each alias, with its target.
    pub fn changes(&self) -> impl Iterator<Item = (&Target, &AliasChange)> {
        self.targets
            .iter()
            .flat_map(|target| target.changes.iter().map(move |change| (target, change)))
    }
}

impl Operator {
    pub async fn record(&self, id: &str) -> Result<ReleaseRecord> {
        let release = self.releases.status(id).await?;
        let mut trials = Vec::new();
        if release.judged.is_some() {
            trials = self.trials(id, release.targets()).await?;
        }
        Ok(ReleaseRecord {
            targets: self.releases.targets(id, release.targets()).await?,
            trail: self.trail(&release, 0).await?,
            trials,
            release,
        })
    }

    /// What had happened when `release` was read, leaving out the first `skip` events.
    pub async fn trail(&self, release: &Release, skip: u32) -> Result<Vec<Event>> {
        Ok(self.releases.trail(release, skip).await?)
    }

    /// The trials of those of `targets` that have one.
    pub async fn trials(&self, id: &str, targets: Range<u32>) -> Result<Vec<Trial>> {
        if targets.is_empty() {
            return Ok(Vec::new());
        }
        let span = keys::trials(id, targets.start, targets.end - 1);
        let trials = self.journal().list(&span).await?;
        Ok(trials.into_iter().map(Stored::into_inner).collect())
    }
}
