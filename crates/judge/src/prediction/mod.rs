//! What a canary could catch, judging by recent traffic, and what it will cost.

mod power;

use std::fmt::{self, Display};
use std::time::Duration;

use self::power::Power;
pub use self::power::Step;
use crate::auto::Forecast;
use crate::evidence::{Evidence, Function, Logs};
use crate::history::{History, Span};
use crate::timing::{LAST_LOOK_DELAY, LONGEST_DOUBT};
use crate::watch::next_watch;
use crate::words::{count, percent};

/// GetMetricData's list price. FilterLogEvents has none.
const DOLLARS_A_QUERY: f64 = 0.01 / 1000.0;
/// Beyond a half, the old version has too few calls to compare with.
const SUGGESTED_PERCENTS: [u32; 7] = [5, 10, 15, 20, 25, 33, 50];
const SUGGESTED_MINUTES: [u64; 12] = [2, 3, 5, 10, 15, 20, 30, 45, 60, 120, 240, 480];

pub struct Canary<'a> {
    /// Without any, the release is only watched.
    pub steps: &'a [Step],
    /// The longest that approvals and waiting for more calls can add to the steps.
    pub longest_delay: Duration,
    /// How long each function is watched after it has landed. One that is not listed is not watched.
    pub watches: &'a [Duration],
    /// How many targets like this one the cost is for.
    pub targets: u32,
}

/// Displays as a line for each function, and one for the cost.
#[derive(Debug)]
pub struct Prediction {
    pub functions: Vec<Reach>,
    /// What reading the metrics costs at most, if nothing delays the steps or prolongs the watch.
    pub dollars: f64,
    /// The watch's part of that.
    pub watch_dollars: f64,
    /// The whole after the longest delay, doubt and watch.
    pub most_dollars: f64,
}

/// What would be caught about nine times in ten, if only this function were worse.
#[derive(Debug)]
pub struct Reach {
    pub key: String,
    pub has_canary: bool,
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
    /// What counts as a failure of this function.
    pub looks_at: Vec<String>,
    /// What cannot be seen of it, as sentences.
    pub blind_spots: Vec<String>,
    /// Under `Strategy: Auto`.
    pub forecast: Option<Forecast>,
}

/// `evidence` is what the release would start with, and `histories` has one entry for each of its functions.
pub fn predict(evidence: &Evidence, histories: &[History], canary: &Canary) -> Prediction {
    assert_eq!(
        evidence.functions.len(),
        histories.len(),
        "every function needs a history"
    );
    let mut functions = Vec::new();
    for (function, history) in evidence.functions.iter().zip(histories) {
        let forecast = Forecast::of(function, history.error_rate());
        let steps = forecast.as_ref().map_or(canary.steps.to_vec(), by_minute);
        let power = Power {
            evidence,
            function,
            history,
            steps: &steps,
        };
        functions.push(reach(power, forecast));
    }
    let dollars = |queries: usize| queries as f64 * f64::from(canary.targets) * DOLLARS_A_QUERY;
    let watch_dollars = dollars(watch_queries(evidence, canary, true));
    let longest_watch = dollars(watch_queries(evidence, canary, false));
    // A release may wait in doubt at its last step, and again at 50%.
    let longest_delay = canary.longest_delay + LONGEST_DOUBT * 2;
    Prediction {
        functions,
        dollars: dollars(canary_queries(evidence, canary, Duration::ZERO)) + watch_dollars,
        watch_dollars,
        most_dollars: dollars(canary_queries(evidence, canary, longest_delay)) + longest_watch,
    }
}

fn canary_queries(evidence: &Evidence, canary: &Canary, delay: Duration) -> usize {
    let waits: Duration = canary.steps.iter().map(|step| step.wait).sum();
    let mut looks = 0;
    if !canary.steps.is_empty() {
        looks = (waits + LAST_LOOK_DELAY + delay).as_secs().div_ceil(60) as usize + 1;
    }
    let mut queries = 0;
    for function in &evidence.functions {
        for span in Span::ALL {
            queries += span.queries(&function.failures).len();
        }
        // A look at a quiet function also reads the alias's total.
        queries += looks * (function.queries().len() + 1);
    }
    queries
}

fn watch_queries(evidence: &Evidence, canary: &Canary, has_enough_calls: bool) -> usize {
    let mut queries = 0;
    for (function, watch) in evidence.functions.iter().zip(canary.watches) {
        if watch.is_zero() {
            continue;
        }
        let mut elapsed = Duration::ZERO;
        while let Some(pause) = next_watch(elapsed, *watch, has_enough_calls) {
            elapsed += pause;
            queries += function.watch_queries().len();
        }
    }
    queries
}

fn by_minute(forecast: &Forecast) -> Vec<Step> {
    let step = |weight: &f64| Step {
        weight: *weight,
        wait: Duration::from_mins(1),
    };
    forecast.weights.iter().map(step).collect()
}

