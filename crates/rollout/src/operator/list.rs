//! A backend's releases, newest first.

use futures::{StreamExt, TryStreamExt, stream};
use journal::keys;
use model::{AliasId, Ending, Release};

use super::error::Result;
use super::handle::Operator;
use crate::{Listing, is_mended};

const SIDE_BY_SIDE: usize = 10;

/// With neither set, every release is listed.
#[derive(Clone, Copy)]
pub struct ListFilter {
    pub running: bool,
    /// Those that are stuck, and have not been mended since.
    pub stuck: bool,
}

pub struct ListedRelease {
    pub release: Release,
    /// Those of its first target, with the ones that it moves first.
    pub aliases: Vec<AliasId>,
    pub mended: bool,
    pub lost: bool,
}

impl Operator {
    /// `limit` bounds only a list of every release. One with a filter is short, and complete.
    pub async fn list(&self, filter: ListFilter, limit: usize) -> Result<Vec<ListedRelease>> {
        if !filter.running && !filter.stuck {
            let newest = self.releases.list(Listing::Newest(limit)).await?;
            return self.describe_all(newest).await;
        }
        let mut open = self.releases.list(Listing::Open).await?;
        open.retain(|release| {
            let is_stuck = release.ending == Some(Ending::Stuck);
            (filter.running && !release.is_over()) || (filter.stuck && is_stuck)
        });
        let mut listed = self.describe_all(open).await?;
        listed.retain(|listed| !listed.mended);
        Ok(listed)
    }

    async fn describe_all(&self, releases: Vec<Release>) -> Result<Vec<ListedRelease>> {
        let reads = stream::iter(releases).map(async |release| {
            Ok(ListedRelease {
                aliases: self.first_aliases(&release).await?,
                mended: self.is_mended(&release).await?,
                lost: self.releases.is_lost(&release).await?,
                release,
            })
        });
        reads.buffered(SIDE_BY_SIDE).try_collect().await
    }

    async fn first_aliases(&self, release: &Release) -> Result<Vec<AliasId>> {
        let Some(target) = self.journal().get(&keys::target(&release.id, 0)).await? else {
            return Ok(Vec::new());
        };
        let mut changes = target.into_inner().changes;
        changes.sort_by_key(|change| !change.moves_traffic());
        Ok(changes.into_iter().map(|change| change.alias).collect())
    }

    async fn is_mended(&self, release: &Release) -> Result<bool> {
        if release.ending != Some(Ending::Stuck) {
            return Ok(false);
        }
        // The patrol takes a stuck release off the open list once it has found it mended.
        if self
            .journal()
            .get(&keys::open(&release.id))
            .await?
            .is_none()
        {
            return Ok(true);
        }
        Ok(is_mended(&self.aws, &self.releases, release).await?)
    }
}
