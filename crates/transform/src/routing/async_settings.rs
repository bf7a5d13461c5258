//! Retries and destinations belong to one qualifier, so the alias gets a copy of those of `$LATEST`.

use super::conditions::condition_for;
use super::rerouted::Rerouted;
use super::routes::Routes;
use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::properties::function_named;
use crate::sites::ASYNC_SETTINGS;
use crate::template::Template;

/// The original stays, for the callers that are not rerouted.
pub fn copy(template: &mut Template, routes: &Routes) -> Result<Vec<Rerouted>, Refusal> {
    let all = all_settings(template);
    let mut rerouted = Vec::new();
    for Settings { id, function } in &all {
        // With several, the author has set each qualifier on purpose.
        let is_only = all
            .iter()
            .filter(|other| other.function == *function)
            .count()
            == 1;
        if !is_only || template.properties(id)["Qualifier"] != "$LATEST" {
            continue;
        }
        let Some(alias) = routes.alias(function) else {
            continue;
        };
        let mut resource = template.resource(id).clone();
        resource["Properties"]["Qualifier"] = alias;
        // While there is no alias, the copy would fight the original over `$LATEST`.
        let mut cases = Vec::new();
        for route in routes.to(function) {
            let mut guards = Vec::from_iter(template.guard(id));
            guards.extend(route.guards.clone());
            cases.push(guards);
        }
        if let Some(condition) = condition_for(template, &cases) {
            resource["Condition"] = condition.into();
        }
        let copy = format!("{id}OnAlias");
        template.add_resource(&copy, resource)?;
        rerouted.push(Rerouted {
            id: copy,
            function: function.clone(),
            is_first_tier: false,
        });
    }
    Ok(rerouted)
}

/// Lambda refuses to write two of one function's settings at the same time.
pub fn take_turns(template: &mut Template, dependencies: &mut Dependencies, routes: &Routes) {
    let all = all_settings(template);
    for (index, Settings { id, function }) in all.iter().enumerate() {
        if routes.to(function).is_empty() {
            continue;
        }
        let earlier_ones = all[..index].iter().rev();
        for earlier in earlier_ones.filter(|other| other.function == *function) {
            let waits = dependencies.order(template, id, &earlier.id);
            // One that always exists has waited for those before it.
            if waits && template.guard(&earlier.id).is_none() {
                break;
            }
        }
    }
}

/// The logical ids of an AWS::Lambda::EventInvokeConfig, and of its function.
struct Settings {
    id: String,
    function: String,
}

fn all_settings(template: &Template) -> Vec<Settings> {
    let mut all = Vec::new();
    for id in template.ids_of(&[ASYNC_SETTINGS]) {
        let name = &template.properties(&id)["FunctionName"];
        if let Some(function) = function_named(template, name) {
            all.push(Settings { id, function });
        }
    }
    all
}
