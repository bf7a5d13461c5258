//! Redeploys an API whose integrations were rerouted.
//!
//! A stage serves a snapshot of its API, and takes a new one only when the deployment's logical id changes.
//! SAM chose that id before this macro ran, so without a new one the stage would go on calling `$LATEST`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::rerouted::Rerouted;
use super::routes::Routes;
use super::survey::Caller;
use crate::expression::{
    children_mut, descendants, digest, placeholders, references, split_attribute, substitution,
};
use crate::sites::API_GATEWAY;
use crate::template::Template;

const KINDS: [&str; 2] = [
    "AWS::ApiGateway::Deployment",
    "AWS::ApiGatewayV2::Deployment",
];

pub struct Deployments(Vec<Deployment>);

struct Deployment {
    id: String,
    /// The expression that names its API.
    api: Value,
    /// The logical ids in that expression.
    refers_to: HashSet<String>,
}

/// What has changed for one deployment.
#[derive(Default, PartialEq, Eq, Hash)]
struct Change<'a> {
    functions: BTreeSet<&'a String>,
    /// What tells this routing from another of the same functions: a caller, a function, and what is special.
    exceptions: BTreeSet<(&'a String, &'a String, &'static str)>,
}

impl Deployments {
    pub fn of(template: &Template) -> Self {
        let mut all = Vec::new();
        for id in template.ids_of(&KINDS) {
            if let Some(api) = api_of(template, &id) {
                let refers_to = references(api).into_iter().map(str::to_owned).collect();
                all.push(Deployment {
                    id,
                    api: api.clone(),
                    refers_to,
                });
            }
        }
        Self(all)
    }

    /// Those of the API that the caller is, or is part of.
    pub fn of_caller(&self, template: &Template, caller: &str) -> Vec<&String> {
        let own_api = if template.kind(caller).starts_with("AWS::ApiGateway") {
            api_of(template, caller)
        } else {
            None
        };
        self.0
            .iter()
            .filter(|deployment| {
                deployment.refers_to.contains(caller) || own_api == Some(&deployment.api)
            })
            .map(|deployment| &deployment.id)
            .collect()
    }

    /// Whether the caller belongs to a REST API that this template does not deploy.
    pub fn are_elsewhere(&self, template: &Template, caller: &str) -> bool {
        template.kind(caller).starts_with("AWS::ApiGateway::")
            && self.of_caller(template, caller).is_empty()
    }
}

/// Whether this is an API whose definition is a file that the macro is not given.
pub fn hides_its_definition(template: &Template, id: &str) -> bool {
    template.properties(id).get("BodyS3Location").is_some()
}

pub fn renew(template: &mut Template, routes: &Routes, callers: &[Caller], rerouted: &[Rerouted]) {
    let changes = changes(template, routes, callers, rerouted);
    let mut new_ids = HashMap::new();
    let mut fingerprints = HashMap::new();
    for (deployment, change) in &changes {
        if change.functions.is_empty() {
            continue;
        }
        let hash = fingerprints
            .entry(change)
            .or_insert_with(|| fingerprint(template, routes, change));
        new_ids.insert(
            deployment.clone(),
            format!("{deployment}Alias{}", &hash[..8]),
        );
    }
    if !new_ids.is_empty() {
        rename(template, &new_ids);
    }
}

/// By the deployment's logical id.
fn changes<'a>(
    template: &Template,
    routes: &Routes,
    callers: &'a [Caller],
    rerouted: &'a [Rerouted],
) -> HashMap<String, Change<'a>> {
    let deployments = Deployments::of(template);
    let mut by_caller = HashMap::<_, Vec<_>>::new();
    for call in rerouted {
        by_caller.entry(&call.id).or_default().push(call);
    }
    let mut changes = HashMap::<String, Change>::new();
    for caller in callers {
        if caller.access != Some(API_GATEWAY) {
            continue;
        }
        for deployment in deployments.of_caller(template, &caller.id) {
            let change = changes.entry(deployment.clone()).or_default();
            for call in by_caller.get(&caller.id).into_iter().flatten() {
                change.functions.insert(&call.function);
                if !call.is_first_tier {
                    change
                        .exceptions
                        .insert((&caller.id, &call.function, "by name"));
                }
            }
            for function in &caller.uses.latest {
                if routes.may_stay(&caller.id, function) {
                    change.exceptions.insert((&caller.id, function, "stays"));
                }
            }
        }
    }
    changes
}

