//! Publishes versions, and checks that each can take traffic.

use futures::future::try_join_all;
use journal::{Change, Move, Target};
use model::{Routing, Traffic};
use operations::{Function, Publish, Version};

use super::shift;
use crate::work::{Halt, Step, Work};

pub(crate) async fn publish(work: &Work<'_>, target: &mut Target) -> Step {
    let mut attempts = Vec::new();
    for step in target.moves.iter_mut().filter(|step| !step.ready) {
        attempts.push(make_ready(work, step));
    }
    try_join_all(attempts).await?;
    match target.moves.iter().find(|step| !step.ready) {
        Some(step) if step.change.is_none() => Err(Halt::Wait(format!("{}: it is being updated", work.label(step)))),
        Some(step) => Err(Halt::Wait(format!("{}: its new version is Pending", work.label(step)))),
        None => Ok(()),
    }
}

async fn make_ready(work: &Work<'_>, step: &mut Move) -> Step {
    let function = work.aws.function_of(&step.alias).await?;
    let version = if step.change.is_some() {
        function.describe(step.version()).await?
    } else {
        let request = Publish {
            code_sha256: step.settings.code_sha256.as_deref(),
            description: step.settings.version_description.as_deref(),
            prove_new: false,
        };
        let Some(published) = function.try_publish(request).await? else { return Ok(()) };
        published.version
    };
    point_at(&function, work.traffic, step, &version).await
}

/// Makes `version` the move's goal, refusing now what Lambda would refuse in mid-release.
pub(crate) async fn point_at(function: &Function, traffic: &Traffic, step: &mut Move, version: &Version) -> Step {
    function.check_code(version, step.settings.code_sha256.as_deref())?;
    step.change = Some(Change::Point(Routing { version: version.id().to_owned(), extra: step.settings.extra.clone() }));
    step.code_sha256 = Some(version.code_sha256().to_owned());
    if !function.is_ready(version)? {
        return Ok(());
    }
    if shift::splits(step) {
        function.check_awake(version)?;
    }
    if let Some(extra) = &step.settings.extra {
        check_split(function, step, version, &extra.version, "Change RoutingConfig").await?;
    }
    if let Some(before) = step.before().filter(|_| !traffic.steps.is_empty() && shift::splits(step)) {
        check_split(function, step, version, &before.version, "Release this change with Strategy: AllAtOnce").await?;
    }
    step.ready = true;
    Ok(())
}

async fn check_split(function: &Function, step: &Move, version: &Version, other: &str, advice: &str) -> Step {
    let obstacle = match version.id() == other {
        true => Some("they are the same version"),
        false => version.split_obstacle(&function.describe(Some(other)).await?),
    };
    obstacle.map_or(Ok(()), |obstacle| {
        Err(Halt::Fail(format!(
            "{function}: Lambda cannot split alias {} between versions {other} and {}: {obstacle}. {advice}",
            step.alias.name,
            version.id(),
        )))
    })
}
