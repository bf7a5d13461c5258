//! What in the template allows each call, and ordering the caller after it.

use indexmap::{IndexMap, IndexSet};

use super::deployments::Deployments;
use super::permissions::Audience;
use super::roles::{invoking_statements, texts};
use super::routes::Routes;
use super::sites::{Access, PERMISSION};
use super::survey::{Caller, Uses};
use crate::dependencies::Dependencies;
use crate::mentions::Finder;
use crate::policies::{self, Attached};
use crate::report::{Report, listed};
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
        let permissions = template
            .ids_of(&[PERMISSION])
            .into_iter()
            .map(|id| Permission {
                audience: Audience::of(template, &id),
                uses: Uses::of(
                    finder.all(&template.properties(&id)["FunctionName"], true),
                    routes,
                ),
                id,
            });
        let statements = policies::holders(template).into_iter().map(|id| {
            let resources = invoking_statements(template.properties(&id));
            let has_pattern = resources
                .iter()
                .any(|resource| texts(resource).any(|text| text.ends_with('*')));
            let uses = Uses::of(
                resources
                    .into_iter()
                    .flat_map(|resource| finder.all(resource, false)),
                routes,
            );
            (id, Statements { uses, has_pattern })
        });
        Self {
            permissions: permissions.collect(),
            statements: statements.collect(),
            attached: Attached::of(template),
        }
    }

    /// The permissions that let `caller` invoke the alias. If none names its source, any for its service may.
    pub fn permissions_of(&self, caller: &Caller, function: &str) -> Vec<&Permission<'r>> {
        let on_alias = self
            .permissions
            .iter()
            .filter(|it| it.uses.routed.contains(function));
        let (likely, possible): (Vec<_>, Vec<_>) = on_alias
            .filter(|it| it.audience.has_service_of(caller))
            .partition(|it| it.audience.may_include(caller));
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
        for caller in callers
            .iter()
            .filter(|caller| !caller.uses.routed.is_empty())
        {
            let snapshots = deployments.of_caller(template, &caller.id);
            // A REST API calls nothing new until it is deployed, and a snapshot must not be taken too soon.
            let is_rest =
                template.kind(&caller.id).starts_with("AWS::ApiGateway::") && !snapshots.is_empty();
            snapshots
                .iter()
                .for_each(|snapshot| _ = dependencies.order(template, snapshot, &caller.id));
            let awaited: IndexSet<_> = template
                .needs(&caller.id)
                .into_iter()
                .map(str::to_owned)
                .collect();
            for function in &caller.uses.routed {
                let mut grants: IndexSet<_> = self
                    .permissions_of(caller, function)
                    .into_iter()
                    .map(|it| &it.id)
                    .collect();
                grants.extend(
                    self.policies_of(caller, function)
                        .into_iter()
                        .filter(|id| !caller.roles.contains(*id)),
                );
                // Whatever waited for a permission waits for its copy too.
                let copies = self
                    .permissions
                    .iter()
                    .filter(|it| it.uses.routed.contains(function))
                    .map(|it| &it.id);
                grants.extend(copies.filter(|id| {
                    id.strip_suffix("OnAlias")
                        .is_some_and(|it| awaited.contains(it))
                }));
                for grant in grants {
                    let waits = !is_rest && dependencies.order(template, &caller.id, grant);
                    let waiting = snapshots
                        .iter()
                        .filter(|snapshot| dependencies.order(template, snapshot, grant));
                    let is_deployed_after =
                        waiting.count() == snapshots.len() && !snapshots.is_empty();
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
