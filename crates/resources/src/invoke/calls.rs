//! The calls of one request. Targets may differ: one that joins gets `create`, while the rest get `update`.

use std::collections::BTreeSet;

use manifest::FleetTarget;
use model::{AccountGroup, CallIn, Fleet, Invocation, Members, Origin, Place, Selector, WaveEntry};

#[derive(Default)]
pub(super) struct Calls(Vec<CallIn>);

pub(super) enum Work {
    Nothing,
    /// The front door does it.
    Single(Invocation),
    /// The worker does it.
    Fleet(Invocation),
}

impl Calls {
    pub fn add(&mut self, invocation: Invocation, places: BTreeSet<Place>) {
        if !places.is_empty() {
            self.0.push(CallIn { places, invocation });
        }
    }

    /// `waves` are in the order of the calls. A target that gets none is left out.
    pub fn in_order(mut self, mut waves: Vec<Vec<FleetTarget>>) -> Work {
        let is_called = |place: &Place| self.0.iter().any(|call| call.places.contains(place));
        for wave in &mut waves {
            wave.retain(|target| is_called(&target.place));
        }
        waves.retain(|wave| !wave.is_empty());
        if waves.is_empty() {
            return Work::Nothing;
        }
        // The commonest call needs no list of places.
        self.0.sort_by_key(|call| call.places.len());
        let mut invocation = self.0.pop().expect("a target has a call").invocation;
        if invocation.is_single && self.0.is_empty() {
            return Work::Single(invocation);
        }
        invocation.exceptions = self.0;
        invocation.fleet = Some(fleet_of(waves));
        Work::Fleet(invocation)
    }
}

/// A fleet that names each target by itself.
fn fleet_of(waves: Vec<Vec<FleetTarget>>) -> Fleet {
    let mut fleet = Fleet::default();
    for wave in waves {
        let mut entries = Vec::new();
        for target in wave {
            let Place { account, region } = target.place;
            fleet.accounts.push(AccountGroup {
                origin: Origin::default(),
                members: Members::Account(account.clone()),
                name: None,
                tags: Default::default(),
                regions: [region.clone()].into(),
                parameters: target.parameters,
            });
            entries.push(WaveEntry {
                origin: Origin::default(),
                selector: Selector::Account(account),
                regions: [region].into(),
            });
        }
        fleet.waves.push(entries);
    }
    fleet
}
