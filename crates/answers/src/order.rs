//! Lists whose order is noise.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::part::{DEEPEST, Part};

/// Whether the two hold the same items in another order.
pub(crate) fn is_shuffled(first: &[Part<'_>], second: &[Part<'_>]) -> bool {
    if first == second {
        return false;
    }
    let mut first: Vec<_> = first.iter().map(fingerprint).collect();
    let mut second: Vec<_> = second.iter().map(fingerprint).collect();
    if first == second {
        return false;
    }
    first.sort_unstable();
    second.sort_unstable();
    first == second
}

/// Puts each of `items` in the place of its equal in `model`. The rest fill the gaps, and then follow.
pub(crate) fn arranged<'a>(items: Vec<Part<'a>>, model: &[Part<'_>]) -> Vec<Option<Part<'a>>> {
    let mut free_places = HashMap::<u64, Vec<usize>>::new();
    for (place, item) in model.iter().enumerate() {
        free_places
            .entry(fingerprint(item))
            .or_default()
            .push(place);
    }
    let mut arranged = vec![None; model.len()];
    let mut unmatched = Vec::new();
    for item in items {
        match free_places.get_mut(&fingerprint(&item)).and_then(Vec::pop) {
            Some(place) => arranged[place] = Some(item),
            None => unmatched.push(item),
        }
    }
    let mut unmatched = unmatched.into_iter();
    for gap in arranged.iter_mut().filter(|place| place.is_none()) {
        *gap = unmatched.next();
    }
    arranged.extend(unmatched.map(Some));
    arranged
}

/// The same for any order of keys.
fn fingerprint(part: &Part<'_>) -> u64 {
    let mut hasher = DefaultHasher::new();
    hash(part, 0, &mut hasher);
    hasher.finish()
}

fn hash(part: &Part<'_>, depth: usize, hasher: &mut DefaultHasher) {
    let has_members = part.is_map() || part.is_list();
    if !has_members || depth > DEEPEST {
        return part.json().hash(hasher);
    }
    let entries = part.entries();
    let items = part.items();
    (entries.len(), items.len()).hash(hasher);
    for (key, member) in &entries {
        key.hash(hasher);
        hash(member, depth + 1, hasher);
    }
    for item in &items {
        hash(item, depth + 1, hasher);
    }
}
