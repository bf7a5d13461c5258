//! Lambda: routing of requests, quotas, and the calls that need more than one function's state.

mod aliases;
mod deploy;
mod function;
mod provisioned;
mod routes;
mod versions;

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use lambda_rules::metrics::{Calls, Outcome};
use lambda_rules::versions::durable_executions;
use lambda_rules::{conflict, invalid};
use model::Place;
use serde_json::{Value, json};

pub use function::{Function, Settings};
pub use lambda_rules::Routing;
pub(super) use routes::route;

use super::alarms::unix;
use super::wire::{Answer, Call, Refusal, refuse};
use super::{World, page};

/// An alias call that took effect. `None` is a missing alias.
#[derive(Clone, Debug)]
pub struct AliasWrite {
    pub at: Duration,
    pub place: Place,
    pub function: String,
    pub alias: String,
    pub before: Option<Routing>,
    pub after: Option<Routing>,
}

/// A function that ran.
#[derive(Clone, Debug)]
pub struct Invoked {
    pub at: Duration,
    pub place: Place,
    pub function: String,
    pub version: String,
    pub payload: Value,
}

/// When each quota's calls of the last second were admitted.
#[derive(Default)]
pub(super) struct Quotas(HashMap<&'static str, VecDeque<Duration>>);

/// What a call's path names.
struct Addressed<'a> {
    call: &'a Call,
    /// Unqualified.
    arn: String,
    qualifier: Option<&'a str>,
    now: Duration,
}

impl World {
    /// Counts a Lambda call against its quota; false if that is used up. Tests call it to play another client.
    pub fn admit(&mut self, place: &Place, action: &str) -> bool {
        let (quota, limit) = match action {
            "lambda:Invoke" => return true,
            "lambda:GetFunction" => ("GetFunction", 100),
            "lambda:GetPolicy" => ("GetPolicy", 15),
            _ => ("control plane", 15),
        };
        let now = self.now();
        let recent = self.site(place).quotas.0.entry(quota).or_default();
        recent.retain(|&then| now - then < Duration::from_secs(1));
        let admitted = recent.len() < limit;
        recent.extend(admitted.then_some(now));
        admitted
    }

    fn every_mapping(&mut self, place: &Place) -> serde_json::Value {
        let Place { account, region } = place;
        let mut mappings = Vec::new();
        for (name, function) in &self.site(place).functions {
            for qualifier in &function.mappings {
                let arn = format!("arn:aws:lambda:{region}:{account}:function:{name}:{qualifier}");
                mappings.push(json!({"UUID": "mapping", "FunctionArn": arn, "State": "Enabled"}));
            }
        }
        json!({"EventSourceMappings": mappings})
    }

