//! One function's new code, and how far it has come.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_types::SdkConfig;
use aws_types::region::Region;
use manifest::{Code, S3Object};
use model::{FunctionEntry, FunctionRef};
use operations::{Aws, DeployedCode, Foresight, Function, same_hash};
use platform::{AwsError, Fault};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::contents::Contents;
use crate::download::copy_version;
use crate::latest::LatestCallers;
use crate::limits::ZIP_BYTES;
use crate::origin::{Content, Origin};
use crate::progress::Progress;
use crate::sources::Sources;
use crate::spool::{Spool, Zip};
use crate::startup::check_start;
use crate::upload::Upload;

/// A large image, or a function that joins a VPC, takes minutes.
const UPDATE_LIMIT: Duration = Duration::from_secs(10 * 60);
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The function had this code already.
    Unchanged,
    Waiting,
    Downloading,
    /// Its zip is on its way to S3.
    Storing,
    Uploading,
    /// Lambda has the code, and is putting it in place.
    Updating,
    Done,
    /// The function does not have the new code.
    Failed,
    /// The upload failed in a way that leaves open which code the function has.
    Unsure,
}

pub struct Package {
    pub function: Function,
    /// As the manifest gives it.
    pub code: Code,
    /// The entries that publish this function.
    pub keys: Vec<String>,
    /// What may go wrong, each as a sentence with no full stop.
    pub warnings: Vec<String>,
    /// `None` if the function had this code already.
    pub(crate) foresight: Option<Foresight>,
    /// Their own `CodeSha256`.
    wanted: Vec<String>,
    /// The caller's own credentials, in the function's Region.
    config: SdkConfig,
    before: DeployedCode,
    origin: Origin,
    downloaded: OnceCell<Zip>,
    /// Where its zip was put, if Lambda does not take it directly.
    stored: OnceCell<S3Object>,
    /// The hash that Lambda reported after the upload.
    landed: OnceCell<String>,
    stage: Cell<Stage>,
    progress: Progress,
}

impl Package {
    pub(crate) async fn prepare(
        aws: &Aws,
        named: &FunctionRef,
        code: &Code,
        entries: &[&FunctionEntry],
        sources: &Sources,
        latest_callers: &LatestCallers<'_>,
    ) -> Result<Self> {
        let home = &aws.backend().home;
        let place = aws.backend().locate(named, home)?;
        ensure!(
            place.account == home.account,
            "{named}: code is uploaded with your own credentials, so only in account {}. Use a backend in account {}",
            home.account,
            place.account
        );
        let function = aws.function(named, home).await?;
        let config = aws
            .config()
            .to_builder()
            .region(Region::new(place.region.clone()))
            .build();
        let before = settled(&function, None).await?;
        let refusal = || format!("{function}: cannot ship {code}");
        let origin = Origin::find(aws, &config, code, sources, &before)
            .await
            .with_context(refusal)?;
        let unchanged = before.failure.is_none() && origin.sha256.as_ref() == Some(&before.sha256);
        let about_code = |warning| format!("{function}: {code}: {warning}");
        let mut warnings: Vec<_> = origin.warnings.iter().map(about_code).collect();
        let mut foresight = None;
        if !unchanged {
            if let Some(reason) = why_through_s3(&origin, &before)
                && sources.bucket.is_none()
            {
                bail!(
                    "{}: {reason}. Pass --bucket NAME to go through S3",
                    refusal()
                );
            }
            let aliases = function.aliases().await?;
            let callers = latest_callers.check(&function, &place.region, &aliases, entries);
            if let Some(callers) = callers.await? {
                warnings.push(format!("{function}: {callers}"));
            }
            let sha256 = origin.sha256.as_deref().unwrap_or_default();
            foresight = Some(Foresight::new(&before, sha256, aliases));
        }
        let stage = if unchanged {
            Stage::Unchanged
        } else {
            Stage::Waiting
        };
        let package = Self {
            function,
            code: code.clone(),
            keys: entries.iter().map(|entry| entry.key.clone()).collect(),
            wanted: entries
                .iter()
                .filter_map(|entry| entry.settings.code_sha256.clone())
                .collect(),
            warnings,
            foresight,
            config,
            before,
            origin,
            downloaded: OnceCell::new(),
            stored: OnceCell::new(),
            landed: OnceCell::new(),
            stage: Cell::new(stage),
            progress: Progress::default(),
        };
        package.check_wanted()?;
        Ok(package)
    }

    pub fn stage(&self) -> Stage {
        self.stage.get()
    }

