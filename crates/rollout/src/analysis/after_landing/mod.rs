//! The watch after landing. The patrol does its looks, so it holds no lock and keeps no deployment waiting.
//!
//! Each target that has landed gets an entry in a list. A look reads what the new versions have done since their first
//! shift, announces one that is suspect, and takes back one that has never worked. Any look may be done twice.

mod look;
mod report;
mod take_back;

use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use journal::{Stored, keys};
use model::{AliasChange, Course, Kind, Suspicion, Target, WatchEntry};
use tokio::time::timeout;

use crate::Error;
use crate::context::{Context, Halt, WorkerCall};

const SIDE_BY_SIDE: usize = 10;
/// One target must not use up the patrol.
const TIME_FOR_A_LOOK: Duration = Duration::from_mins(2);
/// Patrols are not quite punctual, and a look that is nearly due must not wait for the next.
const EARLY: Duration = Duration::from_mins(1);
/// A watch whose looks keep failing is given up this long after it would have ended.
const GIVE_UP_AFTER: Duration = Duration::from_hours(1);

/// Is told of each target before its locks are given back.
pub(crate) async fn begin(context: &Context<'_>, target: &Target) -> Result<(), Halt> {
    let release = context.release;
    if release.kind != Kind::Release || release.course != Course::Forward {
        return Ok(());
    }
    if release.watch.landed_in_doubt {
        note_doubts(context, target).await?;
    }
    if !target.changes.iter().any(is_watched) {
        return Ok(());
    }
    let entry = WatchEntry {
        release: release.id.clone(),
        target: target.index,
        landed: release.since,
        next_look: release.since,
    };
    let key = keys::watch_entry(&release.id, target.index);
    context.journal().put_once(&key, &entry).await?;
    Ok(())
}

fn is_watched(change: &AliasChange) -> bool {
    let settings = change.analysis();
    settings.is_some_and(|settings| !settings.watch_time().is_zero())
}

/// Keeps the doubts with which a canary landed where `status` finds them.
async fn note_doubts(context: &Context<'_>, target: &Target) -> Result<(), Halt> {
    let id = &context.release.id;
    let trial = match context.journal().get(&keys::trial(id, target.index)).await {
        Ok(Some(trial)) => trial,
        Ok(None) => return Ok(()),
        // The locks must be given back all the same.
        Err(error) if error.is_unreadable_item() => return Ok(()),
        Err(error) => return Err(error.into()),
    };
    let judgement = judge::judge(&trial.evidence);
    for (finding, subject) in judgement.functions.iter().zip(&trial.subjects) {
        if finding.doubt.is_some() {
            let suspicion = Suspicion {
                release: id.clone(),
                version: finding.function.new_version.unwrap_or_default().to_string(),
                reason: finding.reason(),
            };
            report::mark(context.releases, &subject.alias, suspicion).await?;
        }
    }
    Ok(())
}

/// Takes the looks that are due, the longest due first, and starts none after `until`.
pub(crate) async fn patrol(call: &WorkerCall<'_>, until: Timestamp) -> Result<(), Error> {
    let clock = call.aws.clock();
    let mut due = Vec::new();
    for entry in call
        .releases
        .journal()
        .list_each(&keys::all_watch_entries())
        .await?
    {
        match entry {
            Ok(entry) if entry.next_look <= clock.now() + EARLY => due.push(entry),
            Ok(_) => {}
            Err(error) => tracing::error!("a watch is passed over: {error}"),
        }
    }
    due.sort_by_key(|entry| entry.next_look);
    let visits = stream::iter(due).map(|entry| visit(call, entry));
    let all = visits.buffer_unordered(SIDE_BY_SIDE).count();
    if timeout(clock.until(until), all).await.is_err() {
        tracing::warn!("some watches must wait for the next patrol");
    }
    Ok(())
}

async fn visit(call: &WorkerCall<'_>, mut entry: Stored<WatchEntry>) {
    let began = call.aws.clock().now();
    let id = entry.release.clone();
    let looked = timeout(TIME_FOR_A_LOOK, Box::pin(look::look(call, &entry))).await;
    let timed_out = Err(Error::Undelivered("its look took too long".to_owned()));
    let pause = match looked.unwrap_or(timed_out) {
        Ok(pause) => pause,
        Err(error) => {
            tracing::warn!("the watch of release {id} could not look: {error}");
            let has_time = began < entry.landed + judge::LONGEST_WATCH + GIVE_UP_AFTER;
            if has_time {
                Some(judge::WATCH_EVERY)
            } else {
                None
            }
        }
    };
    let journal = call.releases.journal();
    let saved = match pause {
        Some(pause) => {
            entry.next_look = began + pause;
            journal.save(&mut entry).await
        }
        None => journal.remove(entry).await,
    };
    if let Err(error) = saved {
        tracing::warn!("the watch of release {id} will look again: {error}");
    }
}
