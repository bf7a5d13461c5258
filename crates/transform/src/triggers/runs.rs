//! A new value of a `NoEcho` parameter changes a function, and nothing that a resource may carry shows it. So a resource
//! that publishes such a function is updated by every deployment, and the backend finds out whether anything changed.

use indexmap::IndexSet;
use manifest::notes;

use super::slot::triggers_of;
use super::versioned::versioned;
use crate::expression::references;
use crate::kinds::INVOKE;
use crate::template::Template;

/// `run` differs at each run of the macro. An invocation never gets it, as it would run at every deployment.
pub fn mark(template: &mut Template, id: &str, sources: &IndexSet<String>, run: &str) {
    let takes_secret = sources.iter().any(|source| takes_secret(template, source));
    if takes_secret && template.kind(id) != INVOKE {
        triggers_of(template, id)[notes::RUN] = run.into();
    }
}

fn takes_secret(template: &Template, source: &str) -> bool {
    versioned(template, source)
        .flat_map(|(_, value)| references(value))
        .any(|name| template.is_no_echo(name))
}
