//! What Auto will do with a healthy version, if the last hour's traffic goes on.

use std::fmt::{self, Display};

use super::clearance::calls_to_clear;
use super::ladder::{EARLIEST_LANDING, STEPS_TIME, weight_at};
use crate::evidence::Function;
use crate::timing::LAST_LOOK_DELAY;

/// A minute's metrics are whole this many minutes after it began.
const LAG_MINUTES: u32 = LAST_LOOK_DELAY.as_secs() as u32 / 60;
const FIRST_MINUTE: u32 = EARLIEST_LANDING.as_secs() as u32 / 60;
const LAST_MINUTE: u32 = STEPS_TIME.as_secs() as u32 / 60 + LAG_MINUTES;

/// Displays as a sentence.
#[derive(Debug)]
pub struct Forecast {
    /// The new version's weight in each minute that is judged.
    pub weights: Vec<f64>,
    /// From when the release may land, as far as this function goes.
    pub minutes: u32,
    pub is_cleared: bool,
}

impl Forecast {
    /// `None` unless the function is under Auto.
    pub(crate) fn of(function: &Function, error_rate: f64) -> Option<Self> {
        let first_percent = Some(function.first_percent?);
        let needed =
            calls_to_clear(error_rate, function.error_tolerance).max(function.minimum_calls as f64);
        let mut forecast = Self {
            weights: Vec::new(),
            minutes: LAG_MINUTES,
            is_cleared: false,
        };
        let mut calls = 0.0;
        while forecast.minutes < LAST_MINUTE {
            // The first raise has to wait for the first minute's metrics.
            let step = (forecast.weights.len() as u32).saturating_sub(LAG_MINUTES - 1);
            let weight = weight_at(first_percent, step);
            calls += weight * function.usual_calls_a_minute();
            forecast.weights.push(weight);
            forecast.minutes += 1;
            forecast.is_cleared = calls >= needed;
            let is_awaited = !forecast.is_cleared && !function.expects_no_call();
            if forecast.minutes >= FIRST_MINUTE && !is_awaited {
                break;
            }
        }
        Some(forecast)
    }

    /// Each weight once, in order.
    pub fn steps(&self) -> Vec<f64> {
        let mut steps = self.weights.clone();
        steps.dedup();
        steps
    }
}

impl Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = |weight: &f64| format!("{:.0}%", weight * 100.0);
        let steps: Vec<_> = self.steps().iter().map(percent).collect();
        write!(f, "Auto gives it {}", steps.join(", then "))?;
        if self.is_cleared {
            write!(f, ", and expects to clear it in {} minutes.", self.minutes)
        } else if self.minutes < LAST_MINUTE {
            f.write_str(", and does not wait for it unless a call comes.")
        } else {
            write!(
                f,
                ". That will not clear it, so the release takes its full {LAST_MINUTE} minutes."
            )
        }
    }
}
