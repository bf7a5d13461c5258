//! Copies each function's versioned properties into `Triggers`, so that a change to one updates the resource.
//!
//! What is written here must stay the same from one backend to the next: any difference is an Update,
//! and an Update runs every Custom::LambdaInvoke again.

use indexmap::IndexSet;
use manifest::property as key;
use serde_json::{Map, Value, json};

use crate::expression::{branches, descendants, flag, no_value, plain_map, references, when};
use crate::properties::{entries, function_named, setting};
use crate::secrets::without_secrets;
use crate::stack_functions::nested_stacks;
use crate::template::{FUNCTION, Template};
use crate::{Refusal, tokens};

const KEY: &str = "LambdaRelease";

/// Listed this way round so that a property that Lambda adds later counts as a change.
const UNVERSIONED: [&str; 8] = [
    "CodeSigningConfigArn",
    "FunctionName",
    "FunctionScalingConfig",
    "PublishToLatestPublished",
    "RecursiveLoop",
    "ReservedConcurrentExecutions",
    "RuntimeManagementConfig",
    "Tags",
];

/// Lambda returns at most 6 MB, and CloudFormation takes less.
const MAX_BYTES: usize = 4 << 20;

pub fn add(template: &mut Template) -> Result<(), Refusal> {
    let mut bytes = 0;
    for id in template.ids_of(&tokens::types()) {
        if flag(&template.properties(&id)[key::CREATE_ONLY]) == Some(true) {
            continue;
        }
        let by_name = named_without_reference(template, &id);
        let mut copies = Map::new();
        for source in referenced(template, &id).into_iter().chain(by_name.clone()).chain(nested_stacks(template, &id)) {
            let copy = without_secrets(template, &versioned(template.properties(&source)));
            let copy = when(template.guard_from(&id, &source).as_slice(), copy, &no_value());
            bytes += copy.to_string().len();
            if bytes > MAX_BYTES {
                return Err(format!(
                    "{id}: the template's Triggers would pass {} MB; split the stack",
                    MAX_BYTES >> 20
                ));
            }
            copies.insert(source, copy);
        }
        by_name.iter().for_each(|function| template.depend(&id, function));
        if !copies.is_empty() {
            let triggers = template.properties_mut(&id).entry(key::TRIGGERS).or_insert(json!({}));
            if plain_map(triggers).is_none() {
                *triggers = json!({"Own": triggers.take()});
            }
            triggers[KEY] = copies.into();
        }
    }
    Ok(())
}

fn values_but_triggers<'a>(template: &'a Template, id: &str) -> impl Iterator<Item = &'a Value> {
    let all = template.properties(id).as_object().into_iter().flatten();
    all.filter(|(key, _)| !matches!(key.as_str(), key::TRIGGERS | key::SERVICE_TOKEN)).map(|(_, value)| value)
}

fn referenced(template: &Template, id: &str) -> IndexSet<String> {
    let names = values_but_triggers(template, id).flat_map(references);
    names.filter(|name| template.kind(name) == FUNCTION).map(str::to_owned).collect()
}

/// The functions whose `FunctionName` the resource repeats. CloudFormation sees no dependency in that.
fn named_without_reference(template: &Template, id: &str) -> IndexSet<String> {
    let properties = template.properties(id);
    let hooks = [key::BEFORE_TRAFFIC, key::AFTER_TRAFFIC].into_iter().flat_map(|key| descendants(&properties[key]));
    let names = hooks.chain([properties]).map(|holder| setting(holder, key::FUNCTION_NAME));
    let entries = entries(properties);
    let names = names.chain(entries.iter().map(|entry| &entry.function));
    let mut functions: IndexSet<_> =
        names.flat_map(|name| branches(name, &[])).filter_map(|(_, name)| function_named(template, name)).collect();
    let referenced = referenced(template, id);
    functions.retain(|function| !referenced.contains(function));
    if !functions.is_empty() {
        let dependencies = template.dependencies();
        functions.retain(|function| !dependencies.before(function).contains(id));
    }
    functions
}

fn versioned(properties: &Value) -> Value {
    let all = properties.as_object().into_iter().flatten();
    all.filter(|(key, _)| !UNVERSIONED.contains(&key.as_str())).map(|(key, value)| (key, value.clone())).collect()
}
