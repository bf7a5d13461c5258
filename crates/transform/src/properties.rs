//! What can be told of a resource's properties while they are still unresolved.

use manifest::property as key;
use serde_json::Value;

use crate::expression::{Guard, branches, items, plain_map};
use crate::routing::unqualified_functions;
use crate::template::{FUNCTION, Template};
use crate::{Refusal, tokens};

/// Respelling a key updates its resource, so this list must not grow: read any other key through [`setting`].
const RESPELLED: [&str; 15] = [
    key::ACCOUNTS,
    key::ADOPT,
    key::AFTER_TRAFFIC,
    key::ALIAS,
    key::BEFORE_TRAFFIC,
    key::CREATE_ONLY,
    key::EXCLUDE,
    key::FUNCTION_NAME,
    key::FUNCTIONS,
    key::NAME,
    key::ROUTE_EVENTS,
    key::STACK_NAME,
    key::TARGETS,
    key::TRIGGERS,
    key::WAVES,
];

/// Gives those properties their usual spelling.
pub fn respell(template: &mut Template) {
    for id in template.ids_of(&tokens::types()) {
        let properties = template.properties_mut(&id);
        for usual in RESPELLED {
            let other = properties.keys().find(|key| key::same_key(key, usual)).cloned();
            if !properties.contains_key(usual)
                && let Some(value) = other.and_then(|key| properties.shift_remove(&key))
            {
                properties.insert(usual.to_owned(), value);
            }
        }
    }
}

/// A key of an entry or a hook, in any letter case; null if it is absent.
pub fn setting<'a>(settings: &'a Value, key: &str) -> &'a Value {
    let found = settings.as_object().into_iter().flatten().find(|(other, _)| key::same_key(other, key));
    found.map_or(&Value::Null, |(_, value)| value)
}

/// One function of a release.
pub struct Entry<'a> {
    /// `None` in a plain list.
    pub key: Option<&'a str>,
    /// Null if the entry only overrides the settings of a stack's function.
    pub function: Value,
    pub alias: &'a Value,
    pub guards: Vec<Guard>,
}

/// The entries of a release's `Functions`, once for each way that its conditions can go.
pub fn entries(properties: &Value) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for (guards, functions) in branches(&properties[key::FUNCTIONS], &[]) {
        let keyed: Vec<_> = match plain_map(functions) {
            Some(map) => map.iter().map(|(key, entry)| (Some(key.as_str()), entry)).collect(),
            None => items(functions).iter().map(|entry| (None, entry)).collect(),
        };
        for (key, entry) in keyed {
            for (guards, entry) in branches(entry, &guards) {
                let function = match function_of(entry) {
                    Value::Null if properties[key::STACK_NAME].is_null() => key.into(),
                    function => function.clone(),
                };
                entries.push(Entry { key, function, alias: setting(entry, key::ALIAS), guards });
            }
        }
    }
    entries
}

/// An entry is a function's name, or settings that may hold one.
pub fn function_of(entry: &Value) -> &Value {
    if plain_map(entry).is_some() { setting(entry, key::FUNCTION_NAME) } else { entry }
}

/// The logical id of the function that `name` means: by reference, or by repeating its `FunctionName`.
pub fn function_named(template: &Template, name: &Value) -> Option<String> {
    unqualified_functions(template, name).pop().or_else(|| {
        let same_name =
            |id: &&String| template.kind(id) == FUNCTION && template.properties(id)["FunctionName"] == *name;
        template.resources().map(|(id, _)| id).find(same_name).filter(|_| !name.is_null()).cloned()
    })
}

/// A fleet's functions live in its targets, whatever this template holds.
pub fn is_fleet(properties: &Value) -> bool {
    key::FLEET.iter().any(|key| properties.get(key).is_some())
}

/// The keys under `Exclude`.
pub fn excluded(template: &Template, id: &str) -> Result<Vec<String>, Refusal> {
    items(&template.properties(id)[key::EXCLUDE])
        .iter()
        .map(|key| key.as_str().map(str::to_owned))
        .collect::<Option<_>>()
        .ok_or_else(|| format!("{id}: write the keys under Exclude as plain text, so that the macro can read them"))
}
