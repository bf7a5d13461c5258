//! Runs one simulated release under `Strategy: Auto`, as the worker would.

use std::time::Duration;

use judge::auto::{Move, Progress, STEPS, STEPS_TIME, weight_at};
use judge::{Remedy, Verdict};
use rand::rngs::SmallRng;

use crate::release::{DOUBT_MINUTES, LAST_LOOK_MINUTES, Outcome, Release};
use crate::traffic::Traffic;

const STEPS_MINUTES: usize = STEPS_TIME.as_secs() as usize / 60;
const LAST_LOOK: usize = STEPS_MINUTES + LAST_LOOK_MINUTES;

impl<T: Traffic> Release<T> {
    /// Goes on until the release lands or is undone.
    pub fn run_auto(&mut self, random: &mut SmallRng) -> Outcome {
        let mut first_percents = Vec::new();
        for function in &mut self.evidence.functions {
            function.choose_first_weight();
            first_percents.push(function.first_percent);
        }
        let mut step = 0;
        let mut time_is_up = LAST_LOOK + DOUBT_MINUTES;
        let mut outcome = Outcome::default();
        loop {
            self.pass_minute_at(|index| weight_at(first_percents[index], step), random);
            self.look(random);
            outcome.minute += 1;
            if outcome.minute == STEPS_MINUTES {
                self.evidence.due_minutes = Some(STEPS_MINUTES as u32);
            }
            let judgement = judge::judge(&self.evidence);
            if judgement.verdict == Verdict::Worse {
                outcome.undone = true;
                return outcome;
            }
            let mut progress = Progress::default();
            progress.add(&judgement);
            if outcome.minute < STEPS_MINUTES {
                match progress.next_move(Duration::from_mins(outcome.minute as u64)) {
                    Some(Move::Land) => return outcome,
                    Some(Move::Raise) => step += 1,
                    None => {}
                }
            }
            if outcome.minute < LAST_LOOK {
                continue;
            }
            let has_time = outcome.minute < time_is_up;
            match judgement.doubt().map(|doubt| doubt.remedy(has_time)) {
                Some(Remedy::Wait) => {}
                None if has_time && progress.leans_worse() => {}
                None => return outcome,
                Some(Remedy::EvenStep) => {
                    step = STEPS - 1;
                    time_is_up = outcome.minute + DOUBT_MINUTES;
                }
                Some(Remedy::LandAsSuspect) => {
                    outcome.suspect = true;
                    return outcome;
                }
                Some(Remedy::Undo) => {
                    outcome.undone = true;
                    return outcome;
                }
            }
        }
    }
}
