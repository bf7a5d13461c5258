//! Reading what a function's versions logged. Each call is made once, as the next look soon follows.

use std::ops::Range;
use std::time::Duration;

use aws_sdk_cloudwatchlogs::Client;
use aws_sdk_cloudwatchlogs::operation::filter_log_events::FilterLogEventsOutput;
use aws_sdk_cloudwatchlogs::types::FilteredLogEvent;
use aws_sdk_lambda::types::{ApplicationLogLevel, SystemLogLevel};
use aws_smithy_types::retry::RetryConfig;
use aws_smithy_types::timeout::TimeoutConfig;
use backon::{ExponentialBuilder, Retryable};
use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use judge::logs::{LogEvent, Logged, Source, Unseen, filter_pattern, message_of};
use model::Place;
use platform::{AwsError, Fault};
use tokio::time::{Instant, timeout};

use crate::paging::pages_until;
use crate::{Aws, Error, Result, Version};

const ACTION: &str = "logs:FilterLogEvents";
/// A search ends at the first of these. A page holds up to 1 MB, and may be empty.
const MOST_PAGES: usize = 10;
const MOST_BYTES: usize = 2_000_000;
const LAST_PAGE_AFTER: Duration = Duration::from_secs(4);
const PAGE_TIME_LIMIT: Duration = Duration::from_secs(5);
/// For one reading, with its waits for the quota.
const TIME_LIMIT: Duration = Duration::from_secs(10);
/// A call that began in time may log its exception this much later, and still be seen.
const CALL_LENGTH: SignedDuration = SignedDuration::from_secs(30);

/// What some versions logged, all in the same stretch of time.
#[derive(Debug)]
pub struct LogReading {
    /// One for each source that was asked for.
    pub versions: Vec<Logged>,
    /// The end of the time that was asked for, or earlier if there was too much to read.
    pub until: Timestamp,
}

/// One group, or those of its streams that start with a prefix.
#[derive(PartialEq)]
struct Search<'a> {
    group: &'a str,
    stream_prefix: Option<String>,
}

struct Events {
    events: Vec<LogEvent>,
    /// Every event before this is among them.
    until: Timestamp,
}

impl Version {
    pub fn log_source(&self) -> Source {
        let function = self.0.function_name().unwrap_or_default();
        let config = self.0.logging_config();
        let group = config.and_then(|config| config.log_group());
        let system_level = config.and_then(|config| config.system_log_level());
        let application_level = config.and_then(|config| config.application_log_level());
        Source {
            function: function.to_owned(),
            version: self.id().to_owned(),
            group: group.map_or_else(|| Source::own_group(function), str::to_owned),
            logs_starts: system_level != Some(&SystemLogLevel::Warn),
            logs_errors: application_level != Some(&ApplicationLogLevel::Fatal),
        }
    }
}

impl Aws {
    /// The calls of each source that began in `time`. If any source cannot be seen, none is.
    pub async fn logged_calls(
        &self,
        place: &Place,
        sources: &[Source],
        time: &Range<Timestamp>,
        ignore: &[String],
    ) -> Result<LogReading, Unseen> {
        let found = self.events(place, sources, time, ignore).await?;
        let until = found.until.min(time.end);
        let seen = time.start..until;
        let versions = sources
            .iter()
            .map(|source| Logged::of(source, &found.events, &seen, ignore));
        Ok(LogReading {
            versions: versions.collect(),
            until,
        })
    }

    /// The message that a call logged with `exception`, such as `TypeError at cart.js:41`. It may hold secrets, so no
    /// function of the backend asks for it.
    pub async fn logged_message(
        &self,
        place: &Place,
        source: &Source,
        time: &Range<Timestamp>,
        exception: &str,
    ) -> Result<Option<String>, Unseen> {
        let found = self
            .events(place, std::slice::from_ref(source), time, &[])
            .await?;
        Ok(message_of(exception, source, &found.events, &[]))
    }

    /// Why the source's logs cannot be seen, if they cannot. Fails if the role may read no logs at all.
    pub async fn check_logs(&self, place: &Place, source: &Source) -> Result<Option<Unseen>> {
        let error = match self.probe(place, &source.group).await? {
            None if source.logs_errors => return Ok(None),
            None => return Ok(Some(Unseen::NoErrorsLogged)),
            Some(error) => error,
        };
        if !error.lacks_permission() {
            return Ok(Some(unseen(&source.group, &error)));
        }
        // A role that may release a function may read its own group, whether or not that exists.
        if !source.is_in_own_group() {
            let own = self
                .probe(place, &Source::own_group(&source.function))
                .await?;
            if !own.is_some_and(|error| error.lacks_permission()) {
                return Ok(Some(Unseen::Denied(source.group.clone())));
            }
        }
        let function = self.backend().label(place, &source.function);
        let advice = "Upgrade the backend, and spoke-role.yaml in other accounts, or set Logs: false under Analysis";
        Err(Error::aws("Analysis cannot read its logs", &error)
            .advise(advice)
            .about(function))
    }

