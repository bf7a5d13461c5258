//! How often a bad version is caught, and whether the prediction of that holds.

use std::time::Duration;

use judge::{Canary, Evidence, Reach, Step};

use crate::baselines::NAMES;
use crate::release::Case;
use crate::report::{Report, percent};
use crate::traffic::{Behaviour, Source, WEIGHT};

const RUNS_ALONE: u32 = 5_000;
const RUNS_AMONG_100: u32 = 500;

/// Its name, the old version's error rate, and the new version's behaviour.
type Regression = (&'static str, f64, Behaviour);

const EVERY_CALL: Regression = (
    "Every call fails",
    0.001,
    Behaviour {
        error_rate: 1.0,
        slowdown: 1.0,
    },
);
const NEW_ERRORS: Regression = (
    "0 to 5% errors",
    0.0,
    Behaviour {
        error_rate: 0.05,
        slowdown: 1.0,
    },
);
const MORE_ERRORS: Regression = (
    "0.1% to 2% errors",
    0.001,
    Behaviour {
        error_rate: 0.02,
        slowdown: 1.0,
    },
);
const TRIPLE_ERRORS: Regression = (
    "2% to 6% errors",
    0.02,
    Behaviour {
        error_rate: 0.06,
        slowdown: 1.0,
    },
);
const MUCH_SLOWER: Regression = (
    "Twice the latency",
    0.001,
    Behaviour {
        error_rate: 0.001,
        slowdown: 2.0,
    },
);
const SLOWER: Regression = (
    "1.5 times the latency",
    0.001,
    Behaviour {
        error_rate: 0.001,
        slowdown: 1.5,
    },
);

enum Goal {
    /// This percentage is caught in a release of one function.
    Alone(u32),
    Among100(u32),
    /// A known weak spot.
    None,
}

/// With the calls a minute, and the minutes allowed.
const CASES: [(Regression, u32, usize, Goal); 15] = [
    (EVERY_CALL, 60, 5, Goal::Among100(99)),
    (EVERY_CALL, 600, 5, Goal::Among100(99)),
    (EVERY_CALL, 6000, 5, Goal::Among100(99)),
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

pub fn measure(report: &mut Report) {
    eprintln!("Bad releases");
    let mut rows = Vec::new();
    for ((name, error_rate, behaviour), calls, minutes, goal) in CASES {
        let run = |case: Case, runs| case.run(runs, Some(&|_, _| behaviour));
        let case = Case::new(1, calls, error_rate, minutes);
        let (alone, among) = (
            run(case, RUNS_ALONE),
            run(
                Case {
                    functions: 100,
                    ..case
                },
                RUNS_AMONG_100,
            ),
        );
        let fleet = run(
            Case {
                share: judge::share(5, 1000),
                ..case
            },
            RUNS_ALONE,
        );
        let judge = [alone, among, fleet]
            .map(|undone| percent(undone.judge, undone.runs))
            .join(" | ");
        let baselines = alone
            .baselines
            .map(|caught| percent(caught, alone.runs))
            .join(" | ");
        rows.push(format!(
            "{name} | {calls} | {minutes} | {judge} | {baselines}"
        ));
        let (least, undone, among) = match goal {
            Goal::Alone(least) => (least, alone, ""),
            Goal::Among100(least) => (least, among, " in 1 function of 100"),
            Goal::None => continue,
        };
        let (case, goal) = (
            format!("{name}{among}, at {calls} calls"),
            format!("{least}% caught in {minutes} minutes"),
        );
        report.goal(
            &case,
            &goal,
            &percent(undone.judge, undone.runs),
            undone.judge * 100 >= least * undone.runs,
        );
    }
    let note = format!(
        "The part caught, in {RUNS_ALONE} runs of one function and {RUNS_AMONG_100} of 100. An undo counts only if it names the bad\n\
         function. The fleet has five waves, and the bad function is in one target of a wave of 1,000."
    );
    let header = format!(
        "Fault | Calls | Minutes | Judge | 1 of 100 | In a fleet | {}",
        NAMES.join(" | ")
    );
    report.section("Bad releases", &note, &header, &rows);
}

/// Gives each release the very fault that was predicted to be just catchable.
pub fn measure_predictions(report: &mut Report) {
    const RUNS: u32 = 300;
    const WAIT: usize = 10;
    eprintln!("Predictions");
    let reach = |evidence: &Evidence, sources: &[Source]| -> Reach {
        let steps = [Step {
            weight: WEIGHT,
            wait: Duration::from_mins(WAIT as u64),
        }];
        // One function with a hundredth of the share has the threshold of one function among a hundred.
        let first = Evidence::new(
            evidence.functions[..1].to_vec(),
            evidence.share / sources.len() as f64,
        );
        let canary = Canary {
            steps: &steps,
            longest_delay: Duration::ZERO,
            targets: 1,
        };
        judge::predict(&first, &[sources[0].history()], &canary)
            .functions
            .remove(0)
    };
    let errors = |evidence: &Evidence, sources: &[Source]| Behaviour {
        error_rate: reach(evidence, sources)
            .error_rate
            .expect("some error rate is caught"),
        ..sources[0].usual()
    };
    let latency = |evidence: &Evidence, sources: &[Source]| Behaviour {
        slowdown: reach(evidence, sources)
            .slowdown
            .expect("some slowdown is caught"),
        ..sources[0].usual()
    };
    let mut rows = Vec::new();
    for (functions, calls) in [1, 100]
        .into_iter()
        .flat_map(|functions| [60, 600, 6000].map(|calls| (functions, calls)))
    {
        let case = Case::new(
            functions,
            calls,
            0.001,
            WAIT + judge::LAST_LOOK_DELAY.as_secs() as usize / 60,
        );
        let caught = [
            case.run(RUNS, Some(&errors)),
            case.run(RUNS, Some(&latency)),
        ];
        rows.push(format!(
            "{functions} | {calls} | {}",
            caught.map(|undone| percent(undone.judge, RUNS)).join(" | ")
        ));
    }
    let note = format!(
        "The part caught by the last look of a {WAIT}-minute canary, in {RUNS} runs, when the fault is the least that the\n\
         prediction expects to catch nine times in ten."
    );
    report.section(
        "Predictions",
        &note,
        "Functions | Calls | Errors | Latency",
        &rows,
    );
}
