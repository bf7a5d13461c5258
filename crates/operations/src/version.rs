//! Reading a function's versions.

use std::time::Duration;

use aws_sdk_lambda::types::{FunctionConfiguration, LastUpdateStatus, State};

use crate::{Function, Result, same_hash};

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

    /// Whether the two have the same code and configuration. The description cannot be compared: a version's
    /// own replaces the function's. Variables that are hidden count as different, unless Lambda's hashes agree.
    pub fn same_as(&self, other: &Self) -> bool {
        let (a, b) = (&*self.0, &*other.0);
        let variables = |c: &FunctionConfiguration| {
            c.environment()
                .and_then(|e| e.variables.clone())
                .unwrap_or_default()
        };
        let same_variables = match self.hides_environment() || other.hides_environment() {
            true => a.config_sha256.is_some() && a.config_sha256 == b.config_sha256,
            false => variables(a) == variables(b),
        };
        let network = |c: &FunctionConfiguration| {
            let ipv6 = c
                .vpc_config()
                .and_then(|vpc| vpc.ipv6_allowed_for_dual_stack)
                .unwrap_or_default();
            let ids = c
                .vpc_config()
                .map(|vpc| (vpc.subnet_ids().to_vec(), vpc.security_group_ids().to_vec()));
            (ids.unwrap_or_default(), ipv6)
        };
        (&a.code_sha256, &a.runtime, &a.handler, &a.role)
            == (&b.code_sha256, &b.runtime, &b.handler, &b.role)
            && (a.memory_size, a.timeout, &a.ephemeral_storage)
                == (b.memory_size, b.timeout, &b.ephemeral_storage)
            && (a.layers(), a.architectures(), a.file_system_configs())
                == (b.layers(), b.architectures(), b.file_system_configs())
            && (&a.tracing_config, &a.logging_config, &a.kms_key_arn)
                == (&b.tracing_config, &b.logging_config, &b.kms_key_arn)
            && (&a.image_config_response, &a.durable_config)
                == (&b.image_config_response, &b.durable_config)
            && a.snap_start().map(|s| s.apply_on()) == b.snap_start().map(|s| s.apply_on())
            && self.dead_letter_queue() == other.dead_letter_queue()
            && a.capacity_provider_config == b.capacity_provider_config
            && same_variables
            && network(a) == network(b)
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
        let doing = qualifier.map_or("read the function".to_owned(), |qualifier| {
            format!("read version {qualifier}")
        });
        let request = self
            .client
            .get_function()
            .function_name(&self.name)
            .set_qualifier(qualifier.map(str::to_owned));
        let found = self
            .call("lambda:GetFunction", &doing, || request.clone().send())
            .await?;
        let configuration = found
            .configuration
            .ok_or_else(|| self.error("Lambda gave no configuration"))?;
        let version = Version(Box::new(configuration));
        Ok(match (&self.upload, qualifier) {
            (Some(sha256), None) => version.after_upload(sha256),
            _ => version,
        })
    }

    /// Every numbered version, oldest first.
    pub async fn versions(&self) -> Result<Vec<Version>> {
        let (mut versions, mut marker) = (Vec::new(), None);
        loop {
            let request = self
                .client
                .list_versions_by_function()
                .function_name(&self.name)
                .set_marker(marker);
            let page = self
                .call("lambda:ListVersionsByFunction", "list its versions", || {
                    request.clone().send()
                })
                .await?;
            let listed = page
                .versions
                .into_iter()
                .flatten()
                .map(|listed| Version(Box::new(listed)));
            versions.extend(listed.filter(|version| version.number().is_some()));
            marker = page.next_marker;
            if marker.is_none() {
                versions.sort_by_key(Version::number);
                return Ok(versions);
            }
        }
    }

    /// Fails if calls to a published version would fail now, as they do while an idle one is revived.
    pub fn check_awake(&self, version: &Version) -> Result<()> {
        match &version.0.state {
            Some(
                state @ (State::Inactive
                | State::Deactivating
                | State::Deactivated
                | State::Deleting),
            ) if version.number().is_some() => {
                let remedy = match state {
                    State::Inactive => "Invoke it once to revive it, or publish a new version",
                    State::Deleting => "Publish a new version",
                    _ => {
                        "Give it environments with PutFunctionScalingConfig, or publish a new version"
                    }
                };
                Err(self.error(format!(
                    "version {} is {state}, so calls to it would fail. {remedy}",
                    version.id()
                )))
            }
            _ => Ok(()),
        }
    }

    /// Whether `version` has finished starting; an error if it never will.
    pub fn is_ready(&self, version: &Version) -> Result<bool> {
        match version.0.state {
            Some(State::Failed) => Err(self.error(format!(
                "version {} failed to start: {}. Fix the function and deploy it again",
                version.id(),
                version
                    .0
                    .state_reason()
                    .unwrap_or("Lambda gave no reason")
                    .trim_end_matches('.'),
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

    /// Fails unless `version` has the expected code, if any is expected.
    pub fn check_code(&self, version: &Version, expected: Option<&str>) -> Result<()> {
        match expected {
            Some(expected) if !same_hash(expected, version.code_sha256()) => Err(self.error(format!("version {} has the code {}, but CodeSha256 asks for {expected}. Deploy that code first, or correct CodeSha256",
                version.id(),
                version.code_sha256(),
            ))),
            _ => Ok(()),
        }
    }
}
