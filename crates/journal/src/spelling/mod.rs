//! Format 1's spelling of the model's types, where the two differ.

mod release;
mod target;
mod trial;

use model::{Attempt, Failure, FailureCode, Invoked, Output};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(crate) use release::{StoredEvent, StoredRelease};
pub(crate) use target::StoredTarget;
pub use target::largest_size;
pub(crate) use trial::TRIAL;

/// How a `T` becomes an item's body, and back.
pub(crate) struct Codec<T> {
    pub encode: fn(&T) -> String,
    pub decode: fn(&str) -> serde_json::Result<T>,
}

impl<T> Codec<T> {
    pub fn plain() -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        Self {
            encode: |value| json(value),
            decode: |body| serde_json::from_str(body),
        }
    }

    pub fn through<S: Serialize + DeserializeOwned + for<'a> From<&'a T> + Into<T>>() -> Self {
        Self {
            encode: |value| json(&S::from(value)),
            decode: |body| serde_json::from_str::<S>(body).map(Into::into),
        }
    }
}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Codec<T> {}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("journal types have only string keys")
}

/// A message, with a function's output on the lines after it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Lines(String);

impl Lines {
    fn new(text: &impl ToString, output: Option<&Output>) -> Self {
        Self(
            [Some(&*text.to_string()), output.map(Output::expose)]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    fn of(failure: &Failure) -> Self {
        Self::new(failure, failure.output.as_ref())
    }

    fn split(&self) -> (&str, Option<Output>) {
        self.0
            .split_once('\n')
            .map_or((&self.0, None), |(text, output)| {
                (text, Some(Output::new(output)))
            })
    }

    fn failure(&self, code: FailureCode) -> Failure {
        let (message, output) = self.split();
        Failure {
            output,
            ..Failure::new(code, message)
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) enum StoredInvocation {
    Started,
    Succeeded(Invoked),
    Failed(Lines),
}

impl From<&Attempt<Invoked>> for StoredInvocation {
    fn from(attempt: &Attempt<Invoked>) -> Self {
        match attempt {
            Attempt::Started => Self::Started,
            Attempt::Succeeded(invoked) => Self::Succeeded(invoked.clone()),
            Attempt::Failed(failure) => Self::Failed(Lines::of(failure)),
        }
    }
}

impl From<StoredInvocation> for Attempt<Invoked> {
    fn from(stored: StoredInvocation) -> Self {
        match stored {
            StoredInvocation::Started => Self::Started,
            StoredInvocation::Succeeded(invoked) => Self::Succeeded(invoked),
            StoredInvocation::Failed(lines) => Self::Failed(lines.failure(FailureCode::Invocation)),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
