//! A release's manifest. A viewer gets it without its text as given, its payloads and its parameters.

use journal::keys;
use model::{Manifest, Plan};

use super::error::{Result, refuse};
use super::handle::Operator;

pub struct StoredManifest {
    /// As its author gave it.
    pub given: Option<String>,
    pub manifest: Manifest,
    /// The text as given, and the payloads, have been dropped.
    pub expired: bool,
    /// They are there, but the caller is a viewer.
    pub withheld: bool,
}

impl Operator {
    pub async fn stored_manifest(&self, id: &str) -> Result<StoredManifest> {
        let mut manifest = match self.releases.plan(id).await? {
            Plan::Release(manifest) => *manifest,
            Plan::Restore { release, .. } => {
                refuse!("release {id} has no manifest: it rolls back release {release}")
            }
            Plan::Return { .. } => {
                refuse!("release {id} has no manifest: it takes aliases back to given versions")
            }
            Plan::Remove { .. } => {
                refuse!("release {id} has no manifest: it removes a resource's aliases")
            }
            Plan::Invoke(_) => refuse!("{id} has no manifest: it invokes a function"),
        };
        manifest.fleet = self.journal().get_large(&keys::fleet(id)).await?;
        let given = self.journal().get_large(&keys::source(id)).await?;
        let expired = self.releases.status(id).await?.expired;
        // What a viewer gets of a text is empty, as no manifest is.
        let is_blank = given.as_deref() == Some("");
        Ok(StoredManifest {
            given: if is_blank { None } else { given },
            manifest,
            expired,
            withheld: is_blank && !expired,
        })
    }
}
