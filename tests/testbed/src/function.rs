//! Python functions for the backend to work on.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use aws_sdk_lambda::operation::get_function_configuration::GetFunctionConfigurationOutput;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::{AliasRoutingConfiguration, Environment, FunctionCode, InvocationType};
use aws_sdk_lambda::types::{LastUpdateStatus, Runtime, State};
use aws_types::app_name::AppName;
use lambda_rules::Switches;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::proxy::{Condition, PLAIN_TEXT, Period, now};
use crate::{Invoked, SECRET, Site, eventually, zip};

#[derive(Clone)]
pub struct Function {
    site: Site,
    name: String,
}

/// Where an alias points.
#[derive(Clone, Debug, PartialEq)]
pub struct Alias {
    pub version: String,
    pub weights: BTreeMap<String, f64>,
}

impl Alias {
    /// All traffic on one version.
    pub fn on(version: &str) -> Self {
        Self {
            version: version.to_owned(),
            weights: BTreeMap::new(),
        }
    }

    /// With `weight`, from 0 to 1, of the traffic on `other`.
    pub fn with(mut self, other: &str, weight: f64) -> Self {
        self.weights.insert(other.to_owned(), weight);
        self
    }
}

/// One start of a function's handler.
#[derive(Clone, Debug, Deserialize)]
pub struct Run {
    pub event: Value,
    pub version: String,
}

impl Site {
    /// Creates a function. `body` is the body of `handler(event, context)`; it may use `json`, `os` and `time`, and
    /// `return plain("text")` for a result that is not JSON. Its environment holds a secret.
    pub async fn function(&self, short: &str, body: &str) -> Function {
        let function = self.function_named(&self.name(short));
        let create = self
            .lambda()
            .create_function()
            .function_name(&function.name);
        create
            .runtime(Runtime::Python312)
            .handler("index.handler")
            .role(format!("arn:aws:iam::{}:role/target", self.account()))
            .timeout(120)
            .environment(environment(&[]))
            .code(
                FunctionCode::builder()
                    .zip_file(function.package(body))
                    .build(),
            )
            .send()
            .await
            .expect("a new function");
        function.settle().await;
        function
    }

    /// A handle on a function by its whole name, such as one that a stack made.
    pub fn function_named(&self, name: &str) -> Function {
        Function {
            site: self.clone(),
            name: name.to_owned(),
        }
    }
}

impl Function {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn arn(&self) -> String {
        format!(
            "arn:aws:lambda:{}:{}:function:{}",
            self.site.region(),
            self.site.account(),
            self.name
        )
    }

    /// The whole module for a handler's body, for a template's `ZipFile`, with `index.handler` as the handler.
    pub fn source(&self, body: &str) -> String {
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        format!(
            "import json, os, time\n\
             def plain(text):\n    return {{'{PLAIN_TEXT}': text}}\n\
             def handler(event, context):\n    \
             with open({}, 'ab', 0) as runs:\n        \
             runs.write(json.dumps(dict(event=event, version=context.function_version)).encode() + b'\\n')\n{body}",
            json!(self.runs_file())
        )
    }

    /// Each time that the handler has started, in order.
    pub fn runs(&self) -> Vec<Run> {
        let lines = std::fs::read_to_string(self.runs_file()).unwrap_or_default();
        lines
            .lines()
            .map(|line| serde_json::from_str(line).expect("a recorded run"))
            .collect()
    }

    pub async fn set_code(&self, body: &str) {
        self.site
            .proxy
            .keep_code(self.site.account(), self.site.region(), &self.name)
            .await;
        let update = self
            .site
            .lambda()
            .update_function_code()
            .function_name(&self.name);
        update
            .zip_file(self.package(body))
            .send()
            .await
            .expect("the code to change");
        self.settle().await;
    }

    pub async fn set_environment(&self, variables: &[(&str, &str)]) {
        let update = self
            .site
            .lambda()
            .update_function_configuration()
            .function_name(&self.name);
        update
            .environment(environment(variables))
            .send()
            .await
            .expect("the environment to change");
        self.settle().await;
    }

