//! Exceptions in the logs, call by call, read as often as the worker reads them. Lambda sees no error in any of these.

use std::ops::Range;

use judge::{
    Doubt, Evidence, FIRST_LOOK, FirstExceptions, Function, Logs, QUICK_LOOK, QUICK_LOOKS_FOR,
    SeenCall, Verdict, Weight,
};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, Exp1};

use crate::options::Options;
use crate::report::{Rate, Report, join};
use crate::traffic::draw::seeded;

const WEIGHT: f64 = 0.1;
/// In seconds since the shift, as all times here are.
const LAST_LOOK: f64 = 12.0 * 60.0;
const LATE: f64 = 10.0;
const SECONDS_A_CALL: f64 = 0.3;
/// With the runs at each.
const CALLS: [(f64, u32); 3] = [(60.0, 2_000), (600.0, 1_000), (6000.0, 200)];

#[derive(Clone, Copy)]
struct Noise {
    name: &'static str,
    /// The part of the old and of the new version's calls that logs an exception.
    old: f64,
    new: f64,
    /// Each new environment logs one in its first call.
    at_start: bool,
    /// For two minutes, most calls of both versions log one.
    outage: bool,
    /// One stream in five is one to three minutes late.
    late_streams: bool,
}

const BOTH: Noise = Noise {
    name: "Both versions throw in 5% of calls",
    old: 0.05,
    new: 0.05,
    at_start: false,
    outage: false,
    late_streams: true,
};
const HEALTHY: [Noise; 3] = [
    BOTH,
    Noise {
        name: "Each new environment throws as it starts",
        old: 0.0,
        new: 0.0,
        at_start: true,
        ..BOTH
    },
    Noise {
        name: "An outage makes both versions throw",
        old: 0.001,
        new: 0.001,
        outage: true,
        ..BOTH
    },
];
const EVERY_CALL: Noise = Noise {
    name: "Every call throws",
    old: 0.0,
    new: 1.0,
    late_streams: false,
    ..BOTH
};
const SOME_CALLS: Noise = Noise {
    name: "0 to 5% of calls throw",
    old: 0.0,
    ..BOTH
};

struct Call {
    at: f64,
    is_new: bool,
    stream: usize,
    threw: bool,
}

struct Stream {
    name: String,
    is_new: bool,
    late: f64,
    busy_until: f64,
}

pub fn measure(options: &Options, report: &mut Report) {
    let mut rows = Vec::new();
    for noise in HEALTHY {
        let undone = CALLS.map(|(calls, runs)| noise.run(calls, options.runs(runs)).0);
        report.at_most(noise.name, 1, "undone", &undone);
        rows.push(format!("{} | {}", noise.name, join(undone, " | ")));
    }
    for noise in [EVERY_CALL, SOME_CALLS] {
        let results = CALLS.map(|(calls, runs)| noise.run(calls, options.runs(runs)));
        let cells = results.map(|(undone, median)| match median {
            Some(seconds) => format!("{undone}, after {seconds} s"),
            None => undone.to_string(),
        });
        rows.push(format!("{} | {}", noise.name, join(cells, " | ")));
        if noise.name == EVERY_CALL.name {
            let median = results[1].1.unwrap_or(f64::INFINITY);
            let case = "Every call throws, at 600 calls";
            let goal = "undone within 30 s, at the median";
            report.goal(case, goal, format!("{median} s"), median <= 30.0);
        }
    }
    let runs = join(CALLS.map(|(_, runs)| options.runs(runs)), ", ");
    let note = format!(
        "The part undone, with the median time from the shift if most were. The columns have {runs} runs."
    );
    let header = "Case | 60 calls | 600 calls | 6,000 calls";
    report.section("Exceptions", &note, header, &rows);
}

impl Noise {
    /// The part undone, and the median of all runs' seconds until the undo.
    fn run(self, calls: f64, runs: u32) -> (Rate, Option<f64>) {
        let random = &mut seeded(&format!("{} {calls}", self.name));
        let mut undone = Rate::default();
        let mut times = Vec::new();
        for _ in 0..runs {
            let (calls, streams) = self.draw(calls, random);
            let time = seconds_to_undo(&calls, &streams, random.random_range(0.0..60.0));
            undone.count(time.is_some());
            times.extend(time);
        }
        times.sort_by(f64::total_cmp);
        (undone, times.get(runs as usize / 2).copied())
    }

