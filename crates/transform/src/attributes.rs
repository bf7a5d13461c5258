//! Lists under a release's `Attributes` whatever the template reads from it.

use std::collections::HashMap;

use indexmap::IndexSet;
use manifest::property as key;
use serde_json::Value;

use crate::expression::{call, choice, descendants, each_reference, items, no_value, when};
use crate::properties::{entries, is_fleet, written_key};
use crate::template::Template;
use crate::tokens::RELEASE;

pub fn list_those_read(template: &mut Template) {
    for (id, read) in read_by_release(template) {
        let properties = template.properties(&id);
        let written = written_key(properties, key::ATTRIBUTES)
            .filter(|written| !properties[written].is_null());
        // The default is every function's version.
        if is_fleet(properties)
            || written.is_none() && read.iter().all(|name| name.ends_with(".Version"))
        {
            continue;
        }
        // The backend refuses the attribute of a function that is not there.
        let mut guards = HashMap::new();
        for entry in entries(properties) {
            guards
                .entry(entry.key)
                .and_modify(Vec::clear)
                .or_insert(entry.guards);
        }
        let guarded = |name: String| {
            let guards = guards
                .get(&name.rsplit_once('.').map(|(key, _)| key))
                .map_or(&[][..], Vec::as_slice);
            (when(guards, name.as_str().into(), &no_value()), name)
        };
        let wanted: Vec<_> = read.into_iter().map(guarded).collect();
        let written = written.unwrap_or(key::ATTRIBUTES).to_owned();
        let mut room = 10_000;
        add_missing(
            template
                .properties_mut(&id)
                .entry(written)
                .or_insert(Value::Null),
            &wanted,
            &mut room,
        );
    }
}

/// `room` bounds what is added to a list with very many branches.
fn add_missing(list: &mut Value, wanted: &[(Value, String)], room: &mut usize) {
    if choice(list).is_some() {
        return [1, 2]
            .into_iter()
            .for_each(|side| add_missing(&mut list["Fn::If"][side], wanted, room));
    }
    // Any other computed list cannot be added to.
    if call(list).is_some() || *room < wanted.len() {
        return;
    }
    *room -= wanted.len();
    let listed: IndexSet<_> = descendants(list)
        .into_iter()
        .filter_map(Value::as_str)
        .map(str::trim)
        .collect();
    let missing = wanted
        .iter()
        .filter(|(_, name)| !listed.contains(name.as_str()));
    let missing: Vec<_> = missing.map(|(item, _)| item.clone()).collect();
    if !missing.is_empty() {
        *list = [items(list), &missing].concat().into();
    }
}

fn read_by_release(template: &Template) -> HashMap<String, IndexSet<String>> {
    let mut read = HashMap::<_, IndexSet<_>>::new();
    for section in ["Resources", "Outputs"] {
        each_reference(template.section(section), |id, attribute| {
            if let Some(name) = attribute
                && name
                    .rsplit_once('.')
                    .is_some_and(|(_, end)| key::FUNCTION_ATTRIBUTES.contains(&end))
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
