//! `approve` and `promote`.

use std::time::Duration;

use anyhow::{Result, bail};
use model::{Decision, Feature, Kind, Phase, Release};
use rollout::Follower;

use crate::arguments::{Which, Why};
use crate::backend::Backend;
use crate::finding::{Wanted, find};
use crate::output::Report;
use crate::view::{self, ReleaseView};

/// How long a command waits to see the worker act on it.
const PATIENCE: Duration = Duration::from_secs(15);

pub async fn approve(
    which: &Which,
    meant: Option<&str>,
    why: &Why,
    backend: &Backend,
) -> Result<Report> {
    let (release, actor) = tokio::join!(
        running(which, backend),
        backend.actor(why.reason.as_deref())
    );
    let release = release?;
    let id = &release.id;
    let Some(gate) = release.gate() else {
        bail!(
            "release {id} is not waiting for approval now. To follow it: {}",
            follow(id, backend)
        )
    };
    if let Some(meant) = meant.filter(|meant| meant.trim() != gate.to_string()) {
        bail!(
            "release {id} waits at gate {gate} and not at {meant}, so nothing was approved. See: {}",
            backend.command(&format!("show {id}"))
        );
    }
    let said = match backend.releases.approve(id, gate, &actor).await? {
        Some(Decision::Approved(first)) if first == actor => {
            format!("Approved release {id} at gate {gate}.")
        }
        Some(Decision::Approved(first)) => {
            format!("Release {id} was approved a moment ago{first}.")
        }
        Some(Decision::TimeUp) => {
            bail!("the time to approve release {id} has run out, and it is being undone")
        }
        None => bail!("release {id} has gone on meanwhile, so nothing was approved"),
    };
    when_heard(id, said, |now| now.gate() != Some(gate), backend).await
}

pub async fn promote(which: &Which, why: &Why, backend: &Backend) -> Result<Report> {
    let (release, actor) = tokio::join!(
        running(which, backend),
        backend.actor(why.reason.as_deref())
    );
    let release = release?;
    let (id, not_begun) = (
        &release.id,
        matches!(
            release.phase,
            Phase::Expand | Phase::Prepare | Phase::Publish
        ),
    );
    let Some(wave) = release
        .phase
        .live_wave()
        .or((not_begun && release.kind == Kind::Release).then_some(0))
    else {
        bail!(
            "release {id} has no wait left to skip. To follow it: {}",
            follow(id, backend)
        )
    };
    backend.releases.promote(id, wave, &actor).await?;
    let mut said = format!("Promoted release {id}: it skips the remaining waits and the bake");
    said += &if release.waves.len() > 1 {
        format!(" of wave {}.", wave + 1)
    } else {
        ".".to_owned()
    };
    if let Some(gate) = release.gate() {
        said += &format!(
            "\nIt still waits for approval: {}",
            backend.command(&gate.approval(id))
        );
    }
    let waits = release.phase.is_a_wait();
    when_heard(
        id,
        said,
        |now| !waits || now.promoted == Some(wave) || now.phase != release.phase,
        backend,
    )
    .await
}

async fn running(which: &Which, backend: &Backend) -> Result<Release> {
    backend.require(Feature::Approval)?;
    let release = find(which, Wanted::Running, backend).await?;
    match (release.ending, &release.failure) {
        (Some(_), _) => bail!(
            "release {} is over: {}",
            release.id,
            view::status_in_words(&release)
        ),
        (None, Some(failure)) => bail!("release {} is being undone: {failure}", release.id),
        (None, None) => Ok(release),
    }
}

/// What was said is stored, so it counts even if the worker is slow to read it.
async fn when_heard(
    id: &str,
    said: String,
    heard: impl Fn(&Release) -> bool,
    backend: &Backend,
) -> Result<Report> {
    let mut follower = Follower::new(&backend.releases, id);
    let listen = async { while !follower.next().await.is_ok_and(|release| heard(&release)) {} };
    let _ = tokio::time::timeout(PATIENCE, listen).await;
    let view = ReleaseView::read(id, backend).await?;
    let next = match &view.release.failure {
        Some(failure) => format!("But it is being undone: {failure}"),
        None => format!("To follow it: {}", follow(id, backend)),
    };
    Ok(Report::new(format!("{said}\n{next}"), view.to_json()))
}

fn follow(id: &str, backend: &Backend) -> String {
    backend.command(&format!("show {id} --follow"))
}
