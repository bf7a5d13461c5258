//! Which alias each function's events should reach, and under which conditions.

use std::collections::HashMap;

use manifest::property as key;
use serde_json::{Value, json};

use crate::Refusal;
use crate::expression::{Guard, branches, choice, flag, no_value, when};
use crate::properties::{Entry, entries, excluded, function_named, is_fleet};
use crate::template::Template;
use crate::tokens::{ALIAS, RELEASE};

/// Each condition of a route repeats the routes after it, in the expression that chooses between them.
const MAX_BRANCHES: usize = 256;

pub struct Route {
    /// The resource that makes the alias.
    pub owner: String,
    pub alias: Value,
    /// What must hold, given that the function exists.
    pub guards: Vec<Guard>,
}

/// By the function's logical id, in the template's order.
pub struct Routes(HashMap<String, Vec<Route>>);

impl Routes {
    pub fn of(template: &Template) -> Result<Self, Refusal> {
        let mut routes = HashMap::<_, Vec<Route>>::new();
        for owner in template.ids_of(&[ALIAS, RELEASE]) {
            let properties = template.properties(&owner);
            if !routes_events(template, &owner)? || is_fleet(properties) {
                continue;
            }
            let (function, alias) = (properties[key::FUNCTION_NAME].clone(), &properties[key::NAME]);
            let entries = match template.kind(&owner) {
                ALIAS => vec![Entry { key: None, function, alias, guards: Vec::new() }],
                _ => entries(properties),
            };
            for entry in entries {
                let alias = or_else(entry.alias, &properties[key::ALIAS]);
                for (mut guards, name) in branches(&entry.function, &entry.guards) {
                    let Some(function) = function_named(template, name).filter(|_| !alias.is_null()) else { continue };
                    let key = entry.key.or(template.properties(&function)["FunctionName"].as_str());
                    if excluded(template, &owner)?.iter().any(|excluded| Some(excluded.as_str()) == key) {
                        continue;
                    }
                    guards.extend(template.guard(&owner).filter(|guard| !guards.contains(guard)));
                    guards.retain(|guard| Some(guard) != template.guard(&function).as_ref());
                    let known = routes.entry(function).or_default();
                    if !known.iter().any(|route| route.alias == alias && implies(&guards, &route.guards)) {
                        known.push(Route { owner: owner.clone(), alias: alias.clone(), guards });
                    }
                }
            }
        }
        Ok(Self(routes))
    }

    pub fn to(&self, function: &str) -> &[Route] {
        self.0.get(function).map(Vec::as_slice).unwrap_or_default()
    }

    /// Two aliases may share a function's events only if conditions choose between them.
    pub fn check_unambiguous(&self, function: &str) -> Result<(), Refusal> {
        let routes = self.to(function);
        if self.is_too_branched(function) {
            return Err(format!(
                "too many aliases and conditions decide where the events of {function} go: \
                 set RouteEvents: false on the resources whose alias should not get them"
            ));
        }
        for (index, one) in routes.iter().enumerate() {
            let clashes = |other: &&Route| {
                one.alias != other.alias && (implies(&one.guards, &other.guards) || implies(&other.guards, &one.guards))
            };
            if let Some(other) = routes[index + 1..].iter().find(clashes) {
                return Err(format!(
                    "{} and {} give {function} different aliases, and its events can go to only one: \
                     set RouteEvents: false on the resource whose alias should not get them",
                    one.owner, other.owner
                ));
            }
        }
        Ok(())
    }

    /// What to put after the function's name or ARN.
    pub fn suffix(&self, function: &str) -> Option<Value> {
        let spell = |alias: &Value| match alias.as_str() {
            Some(name) => format!(":{name}").into(),
            None => json!({"Fn::Join": ["", [":", alias]]}),
        };
        Some(self.choose(function, self.0.get(function)?, "".into(), spell))
    }

    /// The alias's name, for a resource that exists only while some route holds.
    pub fn alias(&self, function: &str) -> Option<Value> {
        let (last, earlier) = self.to(function).split_last()?;
        Some(self.choose(function, earlier, last.alias.clone(), Value::clone))
    }

    fn is_too_branched(&self, function: &str) -> bool {
        let routes = self.to(function).iter().rev();
        routes.fold(1usize, |after, route| after.saturating_mul(route.guards.len()).saturating_add(1)) > MAX_BRANCHES
    }

    /// The first of `routes` whose conditions hold.
    fn choose(&self, function: &str, routes: &[Route], otherwise: Value, spell: impl Fn(&Value) -> Value) -> Value {
        if self.is_too_branched(function) {
            // Still counted as rerouted, so that `check_unambiguous` refuses it.
            return otherwise;
        }
        routes.iter().rev().fold(otherwise, |otherwise, route| when(&route.guards, spell(&route.alias), &otherwise))
    }
}

fn implies(these: &[Guard], those: &[Guard]) -> bool {
    those.iter().all(|guard| these.contains(guard))
}

fn routes_events(template: &Template, id: &str) -> Result<bool, Refusal> {
    match template.resolve(&template.properties(id)[key::ROUTE_EVENTS]) {
        Value::Null => Ok(true),
        value => {
            flag(value).ok_or_else(|| format!("{id}: RouteEvents must be true, false or a Ref to such a parameter"))
        }
    }
}

/// `value`, with `default` wherever it gives nothing.
fn or_else(value: &Value, default: &Value) -> Value {
    match choice(value) {
        Some((condition, yes, no)) => json!({"Fn::If": [condition, or_else(yes, default), or_else(no, default)]}),
        None if value.is_null() || *value == no_value() => default.clone(),
        None => value.clone(),
    }
}
