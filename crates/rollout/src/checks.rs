//! What is checked of a whole target before a release writes. The release and `plan` both go through here.

use model::{
    AliasChange, AliasId, Failure, FailureCode, Manifest, Place, Purpose, Target, Traffic,
};
use operations::Aws;

use crate::context::Halt;
use crate::phases::{hooks, samples};

use crate::{analysis, watch};

/// Leaves room below DynamoDB's 400 KB, which must never be met in mid-release, for a failed hook's words.
const ITEM_BYTES: usize = 390_000;

pub(crate) async fn list_changes(
    aws: &Aws,
    manifest: &Manifest,
    place: &Place,
) -> Result<Vec<AliasChange>, Halt> {
    aws.reach(place).await?;
    let in_stack = match &manifest.selection.stack {
        Some(stack) => aws.stack_functions(place, &stack.name).await?,
        None => Vec::new(),
    };
    let mut changes = Vec::new();
    for selected in manifest::resolve(&manifest.selection, place, &in_stack)? {
        let place = aws.backend().locate(&selected.function, place)?;
        let alias = AliasId {
            place,
            function: selected.function.name,
            name: selected.settings.alias.clone(),
        };
        changes.push(AliasChange::new(
            selected.key,
            alias,
            selected.rank,
            selected.settings,
            Purpose::Advance,
        ));
    }
    Ok(changes)
}

/// Checks what concerns a whole target, and returns every problem.
pub(crate) async fn check_target(
    aws: &Aws,
    traffic: &Traffic,
    target: &mut Target,
) -> Vec<Failure> {
    match watch::place_of_plain_names(traffic, target) {
        Ok(place) => target.alarm_place = place,
        Err(failure) => return vec![failure],
    }
    let (hooks, alarms, metrics) = tokio::join!(
        hooks::check(aws, traffic, target),
        watch::check_at_start(aws, traffic, target),
        analysis::check_readable(aws, target)
    );
    if !traffic.alarms.is_empty() {
        target.alarms_read_at = Some(aws.clock().now());
    }
    if let Ok(firing) = &alarms {
        target.ignored_alarms = firing.clone();
    }
    let problems = [
        check_size(target).err(),
        samples::check(traffic, target).err(),
        hooks.err(),
        alarms.err(),
        metrics.err(),
    ];
    problems.into_iter().flatten().collect()
}

pub(crate) fn check_size(target: &Target) -> Result<(), Failure> {
    if journal::largest_size(target) <= ITEM_BYTES {
        return Ok(());
    }
    let message = format!(
        "{} functions with these settings are too much for one release to record",
        target.changes.len()
    );
    Err(Failure::new(FailureCode::Invalid, message)
        .advise("Shorten their descriptions, or split the release"))
}
