//! `PayloadRetentionDays`: drops old payloads and results, and keeps what history and a rollback need.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use journal::{Found, Journal, keys};
use model::{Attempt, Invoked, Kind, Phase};

use crate::context::Call;
use crate::schedule::BATCH;
use crate::{Error, Releases, Responder};

const EVERY: Duration = Duration::from_hours(24);
const SIDE_BY_SIDE: usize = 20;

/// Goes on with the day's pass over the journal, or starts it, and stops at `until`.
pub(crate) async fn expire(
    call: &Call<'_>,
    responder: &impl Responder,
    retention: Duration,
    until: Timestamp,
) -> Result<(), Error> {
    let (journal, key, clock) = (
        call.releases.journal(),
        keys::expiry_pass(),
        call.aws.clock(),
    );
    let last = journal.get(&key).await?;
    if last.is_some_and(|pass| {
        pass.after.is_none() && pass.finished.is_some_and(|at| clock.now() < at + EVERY)
    }) {
        return Ok(());
    }
    let before = clock.now() - retention;
    let visit = async |found: Found| {
        let outcome = match found {
            Found::Release(id) => expire_release(call.releases, &id, before).await,
            Found::Invocation(request) => expire_invocation(journal, &request, before).await,
            Found::Resource(owner) => responder.forget_results(&owner, before).await,
        };
        match outcome {
            // One item that cannot be read must not keep all that follow it for ever.
            Err(error) if !error.is_transient() => {
                tracing::error!("cannot expire an item: {error}")
            }
            outcome => outcome?,
        }
        Ok::<_, Error>(())
    };
    let page = async |found: Vec<Found>| {
        stream::iter(found)
            .map(visit)
            .buffer_unordered(SIDE_BY_SIDE)
            .try_collect()
            .await
    };
    journal
        .pass(&key, || clock.now() < until, page)
        .await
        .map(drop)
}

/// The head goes last, as it says that the rest is done.
async fn expire_release(releases: &Releases, id: &str, before: Timestamp) -> Result<(), Error> {
    let journal = releases.journal();
    let Some(mut release) = journal.get(&keys::release(id)).await? else {
        return Ok(());
    };
    if release.expired || release.phase != Phase::Done || release.since >= before {
        return Ok(());
    }
    let mut plan = releases.plan(id).await?;
    plan.forget_payloads();
    journal.shrink_large(&keys::plan(id), Some(&plan)).await?;
    journal.shrink_large(&keys::source(id), None).await?;
    if let Some(mut fleet) = journal.get_large(&keys::fleet(id)).await? {
        fleet
            .accounts
            .iter_mut()
            .for_each(|group| group.parameters.clear());
        journal.shrink_large(&keys::fleet(id), Some(&fleet)).await?;
    }
    let targets = release.targets().end;
    for first in (0..targets).step_by(BATCH as usize) {
        for mut target in releases
            .stored_targets(id, first..targets.min(first + BATCH))
            .await?
        {
            target.parameters.clear();
            target.attempts.iter_mut().for_each(Attempt::forget_output);
            journal.save(&mut target).await?;
        }
    }
    for mut event in journal.list(&keys::events(id, 0, release.events)).await? {
        if event.what.output().is_some() {
            event.what.forget_output();
            journal.save(&mut event).await?;
        }
    }
    release
        .unwritten
        .iter_mut()
        .for_each(|event| event.what.forget_output());
    release
        .failure
        .iter_mut()
        .for_each(|failure| failure.output = None);
    if release.kind == Kind::Invoke {
        // These quote what the function returned.
        release.counts.problems.first.clear();
    }
    release.expired = true;
    Ok(journal.save(&mut release).await?)
}

/// What stays is the record that the request ran, and how it ended.
async fn expire_invocation(
    journal: &Journal,
    request: &str,
    before: Timestamp,
) -> Result<(), Error> {
    let (key, lease) = (keys::invocation(request), keys::invocation_lease(request));
    if journal
        .get(&lease)
        .await?
        .is_some_and(|lease| lease.until >= before)
    {
        return Ok(());
    }
    let bare = match journal.get_large(&key).await? {
        Some(Attempt::Succeeded(invoked)) if !invoked.body.is_empty() => {
            Attempt::Succeeded(Invoked {
                body: String::new(),
                outputs: Default::default(),
                ..invoked
            })
        }
        Some(Attempt::Failed(failure)) if failure.output.is_some() => {
            Attempt::Failed(model::Failure {
                output: None,
                ..failure
            })
        }
        Some(Attempt::Started | Attempt::Succeeded(_) | Attempt::Failed(_)) | None => return Ok(()),
    };
    Ok(journal.shrink_large(&key, Some(&bare)).await?)
}
