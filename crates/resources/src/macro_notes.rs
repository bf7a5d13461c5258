//! Acts on what the macro has noted in a release's or an alias's properties.

use custom_resource::{Request, Resource};
use manifest::notes;
use manifest::property::{ADOPT, ALIAS, NAME, TRIGGERS};
use serde_json::{Map, Value};

use crate::requests::Admitted;

/// Leaves a release's record room for the warnings that come later.
const LONGEST_WARNING: usize = 20_000;

/// A gap is named only in the deployment that brings it about.
pub(crate) fn warnings(request: &Request) -> Vec<String> {
    let new = &request.properties;
    let mut gaps = notes::list(new, notes::GAPS);
    if let Some(old) = request.old_properties()
        && old[ALIAS] == new[ALIAS]
        && old[NAME] == new[NAME]
    {
        let known = notes::list(old, notes::GAPS);
        gaps.retain(|gap| !known.contains(gap));
    }
    // An alias that is adopted has its callers and their permissions already.
    if request.old_properties().is_none() && adopts(new) {
        gaps.clear();
    }
    let mut warnings = notes::list(new, notes::WARNINGS);
    warnings.extend(gaps);
    warnings
        .iter()
        .map(|warning| text::cut_words(warning, LONGEST_WARNING))
        .collect()
}

/// The resource as it is, if an Update changes nothing but the notes. A newer macro may write other notes, and that
/// alone must neither release nor change `ReleaseId`, which may be another resource's trigger.
pub(crate) fn unchanged_but_for_them(request: &Request, admitted: &Admitted) -> Option<Resource> {
    let old = request.old_properties()?;
    let new = &request.properties;
    let only_notes = old != new && without_notes(old) == without_notes(new);
    if only_notes && admitted.unfinished.is_empty() {
        admitted.known.clone()
    } else {
        None
    }
}

/// The resource's `ReleaseId`, if the macro's mark of each deployment is the only reason for an Update.
pub(crate) fn earlier_release_id(request: &Request, admitted: &Admitted) -> Option<String> {
    let without_run = |properties| {
        let mut rest = without_notes(properties);
        if let Some(Value::Object(triggers)) = rest.get_mut(TRIGGERS) {
            triggers.remove(notes::RUN);
        }
        rest
    };
    let is_marked = !request.properties[TRIGGERS][notes::RUN].is_null();
    if !is_marked || without_run(request.old_properties()?) != without_run(&request.properties) {
        return None;
    }
    admitted
        .known
        .as_ref()?
        .attributes
        .get("ReleaseId")
        .cloned()
}

fn adopts(properties: &Value) -> bool {
    let adopt = properties[ADOPT].as_str();
    adopt.is_some_and(|adopt| !adopt.eq_ignore_ascii_case("false"))
}

fn without_notes(properties: &Value) -> Map<String, Value> {
    let mut rest = properties.as_object().cloned().unwrap_or_default();
    rest.remove(notes::KEY);
    rest
}
