//! `Strategy: Auto` beside `Canary10Percent10Minutes`, with the same judge and no logs.

use judge::History;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use crate::options::Options;
use crate::release::{Canary, Outcome, Release};
use crate::report::{Rate, Report};
use crate::traffic::draw::seeded;
use crate::traffic::ordinary::{Behaviour, Ordinary};
use crate::traffic::{Both, Limits, Traffic};
use crate::watch::watch;

const RUNS: u32 = 2_000;
const USUAL_ERRORS: f64 = 0.001;
const CALLS: [f64; 4] = [6.0, 60.0, 600.0, 6000.0];
/// Functions in a release, and runs.
const SIZES: [(usize, u32); 3] = [(1, 4_000), (10, 1_000), (100, 300)];
const MINUTES_TO_NOTICE: usize = 10;

#[derive(Clone, Copy, Debug)]
enum Strategy {
    Fixed,
    Auto,
}

/// A function whose new version begins to misbehave in the minute `from`.
struct Turning {
    function: Ordinary<'static>,
    fault: Behaviour,
    from: usize,
    minute: usize,
}

/// What became of the releases of one case under one strategy.
#[derive(Default)]
struct Runs {
    undone: Rate,
    suspect: Rate,
    /// Undone or called suspect, by the canary or the watch, within ten minutes of the fault's start.
    noticed: Rate,
    minutes: Vec<usize>,
    failed_calls: u64,
}

struct Pair {
    fixed: Runs,
    auto: Runs,
}

pub fn measure(options: &Options, report: &mut Report) {
    let runs = options.runs(RUNS);
    let mut rows = Vec::new();
    let mut add_row = |name: &str, pairs: &[Pair; 4], cell: fn(&Runs) -> String| {
        let cells = pairs.each_ref().map(|pair| pair.cells(cell));
        rows.push(format!("{name} | {}", cells.join(" | ")));
    };
    let at_each_rate = |name: &str, fault, from| {
        CALLS.map(|calls| {
            let draw = |random: &mut SmallRng| vec![Turning::new(calls, fault, from, random)];
            Pair::of(&format!("{name} {calls}"), runs, draw)
        })
    };
    let more = |part: f64| Behaviour::failing(USUAL_ERRORS + part);
    let undone = |runs: &Runs| runs.undone.to_string();

    let healthy = at_each_rate("healthy", more(0.0), 0);
    add_row("Healthy: median minutes to land", &healthy, |runs| {
        runs.median().to_string()
    });
    let slowest = healthy[2].auto.median().max(healthy[3].auto.median());
    report.goal(
        "Auto: healthy, from 600 calls",
        "lands in 7 minutes",
        slowest,
        slowest <= 7,
    );

    let broken = at_each_rate("broken", Behaviour::failing(1.0), 0);
    add_row("Every call fails: mean calls failed", &broken, |runs| {
        runs.harm().to_string()
    });
    let harm = broken[3].auto.harm();
    report.goal(
        "Auto: every call fails, at 6000 calls",
        "at most 200 failed",
        harm,
        harm <= 200,
    );

    let five = at_each_rate("five", more(0.05), 0);
    add_row("5% more fail: undone", &five, undone);
    report.at_least(
        "Auto: 5% more fail, at 60 calls",
        95,
        "caught",
        five[1].auto.undone,
    );

    let two = at_each_rate("two", more(0.02), 0);
    add_row("2% more fail: undone", &two, undone);
    report.at_least(
        "Auto: 2% more fail, at 60 calls",
        70,
        "caught",
        two[1].auto.undone,
    );
    let landed = [two[2].auto.landed(), two[3].auto.landed()];
    report.at_most("Auto: 2% more fail, from 600 calls", 2, "land", &landed);

    add_row(
        "0.5% more fail: undone",
        &at_each_rate("half", more(0.005), 0),
        undone,
    );
    let slower = at_each_rate("slower", Behaviour::slower(1.5), 0);
    add_row("1.5 times the latency: undone", &slower, undone);

    for from in [7, 15] {
        let name = format!("5% more fail from minute {from}");
        let late = at_each_rate(&name, more(0.05), from);
        add_row(&format!("{name}: undone"), &late, undone);
        add_row(&format!("{name}: noticed"), &late, |runs| {
            runs.noticed.to_string()
        });
        let case = format!("Auto: {name}, at 600 calls");
        report.at_least(&case, 95, "noticed in ten minutes", late[2].auto.noticed);
    }
    let note = format!(
        "Each cell has Canary10Percent10Minutes, then Auto, over {runs} runs of one function whose old version fails 0.1% of\n\
         its calls. Noticed means undone or called suspect, by the canary or the watch, within ten minutes of the fault's start."
    );
    report.section(
        "Auto",
        &note,
        "Calls a minute | 6 | 60 | 600 | 6,000",
        &rows,
    );
    measure_mixed(options, report);
}

