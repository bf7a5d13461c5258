//! Lets a caller that uses IAM credentials invoke the alias: a statement about a function does not cover its aliases.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use super::rerouted::Rerouted;
use super::routes::Routes;
use super::survey::Caller;
use crate::expression::{children_mut, choice, items, sides_mut};
use crate::mentions::{Finder, Mention, Spelling};
use crate::policies::{self, Attached};
use crate::qualify::{qualify, qualify_text};
use crate::template::Template;

/// Whatever a rerouted caller's policies say of the function, they now say of the alias too.
pub fn extend(
    template: &mut Template,
    finder: &Finder,
    routes: &Routes,
    callers: &[Caller],
    rerouted: &[Rerouted],
) {
    let attached = Attached::of(template);
    let callers: HashMap<_, _> = callers.iter().map(|caller| (&caller.id, caller)).collect();
    // The functions that are called with each role, and those that anyone's credentials may call.
    let mut by_role = HashMap::<_, HashSet<&str>>::new();
    let mut for_anyone = HashSet::new();
    for Rerouted { id, function, .. } in rerouted {
        let Some(caller) = callers.get(id) else {
            continue;
        };
        for role in &caller.roles {
            by_role.entry(role).or_default().insert(function);
        }
        if caller.calls_as_its_user {
            for_anyone.insert(function.as_str());
        }
    }
    let mut by_holder = HashMap::<_, HashSet<&str>>::new();
    for (role, functions) in by_role {
        for holder in attached.to(role).chain([role]) {
            by_holder.entry(holder).or_default().extend(&functions);
        }
    }
    for holder in policies::holders(template) {
        let own = by_holder.get(&holder);
        let is_concerned = own.is_some() || !for_anyone.is_empty();
        if !is_concerned || !template.properties(&holder).is_object() {
            continue;
        }
        let concerns = |function: &str| {
            for_anyone.contains(function) || own.is_some_and(|own| own.contains(function))
        };
        let mut properties = std::mem::take(template.properties_mut(&holder));
        let on_alias = |resource: &mut Value| {
            qualify(resource, &mut |function| {
                if !concerns(function) {
                    return None;
                }
                routes.suffix_for(&holder, function)
            });
            qualify_text(resource, finder, false, &mut |mention: &Mention| {
                if mention.spelling != Spelling::Arn || !concerns(&mention.function) {
                    return None;
                }
                routes.guarded_suffix_for(template, &holder, mention)
            });
        };
        for property in properties.values_mut() {
            extend_statements(property, &on_alias);
        }
        *template.properties_mut(&holder) = properties;
    }
}

fn extend_statements(value: &mut Value, on_alias: &dyn Fn(&mut Value)) {
    if value.get("Effect").is_none() {
        for child in children_mut(value) {
            extend_statements(child, on_alias);
        }
    } else if let Some(resources) = value.get_mut("Resource") {
        extend_list(resources, on_alias);
    }
}

fn extend_list(list: &mut Value, on_alias: &dyn Fn(&mut Value)) {
    // A choice between lists cannot be an item of one.
    if gives_a_list(list)
        && let Some(sides) = sides_mut(list)
    {
        for side in sides {
            extend_list(side, on_alias);
        }
        return;
    }
    let written: HashSet<_> = items(list).iter().collect();
    let mut aliases = IndexSet::new();
    for resource in items(list) {
        let mut resource = resource.clone();
        on_alias(&mut resource);
        if !written.contains(&resource) {
            aliases.insert(resource);
        }
    }
    if !aliases.is_empty() {
        *list = items(list).iter().cloned().chain(aliases).collect();
    }
}

fn gives_a_list(value: &Value) -> bool {
    value.is_array()
        || choice(value).is_some_and(|(_, yes, no)| gives_a_list(yes) || gives_a_list(no))
}
