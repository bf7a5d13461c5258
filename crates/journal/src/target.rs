//! How a target's item is kept inside DynamoDB's 400 KB.

use model::{AliasChange, Purpose, Target, UndoResult};
use text::cut;

use crate::codec::{Codec, json};

/// Past this, explanations are cut so that the facts fit.
const CROWDED_BYTES: usize = 398_000;
const CUT_TO_BYTES: usize = 40;
/// The most that an alias's facts add to its record after it has been read, or in the record of its rollback.
const GROWTH_PER_ALIAS: usize = 700;

pub(crate) fn codec() -> Codec<Target> {
    Codec {
        encode,
        ..Codec::plain()
    }
    .with_private_part()
}

/// The most that the facts of `target` can come to in bytes, in this release or in its rollback.
pub fn largest_size(target: &Target) -> usize {
    let growth: usize = target.changes.iter().map(growth).sum();
    json(target).len() + growth
}

fn growth(change: &AliasChange) -> usize {
    let states = [&change.tracked.before, &change.tracked.current];
    let found = states.into_iter().flatten().map(|state| &state.description);
    let descriptions = found.chain(&change.settings.description);
    let sizes: Vec<_> = descriptions
        .map(|description| json(description).len())
        .collect();
    let longest = sizes.iter().max().unwrap_or(&0);
    let present: usize = sizes.iter().sum();
    // The longest description may end up in all three places.
    GROWTH_PER_ALIAS + 3 * longest - present
}

fn encode(target: &Target) -> String {
    let whole = json(target);
    if whole.len() <= CROWDED_BYTES {
        return whole;
    }
    let mut shorter = target.clone();
    shorter.changes.iter_mut().for_each(cut_explanations);
    json(&shorter)
}

fn cut_explanations(change: &mut AliasChange) {
    let shorten = |text: &mut String| *text = cut(text, CUT_TO_BYTES);
    if let Some(UndoResult::Refused(reason) | UndoResult::Retrying(reason)) = &mut change.undo {
        shorten(reason);
    }
    change.warning.iter_mut().for_each(shorten);
    change.differences.iter_mut().for_each(shorten);
    if change.purpose == Purpose::Advance {
        return;
    }
    // A way back is never undone, so it can do without the description that it replaces.
    let states = [&mut change.tracked.before, &mut change.tracked.current];
    for state in states.into_iter().flatten() {
        if Some(&state.description) != change.settings.description.as_ref() {
            shorten(&mut state.description);
        }
    }
}
