//! A function whose calls fail independently, and whose durations are log-normal or depend on the host.
//!
//! Counts are drawn a minute at a time, so a busy function costs no more than a quiet one.

use std::ops::Range;

use judge::{Counts, History, Period};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand_distr::{Distribution, Gamma};

use super::draw::{binomial, chance_over, log_normal, poisson};
use super::hosts::{self, Hosts};
use super::recorded::Trace;
use super::{Both, Limits, Sample, Traffic};

/// Where the p50, p90 and p99 of a normal distribution lie, in standard deviations.
const PERCENTILES: [f64; 3] = [0.0, 1.2816, 2.3263];
const SPEED_WOBBLE: f64 = 0.1;
/// A cold call is over every limit, and adds this many milliseconds.
const COLD_START: f64 = 2000.0;
/// Lambda drops the environments of a version that has been idle for this many minutes.
const IDLE_MINUTES: usize = 7;
const PERIODS_IN_A_WEEK: usize = 7 * 24 * 6;
const CPU_BOUND_MILLISECONDS: f64 = 100.0;

/// How a version behaves on an ordinary day.
#[derive(Clone, Copy)]
pub struct Behaviour {
    pub error_rate: f64,
    pub slowdown: f64,
    /// The part of its calls that leaves no metric.
    pub lost: f64,
    /// The part that logs an exception, and succeeds in Lambda's eyes.
    pub throws: f64,
}

/// Minutes in which both versions fail more often, and take three times as long.
#[derive(Clone, Default)]
pub struct Outage {
    pub minutes: Range<usize>,
    pub error_rate: f64,
}

pub struct Ordinary<'a> {
    pub new: Behaviour,
    pub outage: Outage,
    old: Behaviour,
    calls: Calls<'a>,
    median: f64,
    spread: f64,
    history: History,
    /// The old and the new version.
    versions: [Version; 2],
    minute: usize,
}

enum Calls<'a> {
    AMinute(f64),
    /// From this minute of a trace on.
    Recorded(&'a Trace, usize),
}

#[derive(Default)]
struct Version {
    environments: u32,
    /// How many of those have logged an exception.
    throwing: u32,
    last_called: usize,
    calls_so_far: f64,
    hosts: Option<Hosts>,
    /// The retries that are due in each of the next minutes.
    retries: [u64; 4],
}

impl Behaviour {
    pub const fn failing(error_rate: f64) -> Self {
        Self {
            error_rate,
            slowdown: 1.0,
            lost: 0.0,
            throws: 0.0,
        }
    }

    pub const fn slower(slowdown: f64) -> Self {
        Self {
            slowdown,
            ..Self::failing(0.001)
        }
    }
}

impl<'a> Ordinary<'a> {
    /// With about `calls` a minute, all week.
    pub fn steady(calls: f64, error_rate: f64, random: &mut SmallRng) -> Self {
        let ten_minutes = Period {
            calls: calls * 10.0,
            errors: calls * 10.0 * error_rate,
        };
        // The week matters only to quiet functions, so an hour of it will do.
        Self::new(
            Calls::AMinute(calls),
            vec![ten_minutes; 7],
            error_rate,
            random,
        )
    }

    /// Released in the minute `start` of a trace. The week before is the trace over and over.
    pub fn recorded(
        trace: &'a Trace,
        start: usize,
        error_rate: f64,
        random: &mut SmallRng,
    ) -> Self {
        let length = trace.calls.len();
        let tries = if trace.asynchronous { 3 } else { 1 };
        let week_began = start + PERIODS_IN_A_WEEK * 10 * (length - 1);
        let mut period = |index: usize| {
            let minutes = (0..10).map(|minute| (week_began + index * 10 + minute) % length);
            let events: u64 = minutes.map(|minute| trace.calls[minute]).sum();
            let failed = binomial(events, error_rate, random);
            Period {
                calls: (events + failed * (tries - 1)) as f64,
                errors: (failed * tries) as f64,
            }
        };
        let week = (0..PERIODS_IN_A_WEEK).map(&mut period).collect();
        let mut function = Self::new(Calls::Recorded(trace, start), week, error_rate, random);
        function.history.asynchronous = trace.asynchronous;
        function
    }

