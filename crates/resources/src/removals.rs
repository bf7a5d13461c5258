//! A manifest leaves alone what it does not mention, but a property that is taken out of a template must go.

use std::collections::HashMap;

use custom_resource::Request;
use manifest::{Document, Error};
use model::{AliasSettings, FunctionEntry, Manifest, Place};

/// What makes an entry the same in the old properties and the new.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Named {
        function: String,
        place: Place,
        alias: String,
    },
    InStack {
        key: String,
        alias: String,
    },
}

/// Reads a request's properties. For each alias that an Update keeps, what only the old ones set is cleared.
pub(crate) fn read_with_removals(
    request: &Request,
    home: &Place,
    read: fn(&Document) -> Result<Manifest, Error>,
) -> Result<Manifest, Error> {
    let mut manifest = read(&Document::from_properties(&request.properties))?;
    let Some(old_properties) = request.old_properties() else {
        return Ok(manifest);
    };
    let Ok(Manifest { selection: old, .. }) = read(&Document::deployed(old_properties)) else {
        return Ok(manifest);
    };
    let old_settings: HashMap<_, _> = old
        .functions
        .iter()
        .map(|entry| (identity(entry, home), &entry.settings))
        .collect();
    for entry in &mut manifest.selection.functions {
        if let Some(old) = old_settings.get(&identity(entry, home)) {
            clear_dropped(&mut entry.settings, old);
        }
    }
    if let Some(new) = &mut manifest.selection.stack
        && let Some(old) = &old.stack
        && new.name == old.name
        && new.settings.alias == old.settings.alias
    {
        clear_dropped(&mut new.settings, &old.settings);
    }
    Ok(manifest)
}

fn identity(entry: &FunctionEntry, home: &Place) -> Identity {
    let alias = entry.settings.alias.clone();
    match &entry.function {
        Some(function) => Identity::Named {
            function: function.name.clone(),
            place: function.place(home),
            alias,
        },
        None => Identity::InStack {
            key: entry.key.clone(),
            alias,
        },
    }
}

fn clear_dropped(new: &mut AliasSettings, old: &AliasSettings) {
    if old.description.is_some() {
        new.description.get_or_insert_default();
    }
    if old.provisioned_concurrency.is_some() {
        new.provisioned_concurrency.get_or_insert(0);
    }
}
