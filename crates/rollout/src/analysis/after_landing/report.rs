//! Tells people of a suspect version: in `status`, in its release's trail, and on the bus.

use std::time::Duration;

use journal::keys;
use model::{AliasId, AliasRecord, Happening, Suspicion};
use operations::Aws;
use tokio::time::timeout;

use crate::announcer::announce;
use crate::{Error, Releases};

const TIME_TO_ANNOUNCE: Duration = Duration::from_secs(10);
/// Several targets of one release may be found suspect at once.
const TRIES: usize = 10;

pub(super) async fn mark(
    releases: &Releases,
    alias: &AliasId,
    suspicion: Suspicion,
) -> Result<(), Error> {
    let mark = |record: &mut AliasRecord| record.suspect = Some(suspicion.clone());
    Ok(releases.journal().modify(&keys::alias(alias), mark).await?)
}

/// The release is over, so no execution announces for it. What fails here once it is listed as open, the patrol sends.
pub(super) async fn announce_suspect(
    aws: &Aws,
    releases: &Releases,
    id: &str,
    reason: String,
) -> Result<(), Error> {
    let journal = releases.journal();
    let what = Happening::Suspect { reason };
    let mut tries = 0;
    let release = loop {
        let stored = journal.get(&keys::release(id)).await?;
        let mut release = stored.ok_or_else(|| Error::Unknown(id.to_owned()))?;
        // The head has a bounded size, so the events that it still carries go to items of their own.
        for (index, event) in release.numbered_unwritten() {
            journal.put_once(&keys::event(id, index), event).await?;
        }
        release.unwritten.clear();
        release.record(aws.clock().now(), what.clone());
        tries += 1;
        match journal.save(&mut release).await {
            Ok(()) => break release,
            Err(journal::Error::Changed(_)) if tries < TRIES => {}
            Err(error) => return Err(error.into()),
        }
    };
    journal.list_as_open(&release, release.events - 1).await?;
    if let Some(entry) = journal.get(&keys::open(id)).await? {
        let sent = timeout(TIME_TO_ANNOUNCE, announce(aws, releases, &release, entry)).await;
        if !matches!(sent, Ok(Ok(()))) {
            tracing::warn!("the events of {id} must wait for the next patrol");
        }
    }
    Ok(())
}
