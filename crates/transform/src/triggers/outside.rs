//! The functions that a release or an alias publishes, and that are not the template's own.

use indexmap::IndexSet;
use manifest::{notes, property as key};
use serde_json::Value;

use super::slot;
use crate::expression::{branches, fields, flag, no_value, plain_map, references};
use crate::kinds::{ALIAS, NESTED_STACK, RELEASE};
use crate::properties::{entries, function_named, setting};
use crate::report::Report;
use crate::stack_functions::releases_own_stack;
use crate::template::Template;

/// With one of these, the resource itself says which code it wants.
const CHOOSING: [&str; 5] = [
    "CodeSha256",
    "CreateOnly",
    "FromAlias",
    "FunctionVersion",
    "Version",
];

/// The nested stacks whose outputs name such a function.
pub fn their_stacks(template: &Template, id: &str) -> IndexSet<String> {
    let functions = published(template, id);
    let named = functions.iter().flat_map(references);
    let stacks = named.filter(|name| template.kind(name) == NESTED_STACK);
    stacks.map(str::to_owned).collect()
}

/// Says so where no trigger, the author's or the macro's, follows such a function.
pub fn warn_of_unseen(template: &Template, report: &mut Report) {
    for id in template.ids_of(&[ALIAS, RELEASE]) {
        if has_own_triggers(template.properties(&id)) {
            continue;
        }
        let is_seen = |function: &Value| {
            let mut named = references(function).into_iter();
            named.any(|name| template.kind(name) == NESTED_STACK)
        };
        if !published(template, &id).iter().all(is_seen) {
            let warning = format!(
                "{id} names a function that the macro cannot find in this template, so a change to it starts no \
                 release. Name it by !Ref, or give {id} Triggers that change with it."
            );
            report.warn(&id, warning);
        }
    }
}

/// Each as it is written. Another stack's name stands for its functions.
fn published(template: &Template, id: &str) -> Vec<Value> {
    let properties = template.properties(id);
    let mut functions = Vec::new();
    if chooses_code(properties) {
        return functions;
    }
    if template.kind(id) == ALIAS {
        functions.push(properties[key::FUNCTION_NAME].clone());
    }
    if template.kind(id) == RELEASE {
        let publishing = entries(properties)
            .into_iter()
            .filter(|entry| !chooses_code(entry.settings));
        functions.extend(publishing.map(|entry| entry.function));
        if !releases_own_stack(template, id) {
            functions.push(properties[key::STACK_NAME].clone());
        }
    }
    let names = functions
        .iter()
        .flat_map(|function| branches(function, &[]))
        .map(|(_, name)| name);
    let given = names.filter(|name| !name.is_null() && **name != no_value());
    given
        .filter(|name| function_named(template, name).is_none())
        .cloned()
        .collect()
}

fn chooses_code(settings: &Value) -> bool {
    let is_set = |value: &Value| !value.is_null() && flag(value) != Some(false);
    CHOOSING.iter().any(|key| is_set(setting(settings, key)))
}

fn has_own_triggers(properties: &Value) -> bool {
    let triggers = &properties[key::TRIGGERS];
    if plain_map(triggers).is_none() {
        return !triggers.is_null();
    }
    fields(triggers).any(|(name, _)| name != slot::KEY && name != notes::RUN)
}
