//! Turns a panic or a deadline into a value, so that a handler can still answer.

use std::any::Any;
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
        Ok(Err(panic)) => Err(Interrupted::Panicked(message_of(&*panic).to_owned())),
        Err(_) => Err(Interrupted::OutOfTime),
    }
}

fn message_of(panic: &dyn Any) -> &str {
    if let Some(formatted) = panic.downcast_ref::<String>() {
        return formatted;
    }
    panic.downcast_ref::<&str>().copied().unwrap_or("a panic")
}

/// How long until Lambda ends this invocation.
pub fn time_left(context: &lambda_runtime::Context) -> Duration {
    context
        .deadline()
        .duration_since(SystemTime::now())
        .unwrap_or_default()
}
