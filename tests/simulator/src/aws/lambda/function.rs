//! One function: its state, the knobs that tests turn, and running it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use lambda_rules::aliases::StaleReads;
use lambda_rules::{Refusal, Routing, Scaling, Switches, invoke, refuse};
use serde_json::{Value, json};

use super::Addressed;
use super::aliases::Alias;
use super::provisioned::Provisioned;
use super::versions::Version;
use crate::aws::wire::Answer;

pub struct Function {
    /// `$LATEST`.
    pub latest: Settings,
    /// An update is in progress until then.
    pub updating_until: Duration,
    /// How long a new version stays Pending, and whether it then fails.
    pub pending_for: Duration,
    pub versions_fail: bool,
    /// Versions that have been idle for weeks.
    pub inactive: BTreeSet<String>,
    /// How long provisioned concurrency takes to allocate, and whether it then fails.
    pub warm_up: Duration,
    pub warm_up_fails: bool,
    /// The qualifiers that have a resource policy, and those that an event source mapping names.
    pub policies: BTreeSet<String>,
    pub mappings: BTreeSet<String>,
    pub mappings_are_disabled: bool,
    /// What an invocation gives, or the message of its error.
    pub result: Result<Value, String>,
    /// The versions that give something else.
    pub results: BTreeMap<String, Result<Value, String>>,
    pub run_time: Duration,
    /// The knobs that the testbed's functions have too.
    pub switches: Switches,
    pub(super) scaling: Scaling,
    pub(super) stale: StaleReads,
    /// Whether CreateFunction made it. Only then may a call delete all of it.
    pub(super) deployed_by_api: bool,
    pub(super) latest_revision: u64,
    /// How often `$LATEST` has been updated, even to what it was.
    pub(super) updates: u64,
    pub(super) versions: BTreeMap<u64, Version>,
    pub(super) aliases: BTreeMap<String, Alias>,
    pub(super) provisioned: BTreeMap<String, Provisioned>,
    pub(super) last_number: u64,
    /// The source of every RevisionId.
    pub(super) changes: u64,
}

/// What a version freezes.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub code: String,
    pub role: String,
    pub dead_letter_queue: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// Its `LoggingConfig`, as the API gives it, or null.
    pub logging: Value,
}

impl Default for Function {
    fn default() -> Self {
        Self {
            latest: Settings {
                code: "first".into(),
                role: "role".into(),
                dead_letter_queue: None,
                variables: BTreeMap::new(),
                logging: Value::Null,
            },
            updating_until: Duration::ZERO,
            pending_for: Duration::ZERO,
            versions_fail: false,
            inactive: BTreeSet::new(),
            warm_up: Duration::ZERO,
            warm_up_fails: false,
            policies: BTreeSet::new(),
            mappings: BTreeSet::new(),
            mappings_are_disabled: false,
            result: Ok(json!({"statusCode": 200})),
            results: BTreeMap::new(),
            run_time: Duration::ZERO,
            switches: Switches::default(),
            scaling: Scaling::default(),
            stale: StaleReads::default(),
            deployed_by_api: false,
            latest_revision: 0,
            updates: 0,
            versions: BTreeMap::new(),
            aliases: BTreeMap::new(),
            provisioned: BTreeMap::new(),
            last_number: 0,
            changes: 0,
        }
    }
}

impl Function {
    /// Versions 1 to `count`, the alias `live` on the last, and newer code that is not yet published.
    pub fn with_versions(count: u64) -> Self {
        let mut function = Self::default();
        for _ in 0..count {
            function.freeze("", Duration::ZERO);
            function.change_code();
        }
        if count > 0 {
            function.point("live", Routing::to(count));
        }
        function
    }

    pub fn change_code(&mut self) {
        self.latest_revision = self.next_revision();
        self.latest.code = format!("code {}", self.latest_revision);
    }

    /// As UpdateFunctionCode does, whether or not the code is new.
    pub fn upload(&mut self, code: &str) {
        self.latest_revision = self.next_revision();
        self.latest.code = code.to_owned();
        self.updates += 1;
    }

