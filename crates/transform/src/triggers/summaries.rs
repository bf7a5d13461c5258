//! The small form of triggers: one hash of all that is written out, and once each whatever CloudFormation fills in.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};

use super::secrets::{Secrets, mapping_names};
use super::versioned::versioned;
use crate::expression::{call, children, choice, digest, if_else, reference, substituted, target};
use crate::limits::dynamic_references;

/// These give the same result for the same arguments and mappings. Listed this way round so that a function that
/// CloudFormation adds later counts as a lookup.
const STEADY: [&str; 10] = [
    "Fn::Base64",
    "Fn::Cidr",
    "Fn::FindInMap",
    "Fn::GetAZs",
    "Fn::Join",
    "Fn::Length",
    "Fn::Select",
    "Fn::Split",
    "Fn::Sub",
    "Fn::ToJsonString",
];

pub struct Summaries<'a> {
    secrets: &'a Secrets<'a>,
    by_source: HashMap<String, Summary>,
    mapping_hashes: HashMap<Option<&'a str>, String>,
}

struct Summary {
    hash: String,
    unresolved: IndexSet<Value>,
}

impl<'a> Summaries<'a> {
    pub fn new(secrets: &'a Secrets<'a>) -> Self {
        Self {
            secrets,
            by_source: HashMap::new(),
            mapping_hashes: HashMap::new(),
        }
    }

    /// The triggers of the resource `id`.
    pub fn of(&mut self, id: &str, sources: &IndexSet<String>) -> Value {
        for source in sources {
            if !self.by_source.contains_key(source) {
                let summary = self.summarise(source);
                self.by_source.insert(source.clone(), summary);
            }
        }
        // What a conditional function refers to may exist only under its condition.
        let mut by_guard = IndexMap::<_, IndexSet<_>>::new();
        for source in sources {
            let guard = self.secrets.template.guard_from(id, source);
            by_guard
                .entry(guard)
                .or_default()
                .extend(&self.by_source[source].unresolved);
        }
        let mut values = Vec::new();
        for (guard, unresolved) in by_guard {
            match guard {
                Some((condition, _)) => {
                    values.push(either(&condition, unresolved.into_iter().cloned(), []))
                }
                None => values.extend(unresolved.into_iter().cloned()),
            }
        }
        let hashes: Value = sources
            .iter()
            .map(|source| (source, self.by_source[source].hash.as_str()))
            .collect();
        let mut triggers = json!({"Hash": format!("sha256:{}", digest(&hashes))});
        triggers["Values"] = values.into();
        triggers
    }

    fn summarise(&mut self, source: &str) -> Summary {
        let secrets = self.secrets;
        let mut hashes = Map::new();
        let mut unresolved = IndexSet::new();
        for (key, value) in versioned(secrets.template, source) {
            let mut parts: Vec<_> = [value]
                .into_iter()
                .chain(secrets.pointers(value))
                .map(digest)
                .collect();
            for name in IndexSet::<_>::from_iter(mapping_names(value)) {
                let known = self.mapping_hashes.entry(name);
                let hash = known.or_insert_with(|| digest(secrets.mapping(name)));
                parts.push(hash.clone());
            }
            hashes.insert(key.clone(), parts.into());
            self.collect(value, true, &mut unresolved);
        }
        Summary {
            hash: digest(&hashes.into()),
            unresolved,
        }
    }

    /// `whole` is false among a function's arguments, where text may be a piece of a dynamic reference.
    fn collect(&self, value: &Value, whole: bool, found: &mut IndexSet<Value>) {
        if let Some((condition, yes, no)) = choice(value) {
            let [yes, no] = [yes, no].map(|branch| {
                let mut found = IndexSet::new();
                self.collect(branch, whole, &mut found);
                found
            });
            found.insert(either(condition, yes, no));
            return;
        }
        let function = call(value).map(|(name, _)| name);
        let is_lookup = function.is_some_and(|name| !STEADY.contains(&name));
        let is_whole_text = whole && (function.is_some() || value.is_string());
        let looks_outside = is_lookup || (is_whole_text && dynamic_references(value) > 0);
        if looks_outside && found.contains(value) {
            return;
        }
        if looks_outside && !self.secrets.withholds(value) {
            if target(value) != Some(("AWS::NoValue", None)) {
                found.insert(value.clone());
            }
            return;
        }
        let harmless = substituted(value)
            .filter(|(name, attribute)| !self.secrets.is_secret(name, *attribute));
        found.extend(harmless.map(|(name, attribute)| reference(name, attribute)));
        for child in children(value) {
            self.collect(child, whole && function.is_none(), found);
        }
    }
}

/// Changes with the condition, even if neither side has a value.
fn either(
    condition: &str,
    yes: impl IntoIterator<Item = Value>,
    no: impl IntoIterator<Item = Value>,
) -> Value {
    let yes = ["yes".into()].into_iter().chain(yes).collect();
    let no = ["no".into()].into_iter().chain(no).collect();
    if_else(condition, yes, no)
}
