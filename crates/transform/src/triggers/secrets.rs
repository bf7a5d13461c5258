//! What must not be repeated in a custom resource's properties.
//!
//! CloudFormation sends a custom resource its properties in clear, `NoEcho` parameters included,
//! and refuses references to secrets in them.

use std::collections::HashSet;

use serde_json::Value;

use crate::expression::{descendants, substituted, target};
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
        let parameters = template.parameter_names().filter(|name| holds_reference(template.parameter_value(name)));
        let mappings = template.section("Mappings").as_object().into_iter().flatten();
        Self {
            template,
            parameters: parameters.map(String::as_str).collect(),
            mappings: mappings.filter(|(_, mapping)| holds_reference(mapping)).map(|(name, _)| name.as_str()).collect(),
        }
    }

    /// Whether any part of `value` is secret, or too long to repeat.
    pub fn withholds(&self, value: &Value) -> bool {
        descendants(value).into_iter().any(|part| {
            part.as_str().is_some_and(|text| text.len() > LONGEST_COPIED || is_reference(text))
                || target(part).into_iter().chain(substituted(part)).any(|(name, key)| self.is_secret(name, key))
                || mapping_name(part)
                    .is_some_and(|name| name.map_or(!self.mappings.is_empty(), |name| self.mappings.contains(name)))
        })
    }

    pub fn is_secret(&self, name: &str, attribute: Option<&str>) -> bool {
        self.template.is_no_echo(name)
            || self.parameters.contains(name)
            || attribute.is_some_and(|attribute| matches!(attribute, "SecretAccessKey" | "ClientSecret"))
    }

    /// The value of a parameter that points at a secret. It may be hashed, as it is not the secret itself.
    pub fn pointer(&self, name: &str) -> Option<&'a Value> {
        (self.parameters.contains(name) && !self.template.is_no_echo(name)).then(|| self.template.parameter_value(name))
    }

    /// A computed name may mean any of the mappings.
    pub fn mapping(&self, name: Option<&str>) -> &'a Value {
        let mappings = self.template.section("Mappings");
        name.map_or(mappings, |name| &mappings[name])
    }
}

/// If `value` is an `Fn::FindInMap`, the name of its mapping unless that is computed.
pub fn mapping_name(value: &Value) -> Option<Option<&str>> {
    Some(value.get("Fn::FindInMap")?[0].as_str())
}

fn holds_reference(value: &Value) -> bool {
    descendants(value).into_iter().filter_map(Value::as_str).any(is_reference)
}

/// A reference may be joined from pieces, so any that is not plainly to an ordinary SSM parameter counts.
fn is_reference(text: &str) -> bool {
    text.split("{{resolve").skip(1).any(|rest| !rest.starts_with(":ssm:"))
}
