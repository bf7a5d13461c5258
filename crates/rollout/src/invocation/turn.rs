//! One call at a time, for a resource and for an alias's hooks.
//!
//! Nothing can stop a function once it runs. So a call is noted before it is sent, with the time by which its function
//! must have timed out, and the note is taken away only by whoever sees the call end.

use std::collections::BTreeSet;

use jiff::Timestamp;
use journal::{Journal, Key, keys};
use model::{Owner, Place, RunningCall, Target};

use crate::release_id;

/// Where one caller's calls are noted, and what they must not overlap with.
pub(crate) struct Turn {
    by: String,
    keys: Vec<Key<Vec<RunningCall>>>,
    subjects: BTreeSet<String>,
}

impl Turn {
    /// Only a resource's calls wait for each other: nothing says that two jobs belong together.
    pub fn of_request(request: &str, resource: Option<&Owner>, target: &Place) -> Self {
        let key = resource.map(|resource| keys::running_calls(resource, target));
        Self {
            by: request.to_owned(),
            keys: Vec::from_iter(key),
            subjects: BTreeSet::from([target.to_string()]),
        }
    }

    pub fn of_hooks(release: &str, target: &Target) -> Self {
        let mut places = BTreeSet::new();
        let mut subjects = BTreeSet::new();
        for change in &target.changes {
            let alias = &change.alias;
            places.insert(&alias.place);
            // A digest, as the names of many aliases would crowd the item.
            subjects.insert(release_id(&[&alias.function, &alias.name]));
        }
        Self {
            by: release.to_owned(),
            keys: places.into_iter().map(keys::running_hooks).collect(),
            subjects,
        }
    }

    /// Says which call of another caller is in the way, if one is.
    pub async fn obstacle(
        &self,
        journal: &Journal,
        now: Timestamp,
    ) -> journal::Result<Option<String>> {
        let is_in_the_way = |call: &&RunningCall| {
            call.by != self.by && now < call.until && !call.subjects.is_disjoint(&self.subjects)
        };
        for key in &self.keys {
            if let Some(calls) = journal.get(key).await?
                && let Some(call) = calls.iter().find(is_in_the_way)
            {
                return Ok(Some(describe(call)));
            }
        }
        Ok(None)
    }

    pub async fn note(
        &self,
        journal: &Journal,
        function: &str,
        now: Timestamp,
        until: Timestamp,
    ) -> journal::Result<()> {
        let note = |calls: &mut Vec<RunningCall>| {
            calls.retain(|call| now < call.until && !self.is_own(call));
            calls.push(RunningCall {
                by: self.by.clone(),
                function: function.to_owned(),
                subjects: self.subjects.clone(),
                until,
            });
        };
        for key in &self.keys {
            journal.modify(key, note).await?;
        }
        Ok(())
    }

    pub async fn end(&self, journal: &Journal) -> journal::Result<()> {
        let remove = |calls: &mut Vec<RunningCall>| calls.retain(|call| !self.is_own(call));
        for key in &self.keys {
            journal.modify(key, remove).await?;
        }
        Ok(())
    }

    fn is_own(&self, call: &RunningCall) -> bool {
        call.by == self.by
    }
}

/// Says which call of a resource may still be running in some target, unless `request` made it.
pub async fn running_call(
    journal: &Journal,
    resource: &Owner,
    request: &str,
    now: Timestamp,
) -> journal::Result<Option<String>> {
    let targets = journal.list(&keys::all_running_calls(resource)).await?;
    let mut calls = targets.iter().flat_map(|calls| calls.iter());
    let running = calls.find(|call| call.by != request && now < call.until);
    Ok(running.map(describe))
}

fn describe(call: &RunningCall) -> String {
    format!(
        "an earlier call of {} may be running until {:.0}",
        call.function, call.until
    )
}
