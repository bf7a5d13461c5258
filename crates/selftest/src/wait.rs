//! Asking again until something has happened.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::outcome::{Result, Stop};

/// Longer than any `ServiceTimeout` in the templates, so that CloudFormation's own reason comes first.
const STACK_MINUTES: u64 = 40;
/// How long Lambda's reads and invocations may trail a write.
pub(crate) const LAG: Duration = Duration::from_secs(30);

/// Asks until the answer is `Some`. `what` completes "gave up waiting for".
pub(crate) async fn until<T>(
    what: &str,
    mut ask: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(STACK_MINUTES * 60) {
        if let Some(found) = ask().await? {
            return Ok(found);
        }
        pause(started).await;
    }
    Err(Stop::Failed(format!(
        "gave up waiting for {what} after {STACK_MINUTES} minutes"
    )))
}

/// Repeats a failing judgement for a while, since what it read may be stale.
pub(crate) async fn soon<T>(mut judge: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match judge().await {
            Err(Stop::Failed(_)) if started.elapsed() < LAG => pause(started).await,
            judged => return judged,
        }
    }
}

/// Never so long that a canary's step could pass unseen.
async fn pause(started: Instant) {
    sleep((started.elapsed() / 4).clamp(Duration::from_millis(500), Duration::from_secs(2))).await;
}
