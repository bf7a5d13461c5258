//! Everything that comes before the first write: validate, lock, and record what is there.

use futures::{StreamExt, TryStreamExt, stream};
use journal::Stored;
use model::{AliasChange, Choice, Destination, FailureCode, Manifest, Plan, Target};
use operations::StackResource;
use platform::Fault;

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
    if target.index == 0
        && let Some(refusal) = responder.validate(context.release, target).await?
    {
        return Err(refusal.into());
    }
    let problems = checks::check_target(context.aws, context.traffic(), target).await;
    if let Some(problem) = problems.into_iter().next() {
        return Err(problem.into());
    }
    watch::check_history_is_readable(context.aws, context.traffic(), target).await?;
    lock_and_check(context, target).await?;
    let natives = native_aliases(context, manifest, target).await;
    check_not_native(context, target, natives)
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
        let function = context.aws.function_of(&change.alias).await?;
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

/// The `AWS::Lambda::Alias` resources of the stack that asks, unless they do not matter.
async fn native_aliases(
    context: &Context<'_>,
    manifest: &Manifest,
    target: &Target,
) -> operations::Result<Vec<StackResource>> {
    let home = &context.aws.backend().home;
    let matters = !manifest.adopt
        && target
            .changes
            .iter()
            .any(|change| change.alias.place == *home);
    let Some(owner) = context.release.owner.as_ref().filter(|_| matters) else {
        return Ok(Vec::new());
    };
    match context.aws.stack_resources(home, &owner.stack_id).await {
        // A manual invocation may name a stack that does not exist.
        Err(error) if error.fault() == Some(Fault::Rejected) => Ok(Vec::new()),
        resources => Ok(resources?
            .into_iter()
            .filter(|resource| resource.kind == "AWS::Lambda::Alias")
            .collect()),
    }
}

fn check_not_native(
    context: &Context<'_>,
    target: &Target,
    natives: operations::Result<Vec<StackResource>>,
) -> Result<(), Halt> {
    let existing: Vec<_> = target
        .changes
        .iter()
        .filter(|change| change.before().is_some())
        .collect();
    if existing.is_empty() {
        return Ok(());
    }
    for native in natives? {
        if let Some(change) = existing
            .iter()
            .find(|it| context.aws.backend().alias_arn(&it.alias) == native.physical_id)
        {
            let message = format!(
                "alias {} is the AWS::Lambda::Alias {} of this stack, whose clean-up would delete it. \
                 Deploy DeletionPolicy: Retain on that resource first, then remove it and set Adopt: true here",
                change.alias.name, native.logical_id,
            );
            return Err(Halt::failed(
                FailureCode::Invalid,
                context.label(change),
                message,
            ));
        }
    }
    Ok(())
}
