//! The scaling of a function on Managed Instances. Each version has its own, and starts with the default.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::refusal::malformed;
use crate::{Refusal, Switches, invalid};

const LIMITS: [&str; 2] = ["MinExecutionEnvironments", "MaxExecutionEnvironments"];

/// By version.
#[derive(Default)]
pub struct Scaling(HashMap<String, Change>);

struct Change {
    before: Value,
    requested: Value,
    applied_at: Duration,
}

impl Scaling {
    pub fn set(&mut self, version: &str, requested: Value, now: Duration, takes: Duration) {
        let change = Change {
            before: self.applied(version, now),
            requested,
            applied_at: now + takes,
        };
        self.0.insert(version.to_owned(), change);
    }

    pub fn applied(&self, version: &str, now: Duration) -> Value {
        match self.0.get(version) {
            Some(change) if now < change.applied_at => change.before.clone(),
            Some(change) => change.requested.clone(),
            None => json!({LIMITS[0]: 3}),
        }
    }

    /// A version that may have no environment is Deactivated.
    pub fn show(&self, configuration: &mut Value, now: Duration) {
        let applied = self.applied(configuration["Version"].as_str().unwrap_or_default(), now);
        if LIMITS.iter().all(|limit| applied[limit] == 0) {
            configuration["State"] = "Deactivated".into();
        }
    }

    /// Answers GetFunctionScalingConfig for the version that has this configuration.
    pub fn get(
        &self,
        qualifier: Option<&str>,
        configuration: &Value,
        now: Duration,
    ) -> Result<Value, Refusal> {
        let version = scalable(qualifier, configuration)?;
        Ok(json!({
            "FunctionArn": configuration["FunctionArn"],
            "AppliedFunctionScalingConfig": self.applied(version, now),
            "RequestedFunctionScalingConfig": self.0.get(version).map(|change| &change.requested),
        }))
    }

    /// Answers PutFunctionScalingConfig.
    pub fn put(
        &mut self,
        qualifier: Option<&str>,
        configuration: &Value,
        request: &Value,
        now: Duration,
        switches: &Switches,
    ) -> Result<Value, Refusal> {
        let (version, requested) = (
            scalable(qualifier, configuration)?,
            &request["FunctionScalingConfig"],
        );
        if matches!(LIMITS.map(|limit| requested[limit].as_u64()), [Some(least), Some(most)] if least > most)
        {
            return invalid(
                "MinExecutionEnvironments cannot be greater than MaxExecutionEnvironments",
            );
        }
        self.set(version, requested.clone(), now, switches.scaling_takes);
        Ok(json!({"FunctionState": configuration["State"]}))
    }
}

fn scalable<'a>(qualifier: Option<&'a str>, configuration: &Value) -> Result<&'a str, Refusal> {
    match qualifier.filter(|qualifier| qualifier.parse::<u64>().is_ok()) {
        None => malformed("qualifier"),
        Some(version) if configuration["CapacityProviderConfig"].is_object() => Ok(version),
        Some(_) => invalid("Only a function with a capacity provider has a scaling configuration"),
    }
}
