//! The watch after landing: compares a version that has all the traffic with the week before.
//!
//! History cannot tell a release from an outage. So a version that fails too often is only suspect, and just one that
//! has never worked, where the old one was sound, is found fit to take back.

use std::time::Duration;

use crate::counts::{Counts, Minute};
use crate::evidence::Function;
use crate::ledger::{Ledger, MOST_WEALTH};
use crate::query::{Points, Query, Scope};
use crate::signals::split::TRIES;
use crate::signals::{errors, unusual};
use crate::words::{count, number, percent};

/// The time between two looks, until `Watch` is over.
pub const WATCH_EVERY: Duration = Duration::from_mins(5);
/// How long a version is watched that has had too few calls.
pub const LONGEST_WATCH: Duration = Duration::from_hours(25);
const ENOUGH_CALLS: u64 = 10;
/// Failures that are this many minutes apart are not one short outage.
const MINUTES_APART: usize = 10;
const MANY_EVENTS: f64 = 20.0;
/// An alias whose error rate never passed this is sound.
const SOUND_CEILING: f64 = 0.5;
/// The odds that make a version suspect, in a release of one function.
const SUSPECT_ODDS: f64 = 40.0;

/// What is known of one landed version.
pub struct Landed<'a> {
    /// Its minutes run from the first shift until now, and only the new version's counts are used.
    pub function: &'a Function,
    /// The first minute in which it had all the traffic. The canary has judged those before.
    pub first_minute: usize,
    /// The old version had calls in the minute before the first shift, and they succeeded.
    pub old_worked_just_before: bool,
    /// The old version's calls and exceptions before the shift. Without them, exceptions do not count.
    pub old_logs: Option<Counts>,
    /// The runtime's reason for not loading the code, if it gave one.
    pub start_failure: Option<String>,
    /// How many functions the release has watched, in all its targets.
    pub functions: u32,
    /// `Watch` is over, and the version is still watched only for want of calls.
    pub overtime: bool,
}

/// What the watch makes of a version. Each reason is a sentence.
#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    /// Nothing looks wrong.
    Unsuspected,
    Suspect(String),
    NeverWorked(String),
}

impl Function {
    /// What one look of the watch reads, with a period of 60 seconds.
    pub fn watch_queries(&self) -> Vec<Query> {
        let mut queries = errors::queries_of(self, Scope::New);
        for alias in &self.shared_with {
            queries.push(Query::calls_through(alias));
        }
        queries
    }

    /// Replaces what the metrics said of the watch's minutes, as `record` does for a canary.
    pub fn record_watch<'a>(&mut self, points: impl IntoIterator<Item = (&'a Query, usize, f64)>) {
        let minutes = Points::by_period(self.minutes.len(), points);
        for (index, points) in minutes.iter().enumerate() {
            let elsewhere = errors::calls_elsewhere(self, points);
            let excused = elsewhere.unwrap_or(0) as f64;
            let new = errors::outcomes(self, points, Scope::New, excused);
            let minute = &mut self.minutes[index];
            minute.new.calls = new.calls;
            minute.new.errors = new.errors;
            minute.elsewhere = elsewhere;
        }
    }

    /// What to read of the minute before the new version's first call, to learn whether the old one worked then.
    pub fn old_version_queries(&self) -> Vec<Query> {
        errors::queries_of(self, Scope::Old)
    }

    /// Whether the points of [`Self::old_version_queries`] show calls, most of which succeeded.
    pub fn old_version_worked<'a>(
        &self,
        points: impl IntoIterator<Item = (&'a Query, usize, f64)>,
    ) -> bool {
        let minute = Points::by_period(1, points).remove(0);
        let old = errors::outcomes(self, &minute, Scope::Old, 0.0);
        old.calls > 0 && !old.mostly_failed()
    }

    /// The first minute in which the new version had a call.
    pub fn first_called(&self) -> Option<usize> {
        self.minutes.iter().position(|minute| minute.new.calls > 0)
    }
}

