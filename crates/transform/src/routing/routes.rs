//! Which alias each function's events should reach, and under which conditions.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use manifest::{notes, property as key};
use serde_json::{Value, json};

use super::early_alias::is_early_alias;
use super::options::RoutingOptions;
use crate::expression::{Guard, branches, bytes, choice, descendants, items, no_value, when};
use crate::kinds::{ALIAS, RELEASE};
use crate::mentions::{Finder, Mention, Qualifier, Spelling};
use crate::properties::{Entry, Exclusions, entries, function_named, is_fleet};
use crate::template::Template;
use crate::{Refusal, limits};

/// Each condition of a route repeats the routes after it, in the expression that chooses between them.
const MAX_BRANCHES: usize = 256;

pub struct Route {
    /// The resource that makes the alias.
    pub owner: String,
    pub alias: Value,
    /// The alias, as [`Finder::spell`] gives it.
    name: Option<String>,
    /// What must hold, given that the function exists.
    pub guards: Vec<Guard>,
    pub takes_events: bool,
}

/// The maps are keyed by the function's logical id, and their lists are in the template's order.
#[derive(Default)]
pub struct Routes {
    with_events: HashMap<String, Vec<Route>>,
    /// The aliases of resources with `RouteEvents: false`.
    without_events: HashMap<String, Vec<Route>>,
    /// The resources that route the function's events, as indexes into `options`.
    owners: HashMap<String, HashSet<usize>>,
    options: Vec<RoutingOptions>,
    /// How many bytes of aliases have been handed out.
    spent: Cell<usize>,
}

impl Routes {
    pub fn of(template: &Template, finder: &Finder) -> Result<Self, Refusal> {
        let mut this = Self::default();
        for owner in template.ids_of(&[ALIAS, RELEASE]) {
            let options = RoutingOptions::of(template, &owner)?;
            if !is_fleet(template.properties(&owner)) && !is_early_alias(template, &owner) {
                this.add(template, finder, &owner, options.is_some())?;
                this.options.extend(options);
            }
        }
        Ok(this)
    }

    fn add(
        &mut self,
        template: &Template,
        finder: &Finder,
        owner: &str,
        takes_events: bool,
    ) -> Result<(), Refusal> {
        let properties = template.properties(owner);
        let entries = match template.kind(owner) {
            ALIAS => vec![Entry {
                key: None,
                function: properties[key::FUNCTION_NAME].clone(),
                alias: &properties[key::NAME],
                settings: properties,
                guards: Vec::new(),
            }],
            _ => entries(properties),
        };
        let exclusions = match Exclusions::of(template, owner) {
            Err(_) if !takes_events => return Ok(()),
            exclusions => exclusions?,
        };
        let helpers = items(&properties[notes::KEY][notes::HELPERS]);
        for entry in entries {
            let alias = or_else(entry.alias, &properties[key::ALIAS]);
            self.spend(&alias);
            self.check_room()?;
            if alias.is_null() {
                continue;
            }
            for (mut guards, name) in branches(&entry.function, &entry.guards) {
                let Some(function) = function_named(template, name) else {
                    continue;
                };
                let key = entry
                    .key
                    .or(template.properties(&function)["FunctionName"].as_str());
                let is_left_out =
                    |key| exclusions.covers(key) || helpers.iter().any(|helper| helper == key);
                if key.is_some_and(is_left_out) {
                    continue;
                }
                if let Some(guard) = template.guard(owner)
                    && !guards.contains(&guard)
                {
                    guards.push(guard);
                }
                guards.retain(|guard| Some(guard) != template.guard(&function).as_ref());
                if takes_events {
                    let owners = self.owners.entry(function.clone()).or_default();
                    owners.insert(self.options.len());
                }
                let all = if takes_events {
                    &mut self.with_events
                } else {
                    &mut self.without_events
                };
                let known = all.entry(function).or_default();
                let covers_it =
                    |route: &Route| route.alias == alias && implies(&guards, &route.guards);
                let is_known = takes_events && known.iter().any(covers_it);
                if is_known || known.len() > MAX_BRANCHES {
                    continue;
                }
                known.push(Route {
                    owner: owner.to_owned(),
                    alias: alias.clone(),
                    name: finder.spell(&alias),
                    guards,
                    takes_events,
                });
                self.spend(&alias);
                self.check_room()?;
            }
        }
        Ok(())
    }

    pub fn to(&self, function: &str) -> &[Route] {
        self.with_events
            .get(function)
            .map(Vec::as_slice)
            .unwrap_or_default()
    }

    /// The resource that is told about the function's callers.
    pub fn owner(&self, function: &str) -> &str {
        self.to(function).first().map_or("", |route| &route.owner)
    }

