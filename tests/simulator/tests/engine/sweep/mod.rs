//! Each scenario, run again and again with its AWS calls going wrong in each way.
//!
//! The quick tests take a sample. `SWEEP_SEED` draws another one, and `SWEEP_RUNS` sets its size for each scenario.
//! `SWEEP_PARTS` cuts the runs into that many parts, and `SWEEP_PART` says which to make, from 1.

mod auto;
mod events;
mod gates;
mod run;
mod samples;
mod scenarios;
mod trouble;
mod verdict;
mod watch;

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use simulator::aws::Call;
use simulator::simulate;

use crate::support::setting;
use run::Run;
use scenarios::*;
use trouble::{Planned, Trouble};

/// For each scenario.
const SAMPLE: u64 = 15;
/// The most troubles that one run meets.
const MIXED: usize = 4;

#[test]
fn whichever_call_goes_wrong_a_release_lands_whole_or_is_put_back() {
    sweep(
        &[CANARY, TWO_WAVES, WARM_UP, PRUNING],
        setting("SWEEP_RUNS", SAMPLE),
    );
}

#[test]
fn whichever_call_goes_wrong_an_undo_puts_healthy_aliases_back_in_time_and_names_the_rest() {
    sweep(&[FAILED_HOOK, ALARM, ABORT], setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_a_rollback_puts_healthy_aliases_back_in_time_and_names_the_rest() {
    sweep(
        &[ROLLBACK, WARM_ROLLBACK, FLEET_ROLLBACK],
        setting("SWEEP_RUNS", SAMPLE),
    );
}

#[test]
fn whichever_call_goes_wrong_a_stack_gets_one_true_reply() {
    let scenarios = [
        CREATE,
        UPDATE,
        UPDATE_ROLLBACK,
        CREATE_ROLLBACK,
        CANCELLED_CREATE,
        DELETE,
    ];
    sweep(&scenarios, setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_each_gate_needs_its_own_approval_and_none_is_lost() {
    sweep(&[APPROVALS, SILENCE], setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_a_worse_canary_is_undone() {
    sweep(&[NO_WORSE, WORSE, THROWING], setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_a_doubt_is_settled_or_undoes() {
    sweep(&[NO_METRICS, THIN_TRAFFIC], setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_the_watch_takes_back_what_never_worked_and_nothing_else() {
    watch::sweep(setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_no_sample_is_sent_twice_or_skipped() {
    sweep(&[SAMPLES, FAILED_SAMPLE], setting("SWEEP_RUNS", SAMPLE));
}

#[test]
fn whichever_call_goes_wrong_auto_passes_a_half_only_when_cleared_or_out_of_time() {
    sweep(&[AUTO, WORSE_AUTO], setting("SWEEP_RUNS", SAMPLE / 2));
}

#[test]
fn mixed_troubles_break_no_promise() {
    mix(setting("SWEEP_RUNS", SAMPLE) / 15);
}

#[test]
#[ignore = "tens of thousands of runs"]
fn slow_no_trouble_at_any_call_breaks_a_promise() {
    sweep(ALL, u64::MAX);
}

#[test]
#[ignore = "thousands of runs"]
fn slow_no_trouble_at_any_call_of_the_watch_breaks_a_promise() {
    watch::sweep(u64::MAX);
}

#[test]
#[ignore = "thousands of runs"]
fn slow_no_series_of_troubles_breaks_a_promise() {
    mix(100);
}

/// Gives each scenario up to `most` runs, each with one trouble.
fn sweep(scenarios: &[Scenario], most: u64) {
    let (mut rng, mut broken) = (Rng::with_seed(setting("SWEEP_SEED", 1)), Vec::new());
    for scenario in scenarios {
        let usual = faultless(scenario);
        let calls = &usual.script.calls;
        let mut planned = candidates(calls, 0, &mut rng);
        let (tally, possible) = (Tally::default(), planned.len());
        planned.truncate(most as usize);
        side_by_side(own_part(planned), |planned| {
            _ = tally.run(&usual, &[planned])
        });
        broken.extend(tally.report(&format!(
            "{} ({} calls, {possible} troubles)",
            scenario.name,
            calls.len()
        )));
    }
    assert!(
        broken.is_empty(),
        "{} runs broke a promise:\n{}",
        broken.len(),
        broken.join("\n")
    );
}

/// Gives each scenario `chains` series of runs. A run repeats the one before it, and adds a trouble at one of the
/// calls that followed that one's last. So every trouble fires, and later ones hit the recovery from earlier ones.
fn mix(chains: u64) {
    let (mut seeds, tally) = (Rng::with_seed(setting("SWEEP_SEED", 1)), Tally::default());
    let seeded = ALL.iter().map(|scenario| {
        let rngs = Vec::from_iter((0..chains).map(|_| seeds.fork()));
        (scenario, own_part(rngs))
    });
    side_by_side(seeded.collect(), |(scenario, rngs)| {
        let usual = faultless(scenario);
        for mut rng in rngs {
            let (mut planned, mut calls) = (Vec::<Planned>::new(), usual.script.calls.clone());
            while planned.len() < MIXED {
                // The verdict follows one foreign write.
                let is_meddling = |(_, trouble): &Planned| matches!(trouble, Trouble::Meddle(_));
                let is_new =
                    |next: &Planned| !is_meddling(next) || !planned.iter().any(is_meddling);
                // Its retries draw on a quota that all simulations share, so a run that fails it might not repeat.
                let repeats = |(index, _): &Planned| {
                    calls[*index].action != "cloudformation:ListStackResources"
                };
                let first = planned.last().map_or(0, |(index, _)| index + 1);
                let Some(next) = candidates(&calls, first, &mut rng)
                    .into_iter()
                    .filter(repeats)
                    .find(is_new)
                else {
                    break;
                };
                planned.push(next);
                let Some(made) = tally.run(&usual, &planned) else {
                    break;
                };
                calls = made;
            }
        }
    });
    let broken = tally.report(&format!("up to {MIXED} troubles at once"));
    assert!(
        broken.is_empty(),
        "{} runs broke a promise:\n{}",
        broken.len(),
        broken.join("\n")
    );
}

fn faultless(scenario: &Scenario) -> Run {
    play(scenario, &[], None).unwrap_or_else(|broken| panic!("{}: {broken}", scenario.name))
}

/// Every trouble of every call from the `first`, shuffled. The actions take turns, as most calls are to the journal
/// and a short sample would otherwise hold little else.
fn candidates(calls: &[Call], first: usize, rng: &mut Rng) -> Vec<Planned> {
    let with_troubles = |(index, call)| {
        Trouble::all_for(call)
            .into_iter()
            .map(move |trouble| (index, trouble))
    };
    let mut all: Vec<Planned> = calls
        .iter()
        .enumerate()
        .skip(first)
        .flat_map(with_troubles)
        .collect();
    rng.shuffle(&mut all);
    let mut drawn = BTreeMap::<_, usize>::new();
    all.sort_by_cached_key(|(index, _)| {
        let (call, count) = (
            &calls[*index],
            drawn.entry(&calls[*index].action).or_default(),
        );
        *count += 1;
        // What is written matters most.
        (*count - 1)
            / if call.writes_alias() || call.action == "dynamodb:PutItem" {
                3
            } else {
                1
            }
    });
    all
}

/// An `Err` says which promise was broken, and how.
fn play(scenario: &Scenario, planned: &[Planned], usual: Option<Duration>) -> Result<Run, String> {
    let played = AssertUnwindSafe(|| {
        simulate(async |backend| {
            let run = Run::play(&backend, *scenario, planned).await;
            let fired = if run.script.fired() == planned.len() {
                Ok(())
            } else {
                Err("a fault never fired".into())
            };
            let Err(broken) = fired.and_then(|()| verdict::judge(&backend, &run, usual)) else {
                return Ok(run);
            };
            let victims = run
                .script
                .strikes
                .iter()
                .map(|strike| describe(&strike.victim));
            Err(format!(
                "{broken}\n    at {}\n    {}",
                Vec::from_iter(victims).join(", "),
                run.told()
            ))
        })
    });
    catch_unwind(played).unwrap_or_else(|_| Err("it panicked".to_owned()))
}

fn describe(call: &Call) -> String {
    let key = call.input.get("Item").unwrap_or(&call.input["Key"]);
    let subject = call
        .text("FunctionName")
        .or(key["sk"]["S"].as_str())
        .unwrap_or_default();
    format!(
        "{} {subject} in {} after {:.1?}",
        call.action, call.place, call.at
    )
}

#[derive(Default)]
struct Tally {
    endings: Mutex<BTreeMap<String, usize>>,
    broken: Mutex<Vec<String>>,
}

impl Tally {
    /// Gives the run's calls, unless it broke a promise.
    fn run(&self, usual: &Run, planned: &[Planned]) -> Option<Vec<Call>> {
        let scenario = &usual.scenario;
        let note = |broken| {
            self.broken
                .lock()
                .unwrap()
                .push(format!("{} with {planned:?}: {broken}", scenario.name))
        };
        let run = play(scenario, planned, usual.answered_at)
            .map_err(note)
            .ok()?;
        let ending = run
            .ending()
            .map_or("never started".to_owned(), |ending| format!("{ending:?}"));
        *self.endings.lock().unwrap().entry(ending).or_default() += 1;
        Some(run.script.calls)
    }

    /// Prints the number of runs by ending, and gives those that broke a promise.
    fn report(self, what: &str) -> Vec<String> {
        let (endings, broken) = (
            self.endings.into_inner().unwrap(),
            self.broken.into_inner().unwrap(),
        );
        let runs = endings.values().sum::<usize>() + broken.len();
        say(&format!("swept {what} in {runs} runs: {endings:?}"));
        broken
    }
}

/// Past the harness's capture, so that a test that passes reports it too.
fn say(line: &str) {
    let line = format!("{line}\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Every part has some of each scenario, so that one part alone is a fair sample.
fn own_part<T>(all: Vec<T>) -> Vec<T> {
    let parts = setting("SWEEP_PARTS", 1) as usize;
    let part = setting("SWEEP_PART", 1) as usize;
    assert!(
        (1..=parts).contains(&part),
        "SWEEP_PART must be from 1 to SWEEP_PARTS"
    );
    all.into_iter().skip(part - 1).step_by(parts).collect()
}

fn side_by_side<T: Send>(jobs: Vec<T>, work: impl Fn(T) + Sync) {
    let queue = Mutex::new(jobs);
    let next = || queue.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(&work));
        }
    });
}
