//! One function's new code, and how far it has come.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use aws_types::SdkConfig;
use aws_types::region::Region;
use manifest::Code;
use model::{FunctionEntry, FunctionRef};
use operations::{Aws, DeployedCode, Function, same_hash};
use platform::{AwsError, Fault};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::download::copy_version;
use crate::package::{Content, Package};
use crate::progress::Progress;
use crate::spool::{Spool, Zip};
use crate::upload::Upload;
use crate::{Sources, ZIP_BYTES, too_large};

/// A large image, or a function that joins a VPC, takes minutes.
const UPDATE_LIMIT: Duration = Duration::from_secs(10 * 60);
const POLL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The function had this code already.
    Unchanged,
    Waiting,
    Downloading,
    Uploading,
    /// Lambda has the code, and is putting it in place.
    Updating,
    Done,
    /// The function does not have the new code.
    Failed,
    /// The upload failed in a way that leaves open which code the function has.
    Unsure,
}

pub struct Parcel {
    pub function: Function,
    /// As the manifest gives it.
    pub code: Code,
    /// The entries that publish this function.
    pub keys: Vec<String>,
    /// Their own `CodeSha256`.
    wanted: Vec<String>,
    /// The caller's own credentials, in the function's Region.
    config: SdkConfig,
    before: DeployedCode,
    package: Package,
    downloaded: OnceCell<Zip>,
    /// The hash that Lambda reported after the upload.
    landed: OnceCell<String>,
    stage: Cell<Stage>,
    progress: Progress,
}

impl Parcel {
    pub(crate) async fn prepare(
        aws: &Aws,
        named: &FunctionRef,
        code: &Code,
        entries: &[&FunctionEntry],
        sources: &Sources,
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
            .region(Region::new(place.region))
            .build();
        let before = settled(&function, None).await?;
        let refusal = || format!("{function}: cannot ship {code}");
        let package = Package::find(aws, &config, code, sources, &before)
            .await
            .with_context(refusal)?;
        let unchanged = before.failure.is_none() && package.sha256.as_ref() == Some(&before.sha256);
        if !unchanged
            && matches!(package.content, Content::Version(..))
            && package.bytes > ZIP_BYTES
        {
            return Err(too_large().context(refusal()));
        }
        let parcel = Self {
            function,
            code: code.clone(),
            keys: entries.iter().map(|entry| entry.key.clone()).collect(),
            wanted: entries
                .iter()
                .filter_map(|entry| entry.settings.code_sha256.clone())
                .collect(),
            config,
            before,
            package,
            downloaded: OnceCell::new(),
            landed: OnceCell::new(),
            stage: Cell::new(if unchanged {
                Stage::Unchanged
            } else {
                Stage::Waiting
            }),
            progress: Progress::default(),
        };
        parcel.check_wanted().map(|()| parcel)
    }

    pub fn stage(&self) -> Stage {
        self.stage.get()
    }

    /// As Lambda spells it. That of an image's tag is known only after the upload.
    pub fn sha256(&self) -> Option<&str> {
        self.landed
            .get()
            .or(self.package.sha256.as_ref())
            .map(String::as_str)
    }

    /// Zero for an image.
    pub fn bytes(&self) -> u64 {
        self.package.bytes
    }

    pub fn percent_sent(&self) -> u64 {
        self.progress.percent()
    }

    /// Its source with an alias replaced by a version, and an object given its version.
    pub fn pinned_code(&self) -> &Code {
        &self.package.pinned
    }

    pub(crate) async fn download(&self, spool: &Spool) -> Result<()> {
        let (Content::Version(source, version), Some(sha256)) =
            (&self.package.content, self.sha256())
        else {
            return Ok(());
        };
        self.stage.set(Stage::Downloading);
        let copied = copy_version(source, version, sha256, spool).await;
        self.stage.set(if copied.is_ok() {
            Stage::Waiting
        } else {
            Stage::Failed
        });
        _ = self
            .downloaded
            .set(copied.with_context(|| format!("{}: cannot copy {}", self.function, self.code))?);
        Ok(())
    }

