//! What Lambda logs for a call, and FilterLogEvents over it.
//!
//! Sources: the Lambda guide's `monitoring-cloudwatchlogs-loggroups`, and CloudWatch Logs' reference for
//! FilterLogEvents, its quotas and its filter patterns. Times are seconds since 1970.

use std::collections::{BTreeSet, HashMap, VecDeque};

use serde_json::{Value, json};

use crate::{Refusal, refuse};

const MOST_EVENTS_IN_A_PAGE: usize = 10_000;
const MOST_BYTES_IN_A_PAGE: usize = 1 << 20;
const LONGEST_PATTERN: usize = 1024;

#[derive(Clone, Debug)]
pub struct Event {
    pub stream: String,
    pub at: f64,
    pub message: String,
}

/// How CloudWatch Logs behaves, within what its documentation allows.
#[derive(Clone, Default)]
pub struct LogService {
    /// Seconds until an event shows.
    pub lag: f64,
    /// At most this many events are in a page.
    pub page_size: Option<usize>,
    /// Each search starts with this many empty pages.
    pub empty_pages: usize,
    /// The groups of the Infrequent Access class.
    pub infrequent_access: BTreeSet<String>,
    /// When the searches of the last second were made.
    recent: VecDeque<f64>,
}

/// One account and Region's groups, each with its events in order of time.
#[derive(Default)]
pub struct Logs {
    pub service: LogService,
    groups: HashMap<String, Vec<Event>>,
    calls: u64,
}

/// One environment of a version.
pub struct Environment<'a> {
    pub function: &'a str,
    pub version: &'a str,
    pub group: &'a str,
    /// The day on which it began, as `YYYY/MM/DD`.
    pub day: &'a str,
    pub number: u64,
}

pub fn own_group(function: &str) -> String {
    format!("/aws/lambda/{function}")
}

impl Environment<'_> {
    pub fn stream(&self) -> String {
        let Self {
            function,
            version,
            group,
            day,
            number,
        } = *self;
        let name = if group == own_group(function) {
            ""
        } else {
            function
        };
        format!("{day}/{name}[{version}]{number:032x}")
    }
}

impl Logs {
    /// Makes the group, if there is none.
    pub fn write(&mut self, group: &str, event: Event) {
        let events = self.groups.entry(group.to_owned()).or_default();
        let place = events.partition_point(|earlier| earlier.at <= event.at);
        events.insert(place, event);
    }

    /// Logs a call in the text format. `output` is what the function wrote, and each of its lines becomes an event.
    pub fn record_call(&mut self, environment: &Environment, at: f64, output: &str) {
        self.calls += 1;
        let id = format!("00000000-0000-4000-8000-{:012x}", self.calls);
        let start = format!("START RequestId: {id} Version: {}", environment.version);
        let end = format!("END RequestId: {id}");
        let stream = environment.stream();
        for line in [start.as_str()]
            .into_iter()
            .chain(output.lines())
            .chain([end.as_str()])
        {
            let event = Event {
                stream: stream.clone(),
                at,
                message: format!("{line}\n"),
            };
            self.write(environment.group, event);
        }
    }

    /// Answers FilterLogEvents.
    pub fn filter(&mut self, request: &Value, region: &str, now: f64) -> Result<Value, Refusal> {
        let group = request["logGroupName"].as_str().unwrap_or_default();
        let events = self.groups.get(group).map(Vec::as_slice);
        self.service.filter(events, request, region, now)
    }
}

