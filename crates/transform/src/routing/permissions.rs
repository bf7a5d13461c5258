//! Lets the rerouted callers invoke the alias: a grant on a function does not cover its aliases.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::Rerouted;
use super::callers::FUNCTION_URL;
use super::qualify::{qualify, unqualified_functions};
use super::routes::Routes;
use crate::Refusal;
use crate::expression::{children_mut, descendants, flag, items, references, target};
use crate::properties::function_named;
use crate::template::Template;

/// The properties in which a caller names the resource that its calls come from.
const PARENTS: [&str; 4] = ["ApiId", "LogGroupName", "RestApiId", "TopicArn"];

/// Moves each permission that is for a rerouted caller alone. Any other may serve a caller outside the template,
/// so it stays, and the alias gets a copy.
pub fn reroute(template: &mut Template, routes: &Routes, callers: &[Rerouted]) -> Result<Vec<Rerouted>, Refusal> {
    let (mut rerouted, mut copied) = (Vec::new(), Vec::new());
    for id in template.ids_of(&["AWS::Lambda::Permission"]) {
        let mut name = template.properties(&id)["FunctionName"].clone();
        let mut functions = unqualified_functions(template, &name);
        if functions.is_empty()
            && let Some(function) = function_named(template, &name)
        {
            name = json!({"Ref": function});
            functions.push(function);
        }
        functions.retain(|function| !routes.to(function).is_empty());
        if functions.is_empty() {
            continue;
        }
        qualify(&mut name, &mut |function| routes.suffix(function));

        let follows = |caller: &Rerouted| functions.contains(&caller.function) && is_only_for(template, &id, caller);
        let id = if callers.iter().any(follows) {
            id
        } else {
            let copy = format!("{id}OnAlias");
            if template.kind(&copy) == template.kind(&id) {
                continue;
            }
            template.add_resource(&copy, template.resource(&id).clone())?;
            copied.push((id, copy.clone(), functions.clone()));
            copy
        };
        template.properties_mut(&id)["FunctionName"] = name;
        rerouted.extend(functions.into_iter().map(|function| Rerouted { id: id.clone(), function, service: "" }));
    }
    // S3, for one, tests its permission when the notification is made.
    let dependencies = template.dependencies();
    for caller in callers {
        let awaited = dependencies.before(&caller.id);
        for (original, copy, functions) in &copied {
            if awaited.contains(original.as_str()) && functions.contains(&caller.function) {
                template.depend(&caller.id, copy);
            }
        }
    }
    Ok(rerouted)
}

fn is_only_for(template: &Template, permission: &str, caller: &Rerouted) -> bool {
    let permission = template.properties(permission);
    if permission["Action"] == "lambda:InvokeFunctionUrl" || flag(&permission["InvokedViaFunctionUrl"]) == Some(true) {
        return caller.service == FUNCTION_URL;
    }
    let mut principal = descendants(&permission["Principal"]).into_iter().filter_map(Value::as_str);
    if !principal.any(|text| text.split_once('.').is_some_and(|(service, _)| service == caller.service)) {
        return false;
    }
    let source = &permission["SourceArn"];
    let named = references(source);
    let is_source = |parent: &Value| {
        parent == source || target(parent).is_some_and(|(id, _)| named.contains(id) && !template.kind(id).is_empty())
    };
    let mut parents = PARENTS.iter().filter_map(|key| template.properties(&caller.id).get(key));
    named.contains(caller.id.as_str()) || parents.any(is_source)
}

/// A schedule, a pipe or an API with credentials calls through a role: what allows it the function now allows the alias too.
pub fn extend_roles(template: &mut Template, routes: &Routes, callers: &[Rerouted]) {
    let mut functions_by_role = HashMap::<String, HashSet<&str>>::new();
    for caller in callers {
        for role in references(template.properties(&caller.id)) {
            if template.kind(role) == "AWS::IAM::Role" {
                functions_by_role.entry(role.to_owned()).or_default().insert(&caller.function);
            }
        }
    }
    let policies = template.ids_of(&["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy", "AWS::IAM::RolePolicy"]);
    for (role, functions) in &functions_by_role {
        let is_attached = |policy: &&String| {
            ["Roles", "RoleName"]
                .iter()
                .any(|key| references(&template.properties(policy)[key]).contains(role.as_str()))
                || references(&template.properties(role)["ManagedPolicyArns"]).contains(policy.as_str())
        };
        let holders: Vec<_> = policies.iter().filter(is_attached).chain([role]).collect();
        for holder in holders {
            for property in template.properties_mut(holder).values_mut() {
                allow_aliases(property, &|function| routes.suffix(function).filter(|_| functions.contains(function)));
            }
        }
    }
}

fn allow_aliases(value: &mut Value, suffix: &dyn Fn(&str) -> Option<Value>) {
    if value["Effect"] != "Allow" {
        return children_mut(value).into_iter().for_each(|child| allow_aliases(child, suffix));
    }
    let allowed = items(&value["Resource"]);
    let mut aliases = allowed.to_vec();
    aliases.iter_mut().for_each(|resource| qualify(resource, &mut |function| suffix(function)));
    aliases.retain(|alias| !allowed.contains(alias));
    if !aliases.is_empty() {
        value["Resource"] = [allowed, &aliases].concat().into();
    }
}
