//! Redeploys an API whose integrations were rerouted.
//!
//! A stage serves a snapshot of its API, and takes a new one only when the deployment's logical id changes.
//! SAM chose that id before this macro ran, so without a new one the stage would go on calling `$LATEST`.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::Rerouted;
use super::routes::Routes;
use crate::expression::{children_mut, descendants, digest, placeholders, references, split_attribute, substitution};
use crate::template::Template;

pub fn renew(template: &mut Template, routes: &Routes, rerouted: &[Rerouted]) {
    let mut new_ids = HashMap::new();
    for deployment in template.ids_of(&["AWS::ApiGateway::Deployment", "AWS::ApiGatewayV2::Deployment"]) {
        let Some(api) = api_of(template, &deployment) else { continue };
        let in_api = |caller: &&Rerouted| {
            references(api).contains(caller.id.as_str()) || api_of(template, &caller.id) == Some(api)
        };
        let routing: Value = rerouted
            .iter()
            .filter(in_api)
            .map(|caller| (&caller.function, json!(routes.suffix(&caller.function))))
            .collect();
        if routing != json!({}) {
            let fingerprint = digest(&json!([routing, inputs(template, &routing).values().collect::<Vec<_>>()]));
            new_ids.insert(deployment.clone(), format!("{deployment}Alias{}", &fingerprint[..8]));
        }
    }
    if new_ids.is_empty() {
        return;
    }
    let resources = template.section_mut("Resources");
    *resources = std::mem::take(resources).into_iter().map(|(id, body)| (renamed(&id, &new_ids), body)).collect();
    for section in ["Resources", "Outputs"] {
        if template.section(section).is_object() {
            template.section_mut(section).values_mut().for_each(|value| rename_references(value, &new_ids));
        }
    }
}

fn api_of<'a>(template: &'a Template, id: &str) -> Option<&'a Value> {
    let properties = template.properties(id);
    properties.get("RestApiId").or(properties.get("ApiId"))
}

/// The parameters, conditions and mappings that decide the value of `expression`.
fn inputs<'a>(template: &'a Template, expression: &'a Value) -> BTreeMap<(&'static str, &'a str), &'a Value> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![expression]);
    while let Some(expression) = pending.pop() {
        for name in references(expression).into_iter().filter(|name| !template.is_no_echo(name)) {
            found.insert(("Parameters", name), template.parameter_value(name));
        }
        for part in descendants(expression) {
            let uses = [
                ("Conditions", &part["Fn::If"][0]),
                ("Conditions", &part["Condition"]),
                ("Mappings", &part["Fn::FindInMap"][0]),
            ];
            for (section, name) in uses.into_iter().filter_map(|(section, name)| Some((section, name.as_str()?))) {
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
    new_ids.get(id).map_or_else(|| dotted.to_owned(), |new| format!("{new}{}", &dotted[id.len()..]))
}

fn rename_references(value: &mut Value, new_ids: &HashMap<String, String>) {
    if let Some((text, variables)) = substitution(value) {
        let (mut rewritten, mut copied) = (String::new(), 0);
        for (name, place) in placeholders(text).filter(|(name, _)| variables.get(name).is_none()) {
            rewritten += &format!("{}${{{}}}", &text[copied..place.start], renamed(name, new_ids));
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
    children_mut(value).into_iter().for_each(|child| rename_references(child, new_ids));
}