impl LogService {
    /// Answers FilterLogEvents from the `events` of the group that it names, which are `None` if there is none.
    pub fn filter(
        &mut self,
        events: Option<&[Event]>,
        request: &Value,
        region: &str,
        now: f64,
    ) -> Result<Value, Refusal> {
        self.admit(region, now)?;
        let search = Search::of(request)?;
        if self.infrequent_access.contains(search.group) {
            let message = "This operation is only supported on the Standard log class.";
            return refuse(400, "ValidationException", message);
        }
        let Some(events) = events else {
            return refuse(
                400,
                "ResourceNotFoundException",
                "The specified log group does not exist.",
            );
        };
        let (pages_before, skipped) = search.resumes_at;
        let token = |index: usize| format!("{}/{index}", pages_before + 1);
        if pages_before < self.empty_pages {
            return Ok(json!({"events": [], "nextToken": token(skipped)}));
        }

        let first = events.partition_point(|event| milliseconds(event.at) < search.start);
        let most_events = search.limit.min(self.page_size.unwrap_or(usize::MAX));
        let mut page = Vec::new();
        let mut bytes = 0;
        for (index, event) in events.iter().enumerate().skip(first.max(skipped)) {
            if milliseconds(event.at) > search.end || event.at + self.lag > now {
                break;
            }
            if !search.matches(event) {
                continue;
            }
            bytes += event.message.len();
            if page.len() == most_events || bytes > MOST_BYTES_IN_A_PAGE {
                return Ok(json!({"events": page, "nextToken": token(index)}));
            }
            page.push(json!({
                "logStreamName": event.stream,
                "timestamp": milliseconds(event.at),
                "message": event.message,
            }));
        }
        Ok(json!({"events": page}))
    }

    fn admit(&mut self, region: &str, now: f64) -> Result<(), Refusal> {
        let quota = match region {
            "us-east-1" => 25,
            "ap-northeast-3" | "ap-southeast-3" | "ca-west-1" | "eu-central-1" | "il-central-1" => {
                5
            }
            _ => 10,
        };
        self.recent.retain(|then| now - then < 1.0);
        if self.recent.len() >= quota {
            return refuse(400, "ThrottlingException", "Rate exceeded");
        }
        self.recent.push_back(now);
        Ok(())
    }
}

struct Search<'a> {
    group: &'a str,
    stream_prefix: &'a str,
    /// In milliseconds. Both ends are included.
    start: i64,
    end: i64,
    /// An event must hold one of them, if there are any.
    terms: Vec<&'a str>,
    limit: usize,
    /// The pages so far, and the index of the next event.
    resumes_at: (usize, usize),
}

impl<'a> Search<'a> {
    fn of(request: &'a Value) -> Result<Self, Refusal> {
        let text = |name: &str| request[name].as_str().unwrap_or_default();
        let pattern = text("filterPattern");
        if pattern.len() > LONGEST_PATTERN || text("logStreamNamePrefix").contains([':', '*']) {
            return refuse(
                400,
                "InvalidParameterException",
                "1 validation error detected",
            );
        }
        let number = |text: &str| text.parse().expect("our own token");
        let token = text("nextToken").split_once('/');
        Ok(Self {
            group: text("logGroupName"),
            stream_prefix: text("logStreamNamePrefix"),
            start: request["startTime"].as_i64().unwrap_or(0),
            end: request["endTime"].as_i64().unwrap_or(i64::MAX),
            terms: optional_terms(pattern),
            limit: request["limit"]
                .as_u64()
                .map_or(MOST_EVENTS_IN_A_PAGE, |limit| limit as usize),
            resumes_at: token.map_or((0, 0), |(pages, index)| (number(pages), number(index))),
        })
    }

    fn matches(&self, event: &Event) -> bool {
        let has_term =
            self.terms.is_empty() || self.terms.iter().any(|term| event.message.contains(term));
        has_term && event.stream.starts_with(self.stream_prefix)
    }
}

/// The terms of a pattern like `?"one" ?"two words"`, which is the only kind that the stand-ins know.
fn optional_terms(pattern: &str) -> Vec<&str> {
    let pieces: Vec<&str> = pattern.split('"').collect();
    let (pairs, rest) = pieces.as_chunks::<2>();
    let is_known = rest == [""] && pairs.iter().all(|[mark, _]| mark.trim() == "?");
    assert!(is_known, "the stand-ins cannot read the pattern {pattern}");
    pairs.iter().map(|[_, term]| *term).collect()
}

fn milliseconds(seconds: f64) -> i64 {
    (seconds * 1000.0).round() as i64
}
