use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use model::{Ending, FailureCode, Manifest, Plan};
use rollout::operator::Operator;
use shipping::{Shipment, Sources};

use crate::backend::connect;
use crate::file::ManifestFile;
use crate::options::{Access, Following, ManifestPath, Why, examples};
use crate::outcome::{self, Outcome, Waiter};
use crate::output::{Report, note};
use crate::preview;
use crate::queue::Queue;
use crate::signals::Signals;
use crate::uploads::{self, Arrival, Unreleased, Uploaded};

/// Upload any code that a manifest names, release it, and follow its progress
#[derive(Args)]
#[command(after_help = examples!("apply release.yaml --reason 'Ticket 1234'", "apply pinned.json --wait-for-lock 10m --abort-on-exit"))]
pub struct Options {
    #[command(flatten)]
    manifest: ManifestPath,
    /// If another release has locked an alias, wait up to this long for it, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = manifest::parse_duration)]
    wait_for_lock: Option<Duration>,
    /// On Ctrl-C or SIGTERM, abort the release in place of detaching from it
    #[arg(long, conflicts_with = "detach")]
    abort_on_exit: bool,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    following: Following,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let file = ManifestFile::read(&options.manifest.path, &options.manifest.variables)?;
    let operator = &connect(access).await?;
    let sources = Sources::gather(&file.code, file.folder())?;
    let waiter = Waiter::new(operator, &options.following)?.aborting_on_exit(options.abort_on_exit);
    let signals = &waiter.signals;
    let mut queue = options.wait_for_lock.map(Queue::new);
    let mut uploaded = Uploaded::default();
    let mut pause = Duration::ZERO;
    loop {
        let shipped = async {
            let prepare = async {
                tokio::time::sleep(pause).await;
                prepare(&file.manifest, &sources, queue.as_ref(), operator).await
            };
            let shipment = unless_interrupted(signals, prepare).await?;
            let sent = unless_interrupted(signals, uploads::ship(&shipment)).await;
            uploaded.add(&shipment);
            sent?;
            anyhow::Ok(shipment.pin(&file.manifest))
        };
        let manifest = match shipped.await {
            Ok(manifest) => manifest,
            Err(error) => {
                let cause = format!("{error:#}");
                bail!(Unreleased { cause, uploaded });
            }
        };
        let plan = Plan::Release(Box::new(manifest));
        let command = format!("apply {}", file.name);
        let mut request = outcome::request(plan, &command, &options.why, operator).await;
        request.source = Some(file.text.clone());
        let outcome = waiter.start(request).await;
        if outcome.as_ref().is_ok_and(lost_the_race)
            && !signals.has_come()
            && let Some(next) = queue.as_mut().and_then(Queue::next_pause)
        {
            note("Another release took an alias first. Trying again.");
            pause = next;
            continue;
        }
        return report(outcome, &uploaded, operator);
    }
}

fn lost_the_race(outcome: &Outcome) -> bool {
    outcome.ending() == Some(Ending::RolledBack)
        && outcome.failure_code() == Some(FailureCode::Locked)
}

fn report(outcome: Result<Outcome>, uploaded: &Uploaded, operator: &Operator) -> Result<Report> {
    let has_failed = match &outcome {
        Ok(outcome) => matches!(outcome.ending(), Some(Ending::RolledBack | Ending::Stuck)),
        Err(_) => true,
    };
    if has_failed && let Some(names) = uploaded.names(Arrival::Certain) {
        note(&format!("These keep their new code on $LATEST: {names}."));
    }
    let mut report = outcome?.report(operator);
    report.json["Uploads"] = uploaded.to_json();
    Ok(report)
}

async fn unless_interrupted<T>(
    signals: &Signals,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    tokio::select! {
        biased;
        () = signals.wait_for(1) => bail!("interrupted before the release started"),
        outcome = work => outcome,
    }
}

/// Returns once no other release is in the way, if there is a `queue`, and the code may be uploaded.
async fn prepare<'a>(
    manifest: &Manifest,
    sources: &'a Sources,
    queue: Option<&Queue>,
    operator: &Operator,
) -> Result<Shipment<'a>> {
    if sources.is_empty() && queue.is_none() {
        return Shipment::prepare(operator.aws(), manifest, sources).await;
    }
    loop {
        let (shipment, preview) = preview::look(manifest, sources, operator).await?;
        if let Some(queue) = queue
            && let Some(holder) = preview.holders.values().next()
        {
            queue.wait_for(holder, operator).await?;
            continue;
        }
        // With no code at stake, the release itself is the judge: it can wait out more, and reach more accounts.
        if sources.is_empty() || preview.problems.is_empty() {
            return Ok(shipment);
        }
        bail!(
            "the release would be refused:\n  {}",
            preview.problems.join("\n  ")
        );
    }
}
