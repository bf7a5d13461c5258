//! Creating and changing a function through the API, as the contract suite does. The engine never does.

use std::time::Duration;

use lambda_rules::Refusal;
use serde_json::{Value, json};

use super::Addressed;
use super::function::Function;

const UPDATE_TAKES: Duration = Duration::from_secs(1);

impl Function {
    /// A function for a CreateFunction request, which must still be deployed to it.
    pub(super) fn requested(request: &Value) -> Self {
        let mut function = Self {
            deployed_by_api: true,
            ..Self::default()
        };
        function.switches.managed_instances = request["CapacityProviderConfig"].is_object();
        function.switches.tenant_isolation = request["TenancyConfig"].is_object();
        function.switches.durable_timeout = request["DurableConfig"]["ExecutionTimeout"]
            .as_u64()
            .map(Duration::from_secs);
        function
    }

    /// Applies whichever of code, role and variables the call gives.
    pub(super) fn deploy(&mut self, to: &Addressed) -> Result<Value, Refusal> {
        let request = &to.call.input;
        if let Some(code) = request["Code"]["ZipFile"]
            .as_str()
            .or(to.call.text("ZipFile"))
        {
            self.latest.code = code.to_owned();
        }
        if let Some((_, role)) = to
            .call
            .text("Role")
            .and_then(|arn| arn.split_once(":role/"))
        {
            self.latest.role = role.to_owned();
        }
        if let Ok(variables) = serde_json::from_value(request["Environment"]["Variables"].clone()) {
            self.latest.variables = variables;
        }
        if request["LoggingConfig"].is_object() {
            self.latest.logging = request["LoggingConfig"].clone();
        }
        (self.latest_revision, self.updating_until) = (self.next_revision(), to.now + UPDATE_TAKES);
        self.updates += 1;
        self.describe(to)
    }

    pub(super) fn add_permission(&mut self, to: &Addressed) -> Result<Value, Refusal> {
        self.resolve(to)?;
        self.policies
            .insert(to.qualifier.unwrap_or("$LATEST").to_owned());
        Ok(json!({}))
    }
}
