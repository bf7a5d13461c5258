//! A template after SAM's transform: its resources and parameters.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use crate::expression::{Guard, bytes, fields, flag, items, plain_map, references, target, when};
use crate::kinds::FUNCTION;
use crate::{Refusal, kinds, limits};

/// Twice what CloudFormation takes.
const MAX_RESOURCES: usize = 2 * limits::RESOURCES;

pub struct Template {
    /// A map whose `Resources` is a map.
    body: Value,
    parameter_values: Map<String, Value>,
    /// Logical ids, by the function's `FunctionName` as it is written.
    functions_by_name: HashMap<Value, String>,
}

impl Template {
    pub fn new(
        fragment: Map<String, Value>,
        parameter_values: Map<String, Value>,
    ) -> Result<Self, Refusal> {
        let resources = fragment.get("Resources").and_then(Value::as_object).ok_or(
            "found no Resources: list this macro under the template's top-level Transform, not in Fn::Transform",
        )?;
        if resources.len() > MAX_RESOURCES {
            return Err(format!(
                "the template has {} resources; the limit is {MAX_RESOURCES}",
                resources.len()
            ));
        }
        for (id, resource) in resources {
            check_resource(id, resource)?;
        }
        let mut this = Self {
            body: fragment.into(),
            parameter_values,
            functions_by_name: HashMap::new(),
        };
        if this.bytes() > limits::BYTES {
            return Err(
                "the template is over CloudFormation's limit of 1 MB: split the stack".to_owned(),
            );
        }
        for id in this.ids_of(&[FUNCTION]) {
            let name = this.properties(&id)["FunctionName"].clone();
            if !name.is_null() {
                this.functions_by_name.entry(name).or_insert(id);
            }
        }
        Ok(this)
    }

    pub fn take_value(&mut self) -> Value {
        self.body.take()
    }

    /// The length as JSON, or some figure over CloudFormation's limit.
    pub fn bytes(&self) -> usize {
        bytes(&self.body, limits::BYTES)
    }

    /// The function whose `FunctionName` is written exactly like this.
    pub fn function_called(&self, name: &Value) -> Option<&String> {
        self.functions_by_name.get(name)
    }

    /// Null if it is absent, as with every other getter here.
    pub fn section(&self, name: &str) -> &Value {
        &self.body[name]
    }

    pub fn section_mut(&mut self, name: &str) -> &mut Map<String, Value> {
        map_mut(&mut self.body[name])
    }

    pub fn resources(&self) -> impl Iterator<Item = (&String, &Value)> {
        fields(&self.body["Resources"])
    }

    pub fn resource(&self, id: &str) -> &Value {
        &self.body["Resources"][id]
    }

    pub fn kind(&self, id: &str) -> &str {
        self.resource(id)["Type"].as_str().unwrap_or_default()
    }

    pub fn ids_of(&self, kinds: &[&str]) -> Vec<String> {
        self.resources()
            .map(|(id, _)| id)
            .filter(|id| kinds.contains(&self.kind(id)))
            .cloned()
            .collect()
    }

    pub fn properties(&self, id: &str) -> &Value {
        &self.resource(id)["Properties"]
    }

    pub fn properties_mut(&mut self, id: &str) -> &mut Map<String, Value> {
        map_mut(&mut self.body["Resources"][id]["Properties"])
    }

    pub fn add_resource(&mut self, id: &str, resource: Value) -> Result<(), Refusal> {
        let replaced = self
            .section_mut("Resources")
            .insert(id.to_owned(), resource);
        if replaced.is_some() {
            return Err(format!(
                "{id}: the macro needs this logical id for a resource of its own; rename yours"
            ));
        }
        Ok(())
    }

    /// What must hold for the resource to exist.
    pub fn guard(&self, id: &str) -> Option<Guard> {
        self.resource(id)["Condition"]
            .as_str()
            .map(|condition| (condition.to_owned(), true))
    }

    /// What must still be checked before `user` may refer to `id`.
    pub fn guard_from(&self, user: &str, id: &str) -> Option<Guard> {
        let guard = self.guard(id);
        if guard == self.guard(user) {
            None
        } else {
            guard
        }
    }

    pub fn is_no_echo(&self, parameter: &str) -> bool {
        flag(&self.body["Parameters"][parameter]["NoEcho"]) == Some(true)
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &String> {
        let declared = fields(&self.body["Parameters"]).map(|(name, _)| name);
        declared.chain(self.parameter_values.keys())
    }

    pub fn parameter_value(&self, name: &str) -> &Value {
        self.parameter_values
            .get(name)
            .unwrap_or(&self.body["Parameters"][name]["Default"])
    }

    /// The value of a `Ref` to a parameter; anything else as it is.
    pub fn resolve<'a>(&'a self, value: &'a Value) -> &'a Value {
        match target(value) {
            Some((name, None))
                if !self.is_no_echo(name) && !self.parameter_value(name).is_null() =>
            {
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
            map_mut(&mut resource["Metadata"])
                .insert(format!("LambdaReleaseAfter{first}"), reference);
        } else if !items(&resource["DependsOn"])
            .iter()
            .any(|name| name == first)
        {
            match &mut resource["DependsOn"] {
                Value::Array(names) => names.push(first.into()),
                one => *one = [items(one), &[first.into()]].concat().into(),
            }
        }
    }

    /// What `id` waits for directly, under any condition. Parameters are among them.
    pub fn needs(&self, id: &str) -> IndexSet<&str> {
        let resource = self.resource(id);
        let named = items(&resource["DependsOn"])
            .iter()
            .filter_map(Value::as_str);
        let mut needs = references(resource);
        needs.extend(named);
        needs
    }

    /// The same, to keep while the template changes.
    pub fn owned_needs(&self, id: &str) -> IndexSet<String> {
        self.needs(id).into_iter().map(str::to_owned).collect()
    }
}

fn check_resource(id: &str, resource: &Value) -> Result<(), Refusal> {
    let kind = resource["Type"].as_str().unwrap_or_default();
    if id.starts_with("Fn::ForEach::") {
        Err(format!(
            "{id} is not expanded yet: list AWS::LanguageExtensions first under Transform"
        ))
    } else if kind.starts_with("AWS::Serverless::") {
        Err(format!(
            "{id} is still an {kind}, so this macro ran before SAM's transform. \
             Swap them: under Transform, list AWS::Serverless-2016-10-31 first and this macro after it"
        ))
    } else if !resource.is_object() {
        Err(format!("{id} must be a map with a Type"))
    } else if kinds::OURS.contains(&kind)
        && !resource["Properties"].is_null()
        && plain_map(&resource["Properties"]).is_none()
    {
        Err(format!(
            "{id}: Properties must be a map that is written out in the template"
        ))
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
