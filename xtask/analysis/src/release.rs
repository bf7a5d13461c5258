//! Runs one simulated release as the worker would, with a look at the end of every minute.

use judge::{
    EVEN_WEIGHT, Evidence, Function, LAST_LOOK_DELAY, LONGEST_DOUBT, Latency, Logs, Minute, Remedy,
    Verdict,
};
use rand::rngs::SmallRng;

use crate::baselines::RULES;
use crate::traffic::{Both, Limits, Traffic};

const LATENCY_TOLERANCE: f64 = 1.2;
pub const LAST_LOOK_MINUTES: usize = LAST_LOOK_DELAY.as_secs() as usize / 60;
pub const DOUBT_MINUTES: usize = LONGEST_DOUBT.as_secs() as usize / 60;

/// One partial step.
#[derive(Clone, Copy)]
pub struct Canary {
    pub weight: f64,
    pub minutes: usize,
    pub share: f64,
}

#[derive(Clone, Copy, Default)]
pub struct Outcome {
    /// When the release landed or was undone.
    pub minute: usize,
    pub undone: bool,
    /// The undo named the first function.
    pub named_first: bool,
    pub suspect: bool,
    /// It took the further step at 50%.
    pub evened: bool,
    /// Which of the baselines would have undone it by the last look.
    pub baselines: [bool; 3],
}

pub struct Release<T> {
    pub evidence: Evidence,
    pub traffic: Vec<T>,
    /// What each function did in each minute.
    pub happened: Vec<Vec<Both>>,
    /// What the latest look saw of it.
    seen: Vec<Vec<Both>>,
    /// Each function's weight in each minute.
    weights: Vec<Vec<f64>>,
}

impl Canary {
    pub const TEN_FOR_TEN: Self = Self {
        weight: 0.1,
        minutes: 10,
        share: 1.0,
    };

    /// A tenth of the traffic, with the last look after `minutes`.
    pub fn ending_after(minutes: usize) -> Self {
        Self {
            minutes: minutes - LAST_LOOK_MINUTES,
            ..Self::TEN_FOR_TEN
        }
    }
}

impl<T: Traffic> Release<T> {
    pub fn new(traffic: Vec<T>, share: f64) -> Self {
        let mut functions = Vec::new();
        for (index, own) in traffic.iter().enumerate() {
            let mut function = Function::new(format!("function-{index}"));
            function.learn(own.history(), Some(LATENCY_TOLERANCE));
            if own.reads_logs() {
                function.logs = Some(Logs::Read);
            }
            functions.push(function);
        }
        Self {
            evidence: Evidence::new(functions, share),
            happened: vec![Vec::new(); traffic.len()],
            seen: vec![Vec::new(); traffic.len()],
            weights: vec![Vec::new(); traffic.len()],
            traffic,
        }
    }

    /// Goes on until the release lands or is undone.
    pub fn run(&mut self, canary: Canary, random: &mut SmallRng) -> Outcome {
        let last_look = canary.minutes + LAST_LOOK_MINUTES;
        let mut time_is_up = last_look + DOUBT_MINUTES;
        let mut weight = canary.weight;
        let mut outcome = Outcome::default();
        loop {
            self.pass_minute(weight, random);
            self.look(random);
            outcome.minute += 1;
            if outcome.minute <= last_look {
                self.try_baselines(&mut outcome.baselines);
            }
            if outcome.minute == canary.minutes {
                self.evidence.due_minutes = Some(canary.minutes as u32);
            }
            let judgement = judge::judge(&self.evidence);
            outcome.named_first = judgement.functions[0].verdict == judgement.verdict;
            if judgement.verdict == Verdict::Worse {
                outcome.undone = true;
                break;
            }
            if outcome.minute < last_look {
                continue;
            }
            let Some(doubt) = judgement.doubt() else {
                break;
            };
            match doubt.remedy(outcome.minute < time_is_up) {
                Remedy::Wait => {}
                Remedy::EvenStep => {
                    weight = EVEN_WEIGHT;
                    time_is_up = outcome.minute + DOUBT_MINUTES;
                    outcome.evened = true;
                }
                Remedy::LandAsSuspect => {
                    outcome.suspect = true;
                    break;
                }
                Remedy::Undo => {
                    outcome.undone = true;
                    break;
                }
            }
        }
        // The baselines would have had the rest of the step.
        for _ in outcome.minute..last_look {
            self.pass_minute(weight, random);
            self.look(random);
            self.try_baselines(&mut outcome.baselines);
        }
        outcome
    }

    pub fn pass_minute(&mut self, weight: f64, random: &mut SmallRng) {
        self.pass_minute_at(|_| weight, random);
    }

    /// `weight_of` is given each function's index.
    pub fn pass_minute_at(&mut self, weight_of: impl Fn(usize) -> f64, random: &mut SmallRng) {
        for (index, traffic) in self.traffic.iter_mut().enumerate() {
            let weight = weight_of(index);
            self.weights[index].push(weight);
            let limits = match self.evidence.functions[index].latency {
                Some(Latency::Limits { old, new }) => Limits { old, new },
                _ => Limits::default(),
            };
            let mut both = traffic.minute(weight, &limits, random);
            if limits.new == [0.0; 3] {
                // No durations are asked for.
                for sample in [&mut both.old, &mut both.new] {
                    sample.counts.timed = 0;
                    sample.counts.slow = None;
                }
            }
            self.happened[index].push(both);
        }
    }

    /// The minute that has just ended has no metrics yet, and those of the one before are partial.
    pub fn look(&mut self, random: &mut SmallRng) {
        let ended = self.weights[0].len();
        for (index, function) in self.evidence.functions.iter_mut().enumerate() {
            let happened = &self.happened[index];
            let seen = &mut self.seen[index];
            seen.clone_from(happened);
            seen[ended - 1] = happened[ended - 1].logs_only();
            if ended >= 2 {
                seen[ended - 2] = happened[ended - 2].partial(random);
            }
            // The minute that is under way.
            seen.push(Both::default());
            function.minutes.clear();
            let mut weight_before = 0.0;
            for (minute, both) in seen.iter().enumerate() {
                let weight = self.weights[index][minute.min(ended - 1)];
                function.minutes.push(Minute {
                    weight,
                    least_weight: weight.min(weight_before),
                    old: both.old.counts,
                    new: both.new.counts,
                    total: both.old.counts.calls + both.new.counts.calls,
                    ..Minute::default()
                });
                function.environments = function.environments.max(both.new.environments);
                weight_before = weight;
            }
        }
    }

    fn try_baselines(&self, fired: &mut [bool; 3]) {
        for (fired, rule) in fired.iter_mut().zip(RULES) {
            *fired = *fired || self.seen.iter().any(|minutes| rule(minutes));
        }
    }
}
