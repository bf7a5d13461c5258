//! Only settled code is promoted: not what is still on trial at its source, nor what has been rejected there.

use journal::{Journal, keys};
use model::{
    AliasChange, AliasId, AliasRecord, Course, Ending, Failure, FailureCode, Kind, Release, Source,
};
use operations::{Aws, Function, Version};

use super::meeting::{history, hold_on};
use super::within_target::is_still_rejected;
use crate::context::Halt;
use crate::{Releases, locks};

/// Fails unless `version`, which was read from the alias `source`, may be promoted from there now.
pub async fn check_settled(
    aws: &Aws,
    releases: &Releases,
    source: &AliasId,
    version: &str,
) -> Result<(), Failure> {
    let check = async {
        let function = aws.function_of(source).await?;
        let version = function.describe(Some(version)).await?;
        check_source(aws, &function, releases.journal(), source, &version, None).await
    };
    check.await.map_err(Halt::into_failure)
}

/// `own` is the release that promotes, which may move the source itself.
pub(crate) async fn check_source(
    aws: &Aws,
    function: &Function,
    journal: &Journal,
    source: &AliasId,
    version: &Version,
    own: Option<&Release>,
) -> Result<(), Halt> {
    let Some(record) = journal.get(&keys::alias(source)).await? else {
        return Ok(());
    };
    if let Some(mover) = running_mover(journal, &record, own).await? {
        let problem = format!(
            "release {} is still moving it. Try again when that has landed",
            mover.id
        );
        return Err(unsettled(function, source, FailureCode::Locked, &problem));
    }
    check_not_rejected(aws, function, journal, source, &record, version).await?;
    // A release may have been undone since the source was read.
    let was_left_elsewhere = record.expected.as_ref().is_some_and(|expected| {
        expected
            .routing
            .as_ref()
            .is_none_or(|routing| !routing.uses(version.id()))
    });
    if own.is_some() && was_left_elsewhere {
        let alias = function.alias(&source.name).await?;
        if alias.is_none_or(|alias| alias.routing.version != version.id()) {
            return Err(unsettled(
                function,
                source,
                FailureCode::Moved,
                "it has just moved. Try again",
            ));
        }
    }
    Ok(())
}

/// The last check before the alias gets traffic, which may be hours after its version was chosen. That the source has
/// gone on to newer code is no reason to stop, but that it has gone back is.
pub(crate) async fn check_source_still_stands(
    aws: &Aws,
    journal: &Journal,
    own: &Release,
    change: &AliasChange,
) -> Result<(), Halt> {
    let (Source::FromAlias(name), Some(version)) = (&change.settings.source, change.version())
    else {
        return Ok(());
    };
    let source = AliasId {
        name: name.clone(),
        ..change.alias.clone()
    };
    let Some(record) = journal.get(&keys::alias(&source)).await? else {
        return Ok(());
    };
    let function = aws.function_of(&source).await?;
    if let Some(mover) = running_mover(journal, &record, Some(own)).await?
        && mover.course == Course::RollingBack
    {
        let problem = format!("it is being rolled back by {}", mover.id);
        return Err(unsettled(&function, &source, FailureCode::Held, &problem));
    }
    if record.holds.is_empty() {
        return Ok(());
    }
    let version = function.describe(Some(version)).await?;
    check_not_held(aws, &function, journal, &source, &record, &version).await
}

/// A pipeline's list names no alias that it was tried on, so a hold on any alias of the function counts.
pub(crate) async fn check_not_rejected_elsewhere(
    aws: &Aws,
    function: &Function,
    journal: &Journal,
    alias: &AliasId,
    version: &Version,
) -> Result<(), Halt> {
    for record in journal
        .list(&keys::aliases(&alias.place, &alias.function))
        .await?
    {
        let other = AliasId {
            name: keys::alias_name(&record),
            ..alias.clone()
        };
        if other != *alias {
            check_not_held(aws, function, journal, &other, &record, version).await?;
        }
    }
    Ok(())
}

async fn running_mover(
    journal: &Journal,
    record: &AliasRecord,
    own: Option<&Release>,
) -> journal::Result<Option<Release>> {
    match &record.holder {
        Some(holder) if own.is_none_or(|own| own.id != *holder) => {
            locks::running(journal, holder).await
        }
        Some(_) | None => Ok(None),
    }
}

async fn check_not_rejected(
    aws: &Aws,
    function: &Function,
    journal: &Journal,
    source: &AliasId,
    record: &AliasRecord,
    version: &Version,
) -> Result<(), Halt> {
    check_not_held(aws, function, journal, source, record, version).await?;
    let Some(id) = stuck_on(journal, source, record, version.id()).await? else {
        return Ok(());
    };
    let problem = format!(
        "release {id} is stuck, and left it on version {}, which it rejected. Mend that first",
        version.id()
    );
    Err(unsettled(function, source, FailureCode::Invalid, &problem))
}

async fn check_not_held(
    aws: &Aws,
    function: &Function,
    journal: &Journal,
    source: &AliasId,
    record: &AliasRecord,
    version: &Version,
) -> Result<(), Halt> {
    let live_code = record
        .expected
        .as_ref()
        .and_then(|expected| expected.code_sha256.as_deref());
    let Some(held) = hold_on(function, &record.holds, version, live_code).await? else {
        return Ok(());
    };
    if let Some(leader) = &held.with
        && !is_still_rejected(journal, leader, &held).await?
    {
        return Ok(());
    }
    let problem = format!(
        "its code is held there, as {}. Release a fix to that alias first. To promote the rejected code all the same, \
         first run: {}",
        history(&held),
        aws.backend().alias_command("unhold", source),
    );
    Err(unsettled(function, source, FailureCode::Held, &problem))
}

/// The release that last dealt with the alias, if that could not take it off `version`.
async fn stuck_on(
    journal: &Journal,
    alias: &AliasId,
    record: &AliasRecord,
    version: &str,
) -> journal::Result<Option<String>> {
    let Some(expected) = &record.expected else {
        return Ok(None);
    };
    let Some(release) = journal.get(&keys::release(&expected.release)).await? else {
        return Ok(None);
    };
    if release.ending != Some(Ending::Stuck) {
        return Ok(None);
    }
    let key = keys::history_entry(alias, release.started, &release.id);
    let Some(entry) = journal.get(&key).await? else {
        return Ok(None);
    };
    let rejected = if release.kind == Kind::Release {
        &entry.to
    } else {
        &entry.from
    };
    if rejected
        .as_ref()
        .is_some_and(|routing| routing.version == version)
    {
        return Ok(Some(release.id.clone()));
    }
    Ok(None)
}

fn unsettled(function: &Function, source: &AliasId, code: FailureCode, problem: &str) -> Halt {
    Halt::failed(
        code,
        function,
        format_args!("cannot promote from alias {}: {problem}", source.name),
    )
}
