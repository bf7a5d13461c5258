//! Publishing, describing, listing and deleting versions.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use lambda_rules::versions::{as_listed, check_delete, check_publish};
use lambda_rules::{LATEST, Refusal, conflict};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Addressed;
use super::function::{Function, Settings};

pub(super) struct Version {
    settings: Settings,
    /// How often the function had been updated.
    updates: u64,
    description: String,
    ready_at: Duration,
    fails: bool,
}

impl Function {
    pub fn version_numbers(&self) -> Vec<u64> {
        self.versions.keys().copied().collect()
    }

    /// As someone else would.
    pub fn remove_version(&mut self, version: u64) {
        self.versions.remove(&version);
    }

    /// What a published version runs.
    pub fn settings_of(&self, version: &str) -> Option<Settings> {
        self.settings(version).cloned()
    }

    pub fn code_sha256(&self) -> String {
        STANDARD.encode(Sha256::digest(&self.latest.code))
    }

    fn version(&self, version: &str) -> Option<&Version> {
        self.versions.get(&version.parse().ok()?)
    }

    pub(super) fn settings(&self, version: &str) -> Option<&Settings> {
        if version == "$LATEST" {
            Some(&self.latest)
        } else {
            self.version(version).map(|found| &found.settings)
        }
    }

    fn state(&self, version: &str, now: Duration) -> &'static str {
        match self.version(version) {
            Some(version) if now < version.ready_at => "Pending",
            Some(version) if version.fails => "Failed",
            _ if self.inactive.contains(version) => "Inactive",
            _ => "Active",
        }
    }

    /// An Inactive version that is invoked is Pending for as long as a new one, and then Active.
    pub(super) fn revive(&mut self, version: &str, now: Duration) {
        let found = version
            .parse()
            .ok()
            .and_then(|number| self.versions.get_mut(&number));
        if let (true, Some(found)) = (self.inactive.remove(version), found) {
            found.ready_at = now + self.pending_for;
        }
    }

    /// Publishes, unless the function has not been updated since the last version, and gives the version's number.
    pub(super) fn freeze(&mut self, description: &str, now: Duration) -> u64 {
        if self
            .versions
            .get(&self.last_number)
            .is_none_or(|last| last.settings != self.latest || last.updates != self.updates)
        {
            self.last_number += 1;
            self.latest_revision = self.next_revision();
            let (settings, description) = (self.latest.clone(), description.to_owned());
            let version = Version {
                settings,
                updates: self.updates,
                description,
                ready_at: now + self.pending_for,
                fails: self.versions_fail,
            };
            self.versions.insert(self.last_number, version);
        }
        self.last_number
    }

    pub(super) fn publish_version(&mut self, to: &Addressed) -> Result<Value, Refusal> {
        check_publish(&to.call.input, &self.existing(to, LATEST), &self.switches)?;
        let number = self.freeze(to.call.text("Description").unwrap_or_default(), to.now);
        Ok(self.existing(to, &number.to_string()))
    }

    pub(super) fn describe(&self, to: &Addressed) -> Result<Value, Refusal> {
        Ok(self.existing(to, &self.resolve(to)?))
    }

    fn existing(&self, to: &Addressed, version: &str) -> Value {
        self.configuration(to, version).expect("the version exists")
    }

    pub(super) fn configuration(&self, to: &Addressed, version: &str) -> Option<Value> {
        let settings = self.settings(version)?;
        let unqualified = version == LATEST && to.qualifier.is_none();
        let updating = version == LATEST && to.now < self.updating_until;
        let revision = match version {
            LATEST if updating => format!("{}-updating", self.latest_revision),
            LATEST => self.latest_revision.to_string(),
            _ => format!("v{version}"),
        };
        let updates = self
            .version(version)
            .map_or(self.updates, |version| version.updates);
        let mut configuration = json!({
            "FunctionName": to.arn.rsplit(':').next(),
            "FunctionArn": if unqualified { to.arn.clone() } else { format!("{}:{version}", to.arn) },
            "Version": version,
            "Description": self.version(version).map_or("", |version| &version.description),
            "CodeSha256": STANDARD.encode(Sha256::digest(&settings.code)),
            "Role": format!("arn:aws:iam::{}:role/{}", to.call.place.account, settings.role),
            "DeadLetterConfig": settings.dead_letter_queue.as_ref().map(|arn| json!({"TargetArn": arn})),
            "Environment": (!settings.variables.is_empty()).then(|| json!({"Variables": settings.variables})),
            "LoggingConfig": settings.logging,
            "RevisionId": revision,
            "LastModified": format!("2027-01-15T08:00:00.{updates:06}+0000"),
            "State": self.state(version, to.now),
            "LastUpdateStatus": if updating { "InProgress" } else { "Successful" },
        });
        self.switches.show(&mut configuration);
        self.scaling.show(&mut configuration, to.now);
        Some(configuration)
    }

    pub(super) fn list_versions(&self, to: &Addressed) -> Value {
        let versions = self
            .versions
            .keys()
            .map(u64::to_string)
            .chain([LATEST.into()]);
        let mut versions: Vec<_> = versions
            .map(|version| self.existing(to, &version))
            .collect();
        as_listed(&mut versions);
        to.page("Versions", versions)
    }

    pub(super) fn delete_version(&mut self, to: &Addressed) -> Result<Value, Refusal> {
        let version = to
            .qualifier
            .expect("nothing may delete a whole function that a test has set up");
        check_delete(version)?;
        if self
            .aliases
            .values()
            .any(|alias| alias.routing.uses(version))
        {
            return conflict("Unable to delete version because the following aliases reference it");
        }
        self.versions
            .retain(|number, _| number.to_string() != version);
        Ok(json!({}))
    }
}
