//! Moves a target's aliases to one step, rank by rank.

use std::collections::HashMap;

use journal::Stored;
use model::{AliasChange, Goal, Setting, Step, Target};
use operations::{Function, Tries};

use crate::alias_write::{Write, Written, check_warm_up, warm_up_failure};
use crate::context::{Context, Halt, side_by_side};
use crate::holds;

/// The new versions' parts of the traffic at a partial step.
pub(crate) struct Weights {
    usual: f64,
    /// The aliases that have their own.
    pub by_key: HashMap<String, f64>,
}

impl Weights {
    pub fn all(weight: f64) -> Self {
        Self {
            usual: weight,
            by_key: HashMap::new(),
        }
    }

    fn step_of(&self, change: &AliasChange) -> Step {
        Step {
            weight: *self.by_key.get(&change.key).unwrap_or(&self.usual),
            ..Step::EVEN
        }
    }
}

/// A write whose intent has been recorded.
struct Intended {
    goal: Goal,
    /// No earlier process may have sent it.
    first: bool,
}

/// No `step` is the move to 100%.
pub(crate) async fn shift(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    step: Option<&Weights>,
) -> Result<(), Halt> {
    check_sources(context, target).await?;
    let writes = target
        .changes
        .iter()
        .filter_map(|change| goal_to_reach(change, step));
    context.aws.make_room(&target.place, writes.count()).await?;
    for rank in target.ranks() {
        write(context, target, rank, step).await?;
        let warms_up = target
            .changes
            .iter()
            .any(|change| change.rank == rank && is_warming_up(change));
        if step.is_none() && warms_up {
            warm_up(context, target, rank).await?;
            // A lasting weight has had to wait for the provisioned concurrency.
            write(context, target, rank, None).await?;
        }
    }
    Ok(())
}

/// The last look at what is promoted, before it gets its first call.
async fn check_sources(context: &Context<'_>, target: &Target) -> Result<(), Halt> {
    let unwritten = target
        .changes
        .iter()
        .filter(|change| change.moves_traffic() && !change.is_written());
    let checks = unwritten.map(|change| {
        holds::check_source_still_stands(context.aws, context.journal(), context.release, change)
    });
    side_by_side(checks).await
}

fn goal_to_reach(change: &AliasChange, step: Option<&Weights>) -> Option<Goal> {
    let step = step.map(|weights| weights.step_of(change));
    change
        .goal_at(step.as_ref())
        .filter(|goal| !change.has_reached(goal))
}

/// Records the intent, then writes side by side every alias of `rank` that is not at `step` yet.
async fn write(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    rank: u32,
    step: Option<&Weights>,
) -> Result<(), Halt> {
    let intend = |change: &mut AliasChange| {
        if change.rank != rank {
            return None;
        }
        let goal = goal_to_reach(change, step)?;
        let first = change.tracked.intend(&goal.routing);
        Some(Intended { goal, first })
    };
    let intents: Vec<_> = target.changes.iter_mut().map(intend).collect();
    context.save(target).await?;
    let writes = target
        .changes
        .iter_mut()
        .zip(intents)
        .filter_map(|(change, intended)| {
            let Intended { goal, first } = intended?;
            let may_warm_up = change.concurrency.found > 0;
            let function = context.label(change);
            // Made at once, so that it withdraws its intent even if it is dropped before it runs.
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
    for change in &mut target.changes {
        if change.rank == rank && change.pending_concurrency().is_some() {
            change.concurrency.setting = Setting::Sent;
        }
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
    let has_moved = !change.tracked.is_warming_up() || check_warm_up(&function, change).await?;
    if has_moved
        && let Some(wanted) = change.pending_concurrency()
        && provision(&function, change, wanted).await?
    {
        change.concurrency.setting = Setting::Ready;
    }
    if is_warming_up(change) {
        let alias = &change.alias.name;
        let reason =
            format!("{function}: the provisioned concurrency of alias {alias} is warming up");
        return Err(Halt::NotReady(reason));
    }
    Ok(())
}

/// Asks for the amount unless that is done, and returns whether it is ready.
async fn provision(function: &Function, change: &AliasChange, wanted: u32) -> Result<bool, Halt> {
    let alias = &change.alias.name;
    let current = function.concurrency(alias).await?;
    if current.as_ref().map_or(0, |current| current.requested) != wanted {
        function.set_concurrency(alias, wanted).await?;
        return Ok(wanted == 0);
    }
    let Some(current) = current else {
        return Ok(true);
    };
    match current.failure {
        Some(reason) => Err(warm_up_failure(function, change, &reason).into()),
        None => Ok(current.ready),
    }
}
