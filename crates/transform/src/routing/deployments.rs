//! Redeploys an API whose integrations were rerouted.
//!
//! A stage serves a snapshot of its API, and takes a new one only when the deployment's logical id changes.
//! SAM chose that id before this macro ran, so without a new one the stage would go on calling `$LATEST`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::{Value, json};

use super::Rerouted;
use super::routes::Routes;
use super::sites::API_GATEWAY;
use super::survey::Caller;
use crate::expression::{
    children_mut, descendants, digest, placeholders, references, split_attribute, substitution,
};
use crate::template::Template;

/// Each deployment, with what names its API and the ids that this refers to.
pub struct Deployments(Vec<(String, Value, HashSet<String>)>);

impl Deployments {
    pub fn of(template: &Template) -> Self {
        let all = template
            .ids_of(&[
                "AWS::ApiGateway::Deployment",
                "AWS::ApiGatewayV2::Deployment",
            ])
            .into_iter();
        let with_api = |id: String| {
            let api = api_of(template, &id)?;
            Some((
                id,
                api.clone(),
                references(api).into_iter().map(str::to_owned).collect(),
            ))
        };
        Self(all.filter_map(with_api).collect())
    }

    /// Those of the API that the caller is, or is part of.
    pub fn of_caller(&self, template: &Template, caller: &str) -> Vec<&String> {
        let own = api_of(template, caller)
            .filter(|_| template.kind(caller).starts_with("AWS::ApiGateway"));
        self.0
            .iter()
            .filter(|(_, api, named)| named.contains(caller) || own == Some(api))
            .map(|(id, ..)| id)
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
    let deployments = Deployments::of(template);
    let mut by_caller = HashMap::<_, Vec<_>>::new();
    rerouted
        .iter()
        .for_each(|call| by_caller.entry(&call.id).or_default().push(call));
    // For each deployment: its functions, and whatever else tells this routing from one with the same functions.
    let mut changes = HashMap::<_, (BTreeSet<_>, BTreeSet<_>)>::new();
    for caller in callers
        .iter()
        .filter(|caller| caller.access == Some(API_GATEWAY))
    {
        for deployment in deployments.of_caller(template, &caller.id) {
            let (functions, exceptions) = changes.entry(deployment).or_default();
            for call in by_caller.get(&caller.id).into_iter().flatten() {
                functions.insert(&call.function);
                exceptions.extend((!call.is_first_tier).then_some((
                    &caller.id,
                    &call.function,
                    "by name",
                )));
            }
            let staying = caller
                .uses
                .latest
                .iter()
                .filter(|function| routes.may_stay(&caller.id, function));
            exceptions.extend(staying.map(|function| (&caller.id, function, "stays")));
        }
    }
    let (mut new_ids, mut fingerprints) = (HashMap::new(), HashMap::new());
    for (deployment, change) in changes
        .iter()
        .filter(|(_, (functions, _))| !functions.is_empty())
    {
        let fingerprint = fingerprints.entry(change).or_insert_with(|| {
            let (functions, exceptions) = change;
            let routing: Value = functions
                .iter()
                .map(|&function| (function, routes.suffix_to_hash(function)))
                .collect();
            let mut hashed = vec![
                json!(routing),
                json!(inputs(template, &routing).values().collect::<Vec<_>>()),
            ];
            hashed.extend((!exceptions.is_empty()).then(|| json!(exceptions)));
            digest(&hashed.into())
        });
        new_ids.insert(
            (*deployment).clone(),
            format!("{deployment}Alias{}", &fingerprint[..8]),
        );
    }
    if new_ids.is_empty() {
        return;
    }
    let resources = template.section_mut("Resources");
    *resources = std::mem::take(resources)
        .into_iter()
        .map(|(id, body)| (renamed(&id, &new_ids), body))
        .collect();
    for section in ["Resources", "Outputs"] {
        if template.section(section).is_object() {
            template
                .section_mut(section)
                .values_mut()
                .for_each(|value| rename_references(value, &new_ids));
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
    let (mut found, mut pending) = (BTreeMap::new(), vec![expression]);
    while let Some(expression) = pending.pop() {
        for name in references(expression)
            .into_iter()
            .filter(|name| !template.is_no_echo(name))
        {
            found.insert(("Parameters", name), template.parameter_value(name));
        }
        for part in descendants(expression) {
            let uses = [
                ("Conditions", &part["Fn::If"][0]),
                ("Conditions", &part["Condition"]),
                ("Mappings", &part["Fn::FindInMap"][0]),
            ];
            for (section, name) in uses
                .into_iter()
                .filter_map(|(section, name)| Some((section, name.as_str()?)))
            {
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
    new_ids.get(id).map_or_else(
        || dotted.to_owned(),
        |new| format!("{new}{}", &dotted[id.len()..]),
    )
}

fn rename_references(value: &mut Value, new_ids: &HashMap<String, String>) {
    if let Some((text, variables)) = substitution(value) {
        let (mut rewritten, mut copied) = (String::new(), 0);
        for (name, place) in placeholders(text).filter(|(name, _)| variables.get(name).is_none()) {
            rewritten += &format!(
                "{}${{{}}}",
                &text[copied..place.start],
                renamed(name, new_ids)
            );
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
    children_mut(value)
        .into_iter()
        .for_each(|child| rename_references(child, new_ids));
}
