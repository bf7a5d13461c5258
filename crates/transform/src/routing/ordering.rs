//! Makes each caller wait for its alias, without ever closing a dependency cycle.
//!
//! A caller normally waits for the resource that releases the function. That resource may itself wait for the
//! caller: a second function of the release holds the API's URL, say. Then the caller waits for an added
//! `CreateOnly` alias resource instead, which needs nothing but the function.

use indexmap::{IndexMap, IndexSet};
use manifest::property as key;
use serde_json::json;

use super::Rerouted;
use super::conditions::condition_for;
use super::routes::{Route, Routes};
use super::sites::{ASYNC_SETTINGS, PERMISSION, is_routed_kind};
use super::survey::{Caller, Uses, with_qualifier};
use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::expression::{digest, references};
use crate::mentions::Finder;
use crate::template::{FUNCTION, Template};
use crate::tokens::{ALIAS, INVOKE};

const SCALING_TARGET: &str = "AWS::ApplicationAutoScaling::ScalableTarget";

pub fn wait_for_aliases<'a>(
    template: &mut Template,
    dependencies: &mut Dependencies,
    routes: &Routes,
    rerouted: impl Iterator<Item = &'a Rerouted>,
) -> Result<(), Refusal> {
    let mut by_function = IndexMap::<&str, IndexSet<&str>>::new();
    rerouted.for_each(|caller| {
        _ = by_function
            .entry(&caller.function)
            .or_default()
            .insert(&caller.id)
    });
    by_function
        .keys()
        .try_for_each(|function| routes.check_unambiguous(function))?;
    for (function, callers) in by_function {
        for route in routes.to(function) {
            let first = match callers
                .iter()
                .any(|caller| dependencies.waits(&route.owner, caller))
            {
                true => early_alias(template, dependencies, function, route)?,
                false => route.owner.clone(),
            };
            if let Some(caller) = callers
                .iter()
                .find(|caller| !dependencies.order(template, caller, &first))
            {
                return Err(format!(
                    "{caller} must wait for an alias of {function}, but that alias needs {caller} first: \
                     remove the reference that makes it so, or set RouteEvents: false on {}",
                    route.owner
                ));
            }
        }
    }
    Ok(())
}

/// Orders whatever names an alias in its own words, as in `${Orders.Arn}:live`.
pub fn wait_for_written_aliases(
    template: &mut Template,
    dependencies: &mut Dependencies,
    finder: &Finder,
    routes: &Routes,
    callers: &[Caller],
) -> Result<(), Refusal> {
    let others = template
        .ids_of(&[PERMISSION, ASYNC_SETTINGS, SCALING_TARGET, INVOKE])
        .into_iter()
        .map(|id| {
            let name = if template.kind(&id) == SCALING_TARGET {
                "ResourceId"
            } else {
                key::FUNCTION_NAME
            };
            (
                Uses::of(
                    with_qualifier(finder, template.properties(&id), name),
                    routes,
                ),
                id,
            )
        });
    let others: Vec<_> = others.collect();
    for (uses, id) in callers
        .iter()
        .map(|it| (&it.uses, &it.id))
        .chain(others.iter().map(|(uses, id)| (uses, id)))
    {
        let kind = template.kind(id).to_owned();
        // These only hold the alias's name, and a hook of the release may need them.
        if matches!(kind.as_str(), FUNCTION | "AWS::SSM::Parameter") {
            continue;
        }
        let awaited: IndexSet<_> = template.needs(id).into_iter().map(str::to_owned).collect();
        for (function, makers) in &uses.aliases {
            if makers
                .iter()
                .any(|route| route.guards.is_empty() && awaited.contains(&route.owner))
            {
                continue;
            }
            let takes_events = makers.iter().any(|route| route.takes_events);
            for route in makers
                .iter()
                .filter(|route| route.takes_events == takes_events)
            {
                let early = format!("{}{function}Alias", route.owner);
                if awaited.iter().any(|first| *first == route.owner || first.starts_with(&early))
                    // A conditional order goes in Metadata, and no change there may risk running an invocation again.
                    || kind == INVOKE && template.guard_from(id, &route.owner).is_some()
                    || dependencies.order(template, id, &route.owner)
                {
                    continue;
                }
                let cannot_do_without = is_routed_kind(&kind) || kind == SCALING_TARGET;
                let mut needs_of_alias = references(&route.alias)
                    .into_iter()
                    .chain([function.as_str()]);
                if cannot_do_without
                    && !makers
                        .iter()
                        .any(|other| dependencies.waits(id, &other.owner))
                    && !needs_of_alias.any(|needed| needed == id || dependencies.waits(needed, id))
                {
                    let first = early_alias(template, dependencies, function, route)?;
                    dependencies.order(template, id, &first);
                }
            }
        }
    }
    Ok(())
}

/// Whether an earlier run of the macro added this resource.
pub fn is_early_alias(template: &Template, id: &str) -> bool {
    let properties = template.properties(id);
    let hash = id.rsplit_once("Alias").map_or("", |(_, hash)| hash);
    (hash.len() == 8 && hash.bytes().all(|digit| digit.is_ascii_hexdigit()))
        && (properties[key::CREATE_ONLY] == true && properties[key::ROUTE_EVENTS] == false)
}

fn early_alias(
    template: &mut Template,
    dependencies: &mut Dependencies,
    function: &str,
    route: &Route,
) -> Result<String, Refusal> {
    let owner = template.properties(&route.owner);
    let mut resource = json!({
        "Type": ALIAS,
        "Properties": {key::FUNCTION_NAME: {"Ref": function}, key::NAME: route.alias, key::CREATE_ONLY: true, key::ROUTE_EVENTS: false},
    });
    if let Some(adopt) = owner.get(key::ADOPT) {
        resource["Properties"][key::ADOPT] = adopt.clone();
    }
    let guards: Vec<_> = template
        .guard(function)
        .into_iter()
        .chain(route.guards.clone())
        .collect();
    let condition = condition_for(template, &[guards]);
    if let Some(condition) = &condition {
        resource["Condition"] = condition.as_str().into();
    }
    // The name tells apart the branches of one entry, and gives a renamed alias a new resource.
    let id = format!(
        "{}{function}Alias{}",
        route.owner,
        &digest(&json!([route.alias, condition]))[..8]
    );
    references(&resource)
        .iter()
        .for_each(|needed| dependencies.add(&id, needed));
    if !is_early_alias(template, &id) {
        template.add_resource(&id, resource)?;
    }
    // Two releases cannot hold one alias at once.
    dependencies.order(template, &route.owner, &id);
    Ok(id)
}
