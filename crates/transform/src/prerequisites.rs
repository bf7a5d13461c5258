//! What a resource needs before it publishes or runs a function, though it refers to none of it.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use manifest::property as key;

use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::expression::references;
use crate::kinds::{self, ALIAS, INVOKE, RELEASE};
use crate::policies::Attached;
use crate::properties::{function_named, referenced_functions, setting};
use crate::report::{Report, listed};
use crate::template::Template;
use crate::triggers::Sources;

/// CloudFormation would say no more than "Circular dependency".
pub fn check_alarms(template: &Template, dependencies: &Dependencies) -> Result<(), Refusal> {
    for id in template.ids_of(&[ALIAS, RELEASE]) {
        let mut alarms = references(setting(template.properties(&id), key::ALARMS)).into_iter();
        if let Some(alarm) = alarms.find(|alarm| dependencies.waits(alarm, &id)) {
            return Err(format!(
                "{id} watches the alarm {alarm}, which must exist first, so {alarm} cannot refer to {id}. \
                 To watch the new version, write Analysis: true in place of the alarm. \
                 To watch the whole alias, drop the ExecutedVersion dimension, and write the \
                 Resource dimension as !Sub \"${{YourFunction}}:ALIAS\""
            ));
        }
    }
    Ok(())
}

/// Orders each of our resources after its functions' separate policies, without which they cannot run, and after
/// their AWS::Lambda::Version, which fails if its version has been published already.
pub fn wait_for_them(template: &mut Template, sources: &Sources, report: &mut Report) {
    let attached = Attached::of(template);
    let mut versions = HashMap::<_, Vec<_>>::new();
    for version in template.ids_of(&["AWS::Lambda::Version"]) {
        let function = function_named(template, &template.properties(&version)["FunctionName"]);
        versions
            .entry(function.unwrap_or_default())
            .or_default()
            .push(version);
    }
    let mut dependencies = Dependencies::of(template);
    for id in template.ids_of(&kinds::OURS) {
        let is_invoke = template.kind(&id) == INVOKE;
        let mut functions = referenced_functions(template, &id);
        functions.extend(sources.get(&id).into_iter().flatten().cloned());
        let mut needed = IndexMap::new();
        for function in &functions {
            let roles = references(&template.properties(function)["Role"]);
            for policy in roles.into_iter().flat_map(|role| attached.to(role)) {
                needed.insert(policy, function);
            }
            if !is_invoke && let Some(versions) = versions.get(function) {
                needed.extend(versions.iter().map(|version| (version, function)));
            }
        }
        let mut missed = IndexSet::new();
        for (first, function) in needed {
            // A conditional order goes in Metadata, and no change there may risk running an invocation again.
            let later = if is_invoke && template.guard_from(&id, first).is_some() {
                function
            } else {
                &id
            };
            if !dependencies.order(template, later, first) {
                missed.insert(first);
            }
        }
        if !missed.is_empty() {
            let gap = format!(
                "{id} cannot wait for {}, which would be a cycle. It may publish or run a function before that exists.",
                listed(missed)
            );
            report.gap(&id, gap);
        }
    }
}
