//! The person who approves, and what must hold of a release's gates.

use std::cell::RefCell;
use std::time::Duration;

use model::{Actor, Decision, Ending, FailureCode, Gate, Happening};
use simulator::Backend;
use simulator::aws::{AliasWrite, World};
use tokio::time::sleep;

use super::run::{Run, insist};
use super::verdict::{Verdict, ensure};
use crate::support::seconds;

pub struct Approval {
    gate: Gate,
    /// When the person first tried to give it.
    given_at: Duration,
    /// Unless the release ended before they were told anything, or had left the gate.
    told: Option<Decision>,
}

/// Approves the first `count` gates, each after a while. At every gate, the approval of the one before comes again.
pub async fn approve(
    backend: &Backend,
    id: &str,
    count: usize,
    approvals: &RefCell<Vec<Approval>>,
) {
    let actor = Actor::new(Some("arn:aws:iam::111111111111:user/operator"), None);
    let send = async |gate| {
        insist(backend, async |releases| {
            releases.approve(id, gate, &actor).await
        })
        .await
    };
    let mut last = None;
    for number in 0..=count {
        let gate = loop {
            sleep(seconds(4)).await;
            match insist(backend, async |releases| releases.status(id).await)
                .await
                .gate()
            {
                Some(gate) if Some(gate) != last => break gate,
                _ => {}
            }
        };
        if let Some(earlier) = last.replace(gate) {
            send(earlier).await;
        }
        if number < count {
            sleep(seconds(3)).await;
            approvals.borrow_mut().push(Approval {
                gate,
                given_at: backend.world().now(),
                told: None,
            });
            let told = send(gate).await;
            approvals.borrow_mut()[number].told = told;
        }
    }
}

impl Run {
    pub fn kept_its_gates(&self, world: &World) -> Verdict {
        for &gate in self.scenario.gates {
            let approval = self.approvals.iter().find(|approval| approval.gate == gate);
            let approved_at = approval
                .filter(|it| it.told != Some(Decision::TimeUp))
                .map(|it| it.given_at);
            if let Some(write) = world
                .alias_writes
                .iter()
                .find(|write| self.is_beyond(gate, write))
            {
                ensure!(
                    approved_at.is_some_and(|at| at <= write.at),
                    "it passed {gate:?} unapproved: {write:?}"
                );
            }
            ensure!(
                approved_at.is_some() || self.ending() != Some(Ending::Released),
                "it skipped {gate:?}"
            );
        }
        let passed = self
            .trail
            .iter()
            .filter(|event| matches!(event.what, Happening::Approved { .. }))
            .count();
        ensure!(
            passed <= self.approvals.len(),
            "its trail has {passed} approvals"
        );
        if self
            .release
            .as_ref()
            .and_then(|release| release.failure_code())
            == Some(FailureCode::NotApproved)
        {
            let accepted = self
                .approvals
                .iter()
                .filter(|it| matches!(it.told, Some(Decision::Approved(_))))
                .count();
            ensure!(accepted <= passed, "an approval was lost");
        }
        Ok(())
    }

    /// The scenarios with gates have one partial step.
    fn is_beyond(&self, gate: Gate, write: &AliasWrite) -> bool {
        let (wave, new) = (self.wave_of(&write.place), self.new_version());
        let Some(after) = write.after.as_ref().filter(|after| after.uses(new)) else {
            return false;
        };
        (wave, u32::from(after.version == new)) >= (gate.wave(), gate.steps_taken())
    }
}
