//! Lists under a release's `Attributes` whatever the template reads from it.

use std::collections::HashMap;

use indexmap::IndexSet;
use manifest::property as key;
use serde_json::Value;

use crate::expression::{call, each_reference, items, no_value, sides_mut, texts, when};
use crate::kinds::RELEASE;
use crate::properties::{entries, is_fleet, written_key};
use crate::template::Template;

/// Bounds what is added to a list with very many branches.
const MOST_ADDED: usize = 10_000;

/// An attribute's name, and the item of `Attributes` that asks for it.
struct Wanted {
    name: String,
    item: Value,
}

pub fn list_those_read(template: &mut Template) {
    for (id, read) in read_by_release(template) {
        let properties = template.properties(&id);
        let written = written_key(properties, key::ATTRIBUTES)
            .filter(|written| !properties[written].is_null());
        // The default is every function's version.
        let default_will_do =
            written.is_none() && read.iter().all(|name| name.ends_with(".Version"));
        if is_fleet(properties) || default_will_do {
            continue;
        }
        let wanted = guarded(properties, read);
        let written = written.unwrap_or(key::ATTRIBUTES).to_owned();
        let list = template
            .properties_mut(&id)
            .entry(written)
            .or_insert(Value::Null);
        let mut room = MOST_ADDED;
        add_missing(list, &wanted, &mut room);
    }
}

/// The backend refuses the attribute of a function that is not there, so each is asked for under its conditions.
fn guarded(properties: &Value, names: IndexSet<String>) -> Vec<Wanted> {
    let mut guards_by_key = HashMap::new();
    for entry in entries(properties) {
        guards_by_key
            .entry(entry.key)
            .and_modify(Vec::clear)
            .or_insert(entry.guards);
    }
    let mut wanted = Vec::new();
    for name in names {
        let key = name.rsplit_once('.').map(|(key, _)| key);
        let guards = guards_by_key.get(&key).cloned().unwrap_or_default();
        let item = when(&guards, name.as_str().into(), &no_value());
        wanted.push(Wanted { name, item });
    }
    wanted
}

fn add_missing(list: &mut Value, wanted: &[Wanted], room: &mut usize) {
    if let Some(sides) = sides_mut(list) {
        for side in sides {
            add_missing(side, wanted, room);
        }
        return;
    }
    // Any other computed list cannot be added to.
    if call(list).is_some() || *room < wanted.len() {
        return;
    }
    *room -= wanted.len();
    let listed: IndexSet<_> = texts(list).map(str::trim).collect();
    let missing: Vec<_> = wanted
        .iter()
        .filter(|attribute| !listed.contains(attribute.name.as_str()))
        .map(|attribute| attribute.item.clone())
        .collect();
    if !missing.is_empty() {
        *list = [items(list), &missing].concat().into();
    }
}

fn read_by_release(template: &Template) -> HashMap<String, IndexSet<String>> {
    let mut read = HashMap::<_, IndexSet<_>>::new();
    for section in ["Resources", "Outputs"] {
        each_reference(template.section(section), |id, attribute| {
            if let Some(name) = attribute
                && let Some((_, end)) = name.rsplit_once('.')
                && key::FUNCTION_ATTRIBUTES.contains(&end)
                && template.kind(id) == RELEASE
            {
                read.entry(id.to_owned())
                    .or_default()
                    .insert(name.to_owned());
            }
        });
    }
    read
}
