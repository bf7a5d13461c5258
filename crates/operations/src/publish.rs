//! Publishing a version.

use aws_sdk_lambda::operation::publish_version::PublishVersionOutput;
use aws_sdk_lambda::types::FunctionConfiguration;
use model::Failure;
use platform::Fault;

use crate::version::POLL;
use crate::{Function, Result, Version};

#[derive(Clone, Copy, Debug, Default)]
pub struct Publish<'a> {
    /// Fail unless the deployed code has this hash.
    pub code_sha256: Option<&'a str>,
    pub description: Option<&'a str>,
    /// Find out whether this call makes the version. It costs a listing, as Lambda does not say.
    pub prove_new: bool,
}

pub struct Published {
    /// It may still be Pending.
    pub version: Version,
    /// True only if `prove_new` was set and no other publisher can have made the version.
    pub proven_new: bool,
}

impl Function {
    /// Publishes what is deployed, or returns the last version if nothing changed. Waits for as long as an update
    /// is in progress; the caller sets the limit.
    pub async fn publish(&self, request: Publish<'_>) -> Result<Published> {
        loop {
            match self.try_publish(request).await? {
                Ok(published) => return Ok(published),
                Err(_) => tokio::time::sleep(POLL).await,
            }
        }
    }

    /// As [`Self::publish`], but while the function is being changed it gives the reason why it cannot publish.
    pub async fn try_publish(&self, request: Publish<'_>) -> Result<Result<Published, String>> {
        let deployed = self.describe(None).await?;
        if deployed.is_changing() {
            return Ok(Err("it is being updated".to_owned()));
        }
        self.check_deployed(&deployed, request.code_sha256)?;
        let mut newest_before = None;
        if request.prove_new {
            newest_before = self.versions().await?.last().and_then(Version::number);
        }
        // The revision changes on every update and every publish, so the checks above still hold if it matches.
        let mut call = self
            .client
            .publish_version()
            .function_name(&self.name)
            .set_revision_id(deployed.0.revision_id.clone())
            .set_description(request.description.map(str::to_owned));
        if request.code_sha256.is_some() {
            // As Lambda spells it, which for an image is hex.
            call = call.code_sha256(deployed.code_sha256());
        }
        let send = || call.clone().send();
        let output = match self
            .call("lambda:PublishVersion", "publish a version", send)
            .await
        {
            Ok(output) => output,
            Err(error) if matches!(error.fault(), Some(Fault::Conflict | Fault::Stale)) => {
                let message = Failure::from(error).message;
                return Ok(Err(format!("it is busy ({message})")));
            }
            Err(error) => return Err(error),
        };
        let version = version_of(output, deployed);
        let proven_new = request.prove_new && version.number() > newest_before;
        Ok(Ok(Published {
            version,
            proven_new,
        }))
    }

    /// Fails unless `deployed`, which is not changing, is fit to publish.
    pub fn check_deployed(&self, deployed: &Version, code_sha256: Option<&str>) -> Result<()> {
        if let Some(reason) = deployed.update_failure() {
            return Err(self.error(format!(
                "cannot publish a version: its last update failed: {reason}. Fix the function and deploy it again"
            )));
        }
        self.is_ready(deployed)?;
        self.check_code(deployed, code_sha256)
    }
}

/// The SDK gives the same fields another type here. A version is `deployed`, but for those set below.
fn version_of(output: PublishVersionOutput, deployed: Version) -> Version {
    let mut version: Box<FunctionConfiguration> = deployed.0;
    version.version = output.version;
    version.code_sha256 = output.code_sha256;
    version.description = output.description;
    version.last_modified = output.last_modified;
    version.state = output.state;
    version.state_reason = output.state_reason;
    Version(version)
}