    pub async fn configuration(&self) -> GetFunctionConfigurationOutput {
        self.site
            .lambda()
            .get_function_configuration()
            .function_name(&self.name)
            .send()
            .await
            .expect("the function")
    }

    /// Publishes `$LATEST`, and returns the version.
    pub async fn publish(&self) -> String {
        let published = self
            .site
            .lambda()
            .publish_version()
            .function_name(&self.name)
            .send()
            .await;
        published.expect("a version").version.expect("its number")
    }

    /// Quickly publishes `count` more versions, which differ in their description.
    pub async fn publish_many(&self, count: usize) {
        let lambda = self.site.lambda();
        for _ in 0..count {
            let update = lambda
                .update_function_configuration()
                .function_name(&self.name);
            update
                .description(fastrand::u64(..).to_string())
                .send()
                .await
                .expect("the description to change");
            lambda
                .publish_version()
                .function_name(&self.name)
                .send()
                .await
                .expect("a version");
        }
        self.settle().await;
    }

    /// The numbers of the published versions, rising.
    pub async fn versions(&self) -> Vec<u64> {
        let pages = self
            .site
            .lambda()
            .list_versions_by_function()
            .function_name(&self.name)
            .into_paginator();
        let listed = pages
            .items()
            .send()
            .try_collect()
            .await
            .expect("the versions");
        listed
            .iter()
            .filter_map(|version| version.version()?.parse().ok())
            .collect()
    }

    pub async fn alias(&self, name: &str) -> Option<Alias> {
        let alias = match self
            .site
            .lambda()
            .get_alias()
            .function_name(&self.name)
            .name(name)
            .send()
            .await
        {
            Err(error)
                if error
                    .as_service_error()
                    .is_some_and(|e| e.is_resource_not_found_exception()) =>
            {
                return None;
            }
            answer => answer.expect("the alias"),
        };
        let weights = alias
            .routing_config
            .and_then(|routing| routing.additional_version_weights)
            .unwrap_or_default();
        Some(Alias {
            version: alias.function_version.expect("a version"),
            weights: weights.into_iter().collect(),
        })
    }

    /// Creates or moves an alias, as someone other than the backend.
    pub async fn set_alias(&self, name: &str, to: Alias) {
        let weights: HashMap<_, _> = to.weights.into_iter().collect();
        let routing = AliasRoutingConfiguration::builder()
            .set_additional_version_weights(Some(weights))
            .build();
        let lambda = self.site.lambda();
        if self.alias(name).await.is_some() {
            let update = lambda
                .update_alias()
                .function_name(&self.name)
                .name(name)
                .function_version(to.version);
            update
                .routing_config(routing)
                .send()
                .await
                .expect("the alias to move");
        } else {
            let create = lambda
                .create_alias()
                .function_name(&self.name)
                .name(name)
                .function_version(to.version);
            create
                .routing_config(routing)
                .send()
                .await
                .expect("a new alias");
        }
    }

    /// Calls an alias as a customer would: its weights choose the version, and the call shows in Lambda's metrics.
    /// Returns whether it failed.
    pub async fn call(&self, alias: &str, event: &Value) -> bool {
        let name = AppName::new(self.site.proxy.add_owner(&self.site.scope)).expect("a valid name");
        let config = self
            .site
            .config()
            .to_builder()
            .endpoint_url(&self.site.proxy.url)
            .app_name(name)
            .build();
        let invoke = aws_sdk_lambda::Client::new(&config)
            .invoke()
            .function_name(&self.name)
            .qualifier(alias);
        invoke
            .payload(Blob::new(event.to_string()))
            .send()
            .await
            .expect("an invocation")
            .function_error
            .is_some()
    }

