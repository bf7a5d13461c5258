//! The guarded alias write, for moves and for their undo alike.
//!
//! A write carries the revision last seen. If it fails, the alias is read again: in a state that this release
//! left or intended, or in Lambda's own warm-up of one, the write goes on; in any other it is left alone.
//!
//! An undo is sent even when the write that it undoes seems not to have landed. That changes the revision, so
//! a write that is still on its way is refused when it arrives.

use std::time::Duration;

use futures::future::join_all;
use journal::{Fate, Move, Phase, Stored, Target};
use model::{AliasState, Routing};
use operations::Function;
use platform::Fault;

use crate::work::{Halt, Step, Work};

/// Writes tried against an alias whose revision keeps changing.
const ATTEMPTS: usize = 4;
/// If no undo gets through to change the revision, an unanswered write is taken for lost after this long.
const STRAGGLER: Duration = Duration::from_secs(30);

/// Where an alias is to be.
pub(crate) struct Goal {
    /// `None`: deleted.
    pub routing: Option<Routing>,
    /// `None`: left as it is.
    pub description: Option<String>,
}

impl Goal {
    fn is_seen(&self, step: &Move) -> bool {
        let described = |seen: &AliasState| self.description.as_ref().is_none_or(|wanted| *wanted == seen.description);
        step.now() == self.routing.as_ref() && step.seen.as_ref().is_none_or(described)
    }

    pub fn is_reached(&self, step: &Move) -> bool {
        step.intents.is_empty() && self.is_seen(step)
    }
}

/// Records the intent, then writes side by side every alias that `goal_of` gives a goal that it has not reached.
/// Returns the outcome of each write, by the index of its move.
pub(crate) async fn steer_all(
    work: &Work<'_>,
    target: &mut Stored<Target>,
    goal_of: impl Fn(&Move) -> Option<Goal>,
) -> Step<Vec<(usize, Step)>> {
    let mut due = Vec::new();
    for step in &mut target.moves {
        due.push(goal_of(step).filter(|goal| !goal.is_reached(step)).map(|goal| {
            let sent_before = step.intents.contains(&goal.routing);
            if !sent_before {
                step.intents.push(goal.routing.clone());
            }
            (goal, sent_before)
        }));
    }
    work.save(target).await?;
    let mut writes = Vec::new();
    for (index, (step, due)) in target.moves.iter_mut().zip(due).enumerate() {
        if let Some((goal, sent_before)) = due {
            writes.push(async move { (index, steer(work, step, &goal, sent_before).await) });
        }
    }
    Ok(join_all(writes).await)
}

async fn steer(work: &Work<'_>, step: &mut Move, goal: &Goal, mut in_doubt: bool) -> Step {
    let outcome = write_until_settled(work, step, goal, &mut in_doubt).await;
    match outcome {
        Ok(()) => (step.intents, step.fate) = (Vec::new(), None),
        Err(_) if !in_doubt => step.intents.retain(|intent| *intent != goal.routing),
        Err(_) => {}
    }
    outcome
}

/// Sets `in_doubt` if a write goes unanswered.
async fn write_until_settled(work: &Work<'_>, step: &mut Move, goal: &Goal, in_doubt: &mut bool) -> Step {
    let function = work.aws.function_of(&step.alias).await?;
    let revision = |step: &Move| step.seen.as_ref().map(|seen| seen.revision.clone());
    for _ in 0..ATTEMPTS {
        if goal.routing.is_none() {
            observe(&function, step).await?;
        }
        let Err(error) = write(&function, step, goal).await else { return Ok(()) };
        *in_doubt |= error.maybe_applied();
        let mismatch = matches!(error.fault(), Some(Fault::Stale | Fault::Conflict | Fault::NotFound));
        if !mismatch && !*in_doubt && step.intents.len() == 1 {
            return Err(error.into());
        }
        let sent_with = revision(step);
        observe(&function, step).await?;
        if goal.is_seen(step) {
            let unfenced = sent_with.is_some() && revision(step) == sent_with && step.intents.len() > 1;
            let waited = work.release.phase == Phase::Settle && work.now() > work.release.since + STRAGGLER;
            return if unfenced && !waited { Err(Halt::Outage(error.to_string())) } else { Ok(()) };
        }
        // Lambda gives 409 while it is busy with the function, too.
        if error.fault() == Some(Fault::Conflict) {
            tokio::time::sleep(Duration::from_secs(1)).await;
        } else if revision(step) == sent_with {
            return Err(error.into());
        }
    }
    Err(Halt::Fail(format!(
        "{function}: cannot write alias {}: it keeps being changed by someone else",
        step.alias.name
    )))
}

async fn write(function: &Function, step: &mut Move, goal: &Goal) -> operations::Result<()> {
    let (name, description) = (&step.alias.name, goal.description.as_deref());
    let Some(routing) = &goal.routing else {
        if step.seen.is_some() {
            function.delete_alias(name).await?;
        }
        (step.seen, step.warming) = (None, false);
        return Ok(());
    };
    let written = match &step.seen {
        Some(seen) => function.update_alias(name, &seen.revision, routing, description).await?,
        None => function.create_alias(name, routing, description).await?,
    };
    step.warming = routing.extra.is_none() && (written.routing.extra.is_some() || step.found_concurrency > 0);
    step.seen = Some(AliasState { routing: routing.clone(), ..written });
    Ok(())
}

/// Reads the alias into `step.seen`, or fails if someone else has changed its routing.
pub(crate) async fn observe(function: &Function, step: &mut Move) -> Step {
    let observed = function.alias(&step.alias.name).await?;
    let routing = observed.as_ref().map(|alias| alias.routing.clone());
    let ours: Vec<_> = step.intents.iter().cloned().chain([step.now().cloned()]).collect();
    let Some(known) = recognise(function, step, routing.as_ref(), &ours).await? else {
        let now = routing.as_ref().map_or("deleted".to_owned(), Routing::to_string);
        // Their write changed the revision, so none of ours can still land.
        (step.intents, step.warming, step.fate) = (Vec::new(), false, Some(Fate::TakenOver(routing)));
        return Err(Halt::Fail(format!(
            "{function}: alias {} was changed by someone else (now {now}) and was left alone",
            step.alias.name
        )));
    };
    step.warming = known != routing && routing.is_some_and(|routing| routing.extra.is_some());
    step.seen = observed.zip(known).map(|(alias, routing)| AliasState { routing, ..alias });
    Ok(())
}

/// Which of the `known` states `observed` is. With provisioned concurrency, Lambda itself keeps traffic on the old
/// version by a weight that it later removes; that is no change.
pub(crate) async fn recognise(
    function: &Function,
    step: &Move,
    observed: Option<&Routing>,
    known: &[Option<Routing>],
) -> operations::Result<Option<Option<Routing>>> {
    if let Some(same) = known.iter().find(|known| known.as_ref() == observed) {
        return Ok(Some(same.clone()));
    }
    // A weight on any version but the two that this release moves between is someone else's canary.
    let mut involved = known.iter().flatten().chain(step.before()).chain(step.after());
    let weighted = observed.and_then(|observed| observed.extra.as_ref());
    let plausible = weighted.is_none_or(|extra| involved.any(|routing| routing.version == extra.version));
    let warms_up = |known: &&Routing| {
        observed.is_some_and(|observed| observed.version == known.version)
            && known.extra.as_ref().is_none_or(|extra| extra.weight == 1.0)
    };
    match known.iter().flatten().find(warms_up) {
        Some(known) if plausible && function.concurrency(&step.alias.name).await?.is_some() => {
            Ok(Some(Some(known.clone())))
        }
        _ => Ok(None),
    }
}