    /// The routes to the alias that a qualifier names, with events or without.
    pub fn that_make(&self, function: &str, qualifier: &Qualifier) -> Vec<&Route> {
        let all = self
            .to(function)
            .iter()
            .chain(self.without_events.get(function).into_iter().flatten());
        match qualifier {
            Qualifier::Absent => Vec::new(),
            Qualifier::Named(name) => all
                .filter(|route| route.name.as_ref() == Some(name))
                .collect(),
            Qualifier::Computed(value) => {
                let parts = descendants(value);
                all.filter(|route| parts.contains(&&with_colon(&route.alias)))
                    .collect()
            }
        }
    }

    /// Whether the function's resource has `RouteEvents: all`.
    pub fn takes_every_caller(&self, function: &str) -> bool {
        self.options_for(function)
            .any(|options| options.every_caller)
    }

    /// Whether `AllowLatest` lists the caller.
    pub fn may_stay(&self, caller: &str, function: &str) -> bool {
        self.options_for(function)
            .any(|options| options.allow_latest.contains(caller))
    }

    fn options_for(&self, function: &str) -> impl Iterator<Item = &RoutingOptions> {
        self.owners
            .get(function)
            .into_iter()
            .flatten()
            .map(|&index| &self.options[index])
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
                one.alias != other.alias
                    && (implies(&one.guards, &other.guards) || implies(&other.guards, &one.guards))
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

    /// What to put after the function's name or ARN. Gives nothing once [`Self::check_room`] would refuse.
    pub fn suffix(&self, function: &str) -> Option<Value> {
        let routes = self.with_events.get(function)?;
        self.check_room().ok()?;
        let suffix = self.choose(function, routes, "".into(), with_colon);
        self.spend(&suffix);
        Some(suffix)
    }

    /// The same, for a hash.
    pub fn suffix_to_hash(&self, function: &str) -> Value {
        self.choose(function, self.to(function), "".into(), with_colon)
    }

    /// The suffix, unless the caller is meant to stay on `$LATEST`.
    pub fn suffix_for(&self, caller: &str, function: &str) -> Option<Value> {
        if self.may_stay(caller, function) {
            None
        } else {
            self.suffix(function)
        }
    }

    /// A name that is written out still means something while the template's function does not exist.
    pub fn guarded_suffix(
        &self,
        template: &Template,
        user: &str,
        mention: &Mention,
    ) -> Option<Value> {
        let suffix = self.suffix(&mention.function)?;
        if mention.spelling == Spelling::Reference {
            return Some(suffix);
        }
        let guard = template.guard_from(user, &mention.function);
        Some(when(guard.as_slice(), suffix, &"".into()))
    }

    pub fn guarded_suffix_for(
        &self,
        template: &Template,
        caller: &str,
        mention: &Mention,
    ) -> Option<Value> {
        if self.may_stay(caller, &mention.function) {
            None
        } else {
            self.guarded_suffix(template, caller, mention)
        }
    }

    /// An alias is written out for each of its callers, and its expression can be long.
    pub fn check_room(&self) -> Result<(), Refusal> {
        if self.spent.get() > 2 * limits::BYTES {
            Err(limits::too_large())
        } else {
            Ok(())
        }
    }

    fn spend(&self, value: &Value) {
        self.spent
            .update(|spent| spent + bytes(value, limits::BYTES));
    }

    /// The alias's name, for a resource that exists only while some route holds.
    pub fn alias(&self, function: &str) -> Option<Value> {
        let (last, earlier) = self.to(function).split_last()?;
        self.check_room().ok()?;
        let alias = self.choose(function, earlier, last.alias.clone(), Value::clone);
        self.spend(&alias);
        Some(alias)
    }

    fn is_too_branched(&self, function: &str) -> bool {
        let routes = self.to(function);
        let mut branches: usize = 1;
        for route in routes.iter().rev() {
            branches = branches
                .saturating_mul(route.guards.len())
                .saturating_add(1);
        }
        routes.len() > MAX_BRANCHES || branches > MAX_BRANCHES
    }

    /// The first of `routes` whose conditions hold.
    fn choose(
        &self,
        function: &str,
        routes: &[Route],
        otherwise: Value,
        spell: impl Fn(&Value) -> Value,
    ) -> Value {
        if self.is_too_branched(function) {
            // Still counted as rerouted, so that `check_unambiguous` refuses it.
            return otherwise;
        }
        routes.iter().rev().fold(otherwise, |otherwise, route| {
            when(&route.guards, spell(&route.alias), &otherwise)
        })
    }
}

fn implies(these: &[Guard], those: &[Guard]) -> bool {
    those.iter().all(|guard| these.contains(guard))
}

fn with_colon(alias: &Value) -> Value {
    match alias.as_str() {
        Some(name) => format!(":{name}").into(),
        None => json!({"Fn::Join": ["", [":", alias]]}),
    }
}

/// `value`, with `default` wherever it gives nothing.
fn or_else(value: &Value, default: &Value) -> Value {
    match choice(value) {
        Some((condition, yes, no)) => {
            json!({"Fn::If": [condition, or_else(yes, default), or_else(no, default)]})
        }
        None if value.is_null() || *value == no_value() => default.clone(),
        None => value.clone(),
    }
}
