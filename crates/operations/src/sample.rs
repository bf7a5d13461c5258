//! Sending one sample: to the old version, the new one, and the old one again.

use answers::{Answer, Answers};
use model::{Failure, InvocationType, VersionPair};
use platform::Fault;
use std::time::Duration;
use tokio::time::Instant;

use crate::{Call, Error, Function, Result, Unsuccessful};

#[derive(Clone, Copy)]
pub struct SampleCalls<'a> {
    pub versions: VersionPair<'a>,
    /// JSON text.
    pub event: &'a str,
    /// Keeps the function's own words out of an [`Answer::Error`].
    pub no_echo: bool,
    /// For the three calls together.
    pub time_limit: Duration,
}

impl Function {
    /// Makes each call at most once. After an `Err` the rest have not been made.
    pub async fn sample(&self, calls: SampleCalls<'_>) -> Result<Answers> {
        let until = Instant::now() + calls.time_limit;
        let send = async |version| {
            let call = Call {
                qualifier: Some(version),
                tenant_id: None,
                payload: calls.event,
                invocation_type: InvocationType::RequestResponse,
                no_echo: calls.no_echo,
                time_limit: until.saturating_duration_since(Instant::now()),
            };
            let returned = Box::pin(self.invoke_with(call, async || {})).await?;
            Ok(returned.body)
        };
        Ok(Answers {
            first_old: old_answer(send(calls.versions.old).await)?,
            new: answer(send(calls.versions.new).await)?,
            second_old: old_answer(send(calls.versions.old).await)?,
        })
    }
}

/// An old version that Lambda cannot start must not keep its fix out.
fn old_answer(sent: Result<String, Unsuccessful>) -> Result<Answer> {
    match sent {
        Err(Unsuccessful::NotStarted(error)) if error.fault() == Some(Fault::Rejected) => {
            Ok(Answer::Error(error.to_string()))
        }
        sent => answer(sent),
    }
}

fn answer(sent: Result<String, Unsuccessful>) -> Result<Answer> {
    match sent {
        Ok(body) => Ok(Answer::Result(body)),
        Err(Unsuccessful::Failed(error)) => Ok(Answer::Error(own_words(error))),
        Err(Unsuccessful::NotStarted(error) | Unsuccessful::Unknown(error)) => Err(error),
    }
}

/// The function's message, without the end of its log.
fn own_words(error: Error) -> String {
    let output = Failure::from(error).output;
    let quoted = output.as_ref().map_or("", |output| output.expose());
    quoted.lines().next().unwrap_or_default().to_owned()
}