    /// What a search of the group fails with, if anything.
    async fn probe(&self, place: &Place, group: &str) -> Result<Option<AwsError>> {
        let client = self.logs(place).await?;
        let quotas = self.quotas(place).await?;
        let now = self.clock().now().as_millisecond();
        let request = client
            .filter_log_events()
            .log_group_name(group)
            .start_time(now)
            .limit(1);
        let attempt = || quotas.logs.send(ACTION, request.clone().send());
        let pauses = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_times(2);
        let is_throttled = |error: &AwsError| error.fault == Fault::Throttled;
        Ok(attempt.retry(pauses).when(is_throttled).await.err())
    }

    async fn events(
        &self,
        place: &Place,
        sources: &[Source],
        time: &Range<Timestamp>,
        ignore: &[String],
    ) -> Result<Events, Unseen> {
        if sources.iter().any(|source| !source.logs_errors) {
            return Err(Unseen::NoErrorsLogged);
        }
        let time = time.start..time.end + CALL_LENGTH;
        let searches = searches(sources, &time);
        let reads = searches
            .iter()
            .map(|search| self.search(place, search, &time, ignore));
        let Ok(results) = timeout(TIME_LIMIT, try_join_all(reads)).await else {
            return Err(Unseen::Unavailable);
        };
        let mut all = Events {
            events: Vec::new(),
            until: time.end,
        };
        for found in results? {
            all.events.extend(found.events);
            all.until = all.until.min(found.until);
        }
        Ok(all)
    }

    async fn search(
        &self,
        place: &Place,
        search: &Search<'_>,
        time: &Range<Timestamp>,
        ignore: &[String],
    ) -> Result<Events, Unseen> {
        let client = self.logs(place).await.map_err(|_| Unseen::Unavailable)?;
        let quotas = self.quotas(place).await.map_err(|_| Unseen::Unavailable)?;
        let request = client
            .filter_log_events()
            .log_group_name(search.group)
            .set_log_stream_name_prefix(search.stream_prefix.clone())
            .start_time(time.start.as_millisecond())
            .end_time(time.end.as_millisecond())
            .set_filter_pattern(filter_pattern(ignore));
        let read = |token| {
            quotas
                .logs
                .send(ACTION, request.clone().set_next_token(token).send())
        };
        let mut budget = Budget::default();
        let pages = pages_until(read, |page| budget.is_spent_after(page)).await;
        let pages = pages.map_err(|error| unseen(search.group, &error))?;

        let is_cut_short = pages.last().is_some_and(|page| page.next_token.is_some());
        let listed = pages
            .into_iter()
            .flat_map(|page| page.events.unwrap_or_default());
        let events: Vec<_> = listed.filter_map(event).collect();
        if !is_cut_short {
            return Ok(Events {
                events,
                until: time.end,
            });
        }
        // Nothing but empty pages says nothing of what was logged.
        let until = events.last().ok_or(Unseen::Unavailable)?.at;
        Ok(Events { events, until })
    }

    async fn logs(&self, place: &Place) -> Result<Client> {
        let shared = self.config_for(place).await?;
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(PAGE_TIME_LIMIT);
        let config = aws_sdk_cloudwatchlogs::config::Builder::from(&shared)
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeouts.build());
        Ok(Client::from_conf(config.build()))
    }
}

/// Bounds what one search reads.
#[derive(Default)]
struct Budget {
    /// The wait for the first page is left out, as it is mostly for the quota.
    first_page_at: Option<Instant>,
    pages: usize,
    bytes: usize,
}

impl Budget {
    fn is_spent_after(&mut self, page: &FilterLogEventsOutput) -> bool {
        let messages = page.events().iter().filter_map(FilteredLogEvent::message);
        self.pages += 1;
        self.bytes += messages.map(str::len).sum::<usize>();
        let time = self
            .first_page_at
            .get_or_insert_with(Instant::now)
            .elapsed();
        self.pages >= MOST_PAGES || self.bytes >= MOST_BYTES || time >= LAST_PAGE_AFTER
    }
}

/// Versions that log to the same group share their searches.
fn searches<'a>(sources: &'a [Source], time: &Range<Timestamp>) -> Vec<Search<'a>> {
    let mut searches = Vec::new();
    for source in sources {
        let prefixes = if source.is_in_own_group() {
            vec![None]
        } else {
            source.stream_prefixes(time).into_iter().map(Some).collect()
        };
        for stream_prefix in prefixes {
            let search = Search {
                group: &source.group,
                stream_prefix,
            };
            if !searches.contains(&search) {
                searches.push(search);
            }
        }
    }
    searches
}

fn event(listed: FilteredLogEvent) -> Option<LogEvent> {
    Some(LogEvent {
        stream: listed.log_stream_name?,
        at: Timestamp::from_millisecond(listed.timestamp?).ok()?,
        message: listed.message?,
    })
}

fn unseen(group: &str, error: &AwsError) -> Unseen {
    let group = group.to_owned();
    if error.lacks_permission() {
        Unseen::Denied(group)
    } else if error.fault == Fault::Throttled {
        Unseen::Throttled
    } else if error.code == "ResourceNotFoundException" {
        Unseen::NoGroup(group)
    } else if error.message.contains("log class") {
        Unseen::UnsupportedClass(group)
    } else {
        Unseen::Unavailable
    }
}
