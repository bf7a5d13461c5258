//! One tree for YAML, JSON and resource properties.
//!
//! Scalars stay text until a key's type says what they mean, so `012345678901` is never read as a number.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

use crate::error::{Blame, Error, Origin, Position, shortened};
use crate::property::{
    ALLOW_LATEST, ROUTE_EVENTS, SERVICE_TIMEOUT, SERVICE_TOKEN, TRIGGERS, same_key,
};
use crate::{limits, notes};

/// Meant for CloudFormation or the macro, and allowed on every resource.
const ENVELOPE_KEYS: [&str; 6] = [
    SERVICE_TOKEN,
    SERVICE_TIMEOUT,
    TRIGGERS,
    ROUTE_EVENTS,
    ALLOW_LATEST,
    notes::KEY,
];

/// Two ways to give one setting: overriding either replaces both.
const RIVAL_KEYS: [[&str; 2]; 2] = [["Strategy", "Steps"], ["Waves", "Targets"]];

/// Parsed input that has not been given a meaning yet.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) root: Node,
    /// The macro found that conditions can take away every function.
    pub(crate) may_be_empty: bool,
    pub(crate) is_deployed: bool,
}

/// Cheap to clone, which keeps YAML aliases from multiplying memory.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub position: Option<Position>,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Null,
    /// Written without quotes: inside a payload it may be a number or a boolean.
    Bare(Arc<str>),
    Text(Arc<str>),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
}

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: Arc<str>,
    pub position: Option<Position>,
    pub value: Node,
}

impl Document {
    pub(crate) fn of(root: Node) -> Self {
        Self {
            root,
            may_be_empty: false,
            is_deployed: false,
        }
    }

    /// Takes a custom resource's properties, without those that every resource has.
    pub fn from_properties(properties: &Value) -> Self {
        let may_be_empty = !notes::list(properties, notes::CONDITIONS).is_empty();
        Self {
            may_be_empty,
            ..Self::of_resource(Node::from(properties))
        }
    }

    pub(crate) fn of_resource(properties: Node) -> Self {
        let mut document = Self::of(properties);
        // Properties that are nested too deeply stay whole, so that reading them is refused.
        if document.check_depth().is_ok() {
            for key in ENVELOPE_KEYS {
                document.take(key);
            }
        }
        document
    }

    /// For the properties of a Delete or a rollback. A stack was deployed with them, so they must still be read, and
    /// what is refused only to catch a mistake is let through.
    pub fn deployed(properties: &Value) -> Self {
        Self {
            is_deployed: true,
            ..Self::from_properties(properties)
        }
    }

    /// Text is checked as it is parsed, but properties arrive as a finished tree.
    pub(crate) fn check_depth(&self) -> Result<(), Error> {
        let mut entries = self.root.entries().iter();
        let Some(entry) = entries.find(|entry| entry.value.height() >= limits::DEPTH) else {
            return Ok(());
        };
        let origin = Origin::path(shortened(&entry.key).escape_debug().to_string());
        Err(origin.error(format!(
            "over the limit of {} levels of nesting",
            limits::DEPTH
        )))
    }

    pub fn is_map(&self) -> bool {
        self.root.is_map()
    }

    /// The text of a document that is a single value.
    pub fn as_text(&self) -> Option<&str> {
        self.root.text()
    }

    /// Removes a top-level key, in any letter case, and returns its value.
    pub fn take(&mut self, key: &str) -> Option<Self> {
        let mut entries = self.root.entries().to_vec();
        let index = entries.iter().position(|entry| same_key(&entry.key, key))?;
        let taken = entries.remove(index);
        self.root.content = Content::Map(entries.into());
        Some(Self::of(taken.value))
    }

    /// Replaces each top-level key that `overrides` has. Unless both are maps, anything but nothing replaces all.
    pub fn overlay(&mut self, overrides: Self) {
        match (&self.root.content, &overrides.root.content) {
            (_, Content::Null) => {}
            (Content::Map(old), Content::Map(new)) => {
                let replaced: HashSet<_> = new.iter().map(|entry| setting(&entry.key)).collect();
                let kept = old
                    .iter()
                    .filter(|entry| !replaced.contains(&setting(&entry.key)));
                self.root.content = Content::Map(kept.chain(new.iter()).cloned().collect());
            }
            _ => *self = overrides,
        }
    }

    pub fn to_json(&self) -> Value {
        self.root.to_json()
    }
}

/// One name for a key in any letter case, and for its rival.
fn setting(key: &str) -> String {
    for [first, second] in RIVAL_KEYS {
        if second.eq_ignore_ascii_case(key) {
            return first.to_ascii_lowercase();
        }
    }
    key.to_ascii_lowercase()
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Bare(text) | Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// How many levels lie below this one.
    fn height(&self) -> usize {
        let tallest_child = match &self.content {
            Content::List(items) => items.iter().map(Self::height).max(),
            Content::Map(entries) => entries.iter().map(|entry| entry.value.height()).max(),
            _ => None,
        };
        tallest_child.map_or(0, |height| height + 1)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Null)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.content, Content::Map(_))
    }

    /// A list's items. Any other value stands for a list of one.
    pub fn as_list(&self) -> &[Node] {
        match &self.content {
            Content::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// Empty unless this is a map.
    pub fn entries(&self) -> &[Entry] {
        match &self.content {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn to_json(&self) -> Value {
        serde_json::to_value(self).expect("keys are text and numbers were checked")
    }

    /// Unlike a `Value`, this keeps every digit of a number.
    pub fn to_json_text(&self) -> String {
        serde_json::to_string(self).expect("keys are text and numbers were checked")
    }
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Null => json.serialize_unit(),
            Content::Text(text) => json.serialize_str(text),
            Content::Bare(text) => match &**text {
                "true" | "True" | "TRUE" => json.serialize_bool(true),
                "false" | "False" | "FALSE" => json.serialize_bool(false),
                // Only what JSON calls a number: one with a leading zero is an identifier.
                number if number.parse::<Number>().is_ok() => {
                    serde_json::from_str::<&RawValue>(number)
                        .map_err(serde::ser::Error::custom)?
                        .serialize(json)
                }
                text => json.serialize_str(text),
            },
            Content::List(items) => json.collect_seq(items.iter()),
            Content::Map(entries) => {
                json.collect_map(entries.iter().map(|entry| (&*entry.key, &entry.value)))
            }
        }
    }
}

impl From<&Value> for Node {
    fn from(value: &Value) -> Self {
        let entry = |(key, value): (&String, &Value)| Entry {
            key: key[..].into(),
            position: None,
            value: value.into(),
        };
        let content = match value {
            Value::Null => Content::Null,
            Value::Bool(_) | Value::Number(_) => Content::Bare(value.to_string().into()),
            Value::String(text) => Content::Text(text[..].into()),
            Value::Array(items) => Content::List(items.iter().map(Self::from).collect()),
            Value::Object(entries) => Content::Map(entries.iter().map(entry).collect()),
        };
        Self {
            position: None,
            content,
        }
    }
}
