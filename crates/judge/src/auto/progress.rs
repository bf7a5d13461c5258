//! What a wave does after a look: stay, raise its weights, or land.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ladder::{EARLIEST_LANDING, STEPS, weight_at};
use crate::doubt::Doubt;
use crate::judgement::{Finding, Judgement};
use crate::signals::errors;
use crate::signals::latency::EVEN_WEIGHT;
use crate::words::count;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Move {
    Raise,
    Land,
}

/// Counts of a wave's functions, in all of its targets. It displays as what has been ruled out, in whole sentences.
#[derive(Default)]
pub struct Progress {
    functions: u64,
    cleared: u64,
    /// They have had no call, and none is expected.
    idle: u64,
    leaning: u64,
    /// They are below 50%.
    climbing: u64,
    /// Those of `climbing` that have shown a minute of metrics for each step so far.
    ready_to_climb: u64,
    doubt: Option<Doubt>,
}

impl Progress {
    /// Takes no notice of a target that is not under Auto.
    pub fn add(&mut self, judgement: &Judgement) {
        for finding in &judgement.functions {
            if finding.function.first_percent.is_some() {
                self.add_function(finding);
            }
        }
    }

    fn add_function(&mut self, finding: &Finding) {
        let function = finding.function;
        let has_calls = finding.ledger(errors::NAME).uncompared > 0
            || finding.old.calls_seen() > 0
            || finding.new.calls_seen() > 0;
        self.functions += 1;
        self.cleared += u64::from(finding.is_cleared());
        self.idle += u64::from(function.expects_no_call() && !has_calls);
        self.leaning += u64::from(finding.leans_worse());
        self.doubt = self.doubt.max(finding.doubt);

        let weight = function.minutes.last().map_or(0.0, |minute| minute.weight);
        if weight < EVEN_WEIGHT {
            let is_taken = |step: &u32| weight_at(function.first_percent, *step) <= weight;
            let steps_taken = (0..STEPS).filter(is_taken).count() as u32;
            let seen = finding.ledger(errors::NAME);
            self.climbing += 1;
            self.ready_to_climb += u64::from(seen.new.calls > 0 && seen.minutes >= steps_taken);
        }
    }

    pub fn is_auto(&self) -> bool {
        self.functions > 0
    }

    /// Whether the release should wait at its last look, as it would in doubt.
    pub fn leans_worse(&self) -> bool {
        self.leaning > 0
    }

    /// `elapsed` is the time since the first shift. `None` is to stay.
    pub fn next_move(&self, elapsed: Duration) -> Option<Move> {
        let all_are_cleared = self.cleared + self.idle == self.functions;
        if all_are_cleared && self.doubt.is_none() && elapsed >= EARLIEST_LANDING {
            return Some(Move::Land);
        }
        // More traffic is what settles a slowdown that thin traffic may explain.
        let is_held_back = self.leans_worse() || self.doubt > Some(Doubt::ThinTraffic);
        // One function whose callers have stopped must not keep the others from their evidence.
        let most_are_ready = self.ready_to_climb > 0 && self.ready_to_climb * 2 >= self.climbing;
        if most_are_ready && !is_held_back {
            return Some(Move::Raise);
        }
        None
    }
}

impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "One more failure in 100 is ruled out for {} of {}.",
            self.cleared,
            count(self.functions, "function")
        )?;
        if self.leans_worse() {
            let functions = count(self.leaning, "function");
            write!(
                f,
                " The failures of {functions} lean against the new version."
            )?;
        }
        Ok(())
    }
}
