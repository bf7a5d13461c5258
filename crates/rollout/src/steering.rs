//! `approve` and `promote`: how a person says so, and how the worker hears it.

use journal::{Stored, keys};
use model::{
    Actor, Decision, Failure, FailureCode, Gate, Happening, InWave, Release, Steering, in_words,
};

use crate::context::{Context, Halt};
use crate::schedule::Word;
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
        self.nudge(id).await;
        Ok(decision)
    }

    /// Skips what is left of the waits and the bake of `wave`.
    pub async fn promote(&self, id: &str, wave: u32, actor: &Actor) -> Result<(), Error> {
        self.journal()
            .modify(&keys::steering(id), |it: &mut Steering| {
                it.promote(wave, actor.clone())
            })
            .await?;
        self.nudge(id).await;
        Ok(())
    }
}

/// Takes in a promotion, and says whether the gate that the release stands at is open.
pub(crate) async fn heed(context: &Context<'_>, release: &mut Release) -> Result<Word, Halt> {
    let (traffic, key) = (context.traffic(), keys::steering(&release.id));
    let waits = release.gate().is_some() || !traffic.wait_in(release.phase, release).is_zero();
    let Some(wave) = release.phase.live_wave().filter(|_| waits) else {
        return Ok(Word::Go(None));
    };
    let steering = context
        .journal()
        .get(&key)
        .await?
        .map(Stored::into_inner)
        .unwrap_or_default();
    if let Some(actor) = steering
        .promoter_of(wave)
        .filter(|_| release.promoted != Some(wave))
    {
        release.promoted = Some(wave);
        release.record(
            context.now(),
            Happening::Promoted {
                wave: InWave::of(wave, release),
                actor: actor.clone(),
            },
        );
    }
    let Some(gate) = release.gate() else {
        return Ok(Word::Go(None));
    };
    let time = traffic.approval_at(gate, release).unwrap_or_default();
    let left = context.aws.clock().until(release.since + time);
    let decision = match steering.decision_at(gate) {
        Some(decision) => Some(decision.clone()),
        None if !left.is_zero() => return Ok(Word::Stay(left)),
        // Written down, so that nobody is told of an approval which then does not count.
        None => {
            context
                .journal()
                .modify(&key, |it: &mut Steering| it.decide(gate, Decision::TimeUp))
                .await?
        }
    };
    match decision {
        Some(Decision::Approved(actor)) => Ok(Word::Go(Some(Happening::Approved { actor }))),
        Some(Decision::TimeUp) | None => Err(Failure::new(
            FailureCode::NotApproved,
            format_args!("nobody approved it within {}", in_words(time)),
        )
        .into()),
    }
}