fn fingerprint(template: &Template, routes: &Routes, change: &Change) -> String {
    let routing: Value = change
        .functions
        .iter()
        .map(|&function| (function, routes.suffix_to_hash(function)))
        .collect();
    let inputs: Vec<_> = inputs(template, &routing).into_values().collect();
    let mut hashed = vec![json!(routing), json!(inputs)];
    if !change.exceptions.is_empty() {
        hashed.push(json!(change.exceptions));
    }
    digest(&hashed.into())
}

fn rename(template: &mut Template, new_ids: &HashMap<String, String>) {
    let resources = template.section_mut("Resources");
    *resources = std::mem::take(resources)
        .into_iter()
        .map(|(id, body)| (renamed(&id, new_ids), body))
        .collect();
    for section in ["Resources", "Outputs"] {
        if template.section(section).is_object() {
            for value in template.section_mut(section).values_mut() {
                rename_references(value, new_ids);
            }
        }
    }
}

fn api_of<'a>(template: &'a Template, id: &str) -> Option<&'a Value> {
    let properties = template.properties(id);
    properties.get("RestApiId").or(properties.get("ApiId"))
}

/// The parameters, conditions and mappings that decide the value of `expression`.
fn inputs<'a>(
    template: &'a Template,
    expression: &'a Value,
) -> BTreeMap<(&'static str, &'a str), &'a Value> {
    let mut found = BTreeMap::new();
    let mut pending = vec![expression];
    while let Some(expression) = pending.pop() {
        for name in references(expression) {
            if !template.is_no_echo(name) {
                found.insert(("Parameters", name), template.parameter_value(name));
            }
        }
        for part in descendants(expression) {
            let uses = [
                ("Conditions", &part["Fn::If"][0]),
                ("Conditions", &part["Condition"]),
                ("Mappings", &part["Fn::FindInMap"][0]),
            ];
            for (section, name) in uses {
                let Some(name) = name.as_str() else {
                    continue;
                };
                let definition = &template.section(section)[name];
                if found.insert((section, name), definition).is_none() {
                    pending.push(definition);
                }
            }
        }
    }
    found
}

/// A logical id, or one with an attribute after a dot, under its new name.
fn renamed(dotted: &str, new_ids: &HashMap<String, String>) -> String {
    let (id, _) = split_attribute(dotted);
    match new_ids.get(id) {
        Some(new) => format!("{new}{}", &dotted[id.len()..]),
        None => dotted.to_owned(),
    }
}

fn rename_references(value: &mut Value, new_ids: &HashMap<String, String>) {
    if let Some((text, variables)) = substitution(value) {
        let mut rewritten = String::new();
        let mut copied = 0;
        for (name, place) in placeholders(text).filter(|(name, _)| variables.get(name).is_none()) {
            rewritten += &text[copied..place.start];
            rewritten += &format!("${{{}}}", renamed(name, new_ids));
            copied = place.end;
        }
        rewritten += &text[copied..];
        match &mut value["Fn::Sub"] {
            Value::Array(parts) => parts[0] = rewritten.into(),
            text => *text = rewritten.into(),
        }
    }
    for key in ["Ref", "Fn::GetAtt", "DependsOn"] {
        let names = match value.get_mut(key) {
            Some(Value::Array(names)) => names.as_mut_slice(),
            Some(name) => std::slice::from_mut(name),
            None => continue,
        };
        for name in names {
            if let Value::String(name) = name {
                *name = renamed(name, new_ids);
            }
        }
    }
    for child in children_mut(value) {
        rename_references(child, new_ids);
    }
}
