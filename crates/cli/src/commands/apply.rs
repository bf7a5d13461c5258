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
use crate::uploads::{self, Unshipped};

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
    let (mut pause, mut uploaded, mut so_far) = (Duration::ZERO, Vec::new(), Unshipped::default());
    loop {
        let ready = async {
            tokio::time::sleep(pause).await;
            ready(&file.manifest, &sources, queue.as_ref(), backend).await
        };
        let shipment = tokio::select! {
            shipment = ready => shipment,
            () = signals.next() => Err(anyhow!("interrupted before the release started. No alias has moved")),
        };
        let shipment = match shipment {
            Err(error) if !so_far.is_empty() => bail!(so_far.because(vec![format!("{error:#}")])),
            shipment => shipment?,
        };
        let shipped = tokio::select! {
            biased;
            () = signals.next() => Err(vec!["interrupted before the release started".to_owned()]),
            shipped = uploads::ship(&shipment) => shipped,
        };
        so_far.add(&shipment);
        if let Err(causes) = shipped {
            bail!(so_far.because(causes));
        }

        let has_uploaded = shipment.uploads().next().is_some();
        let plan = Plan::Release(Box::new(shipment.pin(&file.manifest)));
        let request = release::request(plan, &format!("apply {}", file.name), why, backend).await;
        let request = StartRequest { source: Some(file.text.clone()), ..request };
        let report = release::start(request, following, &mut signals, backend).await;
        let failed = report.as_ref().map_or(true, |it| matches!(it.exit, Exit::RolledBack | Exit::Stuck));
        if has_uploaded && failed {
            let names: Vec<_> = shipment.uploads().map(|parcel| parcel.function.to_string()).collect();
            note(&format!("These keep their new code on $LATEST: {}.", names.join(", ")));
        }
        let mut report = report?;
        uploaded.extend(uploads::to_json(&shipment));
        report.json["Uploads"] = uploaded.clone().into();
        let was_beaten = matches!(report.exit, Exit::RolledBack)
            && report.json["FailureCode"] == serde_json::json!(FailureCode::Locked);
        match queue.as_mut().filter(|_| was_beaten).and_then(Queue::next_pause) {
            Some(next) => pause = next,
            None => return Ok(report),
        }
        note("Another release took an alias first. Trying again.");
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
        let (shipment, Preview { holders, problems, .. }) = plan::look(manifest, sources, backend).await?;
        if let (Some(queue), Some(holder)) = (queue, holders.values().next()) {
            queue.wait_for(holder, backend).await?;
            continue;
        }
        // With no code at stake, the release itself is the judge: it can wait out more, and reach more accounts.
        if sources.is_empty() || problems.is_empty() {
            return Ok(shipment);
        }
        bail!("the release would be refused, so nothing was uploaded:\n  {}", problems.join("\n  "));
    }
}
