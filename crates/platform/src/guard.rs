//! Turns a panic or a deadline into a value, so that a handler can still answer.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, SystemTime};

use futures::FutureExt;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Interrupted {
    #[error("lambda-release hit an internal error: {0}")]
    Panicked(String),
    #[error("the work did not finish in time")]
    OutOfTime,
}

/// Runs `work` for at most `limit`.
pub async fn guarded<T>(limit: Duration, work: impl Future<Output = T>) -> Result<T, Interrupted> {
    match tokio::time::timeout(limit, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(panic)) => {
            let message = panic.downcast_ref::<String>().map(String::as_str);
            let message = message
                .or(panic.downcast_ref::<&str>().copied())
                .unwrap_or("a panic");
            Err(Interrupted::Panicked(message.to_owned()))
        }
        Err(_) => Err(Interrupted::OutOfTime),
    }
}

/// How long until Lambda ends this invocation.
pub fn time_left(context: &lambda_runtime::Context) -> Duration {
    context
        .deadline()
        .duration_since(SystemTime::now())
        .unwrap_or_default()
}
