//! One attempt at a call: wait until it may be sent, record that, send it, and record how it ended.

use std::cell::Cell;
use std::time::Duration;

use jiff::Timestamp;
use journal::Journal;
use model::{Attempt, Failure, FailureCode, Invocation, InvocationType, Invoked, Place};
use operations::{Aws, Call, Function, Returned, Unsuccessful};
use platform::Fault;

use super::turn::Turn;

/// A function's timeout leaves out its start, which Lambda gives ten seconds.
const START_UP: Duration = Duration::from_secs(10);
/// A call's note is renewed once it is this old, if Lambda has not taken the call yet.
const NOTE_LASTS: Duration = Duration::from_secs(5);
/// For a function whose own cannot be read.
const LONGEST_TIMEOUT: Duration = Duration::from_mins(15);

pub(crate) struct Caller<'a> {
    pub aws: &'a Aws,
    pub journal: &'a Journal,
    pub invocation: &'a Invocation,
    /// Where a function with a plain name is.
    pub place: &'a Place,
    pub turn: Turn,
    /// When to stop waiting for the result.
    pub until: Timestamp,
    /// How many functions have been invoked whose outcomes are not recorded yet.
    pub listening: &'a Cell<usize>,
}

pub(crate) enum Step<T> {
    /// Nothing is recorded yet. Ask again after a pause.
    NotReady(String),
    Ended(Attempt<T>),
}

enum Readiness {
    Ready {
        function: Function,
        timeout: Duration,
    },
    NotReady(String),
    /// The attempt ends without a call.
    Never(Attempt<Invoked>),
}

