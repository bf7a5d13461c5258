//! A manifest leaves alone what it does not mention, but a property that is taken out of a template must go.

use std::collections::HashMap;

use custom_resource::{Change, Request};
use manifest::{Document, Error};
use model::{AliasSettings, FunctionEntry, Manifest, Place};

/// Reads a request's properties. For each alias that an Update keeps, what only the old ones set is cleared.
pub(crate) fn read_with_removals(
    request: &Request,
    home: &Place,
    read: fn(&Document) -> Result<Manifest, Error>,
) -> Result<Manifest, Error> {
    let mut manifest = read(&Document::from_properties(&request.properties))?;
    let Change::Update { old_properties, .. } = &request.change else {
        return Ok(manifest);
    };
    let Ok(Manifest { selection: old, .. }) = read(&Document::from_properties(old_properties))
    else {
        return Ok(manifest);
    };
    let identity = |entry: &FunctionEntry| {
        let function = entry
            .function
            .as_ref()
            .map(|function| (function.name.clone(), function.place(home)));
        (
            function.ok_or_else(|| entry.key.clone()),
            entry.settings.alias.clone(),
        )
    };
    let old_settings: HashMap<_, _> = old
        .functions
        .iter()
        .map(|it| (identity(it), &it.settings))
        .collect();
    for entry in &mut manifest.selection.functions {
        if let Some(old) = old_settings.get(&identity(entry)) {
            clear_dropped(&mut entry.settings, old);
        }
    }
    if let (Some(new), Some(old)) = (&mut manifest.selection.stack, &old.stack)
        && (&new.name, &new.settings.alias) == (&old.name, &old.settings.alias)
    {
        clear_dropped(&mut new.settings, &old.settings);
    }
    Ok(manifest)
}

fn clear_dropped(new: &mut AliasSettings, old: &AliasSettings) {
    if old.description.is_some() {
        new.description.get_or_insert_default();
    }
    if old.provisioned_concurrency.is_some() {
        new.provisioned_concurrency.get_or_insert(0);
    }
}
