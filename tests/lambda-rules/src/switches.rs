//! What a test can change about one function.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// The default is an ordinary function, and the likelier reading wherever AWS's answer is unknown.
#[derive(Clone, Debug, Default)]
pub struct Switches {
    /// UpdateAlias's reply already shows the weight that Lambda adds during a warm-up. Otherwise only reads do.
    pub warm_up_weight_in_reply: bool,
    /// With provisioned concurrency a weighted step warms up too, and reads show a weight half way there meanwhile.
    /// During the last step the old version then keeps the share that it had, in place of everything.
    pub interim_weights: bool,
    /// After each write to an alias, this many GetAlias calls still give what was there before.
    pub stale_reads: u32,
    /// Weights are rounded to this many decimal places.
    pub weight_decimals: Option<i32>,
    /// An alias cannot be pointed at an Inactive version.
    pub inactive_refuses_alias: bool,
    /// Configurations have a `ConfigSha256`.
    pub config_sha256: bool,

    /// Every CreateAlias and UpdateAlias gets a 409 with this message.
    pub alias_conflict: Option<String>,
    /// Every PublishVersion gets a 409 with this message.
    pub publish_conflict: Option<String>,
    /// The next invocations fail with these error codes, one each, before the function starts.
    pub start_errors: VecDeque<&'static str>,

    /// It runs on Managed Instances: each version has its own scaling, and there is no log tail.
    pub managed_instances: bool,
    /// How long a new scaling configuration takes to be applied.
    pub scaling_takes: Duration,
    /// Each invocation must name a tenant.
    pub tenant_isolation: bool,
    /// Its variables are encrypted with a key that the caller may not use.
    pub environment_hidden: bool,
    /// It is a durable function, with this `ExecutionTimeout`.
    pub durable_timeout: Option<Duration>,
    /// The versions that have an unfinished durable execution.
    pub running_executions: BTreeSet<String>,
    /// The versions that have a paused one.
    pub paused_executions: BTreeSet<String>,
}

impl Switches {
    /// Lays the switches over one of the function's configurations.
    pub fn show(&self, configuration: &mut Value) {
        if self.config_sha256 {
            let settings = [
                "Environment",
                "Role",
                "DeadLetterConfig",
                "Handler",
                "MemorySize",
                "Timeout",
            ];
            let settings = json!(settings.map(|name| &configuration[name])).to_string();
            configuration["ConfigSha256"] = BASE64_STANDARD.encode(Sha256::digest(settings)).into();
        }
        if self.environment_hidden {
            let error = json!({"ErrorCode": "AccessDeniedException", "Message": "The caller may not use kms:Decrypt"});
            configuration["Environment"] = json!({"Error": error});
        }
        if self.managed_instances {
            let function = configuration["FunctionArn"].as_str().unwrap_or_default();
            let arn = format!(
                "{}capacity-provider:shared",
                function.split("function:").next().unwrap_or_default()
            );
            configuration["CapacityProviderConfig"] = json!({"LambdaManagedInstancesCapacityProviderConfig": {"CapacityProviderArn": arn}});
        }
        if self.tenant_isolation {
            configuration["TenancyConfig"] = json!({"TenantIsolationMode": "PER_TENANT"});
        }
        if let Some(timeout) = self.durable_timeout {
            configuration["DurableConfig"] = json!({"ExecutionTimeout": timeout.as_secs()});
        }
    }
}
