//! A new value of a secret changes a function, and nothing that a resource may carry shows it. So a resource that
//! publishes such a function is updated by every deployment, and the backend finds out whether anything changed.

use indexmap::IndexSet;
use manifest::notes;

use super::Sources;
use super::secrets::Secrets;
use super::slot::triggers_of;
use super::versioned::versioned;
use crate::kinds::INVOKE;
use crate::template::Template;

/// `run` differs at each run of the macro. An invocation never gets it, as it would run at every deployment.
pub fn mark(template: &mut Template, sources: &Sources, run: &str) {
    let secrets = Secrets::of(template);
    let mut hidden: IndexSet<_> = sources.values().flatten().collect();
    hidden.retain(|source| {
        versioned(template, source).any(|(_, value)| secrets.hides_a_change(value))
    });
    for (id, sources) in sources {
        let has_hidden_source = sources.iter().any(|source| hidden.contains(source));
        if has_hidden_source && template.kind(id) != INVOKE {
            triggers_of(template, id)[notes::RUN] = run.into();
        }
    }
}
