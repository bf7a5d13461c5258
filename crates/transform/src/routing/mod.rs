//! Points whatever calls a released function at its alias, and makes it wait until that alias exists.

mod async_settings;
mod callers;
mod conditions;
mod deployments;
mod ordering;
mod permissions;
mod qualify;
mod routes;

use indexmap::IndexMap;

pub use self::qualify::unqualified_functions;
use self::routes::Routes;
use crate::Refusal;
use crate::template::Template;

/// A resource that named a function without a qualifier, and now names its alias.
struct Rerouted {
    id: String,
    function: String,
    /// The service that makes the call, as a permission's principal spells it; empty if it needs no permission.
    service: &'static str,
}

pub fn route_events(template: &mut Template) -> Result<(), Refusal> {
    let routes = Routes::of(template)?;
    let mut rerouted = callers::reroute(template, &routes);
    rerouted.extend(async_settings::copy(template, &routes)?);
    permissions::extend_roles(template, &routes, &rerouted);
    let permissions = permissions::reroute(template, &routes, &rerouted)?;
    rerouted.extend(permissions);

    let mut waiting = IndexMap::<&str, Vec<&str>>::new();
    for caller in &rerouted {
        waiting.entry(&caller.function).or_default().push(&caller.id);
    }
    waiting.keys().try_for_each(|function| routes.check_unambiguous(function))?;
    ordering::wait_for_aliases(template, &routes, &waiting)?;
    deployments::renew(template, &routes, &rerouted);
    Ok(())
}
