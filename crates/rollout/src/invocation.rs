//! Invoking a function at most once: for a hook, for each target of a fleet, and for a single request.

use std::cell::Cell;
use std::time::Duration;

use journal::{Journal, Stored, keys};
use model::{Attempt, Failure, FailureCode, Invocation, Invoked, Place, Target};
use operations::{Aws, Call};
use platform::Fault;

use crate::Error;
use crate::context::{Context, Halt};

/// Kept back from a worker's invocation, to record an outcome in.
const TIME_TO_RECORD: Duration = Duration::from_secs(15);

/// Gives the outcome of `recorded`, or invokes if nothing is recorded. `Started` is recorded before `invoke` runs.
async fn at_most_once<T: Clone>(
    subject: &str,
    recorded: Option<Attempt<T>>,
    mut record: impl AsyncFnMut(Attempt<T>) -> journal::Result<()>,
    invoke: impl Future<Output = Result<T, Failure>>,
    listening: &Cell<usize>,
) -> journal::Result<Result<T, Failure>> {
    Ok(match recorded {
        Some(Attempt::Succeeded(result)) => Ok(result),
        Some(Attempt::Failed(failure)) => Err(failure),
        Some(Attempt::Started) => Err(operations::outcome_unknown(
            subject,
            "the process that invoked it ended before it could record the result",
        )
        .into()),
        None => {
            record(Attempt::Started).await?;
            let _listening = Listening::begin(listening);
            let outcome = invoke.await;
            if let Err(error) = record(
                outcome
                    .clone()
                    .map_or_else(Attempt::Failed, Attempt::Succeeded),
            )
            .await
            {
                tracing::warn!("the outcome of an invocation is not recorded yet: {error}");
            }
            outcome
        }
    })
}

/// Counts an invocation until its outcome is recorded, or it is dropped.
struct Listening<'a>(&'a Cell<usize>);

impl<'a> Listening<'a> {
    fn begin(count: &'a Cell<usize>) -> Self {
        count.update(|count| count + 1);
        Self(count)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}

/// Invokes as the target's attempt number `index`. `invoke` is told how long the function may take.
pub(crate) async fn in_target(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    index: usize,
    subject: &str,
    invoke: impl AsyncFnOnce(Duration) -> Result<(), Failure>,
) -> Result<Result<(), Failure>, Halt> {
    let (recorded, ends_at) = (target.attempts.get(index).cloned(), context.call.ends_at);
    if recorded.is_none() {
        context.check_time()?;
    }
    let journal = context
        .journal()
        .persisting_until(ends_at - TIME_TO_RECORD / 3);
    let record = async |attempt| {
        target.attempts.truncate(index);
        target.attempts.push(attempt);
        journal.save(target).await
    };
    let invoke = async { invoke(context.aws.clock().until(ends_at - TIME_TO_RECORD)).await };
    Ok(at_most_once(subject, recorded, record, invoke, &context.call.listening).await?)
}

/// Invokes for `request` (a [`crate::release_id`]), or returns the outcome recorded for it. A delivery that finds
/// another at work waits for that one. After an `Err` nobody knows the outcome yet, and asking again is safe.
pub async fn invoke_once(
    aws: &Aws,
    journal: &Journal,
    request: &str,
    invocation: &Invocation,
    time_limit: Duration,
) -> Result<Result<Invoked, Failure>, Error> {
    let (key, clock, listening) = (keys::invocation(request), aws.clock(), Cell::new(0));
    let until = clock.now() + time_limit;
    let attempt = async {
        // The asker has the outcome either way, so a record is worth only a short wait.
        let record = async |attempt| {
            journal
                .persisting_until(until.min(clock.now() + Duration::from_secs(60)))
                .put_large(&key, &attempt)
                .await
        };
        let payload = invocation.payload.as_deref().unwrap_or("{}");
        let invoke = async {
            perform(
                aws,
                invocation,
                &aws.backend().home,
                payload,
                clock.until(until),
            )
            .await
        };
        at_most_once(
            &invocation.function.name,
            journal.get_large(&key).await?,
            record,
            invoke,
            &listening,
        )
        .await
    };
    Ok(journal
        .with_lease(
            &keys::invocation_lease(request),
            || listening.get() > 0,
            Box::pin(attempt),
        )
        .await??)
}

/// Waits until `request` is no longer at work, and returns whether it began to invoke. If not, it never will.
pub async fn cancel_invocation(journal: &Journal, request: &str) -> Result<bool, Error> {
    const CANCELLED: &str = "it was cancelled before the function was invoked";
    let key = keys::invocation(request);
    let cancel = async {
        journal
            .put_large_once(
                &key,
                &Attempt::Failed(Failure::new(FailureCode::Aborted, CANCELLED)),
            )
            .await?;
        journal.get_large(&key).await
    };
    let recorded = journal
        .with_lease(&keys::invocation_lease(request), || false, cancel)
        .await??;
    Ok(!matches!(recorded, Some(Attempt::Failed(failure)) if failure.message == CANCELLED))
}

/// Invokes the function, which a bare name puts in `place`, and checks its result.
pub(crate) async fn perform(
    aws: &Aws,
    invocation: &Invocation,
    place: &Place,
    payload: &str,
    time_limit: Duration,
) -> Result<Invoked, Failure> {
    let Invocation {
        invocation_type,
        no_echo,
        ..
    } = *invocation;
    let call = Call {
        qualifier: invocation.qualifier.as_deref(),
        tenant_id: invocation.tenant_id.as_deref(),
        payload,
        invocation_type,
        no_echo,
        time_limit,
    };
    let checked = async {
        let returned = aws
            .function(&invocation.function, place)
            .await?
            .invoke(call)
            .await?;
        returned.check(&invocation.expect)?;
        let outputs = returned.outputs(&invocation.outputs)?;
        Ok(Invoked {
            status_code: returned.status_code,
            executed_version: returned.executed_version,
            body: returned.body,
            outputs,
        })
    };
    checked
        .await
        .or_else(|error: operations::Error| match error.fault() {
            Some(Fault::NotFound) if invocation.may_be_gone => Ok(Invoked {
                status_code: 404,
                executed_version: None,
                body: String::new(),
                outputs: Default::default(),
            }),
            _ => Err(Failure::from(error).with_code(FailureCode::Invocation)),
        })
}
