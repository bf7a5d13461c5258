//! Lets a caller that uses IAM credentials invoke the alias: a statement about a function does not cover its aliases.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use serde_json::Value;

use super::Rerouted;
use super::qualify::{qualify, qualify_text};
use super::routes::Routes;
use super::survey::Caller;
use crate::expression::{children_mut, choice, descendants, items};
use crate::mentions::{Finder, Mention, Spelling};
use crate::policies::{self, Attached};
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
    let (mut by_role, mut for_anyone) = (HashMap::<_, HashSet<&str>>::new(), HashSet::new());
    for Rerouted { id, function, .. } in rerouted {
        let Some(caller) = callers.get(id) else {
            continue;
        };
        caller
            .roles
            .iter()
            .for_each(|role| _ = by_role.entry(role).or_default().insert(function));
        if caller.calls_as_its_user {
            for_anyone.insert(function.as_str());
        }
    }
    let mut by_holder = HashMap::<_, HashSet<&str>>::new();
    for (role, functions) in by_role {
        attached
            .to(role)
            .chain([role])
            .for_each(|holder| by_holder.entry(holder).or_default().extend(&functions));
    }
    for holder in policies::holders(template) {
        let own = by_holder.get(&holder);
        if own.is_none() && for_anyone.is_empty() || !template.properties(&holder).is_object() {
            continue;
        }
        let concerns = |function: &str| {
            for_anyone.contains(function) || own.is_some_and(|own| own.contains(function))
        };
        let mut properties = std::mem::take(template.properties_mut(&holder));
        let on_alias = |resource: &mut Value| {
            qualify(resource, &mut |function| {
                concerns(function).then(|| routes.suffix_for(&holder, function))?
            });
            qualify_text(resource, finder, false, &mut |mention: &Mention| {
                let applies = mention.spelling == Spelling::Arn && concerns(&mention.function);
                applies.then(|| routes.guarded_suffix_for(template, &holder, mention))?
            });
        };
        properties
            .values_mut()
            .for_each(|property| extend_statements(property, &on_alias));
        *template.properties_mut(&holder) = properties;
    }
}

fn extend_statements(value: &mut Value, on_alias: &dyn Fn(&mut Value)) {
    if value.get("Effect").is_none() {
        children_mut(value)
            .into_iter()
            .for_each(|child| extend_statements(child, on_alias));
    } else if let Some(resources) = value.get_mut("Resource") {
        extend_list(resources, on_alias);
    }
}

fn extend_list(list: &mut Value, on_alias: &dyn Fn(&mut Value)) {
    // A choice between lists cannot be an item of one.
    if choice(list).is_some_and(|(_, yes, no)| gives_a_list(yes) || gives_a_list(no)) {
        return [1, 2]
            .into_iter()
            .for_each(|side| extend_list(&mut list["Fn::If"][side], on_alias));
    }
    let written: HashSet<_> = items(list).iter().collect();
    let aliases = items(list).iter().cloned().filter_map(|mut resource| {
        on_alias(&mut resource);
        (!written.contains(&resource)).then_some(resource)
    });
    let aliases: IndexSet<_> = aliases.collect();
    if !aliases.is_empty() {
        *list = items(list).iter().cloned().chain(aliases).collect();
    }
}

fn gives_a_list(value: &Value) -> bool {
    value.is_array()
        || choice(value).is_some_and(|(_, yes, no)| gives_a_list(yes) || gives_a_list(no))
}

/// What each statement that allows invoking names as its resources. A policy of AWS's own that allows it for every
/// function counts as `*`.
pub fn invoking_statements(properties: &Value) -> Vec<&Value> {
    const ANY_FUNCTION: [&str; 4] = [
        "/AdministratorAccess",
        "/PowerUserAccess",
        "/AWSLambdaRole",
        "/AWSLambda_FullAccess",
    ];
    static EVERYTHING: std::sync::LazyLock<Value> = std::sync::LazyLock::new(|| "*".into());
    let invokes = |action: &str| {
        let action = action.to_ascii_lowercase();
        matches!(action.as_str(), "*" | "lambda:*") || action.starts_with("lambda:invoke")
    };
    let allows = |statement: &&Value| {
        statement["Effect"] == "Allow" && texts(&statement["Action"]).any(invokes)
    };
    let statements = descendants(properties)
        .into_iter()
        .filter(allows)
        .map(|statement| &statement["Resource"]);
    let is_broad = texts(&properties["ManagedPolicyArns"])
        .any(|arn| ANY_FUNCTION.iter().any(|end| arn.ends_with(end)));
    statements.chain(is_broad.then_some(&*EVERYTHING)).collect()
}

pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    descendants(value).into_iter().filter_map(Value::as_str)
}
