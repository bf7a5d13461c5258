//! Requests for pages, played to one environment of each version, which keeps something in memory.
//!
//! A call takes about 20 ms, and 60 ms more if what it needs is not kept.

use std::collections::HashMap;

use judge::History;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Exp1, Zipf};

use super::draw::log_normal;
use super::recorded::Request;
use super::{Both, Limits, Sample, Traffic};

/// The seconds that a release can take, doubt included.
const LONGEST_RELEASE: f64 = 35.0 * 60.0;

#[derive(Clone, Copy)]
pub enum Keeps {
    /// Each page, for this many seconds after it was fetched.
    Pages(f64),
    /// One connection, until it has been idle for this many seconds.
    Connection(f64),
}

pub struct Cached<'a> {
    pub slowdown: f64,
    requests: &'a [Request],
    now: f64,
    old: Memory,
    new: Memory,
    history: History,
}

struct Memory {
    keeps: Keeps,
    since: HashMap<usize, f64>,
}

/// Ten hours of requests, about 28 a minute, for pages whose popularity follows Zipf's law.
pub fn synthetic_requests(random: &mut SmallRng) -> Vec<Request> {
    let pages = Zipf::new(1000.0, 1.1).expect("both are positive");
    let mut second = 0.0;
    let mut request = || {
        let gap: f64 = Exp1.sample(random);
        second += gap * 60.0 / 28.0;
        Request {
            second,
            page: pages.sample(random) as usize,
            failed: random.random_bool(0.005),
        }
    };
    (0..17_000).map(|_| request()).collect()
}

/// `requests`, `speed` times as fast. Those of one second are spread over it.
pub fn sped_up(requests: &[Request], speed: f64, random: &mut SmallRng) -> Vec<Request> {
    let mut faster = requests.to_vec();
    for request in &mut faster {
        request.second = (request.second + random.random::<f64>()) / speed;
    }
    faster.sort_by(|a, b| a.second.total_cmp(&b.second));
    faster
}

impl<'a> Cached<'a> {
    /// Released at a random time, after up to an hour of requests.
    pub fn new(requests: &'a [Request], keeps: Keeps, random: &mut SmallRng) -> Self {
        let first = requests[0].second;
        let last = requests[requests.len() - 1].second;
        let before = ((last - first) / 6.0).min(3600.0);
        let now =
            random.random_range(first + before..(last - LONGEST_RELEASE).max(first + before + 1.0));
        let mut old = Memory::new(keeps);
        let past = between(requests, now - before, now);
        let mut times: Vec<_> = past.iter().map(|call| old.serve(call, random)).collect();
        times.sort_by(f64::total_cmp);
        let quantile = |part: f64| times[(times.len() as f64 * part) as usize];
        let calls = past.len() as f64 * 3600.0 / before;
        let failed = past.iter().filter(|call| call.failed).count();
        Self {
            slowdown: 1.0,
            requests,
            now,
            old,
            new: Memory::new(keeps),
            history: History {
                calls,
                errors: calls * failed as f64 / past.len() as f64,
                durations: Some([0.5, 0.9, 0.99].map(quantile)),
                environments: 2.0,
                ..History::default()
            },
        }
    }

    /// `hours` are the quantiles of other hours.
    pub fn with_week(mut self, hours: &[[f64; 3]]) -> Self {
        self.history.slow_hours = History::slow_hours_of(hours);
        self
    }
}

impl Traffic for Cached<'_> {
    fn history(&self) -> &History {
        &self.history
    }

    fn minute(&mut self, weight: f64, limits: &Limits, random: &mut SmallRng) -> Both {
        let mut both = Both::default();
        for call in between(self.requests, self.now, self.now + 60.0) {
            if random.random_bool(weight) {
                let time = self.new.serve(call, random) * self.slowdown;
                count(&mut both.new, call, time, limits.new);
            } else {
                let time = self.old.serve(call, random);
                count(&mut both.old, call, time, limits.old);
            }
        }
        self.now += 60.0;
        both
    }
}

impl Memory {
    fn new(keeps: Keeps) -> Self {
        Self {
            keeps,
            since: HashMap::new(),
        }
    }

    /// Returns the call's milliseconds.
    fn serve(&mut self, call: &Request, random: &mut SmallRng) -> f64 {
        let (key, seconds) = match self.keeps {
            Keeps::Pages(seconds) => (call.page, seconds),
            Keeps::Connection(seconds) => (0, seconds),
        };
        let since = self.since.get(&key);
        let is_kept = since.is_some_and(|since| call.second - since <= seconds);
        if !is_kept || matches!(self.keeps, Keeps::Connection(_)) {
            self.since.insert(key, call.second);
        }
        let time = if is_kept { 20.0 } else { 80.0 };
        time * log_normal(0.3, random)
    }
}

fn between(requests: &[Request], from: f64, to: f64) -> &[Request] {
    let first = requests.partition_point(|request| request.second < from);
    let end = requests.partition_point(|request| request.second < to);
    &requests[first..end]
}

fn count(sample: &mut Sample, call: &Request, time: f64, limits: [f64; 3]) {
    let counts = &mut sample.counts;
    counts.calls += 1;
    counts.timed += 1;
    counts.errors += u64::from(call.failed);
    for (slow, limit) in counts.slow.get_or_insert_default().iter_mut().zip(limits) {
        *slow += u64::from(time > limit);
    }
    sample.mean_duration += (time - sample.mean_duration) / counts.calls as f64;
    sample.environments = 2;
}
