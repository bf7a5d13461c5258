//! `PayloadRetentionDays`: drops old payloads and results, and keeps what history and a rollback need.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use journal::{Found, Journal, keys};
use model::{Attempt, Failure, Invoked, Pass, Phase};

use crate::context::WorkerCall;
use crate::{Error, Releases, Responder, schedule};

const EVERY: Duration = Duration::from_hours(24);
const SIDE_BY_SIDE: usize = 20;

/// Goes on with the day's pass over the journal, or starts it, and stops at `until`.
pub(crate) async fn expire(
    call: &WorkerCall<'_>,
    responder: &impl Responder,
    retention: Duration,
    until: Timestamp,
) -> Result<(), Error> {
    let journal = call.releases.journal();
    let key = keys::expiry_pass();
    let now = call.aws.clock().now();
    if journal
        .get(&key)
        .await?
        .is_some_and(|pass| !is_due(&pass, now))
    {
        return Ok(());
    }
    let before = now - retention;
    let visit = async |found: Found| {
        let outcome = match found {
            Found::Release(id) => expire_release(call.releases, &id, before).await,
            Found::Invocation(request) => expire_invocation(journal, &request, before).await,
            Found::Function { .. } => Ok(()),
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
    let visit_page = async |page: Vec<Found>| {
        let visits = stream::iter(page).map(visit);
        visits.buffer_unordered(SIDE_BY_SIDE).try_collect().await
    };
    journal.pass(&key, until, visit_page).await
}

fn is_due(pass: &Pass, now: Timestamp) -> bool {
    let is_under_way = pass.after.is_some();
    is_under_way || pass.finished.is_none_or(|finished| now >= finished + EVERY)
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
        fleet.forget_parameters();
        journal.shrink_large(&keys::fleet(id), Some(&fleet)).await?;
    }
    for batch in schedule::batches(release.targets()) {
        for mut target in releases.stored_targets(id, batch).await? {
            target.forget_payloads();
            journal.save(&mut target).await?;
        }
    }
    for mut event in journal.list(&keys::events(id, 0, release.events)).await? {
        event.what.forget_output();
        journal.save(&mut event).await?;
    }
    journal.delete_private_copies(id).await?;
    release.forget_results();
    release.expired = true;
    Ok(journal.save(&mut release).await?)
}

/// What stays is the record that the request ran, and how it ended.
async fn expire_invocation(
    journal: &Journal,
    request: &str,
    before: Timestamp,
) -> Result<(), Error> {
    let lease = journal.get(&keys::invocation_lease(request)).await?;
    if lease.is_some_and(|lease| lease.until >= before) {
        return Ok(());
    }
    let key = keys::invocation(request);
    let bare = match journal.get_large(&key).await? {
        Some(Attempt::Succeeded(invoked)) if !invoked.body.is_empty() => {
            Attempt::Succeeded(Invoked {
                body: String::new(),
                outputs: Default::default(),
                ..invoked
            })
        }
        Some(Attempt::Failed(failure)) if failure.output.is_some() => Attempt::Failed(Failure {
            output: None,
            ..failure
        }),
        // No other attempt holds anything that a function returned.
        Some(_) | None => return Ok(()),
    };
    Ok(journal.shrink_large(&key, Some(&bare)).await?)
}
