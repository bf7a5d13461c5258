//! Publishes versions, waits until each can take traffic, and lets go of the aliases that turn out to stay.

use futures::{StreamExt, TryStreamExt, stream};
use journal::{Stored, keys};
use model::{AliasChange, AliasRecord, Choice, Destination, Target};
use operations::{Function, Publish, Version};
use platform::Fault;
use tokio::sync::Semaphore;

use crate::choosing::Chooser;
use crate::context::{Context, Halt, side_by_side};
use crate::holds;

/// As many as the quota publishes in a second. Reading more functions ahead would only open more connections.
const SIDE_BY_SIDE: usize = 15;
const RECORDS_AT_ONCE: usize = 50;

pub(crate) async fn publish(
    context: &Context<'_>,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    let turns = &Semaphore::new(SIDE_BY_SIDE);
    let jobs = target.changes.iter_mut().map(|change| async move {
        let _turn = turns.acquire().await;
        make_ready(context, change).await
    });
    match side_by_side(jobs).await {
        Ok(()) => {}
        // A version that is Pending may take many minutes, which the others need not wait out.
        Err(not_ready @ Halt::NotReady(_)) => {
            let_go_of_those_that_stay(context, target).await?;
            return Err(not_ready);
        }
        Err(halt) => return Err(halt),
    }
    let needs_aliases = context.release.owner.is_some();
    holds::settle(
        context.aws,
        context.journal(),
        context.plan.selection(),
        &mut target.changes,
        needs_aliases,
    )
    .await?;
    let_go_of_those_that_stay(context, target).await
}

async fn make_ready(context: &Context<'_>, change: &mut AliasChange) -> Result<(), Halt> {
    let function = context.aws.function_of(&change.alias).await?;
    let version = match &change.choice {
        Choice::Made(_) => return Ok(()),
        Choice::Starting(routing) => function.describe(Some(&routing.version)).await?,
        Choice::Open => publish_version(&function, change).await?,
    };
    let record = record_of(context, change).await?;
    Chooser::in_release(context, &function, &record)
        .choose(change, &version)
        .await?;
    match change.choice.clone() {
        Choice::Made(_) => Ok(()),
        Choice::Starting(routing) if function.is_ready(&version)? => {
            copy_scaling(&function, change, &routing.version).await?;
            change.choice = Choice::Made(Destination::Point(routing));
            Ok(())
        }
        Choice::Open | Choice::Starting(_) => Err(Halt::NotReady(format!(
            "{function}: its new version is Pending"
        ))),
    }
}

async fn publish_version(function: &Function, change: &AliasChange) -> Result<Version, Halt> {
    let request = Publish {
        code_sha256: change.settings.code_sha256.as_deref(),
        description: change.settings.version_description.as_deref(),
        prove_new: false,
    };
    match function.try_publish(request).await? {
        Ok(published) => Ok(published.version),
        Err(busy) => Err(Halt::NotReady(format!("{function}: {busy}"))),
    }
}

async fn record_of(context: &Context<'_>, change: &AliasChange) -> journal::Result<AliasRecord> {
    let record = context.journal().get(&keys::alias(&change.alias)).await?;
    Ok(record.map(Stored::into_inner).unwrap_or_default())
}

/// On Managed Instances a new version starts small, and would throttle the traffic that the live one has.
async fn copy_scaling(function: &Function, change: &AliasChange, new: &str) -> Result<(), Halt> {
    let is_numbered = |version: &str| version.parse::<u64>().is_ok();
    let Some(live) = change.old_version() else {
        return Ok(());
    };
    if !is_numbered(live) || !is_numbered(new) {
        return Ok(());
    }
    match function.copy_scaling(live, new).await {
        Ok(true) => Ok(()),
        Ok(false) => Err(Halt::NotReady(format!(
            "{function}: version {new} is scaling up to match version {live}"
        ))),
        Err(error) if error.fault() == Some(Fault::Rejected) => {
            let has_scaling = function
                .describe(Some(live))
                .await?
                .is_on_managed_instances();
            if has_scaling {
                Err(error.into())
            } else {
                Ok(())
            }
        }
        Err(error) => Err(error.into()),
    }
}

/// That an alias stays is saved first. Otherwise the next worker could choose again, for an alias that it has not locked.
async fn let_go_of_those_that_stay(
    context: &Context<'_>,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    for change in &mut target.changes {
        change.stays = change.needs_no_write();
    }
    context.save(target).await?;
    let staying = target.changes.iter().filter(|change| change.stays);
    let unlocks = stream::iter(staying).map(async |change| {
        let let_go = |record: &mut AliasRecord| {
            // Until the resource has its claim, only the lock keeps another resource's Delete from taking the alias.
            let is_unclaimed = context
                .release
                .owner
                .as_ref()
                .is_some_and(|owner| !record.claims.contains(owner));
            if !(is_unclaimed && record.created_by_resource) {
                record.unlock(&context.release.id);
            }
        };
        context
            .journal()
            .modify(&keys::alias(&change.alias), let_go)
            .await
    });
    Ok(unlocks
        .buffer_unordered(RECORDS_AT_ONCE)
        .try_collect()
        .await?)
}
