//! `approve` and `promote`: how a person says so, and how the worker hears it.

use journal::{Stored, keys};
use model::{
    Actor, Decision, Failure, FailureCode, Gate, Happening, InWave, Release, Steering, in_words,
};

use crate::context::{Context, Halt};
use crate::schedule::WaitDecision;
use crate::{Error, Releases};

impl Releases {
    /// Returns the decision that stands at `gate`, which may be an earlier one. `None` if the release is past it.
    pub async fn approve(
        &self,
        id: &str,
        gate: Gate,
        actor: &Actor,
    ) -> Result<Option<Decision>, Error> {
        let approve =
            |steering: &mut Steering| steering.decide(gate, Decision::Approved(actor.clone()));
        let decision = self.journal().modify(&keys::steering(id), approve).await?;
        self.wake(id).await;
        Ok(decision)
    }

    /// Skips what is left of the waits and the bake of `wave`.
    pub async fn promote(&self, id: &str, wave: u32, actor: &Actor) -> Result<(), Error> {
        let promote = |steering: &mut Steering| steering.promote(wave, actor.clone());
        self.journal().modify(&keys::steering(id), promote).await?;
        self.wake(id).await;
        Ok(())
    }
}

/// Takes in a promotion, and says whether the gate that the release stands at is open.
pub(crate) async fn check(
    context: &Context<'_>,
    release: &mut Release,
) -> Result<WaitDecision, Halt> {
    let Some(wave) = release.phase.live_wave() else {
        return Ok(WaitDecision::Go(None));
    };
    let takes_time = !context.traffic().wait_in(release.phase, release).is_zero();
    if !takes_time && release.gate().is_none() {
        return Ok(WaitDecision::Go(None));
    }
    let steering = context.journal().get(&keys::steering(&release.id)).await?;
    let steering = steering.map(Stored::into_inner).unwrap_or_default();
    if let Some(actor) = steering.promoter_of(wave)
        && release.promoted != Some(wave)
    {
        release.promoted = Some(wave);
        let promoted = Happening::Promoted {
            wave: InWave::of(wave, release),
            actor: actor.clone(),
        };
        release.record(context.now(), promoted);
    }
    match release.gate() {
        Some(gate) => check_gate(context, gate, &steering).await,
        None => Ok(WaitDecision::Go(None)),
    }
}

async fn check_gate(
    context: &Context<'_>,
    gate: Gate,
    steering: &Steering,
) -> Result<WaitDecision, Halt> {
    let release = context.release;
    let time = context
        .traffic()
        .approval_at(gate, release)
        .unwrap_or_default();
    let left = context.aws.clock().until(release.since + time);
    let decision = match steering.decision_at(gate) {
        Some(decision) => Some(decision.clone()),
        None if !left.is_zero() => return Ok(WaitDecision::Stay(left)),
        None => {
            // Written down, so that nobody is told of an approval which then does not count.
            let close = |steering: &mut Steering| steering.decide(gate, Decision::TimeUp);
            context
                .journal()
                .modify(&keys::steering(&release.id), close)
                .await?
        }
    };
    match decision {
        Some(Decision::Approved(actor)) => {
            Ok(WaitDecision::Go(Some(Happening::Approved { actor })))
        }
        Some(Decision::TimeUp) | None => {
            let message = format!("nobody approved it within {}", in_words(time));
            Err(Failure::new(FailureCode::NotApproved, message).into())
        }
    }
}
