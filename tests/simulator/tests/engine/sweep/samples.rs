//! What must hold of a release's samples.

use model::Ending;
use simulator::aws::World;

use super::run::Run;
use super::verdict::{Verdict, ensure};

const OLD_VERSION: &str = "3";

impl Run {
    /// The scenarios give `billing` two samples, for the paths `/a` and `/b`.
    pub fn sent_samples_once(&self, world: &World) -> Verdict {
        if !self.scenario.manifest.concat().contains("Samples") {
            return Ok(());
        }
        // Before the release reads an alias, someone may have moved it to another version, or deleted it.
        let is_meddled_with = self.script.foreign.is_some();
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
                let old = match versions.first() {
                    Some(&first) if is_meddled_with => first,
                    _ => OLD_VERSION,
                };
                let calls = [old, self.new_version(), old];
                let is_excused = !is_due || (is_meddled_with && versions.is_empty());
                ensure!(
                    versions == calls || (calls.starts_with(&versions) && is_excused),
                    "the sample {path} went to versions {versions:?} in {place}"
                );
            }
        }
        Ok(())
    }
}
