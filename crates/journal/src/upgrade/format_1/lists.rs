//! The first backends kept no lists of releases, and none kept one of functions.

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use model::{Ending, Phase};

use crate::{Found, Journal, Result, keys};

const SIDE_BY_SIDE: usize = 25;

impl Journal {
    /// Lists every release and function that has no entries yet, unless that is done. Stops at `until`, and goes on from there next time.
    pub async fn complete_lists(&self, until: Timestamp) -> Result<()> {
        let key = keys::listing_pass();
        if self
            .get(&key)
            .await?
            .is_some_and(|pass| pass.finished.is_some())
        {
            return Ok(());
        }
        let list_page = async |page: Vec<Found>| {
            let listed = stream::iter(page).map(|found| self.list_earlier(found));
            listed.buffer_unordered(SIDE_BY_SIDE).try_collect().await
        };
        self.pass(&key, until, list_page).await
    }

    async fn list_earlier(&self, found: Found) -> Result<()> {
        let id = match found {
            Found::Release(id) => id,
            Found::Function { place, name } => return self.list_function(&name, &place).await,
            _ => return Ok(()),
        };
        let release = match self.get(&keys::release(&id)).await {
            Ok(Some(release)) => release,
            Ok(None) => return Ok(()),
            Err(error) if error.is_unreadable_item() => {
                tracing::error!("release {id} is passed over: {error}");
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        self.add_to_lists(&release).await?;
        if release.phase != Phase::Done {
            self.list_as_open(&release, 0).await?;
        } else if release.ending == Some(Ending::Stuck) {
            // What ended before there were events is not announced.
            self.list_as_open(&release, release.events).await?;
        }
        Ok(())
    }
}
