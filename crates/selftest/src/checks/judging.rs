//! Canaries whose new version fails every call, with no alarm: `Analysis` alone must undo them.

use std::cell::Cell;

use serde_json::json;
use tokio::time::Instant;

use super::CREATE;
use super::undoing::expect_back_on;
use crate::function::Routing;
use crate::outcome::{Verdict, ensure};
use crate::scratch::Scratch;
use crate::template::Template;

/// At each reading of the alias, which comes every two seconds or sooner.
const CALLS: usize = 4;

/// The new version catches its exception and logs it, so Lambda counts no error.
pub(super) async fn by_logs(stack: &Scratch<'_>) -> Verdict {
    stack.set_up(Template::Judge, CREATE).await?;
    let undo = undone(stack, "judge-logs", "RuntimeError at index.py").await?;
    Ok(format!("a version that only logged its exceptions {undo}"))
}

/// With `Logs: false`.
pub(super) async fn by_metrics(stack: &Scratch<'_>) -> Verdict {
    let undo = undone(stack, "judge-metrics", "the new version is worse").await?;
    Ok(format!(
        "a version whose calls Lambda counted as errors {undo}"
    ))
}

/// The release must fail with `words` in its reason.
async fn undone(stack: &Scratch<'_>, step: &str, words: &str) -> Verdict {
    let function = stack.function();
    let before = function.expect_live(CREATE).await?;
    let first_split = Cell::new(None);
    let split_for = Cell::new(0);
    let call_in_canary = async |routing: &Routing| {
        if routing.is_split() {
            let began = first_split.get().unwrap_or_else(Instant::now);
            first_split.set(Some(began));
            split_for.set(began.elapsed().as_secs());
            for _ in 0..CALLS {
                function.invoke(&json!({"judged": "true"})).await?;
            }
        }
        Ok(())
    };
    let update = stack
        .update_and(Template::Judge, step, call_in_canary)
        .await?;
    ensure!(
        first_split.get().is_some(),
        "no canary was seen, and {}",
        update.ending
    );
    update.ending.expect_rollback("Release", words)?;
    expect_back_on(&before, stack).await?;
    Ok(format!(
        "was undone after about {} seconds",
        split_for.get()
    ))
}
