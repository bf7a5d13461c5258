//! Acts on what the macro has noted in a release's or an alias's properties.

use custom_resource::{Change, Request, Resource};
use journal::keys;
use manifest::notes;
use manifest::property::{ALIAS, NAME};
use model::{AliasId, Selection};
use serde_json::Value;

use crate::admission::{Problem, owner};
use crate::front_door::FrontDoor;
use crate::requests::Admitted;

/// Leaves a release's record room for the warnings that come later.
const LONGEST_WARNING: usize = 20_000;

/// A gap is named only in the deployment that brings it about.
pub(crate) fn warnings(request: &Request) -> Vec<String> {
    let mut gaps = notes::list(&request.properties, notes::GAPS);
    if let Change::Update { old_properties, .. } = &request.change {
        let known = notes::list(old_properties, notes::GAPS);
        let same_alias = [ALIAS, NAME]
            .iter()
            .all(|key| old_properties[key] == request.properties[key]);
        gaps.retain(|gap| !same_alias || !known.contains(gap));
    }
    let all = notes::list(&request.properties, notes::WARNINGS)
        .into_iter()
        .chain(gaps);
    all.map(|warning| text::cut_words(&warning, LONGEST_WARNING))
        .collect()
}

/// The resource as it is, if an Update changes nothing but the notes. A newer macro may write other notes, and that
/// alone must neither release nor change `ReleaseId`, which may be another resource's trigger.
pub(crate) fn unchanged_but_for_them(request: &Request, admitted: &Admitted) -> Option<Resource> {
    let Change::Update {
        old_properties: old,
        ..
    } = &request.change
    else {
        return None;
    };
    let without_notes = |properties: &Value| {
        let mut rest = properties.as_object().cloned().unwrap_or_default();
        rest.remove(notes::KEY);
        rest
    };
    let only_notes =
        *old != request.properties && without_notes(old) == without_notes(&request.properties);
    admitted
        .known
        .clone()
        .filter(|_| only_notes && admitted.unfinished.is_empty())
}

/// Leaves out a framework's helper functions, but not one whose alias the resource has already.
pub(crate) async fn skip_helpers(
    door: &FrontDoor,
    request: &Request,
    selection: &mut Selection,
) -> Result<(), Problem> {
    let (helpers, home) = (
        notes::list(&request.properties, notes::HELPERS),
        &door.aws.backend().home,
    );
    for entry in selection
        .functions
        .iter()
        .filter(|entry| helpers.contains(&entry.key))
    {
        let Some(function) = &entry.function else {
            continue;
        };
        let alias = AliasId {
            place: function.place(home),
            function: function.name.clone(),
            name: entry.settings.alias.clone(),
        };
        if door
            .releases
            .journal()
            .get(&keys::claim(&owner(&request.address), &alias))
            .await?
            .is_none()
        {
            selection.exclude.push(entry.key.clone());
        }
    }
    Ok(())
}
