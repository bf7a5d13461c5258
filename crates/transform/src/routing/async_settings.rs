//! Retries and destinations belong to one qualifier, so the alias gets a copy of those of `$LATEST`.

use super::Rerouted;
use super::conditions::condition_for;
use super::routes::Routes;
use super::sites::ASYNC_SETTINGS;
use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::properties::function_named;
use crate::template::Template;

/// The original stays, for the callers that are not rerouted.
pub fn copy(template: &mut Template, routes: &Routes) -> Result<Vec<Rerouted>, Refusal> {
    let all = with_functions(template);
    let mut rerouted = Vec::new();
    for (function, id) in &all {
        // With several, the author has set each qualifier on purpose.
        let is_only = all.iter().filter(|(other, _)| other == function).count() == 1;
        if is_only
            && template.properties(id)["Qualifier"] == "$LATEST"
            && let Some(alias) = routes.alias(function)
        {
            let (copy, mut resource) = (format!("{id}OnAlias"), template.resource(id).clone());
            resource["Properties"]["Qualifier"] = alias;
            // While there is no alias, the copy would fight the original over `$LATEST`.
            let cases: Vec<Vec<_>> = routes
                .to(function)
                .iter()
                .map(|route| {
                    template
                        .guard(id)
                        .into_iter()
                        .chain(route.guards.clone())
                        .collect()
                })
                .collect();
            if let Some(condition) = condition_for(template, &cases) {
                resource["Condition"] = condition.into();
            }
            template.add_resource(&copy, resource)?;
            rerouted.push(Rerouted {
                id: copy,
                function: function.clone(),
                is_first_tier: false,
            });
        }
    }
    Ok(rerouted)
}

/// Lambda refuses to write two of one function's settings at the same time.
pub fn take_turns(template: &mut Template, dependencies: &mut Dependencies, routes: &Routes) {
    let all = with_functions(template);
    for (index, (function, id)) in all
        .iter()
        .enumerate()
        .filter(|(_, (function, _))| !routes.to(function).is_empty())
    {
        for (_, earlier) in all[..index]
            .iter()
            .rev()
            .filter(|(other, _)| other == function)
        {
            // One that always exists has waited for those before it.
            if dependencies.order(template, id, earlier) && template.guard(earlier).is_none() {
                break;
            }
        }
    }
}

/// Each function's logical id, then that of its settings.
fn with_functions(template: &Template) -> Vec<(String, String)> {
    let function_of =
        |id: &String| function_named(template, &template.properties(id)["FunctionName"]);
    template
        .ids_of(&[ASYNC_SETTINGS])
        .into_iter()
        .filter_map(|id| Some((function_of(&id)?, id)))
        .collect()
}
