//! What the worker does every five minutes, for the releases that no execution is looking after.

use std::time::Duration;

use futures::{StreamExt, stream};
use journal::{Stored, keys};
use model::{Ending, OpenRelease, Phase};
use serde::Deserialize;
use tokio::time::{sleep, timeout};

use crate::analysis::after_landing;
use crate::announcer::announce;
use crate::context::WorkerCall;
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

#[derive(PartialEq)]
enum Health {
    Sound,
    /// It is stuck, and has not been mended.
    Stuck,
}

/// Never fails: the next one comes soon, and a failure would set off the alarms that are meant for releases.
/// No part depends on another.
pub(crate) async fn patrol(call: &WorkerCall<'_>, responder: &impl Responder, settings: &Patrol) {
    let until = call.aws.clock().now() + TIME;
    let listing = async { Ok(call.releases.journal().complete_lists(until).await?) };
    let expiring = async {
        let Ok(days) = settings.payload_retention_days.parse() else {
            return Ok(());
        };
        expiry::expire(call, responder, Duration::from_hours(24) * days, until).await
    };
    let watching = Box::pin(after_landing::patrol(call, until));
    let outcomes = tokio::join!(
        listing,
        expiring,
        visit_open_releases(call, responder),
        watching
    );
    for error in <[_; 4]>::from(outcomes).into_iter().filter_map(Result::err) {
        tracing::error!("the patrol was cut short: {error}");
    }
}

async fn visit_open_releases(
    call: &WorkerCall<'_>,
    responder: &impl Responder,
) -> Result<(), Error> {
    let entries = call.releases.journal().list_each(&keys::all_open()).await?;
    let visits = stream::iter(entries).map(async |entry| {
        let entry = entry
            .inspect_err(|error| tracing::error!("an open release is passed over: {error}"))?;
        let id = entry.release.clone();
        let health = visit(call, entry).await;
        health.inspect_err(|error| tracing::error!("release {id} is passed over: {error}"))
    });
    let all = visits.buffer_unordered(SIDE_BY_SIDE).collect::<Vec<_>>();
    let Ok(outcomes) = timeout(TIME, all).await else {
        return Err(Error::Undelivered(
            "there are too many open releases to visit in one patrol".to_owned(),
        ));
    };
    // The alarm keeps its state while there is no count.
    let is_complete = !outcomes
        .iter()
        .any(|outcome| outcome.as_ref().is_err_and(Error::is_transient));
    if is_complete {
        let stuck = outcomes
            .iter()
            .flatten()
            .filter(|health| **health == Health::Stuck);
        responder.report_stuck(stuck.count());
    }
    Ok(())
}

async fn visit(call: &WorkerCall<'_>, entry: Stored<OpenRelease>) -> Result<Health, Error> {
    let releases = call.releases;
    let journal = releases.journal();
    let id = entry.release.clone();
    let Some(release) = journal.get(&keys::release(&id)).await? else {
        if call.aws.clock().now() > entry.started + ORPHAN {
            journal.remove(entry).await?;
        }
        return Ok(Health::Sound);
    };
    let announced = timeout(
        TIME_TO_ANNOUNCE,
        announce(call.aws, releases, &release, entry),
    )
    .await;
    if let Ok(Err(error)) = &announced {
        tracing::warn!("the events of {id} must wait: {error}");
    }
    if releases.is_lost(&release).await? {
        sleep(SECOND_LOOK).await;
        releases
            .recover_if_lost(&releases.status(&id).await?)
            .await?;
    }
    if release.ending != Some(Ending::Stuck) {
        return Ok(Health::Sound);
    }
    if !way_back::is_mended(call.aws, releases, &release).await? {
        return Ok(Health::Stuck);
    }
    if matches!(announced, Ok(Ok(()))) && release.phase == Phase::Done {
        journal.delete(&keys::open(&id)).await?;
    }
    Ok(Health::Sound)
}
