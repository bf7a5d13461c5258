//! Failures, which were stored as text.

use model::{Attempt, Failure, FailureCode, Invoked, Output};
use serde::Deserialize;

/// A message, with a function's output on the lines after it.
#[derive(Deserialize)]
pub(super) struct Lines(String);

impl Lines {
    pub fn split(&self) -> (&str, Option<Output>) {
        match self.0.split_once('\n') {
            Some((message, output)) => (message, Some(Output::new(output))),
            None => (&self.0, None),
        }
    }

    pub fn failure(&self, code: FailureCode) -> Failure {
        let (message, output) = self.split();
        Failure {
            output,
            ..Failure::new(code, message)
        }
    }
}

#[derive(Deserialize)]
pub(super) enum Invocation {
    Started,
    Succeeded(Invoked),
    Failed(Lines),
}

pub(super) fn invocation(stored: Invocation) -> Attempt<Invoked> {
    match stored {
        Invocation::Started => Attempt::Started,
        Invocation::Succeeded(invoked) => Attempt::Succeeded(invoked),
        Invocation::Failed(lines) => Attempt::Failed(lines.failure(FailureCode::Invocation)),
    }
}
