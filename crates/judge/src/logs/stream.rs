//! Sorts the events of one environment into its calls.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

use super::exception::{Exception, Found};
use super::platform::{Mark, mark};
use super::records::first_exception;

const REQUEST_ID_KEYS: [&str; 3] = ["requestId", "AWSRequestId", "function_request_id"];

/// It has no `Debug`, as its message may hold secrets.
#[derive(Clone)]
pub struct LogEvent {
    pub stream: String,
    pub at: Timestamp,
    pub message: String,
}

pub(super) struct Stream {
    pub calls: Vec<StreamCall>,
    pub start_failure: Option<Exception>,
}

pub(super) struct StreamCall {
    pub at: Timestamp,
    pub request_id: String,
    pub found: Option<Found>,
}

pub(super) fn read(events: &[&LogEvent], logs_starts: bool, ignore: &[String]) -> Stream {
    let mut sorter = Sorter {
        logs_starts,
        ignore,
        ..Sorter::default()
    };
    for event in events {
        sorter.add(event);
    }
    let mut calls = Vec::new();
    for (mut call, messages) in sorter.calls {
        if call.found.is_none() {
            call.found = first_exception(&messages, ignore);
        }
        if logs_starts || call.found.is_some() {
            calls.push(call);
        }
    }
    Stream {
        calls,
        start_failure: sorter.start_failure,
    }
}

#[derive(Default)]
struct Sorter<'a> {
    logs_starts: bool,
    ignore: &'a [String],
    /// Each with what it logged.
    calls: Vec<(StreamCall, Vec<&'a str>)>,
    /// The latest call with each request id.
    indexes: HashMap<String, usize>,
    /// The call that began last. `None` while the environment starts.
    current: Option<usize>,
    /// What was logged outside any call.
    while_starting: Vec<&'a str>,
    start_failure: Option<Exception>,
    /// The failure of a start that the next call was waiting for.
    fails_next_call: Option<Found>,
}

impl<'a> Sorter<'a> {
    fn add(&mut self, event: &'a LogEvent) {
        let json = serde_json::from_str::<Value>(&event.message).ok();
        match mark(&event.message, json.as_ref()) {
            Some(Mark::Init) => {
                self.current = None;
                self.while_starting.clear();
            }
            Some(Mark::InitFailed { kind, fails_a_call }) => {
                self.fail_start(kind.as_deref(), fails_a_call)
            }
            Some(Mark::Start { request_id }) => {
                self.current = Some(self.begin_call(event.at, request_id))
            }
            Some(Mark::Other) => {}
            None => match self.call_of(event, json.as_ref()) {
                Some(index) => self.calls[index].1.push(&event.message),
                None => self.while_starting.push(&event.message),
            },
        }
    }

    fn begin_call(&mut self, at: Timestamp, request_id: String) -> usize {
        let index = self.calls.len();
        self.indexes.insert(request_id.clone(), index);
        let found = self.fails_next_call.take();
        self.calls.push((
            StreamCall {
                at,
                request_id,
                found,
            },
            Vec::new(),
        ));
        index
    }

    /// On Managed Instances an environment serves several calls at once, so a record's own request id comes first.
    fn call_of(&mut self, event: &LogEvent, json: Option<&Value>) -> Option<usize> {
        let Some(request_id) = json.and_then(request_id_of) else {
            return self.current;
        };
        if let Some(&index) = self.indexes.get(request_id) {
            return Some(index);
        }
        if self.logs_starts {
            return self.current;
        }
        Some(self.begin_call(event.at, request_id.to_owned()))
    }

    fn fail_start(&mut self, kind: Option<&str>, fails_a_call: bool) {
        let reported = Found::new(kind, None, "");
        let logged = first_exception(&self.while_starting, self.ignore);
        // What the runtime logged says more, unless Lambda knows that the code cannot be loaded.
        let found = match logged {
            Some(logged) if !reported.exception.is_load_error() => logged,
            Some(logged) => Found {
                message: logged.message,
                ..reported
            },
            None => reported,
        };
        self.current = None;
        self.start_failure = Some(found.exception.clone());
        if fails_a_call {
            self.fails_next_call = Some(found);
        }
    }
}

fn request_id_of(record: &Value) -> Option<&str> {
    let id = REQUEST_ID_KEYS
        .iter()
        .find_map(|key| record[key].as_str())?;
    // Runtimes write one of these while an environment starts.
    if id.is_empty() || id == "undefined" {
        return None;
    }
    Some(id)
}
