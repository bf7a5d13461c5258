//! Releases of functions with real counts of calls, most of which are quiet, and the watch that follows.

use std::ops::Range;

use judge::Period;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::baselines::NAMES;
use crate::options::Options;
use crate::release::{Canary, LAST_LOOK_MINUTES, Release};
use crate::report::{Rate, Report};
use crate::tally::Tally;
use crate::traffic::Traffic;
use crate::traffic::draw::seeded;
use crate::traffic::ordinary::{Ordinary, Outage};
use crate::traffic::recorded::Trace;
use crate::watch::{Watched, watch};

const ERROR_RATES: [f64; 3] = [0.0, 0.001, 0.02];
/// The minute in which a release with no doubt lands.
const LANDING: usize = Canary::TEN_FOR_TEN.minutes + LAST_LOOK_MINUTES;
const QUIET_CALLS_AN_HOUR: f64 = 360.0;

struct Case {
    name: &'static str,
    functions: usize,
    runs: u32,
    canary: Canary,
    /// Whether a function, released at a minute of its trace, belongs to the case.
    admits: fn(&Trace, usize) -> bool,
    change: fn(&mut Ordinary, &mut SmallRng),
}

#[derive(Default)]
struct Endings {
    canaries: Tally,
    rolled_back: Rate,
    /// Undone, or rolled back by the watch.
    back: Rate,
    /// Called suspect, and not back.
    suspect: Rate,
    back_or_suspect: Rate,
}

const HEALTHY: Case = Case {
    name: "Healthy",
    functions: 1,
    runs: 10_000,
    canary: Canary::TEN_FOR_TEN,
    admits: |_, _| true,
    change: |_, _| {},
};
const FAILING: Case = Case {
    name: "Every call fails",
    runs: 4_000,
    change: |function, _| function.new.error_rate = 1.0,
    ..HEALTHY
};

pub fn measure(options: &Options, report: &mut Report) {
    let Some(recorded) = &options.recorded else {
        eprintln!("Left out, as it needs --traffic");
        return;
    };
    let mut rows = Vec::new();
    let mut run = |case: Case| {
        let runs = options.runs(case.runs);
        let endings = case.run(&recorded.functions, runs);
        rows.push(format!(
            "{} | {} | {runs} | {} | {} | {} | {}",
            case.name,
            case.functions,
            endings.canaries.undone,
            endings.rolled_back,
            endings.suspect,
            endings.canaries.baseline_cells()
        ));
        endings
    };

    for (functions, runs) in [(1, 10_000), (10, 2_000), (100, 400)] {
        let healthy = run(Case {
            functions,
            runs,
            ..HEALTHY
        });
        let case = format!("Healthy on Azure's counts, for {functions}");
        report.at_most(&case, 1, "undone or rolled back", &[healthy.back]);
        report.at_most(&case, 5, "called suspect", &[healthy.suspect]);
    }

    let case = "Healthy and quiet, and a five-minute outage after landing";
    let outage = run(Case {
        name: case,
        admits: is_quiet,
        change: |function, random| function.outage = outage_in(LANDING..LANDING + 55, random),
        ..HEALTHY
    });
    report.at_most(case, 1, "rolled back", &[outage.rolled_back]);
    run(Case {
        name: "Healthy and quiet, and a five-minute outage during the canary",
        admits: is_quiet,
        change: |function, random| function.outage = outage_in(0..LANDING - 4, random),
        ..HEALTHY
    });

    run(FAILING);
    let case = "Every call fails; 20 calls in 30 minutes at 50%";
    let at_half = run(Case {
        name: case,
        canary: Canary {
            weight: 0.5,
            minutes: 30,
            share: 1.0,
        },
        admits: |trace, start| calls_in(trace, start..start + 30) >= 20,
        ..FAILING
    });
    report.at_least(case, 90, "undone", at_half.canaries.undone);

    let case = "Every call fails; two calls in the hour after landing";
    let two_calls = run(Case {
        name: case,
        admits: has_two_calls,
        ..FAILING
    });
    report.at_least(case, 95, "back or suspect", two_calls.back_or_suspect);
    report.at_least(case, 85, "back", two_calls.back);
    run(Case {
        name: "Every call logs an exception and returns; two calls in the hour after landing",
        admits: has_two_calls,
        change: |function, _| function.new.throws = 1.0,
        ..FAILING
    });

    report.section(
        "Real counts of calls",
        "The canary is 10% for ten minutes unless the case says otherwise, and the watch follows for an hour.",
        &format!("Case | Functions | Runs | Undone | Rolled back by the watch | Only suspect | {NAMES}"),
        &rows,
    );
}

impl Case {
    fn run(&self, traces: &[Trace], runs: u32) -> Endings {
        let random = &mut seeded(&format!("{} {}", self.name, self.functions));
        let mut endings = Endings::default();
        for _ in 0..runs {
            let drawn = (0..self.functions).map(|_| self.draw(traces, random));
            let (functions, called_just_before): (Vec<_>, Vec<_>) = drawn.unzip();
            let mut release = Release::new(functions, 1.0);
            let outcome = release.run(self.canary, random);
            let mut watched = Watched::default();
            if !outcome.undone {
                watched = watch(&mut release, &called_just_before, random);
            }
            let back = outcome.undone || watched.taken_back;
            let suspect = outcome.suspect || watched.suspect;
            endings.canaries.add(outcome);
            endings.rolled_back.count(watched.taken_back);
            endings.back.count(back);
            endings.suspect.count(suspect && !back);
            endings.back_or_suspect.count(back || suspect);
        }
        endings
    }

    /// A function at a random time, and whether it was called in the minute before.
    fn draw<'a>(&self, traces: &'a [Trace], random: &mut SmallRng) -> (Ordinary<'a>, bool) {
        for _ in 0..100_000 {
            let trace = traces.choose(random).expect("there are traces");
            let start = random.random_range(60..trace.calls.len() - 100);
            if !(self.admits)(trace, start) {
                continue;
            }
            let error_rate = *ERROR_RATES.choose(random).expect("there are rates");
            let mut function = Ordinary::recorded(trace, start, error_rate, random);
            (self.change)(&mut function, random);
            let last_period = function.history().week.last().copied();
            let had_errors =
                last_period.is_some_and(|Period { errors, calls }| errors * 2.0 > calls);
            return (function, trace.calls[start - 1] > 0 && !had_errors);
        }
        panic!("the traffic has no function for the case: {}", self.name)
    }
}

fn calls_in(trace: &Trace, minutes: Range<usize>) -> u64 {
    trace.calls[minutes].iter().sum()
}

fn is_quiet(trace: &Trace, start: usize) -> bool {
    (calls_in(trace, start - 60..start) as f64) < QUIET_CALLS_AN_HOUR
}

fn has_two_calls(trace: &Trace, start: usize) -> bool {
    calls_in(trace, start + LANDING..start + LANDING + 60) >= 2
}

/// Five minutes in which every call fails.
fn outage_in(starts: Range<usize>, random: &mut SmallRng) -> Outage {
    let start = random.random_range(starts);
    Outage {
        minutes: start..start + 5,
        error_rate: 1.0,
    }
}
