//! The survey of a rollback or a Delete: where each alias goes back to, and whether it may.

use journal::{AliasRecord, Change, Fate, Move, Purpose};
use model::Routing;
use operations::Function;
use platform::{Fault, cut};

use super::survey::read_alias;
use crate::steer::recognise;
use crate::work::{Halt, Step, Work};

pub(super) async fn choose(work: &Work<'_>, record: &AliasRecord, step: &mut Move) -> Step {
    let shared = record.claims.iter().any(|claim| Some(claim) != work.release.owner.as_ref());
    let change = if work.plan.unclaims() && record.created_by_resource && !shared && !record.claims.is_empty() {
        remove(work, step).await?
    } else if let Purpose::Restore { from, to } = step.purpose.clone() {
        let function = read_alias(work.aws, step).await?;
        match restore(work, &function, step, from, to).await? {
            Change::Delete if shared => Change::Keep,
            change => change,
        }
    } else {
        Change::Keep
    };
    (step.change, step.ready) = (Some(change), true);
    Ok(())
}

/// A claim outlives its account's place in a fleet, and a closed account must not block a stack's deletion.
async fn remove(work: &Work<'_>, step: &mut Move) -> Step<Change> {
    match work.aws.reach(&step.alias.place).await {
        Err(error) if matches!(error.fault(), None | Some(Fault::Denied)) => {
            step.warning =
                Some(cut(&format!("{}: alias {} was left: {error}", work.label(step), step.alias.name), 250));
            Ok(Change::Keep)
        }
        _ => read_alias(work.aws, step).await.map(|_| Change::Delete),
    }
}

async fn restore(
    work: &Work<'_>,
    function: &Function,
    step: &mut Move,
    mut from: Vec<Option<Routing>>,
    to: Option<Routing>,
) -> Step<Change> {
    from.push(to.clone());
    if recognise(function, step, step.before(), &from).await?.is_none() {
        let now = step.before().map_or("deleted".to_owned(), Routing::to_string);
        // A stack whose rollback fails is stuck, and can do nothing about the other writer.
        if work.release.owner.is_none() {
            return Err(Halt::Fail(format!(
                "{function}: alias {} has been changed since (now {now}). Roll back the later release first",
                step.alias.name
            )));
        }
        step.fate = Some(Fate::TakenOver(step.before().cloned()));
        return Ok(Change::Keep);
    }
    let Some(to) = to else { return Ok(Change::Delete) };
    // A version that has been deleted since is found now, and not when the other aliases have gone back.
    for version in to.versions() {
        function.describe(Some(version)).await?;
    }
    Ok(Change::Point(to))
}
