//! How often a bad version of a busy function is caught.

use crate::baselines::NAMES;
use crate::options::Options;
use crate::release::Canary;
use crate::report::Report;
use crate::tally::Tally;
use crate::traffic::ordinary::{Behaviour, Ordinary};

const RUNS_ALONE: u32 = 4_000;
const RUNS_AMONG_100: u32 = 200;
/// What the step at 50% may add to the time for catching a slowdown.
const EVEN_MINUTES: usize = 5;

#[derive(Clone, Copy)]
struct Regression {
    name: &'static str,
    old_error_rate: f64,
    new: Behaviour,
}

const fn regression(name: &'static str, old_error_rate: f64, new: Behaviour) -> Regression {
    Regression {
        name,
        old_error_rate,
        new,
    }
}

const fn losing(lost: f64) -> Behaviour {
    Behaviour {
        lost,
        ..Behaviour::failing(0.001)
    }
}

const EVERY_CALL: Regression = regression("Every call fails", 0.001, Behaviour::failing(1.0));
const NEW_ERRORS: Regression = regression("0 to 5% errors", 0.0, Behaviour::failing(0.05));
const MORE_ERRORS: Regression = regression("0.1% to 2% errors", 0.001, Behaviour::failing(0.02));
const TRIPLE_ERRORS: Regression = regression("2% to 6% errors", 0.02, Behaviour::failing(0.06));
const MUCH_SLOWER: Regression = regression("Twice the latency", 0.001, Behaviour::slower(2.0));
const SLOWER: Regression = regression("1.5 times the latency", 0.001, Behaviour::slower(1.5));
const ALL_LOST: Regression = regression("Every call vanishes", 0.001, losing(1.0));
const HALF_LOST: Regression = regression("Half the calls vanish", 0.001, losing(0.5));

enum Goal {
    /// This percentage is caught in a release of one function.
    Alone(u32),
    Among100(u32),
    /// A known weak spot.
    None,
}

/// With the calls a minute, and the minute of the last look.
const CASES: [(Regression, u32, usize, Goal); 19] = [
    (EVERY_CALL, 60, 5, Goal::Among100(99)),
    (EVERY_CALL, 600, 5, Goal::Among100(99)),
    (EVERY_CALL, 6000, 5, Goal::Among100(99)),
    (ALL_LOST, 60, 12, Goal::Alone(99)),
    (ALL_LOST, 600, 12, Goal::Alone(99)),
    (ALL_LOST, 6000, 12, Goal::Alone(99)),
    (HALF_LOST, 600, 12, Goal::None),
    (NEW_ERRORS, 600, 5, Goal::Alone(97)),
    (MUCH_SLOWER, 600, 5, Goal::Alone(97)),
    (MORE_ERRORS, 600, 10, Goal::Alone(90)),
    (SLOWER, 600, 10, Goal::Alone(90)),
    (NEW_ERRORS, 6000, 5, Goal::Alone(95)),
    (MUCH_SLOWER, 6000, 5, Goal::Alone(95)),
    (MORE_ERRORS, 6000, 5, Goal::Alone(95)),
    (SLOWER, 6000, 5, Goal::Alone(95)),
    (TRIPLE_ERRORS, 6000, 5, Goal::Alone(95)),
    (TRIPLE_ERRORS, 600, 10, Goal::None),
    (MORE_ERRORS, 60, 10, Goal::None),
    (MUCH_SLOWER, 60, 10, Goal::None),
];

pub fn measure(options: &Options, report: &mut Report) {
    let runs_alone = options.runs(RUNS_ALONE);
    let runs_among_100 = options.runs(RUNS_AMONG_100);
    let mut rows = Vec::new();
    for (regression, calls, last_look, goal) in CASES {
        let name = regression.name;
        let canary = Canary::ending_after(last_look);
        let in_fleet = Canary {
            share: judge::share(5, 1000),
            ..canary
        };
        let mut minutes = last_look;
        if regression.new.slowdown > 1.0 {
            minutes += EVEN_MINUTES;
        }
        let tally = run(regression, calls, 1, canary, runs_alone);
        let alone = tally.caught_within(minutes);
        let among = run(regression, calls, 100, canary, runs_among_100).caught_within(minutes);
        let fleet = run(regression, calls, 1, in_fleet, runs_alone).caught_within(minutes);
        let baselines = tally.baseline_cells();
        rows.push(format!(
            "{name} | {calls} | {minutes} | {alone} | {among} | {fleet} | {baselines}"
        ));
        let what = format!("caught in {minutes} minutes");
        match goal {
            Goal::Alone(least) => {
                report.at_least(&format!("{name}, at {calls} calls"), least, &what, alone);
            }
            Goal::Among100(least) => {
                let case = format!("{name} in 1 function of 100, at {calls} calls");
                report.at_least(&case, least, &what, among);
            }
            Goal::None => {}
        }
    }
    let note = format!(
        "The part caught, in {runs_alone} runs of one function and {runs_among_100} of 100. An undo counts only if it names the bad\n\
         function. The fleet has five waves, and the bad function is in one target of a wave of 1,000. A slowdown's minutes\n\
         include five for the step at 50%."
    );
    let header = format!("Fault | Calls | Minutes | Judge | 1 of 100 | In a fleet | {NAMES}");
    report.section("Bad releases", &note, &header, &rows);
}

fn run(regression: Regression, calls: u32, functions: usize, canary: Canary, runs: u32) -> Tally {
    let seed = format!("{} {calls} {functions}", regression.name);
    Tally::of(&seed, runs, canary, |random| {
        let mut function = || Ordinary::steady(calls.into(), regression.old_error_rate, random);
        let mut all: Vec<_> = (0..functions).map(|_| function()).collect();
        all[0].new = regression.new;
        all
    })
}
