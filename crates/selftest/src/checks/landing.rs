//! Releases that should land.

use super::CREATE;
use crate::function::Routing;
use crate::outcome::{Stop, Verdict, ensure};
use crate::scratch::Scratch;
use crate::template::Template;
use crate::wait::soon;

/// As in release.yaml.
const CANARY_WEIGHT: f64 = 0.25;
const MAPPED_VERSION: u64 = 1;

pub(super) async fn create(stack: &Scratch<'_>) -> Verdict {
    stack.set_up(Template::Release, CREATE).await?;
    let version = stack.function().expect_live(CREATE).await?;
    Ok(format!(
        "a new stack published version {version}, ran its hook and created the alias"
    ))
}

pub(super) async fn update(stack: &Scratch<'_>) -> Verdict {
    stack
        .update(Template::Release, "update")
        .await?
        .ending
        .expect_success()?;
    let version = stack.function().expect_live("update").await?;
    Ok(format!(
        "an update moved the alias to version {version}, which answers with the change"
    ))
}

pub(super) async fn canary(stack: &Scratch<'_>) -> Verdict {
    let update = stack.update(Template::Release, "canary").await?;
    update.ending.expect_success()?;
    let version = stack.function().expect_live("canary").await?;
    let split = update
        .seen
        .iter()
        .any(|routing| (routing.share(&version) - CANARY_WEIGHT).abs() < 0.01);
    ensure!(
        split,
        "version {version} never had 25% of the traffic: the alias was on {}",
        list(&update.seen)
    );
    Ok(format!(
        "version {version} had 25% of the traffic, and then all of it"
    ))
}

/// Also shows whether Lambda lists the mappings of one version, which pruning relies on.
pub(super) async fn pruning(stack: &Scratch<'_>) -> Verdict {
    let function = stack.function();
    let earlier = function.versions().await?;
    let left = function.expect_live("canary").await?;
    stack
        .update(Template::Release, "pruning")
        .await?
        .ending
        .expect_success()?;
    let live = function.expect_live("pruning").await?;
    let mut wanted = vec![MAPPED_VERSION];
    wanted.extend(left.parse::<u64>());
    wanted.extend(live.parse::<u64>());
    let unused: Vec<_> = earlier
        .iter()
        .filter(|version| !wanted.contains(version))
        .collect();
    ensure!(
        !unused.is_empty(),
        "three releases should have left a version to prune, but there were only {earlier:?}"
    );
    soon(async || {
        let kept = function.versions().await?;
        let which = "the mapped, the previous and the live version";
        ensure!(
            kept == wanted,
            "{wanted:?} ({which}) should be left, but {kept:?} are"
        );
        Ok(format!(
            "it deleted {unused:?}, and kept {wanted:?}: {which}"
        ))
    })
    .await
}

/// The detail lists each routing seen, as AWS does not document what such an alias shows during a canary.
pub(super) async fn provisioned_concurrency(stack: &Scratch<'_>) -> Verdict {
    let created = stack.create(Template::Release, "warm").await?;
    if created.failed_with("Release", "UnreservedConcurrentExecution") {
        return Err(Stop::Skipped(
            "the account's concurrency quota is too low to provision any".to_owned(),
        ));
    }
    created.expect_success()?;
    let update = stack.update(Template::Release, "warm-canary").await?;
    let seen = format!("the alias was on {}", list(&update.seen));
    update
        .ending
        .expect_success()
        .map_err(|problem| Stop::Failed(format!("{problem}. Meanwhile {seen}")))?;
    let version = stack.function().expect_live("warm-canary").await?;
    let status = stack.function().concurrency_status().await?;
    ensure!(
        status == "READY",
        "the release ended while its provisioned concurrency was {status}; {seen}"
    );
    Ok(format!(
        "a canary ended with version {version} warm; {seen}"
    ))
}

fn list(seen: &[Routing]) -> String {
    seen.iter()
        .map(Routing::to_string)
        .collect::<Vec<_>>()
        .join(", then ")
}
