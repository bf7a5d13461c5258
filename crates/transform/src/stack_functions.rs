//! Turns `StackName: !Ref AWS::StackName` into references, so that the release waits for the stack's functions.

use std::collections::HashSet;

use manifest::property as key;
use serde_json::{Map, Value, json};

use crate::Refusal;
use crate::expression::{choice, items, no_value, plain_map, when};
use crate::properties::{entries, excluded, function_named, function_of, is_fleet};
use crate::template::{FUNCTION, Template};
use crate::tokens::RELEASE;

pub fn expand(template: &mut Template) -> Result<(), Refusal> {
    for id in template.ids_of(&[RELEASE]) {
        if releases_own_stack(template, &id) {
            expand_release(template, &id)?;
        }
    }
    Ok(())
}

/// The nested stacks whose functions the release includes: those that do not wait for it.
pub fn nested_stacks(template: &Template, id: &str) -> Vec<String> {
    if !releases_own_stack(template, id) {
        return Vec::new();
    }
    let dependencies = template.dependencies();
    let mut stacks = template.ids_of(&["AWS::CloudFormation::Stack"]);
    stacks.retain(|stack| !dependencies.before(stack).contains(id));
    stacks
}

fn releases_own_stack(template: &Template, id: &str) -> bool {
    let properties = template.properties(id);
    let names = |pseudo: &str| [json!({"Ref": pseudo}), json!({"Fn::Sub": format!("${{{pseudo}}}")})];
    !is_fleet(properties)
        && ["AWS::StackName", "AWS::StackId"]
            .into_iter()
            .flat_map(names)
            .any(|name| properties[key::STACK_NAME] == name)
}

fn expand_release(template: &mut Template, id: &str) -> Result<(), Refusal> {
    let written = &template.properties(id)[key::FUNCTIONS];
    let mut functions = keyed(template, written).ok_or_else(|| {
        format!(
            "{id}: beside StackName, write Functions as a map from a key to a function, so that the macro can add to it"
        )
    })?;
    let listed: HashSet<_> =
        entries(template.properties(id)).iter().filter_map(|entry| function_named(template, &entry.function)).collect();
    let mut excluded = excluded(template, id)?;
    let nested = nested_stacks(template, id);
    let dependencies = template.dependencies();

    for function in template.ids_of(&[FUNCTION]) {
        if excluded.contains(&function) && nested.is_empty() {
            functions.shift_remove(&function);
            // Without StackName, the backend would report the key as unknown.
            excluded.retain(|key| *key != function);
        } else if excluded.contains(&function) {
            // The stack may not have the function when the release runs; an entry makes its key known.
            functions.insert(function, json!({}));
        } else if !listed.contains(&function) {
            if dependencies.before(&function).contains(id) {
                return Err(format!(
                    "{id} cannot release {function}, which depends on {id}: add {function} to Exclude"
                ));
            }
            let entry = with_function(functions.get(&function).unwrap_or(&Value::Null), &function);
            let entry = when(template.guard_from(id, &function).as_slice(), entry, &no_value());
            functions.insert(function, entry);
        }
    }
    if functions.is_empty() && nested.is_empty() {
        return Err(format!("{id}: StackName names this stack, which has no function left to release"));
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
    nested.iter().for_each(|stack| template.depend(id, stack));
    Ok(())
}

/// `Functions` as a map, if every item of a list has a key that can be told from the template.
fn keyed(template: &Template, functions: &Value) -> Option<Map<String, Value>> {
    let keyed_item = |item: &Value| {
        let key = match function_of(item).as_str() {
            Some(name) => name.rsplit(':').next()?.to_owned(),
            None => function_named(template, function_of(item)).filter(|_| choice(item).is_none())?,
        };
        Some((key, item.clone()))
    };
    plain_map(functions).cloned().or_else(|| items(functions).iter().map(keyed_item).collect())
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
