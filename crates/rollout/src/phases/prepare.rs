//! Everything that comes before the first write: validate, lock, and record what is there.

use futures::{StreamExt, TryStreamExt, stream};
use journal::Stored;
use model::{AliasChange, Choice, Destination, Manifest, Plan, Target};

use super::fleet_invoke;
use crate::choosing::Chooser;
use crate::context::{Context, Halt};
use crate::locks::{Locked, lock};
use crate::{Responder, checks, watch};

const SIDE_BY_SIDE: usize = 30;

pub(crate) async fn prepare(
    context: &Context<'_>,
    responder: &impl Responder,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    if target.prepared {
        return Ok(());
    }
    let outcome = match context.plan {
        Plan::Release(manifest) => prepare_release(context, responder, manifest, target).await,
        Plan::Invoke(invocation) => fleet_invoke::prepare(context, invocation, target).await,
        Plan::Restore { .. } | Plan::Return { .. } | Plan::Remove { .. } => Ok(()),
    };
    // Whatever came of it, a record that is too large must not be saved.
    checks::check_size(target).inspect_err(|_| target.discard_changes())?;
    target.prepared = outcome.is_ok();
    outcome
}

async fn prepare_release(
    context: &Context<'_>,
    responder: &impl Responder,
    manifest: &Manifest,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    if target.changes.is_empty() {
        target.changes = checks::list_changes(context.aws, manifest, &target.place).await?;
    }
    checks::check_size(target)?;
    // Unlocking gives back the locks of the aliases that are saved.
    context.save(target).await?;
    if let Some(refusal) = responder
        .validate(context.release, manifest, target)
        .await?
    {
        return Err(refusal.into());
    }
    let problems = checks::check_target(context.aws, context.traffic(), target).await;
    if let Some(problem) = problems.into_iter().next() {
        return Err(problem.into());
    }
    watch::check_history_is_readable(context.aws, context.traffic(), target).await?;
    lock_and_check(context, target).await
}

async fn lock_and_check(context: &Context<'_>, target: &mut Target) -> Result<(), Halt> {
    // One at a time and in one order, so that of two racing releases one gets all its aliases.
    let mut changes: Vec<_> = target.changes.iter_mut().collect();
    changes.sort_by(|a, b| a.alias.cmp(&b.alias));
    let locked = stream::iter(changes).then(|change| async move {
        let lock = lock(context, &change.alias).await?;
        match lock {
            Ok(record) => Ok(Some((record, change))),
            Err(locked) => keep_if_only_to_be_created(context, change, locked)
                .await
                .map(|()| None),
        }
    });
    let checked = locked.map_ok(|locked| async move {
        let Some((record, change)) = locked else {
            return Ok(());
        };
        let alias = &change.alias;
        if record.expected.is_none() && alias.place != context.aws.backend().home {
            context
                .journal()
                .list_function(&alias.function, &alias.place)
                .await?;
        }
        let function = context.aws.function_of(alias).await?;
        Chooser::in_release(context, &function, &record)
            .check_alias(change)
            .await
    });
    checked
        .try_buffer_unordered(SIDE_BY_SIDE)
        .try_collect()
        .await
}

/// `CreateOnly` leaves an alias that exists to others, so it does not need the lock that one of them has.
async fn keep_if_only_to_be_created(
    context: &Context<'_>,
    change: &mut AliasChange,
    locked: Locked,
) -> Result<(), Halt> {
    if !change.settings.create_only || locked.leaving {
        return Err(locked.into());
    }
    let function = context.aws.function_of(&change.alias).await?;
    let Some(alias) = function.alias(&change.alias.name).await? else {
        return Err(locked.into());
    };
    change.find(Some(alias));
    change.choice = Choice::Made(Destination::Keep);
    change.stays = true;
    Ok(())
}
