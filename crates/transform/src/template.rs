//! A template after SAM's transform: its resources, and which waits for which.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::Refusal;
use crate::expression::{Guard, flag, items, plain_map, references, target, when};

pub const FUNCTION: &str = "AWS::Lambda::Function";

/// Twice what CloudFormation takes.
const MAX_RESOURCES: usize = 1000;

pub struct Template {
    /// A map whose `Resources` is a map.
    body: Value,
    parameter_values: Map<String, Value>,
}

impl Template {
    pub fn new(fragment: Map<String, Value>, parameter_values: Map<String, Value>) -> Result<Self, Refusal> {
        let resources = fragment.get("Resources").and_then(Value::as_object).ok_or(
            "found no Resources: list this macro under the template's top-level Transform, not in Fn::Transform",
        )?;
        if resources.len() > MAX_RESOURCES {
            return Err(format!("the template has {} resources; the limit is {MAX_RESOURCES}", resources.len()));
        }
        for (id, resource) in resources {
            check_resource(id, resource)?;
        }
        Ok(Self { body: fragment.into(), parameter_values })
    }

    pub fn into_value(self) -> Value {
        self.body
    }

    /// Null if it is absent, as with every other getter here.
    pub fn section(&self, name: &str) -> &Value {
        &self.body[name]
    }

    pub fn section_mut(&mut self, name: &str) -> &mut Map<String, Value> {
        map_mut(&mut self.body[name])
    }

    pub fn resources(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.body["Resources"].as_object().into_iter().flatten()
    }

    pub fn resource(&self, id: &str) -> &Value {
        &self.body["Resources"][id]
    }

    pub fn kind(&self, id: &str) -> &str {
        self.resource(id)["Type"].as_str().unwrap_or_default()
    }

    pub fn ids_of(&self, kinds: &[&str]) -> Vec<String> {
        self.resources().map(|(id, _)| id).filter(|id| kinds.contains(&self.kind(id))).cloned().collect()
    }

    pub fn properties(&self, id: &str) -> &Value {
        &self.resource(id)["Properties"]
    }

    pub fn properties_mut(&mut self, id: &str) -> &mut Map<String, Value> {
        map_mut(&mut self.body["Resources"][id]["Properties"])
    }

    pub fn add_resource(&mut self, id: &str, resource: Value) -> Result<(), Refusal> {
        match self.section_mut("Resources").insert(id.to_owned(), resource) {
            Some(_) => Err(format!("{id}: the macro needs this logical id for a resource of its own; rename yours")),
            None => Ok(()),
        }
    }

    /// What must hold for the resource to exist.
    pub fn guard(&self, id: &str) -> Option<Guard> {
        self.resource(id)["Condition"].as_str().map(|condition| (condition.to_owned(), true))
    }

    /// What must still be checked before `user` may refer to `id`.
    pub fn guard_from(&self, user: &str, id: &str) -> Option<Guard> {
        self.guard(id).filter(|guard| Some(guard) != self.guard(user).as_ref())
    }

    pub fn is_no_echo(&self, parameter: &str) -> bool {
        flag(&self.body["Parameters"][parameter]["NoEcho"]) == Some(true)
    }

    pub fn parameter_value(&self, name: &str) -> &Value {
        self.parameter_values.get(name).unwrap_or(&self.body["Parameters"][name]["Default"])
    }

    /// The value of a `Ref` to a parameter; anything else as it is.
    pub fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        match target(value) {
            Some((name, None)) if !self.is_no_echo(name) && !self.parameter_value(name).is_null() => {
                self.parameter_value(name)
            }
            _ => value,
        }
    }

    /// Makes `id` wait for `first`.
    pub fn depend(&mut self, id: &str, first: &str) {
        let guard = self.guard_from(id, first);
        let resource = &mut self.body["Resources"][id];
        if let Some(guard) = guard {
            // DependsOn cannot name a resource that may not exist; a reference in Metadata orders the two as well.
            let reference = when(&[guard], json!({"Ref": first}), &json!(""));
            map_mut(&mut resource["Metadata"]).insert(format!("LambdaReleaseAfter{first}"), reference);
        } else if !items(&resource["DependsOn"]).iter().any(|name| name == first) {
            resource["DependsOn"] = [items(&resource["DependsOn"]), &[first.into()]].concat().into();
        }
    }

    pub fn dependencies(&self) -> Dependencies {
        let of = |resource: &Value| {
            let named = items(&resource["DependsOn"]).iter().filter_map(Value::as_str);
            named.chain(references(resource)).map(str::to_owned).collect()
        };
        Dependencies(self.resources().map(|(id, resource)| (id.clone(), of(resource))).collect())
    }
}

fn check_resource(id: &str, resource: &Value) -> Result<(), Refusal> {
    let kind = resource["Type"].as_str().unwrap_or_default();
    if id.starts_with("Fn::ForEach::") {
        Err(format!("{id} is not expanded yet: list AWS::LanguageExtensions first under Transform"))
    } else if kind.starts_with("AWS::Serverless::") {
        Err(format!(
            "{id} is still an {kind}, so this macro ran before SAM's transform. \
             Swap them: under Transform, list AWS::Serverless-2016-10-31 first and this macro after it"
        ))
    } else if crate::tokens::types().contains(&kind)
        && !resource["Properties"].is_null()
        && plain_map(&resource["Properties"]).is_none()
    {
        Err(format!("{id}: Properties must be a map that is written out in the template"))
    } else {
        Ok(())
    }
}

fn map_mut(value: &mut Value) -> &mut Map<String, Value> {
    if !value.is_object() {
        *value = Map::new().into();
    }
    value.as_object_mut().expect("it was just made a map")
}

/// What each resource waits for directly, under any condition.
pub struct Dependencies(HashMap<String, HashSet<String>>);

impl Dependencies {
    pub fn add(&mut self, id: &str, first: &str) {
        self.0.entry(id.to_owned()).or_default().insert(first.to_owned());
    }

    /// Everything that `id` waits for, directly or not.
    pub fn before<'a>(&'a self, id: &'a str) -> HashSet<&'a str> {
        let (mut seen, mut pending) = (HashSet::new(), vec![id]);
        while let Some(id) = pending.pop() {
            pending
                .extend(self.0.get(id).into_iter().flatten().map(String::as_str).filter(|first| seen.insert(*first)));
        }
        seen
    }
}
