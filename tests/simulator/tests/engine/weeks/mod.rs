//! Random weeks of a team's work, with an oracle that knows nothing of the engine.
//!
//! `team` does things through the product's front doors, and `oracle` watches what Lambda serves. `WEEKS_SEED` draws
//! other weeks, and `WEEKS` sets their number.

mod deployments;
mod oracle;
mod team;

use std::collections::BTreeSet;

use simulator::simulate;

use crate::support::setting;
use team::Team;

const WEEKS: u64 = 6;
const DEEDS_IN_A_WEEK: usize = 40;

/// What the weeks must come to between them, or else the oracle has had nothing to judge.
const SIGHTS: [&str; 8] = [
    "a rollback of a release that had landed",
    "a rollback in mid-canary",
    "a release that left a held function out",
    "a release that a hold refused",
    "releases that ran at once",
    "a stack's rollback",
    "an alias that was created and came into use",
    "a split",
];

#[test]
fn in_any_week_rejected_code_stays_out_and_success_is_true() {
    let first_seed = setting("WEEKS_SEED", 1);
    let weeks = setting("WEEKS", WEEKS);
    let mut seen = BTreeSet::new();
    for seed in first_seed..first_seed + weeks {
        seen.extend(play_week(seed));
    }
    if weeks >= WEEKS {
        assert_eq!(seen, BTreeSet::from(SIGHTS));
    }
}

fn play_week(seed: u64) -> BTreeSet<&'static str> {
    simulate(async |backend| {
        let mut team = Team::new(backend, seed).await;
        for _ in 0..DEEDS_IN_A_WEEK {
            team.do_something().await;
        }
        team.go_home().await;
        team.seen
    })
}
