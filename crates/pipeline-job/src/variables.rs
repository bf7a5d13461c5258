//! An action's variables, fitted to CodePipeline's limits.

use std::collections::BTreeMap;

use text::cut;

const LIMIT: usize = 122_880;
/// Quotes, a colon and a comma, in case CodePipeline counts them.
const OVERHEAD: usize = 6;

pub(crate) struct Fitted {
    pub variables: BTreeMap<String, String>,
    /// Sentences for the summary that name what was lost, each after a space.
    pub note: String,
}

/// What a variable is called in the pipeline, which allows few marks.
pub fn variable_name(name: &str) -> String {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "@_-".contains(letter);
    name.replace(|letter| !is_allowed(letter), "_")
}

/// Serves the shortest first, so that one long value cannot crowd out the rest.
pub(crate) fn fit(variables: Vec<(String, String)>) -> Fitted {
    let mut named = BTreeMap::new();
    let mut hidden = Vec::new();
    for (name, value) in variables {
        if name.is_empty() {
            continue;
        }
        let standing = named.entry(variable_name(&name)).or_insert(value.clone());
        if *standing != value {
            hidden.push(name);
        }
    }
    let mut by_size: Vec<_> = named.into_iter().collect();
    by_size.sort_by_key(|(name, value)| name.len() + value.len());

    let mut variables = BTreeMap::new();
    let mut shortened = Vec::new();
    let mut room = LIMIT;
    for (name, value) in by_size {
        let fixed = name.len() + OVERHEAD;
        if fixed + value.len() > room {
            shortened.push(name.clone());
        }
        if let Some(for_value) = room.checked_sub(fixed) {
            let value = cut(&value, for_value);
            room = for_value - value.len();
            variables.insert(name, value);
        }
    }
    let note = naming("Variables left out, as another has their name", &hidden)
        + &naming("Variables cut to fit CodePipeline's limit", &shortened);
    Fitted { variables, note }
}

fn naming(what: &str, names: &[String]) -> String {
    if names.is_empty() {
        return String::new();
    }
    format!(" {what}: {}.", cut(&names.join(", "), 200))
}
