//! Makes each caller wait for its alias, without ever closing a dependency cycle.
//!
//! A caller normally waits for the resource that releases the function. That resource may itself wait for the
//! caller: a second function of the release holds the API's URL, say. Then the caller waits for an added
//! `CreateOnly` alias resource instead, which needs nothing but the function.

use indexmap::IndexMap;
use manifest::property as key;
use serde_json::json;

use super::conditions::condition_for;
use super::routes::{Route, Routes};
use crate::Refusal;
use crate::expression::{digest, references};
use crate::template::Template;
use crate::tokens::ALIAS;

pub fn wait_for_aliases(
    template: &mut Template,
    routes: &Routes,
    callers_by_function: &IndexMap<&str, Vec<&str>>,
) -> Result<(), Refusal> {
    let mut dependencies = template.dependencies();
    for (function, callers) in callers_by_function {
        for route in routes.to(function) {
            let before_owner = dependencies.before(&route.owner);
            let mut first = route.owner.clone();
            if callers.iter().any(|caller| before_owner.contains(caller)) {
                first = add_early_alias(template, function, route)?;
                references(template.resource(&first)).iter().for_each(|needed| dependencies.add(&first, needed));
                // Two releases cannot hold one alias at once.
                template.depend(&route.owner, &first);
                dependencies.add(&route.owner, &first);
            }
            for caller in callers {
                template.depend(caller, &first);
                dependencies.add(caller, &first);
            }
            let before_first = dependencies.before(&first);
            if let Some(caller) = callers.iter().find(|caller| before_first.contains(*caller)) {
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

fn add_early_alias(template: &mut Template, function: &str, route: &Route) -> Result<String, Refusal> {
    let owner = template.properties(&route.owner);
    let mut resource = json!({
        "Type": ALIAS,
        "Properties": {key::FUNCTION_NAME: {"Ref": function}, key::NAME: route.alias, key::CREATE_ONLY: true, key::ROUTE_EVENTS: false},
    });
    if let Some(adopt) = owner.get(key::ADOPT) {
        resource["Properties"][key::ADOPT] = adopt.clone();
    }
    let guards: Vec<_> = template.guard(function).into_iter().chain(route.guards.clone()).collect();
    let condition = condition_for(template, &[guards]);
    if let Some(condition) = &condition {
        resource["Condition"] = condition.as_str().into();
    }
    // The name tells apart the branches of one entry, and gives a renamed alias a new resource.
    let id = format!("{}{function}Alias{}", route.owner, &digest(&json!([route.alias, condition]))[..8]);
    template.add_resource(&id, resource)?;
    Ok(id)
}
