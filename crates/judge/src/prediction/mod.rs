//! What a canary could catch, judging by recent traffic, and what it will cost.

mod power;

use std::fmt::{self, Display};
use std::time::Duration;

use self::power::Trial;
use crate::evidence::{Evidence, Function};
use crate::history::History;
use crate::metrics::LAST_LOOK_DELAY;
use crate::words::{count, percent};

/// GetMetricData's list price.
const DOLLARS_A_QUERY: f64 = 0.01 / 1000.0;
/// Beyond a half, the old version has too few calls to compare with.
const SUGGESTED_PERCENTS: [u32; 7] = [5, 10, 15, 20, 25, 33, 50];
const SUGGESTED_MINUTES: [u64; 12] = [2, 3, 5, 10, 15, 20, 30, 45, 60, 120, 240, 480];

/// A partial step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// Above 0 and below 1.
    pub weight: f64,
    pub wait: Duration,
}

pub struct Canary<'a> {
    pub steps: &'a [Step],
    /// The longest that approvals and waiting for more calls can add to the steps.
    pub longest_delay: Duration,
    /// How many targets like this one the cost is for.
    pub targets: u32,
}

/// Displays as a line for each function, and one for the cost.
#[derive(Debug)]
pub struct Prediction {
    pub functions: Vec<Reach>,
    /// What reading the metrics costs at most, if nothing delays the steps.
    pub dollars: f64,
    /// The same after the longest delay.
    pub most_dollars: f64,
}

/// What would be caught about nine times in ten, if only this function were worse.
#[derive(Debug)]
pub struct Reach {
    pub key: String,
    /// How many calls the new version can expect.
    pub calls: u64,
    pub usual_error_rate: f64,
    /// The lowest error rate that would be caught.
    pub error_rate: Option<f64>,
    /// The least slowdown that would be caught, as a factor.
    pub slowdown: Option<f64>,
    /// Whether the new version can expect its minimum of calls, and one more failure in ten would be caught.
    pub enough: bool,
    /// If it is not enough: a least weight for every step that would be.
    pub suggested_weight: Option<f64>,
    /// If it is not enough: a wait for the last step that would be.
    pub suggested_wait: Option<Duration>,
}

/// `evidence` is what the release would start with, and `histories` has one entry for each of its functions.
pub fn predict(evidence: &Evidence, histories: &[History], canary: &Canary) -> Prediction {
    assert_eq!(
        evidence.functions.len(),
        histories.len(),
        "every function needs a history"
    );
    let functions = evidence.functions.iter().zip(histories);
    let per_look: usize = evidence
        .functions
        .iter()
        .map(|function| function.queries().len())
        .sum();
    let dollars = |delay: Duration| {
        let time =
            canary.steps.iter().map(|step| step.wait).sum::<Duration>() + LAST_LOOK_DELAY + delay;
        let looks = (time.as_secs_f64() / 60.0).ceil();
        let queries = (History::queries().len() * histories.len()) as f64 + looks * per_look as f64;
        queries * f64::from(canary.targets) * DOLLARS_A_QUERY
    };
    Prediction {
        functions: functions
            .map(|(function, history)| reach(evidence, function, history, canary.steps))
            .collect(),
        dollars: dollars(Duration::ZERO),
        most_dollars: dollars(canary.longest_delay),
    }
}

fn reach(evidence: &Evidence, function: &Function, history: &History, steps: &[Step]) -> Reach {
    let trial = Trial {
        evidence,
        function,
        history,
        steps,
    };
    let enough = trial.is_enough();
    let helps = |steps: Vec<Step>| {
        !enough
            && Trial {
                steps: &steps,
                ..trial
            }
            .is_enough()
    };
    let heavier = |least: &f64| {
        helps(
            steps
                .iter()
                .map(|step| Step {
                    weight: step.weight.max(*least),
                    ..*step
                })
                .collect(),
        )
    };
    let longer = |wait: &Duration| {
        steps.split_last().is_some_and(|(last, rest)| {
            helps(
                [
                    rest,
                    &[Step {
                        wait: *wait,
                        ..*last
                    }],
                ]
                .concat(),
            )
        })
    };
    Reach {
        key: function.key.clone(),
        calls: trial.new_calls().round() as u64,
        usual_error_rate: history.error_rate(),
        error_rate: trial.least_error_rate(),
        slowdown: trial.least_slowdown(),
        enough,
        suggested_weight: SUGGESTED_PERCENTS
            .map(|percent| f64::from(percent) / 100.0)
            .into_iter()
            .find(heavier),
        suggested_wait: SUGGESTED_MINUTES
            .map(Duration::from_mins)
            .into_iter()
            .find(longer),
    }
}

impl Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: the new version can expect about {}.",
            self.key,
            count(self.calls, "call")
        )?;
        let usual = percent(self.usual_error_rate);
        let errors = self
            .error_rate
            .map(|rate| format!("{} of calls failing (now {usual})", percent(rate)));
        let slowdown = self
            .slowdown
            .map(|factor| format!("calls taking {factor:.1} times as long"));
        let caught: Vec<_> = errors.into_iter().chain(slowdown).collect();
        if !caught.is_empty() {
            write!(f, " That would catch {}.", caught.join(", or "))?;
        }
        if self.enough {
            return Ok(());
        }
        let weight = self
            .suggested_weight
            .map(|weight| format!("a weight of at least {:.0}%", weight * 100.0));
        let wait = self
            .suggested_wait
            .map(|wait| format!("a last wait of {} minutes", wait.as_secs() / 60));
        let remedies: Vec<_> = weight.into_iter().chain(wait).collect();
        if remedies.is_empty() {
            return f
                .write_str(" It is too few to rely on, and neither more weight nor a longer wait would be enough.");
        }
        write!(
            f,
            " It is too few to rely on: try {}.",
            remedies.join(", or ")
        )
    }
}

impl Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.functions
            .iter()
            .try_for_each(|reach| writeln!(f, "{reach}"))?;
        let [cents, most_cents] =
            [self.dollars, self.most_dollars].map(|dollars| (dollars * 100.0).ceil());
        write!(
            f,
            "Reading the metrics will cost up to ${:.2}",
            cents / 100.0
        )?;
        if most_cents > cents {
            write!(
                f,
                ", or ${:.2} if the release waits as long as it may",
                most_cents / 100.0
            )?;
        }
        writeln!(f, ".")
    }
}
