//! What became of many releases of one case.

use rand::rngs::SmallRng;

use crate::release::{Canary, Outcome, Release};
use crate::report::{Rate, join};
use crate::traffic::Traffic;
use crate::traffic::draw::seeded;

#[derive(Clone, Default)]
pub struct Tally {
    pub undone: Rate,
    pub suspect: Rate,
    pub evened: Rate,
    pub baselines: [Rate; 3],
    outcomes: Vec<Outcome>,
}

impl Tally {
    /// Runs `runs` releases, each of the functions that `traffic` draws. `case` is the seed.
    pub fn of<T: Traffic>(
        case: &str,
        runs: u32,
        canary: Canary,
        mut traffic: impl FnMut(&mut SmallRng) -> Vec<T>,
    ) -> Self {
        let mut random = seeded(case);
        let mut tally = Self::default();
        for _ in 0..runs {
            let mut release = Release::new(traffic(&mut random), canary.share);
            tally.add(release.run(canary, &mut random));
        }
        tally
    }

    pub fn add(&mut self, outcome: Outcome) {
        self.undone.count(outcome.undone);
        self.suspect.count(outcome.suspect);
        self.evened.count(outcome.evened);
        for (rate, fired) in self.baselines.iter_mut().zip(outcome.baselines) {
            rate.count(fired);
        }
        self.outcomes.push(outcome);
    }

    /// The undos that came within `minutes`, and named the first function.
    pub fn caught_within(&self, minutes: usize) -> Rate {
        let mut caught = Rate::default();
        for outcome in &self.outcomes {
            caught.count(outcome.undone && outcome.named_first && outcome.minute <= minutes);
        }
        caught
    }

    pub fn baseline_cells(&self) -> String {
        join(self.baselines, " | ")
    }
}
