//! Replaces what must not reach a custom resource with its hash.
//!
//! CloudFormation sends a custom resource its properties in clear, `NoEcho` parameters included,
//! and refuses references to secrets in them.

use serde_json::{Value, json};

use crate::expression::{call, children, choice, descendants, digest, references, substituted, target};
use crate::template::Template;

/// Longer text, which is mostly inline code, is hashed to keep the template small.
const LONGEST_COPIED: usize = 512;

/// A value that changes whenever `value` does, a secret's content apart.
pub fn without_secrets(template: &Template, value: &Value) -> Value {
    let clean = |value| without_secrets(template, value);
    if let Some((condition, yes, no)) = choice(value) {
        return json!({"Fn::If": [condition, clean(yes), clean(no)]});
    }
    match value {
        Value::Array(items) => items.iter().map(clean).collect(),
        Value::Object(map) if call(value).is_none() => map.iter().map(|(key, value)| (key, clean(value))).collect(),
        _ if descendants(value).into_iter().any(|part| is_withheld(template, part)) => stand_in(template, value),
        _ => value.clone(),
    }
}

/// The hash of an expression, then the harmless values that it is built from, so that a change to one still counts.
fn stand_in(template: &Template, value: &Value) -> Value {
    let mut hashed = vec![value];
    let public = references(value).into_iter().filter(|name| !template.is_no_echo(name));
    hashed.extend(public.map(|name| template.parameter_value(name)).filter(|value| holds_secret_reference(value)));
    hashed.extend(descendants(value).into_iter().filter_map(|part| mapping(template, part)));

    let mut parts = vec![format!("sha256:{}", digest(&json!(hashed))).into()];
    for (name, attribute) in substituted(value).filter(|(name, attribute)| !is_secret(template, name, *attribute)) {
        parts.push(attribute.map_or(json!({"Ref": name}), |attribute| json!({"Fn::GetAtt": [name, attribute]})));
    }
    let mut arguments: Vec<_> = children(value).collect();
    while let Some(argument) = arguments.pop() {
        match call(argument) {
            Some(_) => parts.push(without_secrets(template, argument)),
            None => arguments.extend(children(argument)),
        }
    }
    if parts.len() == 1 { parts.remove(0) } else { parts.into() }
}

fn is_withheld(template: &Template, part: &Value) -> bool {
    part.as_str().is_some_and(|text| text.len() > LONGEST_COPIED || is_secret_reference(text))
        || target(part)
            .into_iter()
            .chain(substituted(part))
            .any(|(name, attribute)| is_secret(template, name, attribute))
        || mapping(template, part).is_some_and(holds_secret_reference)
}

fn is_secret(template: &Template, name: &str, attribute: Option<&str>) -> bool {
    template.is_no_echo(name)
        || holds_secret_reference(template.parameter_value(name))
        || attribute.is_some_and(|attribute| matches!(attribute, "SecretAccessKey" | "ClientSecret"))
}

/// What an `Fn::FindInMap` reads from.
fn mapping<'a>(template: &'a Template, value: &Value) -> Option<&'a Value> {
    let mappings = template.section("Mappings");
    Some(value.get("Fn::FindInMap")?[0].as_str().map_or(mappings, |name| &mappings[name]))
}

fn holds_secret_reference(value: &Value) -> bool {
    descendants(value).into_iter().filter_map(Value::as_str).any(is_secret_reference)
}

/// A reference may be joined from pieces, so any that is not plainly to an ordinary SSM parameter counts.
fn is_secret_reference(text: &str) -> bool {
    text.split("{{resolve").skip(1).any(|rest| !rest.starts_with(":ssm:"))
}