    fn draw(self, calls_a_minute: f64, random: &mut SmallRng) -> (Vec<Call>, Vec<Stream>) {
        let outage_start = random.random_range(0.0..480.0);
        let outage = outage_start..outage_start + 120.0;
        let mut streams: Vec<Stream> = Vec::new();
        let mut calls = Vec::new();
        let mut at = 0.0;
        while at < LAST_LOOK {
            let gap: f64 = Exp1.sample(random);
            at += gap * 60.0 / calls_a_minute;
            let is_new = random.random_bool(WEIGHT);
            let is_free = |stream: &Stream| stream.is_new == is_new && stream.busy_until <= at;
            let free = streams.iter().position(is_free);
            let stream = free.unwrap_or(streams.len());
            if free.is_none() {
                streams.push(self.stream(stream, is_new, random));
            }
            streams[stream].busy_until = at + SECONDS_A_CALL;
            let mut chance = if is_new { self.new } else { self.old };
            if self.outage && outage.contains(&at) {
                chance = 0.9;
            }
            // The old version's environments had started before the shift.
            let starts_noisily = self.at_start && is_new && free.is_none();
            calls.push(Call {
                at,
                is_new,
                stream,
                threw: starts_noisily || random.random_bool(chance),
            });
        }
        (calls, streams)
    }

    fn stream(self, number: usize, is_new: bool, random: &mut SmallRng) -> Stream {
        let mut late = LATE;
        if self.late_streams && random.random_bool(0.2) {
            late = random.random_range(60.0..180.0);
        }
        Stream {
            name: number.to_string(),
            is_new,
            late,
            busy_until: 0.0,
        }
    }
}

/// `offset` is how far into its clock minute the shift was.
fn seconds_to_undo(calls: &[Call], streams: &[Stream], offset: f64) -> Option<f64> {
    let mut function = Function::new("function");
    function.logs = Some(Logs::Read);
    let mut evidence = Evidence::new(vec![function], 1.0);
    let mut firsts = FirstExceptions::default();
    let mut now = FIRST_LOOK.as_secs_f64();
    loop {
        let minutes = ((now + offset) / 60.0) as usize + 1;
        let weight = Weight {
            most: WEIGHT,
            least: 0.0,
        };
        let from = minutes.saturating_sub(judge::LOG_MINUTES) as f64 * 60.0 - offset;
        let seen = visible(calls, streams, from..now, offset);
        evidence.functions[0].open(&vec![weight; minutes]);
        evidence.functions[0].record_logs(0, &seen, true, &mut firsts);
        let judgement = judge::judge(&evidence);
        if judgement.verdict == Verdict::Worse {
            return Some(now);
        }
        if now >= LAST_LOOK {
            // The release would wait, and is counted as undone to be on the safe side.
            return match judgement.doubt() {
                Some(Doubt::Grave) => Some(now),
                _ => None,
            };
        }
        let is_quick = now < QUICK_LOOKS_FOR.as_secs_f64();
        let pause = if is_quick {
            QUICK_LOOK.as_secs_f64()
        } else {
            60.0
        };
        now = (now + pause).min(LAST_LOOK);
    }
}

fn visible<'a>(
    calls: &[Call],
    streams: &'a [Stream],
    time: Range<f64>,
    offset: f64,
) -> Vec<SeenCall<'a>> {
    let first = calls.partition_point(|call| call.at < time.start);
    let end = calls.partition_point(|call| call.at < time.end);
    let has_arrived = |call: &&Call| call.at + streams[call.stream].late <= time.end;
    let seen = |call: &Call| SeenCall {
        is_new: call.is_new,
        at: ((call.at + offset) * 1000.0) as u64,
        stream: &streams[call.stream].name,
        threw: call.threw,
    };
    calls[first..end]
        .iter()
        .filter(has_arrived)
        .map(seen)
        .collect()
}
