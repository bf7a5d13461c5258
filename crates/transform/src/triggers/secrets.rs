//! What must not be repeated in a custom resource's properties.
//!
//! CloudFormation sends a custom resource its properties in clear, `NoEcho` parameters included,
//! and refuses references to secrets in them.

use std::collections::HashSet;

use serde_json::Value;

use crate::expression::{call, children, fields, references, substituted, target, texts, walk};
use crate::template::Template;

/// Longer text, which is mostly inline code, is withheld to keep the template small.
const LONGEST_COPIED: usize = 512;

pub struct Secrets<'a> {
    pub template: &'a Template,
    /// The parameters whose value is a reference to a secret.
    parameters: HashSet<&'a str>,
    /// The mappings that hold such a reference.
    mappings: HashSet<&'a str>,
}

impl<'a> Secrets<'a> {
    pub fn of(template: &'a Template) -> Self {
        let parameters = template
            .parameter_names()
            .filter(|name| holds_reference(template.parameter_value(name)));
        let mappings = fields(template.section("Mappings"));
        Self {
            template,
            parameters: parameters.map(String::as_str).collect(),
            mappings: mappings
                .filter(|(_, mapping)| holds_reference(mapping))
                .map(|(name, _)| name.as_str())
                .collect(),
        }
    }

    /// Whether any part of `value` is secret, or too long to repeat.
    pub fn withholds(&self, value: &Value) -> bool {
        let is_withheld = match value {
            Value::String(text) => text.len() > LONGEST_COPIED || is_reference(text),
            Value::Object(_) => self.names_a_secret(value) || self.looks_up_a_secret(value),
            _ => false,
        };
        is_withheld || children(value).any(|child| self.withholds(child))
    }

    /// Whether CloudFormation may give `value` a new result while its hash stays. It does not look for a new value behind
    /// a reference to a secret, so that is no such case.
    pub fn hides_a_change(&self, value: &Value) -> bool {
        let mut takes_secret = false;
        walk(value, &mut |part| {
            for (name, attribute) in target(part).into_iter().chain(substituted(part)) {
                takes_secret |= self.template.is_no_echo(name) || is_secret_attribute(attribute);
            }
        });
        takes_secret || self.withholds_an_ssm_reference(value)
    }

    fn withholds_an_ssm_reference(&self, value: &Value) -> bool {
        if value.is_string() || call(value).is_some() {
            return texts(value).any(|text| text.contains("{{resolve:ssm:"))
                && self.withholds(value);
        }
        children(value).any(|child| self.withholds_an_ssm_reference(child))
    }

    fn names_a_secret(&self, value: &Value) -> bool {
        let mut named = target(value).into_iter().chain(substituted(value));
        named.any(|(name, attribute)| self.is_secret(name, attribute))
    }

    fn looks_up_a_secret(&self, value: &Value) -> bool {
        match mapping_name(value) {
            Some(Some(name)) => self.mappings.contains(name),
            // A computed name may mean any of the mappings.
            Some(None) => !self.mappings.is_empty(),
            None => false,
        }
    }

    pub fn is_secret(&self, name: &str, attribute: Option<&str>) -> bool {
        self.template.is_no_echo(name)
            || self.parameters.contains(name)
            || is_secret_attribute(attribute)
    }

    /// The values of the parameters in `value` that point at a secret. They are not the secret, so they may be hashed.
    pub fn pointers(&self, value: &Value) -> Vec<&'a Value> {
        if self.parameters.is_empty() {
            return Vec::new();
        }
        references(value)
            .into_iter()
            .filter(|name| self.parameters.contains(name) && !self.template.is_no_echo(name))
            .map(|name| self.template.parameter_value(name))
            .collect()
    }

    /// A computed name may mean any of the mappings.
    pub fn mapping(&self, name: Option<&str>) -> &'a Value {
        let mappings = self.template.section("Mappings");
        name.map_or(mappings, |name| &mappings[name])
    }
}

/// If `value` is an `Fn::FindInMap`, the name of its mapping unless that is computed.
fn mapping_name(value: &Value) -> Option<Option<&str>> {
    let ("Fn::FindInMap", arguments) = call(value)? else {
        return None;
    };
    Some(arguments[0].as_str())
}

/// That name, for each `Fn::FindInMap` inside `value`.
pub fn mapping_names(value: &Value) -> Vec<Option<&str>> {
    let mut names = Vec::new();
    walk(value, &mut |part| names.extend(mapping_name(part)));
    names
}

fn is_secret_attribute(attribute: Option<&str>) -> bool {
    matches!(attribute, Some("SecretAccessKey" | "ClientSecret"))
}

fn holds_reference(value: &Value) -> bool {
    texts(value).any(is_reference)
}

/// A reference may be joined from pieces, so any that is not plainly to an ordinary SSM parameter counts.
fn is_reference(text: &str) -> bool {
    text.contains("{{resolve")
        && text
            .split("{{resolve")
            .skip(1)
            .any(|rest| !rest.starts_with(":ssm:"))
}
