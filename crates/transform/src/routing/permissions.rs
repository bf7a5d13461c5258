//! Lets the rerouted callers invoke the alias: a permission on a function does not cover its aliases.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Rerouted;
use super::deployments::{Deployments, hides_its_definition};
use super::qualify::{qualify, qualify_text, unqualified_functions};
use super::roles::texts;
use super::routes::Routes;
use super::sites::{Access, PERMISSION, site};
use super::survey::Caller;
use crate::Refusal;
use crate::expression::{flag, references, target};
use crate::mentions::{Finder, Mention, Spelling};
use crate::properties::function_named;
use crate::template::{FUNCTION, Template};

/// The properties in which a caller names the resource that its calls come from.
const PARENTS: [&str; 4] = ["ApiId", "LogGroupName", "RestApiId", "TopicArn"];

/// Whom an AWS::Lambda::Permission is for.
pub struct Audience {
    is_url: bool,
    services: Vec<String>,
    /// The template's resources that its `SourceArn` refers to.
    pub sources: HashSet<String>,
}

impl Audience {
    pub fn of(template: &Template, permission: &str) -> Self {
        let properties = template.properties(permission);
        let principal = texts(&properties["Principal"])
            .chain(template.resolve(&properties["Principal"]).as_str());
        let sources = references(&properties["SourceArn"]).into_iter();
        Self {
            is_url: is_for_a_url(properties),
            services: principal
                .filter_map(|text| Some(text.split_once('.')?.0.to_owned()))
                .collect(),
            sources: sources
                .filter(|id| !matches!(template.kind(id), "" | FUNCTION))
                .map(str::to_owned)
                .collect(),
        }
    }

    pub fn has_service_of(&self, caller: &Caller) -> bool {
        match caller.access {
            Some(Access::Url) => self.is_url,
            Some(Access::Permission(service)) => {
                !self.is_url && self.services.iter().any(|own| own == service)
            }
            Some(Access::Role | Access::Lambda) => false,
            None => self.names_source_of(caller),
        }
    }

    pub fn may_include(&self, caller: &Caller) -> bool {
        self.has_service_of(caller) && (self.sources.is_empty() || self.names_source_of(caller))
    }

    fn names_source_of(&self, caller: &Caller) -> bool {
        self.sources.contains(&caller.id) || !self.sources.is_disjoint(&caller.related)
    }
}

/// Moves each permission that is for a rerouted caller alone. Any other may serve a caller outside the template,
/// so it stays, and the alias gets a copy.
pub fn reroute(
    template: &mut Template,
    finder: &Finder,
    routes: &Routes,
    callers: &[Caller],
    rerouted: &[Rerouted],
) -> Result<Vec<Rerouted>, Refusal> {
    let deployments = Deployments::of(template);
    let mut on_alias = Vec::new();
    for id in template.ids_of(&[PERMISSION]) {
        let copy = format!("{id}OnAlias");
        if id
            .strip_suffix("OnLatest")
            .is_some_and(|original| template.kind(original) == PERMISSION)
        {
            continue;
        }
        let Some(Qualified {
            name,
            functions,
            can_move,
        }) = qualified(template, finder, routes, &id)
        else {
            continue;
        };
        let source_names = references(&template.properties(&id)["SourceArn"])
            .into_iter()
            .collect();
        let follows = |caller: &Rerouted| {
            caller.is_first_tier
                && functions.contains(&caller.function)
                && is_only_for(template, &id, &source_names, caller)
        };
        let id = if can_move && rerouted.iter().any(follows) {
            let audience = Audience::of(template, &id);
            let stays_behind = |caller: &Caller| {
                // A stage goes on serving its snapshot until something deploys the API again.
                let is_stale = deployments.are_elsewhere(template, &caller.id);
                let calls = |function| {
                    caller.uses.latest.contains(function)
                        || is_stale && caller.uses.routed.contains(function)
                };
                functions.iter().any(calls) && audience.may_include(caller)
            };
            if callers.iter().any(stays_behind)
                || audience
                    .sources
                    .iter()
                    .any(|it| hides_its_definition(template, it))
            {
                template.add_resource(&format!("{id}OnLatest"), template.resource(&id).clone())?;
            }
            id
        } else if template.kind(&copy) == PERMISSION {
            continue;
        } else {
            template.add_resource(&copy, template.resource(&id).clone())?;
            copy
        };
        template.properties_mut(&id)["FunctionName"] = name;
        on_alias.extend(functions.into_iter().map(|function| Rerouted {
            id: id.clone(),
            function,
            is_first_tier: false,
        }));
    }
    Ok(on_alias)
}

/// A permission's `FunctionName`, with the alias.
struct Qualified {
    name: Value,
    functions: Vec<String>,
    can_move: bool,
}

fn qualified(template: &Template, finder: &Finder, routes: &Routes, id: &str) -> Option<Qualified> {
    let mut name = template.properties(id)["FunctionName"].clone();
    let mut functions = unqualified_functions(template, &name);
    if functions.is_empty()
        && let Some(function) = function_named(template, &name)
    {
        name = json!({"Ref": function});
        functions.push(function);
    }
    functions.retain(|function| !routes.to(function).is_empty());
    let can_move = !functions.is_empty();
    qualify(&mut name, &mut |function| routes.suffix(function));
    qualify_text(&mut name, finder, true, &mut |mention: &Mention| {
        let suffix = (mention.spelling != Spelling::Reference)
            .then(|| routes.guarded_suffix(template, id, mention))??;
        functions.push(mention.function.clone());
        Some(suffix)
    });
    (!functions.is_empty()).then_some(Qualified {
        name,
        functions,
        can_move,
    })
}

/// What this accepts must never change: a permission that starts or stops moving is replaced.
fn is_only_for(
    template: &Template,
    permission: &str,
    named: &HashSet<&str>,
    caller: &Rerouted,
) -> bool {
    let (permission, access) = (
        template.properties(permission),
        site(template.kind(&caller.id)).map(|site| site.1),
    );
    if is_for_a_url(permission) {
        return access == Some(Access::Url);
    }
    let Some(Access::Permission(service)) = access else {
        return false;
    };
    if !texts(&permission["Principal"]).any(|text| {
        text.split_once('.')
            .is_some_and(|(start, _)| start == service)
    }) {
        return false;
    }
    let is_source = |parent: &Value| {
        *parent == permission["SourceArn"]
            || target(parent)
                .is_some_and(|(id, _)| named.contains(id) && !template.kind(id).is_empty())
    };
    let mut parents = PARENTS
        .iter()
        .filter_map(|key| template.properties(&caller.id).get(key));
    named.contains(caller.id.as_str()) || parents.any(is_source)
}

fn is_for_a_url(permission: &Value) -> bool {
    permission["Action"] == "lambda:InvokeFunctionUrl"
        || flag(&permission["InvokedViaFunctionUrl"]) == Some(true)
}
