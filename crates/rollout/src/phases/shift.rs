//! Moves a target's aliases to one step, rank by rank.

use journal::Stored;
use model::{AliasChange, Setting, Step, Target};
use operations::Tries;

use crate::alias_write::{Write, Written, check_warm_up, warm_up_failure};
use crate::context::{Context, Halt, side_by_side};

pub(crate) async fn shift(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    index: u32,
) -> Result<(), Halt> {
    let step = context.traffic().steps.get(index as usize);
    let is_due = |change: &&AliasChange| {
        change
            .goal_at(step)
            .is_some_and(|goal| !change.has_reached(&goal))
    };
    context
        .aws
        .make_room(&target.place, target.changes.iter().filter(is_due).count())
        .await?;
    for rank in target.ranks() {
        write(context, target, rank, step).await?;
        if step.is_none()
            && target
                .changes
                .iter()
                .any(|change| change.rank == rank && is_warming_up(change))
        {
            warm_up(context, target, rank).await?;
            // A lasting weight has had to wait for the provisioned concurrency.
            write(context, target, rank, None).await?;
        }
    }
    Ok(())
}

/// Records the intent, then writes side by side every alias of `rank` that is not at `step` yet.
async fn write(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    rank: u32,
    step: Option<&Step>,
) -> Result<(), Halt> {
    let intend = |change: &mut AliasChange| {
        let goal = change
            .goal_at(step)
            .filter(|goal| change.rank == rank && !change.has_reached(goal))?;
        Some((change.tracked.intend(&goal.routing), goal))
    };
    let due: Vec<_> = target.changes.iter_mut().map(intend).collect();
    context.save(target).await?;
    let writes = target
        .changes
        .iter_mut()
        .zip(due)
        .filter_map(|(change, due)| {
            let ((first, goal), may_warm_up) = (due?, change.concurrency.found > 0);
            let function = context.label(change);
            let write = Write::new(change, goal, first);
            Some(async move {
                match write.send(context.aws, Tries::Patient, may_warm_up).await? {
                    Written::Confirmed => Ok(()),
                    Written::Unguarded => Err(Halt::NotReady(format!(
                        "{function}: an earlier write may still arrive"
                    ))),
                }
            })
        });
    side_by_side(writes).await
}

fn is_warming_up(change: &AliasChange) -> bool {
    change.tracked.is_warming_up() || change.pending_concurrency().is_some()
}

async fn warm_up(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    rank: u32,
) -> Result<(), Halt> {
    for change in target
        .changes
        .iter_mut()
        .filter(|change| change.rank == rank && change.pending_concurrency().is_some())
    {
        change.concurrency.setting = Setting::Sent;
    }
    context.save(target).await?;
    let warming = target
        .changes
        .iter_mut()
        .filter(|change| change.rank == rank && is_warming_up(change));
    side_by_side(warming.map(|change| warm_up_alias(context, change))).await
}

/// Waits for Lambda's own warm-up first, as it refuses a new amount for an alias that has weights.
async fn warm_up_alias(context: &Context<'_>, change: &mut AliasChange) -> Result<(), Halt> {
    let function = context.aws.function_of(&change.alias).await?;
    let moved = !change.tracked.is_warming_up() || check_warm_up(&function, change).await?;
    let alias = &change.alias.name;
    if let Some(wanted) = change.pending_concurrency().filter(|_| moved) {
        let ready = match function.concurrency(alias).await? {
            current if current.as_ref().map_or(0, |current| current.requested) != wanted => {
                function.set_concurrency(alias, wanted).await?;
                wanted == 0
            }
            Some(operations::Concurrency {
                failure: Some(reason),
                ..
            }) => {
                return Err(warm_up_failure(&function, change, &reason).into());
            }
            current => current.is_none_or(|current| current.ready),
        };
        if ready {
            change.concurrency.setting = Setting::Ready;
        }
    }
    if is_warming_up(change) {
        return Err(Halt::NotReady(format!(
            "{function}: the provisioned concurrency of alias {alias} is warming up"
        )));
    }
    Ok(())
}
