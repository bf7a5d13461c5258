//! What the macro has to tell the author. CloudFormation shows nothing of a macro that succeeds, so each release is
//! given its share in a property, and repeats it as warnings.

use indexmap::{IndexMap, IndexSet};
use manifest::notes;
use serde_json::Value;

use crate::kinds::{ALIAS, RELEASE};
use crate::properties::note;
use crate::sites::{Tier, site};
use crate::template::Template;

pub struct Processed {
    pub template: Value,
    /// The calls that reach the alias, whether the macro or the author pointed them there.
    pub rerouted: Vec<TemplateCall>,
    /// The calls that stay on `$LATEST`, those under `AllowLatest` apart.
    pub left: Vec<TemplateCall>,
    /// The calls that stay on `$LATEST` because `AllowLatest` lists their caller.
    pub allowed: Vec<TemplateCall>,
    /// Whatever else the author should know.
    pub warnings: Vec<String>,
}

/// A resource of the template that calls a released function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TemplateCall {
    /// The caller's logical id.
    pub caller: String,
    /// The caller's resource type.
    pub kind: String,
    /// The function's logical id.
    pub function: String,
}

/// The maps are keyed by the resource that has to hear of it.
#[derive(Default)]
pub struct Report {
    pub rerouted: IndexSet<TemplateCall>,
    pub allowed: IndexSet<TemplateCall>,
    pub left: IndexMap<String, IndexSet<TemplateCall>>,
    warnings: IndexMap<String, Vec<String>>,
    gaps: IndexMap<String, Vec<String>>,
}

impl Report {
    /// Something that holds for every release.
    pub fn warn(&mut self, owner: &str, warning: String) {
        self.warnings
            .entry(owner.to_owned())
            .or_default()
            .push(warning);
    }

    /// Something that matters only in the deployment that brings it about.
    pub fn gap(&mut self, owner: &str, gap: String) {
        self.gaps.entry(owner.to_owned()).or_default().push(gap);
    }

    pub fn leave_notes(&self, template: &mut Template) {
        for id in template.ids_of(&[ALIAS, RELEASE]) {
            let mut warnings = Vec::new();
            if let Some(calls) = self.left.get(&id) {
                warnings.push(format!(
                    "These callers stay on $LATEST, where no canary or undo protects them: {}. {}",
                    described(calls),
                    advice_for(calls)
                ));
            }
            warnings.extend(self.warnings.get(&id).cloned().unwrap_or_default());
            let gaps = self.gaps.get(&id).cloned().unwrap_or_default();
            note(template, &id, notes::WARNINGS, warnings);
            note(template, &id, notes::GAPS, gaps);
        }
    }

    pub fn into_processed(self, template: Value) -> Processed {
        Processed {
            template,
            rerouted: self.rerouted.into_iter().collect(),
            left: self.left.into_values().flatten().collect(),
            allowed: self.allowed.into_iter().collect(),
            warnings: self
                .warnings
                .into_values()
                .chain(self.gaps.into_values())
                .flatten()
                .collect(),
        }
    }
}

/// What to do about calls that stay on `$LATEST`. `RouteEvents: all` is an error while a caller is beyond its reach.
pub fn advice_for<'a>(calls: impl IntoIterator<Item = &'a TemplateCall>) -> String {
    let mut has_reroutable = false;
    let mut beyond_reach = IndexSet::new();
    for call in calls {
        if site(&call.kind).is_some_and(|(tier, _)| tier == Tier::All) {
            has_reroutable = true;
        } else {
            beyond_reach.insert(&call.caller);
        }
    }
    if beyond_reach.is_empty() {
        return "Try RouteEvents: all, or list them under AllowLatest.".to_owned();
    }
    let mut advice = format!(
        "The macro cannot reroute {}: name the alias there yourself if the type allows it, or use AllowLatest.",
        listed(beyond_reach)
    );
    if has_reroutable {
        advice += " Then try RouteEvents: all for the rest.";
    }
    advice
}

/// Every caller, each with its first few functions.
pub fn described(calls: &IndexSet<TemplateCall>) -> String {
    let mut by_caller = IndexMap::<_, Vec<_>>::new();
    for call in calls {
        by_caller
            .entry(&call.caller)
            .or_default()
            .push(&call.function);
    }
    let mut callers = Vec::new();
    for (caller, functions) in by_caller {
        let called = match functions.len() {
            ..=3 => listed(functions),
            count => format!("{} and {} more", listed(&functions[..2]), count - 2),
        };
        callers.push(format!("{caller} (calls {called})"));
    }
    listed(callers)
}

pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    names
        .into_iter()
        .map(|name| name.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
