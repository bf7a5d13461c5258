//! Says who reaches the alias and who does not, and what the template alone cannot settle.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::access::Grants;
use super::deployments::{Deployments, hides_its_definition};
use super::routes::Routes;
use super::sites::Access;
use super::survey::Caller;
use crate::Refusal;
use crate::report::{Call, Report, described, listed};
use crate::template::{FUNCTION, Template};

const CALLS_AS_ITS_USER: &str = "These call the alias with the credentials of whoever calls them. The template's own \
    policies allow it; any other must allow the alias's ARN too";
const NOT_ALLOWED: &str = "These call the alias, and nothing in the template allows that. If a role or permission \
    defined elsewhere allows the function, it must allow the alias's ARN too";
const NOT_DEPLOYED: &str = "The API of these has no deployment in the template, so its stages call $LATEST until you \
    deploy it again";
const UNKNOWN_CALLER: &str = "These allow invoking $LATEST, for a caller that the template does not show. Point that \
    caller at the alias, or list these under AllowLatest";

pub fn report(
    template: &Template,
    routes: &Routes,
    callers: &[Caller],
    grants: &Grants,
    report: &mut Report,
) -> Result<(), Refusal> {
    let call = |caller: &str, function: &str| Call {
        caller: caller.to_owned(),
        kind: template.kind(caller).to_owned(),
        function: function.to_owned(),
    };
    let deployments = Deployments::of(template);
    let mut left = IndexSet::new();
    // The ids that each warning lists, by the resource that gives it.
    let mut warnings = IndexMap::<_, IndexSet<&str>>::new();
    let mut explained = HashSet::new();
    for caller in callers {
        left.extend(
            caller
                .uses
                .latest
                .iter()
                .map(|function| call(&caller.id, function)),
        );
        for function in &caller.uses.routed {
            report.rerouted.insert(call(&caller.id, function));
            let is_allowed = matches!(caller.access, None | Some(Access::Lambda | Access::Url))
                || template.kind(&caller.id) == FUNCTION && !routes.takes_every_caller(function)
                || !grants.permissions_of(caller, function).is_empty()
                || !grants.policies_of(caller, function).is_empty();
            let concerns = [
                (caller.calls_as_its_user, CALLS_AS_ITS_USER),
                (!caller.calls_as_its_user && !is_allowed, NOT_ALLOWED),
                (
                    deployments.are_elsewhere(template, &caller.id),
                    NOT_DEPLOYED,
                ),
            ];
            for (_, words) in concerns.into_iter().filter(|(applies, _)| *applies) {
                warnings
                    .entry((routes.owner(function), words))
                    .or_default()
                    .insert(&caller.id);
            }
        }
        for holder in grants.holders_of(caller) {
            explained.extend(caller.uses.latest.iter().map(|function| (holder, function)));
        }
    }

    for permission in &grants.permissions {
        for function in &permission.uses.latest {
            let mut hidden: Vec<_> = permission
                .audience
                .sources
                .iter()
                .filter(|source| hides_its_definition(template, source))
                .collect();
            hidden.sort();
            left.extend(hidden.iter().map(|api| call(api, function)));
            let explains = |caller: &Caller| {
                (caller.uses.latest.contains(function) || caller.uses.routed.contains(function))
                    && permission.audience.may_include(caller)
            };
            if hidden.is_empty()
                && !callers.iter().any(explains)
                && !routes.may_stay(&permission.id, function)
            {
                warnings
                    .entry((routes.owner(function), UNKNOWN_CALLER))
                    .or_default()
                    .insert(&permission.id);
            }
        }
    }
    for (holder, statements) in &grants.statements {
        for function in statements.uses.latest.difference(&statements.uses.routed) {
            if !explained.contains(&(holder, function)) && !routes.may_stay(holder, function) {
                warnings
                    .entry((routes.owner(function), UNKNOWN_CALLER))
                    .or_default()
                    .insert(holder);
            }
        }
    }
    for ((owner, words), ids) in warnings {
        report.warn(owner, format!("{words}: {}.", listed(ids)));
    }
    report_left(routes, left, report)
}

fn report_left(routes: &Routes, left: IndexSet<Call>, report: &mut Report) -> Result<(), Refusal> {
    let mut refused = IndexSet::new();
    for call in left {
        match routes.owner(&call.function) {
            _ if routes.may_stay(&call.caller, &call.function) => report.allowed.insert(call),
            _ if routes.takes_every_caller(&call.function) => refused.insert(call),
            owner => report
                .left
                .entry(owner.to_owned())
                .or_default()
                .insert(call),
        };
    }
    let Some(first) = refused.first() else {
        return Ok(());
    };
    Err(format!(
        "{} has RouteEvents: all, but the macro cannot point these at the alias: {}. \
         Name the alias in each yourself, or list them under AllowLatest",
        routes.owner(&first.function),
        described(&refused)
    ))
}
