//! What must hold of a release's samples.

use model::Ending;
use simulator::aws::World;

use super::run::Run;
use super::verdict::{Verdict, ensure};

/// The old version, the new one, and the old one again.
const CALLS: [&str; 3] = ["3", "4", "3"];

impl Run {
    /// The scenarios give `billing` two samples, for the paths `/a` and `/b`.
    pub fn sent_samples_once(&self, world: &World) -> Verdict {
        if !self.scenario.manifest.concat().contains("Samples") {
            return Ok(());
        }
        for alias in &self.aliases {
            let place = &alias.name.0;
            let has_moved = world.alias_writes.iter().any(|write| write.place == *place);
            let is_due = has_moved || self.ending() == Some(Ending::Released);
            for path in ["/a", "/b"] {
                let versions: Vec<_> = world
                    .invocations
                    .iter()
                    .filter(|run| run.place == *place && run.payload["path"] == path)
                    .map(|run| run.version.as_str())
                    .collect();
                ensure!(
                    versions == CALLS || (CALLS.starts_with(&versions) && !is_due),
                    "the sample {path} went to versions {versions:?} in {place}"
                );
            }
        }
        Ok(())
    }
}
