//! Moves a target's aliases to one step, rank by rank.

use std::collections::BTreeSet;

use futures::future::join_all;
use journal::{Change, Move, Stored, Target};
use model::{Routing, Share, Step};

use crate::steer::{Goal, observe, steer_all};
use crate::work::{Halt, Step, Work, gravest};

pub(crate) async fn shift(work: &Work<'_>, target: &mut Stored<Target>, index: u32) -> Step {
    let partial = work.traffic.steps.get(index as usize);
    let due = target.moves.iter().filter(|step| goal(step, partial).is_some_and(|goal| !goal.is_reached(step))).count();
    work.aws.make_room(&target.place, due).await?;
    for rank in target.moves.iter().map(|step| step.rank).collect::<BTreeSet<_>>() {
        write(work, target, rank, partial).await?;
        if partial.is_none() && target.moves.iter().any(|step| step.rank == rank && is_warming_up(step)) {
            warm_up(work, target, rank).await?;
            // A lasting weight has had to wait for the provisioned concurrency.
            write(work, target, rank, None).await?;
        }
    }
    Ok(())
}

/// Whether the alias has traffic on another version, which a step can divide.
pub(crate) fn splits(step: &Move) -> bool {
    step.before().zip(step.after()).is_some_and(|(before, after)| before.version != after.version)
}

async fn write(work: &Work<'_>, target: &mut Stored<Target>, rank: u32, partial: Option<&TrafficStep>) -> Step {
    let outcomes = steer_all(work, target, |step| goal(step, partial).filter(|_| step.rank == rank)).await?;
    gravest(outcomes.into_iter().map(|(_, outcome)| outcome))
}

/// Where the alias is to be at a partial step, or at the end. A new alias is created at the first step.
fn goal(step: &Move, partial: Option<&TrafficStep>) -> Option<Goal> {
    let after = match step.change.as_ref()? {
        Change::Keep => return None,
        Change::Delete => return Some(Goal { routing: None, description: None }),
        Change::Point(after) => after,
    };
    if let (Some(partial), Some(before)) = (partial, step.before()) {
        let extra = Some(Share { version: after.version.clone(), weight: (partial.weight * 1e6).round() / 1e6 });
        return splits(step)
            .then(|| Goal { routing: Some(Routing { version: before.version.clone(), extra }), description: None });
    }
    // Lambda refuses provisioned concurrency for an alias that has weights.
    let routing = if pending_concurrency(step).is_some_and(|wanted| wanted > 0) {
        Routing::to(&after.version)
    } else {
        after.clone()
    };
    Some(Goal { routing: Some(routing), description: step.settings.description.clone() })
}

fn pending_concurrency(step: &Move) -> Option<u32> {
    step.settings
        .provisioned_concurrency
        .filter(|_| !step.concurrency_ready && matches!(step.change, Some(Change::Point(_))))
}

fn is_warming_up(step: &Move) -> bool {
    step.warming || pending_concurrency(step).is_some()
}

async fn warm_up(work: &Work<'_>, target: &mut Stored<Target>, rank: u32) -> Step {
    for step in target.moves.iter_mut().filter(|step| step.rank == rank) {
        step.concurrency_sent |= pending_concurrency(step).is_some();
    }
    work.save(target).await?;
    let mut checks = Vec::new();
    for step in target.moves.iter_mut().filter(|step| step.rank == rank && is_warming_up(step)) {
        checks.push(check_warm(work, step));
    }
    gravest(join_all(checks).await)
}

async fn check_warm(work: &Work<'_>, step: &mut Move) -> Step {
    let function = work.aws.function_of(&step.alias).await?;
    if step.warming {
        observe(&function, step).await?;
    }
    if !is_warming_up(step) {
        return Ok(());
    }
    let alias = &step.alias.name;
    let current = function.concurrency(alias).await?;
    let requested = current.as_ref().map_or(0, |current| current.requested);
    match (pending_concurrency(step).filter(|_| !step.warming), current) {
        (Some(wanted), _) if wanted != requested => {
            function.set_concurrency(alias, wanted).await?;
            step.concurrency_ready = wanted == 0;
        }
        (_, Some(operations::Concurrency { failure: Some(reason), .. })) => {
            return Err(Halt::Fail(format!(
                "{function}: the provisioned concurrency of alias {alias} failed: {reason}"
            )));
        }
        (Some(_), current) => step.concurrency_ready = current.is_none_or(|current| current.ready),
        (None, _) => {}
    }
    if is_warming_up(step) {
        return Err(Halt::Wait(format!("{function}: the provisioned concurrency of alias {alias} is warming up")));
    }
    Ok(())
}

/// Fails if someone else has moved an alias since the release did.
pub(crate) async fn verify(work: &Work<'_>, target: &mut Target) -> Step {
    let mut reads = Vec::new();
    for step in target.moves.iter_mut().filter(|step| step.moves_traffic()) {
        reads.push(async move { observe(&work.aws.function_of(&step.alias).await?, step).await });
    }
    gravest(join_all(reads).await)
}
