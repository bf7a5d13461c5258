//! Telling a running release to go on, to hurry, or to stop.

use std::time::Duration;

use model::{Actor, Decision, Ending, Gate, Phase, Release, Stop};

use super::error::{Result, refuse};
use super::handle::Operator;
use crate::Follower;

/// How long a request waits to see the worker act on it.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Approval {
    pub gate: Gate,
    /// Whose approval counts. It is someone else's if they were quicker.
    pub by: Actor,
}

pub struct Promotion {
    /// From zero.
    pub wave: u32,
}

impl Operator {
    /// With `meant`, only that gate is opened.
    pub async fn approve(
        &self,
        release: &Release,
        meant: Option<&str>,
        actor: &Actor,
    ) -> Result<Approval> {
        self.check_going_forward(release)?;
        let id = &release.id;
        let Some(gate) = release.gate() else {
            let reason = match release.phase {
                Phase::Judge { .. } => {
                    "the judge has yet to take its last look, which comes before the step's gate"
                }
                Phase::Wait { .. } | Phase::Bake { .. } => {
                    "its wait is not over, and a gate comes only after that"
                }
                _ => "it is between waits",
            };
            refuse!(
                "release {id} is not waiting for approval now: {reason}. To follow it: {}",
                self.follow_command(id)
            );
        };
        if let Some(meant) = meant
            && meant.trim() != gate.to_string()
        {
            refuse!(
                "release {id} waits at gate {gate} and not at {}, so nothing was approved. See: {}",
                text::one_line(meant),
                self.command(&format!("show {id}"))
            );
        }
        let by = match self.releases.approve(id, gate, actor).await? {
            Some(Decision::Approved(first)) => first,
            Some(Decision::TimeUp) => {
                refuse!("the time to approve release {id} has run out, and it is being undone")
            }
            None => refuse!("release {id} has gone on meanwhile, so nothing was approved"),
        };
        self.wait_until_heard(id, |now| now.gate() != Some(gate))
            .await;
        Ok(Approval { gate, by })
    }

    /// Acts only on a wave that has begun, so that a second `promote` cannot skip a canary which nobody has seen.
    pub async fn promote(&self, release: &Release, actor: &Actor) -> Result<Promotion> {
        self.check_going_forward(release)?;
        let id = &release.id;
        let wave = match release.phase {
            Phase::Approve(gate @ Gate::BeforeWave { wave }) => refuse!(
                "wave {} of release {id} has not begun, so nothing was promoted. To let it begin: {}",
                wave + 1,
                self.command(&gate.approval(id))
            ),
            phase => wave_under_way(phase),
        };
        let Some(wave) = wave else {
            refuse!(
                "no wave of release {id} is under way, so nothing was promoted. To follow it: {}",
                self.follow_command(id)
            );
        };
        self.releases.promote(id, wave, actor).await?;
        if release.phase.is_a_wait() {
            let has_heard =
                |now: &Release| now.promoted == Some(wave) || now.phase != release.phase;
            self.wait_until_heard(id, has_heard).await;
        }
        Ok(Promotion { wave })
    }

    /// Asks a release to undo. One that has failed already is left as it is.
    pub async fn abort(&self, release: &Release, stop: Stop) -> Result<()> {
        let id = &release.id;
        match release.ending {
            Some(Ending::Released) => refuse!(
                "release {id} has landed already. {}",
                self.too_late_to_abort(id)
            ),
            Some(_) => Ok(()),
            None if release.course.is_way_back() => refuse!(
                "release {id} is taking aliases back, which is never undone. To follow it: {}",
                self.follow_command(id)
            ),
            None => {
                self.releases.stop(id, stop).await?;
                self.releases.recover_if_lost(release).await?;
                Ok(())
            }
        }
    }

    /// What to do about a release that has landed.
    pub fn too_late_to_abort(&self, id: &str) -> String {
        let rollback = self.command(&format!("rollback {id}"));
        format!("To put its aliases back: {rollback}")
    }

    pub fn follow_command(&self, id: &str) -> String {
        self.command(&format!("show {id} --follow"))
    }

    fn check_going_forward(&self, release: &Release) -> Result<()> {
        let id = &release.id;
        if release.ending.is_some() {
            refuse!(
                "release {id} is over. See: {}",
                self.command(&format!("show {id}"))
            );
        }
        if let Some(failure) = &release.failure() {
            refuse!("release {id} is being undone: {failure}");
        }
        Ok(())
    }

    /// What was said is stored, so it counts even if the worker is too slow for this wait.
    async fn wait_until_heard(&self, id: &str, has_heard: impl Fn(&Release) -> bool) {
        let mut follower = Follower::new(&self.releases, id);
        let listen = async {
            loop {
                if follower
                    .next()
                    .await
                    .is_ok_and(|release| has_heard(&release))
                {
                    return;
                }
            }
        };
        _ = tokio::time::timeout(PATIENCE, listen).await;
    }
}

/// The wave whose traffic has begun to move.
fn wave_under_way(phase: Phase) -> Option<u32> {
    match phase {
        Phase::Wait { step: 0, .. } | Phase::Approve(Gate::BeforeWave { .. }) => None,
        Phase::Shift { .. } | Phase::AfterTraffic { .. } => phase.live_wave(),
        _ if phase.is_a_wait() => phase.live_wave(),
        _ => None,
    }
}