fn measure_mixed(options: &Options, report: &mut Report) {
    let mut rows = Vec::new();
    let mut undone = Vec::new();
    for (functions, runs) in SIZES {
        let runs = options.runs(runs);
        let draw = |random: &mut SmallRng| {
            (0..functions)
                .map(|_| Turning::any_healthy(random))
                .collect()
        };
        let pair = Pair::of(&format!("mixed {functions}"), runs, draw);
        rows.push(format!(
            "{functions} | {runs} | {} | {} | {}",
            pair.cells(|runs| runs.undone.to_string()),
            pair.cells(|runs| runs.suspect.to_string()),
            pair.cells(|runs| runs.median().to_string()),
        ));
        undone.push(pair.auto.undone);
    }
    report.at_most("Auto: healthy, of mixed traffic", 1, "undone", &undone);
    report.section(
        "Auto, with healthy functions of mixed traffic",
        "Each function has 6, 60, 600 or 6,000 calls a minute, of which 0%, 0.1% or 2% fail.",
        "Functions | Runs | Undone | Landed as suspect | Median minutes",
        &rows,
    );
}

impl Pair {
    fn of(case: &str, runs: u32, draw: impl Fn(&mut SmallRng) -> Vec<Turning>) -> Self {
        let with = |strategy: Strategy| {
            let mut random = seeded(&format!("{case} {strategy:?}"));
            let mut all = Runs::default();
            for _ in 0..runs {
                all.run(strategy, Release::new(draw(&mut random), 1.0), &mut random);
            }
            all
        };
        Self {
            fixed: with(Strategy::Fixed),
            auto: with(Strategy::Auto),
        }
    }

    fn cells(&self, cell: fn(&Runs) -> String) -> String {
        format!("{}, {}", cell(&self.fixed), cell(&self.auto))
    }
}

impl Runs {
    fn run(&mut self, strategy: Strategy, mut release: Release<Turning>, random: &mut SmallRng) {
        let outcome = match strategy {
            Strategy::Fixed => release.run(Canary::TEN_FOR_TEN, random),
            Strategy::Auto => release.run_auto(random),
        };
        self.undone.count(outcome.undone);
        self.suspect.count(outcome.suspect);
        self.minutes.push(outcome.minute);
        let served = release.happened[0][..outcome.minute].iter();
        self.failed_calls += served.map(|both| both.new.counts.errors).sum::<u64>();
        let from = release.traffic[0].from;
        if from > 0 {
            let noticed_at = first_alarm(&mut release, outcome, random);
            let in_time = from..=from + MINUTES_TO_NOTICE;
            self.noticed
                .count(noticed_at.is_some_and(|minute| in_time.contains(&minute)));
        }
    }

    fn median(&self) -> usize {
        let mut minutes = self.minutes.clone();
        minutes.sort_unstable();
        minutes[minutes.len() / 2]
    }

    fn harm(&self) -> u64 {
        self.failed_calls / u64::from(self.undone.runs)
    }

    fn landed(&self) -> Rate {
        Rate {
            hits: self.undone.runs - self.undone.hits,
            runs: self.undone.runs,
        }
    }
}

/// The minute in which the release was undone or called suspect.
fn first_alarm(
    release: &mut Release<Turning>,
    outcome: Outcome,
    random: &mut SmallRng,
) -> Option<usize> {
    if outcome.undone || outcome.suspect {
        return Some(outcome.minute);
    }
    watch(release, &[true], random).first_alarm
}

impl Turning {
    fn new(calls: f64, fault: Behaviour, from: usize, random: &mut SmallRng) -> Self {
        Self {
            function: Ordinary::steady(calls, USUAL_ERRORS, random),
            fault,
            from,
            minute: 0,
        }
    }

    fn any_healthy(random: &mut SmallRng) -> Self {
        let calls = *CALLS.choose(random).expect("there are rates");
        let error_rate = *[0.0, 0.001, 0.02].choose(random).expect("there are rates");
        Self {
            function: Ordinary::steady(calls, error_rate, random),
            fault: Behaviour::failing(error_rate),
            from: 0,
            minute: 0,
        }
    }
}

impl Traffic for Turning {
    fn history(&self) -> &History {
        self.function.history()
    }

    fn minute(&mut self, weight: f64, limits: &Limits, random: &mut SmallRng) -> Both {
        if self.minute == self.from {
            self.function.new = self.fault;
        }
        self.minute += 1;
        self.function.minute(weight, limits, random)
    }
}
