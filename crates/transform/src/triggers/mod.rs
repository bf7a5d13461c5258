//! Writes `Triggers`, so that a change to a function updates the resources that name it.
//!
//! There are two forms: a copy of each function's versioned properties, and a much smaller summary. Any difference in
//! what is written is an Update, and an Update runs a Custom::LambdaInvoke again. So a resource keeps its copies
//! wherever they fit, and an invocation is the last to lose them.

mod copies;
mod outside;
mod runs;
mod secrets;
mod slot;
mod summaries;
mod versioned;

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use manifest::property as key;
use serde_json::{Map, Value};

use self::copies::{Copier, FunctionCopy};
pub use self::outside::warn_of_unseen;
use self::secrets::Secrets;
use self::slot::slot;
use self::summaries::Summaries;
use crate::dependencies::Dependencies;
use crate::expression::{branches, bytes, descendants, flag, no_value, when};
use crate::kinds::{ALIAS, INVOKE, RELEASE, VERSION};
use crate::limits::{self, dynamic_references};
use crate::properties::{entries, function_named, referenced_functions, setting};
use crate::stack_functions::nested_stacks;
use crate::template::Template;
use crate::{Refusal, kinds};

/// The types that give up their copies, at each attempt to make the template fit.
const ATTEMPTS: [&[&str]; 4] = [
    &[],
    &[RELEASE, ALIAS],
    &[RELEASE, ALIAS, VERSION],
    &[RELEASE, ALIAS, VERSION, INVOKE],
];

/// For each resource, the functions and nested stacks whose changes must update it.
pub type Sources = IndexMap<String, IndexSet<String>>;

/// Also makes each resource wait for the functions that it names without a reference.
pub fn find_sources(template: &mut Template, dependencies: &mut Dependencies) -> Sources {
    let mut all = Sources::new();
    for id in template.ids_of(&kinds::OURS) {
        if flag(&template.properties(&id)[key::CREATE_ONLY]) == Some(true) {
            continue;
        }
        let mut sources = referenced_functions(template, &id);
        for function in named_functions(template, &id) {
            if !sources.contains(&function) && dependencies.order(template, &id, &function) {
                sources.insert(function);
            }
        }
        sources.extend(nested_stacks(template, dependencies, &id));
        sources.extend(outside::their_stacks(template, &id));
        if !sources.is_empty() {
            all.insert(id, sources);
        }
    }
    all
}

/// Gives a warning if the template may now hold too many dynamic references.
pub fn add(
    template: &mut Template,
    sources: &Sources,
    run: &str,
) -> Result<Option<String>, Refusal> {
    for id in sources.keys() {
        *slot(template, id) = Value::Null;
    }
    runs::mark(template, sources, run);
    let before = dynamic_references(template.section("Resources"));
    let mut after = before;
    for (id, triggers) in that_fit(template, sources, before).ok_or_else(limits::too_large)? {
        after += dynamic_references(&triggers);
        *slot(template, id) = triggers;
    }
    let limit = limits::DYNAMIC_REFERENCES;
    if before > limit || after <= limit {
        return Ok(None);
    }
    // Whether a repeat counts is not documented, so this is no refusal.
    Ok(Some(format!(
        "With those that Triggers repeat, the template has {after} dynamic references, and CloudFormation may \
         refuse more than {limit}. If it does, use parameters of type AWS::SSM::Parameter::Value<String>."
    )))
}

/// Each resource's triggers, in the first form that fits. `dynamic` counts the template's own dynamic references.
fn that_fit<'a>(
    template: &Template,
    sources: &'a Sources,
    dynamic: usize,
) -> Option<Vec<(&'a String, Value)>> {
    // The triggers take the place of each slot's `null`.
    let room = (limits::BYTES + "null".len() * sources.len()).checked_sub(template.bytes())?;
    let secrets = Secrets::of(template);
    let copies = copy_all(&secrets, sources, room);
    let mut summaries = Summaries::new(&secrets);
    ATTEMPTS.into_iter().find_map(|summarised| {
        let mut room = room;
        let mut repeated = 0;
        let mut all = Vec::new();
        for (id, sources) in sources {
            let copy = if summarised.contains(&template.kind(id)) {
                None
            } else {
                copied(template, &copies, id, sources)
            };
            let triggers = copy.unwrap_or_else(|| summaries.of(id, sources));
            room = room.checked_sub(bytes(&triggers, room))?;
            repeated += dynamic_references(&triggers);
            all.push((id, triggers));
        }
        let is_crowded = repeated > 0 && dynamic + repeated > limits::DYNAMIC_REFERENCES;
        if is_crowded && summarised.is_empty() {
            return None;
        }
        Some(all)
    })
}

/// By the function's logical id. `None` for one that found no room.
type Copies<'a> = HashMap<&'a String, Option<FunctionCopy>>;

/// The functions of invocations get the room first.
fn copy_all<'a>(secrets: &Secrets, sources: &'a Sources, room: usize) -> Copies<'a> {
    let is_invocation = |id: &str| secrets.template.kind(id) == INVOKE;
    let (invocations, others): (Vec<_>, Vec<_>) =
        sources.iter().partition(|(id, _)| is_invocation(id));
    let mut copier = Copier::new(secrets, room);
    let mut copies = Copies::new();
    for (_, sources) in invocations.into_iter().chain(others) {
        for source in sources {
            copies.entry(source).or_insert_with(|| copier.copy(source));
        }
    }
    copies
}

/// The triggers of the resource `id` as copies, if all of them fit.
fn copied(
    template: &Template,
    copies: &Copies,
    id: &str,
    sources: &IndexSet<String>,
) -> Option<Value> {
    // An Update carries the properties twice, with their references resolved, in a request of at most 1 MB.
    let mut room: usize = if template.kind(id) == INVOKE {
        480_000
    } else {
        200_000
    };
    for source in sources {
        room = room.checked_sub(copies[source].as_ref()?.bytes)?;
    }
    let mut triggers = Map::new();
    for source in sources {
        let copy = copies[source].as_ref()?.value.clone();
        let guard = template.guard_from(id, source);
        triggers.insert(source.clone(), when(guard.as_slice(), copy, &no_value()));
    }
    Some(triggers.into())
}

/// The functions whose `FunctionName` the resource repeats. CloudFormation sees no dependency in that.
fn named_functions(template: &Template, id: &str) -> IndexSet<String> {
    let properties = template.properties(id);
    let hooks = [key::BEFORE_TRAFFIC, key::AFTER_TRAFFIC]
        .into_iter()
        .flat_map(|key| descendants(&properties[key]));
    let names = hooks
        .chain([properties])
        .map(|holder| setting(holder, key::FUNCTION_NAME));
    let entries = entries(properties);
    let names = names.chain(entries.iter().map(|entry| &entry.function));
    names
        .flat_map(|name| branches(name, &[]))
        .filter_map(|(_, name)| function_named(template, name))
        .collect()
}
