//! Notices a Region that is down in every account, whose targets would otherwise fill the slots of the healthy ones.

use std::cell::RefCell;
use std::collections::BTreeMap;

use model::Target;

use super::in_order::IN_VAIN;

/// How the targets of each wave and Region have fared in this round. A wave whose accounts are sick says nothing of the next.
#[derive(Default)]
pub(super) struct Regions(RefCell<BTreeMap<(u32, String), Tally>>);

#[derive(Default)]
struct Tally {
    any_went_back: bool,
    in_vain: usize,
}

impl Regions {
    pub fn note(&self, target: &Target, went_back: bool, in_vain: bool) {
        let mut regions = self.0.borrow_mut();
        let tally = regions.entry(group(target)).or_default();
        tally.any_went_back |= went_back;
        tally.in_vain += usize::from(in_vain);
    }

    /// Only beside a Region that works. Otherwise it may as well be the first accounts that are sick.
    pub fn seems_down(&self, target: &Target) -> bool {
        let regions = self.0.borrow();
        let Some(own) = regions.get(&group(target)) else {
            return false;
        };
        let keeps_failing = !own.any_went_back && own.in_vain >= IN_VAIN;
        let mut of_wave = regions.iter().filter(|((wave, _), _)| *wave == target.wave);
        keeps_failing && of_wave.any(|(_, tally)| tally.any_went_back)
    }
}

fn group(target: &Target) -> (u32, String) {
    (target.wave, target.place.region.clone())
}