    /// Invokes a version, an alias or `$LATEST`, past the proxy: an alias's weights do not route.
    pub async fn invoke(&self, qualifier: &str, event: &Value) -> Invoked {
        let invoke = self
            .site
            .lambda()
            .invoke()
            .function_name(&self.name)
            .qualifier(qualifier);
        let output = invoke
            .payload(Blob::new(event.to_string()))
            .send()
            .await
            .expect("an invocation");
        let result = serde_json::from_slice(output.payload().map_or(b"null", AsRef::as_ref))
            .expect("a JSON result");
        Invoked {
            result,
            failed: output.function_error.is_some(),
            version: output.executed_version.unwrap_or_default(),
        }
    }

    pub(crate) async fn invoke_later(&self, event: &Value) {
        let invoke = self
            .site
            .lambda()
            .invoke()
            .function_name(&self.name)
            .invocation_type(InvocationType::Event);
        invoke
            .payload(Blob::new(event.to_string()))
            .send()
            .await
            .expect("an invocation");
    }

    /// For `time` after the backend first looks, an update is in progress and publishing gives 409.
    pub fn stay_updating(&self, time: Duration) {
        self.set(|condition| condition.updating = Some(Period::new(time)));
    }

    /// Each version that the backend publishes from now on is Pending for `time`, and then Active.
    pub fn publish_slowly(&self, time: Duration) {
        self.set(|condition| condition.publishing = Some((time, "Active")));
    }

    /// Each version that the backend publishes from now on is Pending for `time`, and then Failed.
    pub fn publish_badly(&self, time: Duration) {
        self.set(|condition| condition.publishing = Some((time, "Failed")));
    }

    /// When the backend moves an alias that has provisioned concurrency, Lambda keeps the traffic on the old version
    /// by weight, for `time`.
    pub fn warm_up_slowly(&self, time: Duration) {
        self.set(|condition| condition.warming = (time, false));
    }

    /// The same, but the warm-up then fails: the weights stay, and the alias can only be moved back.
    pub fn warm_up_badly(&self, time: Duration) {
        self.set(|condition| condition.warming = (time, true));
    }

    /// Turns the knobs that the simulator's functions have too. Only calls through the proxy see their effect.
    pub fn switch(&self, change: impl FnOnce(&mut Switches)) {
        self.set(|condition| change(&mut condition.switches));
    }

    /// The version is Inactive until it is invoked.
    pub fn make_inactive(&self, version: &str) {
        self.set(|condition| condition.inactive.extend([version.to_owned()]));
    }

    /// Sets the least and the most environments of a version on Managed Instances, at once. Two zeros deactivate it.
    pub fn scale(&self, version: &str, least: u64, most: u64) {
        let limits = json!({"MinExecutionEnvironments": least, "MaxExecutionEnvironments": most});
        self.set(|condition| {
            condition
                .scaling
                .set(version, limits, now(), Duration::ZERO)
        });
    }

    /// The least and the most environments that are applied to a version.
    pub fn scaling(&self, version: &str) -> [Option<u64>; 2] {
        let applied = self.site.proxy.condition(&self.arn(), |condition| {
            condition.scaling.applied(version, now())
        });
        ["MinExecutionEnvironments", "MaxExecutionEnvironments"]
            .map(|limit| applied[limit].as_u64())
    }

    fn set(&self, change: impl FnOnce(&mut Condition)) {
        self.site.proxy.condition(&self.arn(), change);
    }

    fn package(&self, body: &str) -> Blob {
        Blob::new(zip(&[("index.py", self.source(body).as_bytes())]))
    }

    fn runs_file(&self) -> PathBuf {
        self.site
            .scope
            .folder
            .join(format!("{}.runs", self.arn().replace(':', "_")))
    }

    /// Waits until its creation or update has ended.
    pub async fn settle(&self) {
        eventually("a function's update to end", async || {
            let now = self.configuration().await;
            (now.state != Some(State::Pending)
                && now.last_update_status != Some(LastUpdateStatus::InProgress))
            .then_some(())
        })
        .await;
    }
}

fn environment(variables: &[(&str, &str)]) -> Environment {
    let secret =
        Environment::builder().variables("DATABASE_PASSWORD", format!("password-{SECRET}"));
    variables
        .iter()
        .fold(secret, |all, (name, value)| all.variables(*name, *value))
        .build()
}
