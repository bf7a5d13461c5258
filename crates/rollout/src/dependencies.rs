//! `DependsOn`, between the aliases of one target. No I/O.

use std::collections::HashMap;

use model::{AliasChange, FunctionEntry, Selection};

/// Both are indexes of a target's changes.
pub(crate) struct Dependency {
    pub needed: usize,
    /// One alias that moves and depends on it, directly or through others.
    pub mover: usize,
}

/// Every alias that one which moves depends on.
pub(crate) fn dependencies_of_movers(
    selection: &Selection,
    changes: &[AliasChange],
) -> Vec<Dependency> {
    let mut pending = Vec::new();
    for entry in selection
        .functions
        .iter()
        .filter(|entry| !entry.depends_on.is_empty())
    {
        if let Some(mover) = changes
            .iter()
            .position(|change| is_for(entry, change) && change.moves_traffic())
        {
            pending.extend(entry.depends_on.iter().map(|key| (key, mover)));
        }
    }
    let mut needed_by = HashMap::new();
    let mut found = Vec::new();
    while let Some((key, mover)) = pending.pop() {
        if needed_by.insert(key, mover).is_some() {
            continue;
        }
        // A function of the stack may have no entry, and an excluded one has no change.
        let entry = selection.functions.iter().find(|entry| entry.key == *key);
        let is_needed = |change: &AliasChange| {
            change.key == *key || entry.is_some_and(|entry| is_for(entry, change))
        };
        found.extend(
            changes
                .iter()
                .position(is_needed)
                .map(|needed| Dependency { needed, mover }),
        );
        pending.extend(
            entry
                .iter()
                .flat_map(|entry| &entry.depends_on)
                .map(|key| (key, mover)),
        );
    }
    found
}

/// The alias with this key, and every one that depends on it, directly or through others.
pub(crate) fn with_dependents<'a>(
    selection: &'a Selection,
    changes: &'a [AliasChange],
    key: &'a str,
) -> Vec<&'a AliasChange> {
    let entries = &selection.functions;
    let mut keys = vec![key];
    if let Some(change) = changes.iter().find(|change| change.key == key) {
        let own = entries.iter().filter(|entry| is_for(entry, change));
        keys.extend(own.map(|entry| entry.key.as_str()));
    }
    let is_new_dependent = |entry: &FunctionEntry, keys: &[&str]| {
        let depends = entry
            .depends_on
            .iter()
            .any(|key| keys.contains(&key.as_str()));
        depends && !keys.contains(&entry.key.as_str())
    };
    while let Some(entry) = entries.iter().find(|entry| is_new_dependent(entry, &keys)) {
        keys.push(&entry.key);
    }
    let is_listed = |change: &&AliasChange| {
        let mut own = entries.iter().filter(|entry| is_for(entry, change));
        change.key == key || own.any(|entry| keys.contains(&entry.key.as_str()))
    };
    changes.iter().filter(is_listed).collect()
}

fn is_for(entry: &FunctionEntry, change: &AliasChange) -> bool {
    let names_its_function = entry.function.as_ref().is_some_and(|function| {
        function.name == change.alias.function
            && function.place(&change.alias.place) == change.alias.place
    });
    entry.key == change.key || (names_its_function && entry.settings.alias == change.alias.name)
}
