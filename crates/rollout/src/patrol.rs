//! What the worker does every five minutes, for the releases that no execution is tending.

use std::time::Duration;

use futures::{StreamExt, stream};
use journal::{Stored, keys};
use model::{Ending, OpenRelease, Phase};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use crate::announcer::announce;
use crate::context::Call;
use crate::{Error, Responder, expiry, way_back};

const SIDE_BY_SIDE: usize = 20;
/// Each part of a patrol ends before the next patrol begins.
const TIME: Duration = Duration::from_secs(4 * 60);
/// After an outage of the journal, a worker is silent until its next retry. That does not make it lost.
const SECOND_LOOK: Duration = Duration::from_secs(35);
const TIME_TO_ANNOUNCE: Duration = Duration::from_secs(10);
/// An entry whose release was never stored is kept for this long, as the front door may still be at work.
const ORPHAN: Duration = Duration::from_secs(60 * 60);

/// As the schedule in template.yaml sends it.
#[derive(Deserialize)]
pub(crate) struct Patrol {
    /// Empty means for ever.
    #[serde(default)]
    payload_retention_days: String,
}

/// Never fails: the next one comes soon, and a failure would set off the alarms that are meant for releases.
pub(crate) async fn patrol(call: &Call<'_>, responder: &impl Responder, settings: &Patrol) {
    let until = call.aws.clock().now() + TIME;
    let passes = async {
        call.releases.list_earlier_releases(until).await?;
        let Ok(days) = settings.payload_retention_days.parse() else {
            return Ok(());
        };
        expiry::expire(call, responder, Duration::from_hours(24) * days, until).await
    };
    let (passes, tended) = tokio::join!(passes, tend_all(call, responder));
    for error in [passes, tended].into_iter().filter_map(Result::err) {
        tracing::error!("the patrol was cut short: {error}");
    }
}

async fn tend_all(call: &Call<'_>, responder: &impl Responder) -> Result<(), Error> {
    let entries = call.releases.journal().list(&keys::all_open()).await?;
    let visits = stream::iter(entries).map(async |entry| {
        let id = entry.release.clone();
        tend(call, entry)
            .await
            .inspect_err(|error| tracing::error!("cannot tend release {id}: {error}"))
    });
    let Ok(outcomes) = timeout(
        TIME,
        visits.buffer_unordered(SIDE_BY_SIDE).collect::<Vec<_>>(),
    )
    .await
    else {
        return Err(Error::Undelivered(
            "there are too many open releases to tend in one patrol".to_owned(),
        ));
    };
    // The alarm keeps its state while there is no count.
    if !outcomes
        .iter()
        .any(|outcome| outcome.as_ref().is_err_and(Error::is_transient))
    {
        responder.report_stuck(
            outcomes
                .into_iter()
                .flatten()
                .filter(|stuck| *stuck)
                .count(),
        );
    }
    Ok(())
}

/// Returns whether the release is still stuck.
async fn tend(call: &Call<'_>, entry: Stored<OpenRelease>) -> Result<bool, Error> {
    let (releases, id) = (call.releases, entry.release.clone());
    let Some(release) = releases.journal().get(&keys::release(&id)).await? else {
        if call.aws.clock().now() > entry.started + ORPHAN {
            releases.journal().delete(&keys::open(&id)).await?;
        }
        return Ok(false);
    };
    let announced = match timeout(
        TIME_TO_ANNOUNCE,
        announce(call.aws, releases, &release, entry),
    )
    .await
    {
        Ok(announced) => announced
            .inspect_err(|error| tracing::warn!("the events of {id} must wait: {error}"))
            .is_ok(),
        Err(_) => false,
    };
    if releases.is_lost(&release).await? {
        sleep(SECOND_LOOK).await;
        releases
            .recover_if_lost(&releases.status(&id).await?)
            .await?;
    }
    if release.ending != Some(Ending::Stuck) {
        return Ok(false);
    }
    let mended = way_back::is_mended(call.aws, releases, &release).await?;
    if mended && announced && release.phase == Phase::Done {
        releases.journal().delete(&keys::open(&id)).await?;
    }
    Ok(!mended)
}
