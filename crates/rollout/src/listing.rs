//! Finding releases: by time, by the start of an id, and those that still need attention.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use journal::{Found, Stored, keys};
use model::{Ending, Listed, OpenRelease, Phase, Release};

use crate::{Error, Releases};

const SIDE_BY_SIDE: usize = 25;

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
        let Listing::Newest(limit) = listing else {
            let entries = self.journal().list(&keys::all_open()).await?;
            let mut open = self
                .read_all(entries.iter().map(|entry| (&*entry.release, None)))
                .await?;
            open.sort_by_key(|release| std::cmp::Reverse(release.started));
            return Ok(open);
        };
        let mut wanted = limit;
        loop {
            let entries = self
                .journal()
                .list_last(&keys::all_by_time(), wanted)
                .await?;
            // A request that was delivered twice leaves a second entry, with another time.
            let mut found = self
                .read_all(entries.iter().map(|it| (&*it.release, Some(it.started))))
                .await?;
            if found.len() >= limit || entries.len() < wanted {
                found.truncate(limit);
                return Ok(found);
            }
            wanted = wanted.saturating_mul(2);
        }
    }

    /// At most ten of the releases whose ids start so.
    pub async fn starting_with(&self, start: &str) -> Result<Vec<Release>, Error> {
        let entries = self
            .journal()
            .list_first(&keys::ids_starting_with(start), 10)
            .await?;
        self.read_all(entries.iter().map(|entry| (&*entry.release, None)))
            .await
    }

    /// Leaves out an id that has no release, or whose release did not start at the time given.
    async fn read_all(
        &self,
        ids: impl Iterator<Item = (&str, Option<Timestamp>)>,
    ) -> Result<Vec<Release>, Error> {
        let reads = stream::iter(ids).map(async |(id, started)| {
            let release = self
                .journal()
                .get(&keys::release(id))
                .await?
                .map(Stored::into_inner);
            Ok::<_, Error>(
                release.filter(|release| started.is_none_or(|started| started == release.started)),
            )
        });
        Ok(reads
            .buffered(SIDE_BY_SIDE)
            .try_collect::<Vec<_>>()
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// With `announced`, it is listed as open too. An entry that is there already stays.
    pub(crate) async fn add_to_lists(
        &self,
        release: &Release,
        announced: Option<u32>,
    ) -> journal::Result<()> {
        let (journal, id, started) = (self.journal(), &release.id, release.started);
        let (listed, by_time, by_id) = (
            Listed {
                release: id.clone(),
                started,
            },
            keys::by_time(started, id),
            keys::by_id(id),
        );
        tokio::try_join!(
            journal.put_once(&by_time, &listed),
            journal.put_once(&by_id, &listed)
        )?;
        // It goes last, as the worker takes it for proof of the other two.
        if let Some(announced) = announced {
            journal
                .put_once(
                    &keys::open(id),
                    &OpenRelease {
                        release: id.clone(),
                        started,
                        announced,
                    },
                )
                .await?;
        }
        Ok(())
    }

    /// As [`Self::add_to_lists`] for a release that is not stored yet, which will not be unless all three are.
    pub(crate) async fn list_new(&self, release: &Release) -> journal::Result<()> {
        let (key, started) = (keys::open(&release.id), release.started);
        let open = OpenRelease {
            release: release.id.clone(),
            started,
            announced: 0,
        };
        tokio::try_join!(
            self.add_to_lists(release, None),
            self.journal().put_once(&key, &open)
        )
        .map(drop)
    }

    /// Lists the releases that a backend of format 1 stored, unless that is done. Stops at `until`, and goes on from
    /// there next time. Returns whether they are all listed.
    pub async fn list_earlier_releases(&self, until: Timestamp) -> Result<bool, Error> {
        let key = keys::listing_pass();
        if self
            .journal()
            .get(&key)
            .await?
            .is_some_and(|pass| pass.finished.is_some())
        {
            return Ok(true);
        }
        let list = async |found: Found| {
            let Found::Release(id) = found else {
                return Ok(());
            };
            let release = self.status(&id).await?;
            let is_open = release.phase != Phase::Done || release.ending == Some(Ending::Stuck);
            // What ended before there were events is not announced.
            let announced = if release.phase == Phase::Done {
                release.events
            } else {
                0
            };
            Ok::<_, Error>(
                self.add_to_lists(&release, is_open.then_some(announced))
                    .await?,
            )
        };
        let page = async |found: Vec<Found>| {
            stream::iter(found)
                .map(list)
                .buffer_unordered(SIDE_BY_SIDE)
                .try_collect()
                .await
        };
        self.journal()
            .pass(&key, || self.clock.now() < until, page)
            .await
    }
}
