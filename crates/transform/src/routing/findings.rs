//! Says who reaches the alias and who does not, and what the template alone cannot settle.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::access::Grants;
use super::deployments::{Deployments, hides_its_definition};
use super::routes::Routes;
use super::survey::Caller;
use crate::Refusal;
use crate::kinds::FUNCTION;
use crate::report::{Report, TemplateCall, described, listed};
use crate::sites::Access;
use crate::template::Template;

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
    let mut findings = Findings {
        template,
        routes,
        callers,
        grants,
        left: IndexSet::new(),
        warnings: IndexMap::new(),
    };
    findings.check_callers(report);
    findings.check_permissions();
    findings.check_statements();
    for ((owner, words), ids) in findings.warnings {
        report.warn(owner, format!("{words}: {}.", listed(ids)));
    }
    report_left(routes, findings.left, report)
}

struct Findings<'a> {
    template: &'a Template,
    routes: &'a Routes,
    callers: &'a [Caller<'a>],
    grants: &'a Grants<'a>,
    /// The calls that stay on `$LATEST`.
    left: IndexSet<TemplateCall>,
    /// The ids that each warning lists, by the resource that gives it and its words.
    warnings: IndexMap<(&'a str, &'static str), IndexSet<&'a str>>,
}

impl<'a> Findings<'a> {
    fn check_callers(&mut self, report: &mut Report) {
        let deployments = Deployments::of(self.template);
        for caller in self.callers {
            for function in &caller.uses.latest {
                self.left.insert(self.call(&caller.id, function));
            }
            for function in &caller.uses.routed {
                report.rerouted.insert(self.call(&caller.id, function));
                if caller.calls_as_its_user {
                    self.warn(function, CALLS_AS_ITS_USER, &caller.id);
                } else if !self.is_allowed(caller, function) {
                    self.warn(function, NOT_ALLOWED, &caller.id);
                }
                if deployments.are_elsewhere(self.template, &caller.id) {
                    self.warn(function, NOT_DEPLOYED, &caller.id);
                }
            }
        }
    }

    fn is_allowed(&self, caller: &Caller, function: &str) -> bool {
        let needs_no_grant = matches!(caller.access, None | Some(Access::Lambda | Access::Url));
        // Without `RouteEvents: all`, it was the author who put the alias in a function's environment.
        let is_authors_doing =
            self.template.kind(&caller.id) == FUNCTION && !self.routes.takes_every_caller(function);
        needs_no_grant
            || is_authors_doing
            || !self.grants.permissions_of(caller, function).is_empty()
            || !self.grants.policies_of(caller, function).is_empty()
    }

    /// A permission on `$LATEST` that no known caller explains has a caller somewhere else.
    fn check_permissions(&mut self) {
        for permission in &self.grants.permissions {
            let sources = permission.audience.sources.iter();
            let mut hidden_apis: Vec<_> = sources
                .filter(|source| hides_its_definition(self.template, source))
                .collect();
            hidden_apis.sort();
            for function in &permission.uses.latest {
                for api in &hidden_apis {
                    self.left.insert(self.call(api, function));
                }
                let explains = |caller: &Caller| {
                    let calls_it = caller.uses.latest.contains(function)
                        || caller.uses.routed.contains(function);
                    calls_it && permission.audience.may_include(caller)
                };
                let is_explained = !hidden_apis.is_empty() || self.callers.iter().any(explains);
                if !is_explained && !self.routes.may_stay(&permission.id, function) {
                    self.warn(function, UNKNOWN_CALLER, &permission.id);
                }
            }
        }
    }

    /// The same holds for a statement.
    fn check_statements(&mut self) {
        let mut explained = HashSet::new();
        for caller in self.callers {
            for holder in self.grants.holders_of(caller) {
                explained.extend(caller.uses.latest.iter().map(|function| (holder, function)));
            }
        }
        for (holder, statements) in &self.grants.statements {
            for function in statements.uses.latest.difference(&statements.uses.routed) {
                if !explained.contains(&(holder, function))
                    && !self.routes.may_stay(holder, function)
                {
                    self.warn(function, UNKNOWN_CALLER, holder);
                }
            }
        }
    }

    fn call(&self, caller: &str, function: &str) -> TemplateCall {
        TemplateCall {
            caller: caller.to_owned(),
            kind: self.template.kind(caller).to_owned(),
            function: function.to_owned(),
        }
    }

    fn warn(&mut self, function: &str, words: &'static str, id: &'a str) {
        let owner = self.routes.owner(function);
        self.warnings.entry((owner, words)).or_default().insert(id);
    }
}

fn report_left(
    routes: &Routes,
    left: IndexSet<TemplateCall>,
    report: &mut Report,
) -> Result<(), Refusal> {
    let mut refused = IndexSet::new();
    for call in left {
        if routes.may_stay(&call.caller, &call.function) {
            report.allowed.insert(call);
        } else if routes.takes_every_caller(&call.function) {
            refused.insert(call);
        } else {
            let owner = routes.owner(&call.function).to_owned();
            report.left.entry(owner).or_default().insert(call);
        }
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