    /// A dry run. A zip is left out so that it travels only once: Lambda then objects, but only after IAM has agreed.
    pub(crate) async fn rehearse(&self) -> Result<()> {
        match self.request().dry_run().send(&Progress::default()).await {
            Err(error)
                if error.fault == Fault::Denied
                    || (error.fault == Fault::Rejected && self.zip().is_none()) =>
            {
                self.stage.set(Stage::Failed);
                Err(self.refusal(&error))
            }
            _ => Ok(()),
        }
    }

    /// `memory` has a permit for each byte of zip that may be held at once. No upload begins once it is closed.
    pub(crate) async fn upload(&self, spool: &Spool, memory: &Semaphore) -> Result<()> {
        let answer = {
            let Ok(_room) = memory
                .acquire_many(self.zip().map_or(1, |zip| zip.bytes as u32))
                .await
            else {
                return Ok(());
            };
            let request = match self.zip() {
                Some(zip) => self.request().with_zip(spool.read(zip)?),
                None => self.request(),
            };
            self.stage.set(Stage::Uploading);
            let answer = request.send(&self.progress).await;
            if answer.as_ref().is_err_and(is_final) {
                memory.close();
            }
            answer.map(|accepted| accepted.revision_id)
        };
        self.stage.set(Stage::Updating);
        let (stage, outcome) = self.judge(answer).await;
        self.stage.set(stage);
        outcome.and_then(|()| self.check_wanted())
    }

    /// What the function has now decides, since an attempt whose answer was lost makes the next one fail.
    async fn judge(&self, answer: Result<Option<String>, AwsError>) -> (Stage, Result<()>) {
        if let Some(error) = answer.as_ref().err().filter(|error| is_final(error)) {
            return (Stage::Failed, Err(self.refusal(error)));
        }
        let replaced = answer
            .as_ref()
            .is_ok_and(|revision| *revision != self.before.revision);
        let now = match settled(
            &self.function,
            self.before.revision.as_deref().filter(|_| replaced),
        )
        .await
        {
            Ok(now) => now,
            Err(unread) => {
                return (
                    Stage::Unsure,
                    Err(answer.map_or_else(|error| self.refusal(&error), |_| unread)),
                );
            }
        };
        let is_ours = match &self.package.content {
            Content::Image(uri) => {
                now.image.as_ref() == Some(uri)
                    && (answer.is_ok() || now.sha256 != self.before.sha256)
            }
            _ => self.sha256() == Some(&now.sha256),
        };
        let function = &self.function;
        match (answer, now.failure) {
            (_, None) if is_ours => {
                _ = self.landed.set(now.sha256);
                (Stage::Done, Ok(()))
            }
            (Ok(_), Some(reason)) => (
                Stage::Failed,
                Err(anyhow!(
                    "{function}: Lambda could not use the code: {reason}"
                )),
            ),
            (Ok(_), None) => {
                let cause = "someone else changed the function, or its source, during the upload";
                (
                    Stage::Unsure,
                    Err(anyhow!(
                        "{function}: it now has the code {}: {cause}",
                        now.sha256
                    )),
                )
            }
            (Err(error), _) if error.fault == Fault::Unknown => {
                (Stage::Unsure, Err(self.refusal(&error)))
            }
            (Err(error), _) => (Stage::Failed, Err(self.refusal(&error))),
        }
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

    fn zip(&self) -> Option<&Zip> {
        if let Content::Zip(zip) = &self.package.content {
            Some(zip)
        } else {
            self.downloaded.get()
        }
    }

    fn request(&self) -> Upload {
        Upload::new(
            &self.config,
            self.function.name(),
            &self.before,
            &self.package.content,
        )
    }

    fn refusal(&self, error: &AwsError) -> anyhow::Error {
        let cause = match error.fault {
            Fault::Stale | Fault::Conflict => {
                "someone else changed the function since it was checked".to_owned()
            }
            _ if error.lacks_permission() => {
                format!("{error}. The operator policy alone cannot change code")
            }
            _ => error.to_string(),
        };
        anyhow!("{}: cannot upload {}: {cause}", self.function, self.code)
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
        if !code.is_changing && (replaced.is_none() || code.revision.as_deref() != replaced) {
            return Ok(code);
        }
        ensure!(
            Instant::now() < limit,
            "{function}: it is still being updated after 10 minutes"
        );
        sleep(POLL).await;
    }
}