    fn new(calls: Calls<'a>, week: Vec<Period>, error_rate: f64, random: &mut SmallRng) -> Self {
        let median = random.random_range(30.0..500.0);
        let spread: f64 = random.random_range(0.2..0.8);
        let last_hour = &week[week.len() - 6..];
        let mut history = History {
            calls: last_hour.iter().map(|period| period.calls).sum(),
            errors: last_hour.iter().map(|period| period.errors).sum(),
            ..History::default()
        };
        history.week = week;
        let environments = peak_concurrency(history.calls / 60.0, mean(median, spread));
        history.environments = f64::from(environments);
        if history.calls > 0.0 {
            // An hour's percentiles include the wobble from minute to minute, and come from a limited sample.
            let hourly_spread = spread.hypot(SPEED_WOBBLE / 3f64.sqrt());
            let usual = PERCENTILES.map(|deviations| median * (hourly_spread * deviations).exp());
            let hourly_wobble = SPEED_WOBBLE / (3.0 * 60f64).sqrt();
            let noise = hourly_wobble.hypot(1.25 * spread / history.calls.sqrt());
            let slow_hour = (1.645 * noise).exp();
            let luck = log_normal(noise, random);
            history.durations = Some(usual.map(|time| time * luck));
            history.slow_hours = Some(usual.map(|time| time * slow_hour));
        }
        let old = Version {
            environments,
            ..Version::default()
        };
        Self {
            new: Behaviour::failing(error_rate),
            outage: Outage::default(),
            old: Behaviour::failing(error_rate),
            calls,
            median,
            spread,
            history,
            versions: [old, Version::default()],
            minute: 0,
        }
    }

    /// The quantiles of many hours of a function on mixed CPUs, each with other hosts.
    pub fn hours_on_mixed_cpus(calls: f64, random: &mut SmallRng) -> Vec<[f64; 3]> {
        let shares = hosts::shares(calls * 60.0, load(calls, CPU_BOUND_MILLISECONDS));
        let mut hour = || Hosts::draw(random).quantiles(&shares);
        (0..400).map(|_| hour()).collect()
    }

    /// An environment lives for two hours at most, so the week shows 84 of `hours`.
    pub fn on_mixed_cpus(calls: f64, hours: &[[f64; 3]], random: &mut SmallRng) -> Self {
        let mut function = Self::steady(calls, 0.001, random);
        function.median = CPU_BOUND_MILLISECONDS;
        function.spread = hosts::JITTER;
        let in_milliseconds = |times: [f64; 3]| times.map(|time| time * CPU_BOUND_MILLISECONDS);
        let old_hosts = Hosts::draw(random);
        let shares = hosts::shares(calls * 60.0, load(calls, CPU_BOUND_MILLISECONDS));
        let week: Vec<_> = (0..84)
            .filter_map(|_| hours.choose(random).copied())
            .collect();
        function.history.durations = Some(in_milliseconds(old_hosts.quantiles(&shares)));
        function.history.slow_hours = History::slow_hours_of(&week).map(in_milliseconds);
        function.versions[0].hosts = Some(old_hosts);
        function.versions[0].calls_so_far = calls * 60.0;
        function.versions[0].environments = u32::MAX;
        function.versions[1].hosts = Some(Hosts::draw(random));
        function
    }

    /// As if the alias were too young to have a week.
    pub fn forget_slow_hours(&mut self) {
        self.history.slow_hours = History::slow_hours_of(self.history.durations.as_slice());
    }

    pub fn usual(&self) -> Behaviour {
        self.old
    }
}

impl Traffic for Ordinary<'_> {
    fn history(&self) -> &History {
        &self.history
    }

    fn reads_logs(&self) -> bool {
        self.new.throws > 0.0
    }

    /// The wobbles and the outage hit both versions alike.
    fn minute(&mut self, weight: f64, limits: &Limits, random: &mut SmallRng) -> Both {
        let mut wobble = |by: f64| random.random_range(1.0 - by..1.0 + by);
        let traffic = wobble(0.2);
        let errors = wobble(0.3);
        let mut speed = wobble(SPEED_WOBBLE);
        if self.versions[0].hosts.is_some() {
            speed = 1.0;
        }
        let calls = match self.calls {
            Calls::AMinute(calls) => poisson(calls * traffic, random),
            Calls::Recorded(trace, start) => trace.calls[(start + self.minute) % trace.calls.len()],
        };
        let today = |mut behaviour: Behaviour| {
            if behaviour.error_rate < 1.0 {
                behaviour.error_rate *= errors;
            }
            behaviour.slowdown *= speed;
            if self.outage.minutes.contains(&self.minute) {
                behaviour.error_rate += self.outage.error_rate;
                behaviour.slowdown *= 3.0;
            }
            behaviour
        };
        let old = today(self.old);
        let new = today(self.new);
        let to_new = binomial(calls, weight, random);
        let both = Both {
            old: self.serve(0, calls - to_new, old, limits.old, random),
            new: self.serve(1, to_new, new, limits.new, random),
        };
        self.minute += 1;
        both
    }
}

