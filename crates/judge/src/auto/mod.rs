//! `Strategy: Auto`: weights that fit each function's traffic, and a landing as soon as the evidence allows.
//!
//! It only sets the pace. Whether a version is worse is judged as for any other canary.

mod clearance;
mod forecast;
mod ladder;
mod progress;

pub use forecast::Forecast;
pub use ladder::{STEPS, STEPS_TIME, weight_at};
pub use progress::{Move, Progress};
