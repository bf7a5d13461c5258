//! The one place that reads what a viewer may not: manifests, with their payloads and parameters.

use journal::keys;
use model::{Manifest, Plan};
use platform::Fault;

use super::error::{Error, Result, refuse};
use super::handle::Operator;

pub struct StoredManifest {
    /// As its author gave it.
    pub given: Option<String>,
    pub manifest: Manifest,
    /// The text as given, and the payloads, have been dropped.
    pub expired: bool,
}

impl Operator {
    pub async fn stored_manifest(&self, id: &str) -> Result<StoredManifest> {
        match self.read_manifest(id).await {
            Err(error) if is_denial(&error) => refuse!(
                "the manifest of release {id} may hold payloads and parameters, so reading it takes the operator policy: {error}"
            ),
            read => read,
        }
    }

    async fn read_manifest(&self, id: &str) -> Result<StoredManifest> {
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
        Ok(StoredManifest {
            given: self.journal().get_large(&keys::source(id)).await?,
            manifest,
            expired: self.releases.status(id).await?.expired,
        })
    }
}

fn is_denial(error: &Error) -> bool {
    match error {
        Error::Backend(crate::Error::Journal(journal::Error::Unavailable(cause))) => {
            cause.fault == Fault::Denied
        }
        _ => false,
    }
}
