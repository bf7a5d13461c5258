//! What must hold of a release under `Strategy: Auto`.

use std::time::Duration;

use model::Happening;
use simulator::aws::{AliasWrite, World};

use super::run::Run;
use super::verdict::{Verdict, ensure};

const EARLIEST_LANDING: Duration = Duration::from_mins(4);
const TIME_IS_UP: Duration = Duration::from_mins(12);

impl Run {
    /// No function passes 50% before all are cleared or the time is up.
    pub fn kept_to_a_half(&self, world: &World) -> Verdict {
        if !self.scenario.manifest.concat().contains("Auto") {
            return Ok(());
        }
        let writes = &world.alias_writes;
        let Some(landing) = writes.iter().find(|write| self.new_share(write) > 0.5) else {
            return Ok(());
        };
        let cleared = format!("ruled out for {0} of {0} functions", self.aliases.len());
        let is_cleared = self.trail.iter().any(
            |event| matches!(&event.what, Happening::Judged { judged, .. } if judged.summary.contains(&cleared)),
        );
        // The clock starts when the first shift is begun, and a trouble may delay its write.
        let since_start = landing.at - self.asked_at;
        let least = if is_cleared {
            EARLIEST_LANDING
        } else {
            TIME_IS_UP
        };
        ensure!(
            since_start >= least,
            "{} passed 50% after {since_start:?}",
            landing.function
        );
        Ok(())
    }

    fn new_share(&self, write: &AliasWrite) -> f64 {
        let Some(routing) = &write.after else {
            return 0.0;
        };
        match &routing.extra {
            Some((version, weight)) if version == self.new_version() => *weight,
            _ if routing.version == self.new_version() => 1.0,
            _ => 0.0,
        }
    }
}
