//! Turns `StackName: !Ref AWS::StackName` into references, so that the release waits for the stack's functions.

use std::collections::HashSet;

use indexmap::IndexSet;
use manifest::{notes, property as key};
use serde_json::{Map, Value, json};

use crate::dependencies::Dependencies;
use crate::expression::{bytes, choice, items, no_value, plain_map, when};
use crate::kinds::{FUNCTION, NESTED_STACK, RELEASE};
use crate::properties::{
    Exclusions, entries, function_named, function_of, is_fleet, note, set_or_remove,
};
use crate::template::Template;
use crate::{Refusal, helpers, limits};

pub fn expand(template: &mut Template, dependencies: &mut Dependencies) -> Result<(), Refusal> {
    let helpers = helpers::unused(template);
    let mut written = 0;
    for id in template.ids_of(&[RELEASE]) {
        if releases_own_stack(template, &id) {
            expand_release(template, dependencies, &helpers, &id)?;
            written += bytes(template.properties(&id), limits::BYTES);
            if written > limits::BYTES {
                return Err(limits::too_large());
            }
        }
        note_if_it_may_be_empty(template, &id);
    }
    Ok(())
}

/// The nested stacks whose functions the release includes: those that do not wait for it.
pub fn nested_stacks(template: &Template, dependencies: &Dependencies, id: &str) -> Vec<String> {
    if !releases_own_stack(template, id) {
        return Vec::new();
    }
    let mut stacks = template.ids_of(&[NESTED_STACK]);
    stacks.retain(|stack| !dependencies.waits(stack, id));
    stacks
}

/// A release without functions is a mistake, unless conditions have taken them all away.
fn note_if_it_may_be_empty(template: &mut Template, id: &str) {
    let properties = template.properties(id);
    let entries = entries(properties);
    let all_are_conditional = entries.iter().all(|entry| !entry.guards.is_empty());
    if properties[key::STACK_NAME].is_null() && all_are_conditional {
        let guards = entries.into_iter().flat_map(|entry| entry.guards);
        let conditions: IndexSet<_> = guards.map(|(name, _)| name).collect();
        note(template, id, notes::CONDITIONS, Vec::from_iter(conditions));
    }
}

pub fn releases_own_stack(template: &Template, id: &str) -> bool {
    let properties = template.properties(id);
    let own_names = [
        json!({"Ref": "AWS::StackName"}),
        json!({"Ref": "AWS::StackId"}),
        json!({"Fn::Sub": "${AWS::StackName}"}),
        json!({"Fn::Sub": "${AWS::StackId}"}),
    ];
    !is_fleet(properties) && own_names.contains(&properties[key::STACK_NAME])
}

fn expand_release(
    template: &mut Template,
    dependencies: &mut Dependencies,
    helpers: &HashSet<String>,
    id: &str,
) -> Result<(), Refusal> {
    let written = &template.properties(id)[key::FUNCTIONS];
    let mut functions = keyed(template, written).ok_or_else(|| {
        format!(
            "{id}: beside StackName, write Functions as a map from a key to a function, so that the macro can add to it"
        )
    })?;
    let listed: HashSet<_> = entries(template.properties(id))
        .iter()
        .filter_map(|entry| function_named(template, &entry.function))
        .collect();
    let exclusions = Exclusions::of(template, id)?;
    let nested = nested_stacks(template, dependencies, id);

    let mut dropped = Vec::new();
    let mut unasked = Vec::new();
    for function in template.ids_of(&[FUNCTION]) {
        if exclusions.covers(&function) && nested.is_empty() {
            functions.shift_remove(&function);
            dropped.push(function);
        } else if exclusions.covers(&function) {
            // The stack may not have the function when the release runs; an entry makes its key known.
            functions.insert(function, json!({}));
        } else if !listed.contains(&function) {
            if dependencies.waits(&function, id) {
                return Err(format!(
                    "{id} cannot release {function}, which depends on {id}: add {function} to Exclude"
                ));
            }
            dependencies.add(id, &function);
            if helpers.contains(&function) && !functions.contains_key(&function) {
                unasked.push(function.clone());
            }
            let entry = with_function(functions.get(&function).unwrap_or(&Value::Null), &function);
            let guard = template.guard_from(id, &function);
            functions.insert(function, when(guard.as_slice(), entry, &no_value()));
        }
    }
    // Without StackName, the backend would report as unknown what excludes only functions that are dropped here.
    let mut excluded = Vec::new();
    for (written, exclusion) in exclusions.0 {
        let covers_a_kept_one = functions.keys().any(|key| exclusion.covers(key));
        let covers_a_dropped_one = dropped.iter().any(|key| exclusion.covers(key));
        if covers_a_kept_one || !covers_a_dropped_one {
            excluded.push(written);
        }
    }
    if !unasked.is_empty() {
        note(template, id, notes::HELPERS, unasked);
    }
    if functions.is_empty() && nested.is_empty() {
        return Err(format!(
            "{id}: StackName names this stack, which has no function left to release"
        ));
    }

    let properties = template.properties_mut(id);
    set_or_remove(properties, key::FUNCTIONS, functions.into());
    set_or_remove(properties, key::EXCLUDE, excluded.into());
    // Only the backend can see inside a nested stack.
    if nested.is_empty() {
        properties.shift_remove(key::STACK_NAME);
    }
    for stack in &nested {
        dependencies.order(template, id, stack);
    }
    Ok(())
}

/// `Functions` as a map, if every item of a list has a key that can be told from the template.
fn keyed(template: &Template, functions: &Value) -> Option<Map<String, Value>> {
    if let Some(map) = plain_map(functions) {
        return Some(map.clone());
    }
    let mut map = Map::new();
    for item in items(functions) {
        if choice(item).is_some() {
            return None;
        }
        let key = match function_of(item).as_str() {
            Some(name) => name.rsplit(':').next()?.to_owned(),
            None => function_named(template, function_of(item))?,
        };
        map.insert(key, item.clone());
    }
    Some(map)
}

/// The user's entry for a stack function's key, naming that function unless it names another.
fn with_function(entry: &Value, function: &str) -> Value {
    let reference = json!({"Ref": function});
    if let Some((condition, yes, no)) = choice(entry) {
        json!({"Fn::If": [condition, with_function(yes, function), with_function(no, function)]})
    } else if let Some(settings) = plain_map(entry)
        && function_of(entry).is_null()
    {
        let mut settings = settings.clone();
        settings.insert(key::FUNCTION_NAME.into(), reference);
        settings.into()
    } else if entry.is_null() || *entry == no_value() {
        reference
    } else {
        entry.clone()
    }
}
