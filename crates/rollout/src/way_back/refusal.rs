//! What stops a rollback before it writes anything, so that it never goes back by halves for a reason that was known.
//!
//! A stack's rollback is never refused, as the stack would be stuck. Nor is the mending of a stuck release, which is
//! half undone already.

use std::time::Duration;

use futures::future::join_all;
use journal::keys;
use model::{AliasChange, Ending, Failure, FailureCode, Plan, Purpose, Routing, Target};
use operations::{Function, Tries};
use platform::Fault;

use super::destination::{held_at, look};
use crate::context::{Context, Halt};
use crate::locks;

const LOOK: Tries = Tries::For(Duration::from_secs(3));

pub(super) async fn may_be_refused(context: &Context<'_>) -> Result<bool, Halt> {
    match context.plan {
        Plan::Return { .. } => Ok(true),
        Plan::Restore { release, .. } if context.release.owner.is_none() => {
            let undone = context.journal().get(&keys::release(release)).await?;
            Ok(undone.is_some_and(|undone| undone.ending == Some(Ending::Released)))
        }
        Plan::Restore { .. } | Plan::Release(_) | Plan::Remove { .. } | Plan::Invoke(_) => {
            Ok(false)
        }
    }
}

/// An alias that cannot be read now is left to the rounds that follow.
pub(super) async fn refuse_if_need_be(
    context: &Context<'_>,
    target: &mut Target,
) -> Result<(), Halt> {
    let checks = target
        .changes
        .iter_mut()
        .map(|change| check(context, change));
    join_all(checks).await.into_iter().collect()
}

async fn check(context: &Context<'_>, change: &mut AliasChange) -> Result<(), Halt> {
    let Purpose::Restore { to, .. } = change.purpose.clone() else {
        return Ok(());
    };
    let Ok(function) = context.aws.function_with(&change.alias, LOOK).await else {
        return Ok(());
    };
    let is_forced = context.plan.is_forced();
    if look(&function, change, is_forced).await.is_err() || change.before() == to.as_ref() {
        return Ok(());
    }
    if to.is_some() || is_forced {
        check_not_locked(context, change).await?;
    }
    if change.is_taken_over() {
        return Err(moved(&function, change).into());
    }
    let Some(to) = to else { return Ok(()) };
    if !is_forced {
        check_versions_exist(&function, &to).await?;
    }
    if context.release.automatic
        && let Some(record) = context.journal().get(&keys::alias(&change.alias)).await?
        && let Some(held) = held_at(&function, &record, &to).await
    {
        let message = format!(
            "it would go back to code that is held, as version {} was rolled back by {}",
            held.version, held.rollback
        );
        let unhold = context.aws.backend().alias_command("unhold", &change.alias);
        let failure = Failure::new(FailureCode::Held, message).about(function);
        return Err(failure
            .advise(format!("To go there all the same, first run: {unhold}"))
            .into());
    }
    Ok(())
}

async fn check_not_locked(context: &Context<'_>, change: &AliasChange) -> Result<(), Halt> {
    let Some(holder) = locks::running_holder(context.journal(), &change.alias).await? else {
        return Ok(());
    };
    context.releases.recover_if_lost(&holder).await?;
    let locked = locks::locked_by(context.aws, context.journal(), &change.alias, &holder).await?;
    if locked.leaving {
        Ok(())
    } else {
        Err(locked.failure.into())
    }
}

async fn check_versions_exist(function: &Function, to: &Routing) -> Result<(), Failure> {
    for version in to.versions() {
        let found = function.describe(Some(version)).await;
        if found.is_err_and(|error| error.fault() == Some(Fault::NotFound)) {
            let failure = Failure::new(
                FailureCode::NotFound,
                format_args!("version {version} has been deleted"),
            );
            return Err(failure
                .about(function)
                .advise("To take back the others alone, name them with --only"));
        }
    }
    Ok(())
}

fn moved(function: &Function, change: &AliasChange) -> Failure {
    let alias = &change.alias.name;
    let now = change
        .before()
        .map_or("deleted".to_owned(), Routing::to_string);
    Failure::new(FailureCode::Moved, format_args!("alias {alias} has been changed since (now {now})"))
        .about(function)
        .advise("To take back the others alone, name them with --only. To take it back all the same, add --force")
}
