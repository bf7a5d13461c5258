//! Finds the calls that logged an exception, in the events of a function's log group.
//!
//! A stream belongs to one environment of one version, and Lambda marks the start of each call in it. `stream` sorts
//! the events by those marks, `records` joins the lines of a stack trace, and `text` and `structured` recognise one.
//!
//! An exception's message may hold secrets. So an [`Exception`] has only a type and a place, each checked for its
//! form, and only [`message_of`] gives more.

mod exception;
mod filter;
mod frames;
mod platform;
mod records;
mod source;
mod stream;
mod structured;
mod text;

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;

pub use exception::Exception;
pub use filter::filter_pattern;
pub use source::{Source, Unseen};
pub use stream::LogEvent;

/// What one version logged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Logged {
    /// Oldest first. Unless the source [logs starts](Source::logs_starts), only those that logged an exception.
    pub calls: Vec<LoggedCall>,
    /// Why an environment failed to start, if one did.
    pub start_failure: Option<Exception>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoggedCall {
    pub at: Timestamp,
    /// The retries of an asynchronous event share it.
    pub request_id: String,
    /// Names the environment that it ran in.
    pub stream: String,
    /// The first that it logged.
    pub exception: Option<Exception>,
}

impl Logged {
    /// The calls of `source` that began in `time`. `events` are in CloudWatch's order, and may be of other versions
    /// too. A record that holds one of the texts to `ignore` is no exception.
    pub fn of(
        source: &Source,
        events: &[LogEvent],
        time: &Range<Timestamp>,
        ignore: &[String],
    ) -> Self {
        let mut logged = Self::default();
        for (name, events) in by_stream(source, events) {
            let stream = stream::read(&events, source.logs_starts, ignore);
            for call in stream.calls {
                if time.contains(&call.at) {
                    logged.calls.push(LoggedCall {
                        at: call.at,
                        request_id: call.request_id,
                        stream: name.to_owned(),
                        exception: call.found.map(|found| found.exception),
                    });
                }
            }
            if logged.start_failure.is_none() {
                logged.start_failure = stream.start_failure;
            }
        }
        logged.calls.sort_by_key(|call| call.at);
        logged
    }

    /// How many calls logged an exception.
    pub fn failed(&self) -> usize {
        self.exceptions().count()
    }

    /// The exception that most calls logged.
    pub fn commonest(&self) -> Option<&Exception> {
        let mut counts = BTreeMap::<&Exception, usize>::new();
        for exception in self.exceptions() {
            *counts.entry(exception).or_default() += 1;
        }
        let (commonest, _) = counts.into_iter().max_by_key(|(_, count)| *count)?;
        Some(commonest)
    }

    fn exceptions(&self) -> impl Iterator<Item = &Exception> {
        self.calls.iter().filter_map(|call| call.exception.as_ref())
    }
}

/// The message with which a call of `source` logged the exception that displays as `wanted`. It may hold secrets:
/// show it, and never store it.
pub fn message_of(
    wanted: &str,
    source: &Source,
    events: &[LogEvent],
    ignore: &[String],
) -> Option<String> {
    by_stream(source, events)
        .into_values()
        .flat_map(|events| stream::read(&events, source.logs_starts, ignore).calls)
        .filter_map(|call| call.found)
        .find(|found| found.exception.to_string() == wanted)
        .map(|found| found.message)
}

fn by_stream<'a>(source: &Source, events: &'a [LogEvent]) -> BTreeMap<&'a str, Vec<&'a LogEvent>> {
    let mut streams = BTreeMap::<_, Vec<_>>::new();
    for event in events {
        if source.writes(&event.stream) {
            streams
                .entry(event.stream.as_str())
                .or_default()
                .push(event);
        }
    }
    streams
}