impl Ordinary<'_> {
    fn serve(
        &mut self,
        version: usize,
        sent: u64,
        behaviour: Behaviour,
        limits: [f64; 3],
        random: &mut SmallRng,
    ) -> Sample {
        let reads_logs = self.reads_logs();
        let version = &mut self.versions[version];
        let events = sent - binomial(sent, behaviour.lost, random);
        let failed = binomial(events, behaviour.error_rate, random);
        // At worst a bad event fails its retries too, and they go to the same version.
        if self.history.asynchronous {
            version.retries[1] += failed;
            version.retries[3] += failed;
        }
        let retries = std::mem::take(&mut version.retries[0]);
        version.retries.rotate_left(1);
        let calls = events + retries;
        if calls == 0 {
            return Sample::default();
        }
        if self.minute > version.last_called + IDLE_MINUTES {
            version.environments = 0;
            version.throwing = 0;
        }
        version.last_called = self.minute;
        let median = self.median * behaviour.slowdown;
        let mut sample = version.time(calls, median, self.spread, limits, random);
        sample.counts.calls = calls;
        sample.counts.errors = failed + retries;
        if reads_logs {
            let threw = binomial(calls, behaviour.throws, random);
            let first = threw.min(u64::from(version.environments - version.throwing));
            version.throwing += first as u32;
            sample.counts.logged = calls;
            sample.counts.threw = threw;
            sample.counts.threw_first = first;
        }
        sample
    }
}

impl Version {
    fn time(
        &mut self,
        calls: u64,
        median: f64,
        spread: f64,
        limits: [f64; 3],
        random: &mut SmallRng,
    ) -> Sample {
        self.calls_so_far += calls as f64;
        let mut warm_mean = mean(median, spread);
        let environments;
        let chances;
        if let Some(hosts) = &self.hosts {
            let shares = hosts::shares(self.calls_so_far, load(calls as f64, median));
            environments = shares.len() as u32;
            chances = limits.map(|limit| hosts.chance_over(limit / median, &shares));
            warm_mean *= hosts.mean(&shares);
        } else {
            environments = peak_concurrency(calls as f64, warm_mean);
            chances = limits.map(|limit| chance_over(limit, median, spread));
        }
        let started = self.environments..environments;
        let cold: u64 = started.map(|_| random.random_range(1..=3u64)).sum();
        let cold = cold.min(calls);
        self.environments = self.environments.max(environments);

        // The calls over each limit are drawn from those over the one before.
        let mut over = calls - cold;
        let mut chance_before = 1.0;
        let slow = chances.map(|chance| {
            over = binomial(over, chance / chance_before, random);
            chance_before = chance.max(f64::MIN_POSITIVE);
            over + cold
        });
        // A gamma distribution with the mean and variance of an average of log-normal draws.
        let shape = calls as f64 / spread.powi(2).exp_m1();
        let warm = Gamma::new(shape, warm_mean / shape).expect("both are positive");
        Sample {
            counts: Counts {
                timed: calls,
                slow: Some(slow),
                ..Counts::default()
            },
            mean_duration: warm.sample(random) + COLD_START * cold as f64 / calls as f64,
            environments,
        }
    }
}

fn mean(median: f64, spread: f64) -> f64 {
    median * (spread.powi(2) / 2.0).exp()
}

/// The mean number of calls in flight.
fn load(calls_a_minute: f64, milliseconds: f64) -> f64 {
    calls_a_minute * milliseconds / 60_000.0
}

/// The load, plus two standard deviations.
fn peak_concurrency(calls_a_minute: f64, milliseconds: f64) -> u32 {
    let load = load(calls_a_minute, milliseconds);
    (load + 2.0 * load.sqrt()).ceil() as u32
}
