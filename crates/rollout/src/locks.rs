//! One release may write an alias at a time. A lock whose release has ended locks nothing.
//!
//! A release waits only for one that is on its way out. That one waits for a lock only for a while, and meanwhile
//! gives back those that it is done with, so none can deadlock.

use std::collections::BTreeSet;

use journal::{Journal, Stored, keys};
use model::{AliasId, AliasRecord, Failure, FailureCode, Place, Release, Routing, Stop};
use operations::Aws;

use crate::context::{Context, Halt};

/// Another release has the alias.
pub(crate) struct Locked {
    pub failure: Failure,
    /// It will give the lock back soon, so waiting makes sense.
    pub leaving: bool,
}

/// Takes the lock, and returns what else is recorded of the alias.
pub(crate) async fn lock(
    context: &Context<'_>,
    alias: &AliasId,
) -> Result<Result<AliasRecord, Locked>, Halt> {
    let release = context.release;
    let journal = context.journal();
    let mut ended_holder = None;
    loop {
        let take = |record: &mut AliasRecord| {
            if record.holder.is_none() || record.holder == ended_holder {
                record.holder = Some(release.id.clone());
            }
            record.clone()
        };
        let record = journal.modify(&keys::alias(alias), take).await?;
        let holder = record.holder.clone().unwrap_or_default();
        if holder == release.id {
            return Ok(Ok(record));
        }
        let Some(holder) = running(journal, &holder).await? else {
            ended_holder = record.holder;
            continue;
        };
        let is_same_resource = release.owner.is_some() && holder.owner == release.owner;
        if is_same_resource && holder.started < release.started {
            let stop = Stop::asked("a later request for the same resource arrived");
            context.releases.stop(&holder.id, stop).await?;
        }
        context.releases.recover_if_lost(&holder).await?;
        return Ok(Err(locked_by(context.aws, journal, alias, &holder).await?));
    }
}

pub(crate) async fn locked_by(
    aws: &Aws,
    journal: &Journal,
    alias: &AliasId,
    holder: &Release,
) -> journal::Result<Locked> {
    let Release { id, origin, .. } = holder;
    let leaving = holder.is_leaving() || journal.get(&keys::stop(id)).await?.is_some();
    let function = aws.backend().label(&alias.place, &alias.function);
    let message = format!("alias {} is locked by release {id} ({origin})", alias.name);
    let mut failure = Failure::new(FailureCode::Locked, message).about(function);
    if !leaving {
        let abort = aws.backend().command(&format!("abort {id}"));
        failure = failure.advise(format!(
            "Try again when it has ended, or end it with: {abort}"
        ));
    }
    Ok(Locked { failure, leaving })
}

/// The release that has locked the alias, if it is still running.
pub async fn running_holder(
    journal: &Journal,
    alias: &AliasId,
) -> journal::Result<Option<Release>> {
    let record = journal.get(&keys::alias(alias)).await?;
    match record.and_then(|record| record.into_inner().holder) {
        Some(holder) => running(journal, &holder).await,
        None => Ok(None),
    }
}

pub(crate) async fn running(journal: &Journal, id: &str) -> journal::Result<Option<Release>> {
    let release = journal
        .get(&keys::release(id))
        .await?
        .map(Stored::into_inner);
    Ok(release.filter(|release| release.ending.is_none()))
}

/// The versions that a function's aliases last left or hold, which are never deleted. `None` while a release has locked one of
/// its aliases, as that may need any version.
pub async fn spared_versions(
    journal: &Journal,
    place: &Place,
    function: &str,
) -> journal::Result<Option<BTreeSet<u64>>> {
    let records = journal.list(&keys::aliases(place, function)).await?;
    for holder in records.iter().filter_map(|record| record.holder.as_ref()) {
        if running(journal, holder).await?.is_some() {
            return Ok(None);
        }
    }
    let left = records.iter().filter_map(|record| record.left.as_ref());
    let held = records.iter().flat_map(|record| record.held_versions());
    let versions = left.flat_map(Routing::versions).chain(held);
    let mut spared: BTreeSet<_> = versions
        .filter_map(|version| version.parse().ok())
        .collect();
    for record in journal.list(&keys::versions(place, function)).await? {
        if !record.claims.is_empty() {
            spared.extend(keys::version_number(&record));
        }
    }
    Ok(Some(spared))
}

impl From<Locked> for Halt {
    fn from(Locked { failure, leaving }: Locked) -> Self {
        if leaving {
            Self::NotReady(failure.to_string())
        } else {
            Self::Failed(failure)
        }
    }
}