    /// As Lambda spells it. That of an image's tag is known only after the upload.
    pub fn sha256(&self) -> Option<&str> {
        self.landed
            .get()
            .or(self.origin.sha256.as_ref())
            .map(String::as_str)
    }

    /// Zero for an image.
    pub fn bytes(&self) -> u64 {
        self.origin.bytes
    }

    pub fn percent_sent(&self) -> u64 {
        self.progress.percent()
    }

    /// `None` for an image, and for code that is copied from a function.
    pub fn contents(&self) -> Option<&Contents> {
        self.origin.contents.as_deref()
    }

    /// Its source with an alias replaced by a version, and an object given its version.
    pub fn pinned_code(&self) -> &Code {
        &self.origin.pinned
    }

    pub(crate) async fn download(&self, spool: &Spool) -> Result<()> {
        let Content::Version(source, version) = &self.origin.content else {
            return Ok(());
        };
        let sha256 = self.sha256().unwrap_or_default();
        self.stage.set(Stage::Downloading);
        let copy = async {
            let (zip, contents) = copy_version(source, version, sha256, spool).await?;
            check_start(&contents, &self.before.launch)?;
            anyhow::Ok(zip)
        };
        match copy.await {
            Ok(zip) => {
                _ = self.downloaded.set(zip);
                self.stage.set(Stage::Waiting);
                Ok(())
            }
            Err(error) => {
                self.stage.set(Stage::Failed);
                Err(error.context(format!("{}: cannot copy {}", self.function, self.code)))
            }
        }
    }

    /// Puts its zip in the bucket, if Lambda does not take it directly.
    pub(crate) async fn store(&self, sources: &Sources, account: &str) -> Result<()> {
        let (Some(bucket), Some(zip)) = (&sources.bucket, self.zip()) else {
            return Ok(());
        };
        if why_through_s3(&self.origin, &self.before).is_none() {
            return Ok(());
        }
        self.stage.set(Stage::Storing);
        let stored = bucket.put(&self.config, account, zip, &sources.spool, &self.progress);
        match stored.await {
            Ok(object) => {
                _ = self.stored.set(object);
                self.stage.set(Stage::Waiting);
                Ok(())
            }
            Err(error) => {
                self.stage.set(Stage::Failed);
                Err(error.context(format!("{}: cannot put {} in S3", self.function, self.code)))
            }
        }
    }

    /// A zip is left out so that it travels only once: Lambda then objects, but only after IAM has agreed.
    pub(crate) async fn dry_run(&self) -> Result<()> {
        let unseen = Progress::default();
        let trial = self.request().dry_run().send(&unseen);
        let Err(error) = self.function.within_quota(trial).await else {
            return Ok(());
        };
        let was_complete = self.zip().is_none();
        if error.fault == Fault::Denied || (error.fault == Fault::Rejected && was_complete) {
            self.stage.set(Stage::Failed);
            return Err(self.refusal(&error));
        }
        Ok(())
    }

    /// `memory` has a permit for each byte of zip that may be held at once. No upload begins once it is closed.
    pub(crate) async fn upload(&self, spool: &Spool, memory: &Semaphore) -> Result<()> {
        let answer = {
            let bytes = self.zip().map_or(1, |zip| zip.bytes as u32);
            let Ok(_room) = memory.acquire_many(bytes).await else {
                return Ok(());
            };
            let request = match self.zip() {
                Some(zip) => self.request().with_zip(spool.read(zip)?),
                None => self.request(),
            };
            self.stage.set(Stage::Uploading);
            let sent = request.send(&self.progress);
            let answer = self.function.within_quota(sent).await;
            if answer.as_ref().is_err_and(is_final) {
                memory.close();
            }
            answer.map(|accepted| accepted.revision_id)
        };
        self.stage.set(Stage::Updating);
        if let Err(Setback { stage, error }) = self.confirm(answer).await {
            self.stage.set(stage);
            return Err(error);
        }
        self.stage.set(Stage::Done);
        self.check_wanted()
    }

