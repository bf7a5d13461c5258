//! One release holds an alias at a time. A lock whose release has ended holds nothing.
//!
//! A release waits only for one that is on its way out. That one waits for a lock only for a while, and meanwhile
//! gives back those that it is done with, so none can deadlock.

use std::collections::BTreeSet;

use journal::{Journal, Stored, keys};
use model::{AliasId, AliasRecord, Failure, FailureCode, Place, Release, Routing, Stop};
use operations::Aws;

use crate::context::{Context, Halt};

/// Another release has the alias.
pub(crate) struct Held {
    pub failure: Failure,
    /// It will give the lock back soon, so waiting makes sense.
    pub leaving: bool,
}

/// Takes the lock, and returns what else is recorded of the alias. `read` is its record as read a moment ago.
pub(crate) async fn lock(
    context: &Context<'_>,
    alias: &AliasId,
    mut read: Option<Stored<AliasRecord>>,
) -> Result<Result<AliasRecord, Held>, Halt> {
    let (release, key) = (context.release, keys::alias(alias));
    let mut ended = None;
    loop {
        let take = |record: &mut AliasRecord| {
            if record.holder.is_none() || record.holder == ended {
                record.holder = Some(release.id.clone());
            }
            record.clone()
        };
        let record = context.journal().modify_from(&key, read, take).await?;
        let Some(holder) = record
            .holder
            .as_ref()
            .filter(|holder| **holder != release.id)
        else {
            return Ok(Ok(record));
        };
        if let Some(holder) = running(context.journal(), holder).await? {
            if release.owner.is_some()
                && holder.owner == release.owner
                && holder.started < release.started
            {
                context
                    .releases
                    .stop(
                        &holder.id,
                        Stop::asked("a later request for the same resource arrived"),
                    )
                    .await?;
            }
            context.releases.recover_if_lost(&holder).await?;
            return Ok(Err(
                held_by(context.aws, context.journal(), alias, &holder).await?
            ));
        }
        (ended, read) = (record.holder, context.journal().get(&key).await?);
    }
}

pub(crate) async fn held_by(
    aws: &Aws,
    journal: &Journal,
    alias: &AliasId,
    holder: &Release,
) -> journal::Result<Held> {
    let leaving = holder.is_leaving() || journal.get(&keys::stop(&holder.id)).await?.is_some();
    let held = format!(
        "alias {} is held by release {} ({})",
        alias.name, holder.id, holder.origin
    );
    let failure = Failure::new(FailureCode::Locked, held)
        .about(aws.backend().label(&alias.place, &alias.function));
    let advice = format!(
        "Try again when it has ended, or end it with: lambda-release abort {}",
        holder.id
    );
    Ok(Held {
        failure: if leaving {
            failure
        } else {
            failure.advise(advice)
        },
        leaving,
    })
}

/// The release that holds the alias, if it is still running.
pub async fn running_holder(
    journal: &Journal,
    alias: &AliasId,
) -> journal::Result<Option<Release>> {
    match journal
        .get(&keys::alias(alias))
        .await?
        .and_then(|record| record.into_inner().holder)
    {
        Some(holder) => running(journal, &holder).await,
        None => Ok(None),
    }
}

pub(crate) async fn running(journal: &Journal, id: &str) -> journal::Result<Option<Release>> {
    Ok(journal
        .get(&keys::release(id))
        .await?
        .map(Stored::into_inner)
        .filter(|release| release.ending.is_none()))
}

/// The versions that a function's aliases last left, which are never deleted. `None` while a release holds one of its
/// aliases, as that may need any version.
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
    let left = records
        .iter()
        .filter_map(|record| record.left.as_ref())
        .flat_map(Routing::versions);
    Ok(Some(
        left.filter_map(|version| version.parse().ok()).collect(),
    ))
}

impl From<Held> for Halt {
    fn from(Held { failure, leaving }: Held) -> Self {
        if leaving {
            Self::NotReady(failure.to_string())
        } else {
            Self::Failed(failure)
        }
    }
}
