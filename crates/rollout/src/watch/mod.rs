//! What may end a phase while it works: an alarm, an abort, or the deadline.

mod alarms;
mod at_start;
mod reading;

use std::future::pending;

use journal::keys;
use model::{Failure, FailureCode, Stop};
use tokio::time::{sleep, timeout};

pub(crate) use alarms::Alarms;
pub(crate) use at_start::{check_at_start, check_history_is_readable, place_of_plain_names};
pub(crate) use reading::persist;

use crate::context::Context;
use crate::schedule::{self, POLL};

/// Fails if the release has been told to stop, or is out of time.
pub(crate) fn check_may_go_on(context: &Context<'_>, stop: Option<&Stop>) -> Result<(), Failure> {
    let release = context.release;
    if schedule::cutoff(release).is_some_and(|cutoff| context.now() >= cutoff) {
        return Err(out_of_time());
    }
    if schedule::on_failure(release).is_none() {
        return Ok(());
    }
    match stop {
        Some(stop) if !schedule::is_going_back(release) => Err(stop.failure()),
        Some(stop) if stop.give_up => {
            Err(Failure::new(FailureCode::Lost, "its worker kept failing"))
        }
        Some(_) | None => Ok(()),
    }
}

/// Returns only when the phase must end.
pub(crate) async fn until_interrupted(context: &Context<'_>, alarms: &Alarms) -> Failure {
    let release = context.release;
    // The way back keeps its own time, so that it can record how far it came.
    if schedule::on_failure(release).is_none() || schedule::is_going_back(release) {
        return pending().await;
    }
    tokio::select! {
        biased;
        failure = alarms.until_fired(context) => failure,
        stop = until_stopped(context) => stop.failure(),
        () = until_cutoff(context) => out_of_time(),
    }
}

/// Returns when the phase is out of time, which may be never.
pub(crate) async fn until_cutoff(context: &Context<'_>) {
    match schedule::cutoff(context.release) {
        Some(cutoff) => sleep(context.aws.clock().until(cutoff)).await,
        None => pending().await,
    }
}

async fn until_stopped(context: &Context<'_>) -> Stop {
    let key = keys::stop(&context.release.id);
    loop {
        sleep(POLL).await;
        // A journal that cannot be read is no reason to drop a hook.
        if let Ok(Ok(Some(stop))) = timeout(POLL, context.journal().get(&key)).await {
            return stop.into_inner();
        }
    }
}

fn out_of_time() -> Failure {
    Failure::new(
        FailureCode::Timeout,
        "it could not finish inside ServiceTimeout",
    )
    .advise("Raise that, or release from a pipeline")
}
