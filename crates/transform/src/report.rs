//! What the macro has to tell the author. CloudFormation shows nothing of a macro that succeeds, so each release is
//! given its share in a property, and repeats it as warnings.

use indexmap::{IndexMap, IndexSet};
use manifest::notes;
use serde_json::Value;

use crate::Processed;
use crate::properties::note;
use crate::template::Template;
use crate::tokens::{ALIAS, RELEASE};

/// A resource of the template that calls a released function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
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
    pub rerouted: IndexSet<Call>,
    pub allowed: IndexSet<Call>,
    pub left: IndexMap<String, IndexSet<Call>>,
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
            let left = self.left.get(&id).map(|calls| {
                format!(
                    "These callers stay on $LATEST, where no canary or undo protects them: {}. \
                     Try RouteEvents: all, or list them under AllowLatest.",
                    described(calls)
                )
            });
            let warnings = left
                .into_iter()
                .chain(self.warnings.get(&id).into_iter().flatten().cloned());
            note(template, &id, notes::WARNINGS, warnings.collect());
            note(
                template,
                &id,
                notes::GAPS,
                self.gaps.get(&id).cloned().unwrap_or_default(),
            );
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

/// Every caller, each with its first few functions.
pub fn described(calls: &IndexSet<Call>) -> String {
    let mut by_caller = IndexMap::<_, Vec<_>>::new();
    calls.iter().for_each(|call| {
        by_caller
            .entry(&call.caller)
            .or_default()
            .push(&call.function)
    });
    listed(
        by_caller
            .into_iter()
            .map(|(caller, functions)| match functions.len() {
                ..=3 => format!("{caller} (calls {})", listed(functions)),
                count => format!(
                    "{caller} (calls {} and {} more)",
                    listed(&functions[..2]),
                    count - 2
                ),
            }),
    )
}

pub fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    names
        .into_iter()
        .map(|name| name.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
