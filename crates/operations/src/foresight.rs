//! A function as an upload will leave it, so that a preview need not read it again.

use aws_sdk_lambda::types::{LastUpdateStatus, State};
use model::AliasState;

use crate::{DeployedCode, Version};

#[derive(Clone)]
pub struct Foresight {
    pub(crate) latest: Version,
    aliases: Vec<(String, AliasState)>,
}

impl Foresight {
    /// `sha256` is the hash of the code that is to replace `before`. An unknown one is empty.
    pub fn new(before: &DeployedCode, sha256: &str, aliases: Vec<(String, AliasState)>) -> Self {
        let mut latest = before.configuration.clone();
        latest.0.code_sha256 = Some(sha256.to_owned());
        latest.0.state = Some(State::Active);
        latest.0.last_update_status = Some(LastUpdateStatus::Successful);
        Self { latest, aliases }
    }

    pub fn has_alias_on_latest(&self) -> bool {
        let mut routings = self.aliases.iter().map(|(_, alias)| &alias.routing);
        routings.any(|routing| routing.uses("$LATEST"))
    }

    pub(crate) fn alias(&self, name: &str) -> Option<AliasState> {
        let found = self.aliases.iter().find(|(listed, _)| listed == name);
        found.map(|(_, alias)| alias.clone())
    }
}
