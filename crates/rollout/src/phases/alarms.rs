//! Reads a target's alarms. One that cannot be read is no proof of health, so that fails the release too.

use std::collections::BTreeMap;

use futures::future::try_join_all;
use journal::Target;
use model::Traffic;
use operations::Aws;

use crate::schedule::{BATCH, POLL};
use crate::work::{Halt, Step, Work};

/// Refuses to start while an alarm fires, or returns the alarms to ignore until they clear.
pub(crate) async fn at_start(aws: &Aws, traffic: &Traffic, target: &Target) -> Step<Vec<String>> {
    let firing = firing(aws, traffic, target).await?;
    if firing.is_empty() || traffic.ignore_alarms_at_start {
        return Ok(firing);
    }
    Err(Halt::Fail(format!(
        "alarm {} is in ALARM, so the release did not start. For a hotfix, set IgnoreAlarmsAtStart: true",
        firing.join(", ")
    )))
}

pub(crate) async fn watch(work: &Work<'_>, target: &mut Target) -> Step {
    let mut firing = firing(work.aws, work.traffic, target).await?;
    target.muted.retain(|muted| firing.contains(muted));
    firing.retain(|alarm| !target.muted.contains(alarm));
    if firing.is_empty() { Ok(()) } else { Err(Halt::Fail(format!("alarm {} fired", firing.join(", ")))) }
}

/// Reads the alarms of `wave` and those before it, for a phase that is busy with something else.
pub(crate) async fn watch_released(work: &Work<'_>, wave: u32) -> Step {
    let end = if work.traffic.alarms.is_empty() { 0 } else { work.release.waves[wave as usize].end };
    for first in (0..end).step_by(BATCH as usize) {
        let targets = work.releases.targets(&work.release.id, first..end.min(first + BATCH)).await?;
        try_join_all(targets.into_iter().map(|mut target| async move { watch(work, &mut target).await })).await?;
    }
    Ok(())
}

/// Returns only when an alarm fails the release: a slow hook must not keep bad versions live.
pub(crate) async fn keep_watching(work: &Work<'_>, wave: u32) -> Halt {
    loop {
        tokio::time::sleep(POLL).await;
        if let Err(halt @ (Halt::Fail(_) | Halt::Outage(_))) = watch_released(work, wave).await {
            return halt;
        }
    }
}

/// An alarm with a place of its own is the same for all targets, so only the first reads it.
async fn firing(aws: &Aws, traffic: &Traffic, target: &Target) -> Step<Vec<String>> {
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for alarm in traffic.alarms.iter().filter(|alarm| alarm.place.is_none() || target.index == 0) {
        names.entry(alarm.place.as_ref().unwrap_or(&target.place)).or_default().push(alarm.name.clone());
    }
    let mut firing = Vec::new();
    for (place, names) in names {
        firing.extend(aws.firing_alarms(place, &names).await?.iter().map(|name| aws.backend().label(place, name)));
    }
    Ok(firing)
}
