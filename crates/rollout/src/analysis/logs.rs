//! Reads the judged functions' logs, as far as the quota allows. Logs that cannot be read undo nothing.

use std::time::Duration;

use jiff::Timestamp;
use judge::logs::{Logged, Source, Unseen};
use judge::{LOG_MINUTES, Logs, SeenCall};
use model::{Subject, Trial, Watched};
use operations::Aws;

use super::facts;
use super::metrics::{MINUTE, minute_of};
use super::trial::each;

/// A function that logs more than one reading takes is sampled at the start of a minute that is at least this old.
const NEWEST_SAMPLE: Duration = Duration::from_secs(20);

/// Which minutes a trial's functions have, and whose calls are wanted.
#[derive(Clone, Copy)]
struct Frame {
    began: Timestamp,
    first_open_minute: u32,
    /// Nothing earlier is read.
    earliest: Timestamp,
    with_old_version: bool,
}

/// Hooks may have called the new version before `first_shift`, so nothing earlier counts.
pub(super) async fn read_canary(aws: &Aws, trial: &mut Trial, first_shift: Timestamp) {
    let first_open_minute = trial.evidence.first_open_minute();
    let frame = Frame {
        began: trial.began,
        first_open_minute,
        earliest: first_shift.max(trial.began + MINUTE * first_open_minute),
        with_old_version: true,
    };
    read_all(aws, trial, frame).await;
}

pub(super) async fn read_landed(aws: &Aws, trial: &mut Trial) {
    let frame = Frame {
        began: trial.began,
        first_open_minute: 0,
        earliest: trial.began,
        with_old_version: false,
    };
    read_all(aws, trial, frame).await;
}

/// The functions take turns, as the quota may not reach to all of them in one look.
async fn read_all(aws: &Aws, trial: &mut Trial, frame: Frame) {
    let mut functions: Vec<_> = each(trial).collect();
    functions.retain(|(subject, _)| subject.watched != Watched::Over);
    functions.sort_by_key(|(subject, _)| (subject.logs.read_at, subject.logs.tried_at));
    let reads = functions.into_iter().map(async |(subject, function)| {
        let now = aws.clock().now();
        subject.logs.tried_at = Some(now);
        facts::describe(aws, subject, function).await;
        if subject.settings.no_logs {
            return;
        }
        let Err(unseen) = read(aws, subject, function, frame).await else {
            return;
        };
        // The next reading makes up for one that failed, unless that goes on for long.
        let covered = MINUTE * LOG_MINUTES as u32;
        let is_covered = subject.logs.read_at.is_some_and(|at| now < at + covered);
        if !(unseen.may_pass() && is_covered) {
            function.logs = Some(Logs::Unseen(unseen.to_string()));
        }
    });
    facts::as_time_allows(reads).await;
}

async fn read(
    aws: &Aws,
    subject: &mut Subject,
    function: &mut judge::Function,
    frame: Frame,
) -> Result<(), Unseen> {
    let both = subject.logs.sources.as_ref().ok_or(Unseen::Unavailable)?;
    let sources = if frame.with_old_version {
        &both[..]
    } else {
        &both[1..]
    };
    let now = aws.clock().now();
    let time = start(subject, now).max(frame.earliest).min(now)..now;
    let ignore = &subject.settings.ignore_logs;
    let place = &subject.alias.place;
    let reading = aws.logged_calls(place, sources, &time, ignore).await?;
    let Some((new, old)) = reading.versions.split_last() else {
        return Err(Unseen::Unavailable);
    };
    let mut calls = seen_calls(new, true, frame.began);
    for logged in old {
        calls.extend(seen_calls(logged, false, frame.began));
    }
    let has_every_call = sources.iter().all(|source| source.logs_starts);
    let progress = &mut subject.logs;
    let firsts = &mut progress.first_exceptions;
    function.record_logs(frame.first_open_minute, &calls, has_every_call, firsts);
    function.logs = Some(Logs::Read);
    if let Some(exception) = new.commonest() {
        function.exception = Some(exception.to_string());
    }
    let mut failures = new.start_failure.iter().chain(new.commonest());
    if let Some(failure) = failures.find(|failure| failure.is_load_error()) {
        progress.start_failure = Some(failure.to_string());
    }
    progress.flooded |= reading.until < now;
    progress.read_at = Some(now);
    Ok(())
}

/// Events can be late, so a reading goes back over the last minutes of the one before.
fn start(subject: &Subject, now: Timestamp) -> Timestamp {
    if subject.logs.flooded {
        return minute_of(now - NEWEST_SAMPLE);
    }
    match subject.logs.read_at {
        Some(read_at) => minute_of(read_at) - MINUTE * (LOG_MINUTES as u32 - 1),
        None => Timestamp::MIN,
    }
}

fn seen_calls(logged: &Logged, is_new: bool, began: Timestamp) -> Vec<SeenCall<'_>> {
    let calls = logged.calls.iter().map(|call| SeenCall {
        is_new,
        at: u64::try_from(call.at.duration_since(began).as_millis()).unwrap_or(0),
        stream: &call.stream,
        threw: call.exception.is_some(),
    });
    calls.collect()
}

/// Learns how often the old version logged an exception before the release, once the new one has logged any.
pub(super) async fn read_old_versions(aws: &Aws, trial: &mut Trial) {
    let began = trial.began;
    let matters = |(subject, function): &(&mut Subject, &mut judge::Function)| {
        subject.logs.before.is_none() && function.exception.is_some()
    };
    let reads = each(trial)
        .filter(matters)
        .map(async |(subject, function)| {
            let calls_a_minute = function.usual.map_or(0.0, |usual| usual.calls_a_minute);
            if let Some([old, _]) = &subject.logs.sources {
                subject.logs.before = read_old(aws, subject, old, began, calls_a_minute).await;
            }
        });
    facts::as_time_allows(reads).await;
}

async fn read_old(
    aws: &Aws,
    subject: &Subject,
    source: &Source,
    until: Timestamp,
    calls_a_minute: f64,
) -> Option<judge::Counts> {
    // Long enough for about 500 calls, and at most a day.
    let minutes = (500.0 / calls_a_minute).clamp(10.0, 24.0 * 60.0) as u32;
    let time = until - MINUTE * minutes..until;
    let sources = std::slice::from_ref(source);
    let ignore = &subject.settings.ignore_logs;
    let reading = aws.logged_calls(&subject.alias.place, sources, &time, ignore);
    let reading = reading.await.ok()?;
    let logged = reading.versions.first()?;
    let mut calls = logged.calls.len() as u64;
    if !source.logs_starts {
        let minutes_read = reading.until.duration_since(time.start).as_secs_f64() / 60.0;
        calls = (calls_a_minute * minutes_read) as u64;
    }
    Some(judge::Counts {
        logged: calls,
        threw: logged.failed() as u64,
        ..judge::Counts::default()
    })
}
