//! What can be told of a resource's properties while they are still unresolved.

use indexmap::IndexSet;
use manifest::{Exclusion, notes, property as key};
use serde_json::{Map, Value, json};

use crate::expression::{
    Guard, branches, bytes, descendants, fields, items, plain_map, references,
};
use crate::kinds::FUNCTION;
use crate::qualify::unqualified_functions;
use crate::template::Template;
use crate::{Refusal, kinds};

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
    for id in template.ids_of(&kinds::OURS) {
        let properties = template.properties_mut(&id);
        for usual in RESPELLED {
            if properties.contains_key(usual) {
                continue;
            }
            let written = properties.keys().find(|key| key::same_key(key, usual));
            if let Some(written) = written.cloned()
                && let Some(value) = properties.shift_remove(&written)
            {
                properties.insert(usual.to_owned(), value);
            }
        }
    }
}

/// A key of an entry or a hook, in any letter case; null if it is absent.
pub fn setting<'a>(settings: &'a Value, key: &str) -> &'a Value {
    written_key(settings, key).map_or(&Value::Null, |written| &settings[written])
}

/// How the author spelled `key`.
pub fn written_key<'a>(settings: &'a Value, key: &str) -> Option<&'a str> {
    settings
        .as_object()?
        .keys()
        .map(String::as_str)
        .find(|written| key::same_key(written, key))
}

/// The macro multiplies these by their conditions and callers. No real template comes near either limit.
pub fn check_sizes(template: &Template) -> Result<(), Refusal> {
    const VALUES: usize = 20_000;
    const ALIAS_BYTES: usize = 2_000;
    for id in template.ids_of(&kinds::OURS) {
        let properties = template.properties(&id);
        let read = [
            key::FUNCTIONS,
            key::FUNCTION_NAME,
            key::BEFORE_TRAFFIC,
            key::AFTER_TRAFFIC,
            key::EXCLUDE,
        ];
        let holders = read
            .into_iter()
            .flat_map(|key| descendants(&properties[key]))
            .collect::<Vec<_>>();
        if holders.len() > VALUES {
            return Err(format!(
                "{id}: its functions and hooks are over the limit of {VALUES} values: split it"
            ));
        }
        let mut aliases = vec![setting(properties, key::ALIAS), &properties[key::NAME]];
        aliases.extend(
            holders
                .into_iter()
                .map(|holder| setting(holder, key::ALIAS)),
        );
        if aliases
            .iter()
            .any(|alias| bytes(alias, ALIAS_BYTES) > ALIAS_BYTES)
        {
            return Err(format!(
                "{id}: an alias's expression is over the limit of {ALIAS_BYTES} bytes: use a parameter"
            ));
        }
    }
    Ok(())
}

/// Sets one of the lists that the macro leaves for the backend. An empty one leaves no trace.
pub fn note(template: &mut Template, id: &str, name: &str, list: Vec<String>) {
    let properties = template.properties_mut(id);
    let mut all = properties
        .get(notes::KEY)
        .and_then(Value::as_object)
        .cloned()
        .unwrap_or_default();
    set_or_remove(&mut all, name, list.into());
    set_or_remove(properties, notes::KEY, all.into());
}

/// An empty list or map takes the key away.
pub fn set_or_remove(map: &mut Map<String, Value>, key: &str, value: Value) {
    if value == json!([]) || value == json!({}) {
        map.shift_remove(key);
    } else {
        map.insert(key.to_owned(), value);
    }
}

/// The template's functions that one of our resources refers to, outside its triggers and its token.
pub fn referenced_functions(template: &Template, id: &str) -> IndexSet<String> {
    fields(template.properties(id))
        .filter(|(key, _)| !matches!(key.as_str(), key::TRIGGERS | key::SERVICE_TOKEN))
        .flat_map(|(_, value)| references(value))
        .filter(|name| template.kind(name) == FUNCTION)
        .map(str::to_owned)
        .collect()
}

/// One function of a release.
pub struct Entry<'a> {
    /// `None` in a plain list.
    pub key: Option<&'a str>,
    /// Null if the entry only overrides the settings of a stack's function.
    pub function: Value,
    pub alias: &'a Value,
    /// The whole entry, as it is written.
    pub settings: &'a Value,
    pub guards: Vec<Guard>,
}

/// The entries of a release's `Functions`, once for each way that its conditions can go.
pub fn entries(properties: &Value) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    for (guards, functions) in branches(&properties[key::FUNCTIONS], &[]) {
        let keyed: Vec<_> = match plain_map(functions) {
            Some(map) => map
                .iter()
                .map(|(key, entry)| (Some(key.as_str()), entry))
                .collect(),
            None => items(functions).iter().map(|entry| (None, entry)).collect(),
        };
        for (key, entry) in keyed {
            for (guards, entry) in branches(entry, &guards) {
                let function = match function_of(entry) {
                    Value::Null if properties[key::STACK_NAME].is_null() => key.into(),
                    function => function.clone(),
                };
                entries.push(Entry {
                    key,
                    function,
                    alias: setting(entry, key::ALIAS),
                    settings: entry,
                    guards,
                });
            }
        }
    }
    entries
}

/// An entry is a function's name, or settings that may hold one.
pub fn function_of(entry: &Value) -> &Value {
    if plain_map(entry).is_some() {
        setting(entry, key::FUNCTION_NAME)
    } else {
        entry
    }
}

/// The logical id of the function that `name` means: by reference, or by repeating its `FunctionName`.
pub fn function_named(template: &Template, name: &Value) -> Option<String> {
    unqualified_functions(template, name)
        .pop()
        .or_else(|| template.function_called(name).cloned())
}

/// A fleet's functions live in its targets, whatever this template holds.
pub fn is_fleet(properties: &Value) -> bool {
    key::FLEET.iter().any(|key| properties.get(key).is_some())
}

/// The keys and patterns under `Exclude`.
pub struct Exclusions(pub Vec<(String, Exclusion)>);

impl Exclusions {
    pub fn of(template: &Template, id: &str) -> Result<Self, Refusal> {
        let mut all = Vec::new();
        for item in items(&template.properties(id)[key::EXCLUDE]) {
            let Some(written) = item.as_str() else {
                return Err(format!(
                    "{id}: write the keys under Exclude as plain text, so that the macro can read them"
                ));
            };
            all.push((written.to_owned(), Exclusion::new(written)));
        }
        Ok(Self(all))
    }

    pub fn covers(&self, key: &str) -> bool {
        self.0.iter().any(|(_, exclusion)| exclusion.covers(key))
    }
}
