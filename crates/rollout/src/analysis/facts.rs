//! What only Lambda knows of a judged function. Each is asked for when it matters, and none may hold up a look: what
//! cannot be read is asked for again at the next.

use std::time::Duration;

use futures::{StreamExt, stream};
use model::{AliasId, Subject, Trial};
use operations::{Aws, Function, Tries, Version};
use tokio::time::timeout;

use super::metrics::MINUTE;
use super::trial::each;

const GLANCE: Tries = Tries::Once(Duration::from_secs(3));
const SIDE_BY_SIDE: usize = 10;
/// For one kind of question, about all of a target's functions.
const TIME: Duration = Duration::from_secs(12);

/// Runs `tasks` a few at a time, in order, and drops those for which there is no time.
pub(super) async fn as_time_allows(tasks: impl IntoIterator<Item = impl Future<Output = ()>>) {
    let running = stream::iter(tasks).buffer_unordered(SIDE_BY_SIDE);
    let _ = timeout(TIME, running.count()).await;
}

pub(super) async fn glance(aws: &Aws, alias: &AliasId) -> Option<Function> {
    aws.function_with(alias, GLANCE).await.ok()
}

/// Learns where the two versions log, and whether the new one is durable.
pub(super) async fn describe(aws: &Aws, subject: &mut Subject, function: &mut judge::Function) {
    if subject.logs.sources.is_some() {
        return;
    }
    let Some(lambda) = glance(aws, &subject.alias).await else {
        return;
    };
    let describe = async |version: Option<u64>| -> Option<Version> {
        lambda.describe(Some(&version?.to_string())).await.ok()
    };
    let described = tokio::join!(
        describe(function.old_version),
        describe(function.new_version)
    );
    if let (Some(old), Some(new)) = described {
        function.durable = new.is_durable();
        subject.logs.sources = Some([old.log_source(), new.log_source()]);
    }
}

/// Lambda holds a weight back while provisioned concurrency warms up, and those calls are not lost.
pub(super) async fn note_warm_ups(aws: &Aws, trial: &mut Trial) {
    let next_look = aws.clock().now() + MINUTE;
    let mut tasks = Vec::new();
    for subject in trial
        .subjects
        .iter_mut()
        .filter(|subject| subject.provisioned)
    {
        let Some(reached) = subject.steps_reached.last_mut() else {
            continue;
        };
        // It counts as warming up unless Lambda says otherwise in time.
        let as_before = std::mem::replace(reached, next_look);
        let alias = &subject.alias;
        tasks.push(async move {
            if is_warm(aws, alias).await == Some(true) {
                *reached = as_before;
            }
        });
    }
    as_time_allows(tasks).await;
}

async fn is_warm(aws: &Aws, alias: &AliasId) -> Option<bool> {
    let concurrency = glance(aws, alias).await?.concurrency(&alias.name).await;
    Some(
        concurrency
            .ok()?
            .is_none_or(|concurrency| concurrency.ready),
    )
}

/// Logs and the user's counters do not name the alias, so before they count it must be known who else calls the version.
pub(super) async fn note_other_aliases(aws: &Aws, trial: &mut Trial) {
    let matters = |(subject, function): &(&mut Subject, &mut judge::Function)| {
        !subject.aliases_listed && (function.exception.is_some() || !function.failures.is_empty())
    };
    let tasks = each(trial)
        .filter(matters)
        .map(async |(subject, function)| {
            if let Some(others) = others_serving(aws, &subject.alias, function.new_version).await {
                function.shared_with = others;
                subject.aliases_listed = true;
            }
        });
    as_time_allows(tasks).await;
}

async fn others_serving(aws: &Aws, alias: &AliasId, version: Option<u64>) -> Option<Vec<String>> {
    let version = version?.to_string();
    let mut others = Vec::new();
    for (name, state) in glance(aws, alias).await?.aliases().await.ok()? {
        let serves = state.routing.versions().any(|served| served == version);
        if serves && name != alias.name {
            others.push(name);
        }
    }
    Some(others)
}

/// An alias whose event source has been switched off is not expected to have calls.
pub(super) async fn excuse_silence(aws: &Aws, trial: &mut Trial) {
    let findings = judge::judge(&trial.evidence).functions;
    let silent: Vec<_> = findings.iter().map(|one| one.lacks_metrics()).collect();
    let mut tasks = Vec::new();
    for ((subject, function), is_silent) in each(trial).zip(silent) {
        if is_silent && let Some(usual) = &mut function.usual {
            tasks.push(async move {
                if has_disabled_mapping(aws, &subject.alias).await == Some(true) {
                    usual.steady = false;
                }
            });
        }
    }
    as_time_allows(tasks).await;
}

async fn has_disabled_mapping(aws: &Aws, alias: &AliasId) -> Option<bool> {
    let mappings = glance(aws, alias).await?.mappings(Some(&alias.name)).await;
    Some(mappings.ok()?.iter().any(|mapping| mapping.disabled))
}