fn reach(power: Power, forecast: Option<Forecast>) -> Reach {
    let mut reach = Reach {
        key: power.function.key.clone(),
        has_canary: !power.steps.is_empty(),
        calls: power.new_calls().round() as u64,
        usual_error_rate: power.history.error_rate(),
        error_rate: power.least_error_rate(),
        slowdown: power.least_slowdown(),
        enough: power.is_enough(),
        suggested_weight: None,
        suggested_wait: None,
        looks_at: looks_at(power.function),
        blind_spots: power.function.blind_spots(),
        forecast,
    };
    if reach.has_canary && !reach.enough && reach.forecast.is_none() {
        reach.suggested_weight = weight_that_is_enough(power);
        reach.suggested_wait = wait_that_is_enough(power);
    }
    reach
}

fn weight_that_is_enough(power: Power) -> Option<f64> {
    let weights = SUGGESTED_PERCENTS.map(|percent| f64::from(percent) / 100.0);
    weights.into_iter().find(|least| {
        let mut steps = power.steps.to_vec();
        for step in &mut steps {
            step.weight = step.weight.max(*least);
        }
        power.with_steps(&steps).is_enough()
    })
}

fn wait_that_is_enough(power: Power) -> Option<Duration> {
    let waits = SUGGESTED_MINUTES.map(Duration::from_mins);
    waits.into_iter().find(|wait| {
        let mut steps = power.steps.to_vec();
        if let Some(last) = steps.last_mut() {
            last.wait = *wait;
        }
        power.with_steps(&steps).is_enough()
    })
}

fn looks_at(function: &Function) -> Vec<String> {
    let mut failures = vec!["Lambda's errors".to_owned()];
    if function.logs == Some(Logs::Read) {
        failures.push("logged exceptions".to_owned());
    }
    if function.has_url {
        failures.push("its URL's 5xx".to_owned());
    }
    for counter in &function.failures {
        failures.push(counter.metric_name.clone());
    }
    failures
}

impl Reach {
    fn write_catch(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut caught = Vec::new();
        if let Some(rate) = self.error_rate {
            let usual = percent(self.usual_error_rate);
            caught.push(format!("{} of calls failing (now {usual})", percent(rate)));
        }
        if let Some(factor) = self.slowdown {
            caught.push(format!("calls taking {factor:.1} times as long"));
        }
        if caught.is_empty() {
            return Ok(());
        }
        write!(f, " That would catch {}.", caught.join(", or "))
    }

    fn write_remedies(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut remedies = Vec::new();
        if let Some(weight) = self.suggested_weight {
            remedies.push(format!("a weight of at least {:.0}%", weight * 100.0));
        }
        if let Some(wait) = self.suggested_wait {
            remedies.push(format!("a last wait of {} minutes", wait.as_secs() / 60));
        }
        if remedies.is_empty() {
            return f.write_str(
                " It is too few to rely on, and neither more weight nor a longer wait would be enough.",
            );
        }
        let remedies = remedies.join(", or ");
        write!(f, " It is too few to rely on: try {remedies}.")
    }
}

impl Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.has_canary {
            return write!(
                f,
                "{}: it has no canary, and is only watched after landing.",
                self.key
            );
        }
        let calls = count(self.calls, "call");
        write!(f, "{}: the new version can expect about {calls}.", self.key)?;
        self.write_catch(f)?;
        if let Some(forecast) = &self.forecast {
            return write!(f, " {forecast}");
        }
        if !self.enough {
            self.write_remedies(f)?;
        }
        Ok(())
    }
}

impl Prediction {
    /// How long Auto is expected to take over one wave.
    pub fn auto_minutes(&self) -> Option<u32> {
        let forecasts = self.functions.iter().flat_map(|reach| &reach.forecast);
        forecasts.map(|forecast| forecast.minutes).max()
    }
}

impl Display for Prediction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for reach in &self.functions {
            writeln!(f, "{reach}")?;
            write!(f, "  Failures are: {}.", reach.looks_at.join(", "))?;
            for spot in &reach.blind_spots {
                write!(f, " {spot}")?;
            }
            writeln!(f)?;
        }
        if let Some(minutes) = self.auto_minutes() {
            writeln!(
                f,
                "If all is well, Auto lands after about {minutes} minutes."
            )?;
        }
        let in_whole_cents = |dollars: f64| (dollars * 100.0).ceil() / 100.0;
        let usual = in_whole_cents(self.dollars);
        let most = in_whole_cents(self.most_dollars);
        write!(f, "Reading the metrics will cost up to ${usual:.2}")?;
        if self.watch_dollars > 0.0 {
            f.write_str(" with the watch after landing")?;
        }
        if most > usual {
            write!(f, ", or ${most:.2} if the release waits as long as it may")?;
        }
        writeln!(f, ".")
    }
}
