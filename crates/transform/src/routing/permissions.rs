//! Lets the rerouted callers invoke the alias: a permission on a function does not cover its aliases.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::deployments::{Deployments, hides_its_definition};
use super::rerouted::Rerouted;
use crate::qualify::{qualify, qualify_text, unqualified_functions};

use super::routes::Routes;
use super::survey::Caller;
use crate::Refusal;
use crate::expression::{flag, references, target, texts};
use crate::kinds::FUNCTION;
use crate::mentions::{Finder, Mention, Spelling};
use crate::properties::function_named;
use crate::sites::{Access, PERMISSION, site};
use crate::template::Template;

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
                .filter_map(service_of)
                .map(str::to_owned)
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
        if let Some(original) = id.strip_suffix("OnLatest")
            && template.kind(original) == PERMISSION
        {
            continue;
        }
        let Some(qualified) = qualified(template, finder, routes, &id) else {
            continue;
        };
        let functions = qualified.functions;
        let sources = HashSet::from_iter(references(&template.properties(&id)["SourceArn"]));
        let takes_it_along = |caller: &Rerouted| {
            caller.is_first_tier
                && functions.contains(&caller.function)
                && is_only_for(template, &id, &sources, caller)
        };
        let moves = qualified.can_move && rerouted.iter().any(takes_it_along);
        let original = template.resource(&id).clone();
        let id = if moves {
            if is_needed_on_latest(template, &deployments, callers, &id, &functions) {
                template.add_resource(&format!("{id}OnLatest"), original)?;
            }
            id
        } else {
            let copy = format!("{id}OnAlias");
            if template.kind(&copy) == PERMISSION {
                continue;
            }
            template.add_resource(&copy, original)?;
            copy
        };
        template.properties_mut(&id)["FunctionName"] = qualified.name;
        for function in functions {
            on_alias.push(Rerouted {
                id: id.clone(),
                function,
                is_first_tier: false,
            });
        }
    }
    Ok(on_alias)
}

/// Whether one of those that the permission is for goes on calling `$LATEST`.
fn is_needed_on_latest(
    template: &Template,
    deployments: &Deployments,
    callers: &[Caller],
    permission: &str,
    functions: &[String],
) -> bool {
    let audience = Audience::of(template, permission);
    let stays_behind = |caller: &Caller| {
        // A stage goes on serving its snapshot until something deploys the API again.
        let is_stale = deployments.are_elsewhere(template, &caller.id);
        let calls_latest = |function| {
            caller.uses.latest.contains(function)
                || (is_stale && caller.uses.routed.contains(function))
        };
        functions.iter().any(calls_latest) && audience.may_include(caller)
    };
    let is_hidden = |source: &String| hides_its_definition(template, source);
    callers.iter().any(stays_behind) || audience.sources.iter().any(is_hidden)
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
        if mention.spelling == Spelling::Reference {
            return None;
        }
        let suffix = routes.guarded_suffix(template, id, mention)?;
        functions.push(mention.function.clone());
        Some(suffix)
    });
    if functions.is_empty() {
        return None;
    }
    Some(Qualified {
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
    let permission = template.properties(permission);
    let access = site(template.kind(&caller.id)).map(|(_, access)| access);
    if is_for_a_url(permission) {
        return access == Some(Access::Url);
    }
    let Some(Access::Permission(service)) = access else {
        return false;
    };
    if !texts(&permission["Principal"]).any(|principal| service_of(principal) == Some(service)) {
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

/// `sns` for `sns.amazonaws.com`.
fn service_of(principal: &str) -> Option<&str> {
    principal.split_once('.').map(|(service, _)| service)
}
