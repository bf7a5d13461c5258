//! Invocations from a stack and whole pipelines, through the real front doors.
//!
//! `cloudformation` and `codepipeline` play those services, and `queue` plays Lambda's asynchronous invocations.

mod cloudformation;
mod codepipeline;
mod migrations;
mod pipelines;
mod queue;
mod random_pipelines;
mod random_stacks;
mod schema;

/// `DOORS_SEED` draws other weeks, and `DOORS_WEEKS` more of them.
fn seeds(weeks: u64) -> std::ops::Range<u64> {
    let number = |name: &str| std::env::var(name).ok()?.parse::<u64>().ok();
    let first = number("DOORS_SEED").unwrap_or(0);
    first..first + number("DOORS_WEEKS").unwrap_or(weeks)
}
