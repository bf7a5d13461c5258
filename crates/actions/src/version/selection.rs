//! Which functions `version-action` publishes: those of stack outputs, `Functions` and `StackName`, once each.

use std::collections::HashSet;

use indexmap::IndexMap;
use manifest::{Document, PublishSettings, limits};
use model::{AliasSettings, FunctionRef, Place};
use operations::Aws;
use pipeline_job::{Failure, Input, Job};
use serde_json::Value;

use super::failure_of;
use crate::parameters::{Parameters, bad_input, bad_parameters};

pub(super) struct Chosen {
    pub function: FunctionRef,
    /// Every key that it goes by, and no other function does. There is at least one.
    pub keys: Vec<String>,
    pub settings: AliasSettings,
}

pub(super) async fn choose(aws: &Aws, job: &Job) -> Result<Vec<Chosen>, Failure> {
    let mut parameters = Parameters::parse(settings_text(&job.user_parameters()), job)?;
    let exclude = parameters
        .settings
        .take("Exclude")
        .map(excluded_keys)
        .transpose()?
        .unwrap_or_default();
    let PublishSettings {
        mut selection,
        description,
    } = PublishSettings::read(&parameters.settings).map_err(bad_parameters)?;
    let inputs = parameters.inputs(job).await?;
    if inputs.is_empty() && selection.functions.is_empty() && selection.stack.is_none() {
        return Err(Failure::configuration(
            "nothing says what to publish: give the action a stack's outputs file as its input artifact, \
             or Functions or StackName in UserParameters",
        ));
    }

    let home = &aws.backend().home;
    let in_stack = match &selection.stack {
        Some(stack) => Box::pin(aws.stack_functions(home, &stack.name))
            .await
            .map_err(failure_of)?,
        None => Vec::new(),
    };
    let mut named = inputs
        .iter()
        .map(functions_in)
        .collect::<Result<Vec<_>, _>>()?
        .concat();
    // The selection checks the excluded keys, but does not know those of the outputs.
    selection.exclude = exclude
        .iter()
        .filter(|&key| named.iter().all(|(output, _)| output != key))
        .cloned()
        .collect();
    let selected = manifest::resolve(&selection, home, &in_stack).map_err(bad_parameters)?;
    named.extend(
        selection
            .functions
            .into_iter()
            .filter_map(|entry| Some((entry.key, entry.function?))),
    );
    named.extend(
        selected
            .iter()
            .map(|it| (it.key.clone(), it.function.clone())),
    );
    let overridden = |key: &str, name: &str| {
        selected
            .iter()
            .any(|it| it.key == key && it.function.name != name)
    };
    let in_stack = in_stack.iter().filter(|(key, name)| !overridden(key, name));
    named.extend(in_stack.map(|(key, name)| (key.clone(), FunctionRef::named(name))));

    let mut chosen = merge(
        named,
        home,
        &AliasSettings {
            version_description: description,
            ..Default::default()
        },
    );
    for it in selected {
        chosen[&identity(&it.function, home)].settings = it.settings;
    }
    chosen.retain(|_, it| !it.keys.iter().any(|key| exclude.contains(key)));
    if chosen.len() > limits::FUNCTIONS {
        return Err(Failure::configuration(format!(
            "over the limit of {} functions: Exclude some",
            limits::FUNCTIONS
        )));
    }
    Ok(chosen.into_values().collect())
}

/// The qblu versioner ignored its parameters, so pipelines may hold any note there. A broken map is still an error.
fn settings_text(text: &str) -> &str {
    match Document::parse(text.as_bytes()) {
        Ok(document) if document.is_map() => text,
        Err(_) if text.contains([':', '{']) => text,
        _ => "{}",
    }
}

fn excluded_keys(exclude: Document) -> Result<Vec<String>, Failure> {
    let keys = match exclude.to_json() {
        Value::Null => Vec::new(),
        Value::Array(keys) => keys,
        key => vec![key],
    };
    let text = |key| match key {
        Value::String(key) => Ok(key),
        Value::Number(key) => Ok(key.to_string()),
        _ => Err(bad_parameters("Exclude must be a list of keys")),
    };
    keys.into_iter().map(text).collect()
}

/// The outputs that are unqualified function ARNs.
fn functions_in(input: &Input) -> Result<Vec<(String, FunctionRef)>, Failure> {
    let expected =
        "expected a stack's outputs as a JSON map, the OutputFileName of a CloudFormation action";
    let outputs = serde_json::from_str(&input.text)
        .map_err(|error| bad_input(input, format!("{expected}: {error}")))?;
    let Value::Object(outputs) = outputs else {
        return Err(bad_input(input, expected));
    };
    let function = |(key, value): (String, Value)| match manifest::parse_function(value.as_str()?) {
        Ok((function, None)) if function.region.is_some() => Some((key, function)),
        _ => None,
    };
    Ok(outputs.into_iter().filter_map(function).collect())
}

fn merge(
    named: Vec<(String, FunctionRef)>,
    home: &Place,
    settings: &AliasSettings,
) -> IndexMap<(Place, String), Chosen> {
    let (mut chosen, mut taken) = (IndexMap::new(), HashSet::new());
    for (key, function) in named {
        let fresh = || Chosen {
            function: function.clone(),
            keys: Vec::new(),
            settings: settings.clone(),
        };
        let Chosen { keys, .. } = chosen
            .entry(identity(&function, home))
            .or_insert_with(fresh);
        if taken.insert(key.clone()) {
            keys.push(key);
        } else if keys.is_empty() {
            // Two stacks may well have an output of the same name.
            keys.extend(
                (2..)
                    .map(|number| format!("{key}-{number}"))
                    .find(|key| taken.insert(key.clone())),
            );
        }
    }
    chosen
}

fn identity(function: &FunctionRef, home: &Place) -> (Place, String) {
    (function.place(home), function.name.clone())
}