    /// What the function has now decides, since an attempt whose answer was lost makes the next one fail.
    /// A good `answer` holds the function's new revision.
    async fn confirm(&self, answer: Result<Option<String>, AwsError>) -> Result<(), Setback> {
        let replaced = match &answer {
            Err(error) if is_final(error) => return Err(Setback::failed(self.refusal(error))),
            Ok(revision) if *revision != self.before.revision => self.before.revision.as_deref(),
            Ok(_) | Err(_) => None,
        };
        let now = match (settled(&self.function, replaced).await, &answer) {
            (Ok(now), _) => now,
            (Err(unread), Ok(_)) => return Err(Setback::unsure(unread)),
            (Err(_), Err(error)) => return Err(Setback::unsure(self.refusal(error))),
        };
        let is_ours = match &self.origin.content {
            Content::Image(uri) => {
                let was_taken = answer.is_ok() || now.sha256 != self.before.sha256;
                was_taken && now.image.as_ref() == Some(uri)
            }
            _ => self.sha256() == Some(&now.sha256),
        };
        if is_ours && now.failure.is_none() {
            _ = self.landed.set(now.sha256);
            return Ok(());
        }
        let function = &self.function;
        Err(match (answer, now.failure) {
            (Ok(_), Some(reason)) => Setback::failed(anyhow!(
                "{function}: Lambda could not use the code: {reason}"
            )),
            (Ok(_), None) => Setback::unsure(anyhow!(
                "{function}: it now has the code {}: someone else changed the function, or its source, during the upload",
                now.sha256
            )),
            (Err(error), _) if error.fault == Fault::Unknown => {
                Setback::unsure(self.refusal(&error))
            }
            (Err(error), _) => Setback::failed(self.refusal(&error)),
        })
    }

    fn check_wanted(&self) -> Result<()> {
        let Some(found) = self.sha256() else {
            return Ok(());
        };
        let Some(wanted) = self.wanted.iter().find(|wanted| !same_hash(wanted, found)) else {
            return Ok(());
        };
        bail!(
            "{}: {} has the hash {found}, but CodeSha256 asks for {wanted}. Ship that code, or plan again",
            self.function,
            self.code
        )
    }

    /// The zip that goes in the request itself.
    fn zip(&self) -> Option<&Zip> {
        if self.stored.get().is_some() {
            None
        } else if let Content::Zip(zip) = &self.origin.content {
            Some(zip)
        } else {
            self.downloaded.get()
        }
    }

    fn request(&self) -> Upload {
        let upload = Upload::new(
            &self.config,
            self.function.name(),
            &self.before,
            &self.origin.content,
        );
        match self.stored.get() {
            Some(object) => upload.with_object(object, &self.before),
            None => upload,
        }
    }

    fn refusal(&self, error: &AwsError) -> anyhow::Error {
        let cause = match error.fault {
            Fault::Stale | Fault::Conflict => {
                "someone else changed the function since it was checked".to_owned()
            }
            _ if error.message.starts_with("Signature expired") && self.zip().is_some() => {
                let advice = "Copy the zip to S3, and write Code: s3://BUCKET/KEY";
                format!(
                    "{error}. Either this clock is wrong, or the upload took over five minutes. {advice}"
                )
            }
            _ if error.lacks_permission() => {
                format!("{error}. The operator policy alone cannot change code")
            }
            _ => error.to_string(),
        };
        anyhow!("{}: cannot upload {}: {cause}", self.function, self.code)
    }
}

/// An upload that did not end well, and the stage that it leaves its package in.
struct Setback {
    stage: Stage,
    error: anyhow::Error,
}

impl Setback {
    fn failed(error: anyhow::Error) -> Self {
        let stage = Stage::Failed;
        Self { stage, error }
    }

    fn unsure(error: anyhow::Error) -> Self {
        let stage = Stage::Unsure;
        Self { stage, error }
    }
}

/// Why Lambda cannot be sent this code in a request. `None` if it can, or if the code is in AWS already.
fn why_through_s3(origin: &Origin, target: &DeployedCode) -> Option<&'static str> {
    if matches!(origin.content, Content::Object(_) | Content::Image(_)) {
        None
    } else if origin.bytes > ZIP_BYTES {
        Some("its zip is over the 50 MB that Lambda takes directly")
    } else if target.referenced.is_some() {
        Some("the function reads its code from S3, in the storage mode REFERENCE")
    } else {
        None
    }
}

/// Whether an earlier attempt would have been refused in the same way.
fn is_final(error: &AwsError) -> bool {
    matches!(
        error.fault,
        Fault::Denied | Fault::NotFound | Fault::Rejected
    )
}

/// Waits until no update is in progress. A read that still shows the revision `replaced` is out of date.
async fn settled(function: &Function, replaced: Option<&str>) -> Result<DeployedCode> {
    let limit = Instant::now() + UPDATE_LIMIT;
    loop {
        let code = function.code(None).await?;
        let is_stale = replaced.is_some() && code.revision.as_deref() == replaced;
        if !code.is_changing && !is_stale {
            return Ok(code);
        }
        ensure!(
            Instant::now() < limit,
            "{function}: it is still being updated after 10 minutes"
        );
        sleep(POLL).await;
    }
}