impl Landed<'_> {
    pub fn health(&self) -> Health {
        let totals = self.totals();
        let name = self.function.new_name();
        let has_worked = self.has_worked();
        if !has_worked && let Some(failure) = &self.start_failure {
            return self.never_worked(format!("{name} cannot start: {failure}."));
        }
        let threw = match &self.function.exception {
            Some(exception) => format!(", and threw {exception}"),
            None => String::new(),
        };
        let failed = format!(
            "{name} failed {} of {}{threw}",
            number(totals.errors),
            count(totals.calls, "call")
        );
        if !has_worked && !self.overtime && self.outlasts_an_outage(totals) {
            return self.never_worked(format!("{failed}."));
        }
        let Some(ceiling) = self.ceiling() else {
            if !has_worked && self.events(totals.errors) >= 2.0 {
                return Health::Suspect(format!("{failed}."));
            }
            return Health::Unsuspected;
        };
        if self.is_above(ceiling) {
            let ceiling = percent(ceiling);
            return Health::Suspect(format!(
                "{failed}, where the week before gives at most {ceiling}."
            ));
        }
        Health::Unsuspected
    }

    pub fn has_worked(&self) -> bool {
        let totals = self.totals();
        totals.calls > totals.errors
    }

    /// Whether the watch may end once `Watch` is over.
    pub fn has_enough_calls(&self) -> bool {
        self.totals().calls >= ENOUGH_CALLS
    }

    /// Going back helps only if the old version is known to work.
    fn never_worked(&self, reason: String) -> Health {
        let is_sound = match self.start_failure {
            Some(_) => self.function.usual.map(|usual| usual.error_ceiling),
            None => self.ceiling(),
        };
        if is_sound.is_some_and(|ceiling| ceiling <= SOUND_CEILING) {
            Health::NeverWorked(reason)
        } else {
            Health::Suspect(reason)
        }
    }

    /// Each minute's calls, and those that failed by Lambda's count or by the logs.
    fn outcomes(&self, forgives_starts: bool) -> Vec<Counts> {
        let minutes = &self.function.minutes;
        if self.old_exception_rate().is_none() {
            return minutes.iter().map(|minute| minute.new.outcomes()).collect();
        }
        let logs_every_call = minutes.iter().any(|minute| minute.new.logged > 0);
        let with_exceptions = |minute: &Minute| {
            let new = minute.new;
            let mut calls = new.calls;
            if logs_every_call {
                // Of a busy function's logs only a sample is read, and the other calls prove nothing either way.
                calls = calls.min(new.logged.max(new.errors));
            }
            let mut threw = new.threw.saturating_sub(minute.elsewhere.unwrap_or(0));
            if forgives_starts {
                threw = threw.saturating_sub(new.threw_first);
            }
            Counts {
                calls,
                errors: new.errors.max(threw).min(calls),
                ..Counts::default()
            }
        };
        minutes.iter().map(with_exceptions).collect()
    }

    fn totals(&self) -> Counts {
        let mut totals = Counts::default();
        for counts in self.outcomes(false) {
            totals.add(counts);
        }
        totals
    }

    /// Retries of one event count once.
    fn events(&self, failures: u64) -> f64 {
        if self.function.asynchronous {
            (failures as f64 / TRIES).ceil()
        } else {
            failures as f64
        }
    }

    /// Whether failures that spared no call are too long or too sudden for an outage.
    fn outlasts_an_outage(&self, totals: Counts) -> bool {
        let minutes = self.outcomes(false);
        let first = minutes.iter().position(|counts| counts.calls > 0);
        let last = minutes.iter().rposition(|counts| counts.calls > 0);
        let (Some(first), Some(last)) = (first, last) else {
            return false;
        };
        let events = self.events(totals.errors);
        let is_long = events >= 2.0 && last - first >= MINUTES_APART;
        let is_sudden = events >= MANY_EVENTS && self.old_worked_just_before;
        is_long || is_sudden
    }

    /// `None` if exceptions say nothing of this function, as its old version's are unknown or common.
    fn old_exception_rate(&self) -> Option<f64> {
        let old = self.old_logs?;
        let rate = (old.threw as f64 + 0.5) / (old.calls_seen() as f64 + 1.0);
        if 2.0 * rate > SOUND_CEILING {
            return None;
        }
        Some(rate)
    }

    /// The part of its calls that a healthy version may fail. `None` if the alias has no history.
    fn ceiling(&self) -> Option<f64> {
        let mut ceiling = self.function.usual?.error_ceiling;
        if let Some(rate) = self.old_exception_rate() {
            ceiling = ceiling.max(2.0 * rate);
        }
        Some((ceiling * self.function.error_tolerance / 1.2).min(1.0))
    }

    fn is_above(&self, ceiling: f64) -> bool {
        let bar = SUSPECT_ODDS * f64::from(self.functions.max(1));
        let tries = if self.function.asynchronous {
            TRIES
        } else {
            1.0
        };
        let mut ledger = Ledger::default();
        // A version that has never worked is judged on its canary too, which was too short to tell.
        let has_worked = self.has_worked();
        let skipped = if has_worked { self.first_minute } else { 0 };
        for counts in self.outcomes(has_worked).into_iter().skip(skipped) {
            if counts.calls == 0 {
                continue;
            }
            let failed = counts.errors as f64 / tries;
            let succeeded = (counts.calls - counts.errors) as f64;
            let Some(payouts) = unusual::against_ceiling(ceiling, failed, succeeded) else {
                return false;
            };
            // One bad minute of a busy function is no more than a blip.
            let cap = if counts.mostly_failed() {
                MOST_WEALTH
            } else {
                bar
            };
            ledger.grow(payouts.logs(), cap);
            if ledger.mean_wealth() >= bar {
                return true;
            }
        }
        false
    }
}

/// How long until the next look, when the watch has run for `elapsed`. `None` ends it.
pub fn next_watch(elapsed: Duration, watch: Duration, has_enough_calls: bool) -> Option<Duration> {
    if elapsed < watch {
        return Some(WATCH_EVERY);
    }
    if has_enough_calls || elapsed >= LONGEST_WATCH {
        return None;
    }
    Some((elapsed / 4).max(WATCH_EVERY).min(LONGEST_WATCH - elapsed))
}
