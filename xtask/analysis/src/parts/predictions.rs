//! Whether `plan`'s prediction holds: each release gets the very fault that was predicted to be just catchable.

use std::time::Duration;

use judge::{Reach, Step};

use crate::options::Options;
use crate::release::{Canary, Release};
use crate::report::{Rate, Report};
use crate::tally::Tally;
use crate::traffic::Traffic;
use crate::traffic::ordinary::{Behaviour, Ordinary};

const CANARY: Canary = Canary::TEN_FOR_TEN;

pub fn measure(options: &Options, report: &mut Report) {
    let runs = options.runs(200);
    let mut rows = Vec::new();
    for functions in [1, 100] {
        for calls in [60.0, 600.0, 6000.0] {
            let errors = caught(functions, calls, runs, |reach, new| {
                new.error_rate = reach.error_rate.expect("some error rate is caught");
            });
            let latency = caught(functions, calls, runs, |reach, new| {
                new.slowdown = reach.slowdown.expect("some slowdown is caught");
            });
            rows.push(format!("{functions} | {calls} | {errors} | {latency}"));
        }
    }
    let note = format!(
        "`plan` predicts the smallest fault that a canary will catch nine times in ten. The table shows how often a 10-minute\n\
         canary caught that fault, in {runs} runs."
    );
    let header = "Functions | Calls | Errors | Latency";
    report.section("Predictions", &note, header, &rows);
}

fn caught(functions: usize, calls: f64, runs: u32, spoil: fn(&Reach, &mut Behaviour)) -> Rate {
    let seed = format!("predictions {functions} {calls}");
    let tally = Tally::of(&seed, runs, CANARY, |random| {
        let first = Ordinary::steady(calls, 0.001, random);
        // One function with a hundredth of the share has the threshold of one function among a hundred.
        let mut alone = Release::new(vec![first], 1.0 / functions as f64);
        let reach = predict(&alone);
        let mut all = std::mem::take(&mut alone.traffic);
        all[0].new = all[0].usual();
        spoil(&reach, &mut all[0].new);
        all.extend((1..functions).map(|_| Ordinary::steady(calls, 0.001, random)));
        all
    });
    tally.caught_within(usize::MAX)
}

fn predict(release: &Release<Ordinary>) -> Reach {
    let canary = judge::Canary {
        steps: &[Step {
            weight: CANARY.weight,
            wait: Duration::from_mins(CANARY.minutes as u64),
        }],
        longest_delay: Duration::ZERO,
        watches: &[],
        targets: 1,
    };
    let history = release.traffic[0].history().clone();
    let mut prediction = judge::predict(&release.evidence, &[history], &canary);
    prediction.functions.remove(0)
}
