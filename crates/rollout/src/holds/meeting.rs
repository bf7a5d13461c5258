//! Whether a version is held, and what follows for its alias.

use model::{AliasChange, AliasId, Choice, Destination, Failure, FailureCode, Held, Hold, Source};
use operations::{Aws, Function, Version};
use platform::Fault;

/// The hold that covers `candidate`, if any does. `live_code` is the code that the alias serves now.
pub(crate) async fn hold_on(
    function: &Function,
    holds: &[Hold],
    candidate: &Version,
    live_code: Option<&str>,
) -> operations::Result<Option<Held>> {
    let mut own = None;
    let mut as_neighbour = None;
    // Another hold on the same code may be for just this configuration, so any that is exact counts.
    let mut exact = false;
    for hold in holds {
        let Some(held) = meet(function, hold, candidate, live_code).await? else {
            continue;
        };
        exact |= held.exact;
        if held.with.is_some() {
            as_neighbour = Some(held);
        } else if own.is_none() {
            own = Some(held);
        }
        if exact && own.is_some() {
            break;
        }
    }
    match own {
        Some(held) => Ok(Some(Held { exact, ..held })),
        None => Ok(as_neighbour),
    }
}

async fn meet(
    function: &Function,
    hold: &Hold,
    candidate: &Version,
    live_code: Option<&str>,
) -> operations::Result<Option<Held>> {
    let code = candidate.code_sha256();
    if hold.code_sha256.as_deref().is_some_and(|held| held != code) {
        return Ok(None);
    }
    let rejected = match function.describe(Some(&hold.version)).await {
        Ok(version) => Some(version),
        Err(error) if error.fault() == Some(Fault::NotFound) => None,
        Err(error) => return Err(error),
    };
    let has_the_code = hold.code_sha256.is_some()
        || rejected
            .as_ref()
            .is_some_and(|version| version.code_sha256() == code);
    let exact = rejected.is_some_and(|version| {
        version.id() == candidate.id() || candidate.differences(&version).is_empty()
    });
    let is_for_configuration = hold.restored_code_sha256.as_deref().or(live_code) == Some(code);
    if !has_the_code || (is_for_configuration && !exact) {
        return Ok(None);
    }
    Ok(Some(Held {
        version: hold.version.clone(),
        rollback: hold.rollback.clone(),
        code_sha256: code.to_owned(),
        with: hold.with.clone(),
        exact,
    }))
}

/// Leaves the alias where it is, if that is harmless. `needs_alias`: a stack's attributes name the alias.
pub(crate) fn keep_back_or_refuse(
    aws: &Aws,
    change: &mut AliasChange,
    held: Held,
    needs_alias: bool,
) -> Result<(), Failure> {
    let obstacle = if change.settings.source != Source::Publish || change.settings.extra.is_some() {
        Some("this release asks for it by version")
    } else if !held.exact {
        Some("only its configuration has changed since")
    } else if needs_alias && change.before().is_none() {
        Some("the alias cannot be created without it")
    } else {
        None
    };
    if let Some(obstacle) = obstacle {
        return Err(refusal(aws, &change.alias, &held, obstacle));
    }
    let alias = &change.alias;
    let function = aws.backend().label(&alias.place, &alias.function);
    let place = change
        .before()
        .map_or("absent".to_owned(), |before| format!("on {before}"));
    let fix = held.with.as_ref().map_or("it", |leader| &leader.function);
    change.warning = Some(format!(
        "{function}: alias {} stays {place}, as {}. Any other aliases moved without it. Deploy a fix for {fix}",
        alias.name,
        history(&held),
    ));
    change.choice = Choice::Made(Destination::Keep);
    change.code_sha256 = change.old_code_sha256.clone();
    change.differences = None;
    change.held = Some(held);
    Ok(())
}

/// `obstacle` says why the alias cannot simply stay.
pub(super) fn refusal(aws: &Aws, alias: &AliasId, held: &Held, obstacle: &str) -> Failure {
    let backend = aws.backend();
    let function = backend.label(&alias.place, &alias.function);
    let unhold = backend.alias_command("unhold", alias);
    let message = format!(
        "its code is held on alias {}, as {}, and {obstacle}",
        alias.name,
        history(held)
    );
    Failure::new(FailureCode::Held, message)
        .about(function)
        .advise(format!(
            "To release the rest, revert {}, or leave it out of the release",
            alias.function
        ))
        .advise(format!(
            "To release the rejected code all the same, first run: {unhold}"
        ))
}

pub(super) fn history(held: &Held) -> String {
    let Held {
        version, rollback, ..
    } = held;
    match &held.with {
        Some(leader) => format!(
            "version {version} was rolled back with {} by {rollback}",
            leader.function
        ),
        None => format!("version {version} was rolled back by {rollback}"),
    }
}