    /// Sets the least and the most environments of a version on Managed Instances, at once. Two zeros deactivate it.
    pub fn scale(&mut self, version: u64, least: u64, most: u64) {
        let limits = json!({"MinExecutionEnvironments": least, "MaxExecutionEnvironments": most});
        self.scaling
            .set(&version.to_string(), limits, Duration::ZERO, Duration::ZERO);
    }

    /// The least and the most environments that are applied to a version at the time `now`.
    pub fn scaling(&self, version: u64, now: Duration) -> [Option<u64>; 2] {
        let applied = self.scaling.applied(&version.to_string(), now);
        ["MinExecutionEnvironments", "MaxExecutionEnvironments"]
            .map(|limit| applied[limit].as_u64())
    }

    /// The group that a version has chosen in place of the function's own.
    pub(in crate::aws) fn log_group(&self, version: &str) -> Option<String> {
        let group = self.settings(version)?.logging["LogGroup"].as_str();
        group.map(str::to_owned)
    }

    pub(super) fn next_revision(&mut self) -> u64 {
        self.changes += 1;
        self.changes
    }

    /// The version that a qualifier stands for: an alias's primary one.
    pub(super) fn resolve(&self, to: &Addressed) -> Result<String, Refusal> {
        let qualifier = to.qualifier.unwrap_or("$LATEST");
        let version = self
            .aliases
            .get(qualifier)
            .map_or(qualifier, |alias| &alias.routing.version);
        if self.settings(version).is_some() {
            Ok(version.to_owned())
        } else {
            to.not_found("Function")
        }
    }

    pub(super) fn invoke(&mut self, to: &Addressed) -> Result<(Answer, String), Refusal> {
        let (version, configuration) = (self.resolve(to)?, self.describe(to)?);
        let [invocation_type, log_type, tenant_id] =
            ["InvocationType", "LogType", "TenantId"].map(|it| to.call.text(it));
        let request = invoke::Request {
            qualifier: to.qualifier,
            invocation_type,
            log_type,
            tenant_id,
        };
        self.revive(&version, to.now);
        invoke::check(&request, &configuration, &mut self.switches)?;
        let result = self.results.get(&version).unwrap_or(&self.result);
        let (status, failed, payload, run_time) = match (invocation_type, result) {
            (Some("Event"), _) => (202, false, String::new(), Duration::ZERO),
            (Some("DryRun"), _) => (204, false, String::new(), Duration::ZERO),
            (_, Ok(result)) => (200, false, result.to_string(), self.run_time),
            (_, Err(message)) => (
                200,
                true,
                json!({"errorMessage": message}).to_string(),
                self.run_time,
            ),
        };
        Ok((
            Answer::Invoked {
                status,
                version: version.clone(),
                failed,
                payload,
                run_time,
            },
            version,
        ))
    }

    pub(super) fn policy(&self, to: &Addressed) -> Result<Value, Refusal> {
        if !self.policies.contains(to.qualifier.unwrap_or("$LATEST")) {
            return refuse(
                404,
                "ResourceNotFoundException",
                "The resource you requested does not exist.",
            );
        }
        let statement = json!({"Effect": "Allow", "Principal": {"Service": "s3.amazonaws.com"}});
        Ok(json!({"Policy": json!({"Statement": [statement]}).to_string()}))
    }

    /// Only those on exactly the qualifier asked for: AWS does not promise more.
    pub(super) fn list_mappings(&self, to: &Addressed) -> Value {
        let found = self.mappings.get(to.qualifier.unwrap_or("$LATEST"));
        let state = if self.mappings_are_disabled {
            "Disabled"
        } else {
            "Enabled"
        };
        let found = found.map(|qualifier| json!({"UUID": "mapping", "State": state, "FunctionArn": format!("{}:{qualifier}", to.arn)}));
        to.page("EventSourceMappings", found.into_iter().collect())
    }
}
