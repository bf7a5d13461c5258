//! Trying again for as long as there is time.

use std::fmt::Display;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use tokio::time::Instant;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

/// Repeats `attempt` while its error `may_pass`, but begins none later than `patience` from now.
pub async fn keep_trying<T, E: Display, F: Future<Output = Result<T, E>>>(
    patience: Duration,
    attempt: impl FnMut() -> F,
    may_pass: impl FnMut(&E) -> bool,
) -> Result<T, E> {
    let began = Instant::now();
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_PAUSE)
        .with_max_delay(LONGEST_PAUSE)
        .without_max_times();
    attempt
        .retry(pauses)
        .when(may_pass)
        .adjust(|_, pause| pause.filter(|pause| began.elapsed() + *pause < patience))
        .notify(|error, _| tracing::warn!("trying again: {error}"))
        .await
}
