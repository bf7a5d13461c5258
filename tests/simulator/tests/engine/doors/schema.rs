//! The function `migrate`, and a model of the schema that it changes in each account.
//!
//! Its payload says what it does: it takes `seconds`, leaves the schema at `to`, and then raises in `fails_in`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use simulator::aws::{Call, Fault, Function, REPLY, World, place};
use simulator::{Backend, HUB, REGION};

use crate::support::seconds;

pub const ACCOUNTS: [&str; 4] = [HUB, "222222222222", "333333333333", "444444444444"];

/// What goes wrong around the function.
#[derive(Default)]
pub struct Weather {
    /// No reply gets through until then.
    pub replies_fail_until: Duration,
    pub replies_failed: usize,
    /// The process that sends the next `create` or `update` dies.
    pub kills_caller: bool,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub account: String,
    pub action: String,
    pub began: Duration,
    pub ended: Duration,
    pub payload: Value,
}

pub fn install(backend: &Backend) -> Arc<Mutex<Weather>> {
    for account in ACCOUNTS {
        backend.add_spoke(account);
        let mut world = backend.world();
        let functions = &mut world.site(&place(account, REGION)).functions;
        functions.insert("migrate".to_owned(), Function::with_versions(1));
    }
    let weather = Arc::new(Mutex::new(Weather::default()));
    let shared = weather.clone();
    backend
        .cloud
        .intercept(move |call, world| behave(call, world, &mut shared.lock().unwrap()));
    weather
}

fn behave(call: &Call, world: &mut World, weather: &mut Weather) -> Option<Fault> {
    if call.action == REPLY && world.now() < weather.replies_fail_until {
        weather.replies_failed += 1;
        return Some(Fault::ServerError);
    }
    if call.action != "lambda:Invoke" {
        return None;
    }
    let payload = &call.input["Payload"];
    let is_forward = ["create", "update"].contains(&action(payload));
    let function = world.function_in(&call.place, "migrate");
    function.run_time = run_time(payload);
    function.result = if is_forward && payload["fails_in"] == call.place.account {
        Err("the migration raised".to_owned())
    } else {
        Ok(json!({"schema": payload["to"], "host": "db.internal"}))
    };
    if is_forward && std::mem::take(&mut weather.kills_caller) {
        return Some(Fault::Kills);
    }
    None
}

fn action(payload: &Value) -> &str {
    payload["tf"]["action"].as_str().unwrap_or("none")
}

fn run_time(payload: &Value) -> Duration {
    seconds(payload["seconds"].as_u64().unwrap_or(1))
}

/// A resource's properties. Its payload is a string, as CloudFormation would turn a map's numbers into strings.
pub fn migration(payload: &Value, invoke_on: &[&str]) -> Value {
    json!({
        "FunctionName": "migrate",
        "Payload": payload.to_string(),
        "LifecycleKey": "tf",
        "InvokeOn": invoke_on,
    })
}

/// Gives each of these accounts a wave of its own.
pub fn in_waves(mut properties: Value, accounts: &[&str]) -> Value {
    let wave = |account| json!({"Targets": [{"AccountId": account}]});
    properties["Waves"] = accounts.iter().map(wave).collect();
    properties
}

pub fn runs(backend: &Backend) -> Vec<Run> {
    let world = backend.world();
    let invocations = world.invocations.iter();
    invocations
        .map(|invoked| Run {
            account: invoked.place.account.clone(),
            action: action(&invoked.payload).to_owned(),
            began: invoked.at,
            ended: invoked.at + run_time(&invoked.payload),
            payload: invoked.payload.clone(),
        })
        .collect()
}

/// Each run's action, after the first digit of its account.
pub fn calls(backend: &Backend) -> Vec<String> {
    let describe = |run: &Run| format!("{} {}", &run.account[..1], run.action);
    runs(backend).iter().map(describe).collect()
}

/// The schema of each account that has one.
pub fn schemas(backend: &Backend) -> BTreeMap<String, u64> {
    let mut runs = runs(backend);
    runs.sort_by_key(|run| run.ended);
    let mut schemas = BTreeMap::new();
    let mut before_create = BTreeMap::new();
    for run in runs {
        let schema = schemas.entry(run.account.clone()).or_insert(0);
        let to = run.payload["to"].as_u64().unwrap();
        if run.action == "create" {
            before_create.insert(run.account.clone(), *schema);
        }
        *schema = match run.action.as_str() {
            "delete" => 0,
            "rollback" if run.payload["tf"]["prev_input"].is_null() => before_create[&run.account],
            _ => to,
        };
    }
    schemas.retain(|_, schema| *schema != 0);
    schemas
}

#[track_caller]
pub fn assert_no_overlap(backend: &Backend) {
    let mut last: BTreeMap<String, Run> = BTreeMap::new();
    for run in runs(backend) {
        if let Some(earlier) = last.insert(run.account.clone(), run.clone()) {
            assert!(earlier.ended <= run.began, "{run:?} overlaps {earlier:?}");
        }
    }
}