    pub(super) fn serve_lambda(&mut self, call: &Call) -> Result<Answer, Refusal> {
        if !self.admit(&call.place, &call.action) {
            self.throttled += 1;
            return call.throttled();
        }
        if call.action == "lambda:ListFunctions" {
            return Ok(self.list_functions(call));
        }
        if call.action == "lambda:ListEventSourceMappings" && call.text("FunctionName").is_none() {
            return Ok(Answer::Document(self.every_mapping(&call.place)));
        }
        let (name, to) = address(call, self.now())?;
        let functions = &mut self.sites.entry(call.place.clone()).or_default().functions;
        match (call.action.as_str(), functions.get(name)) {
            ("lambda:CreateFunction", Some(_)) => {
                return conflict(&format!("Function already exist: {name}"));
            }
            ("lambda:CreateFunction", None) => {
                drop(functions.insert(name.to_owned(), Function::requested(&call.input)))
            }
            ("lambda:DeleteFunction", Some(function))
                if function.deployed_by_api && to.qualifier.is_none() =>
            {
                functions.remove(name);
                return Ok(Answer::Document(json!({})));
            }
            _ => {}
        }
        let Some(function) = functions.get_mut(name) else {
            return to.not_found("Function");
        };
        function.catch_up(to.now);
        let (at, place, alias) = (
            to.now,
            call.place.clone(),
            call.text("Name").unwrap_or_default(),
        );
        let before = function.routing(alias);
        let document = match call.action.trim_start_matches("lambda:") {
            "GetFunction" => json!({"Configuration": function.describe(&to)?}),
            "GetFunctionConfiguration" => function.describe(&to)?,
            "CreateFunction" | "UpdateFunctionCode" | "UpdateFunctionConfiguration" => {
                function.deploy(&to)?
            }
            "AddPermission" => function.add_permission(&to)?,
            "GetFunctionScalingConfig" => {
                function
                    .scaling
                    .get(to.qualifier, &function.describe(&to)?, at)?
            }
            "PutFunctionScalingConfig" => {
                let configuration = function.describe(&to)?;
                function.scaling.put(
                    to.qualifier,
                    &configuration,
                    &call.input,
                    at,
                    &function.switches,
                )?
            }
            "ListDurableExecutionsByFunction" => {
                let statuses: Vec<_> =
                    serde_json::from_value(call.input["Statuses"].clone()).unwrap_or_default();
                durable_executions(&function.describe(&to)?, &statuses, &function.switches)
            }
            "PublishVersion" => function.publish_version(&to)?,
            "ListVersionsByFunction" => function.list_versions(&to),
            "DeleteFunction" => function.delete_version(&to)?,
            "GetPolicy" => function.policy(&to)?,
            "ListEventSourceMappings" => function.list_mappings(&to),
            "GetAlias" => function.get_alias(&to, alias)?,
            "CreateAlias" => function.create_alias(&to, alias)?,
            "UpdateAlias" => function.update_alias(&to, alias)?,
            "DeleteAlias" => function.remove_alias(&to, alias),
            "ListAliases" => function.list_aliases(&to),
            "GetProvisionedConcurrencyConfig" => function.get_provisioned(&to)?,
            "PutProvisionedConcurrencyConfig" => function.put_provisioned(&to)?,
            "DeleteProvisionedConcurrencyConfig" => function.delete_provisioned(&to),
            "ListProvisionedConcurrencyConfigs" => function.list_provisioned(&to),
            "Invoke" => {
                let (answer, version) = function.invoke(&to)?;
                if let Some(alias) = to
                    .qualifier
                    .filter(|qualifier| function.routing(qualifier).is_some())
                {
                    let outcome = if function.result.is_ok() {
                        Outcome::Succeeded
                    } else {
                        Outcome::Failed
                    };
                    let (alias, milliseconds) = (
                        alias.to_owned(),
                        function.run_time.as_secs_f64().mul_add(1000.0, 1.0),
                    );
                    let calls = Calls {
                        at: unix(at),
                        alias,
                        version: version.clone(),
                        count: 1,
                        outcome,
                        milliseconds,
                    };
                    self.site(&place).metrics.record(name, calls);
                }
                if self.keep_logs && call.input["InvocationType"] != "DryRun" {
                    self.log_calls(&place, name, &version, 1, "");
                    let payload = call.input["Payload"].clone();
                    self.invocations.push(Invoked {
                        at,
                        place,
                        function: name.to_owned(),
                        version,
                        payload,
                    });
                }
                return Ok(answer);
            }
            other => panic!("the fake does not know lambda:{other}"),
        };
        if self.keep_logs && call.writes_alias() {
            let (after, function, alias) =
                (function.routing(alias), name.to_owned(), alias.to_owned());
            self.alias_writes.push(AliasWrite {
                at,
                place,
                function,
                alias,
                before,
                after,
            });
        }
        Ok(Answer::Document(document))
    }
}

fn address(call: &Call, now: Duration) -> Result<(&str, Addressed<'_>), Refusal> {
    let given = call.required("FunctionName")?;
    let (prefix, rest) = given.rsplit_once("function:").unwrap_or(("", given));
    let (name, suffix) = rest
        .split_once(':')
        .map_or((rest, None), |(name, suffix)| (name, Some(suffix)));
    let Place { account, region } = &call.place;
    let own_prefix = format!("arn:aws:lambda:{region}:{account}:");
    let qualifier = call.text("Qualifier").or(suffix);
    let to = Addressed {
        call,
        arn: format!("{own_prefix}function:{name}"),
        qualifier,
        now,
    };
    if !prefix.is_empty() && !prefix.contains(account.as_str()) {
        return call.denied();
    }
    if !own_prefix.ends_with(prefix) {
        return to.not_found("Function");
    }
    if suffix.is_some() && suffix != qualifier {
        return invalid(
            "The derived qualifier from the function name does not match the specified qualifier",
        );
    }
    Ok((name, to))
}

impl Addressed<'_> {
    fn not_found<T>(&self, what: &str) -> Result<T, Refusal> {
        let qualifier = self
            .qualifier
            .or(self.call.text("Name"))
            .map(|name| format!(":{name}"))
            .unwrap_or_default();
        refuse(
            404,
            "ResourceNotFoundException",
            format!("{what} not found: {}{qualifier}", self.arn),
        )
    }

    fn page(&self, list: &str, items: Vec<Value>) -> Value {
        let size = self
            .call
            .text("MaxItems")
            .map_or(50, |size| size.parse().expect("a number"))
            .min(50);
        let (items, next) = page(items, self.call.text("Marker"), size);
        json!({list: items, "NextMarker": next})
    }
}
