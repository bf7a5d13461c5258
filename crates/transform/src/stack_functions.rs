//! Turns `StackName: !Ref AWS::StackName` into references, so that the release waits for the stack's functions.

use std::collections::HashSet;

use indexmap::IndexSet;
use manifest::{Exclusion, notes, property as key};
use serde_json::{Map, Value, json};

use crate::dependencies::Dependencies;
use crate::expression::{bytes, choice, items, no_value, plain_map, when};
use crate::properties::{Exclusions, entries, function_named, function_of, is_fleet, note};
use crate::template::{FUNCTION, Template};
use crate::tokens::RELEASE;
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
    let mut stacks = template.ids_of(&["AWS::CloudFormation::Stack"]);
    stacks.retain(|stack| !dependencies.waits(stack, id));
    stacks
}

/// A release without functions is a mistake, unless conditions have taken them all away.
fn note_if_it_may_be_empty(template: &mut Template, id: &str) {
    let properties = template.properties(id);
    let entries = entries(properties);
    if properties[key::STACK_NAME].is_null() && entries.iter().all(|entry| !entry.guards.is_empty())
    {
        let conditions: IndexSet<_> = entries
            .into_iter()
            .flat_map(|it| it.guards)
            .map(|(name, _)| name)
            .collect();
        note(
            template,
            id,
            notes::CONDITIONS,
            conditions.into_iter().collect(),
        );
    }
}

fn releases_own_stack(template: &Template, id: &str) -> bool {
    let properties = template.properties(id);
    let names = |pseudo: &str| {
        [
            json!({"Ref": pseudo}),
            json!({"Fn::Sub": format!("${{{pseudo}}}")}),
        ]
    };
    !is_fleet(properties)
        && ["AWS::StackName", "AWS::StackId"]
            .into_iter()
            .flat_map(names)
            .any(|name| properties[key::STACK_NAME] == name)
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

    let (mut dropped, mut unasked) = (Vec::new(), Vec::new());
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
            let entry = when(
                template.guard_from(id, &function).as_slice(),
                entry,
                &no_value(),
            );
            functions.insert(function, entry);
        }
    }
    // Without StackName, the backend would report as unknown what excludes only functions that are dropped here.
    let is_needed = |it: &Exclusion| {
        functions.keys().any(|key| it.covers(key)) || !dropped.iter().any(|key| it.covers(key))
    };
    let excluded: Vec<_> = exclusions
        .0
        .into_iter()
        .filter(|(_, it)| is_needed(it))
        .map(|(key, _)| key)
        .collect();
    if !unasked.is_empty() {
        note(template, id, notes::HELPERS, unasked);
    }
    if functions.is_empty() && nested.is_empty() {
        return Err(format!(
            "{id}: StackName names this stack, which has no function left to release"
        ));
    }

    let properties = template.properties_mut(id);
    match functions.is_empty() {
        true => properties.shift_remove(key::FUNCTIONS),
        false => properties.insert(key::FUNCTIONS.into(), functions.into()),
    };
    match excluded.is_empty() {
        true => properties.shift_remove(key::EXCLUDE),
        false => properties.insert(key::EXCLUDE.into(), excluded.into()),
    };
    // Only the backend can see inside a nested stack.
    if nested.is_empty() {
        properties.shift_remove(key::STACK_NAME);
    }
    nested
        .iter()
        .for_each(|stack| _ = dependencies.order(template, id, stack));
    Ok(())
}

/// `Functions` as a map, if every item of a list has a key that can be told from the template.
fn keyed(template: &Template, functions: &Value) -> Option<Map<String, Value>> {
    let keyed_item = |item: &Value| {
        let key = match function_of(item).as_str() {
            Some(name) => name.rsplit(':').next()?.to_owned(),
            None => {
                function_named(template, function_of(item)).filter(|_| choice(item).is_none())?
            }
        };
        Some((key, item.clone()))
    };
    plain_map(functions)
        .cloned()
        .or_else(|| items(functions).iter().map(keyed_item).collect())
}

/// The user's entry for a stack function's key, naming that function unless it names another.
fn with_function(entry: &Value, function: &str) -> Value {
    let reference = json!({"Ref": function});
    if let Some((condition, yes, no)) = choice(entry) {
        json!({"Fn::If": [condition, with_function(yes, function), with_function(no, function)]})
    } else if let Some(settings) = plain_map(entry).filter(|_| function_of(entry).is_null()) {
        let mut settings = settings.clone();
        settings.insert(key::FUNCTION_NAME.into(), reference);
        settings.into()
    } else if entry.is_null() || *entry == no_value() {
        reference
    } else {
        entry.clone()
    }
}
