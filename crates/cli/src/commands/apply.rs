//! `apply`: wait for a turn, upload any code, and release.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use model::{FailureCode, Manifest, Plan};
use rollout::{Preview, StartRequest};
use shipping::{Shipment, Sources};

use super::{plan, release};
use crate::arguments::{Following, Why};
use crate::backend::Backend;
use crate::file::ManifestFile;
use crate::output::{Exit, Report, note};
use crate::queue::Queue;
use crate::signals::Signals;
use crate::uploads::{self, Unreleased, Uploaded};

#[derive(Args)]
#[group(id = "applying")]
pub struct Options {
    /// If another release holds an alias, wait up to this long for it, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = manifest::parse_duration)]
    wait_for_lock: Option<Duration>,
    /// On Ctrl-C or SIGTERM, abort the release in place of detaching from it
    #[arg(long, conflicts_with = "detach")]
    abort_on_exit: bool,
}

pub async fn apply(
    file: ManifestFile,
    options: &Options,
    why: &Why,
    following: &Following,
    backend: &Backend,
) -> Result<Report> {
    backend.check_features(&Plan::Release(Box::new(file.manifest.clone())).features())?;
    let sources = Sources::gather(&file.code, file.folder())?;
    let mut signals = Signals::listen().aborting(options.abort_on_exit);
    let mut queue = options.wait_for_lock.map(Queue::new);
    let (mut pause, mut uploaded) = (Duration::ZERO, Uploaded::default());
    loop {
        let shipped = async {
            let ready = async {
                tokio::time::sleep(pause).await;
                ready(&file.manifest, &sources, queue.as_ref(), backend).await
            };
            let shipment = unless_interrupted(&mut signals, ready).await?;
            let outcome = unless_interrupted(&mut signals, uploads::ship(&shipment)).await;
            uploaded.add(&shipment);
            outcome.map(|()| shipment)
        };
        let shipment = match shipped.await {
            Ok(shipment) => shipment,
            Err(error) => bail!(Unreleased {
                cause: format!("{error:#}"),
                uploaded
            }),
        };

        let plan = Plan::Release(Box::new(shipment.pin(&file.manifest)));
        let request = release::request(plan, &format!("apply {}", file.name), why, backend).await;
        let request = StartRequest {
            source: Some(file.text.clone()),
            ..request
        };
        let report = release::start(request, following, &mut signals, backend).await;
        let was_beaten = report.as_ref().is_ok_and(|it| {
            matches!(it.exit, Exit::RolledBack)
                && it.json["FailureCode"] == serde_json::json!(FailureCode::Locked)
        });
        if let Some(next) = queue
            .as_mut()
            .filter(|_| was_beaten)
            .and_then(Queue::next_pause)
        {
            note("Another release took an alias first. Trying again.");
            pause = next;
            continue;
        }

        let failed = report
            .as_ref()
            .map_or(true, |it| matches!(it.exit, Exit::RolledBack | Exit::Stuck));
        if let Some(names) = uploaded.names(true).filter(|_| failed) {
            note(&format!("These keep their new code on $LATEST: {names}."));
        }
        let mut report = report?;
        report.json["Uploads"] = uploaded.to_json();
        return Ok(report);
    }
}

async fn unless_interrupted<T>(
    signals: &mut Signals,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = signals.next() => Err(anyhow!("interrupted before the release started")),
        outcome = work => outcome,
    }
}

/// Returns once no other release is in the way, if there is a `queue`, and the code may be uploaded.
async fn ready<'a>(
    manifest: &Manifest,
    sources: &'a Sources,
    queue: Option<&Queue>,
    backend: &Backend,
) -> Result<Shipment<'a>> {
    if sources.is_empty() && queue.is_none() {
        return Shipment::prepare(&backend.aws, manifest, sources).await;
    }
    loop {
        let (
            shipment,
            Preview {
                holders, problems, ..
            },
        ) = plan::look(manifest, sources, backend).await?;
        if let (Some(queue), Some(holder)) = (queue, holders.values().next()) {
            queue.wait_for(holder, backend).await?;
            continue;
        }
        // With no code at stake, the release itself is the judge: it can wait out more, and reach more accounts.
        if sources.is_empty() || problems.is_empty() {
            return Ok(shipment);
        }
        bail!("the release would be refused:\n  {}", problems.join("\n  "));
    }
}
