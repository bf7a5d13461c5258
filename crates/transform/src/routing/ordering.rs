//! Makes each caller wait for its alias, without ever closing a dependency cycle.
//!
//! A caller normally waits for the resource that releases the function. That resource may itself wait for the
//! caller: a second function of the release holds the API's URL, say. Then the caller waits for an added
//! `CreateOnly` alias resource instead, which needs nothing but the function.

use indexmap::{IndexMap, IndexSet};
use manifest::property as key;

use super::early_alias::EarlyAlias;
use super::rerouted::Rerouted;
use super::routes::{Route, Routes};
use super::survey::{Caller, Uses, with_qualifier};
use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::expression::references;
use crate::kinds::{FUNCTION, INVOKE};
use crate::mentions::Finder;
use crate::sites::{ASYNC_SETTINGS, PERMISSION, is_routed_kind};
use crate::template::Template;

const SCALING_TARGET: &str = "AWS::ApplicationAutoScaling::ScalableTarget";

pub fn wait_for_aliases<'a>(
    template: &mut Template,
    dependencies: &mut Dependencies,
    routes: &Routes,
    rerouted: impl Iterator<Item = &'a Rerouted>,
) -> Result<(), Refusal> {
    let mut by_function = IndexMap::<&str, IndexSet<&str>>::new();
    for caller in rerouted {
        by_function
            .entry(&caller.function)
            .or_default()
            .insert(&caller.id);
    }
    for function in by_function.keys() {
        routes.check_unambiguous(function)?;
    }
    for (function, callers) in by_function {
        for route in routes.to(function) {
            let would_be_a_cycle = callers
                .iter()
                .any(|caller| dependencies.waits(&route.owner, caller));
            let first = if would_be_a_cycle {
                early_alias(function, route).add(template, dependencies)?
            } else {
                route.owner.clone()
            };
            for caller in &callers {
                if !dependencies.order(template, caller, &first) {
                    return Err(format!(
                        "{caller} must wait for an alias of {function}, but that alias needs {caller} first: \
                         remove the reference that makes it so, or set RouteEvents: false on {}",
                        route.owner
                    ));
                }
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
    // These name an alias without calling it.
    let mut others = Vec::new();
    for id in template.ids_of(&[PERMISSION, ASYNC_SETTINGS, SCALING_TARGET, INVOKE]) {
        let key = if template.kind(&id) == SCALING_TARGET {
            "ResourceId"
        } else {
            key::FUNCTION_NAME
        };
        let mentions = with_qualifier(finder, template.properties(&id), key);
        others.push((id, Uses::of(mentions, routes)));
    }
    for caller in callers {
        wait_for_makers(template, dependencies, &caller.id, &caller.uses)?;
    }
    for (id, uses) in &others {
        wait_for_makers(template, dependencies, id, uses)?;
    }
    Ok(())
}

/// Orders one resource after what makes each alias that it names.
fn wait_for_makers(
    template: &mut Template,
    dependencies: &mut Dependencies,
    id: &str,
    uses: &Uses,
) -> Result<(), Refusal> {
    let kind = template.kind(id).to_owned();
    // These only hold the alias's name, and a hook of the release may need them.
    if kind == FUNCTION || kind == "AWS::SSM::Parameter" {
        return Ok(());
    }
    let cannot_do_without = is_routed_kind(&kind) || kind == SCALING_TARGET;
    let awaited = template.owned_needs(id);
    for (function, makers) in &uses.aliases {
        let always_waits =
            |route: &&Route| route.guards.is_empty() && awaited.contains(&route.owner);
        if makers.iter().any(always_waits) {
            continue;
        }
        let takes_events = makers.iter().any(|route| route.takes_events);
        for route in makers {
            if route.takes_events != takes_events {
                continue;
            }
            let early = early_alias(function, route);
            let early_prefix = early.id_prefix();
            let waits_already = awaited.contains(&route.owner)
                || awaited.iter().any(|first| first.starts_with(&early_prefix));
            // A conditional order goes in Metadata, and no change there may risk running an invocation again.
            let must_not_change = kind == INVOKE && template.guard_from(id, &route.owner).is_some();
            if waits_already || must_not_change || dependencies.order(template, id, &route.owner) {
                continue;
            }
            let waits_for_another = makers
                .iter()
                .any(|other| dependencies.waits(id, &other.owner));
            let mut needs_of_alias = references(&route.alias);
            needs_of_alias.insert(function);
            let alias_needs_it = needs_of_alias
                .iter()
                .any(|&needed| needed == id || dependencies.waits(needed, id));
            if cannot_do_without && !waits_for_another && !alias_needs_it {
                let first = early.add(template, dependencies)?;
                dependencies.order(template, id, &first);
            }
        }
    }
    Ok(())
}

fn early_alias<'a>(function: &'a str, route: &'a Route) -> EarlyAlias<'a> {
    EarlyAlias {
        owner: &route.owner,
        function,
        alias: &route.alias,
        guards: &route.guards,
    }
}
