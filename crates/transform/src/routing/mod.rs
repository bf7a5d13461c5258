//! Points whatever calls a released function at its alias, lets it call that alias, and orders it after both.
//!
//! `rewrite` changes the callers that it knows. `survey` then finds every caller, known or not, by what it refers to.
//! Orders and warnings follow from the survey, so they also cover an alias that the author wrote by hand.

mod access;
mod async_settings;
mod conditions;
mod deployments;
mod early_alias;
mod findings;
mod options;
mod ordering;
mod permissions;

mod rerouted;
mod rewrite;
mod roles;
mod routes;
mod statements;
mod survey;

use self::routes::Routes;

use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::mentions::Finder;
use crate::report::Report;
use crate::template::Template;

pub fn route_events(
    template: &mut Template,
    dependencies: Dependencies,
    finder: &Finder,
    report: &mut Report,
) -> Result<(), Refusal> {
    let routes = &Routes::of(template, finder)?;
    let mut rerouted = rewrite::callers(template, dependencies, finder, routes);
    rerouted.extend(async_settings::copy(template, routes)?);
    let callers = survey::callers(template, finder, routes);
    roles::extend(template, finder, routes, &callers, &rerouted);
    let permissions = permissions::reroute(template, finder, routes, &callers, &rerouted)?;
    routes.check_room()?;

    let mut dependencies = Dependencies::of(template);
    ordering::wait_for_aliases(
        template,
        &mut dependencies,
        routes,
        rerouted.iter().chain(&permissions),
    )?;
    ordering::wait_for_written_aliases(template, &mut dependencies, finder, routes, &callers)?;
    async_settings::take_turns(template, &mut dependencies, routes);
    let grants = access::Grants::of(template, finder, routes);
    grants.order_callers(template, &mut dependencies, routes, &callers, report);
    findings::report(template, routes, &callers, &grants, report)?;
    deployments::renew(template, routes, &callers, &rerouted);
    Ok(())
}