impl Caller<'_> {
    /// Gives `recorded`, or invokes if nothing is recorded. `keep` chooses what is recorded of a result.
    pub async fn at_most_once<T>(
        &self,
        recorded: Option<Attempt<T>>,
        keep: fn(Invoked) -> T,
        mut record: impl AsyncFnMut(&Attempt<T>) -> journal::Result<()>,
    ) -> journal::Result<Step<T>> {
        if let Some(recorded) = recorded {
            return Ok(Step::Ended(recorded));
        }
        if let Some(reason) = self.turn.obstacle(self.journal, self.now()).await? {
            return Ok(Step::NotReady(reason));
        }
        let (function, timeout) = match Box::pin(self.readiness()).await {
            Readiness::Ready { function, timeout } => (function, timeout),
            Readiness::NotReady(reason) => return Ok(Step::NotReady(reason)),
            Readiness::Never(ending) => {
                let ending = ending.map(keep);
                record(&ending).await?;
                return Ok(Step::Ended(ending));
            }
        };
        let noted_at = self.note(&function, timeout).await?;
        record(&Attempt::Started).await?;

        let _listening = Listening::begin(self.listening);
        let sent = Box::pin(self.send(&function, timeout, noted_at)).await;
        let may_be_running = matches!(sent, Err(Unsuccessful::Unknown(_)));
        let ending = self.judge(sent).map(keep);
        if let Err(error) = record(&ending).await {
            tracing::warn!("the outcome of an invocation is not recorded yet: {error}");
        }
        if !may_be_running && let Err(error) = self.turn.end(self.journal).await {
            tracing::warn!("the next call will wait until this one must have timed out: {error}");
        }
        Ok(Step::Ended(ending))
    }

    /// While `$LATEST` is being updated, and after that has failed, Lambda runs the code from before.
    async fn readiness(&self) -> Readiness {
        let invocation = self.invocation;
        let function = match self.aws.function(&invocation.function, self.place).await {
            Ok(function) => function,
            Err(error) => return Readiness::Never(Attempt::NotSent(failure(error))),
        };
        let version = match function.describe(invocation.qualifier.as_deref()).await {
            Ok(version) => version,
            Err(error) if error.fault() == Some(Fault::NotFound) && invocation.may_be_gone => {
                return Readiness::Never(self.not_found(&function, error).await);
            }
            Err(error) if invocation.is_way_back() => {
                tracing::warn!("invoking without knowing the function's state: {error}");
                let timeout = LONGEST_TIMEOUT;
                return Readiness::Ready { function, timeout };
            }
            Err(error) => return Readiness::Never(Attempt::NotSent(failure(error))),
        };
        if version.id() == "$LATEST" {
            if version.is_changing() {
                return Readiness::NotReady(format!("{function} is being updated"));
            }
            if let Some(reason) = version.update_failure()
                && !invocation.is_way_back()
            {
                let message = format!(
                    "its last update failed, so it would run the code from before: {reason}"
                );
                let failure = Failure::new(FailureCode::Invocation, message)
                    .about(&function)
                    .advise("Fix the function and deploy it again");
                return Readiness::Never(Attempt::NotSent(failure));
            }
        }
        let timeout = version.timeout().unwrap_or(LONGEST_TIMEOUT);
        Readiness::Ready { function, timeout }
    }

    /// A function that is gone needs no `delete`. One that has only lost a version or an alias still does.
    async fn not_found(&self, function: &Function, error: operations::Error) -> Attempt<Invoked> {
        let Some(qualifier) = &self.invocation.qualifier else {
            return gone();
        };
        match function.describe(None).await {
            Err(error) if error.fault() == Some(Fault::NotFound) => gone(),
            Err(_) => Attempt::NotSent(failure(error)),
            Ok(_) => {
                let message =
                    format!("its Qualifier {qualifier} is gone, so the clean-up has not run");
                let failure = Failure::new(FailureCode::Invocation, message)
                    .about(function)
                    .advise("Clean up by hand, then delete the stack with --retain-resources");
                Attempt::NotSent(failure)
            }
        }
    }

    /// Returns when the note was made.
    async fn note(&self, function: &Function, timeout: Duration) -> journal::Result<Timestamp> {
        let now = self.now();
        // Nobody waits for an event, and a dry run runs nothing.
        if self.invocation.invocation_type == InvocationType::RequestResponse {
            let until = now + NOTE_LASTS + START_UP + timeout;
            let function = function.to_string();
            self.turn.note(self.journal, &function, now, until).await?;
        }
        Ok(now)
    }

    async fn send(
        &self,
        function: &Function,
        timeout: Duration,
        mut noted_at: Timestamp,
    ) -> Result<Returned, Unsuccessful> {
        let invocation = self.invocation;
        let call = Call {
            qualifier: invocation.qualifier.as_deref(),
            tenant_id: invocation.tenant_id.as_deref(),
            payload: invocation.payload_or_default(),
            invocation_type: invocation.invocation_type,
            no_echo: invocation.no_echo,
            time_limit: self.aws.clock().until(self.until),
        };
        let renew_note = async || {
            if self.now() > noted_at + NOTE_LASTS {
                match self.note(function, timeout).await {
                    Ok(now) => noted_at = now,
                    Err(error) => tracing::warn!("a call's note is not renewed: {error}"),
                }
            }
        };
        function.invoke_with(call, renew_note).await
    }

    fn judge(&self, sent: Result<Returned, Unsuccessful>) -> Attempt<Invoked> {
        match sent {
            Ok(returned) => match self.check(returned) {
                Ok(invoked) => Attempt::Succeeded(invoked),
                Err(error) => Attempt::Failed(failure(error)),
            },
            Err(Unsuccessful::NotStarted(error)) => Attempt::NotSent(failure(error)),
            Err(Unsuccessful::Failed(error) | Unsuccessful::Unknown(error)) => {
                Attempt::Failed(failure(error))
            }
        }
    }

    fn check(&self, returned: Returned) -> operations::Result<Invoked> {
        returned.check(&self.invocation.expect)?;
        Ok(Invoked {
            outputs: returned.outputs(&self.invocation.outputs)?,
            status_code: returned.status_code,
            executed_version: returned.executed_version,
            body: returned.body,
        })
    }

    fn now(&self) -> Timestamp {
        self.aws.clock().now()
    }
}

/// What an attempt comes to, now that nobody is at work on it.
pub(crate) fn outcome<T>(attempt: Attempt<T>, function: &str) -> Result<T, Failure> {
    match attempt {
        Attempt::Succeeded(result) => Ok(result),
        Attempt::Failed(failure) | Attempt::NotSent(failure) | Attempt::Skipped(failure) => {
            Err(failure)
        }
        Attempt::Started => {
            let cause = "the process that invoked it ended before it could record the result";
            Err(failure(operations::outcome_unknown(function, cause)))
        }
    }
}

fn gone() -> Attempt<Invoked> {
    Attempt::Succeeded(Invoked {
        status_code: 404,
        executed_version: None,
        body: String::new(),
        outputs: Default::default(),
    })
}

fn failure(error: operations::Error) -> Failure {
    Failure::from(error).with_code(FailureCode::Invocation)
}

/// Counts an invocation until its outcome is recorded, or it is dropped.
pub(crate) struct Listening<'a>(&'a Cell<usize>);

impl<'a> Listening<'a> {
    pub fn begin(count: &'a Cell<usize>) -> Self {
        count.update(|count| count + 1);
        Self(count)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        self.0.update(|count| count - 1);
    }
}
