//! Which functions `version-action` publishes: those of stack outputs, `Functions` and `StackName`, once each.

use std::collections::HashSet;

use indexmap::IndexMap;
use manifest::{Document, PublishSettings, limits};
use model::{AliasSettings, FunctionRef, Place};
use operations::Aws;
use pipeline_job::{Input, Job, JobFailure};
use serde_json::{Map, Value};

use crate::once::Problem;
use crate::parameters::{Parameters, bad_input, bad_parameters};

const KEYS: [&str; 6] = [
    "Functions",
    "StackName",
    "Exclude",
    "VersionDescription",
    "File",
    "Input",
];

/// A function, and one key that it goes by.
type Named = (String, FunctionRef);

pub(super) struct Chosen {
    pub function: FunctionRef,
    /// Every key that it goes by, and no other function does. There is at least one.
    pub keys: Vec<String>,
    pub settings: AliasSettings,
}

pub(super) async fn choose(aws: &Aws, job: &Job) -> Result<Vec<Chosen>, Problem> {
    let mut parameters = Parameters::parse(settings_text(&job.user_parameters())?, job)?;
    let exclude = match parameters.settings.take("Exclude") {
        Some(exclude) => excluded_keys(&exclude)?,
        None => Vec::new(),
    };
    let PublishSettings {
        mut selection,
        description,
    } = PublishSettings::read(&parameters.settings).map_err(bad_parameters)?;
    let inputs = parameters.inputs(job).await?;
    if inputs.is_empty() && selection.functions.is_empty() && selection.stack.is_none() {
        return Err(Problem::Failed(JobFailure::configuration(
            "nothing says what to publish: give the action a stack's outputs file as its input artifact, \
             or Functions or StackName in UserParameters",
        )));
    }

    let home = &aws.backend().home;
    let in_stack = match &selection.stack {
        Some(stack) => Box::pin(aws.stack_functions(home, &stack.name)).await?,
        None => Vec::new(),
    };
    let mut outputs = Vec::new();
    for input in &inputs {
        outputs.extend(outputs_in(input)?);
    }
    let mut named: Vec<_> = outputs.iter().filter_map(function_in).collect();
    // The selection checks the excluded keys, but does not know those of the outputs.
    selection.exclude = exclude.clone();
    selection
        .exclude
        .retain(|key| named.iter().all(|(output, _)| output != key));
    let selected = manifest::resolve(&selection, home, &in_stack).map_err(bad_parameters)?;
    for entry in selection.functions {
        if let Some(function) = entry.function {
            named.push((entry.key, function));
        }
    }
    for one in &selected {
        named.push((one.key.clone(), one.function.clone()));
    }
    for (key, name) in in_stack {
        let is_overridden = selected
            .iter()
            .any(|one| one.key == key && one.function.name != name);
        if !is_overridden {
            named.push((key, FunctionRef::named(&name)));
        }
    }
    if named.is_empty() && !outputs.is_empty() {
        return Err(Problem::Failed(JobFailure::configuration(
            "found no function to publish: none of the stack's outputs is the unqualified ARN of one. \
             Output the functions' ARNs, or give Functions or StackName in UserParameters",
        )));
    }

    let defaults = AliasSettings {
        version_description: description,
        ..Default::default()
    };
    let mut chosen = merge(named, home, &defaults);
    for one in selected {
        chosen[&identity(&one.function, home)].settings = one.settings;
    }
    chosen.retain(|_, one| !one.keys.iter().any(|key| exclude.contains(key)));
    if chosen.len() > limits::FUNCTIONS {
        let limit = limits::FUNCTIONS;
        let message = format!("over the limit of {limit} functions: Exclude some");
        return Err(JobFailure::configuration(message).into());
    }
    Ok(chosen.into_values().collect())
}

/// The qblu versioner ignored its parameters, so pipelines may hold any note there. What was meant as a map is an error.
fn settings_text(text: &str) -> Result<&str, JobFailure> {
    match Document::parse(text.as_bytes()) {
        Ok(document) if document.is_map() => return Ok(text),
        Err(_) if text.contains([':', '{']) => return Ok(text),
        _ => {}
    }
    match KEYS.iter().find(|key| assigns(text, key)) {
        Some(key) => Err(bad_parameters(format!(
            "they hold {key}, but are not a map: write them like {{{key}: value}}, with a space after the colon"
        ))),
        None => Ok("{}"),
    }
}

/// Whether `key` stands in `text` as a word before `:` or `=`.
fn assigns(text: &str, key: &str) -> bool {
    text.match_indices([':', '=']).any(|(position, _)| {
        let before = text[..position].trim_end_matches([' ', '"', '\'']);
        let word = before
            .rsplit(|letter: char| !letter.is_alphanumeric())
            .next();
        word.is_some_and(|word| word.eq_ignore_ascii_case(key))
    })
}

fn excluded_keys(exclude: &Document) -> Result<Vec<String>, JobFailure> {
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

fn outputs_in(input: &Input) -> Result<Map<String, Value>, JobFailure> {
    let expected =
        "expected a stack's outputs as a JSON map, the OutputFileName of a CloudFormation action";
    let outputs = serde_json::from_str(&input.text)
        .map_err(|error| bad_input(input, format!("{expected}: {error}")))?;
    match outputs {
        Value::Object(outputs) => Ok(outputs),
        _ => Err(bad_input(input, expected)),
    }
}

/// Only an unqualified function ARN counts.
fn function_in((key, value): &(String, Value)) -> Option<Named> {
    match manifest::parse_function(value.as_str()?) {
        Ok((function, None)) if function.region.is_some() => Some((key.clone(), function)),
        _ => None,
    }
}

fn merge(
    named: Vec<Named>,
    home: &Place,
    settings: &AliasSettings,
) -> IndexMap<(Place, String), Chosen> {
    let mut chosen = IndexMap::new();
    let mut taken = HashSet::new();
    for (key, function) in named {
        let entry = chosen.entry(identity(&function, home));
        let Chosen { keys, .. } = entry.or_insert_with(|| Chosen {
            function,
            keys: Vec::new(),
            settings: settings.clone(),
        });
        if taken.insert(key.clone()) {
            keys.push(key);
        } else if keys.is_empty() {
            // Two stacks may well have an output of the same name.
            let mut numbered = (2..).map(|number| format!("{key}-{number}"));
            keys.extend(numbered.find(|key| taken.insert(key.clone())));
        }
    }
    chosen
}

fn identity(function: &FunctionRef, home: &Place) -> (Place, String) {
    (function.place(home), function.name.clone())
}
