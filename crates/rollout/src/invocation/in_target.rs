//! A call that the worker makes, which is recorded in one of its release's targets.

use std::time::Duration;

use journal::Stored;
use model::{Attempt, Invocation, Place, Target};

use super::attempt::{Caller, Step};
use super::turn::Turn;
use crate::context::{Context, Halt};

/// Kept back from a worker's invocation, to record an outcome in.
pub(crate) const TIME_TO_RECORD: Duration = Duration::from_secs(15);

/// Invokes as the target's attempt number `index`. A function with a plain name is in `place`.
pub(crate) async fn in_target(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    index: usize,
    invocation: &Invocation,
    place: &Place,
    turn: Turn,
) -> Result<Attempt, Halt> {
    let recorded = target.attempts.get(index).cloned();
    if recorded.is_none() {
        context.check_time()?;
    }
    let ends_at = context.call.ends_at;
    let journal = context
        .journal()
        .persisting_until(ends_at - TIME_TO_RECORD / 3);
    let caller = Caller {
        aws: context.aws,
        journal: context.journal(),
        invocation,
        place,
        turn,
        until: ends_at - TIME_TO_RECORD,
        listening: &context.call.listening,
    };
    let record = async |attempt: &Attempt| {
        target.attempts.truncate(index);
        target.attempts.push(attempt.clone());
        journal.save(target).await
    };
    match caller.at_most_once(recorded, drop, record).await? {
        Step::NotReady(reason) => Err(Halt::NotReady(reason)),
        Step::Ended(attempt) => Ok(attempt),
    }
}
