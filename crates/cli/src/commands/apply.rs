use std::time::Duration;

use anyhow::{Result, bail};
use clap::Args;
use model::{Ending, FailureCode, Plan};
use rollout::operator::Operator;
use rollout::{Detail, Preview, StartRequest};

use shipping::{Shipment, Sources};

use crate::backend::{connect, origin};
use crate::file::ManifestFile;
use crate::options::{Access, Following, LargeZips, ManifestPath, Why, examples};
use crate::outcome::{self, Outcome, Waiter};
use crate::output::{Report, note};
use crate::preview::{self, Look};
use crate::queue::Queue;
use crate::uploads::{self, Arrival, Unreleased, Uploaded};

/// After losing a lock to a release that is not in the queue. It grows, as each lost try is announced.
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// Upload any code that a manifest names, release it, and follow its progress
#[derive(Args)]
#[command(after_help = examples!("apply release.yaml --reason 'Ticket 1234'", "apply pinned.json --wait-for-lock 10m --abort-on-exit"))]
pub struct Options {
    #[command(flatten)]
    manifest: ManifestPath,
    #[command(flatten)]
    large_zips: LargeZips,
    /// Wait up to this long, such as 10m, for a turn and for any release that has locked an alias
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

struct Apply<'a> {
    operator: &'a Operator,
    file: &'a ManifestFile,
    sources: &'a Sources,
    why: &'a Why,
    waiter: Waiter<'a>,
    queue: Option<Queue<'a>>,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let file = &ManifestFile::read(&options.manifest.path, &options.manifest.variables)?;
    let operator = &connect(access).await?;
    let sources = &Sources::gather(&file.code, file.folder())?
        .with_bucket(options.large_zips.bucket.as_deref());
    let mut queue = None;
    if let Some(patience) = options.wait_for_lock {
        let ticket = operator
            .ticket(&file.manifest, &origin(&command(file)))
            .await?;
        queue = Some(Queue::new(operator, ticket, patience));
    }
    let apply = Apply {
        operator,
        file,
        sources,
        why: &options.why,
        waiter: Waiter::new(operator, &options.following)?.aborting_on_exit(options.abort_on_exit),
        queue,
    };
    let Some(queue) = &apply.queue else {
        return apply.run().await;
    };
    let report = tokio::select! {
        report = apply.run() => report,
        never = queue.keep_place() => match never {},
    };
    queue.leave().await;
    report
}

impl Apply<'_> {
    async fn run(&self) -> Result<Report> {
        let mut uploaded = Uploaded::default();
        let mut pause = FIRST_PAUSE;
        loop {
            let request = match self.ship(&mut uploaded).await {
                Ok(request) => request,
                Err(error) => {
                    let cause = format!("{error:#}");
                    bail!(Unreleased { cause, uploaded });
                }
            };
            let outcome = self.waiter.start(request).await;
            if !outcome
                .as_ref()
                .is_ok_and(|outcome| self.should_try_again(outcome))
            {
                return self.report(outcome, &uploaded);
            }
            note("Another release took an alias first. Trying again.");
            // A signal ends the next try before it begins.
            _ = tokio::time::timeout(pause, self.waiter.signals.wait_for(1)).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Uploads the code, and returns the release that is to follow.
    async fn ship(&self, uploaded: &mut Uploaded) -> Result<StartRequest> {
        let (id, look) = self.unless_interrupted(self.wait_until_free()).await?;
        let shipment = &look.shipment;
        for warning in shipment.warnings() {
            note(&format!("Warning: {warning}"));
        }
        let sent = self.unless_interrupted(uploads::ship(shipment)).await;
        uploaded.add(shipment);
        sent?;

        let (manifest, warnings) = look.to_release(&self.file.manifest);
        let plan = Plan::Release(Box::new(manifest));
        let mut request =
            outcome::request(plan, &command(self.file), self.why, self.operator).await;
        request.id = id;
        request.source = Some(self.file.text.clone());
        request.warnings = warnings;
        // Uploads take time, in which a source may have been rolled back.
        let mut last = Preview::default();
        self.unless_interrupted(preview::check_last(
            self.file,
            shipment,
            self.operator,
            &mut last,
        ))
        .await?;
        check_no_problems(&last)?;
        Ok(request)
    }

    /// Returns the release's id once nothing is in its way, and the code may be uploaded.
    async fn wait_until_free(&self) -> Result<(String, Look<'_>)> {
        let Some(queue) = &self.queue else {
            return Ok((rollout::random_id(), self.look_unqueued().await?));
        };
        loop {
            let id = queue.wait_for_turn().await?;
            let look =
                preview::look(self.file, self.sources, self.operator, Detail::Checks).await?;
            if let Some(holder) = look.preview.holders.values().next() {
                queue.wait_for_release(holder).await?;
                continue;
            }
            if !self.sources.is_empty() {
                check_no_problems(&look.preview)?;
            }
            return Ok((id, look));
        }
    }

    /// With no code at stake, the release itself is the judge: it can wait out more, and reach more accounts.
    async fn look_unqueued(&self) -> Result<Look<'_>> {
        if self.sources.is_empty() {
            let shipment =
                Shipment::prepare(self.operator.aws(), &self.file.manifest, self.sources).await?;
            return Ok(Look::unchecked(shipment));
        }
        let look = preview::look(self.file, self.sources, self.operator, Detail::Checks).await?;
        check_no_problems(&look.preview)?;
        Ok(look)
    }

    fn should_try_again(&self, outcome: &Outcome) -> bool {
        let was_beaten = outcome.ending() == Some(Ending::RolledBack)
            && outcome.failure_code() == Some(FailureCode::Locked);
        let has_time = self.queue.as_ref().is_some_and(Queue::has_time);
        was_beaten && has_time && !self.waiter.signals.has_come()
    }

    fn report(&self, outcome: Result<Outcome>, uploaded: &Uploaded) -> Result<Report> {
        let has_failed = match &outcome {
            Ok(outcome) => matches!(outcome.ending(), Some(Ending::RolledBack | Ending::Stuck)),
            Err(_) => true,
        };
        if has_failed && let Some(names) = uploaded.names(Arrival::Certain) {
            note(&format!("These keep their new code on $LATEST: {names}."));
        }
        let mut report = outcome?.report(self.operator);
        report.json["Uploads"] = uploaded.to_json();
        Ok(report)
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            biased;
            () = self.waiter.signals.wait_for(1) => bail!("interrupted before the release started"),
            outcome = work => outcome,
        }
    }
}

fn command(file: &ManifestFile) -> String {
    format!("apply {}", file.name)
}

fn check_no_problems(preview: &Preview) -> Result<()> {
    if !preview.problems.is_empty() {
        bail!(
            "the release would be refused:\n  {}",
            preview.problems.join("\n  ")
        );
    }
    Ok(())
}
