//! Finding releases: by time, by the start of an id, and those that still need attention.

use std::cmp::Reverse;

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Stored, keys};
use model::Release;

use crate::{Error, Releases};

const SIDE_BY_SIDE: usize = 25;
/// The most releases that are given for the start of an id.
const CANDIDATES: usize = 10;

/// Which releases to list.
#[derive(Clone, Copy)]
pub enum Listing {
    /// This many of the newest.
    Newest(usize),
    /// Those that run or are stuck, among a few others.
    Open,
}

impl Releases {
    /// Newest first.
    pub async fn list(&self, listing: Listing) -> Result<Vec<Release>, Error> {
        match listing {
            Listing::Newest(limit) => self.newest(limit).await,
            Listing::Open => self.open().await,
        }
    }

    /// A few of the releases whose ids start so.
    pub async fn starting_with(&self, start: &str) -> Result<Vec<Release>, Error> {
        let entries = self
            .journal()
            .list_first(&keys::ids_starting_with(start), CANDIDATES)
            .await?;
        let releases = self
            .read_all(entries.iter().map(|entry| &entry.release))
            .await?;
        Ok(releases.into_iter().flatten().collect())
    }

    async fn open(&self) -> Result<Vec<Release>, Error> {
        let entries = self.journal().list(&keys::all_open()).await?;
        let releases = self
            .read_all(entries.iter().map(|entry| &entry.release))
            .await?;
        let mut open: Vec<_> = releases.into_iter().flatten().collect();
        open.sort_by_key(|release| Reverse(release.started));
        Ok(open)
    }

    async fn newest(&self, limit: usize) -> Result<Vec<Release>, Error> {
        let mut wanted = limit;
        loop {
            let entries = self
                .journal()
                .list_last(&keys::all_by_time(), wanted)
                .await?;
            let releases = self
                .read_all(entries.iter().map(|entry| &entry.release))
                .await?;
            // A request that was delivered twice leaves a second entry, with another time.
            let mut found: Vec<_> = (entries.iter().zip(releases))
                .filter_map(|(entry, release)| {
                    release.filter(|release| release.started == entry.started)
                })
                .collect();
            if found.len() >= limit || entries.len() < wanted {
                found.truncate(limit);
                return Ok(found);
            }
            wanted = wanted.saturating_mul(2);
        }
    }

    /// `None` for an id that has no release. One that cannot be read must not hide the others.
    async fn read_all(
        &self,
        ids: impl Iterator<Item = &String>,
    ) -> Result<Vec<Option<Release>>, Error> {
        let reads =
            stream::iter(ids).map(
                async |id| match self.journal().get(&keys::release(id)).await {
                    Ok(release) => Ok(release.map(Stored::into_inner)),
                    Err(error) if error.is_unreadable_item() => {
                        tracing::warn!("release {id} is passed over: {error}");
                        Ok(None)
                    }
                    Err(error) => Err(Error::from(error)),
                },
            );
        reads.buffered(SIDE_BY_SIDE).try_collect().await
    }
}
