//! Reading a function's versions.

use std::time::Duration;

use aws_sdk_lambda::types::{FunctionCodeLocation, FunctionConfiguration, LastUpdateStatus, State};

use crate::error::reason;
use crate::{Function, Result};

pub(crate) const POLL: Duration = Duration::from_secs(1);

/// A version, or `$LATEST`. It has no `Debug`, as it holds the function's environment variables.
#[derive(Clone)]
pub struct Version(pub(crate) Box<FunctionConfiguration>);

impl Version {
    /// A number, `$LATEST` or `$LATEST.PUBLISHED`.
    pub fn id(&self) -> &str {
        self.0.version().unwrap_or_default()
    }

    pub fn number(&self) -> Option<u64> {
        self.id().parse().ok()
    }

    /// The version that publishing this would give, were it to get `number`.
    pub fn numbered(mut self, number: u64) -> Self {
        self.0.version = Some(number.to_string());
        self
    }

    pub fn code_sha256(&self) -> &str {
        self.0.code_sha256().unwrap_or_default()
    }

    pub fn description(&self) -> &str {
        self.0.description().unwrap_or_default()
    }

    pub fn runtime(&self) -> Option<&str> {
        self.0.runtime().map(|runtime| runtime.as_str())
    }

    pub fn is_image(&self) -> bool {
        self.0.package_type() == Some(&aws_sdk_lambda::types::PackageType::Image)
    }

    pub fn is_durable(&self) -> bool {
        self.0.durable_config.is_some()
    }

    pub fn has_snap_start(&self) -> bool {
        let applies_to = self.0.snap_start().and_then(|start| start.apply_on());
        applies_to.is_some_and(|versions| versions.as_str() != "None")
    }

    pub fn is_on_managed_instances(&self) -> bool {
        self.0.capacity_provider_config.is_some()
    }

    pub fn last_modified(&self) -> &str {
        self.0.last_modified().unwrap_or_default()
    }

    /// Whether it is still being created or updated.
    pub fn is_changing(&self) -> bool {
        self.0.state == Some(State::Pending)
            || self.0.last_update_status == Some(LastUpdateStatus::InProgress)
    }

    /// Whether Lambda withheld its variables, as it does from a caller that may not use the function's KMS key.
    pub fn hides_environment(&self) -> bool {
        self.0
            .environment()
            .is_some_and(|environment| environment.error.is_some())
    }

    /// What, if anything, stops Lambda from splitting an alias's traffic between the two.
    pub fn split_obstacle(&self, other: &Self) -> Option<&'static str> {
        if self.number().is_none() || other.number().is_none() {
            Some("both must be published versions")
        } else if self.0.role != other.0.role {
            Some("their execution roles differ")
        } else if self.dead_letter_queue() != other.dead_letter_queue() {
            Some("their dead-letter queues differ")
        } else {
            None
        }
    }

    fn dead_letter_queue(&self) -> &str {
        self.0
            .dead_letter_config()
            .and_then(|queue| queue.target_arn())
            .unwrap_or_default()
    }
}

impl Function {
    /// Reads a version, an alias's main version, or with no qualifier the function as deployed.
    pub async fn describe(&self, qualifier: Option<&str>) -> Result<Version> {
        if qualifier.is_none()
            && let Some(foresight) = &self.foresight
        {
            return Ok(foresight.latest.clone());
        }
        let (version, _) = self.get_function(qualifier).await?;
        Ok(version)
    }

    pub(crate) async fn get_function(
        &self,
        qualifier: Option<&str>,
    ) -> Result<(Version, Option<FunctionCodeLocation>)> {
        let doing = match qualifier {
            Some(qualifier) => format!("read version {qualifier}"),
            None => "read the function".to_owned(),
        };
        let request = self
            .client
            .get_function()
            .function_name(&self.name)
            .set_qualifier(qualifier.map(str::to_owned));
        let send = || request.clone().send();
        let found = self.call("lambda:GetFunction", doing, send).await?;
        let Some(configuration) = found.configuration else {
            return Err(self.error("Lambda gave no configuration"));
        };
        Ok((Version(Box::new(configuration)), found.code))
    }

    /// Every numbered version, oldest first.
    pub async fn versions(&self) -> Result<Vec<Version>> {
        let request = self
            .client
            .list_versions_by_function()
            .function_name(&self.name);
        let send = |marker| request.clone().set_marker(marker).send();
        let action = "lambda:ListVersionsByFunction";
        let pages = self.list(action, "list its versions", send).await?;
        let mut versions: Vec<_> = pages
            .into_iter()
            .flat_map(|page| page.versions.unwrap_or_default())
            .map(|listed| Version(Box::new(listed)))
            .filter(|version| version.number().is_some())
            .collect();
        versions.sort_by_key(Version::number);
        Ok(versions)
    }

    /// Fails if calls to a published version would fail now, as they do while an idle one is revived.
    pub fn check_awake(&self, version: &Version) -> Result<()> {
        let Some(number) = version.number() else {
            return Ok(());
        };
        let Some(state) = version.0.state() else {
            return Ok(());
        };
        let remedy = match state {
            State::Inactive => "Invoke it once to revive it, or publish a new version",
            State::Deleting => "Publish a new version",
            State::Deactivating | State::Deactivated => {
                "Give it environments with PutFunctionScalingConfig, or publish a new version"
            }
            _ => return Ok(()),
        };
        Err(self.error(format!(
            "version {number} is {state}, so calls to it would fail. {remedy}"
        )))
    }

    /// Whether `version` has finished starting; an error if it never will.
    pub fn is_ready(&self, version: &Version) -> Result<bool> {
        match version.0.state {
            Some(State::Failed) => Err(self.error(format!(
                "version {} failed to start: {}. Fix the function and deploy it again",
                version.id(),
                reason(version.0.state_reason()),
            ))),
            Some(State::Pending) => Ok(false),
            _ => Ok(true),
        }
    }

    /// Waits for as long as `version` is Pending; the caller sets the limit.
    pub async fn wait_until_active(&self, mut version: Version) -> Result<Version> {
        while !self.is_ready(&version)? {
            tokio::time::sleep(POLL).await;
            version = self.describe(Some(version.id())).await?;
        }
        Ok(version)
    }
}
