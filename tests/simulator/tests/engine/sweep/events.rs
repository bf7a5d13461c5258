//! What must hold of a release's events.

use std::collections::BTreeMap;
use std::time::Duration;

use model::{Ending, Happening, State};
use serde_json::{Value, json};
use simulator::aws::{AliasWrite, Routing, World};

use super::run::Run;
use super::trouble::Strike;
use super::verdict::{Verdict, ensure, is_death};

impl Run {
    /// The bus has what the trail says, and the trail says what the aliases went through.
    pub fn announced_what_happened(&self, world: &World) -> Verdict {
        let mut heard = BTreeMap::new();
        for event in world.bus.of(&self.id) {
            let said = json!([event["State"], event["Summary"]]);
            let first = heard
                .entry(
                    event["Sequence"]
                        .as_u64()
                        .ok_or("an event has no Sequence")?,
                )
                .or_insert(said.clone());
            ensure!(
                *first == said,
                "one Sequence announced both {first} and {said}"
            );
        }
        let heard: Vec<_> = heard
            .into_iter()
            .map(|(sequence, said)| (sequence, said[0].clone()))
            .collect();
        let trail = (0..)
            .zip(&self.trail)
            .filter_map(|(at, it)| Some((at, json!(State::of(&it.what)?))));
        let recorded: Vec<(u64, Value)> = trail.collect();
        ensure!(
            heard == recorded,
            "the bus heard {heard:?}, and the trail has {recorded:?}"
        );
        let Some(ending) = self.release.as_ref().and_then(|release| release.ending) else {
            return Ok(());
        };

        let states: Vec<_> = heard
            .iter()
            .filter_map(|(_, state)| state.as_str())
            .collect();
        let count = |wanted: &str| states.iter().filter(|state| **state == wanted).count();
        let endings: usize = ["Released", "RolledBack", "Stuck", "Failed"]
            .map(count)
            .iter()
            .sum();
        let is_whole =
            states.first() == Some(&"Started") && states.last() == Some(&&*format!("{ending:?}"));
        ensure!(is_whole && endings == 1, "the bus heard {states:?}");
        ensure!(
            count("AwaitingApproval") >= self.approvals.len(),
            "a gate was not announced: {states:?}"
        );
        if !self.scenario.request.goes_back() {
            let moved = world
                .alias_writes
                .iter()
                .any(|write| self.has_new_version(write));
            match ending {
                Ending::Released => ensure!(
                    count("Shifted") > 0 && count("Undoing") == 0,
                    "the bus heard {states:?}"
                ),
                _ => ensure!(
                    count("Undoing") == 1 || !moved,
                    "the undo was not announced: {states:?}"
                ),
            }
        }
        let may_wait =
            |strike: &Strike| ["events", "dynamodb", "states"].contains(&strike.victim.service());
        let needed_patrol = world
            .bus
            .events
            .iter()
            .any(|(at, _)| *at >= self.patrolled_at);
        ensure!(
            !needed_patrol || self.met(may_wait) || self.met(is_death),
            "its events waited for the patrol"
        );
        self.shifted_as_announced(world)
    }

    fn shifted_as_announced(&self, world: &World) -> Verdict {
        for event in &self.trail {
            let Happening::Shifted { wave, weight } = &event.what else {
                continue;
            };
            let in_wave = self
                .aliases
                .iter()
                .filter(|alias| self.wave_of(&alias.name.0) + 1 == wave.number);
            for (place, function) in in_wave
                .filter(|alias| self.foreign(alias).is_none())
                .map(|alias| &alias.name)
            {
                let is_full = |after: &Routing| after.version == self.new_version();
                let shifted = world.alias_writes.iter().any(|write| {
                    (&write.place, &*write.function) == (place, *function)
                        && write.at <= World::time_of(event.at)
                        && self.has_new_version(write)
                        && (*weight < 1.0 || write.after.as_ref().is_some_and(is_full))
                });
                ensure!(
                    shifted,
                    "{function} in {place} had not moved when the trail said: {}",
                    event.what
                );
            }
        }
        Ok(())
    }

    fn has_new_version(&self, write: &AliasWrite) -> bool {
        write
            .after
            .as_ref()
            .is_some_and(|after| after.uses(self.new_version()))
    }

    /// `usual` is when the answer comes with no trouble.
    pub fn did_not_wait_for_the_bus(&self, usual: Option<Duration>) -> Verdict {
        let only_the_bus = |strike: &Strike| {
            strike.victim.service() == "events"
                && strike.trouble.fault().is_some()
                && !is_death(strike)
        };
        // The state machine waits for whole seconds.
        if let (true, Some(usual)) = (self.script.strikes.iter().all(only_the_bus), usual) {
            let in_time = self
                .answered_at
                .is_some_and(|at| at <= usual + Duration::from_secs(1));
            ensure!(
                in_time,
                "the bus put the answer off from {usual:?} to {:?}",
                self.answered_at
            );
        }
        Ok(())
    }
}
