//! What in the template allows each call, and ordering the caller after it.

use indexmap::{IndexMap, IndexSet};

use super::deployments::Deployments;
use super::permissions::Audience;
use super::routes::Routes;
use super::statements::invoking_statements;
use super::survey::{Caller, Uses};
use crate::dependencies::Dependencies;
use crate::expression::texts;
use crate::mentions::Finder;
use crate::policies::{self, Attached};
use crate::report::{Report, listed};
use crate::sites::{Access, PERMISSION};
use crate::template::Template;

pub struct Grants<'r> {
    pub permissions: Vec<Permission<'r>>,
    /// By the role, user, group or policy that holds them.
    pub statements: IndexMap<String, Statements<'r>>,
    attached: Attached,
}

pub struct Permission<'r> {
    pub id: String,
    pub audience: Audience,
    pub uses: Uses<'r>,
}

/// Those that allow invoking.
pub struct Statements<'r> {
    pub uses: Uses<'r>,
    /// A pattern may cover any alias.
    pub has_pattern: bool,
}

impl<'r> Grants<'r> {
    pub fn of(template: &Template, finder: &Finder, routes: &'r Routes) -> Self {
        let mut permissions = Vec::new();
        for id in template.ids_of(&[PERMISSION]) {
            let mentions = finder.all(&template.properties(&id)["FunctionName"], true);
            let uses = Uses::of(mentions, routes);
            let audience = Audience::of(template, &id);
            permissions.push(Permission { id, audience, uses });
        }
        let mut statements = IndexMap::new();
        for id in policies::holders(template) {
            let resources = invoking_statements(template.properties(&id));
            let has_pattern = resources
                .iter()
                .flat_map(|resource| texts(resource))
                .any(|text| text.ends_with('*'));
            let mentions = resources
                .into_iter()
                .flat_map(|resource| finder.all(resource, false));
            let uses = Uses::of(mentions, routes);
            statements.insert(id, Statements { uses, has_pattern });
        }
        Self {
            permissions,
            statements,
            attached: Attached::of(template),
        }
    }

    fn on_alias_of(&self, function: &str) -> impl Iterator<Item = &Permission<'r>> {
        self.permissions
            .iter()
            .filter(move |permission| permission.uses.routed.contains(function))
    }

    /// The permissions that let `caller` invoke the alias. If none names its source, any for its service may.
    pub fn permissions_of(&self, caller: &Caller, function: &str) -> Vec<&Permission<'r>> {
        let (likely, possible): (Vec<_>, Vec<_>) = self
            .on_alias_of(function)
            .filter(|permission| permission.audience.has_service_of(caller))
            .partition(|permission| permission.audience.may_include(caller));
        if likely.is_empty() && caller.roles.is_empty() {
            possible
        } else {
            likely
        }
    }

    /// A caller's roles, and their policies.
    pub fn holders_of<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a String> {
        caller
            .roles
            .iter()
            .flat_map(|role| self.attached.to(role).chain([role]))
    }

    /// Those of them that let it invoke the alias.
    pub fn policies_of<'a>(&'a self, caller: &'a Caller, function: &str) -> Vec<&'a String> {
        let allows = |statements: &Statements| {
            statements.has_pattern || statements.uses.routed.contains(function)
        };
        self.holders_of(caller)
            .filter(|holder| self.statements.get(*holder).is_some_and(allows))
            .collect()
    }

    /// What a caller should wait for before it calls the alias. `awaited` is what it waits for already.
    fn needed_by<'a>(
        &'a self,
        caller: &'a Caller,
        function: &str,
        awaited: &IndexSet<String>,
    ) -> IndexSet<&'a String> {
        let mut grants = IndexSet::new();
        for permission in self.permissions_of(caller, function) {
            grants.insert(&permission.id);
        }
        for policy in self.policies_of(caller, function) {
            if !caller.roles.contains(policy) {
                grants.insert(policy);
            }
        }
        // Whatever waited for a permission waits for its copy too.
        for copy in self.on_alias_of(function) {
            if let Some(original) = copy.id.strip_suffix("OnAlias")
                && awaited.contains(original)
            {
                grants.insert(&copy.id);
            }
        }
        grants
    }

    /// Makes each caller of an alias wait for what allows its call, and reports those that cannot.
    pub fn order_callers(
        &self,
        template: &mut Template,
        dependencies: &mut Dependencies,
        routes: &Routes,
        callers: &[Caller],
        report: &mut Report,
    ) {
        let deployments = Deployments::of(template);
        let mut early = IndexMap::<_, IndexSet<_>>::new();
        for caller in callers {
            if caller.uses.routed.is_empty() {
                continue;
            }
            let snapshots = deployments.of_caller(template, &caller.id);
            // A REST API calls nothing new until it is deployed, and a snapshot must not be taken too soon.
            let is_rest =
                template.kind(&caller.id).starts_with("AWS::ApiGateway::") && !snapshots.is_empty();
            for snapshot in &snapshots {
                dependencies.order(template, snapshot, &caller.id);
            }
            let awaited = template.owned_needs(&caller.id);
            for function in &caller.uses.routed {
                for grant in self.needed_by(caller, function, &awaited) {
                    let waits = !is_rest && dependencies.order(template, &caller.id, grant);
                    let mut is_deployed_after = !snapshots.is_empty();
                    for snapshot in &snapshots {
                        is_deployed_after &= dependencies.order(template, snapshot, grant);
                    }
                    // Nobody knows the address of a new URL yet.
                    if !waits && !is_deployed_after && caller.access != Some(Access::Url) {
                        early
                            .entry(routes.owner(function))
                            .or_default()
                            .insert(&caller.id);
                    }
                }
            }
        }
        for (owner, callers) in early {
            let gap = format!(
                "These callers cannot wait for their permission, because it refers to them: {}. When they are first \
                 pointed at the alias, their calls can fail for a few seconds.",
                listed(callers)
            );
            report.gap(owner, gap);
        }
    }
}
