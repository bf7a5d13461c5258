//! The team's deployments, through each front door.

use std::collections::BTreeMap;
use std::time::Duration;

use model::{Ending, FailureCode};
use serde_json::{Value, json};
use simulator::Sent;
use simulator::aws::Settings;
use tokio::time::sleep;

use super::oracle::build;
use super::team::{NEWCOMER, Team};
use crate::support::{SHOP, seconds, summary};

/// The weight that a lasting split gives its second version.
const SPLIT: f64 = 0.25;

pub struct Deployment {
    id: String,
    began: Duration,
    /// For each function, what may count as released: a release that waits may publish a later upload.
    wanted: BTreeMap<&'static str, Vec<Settings>>,
    update: Option<StackUpdate>,
}

struct StackUpdate {
    sent: Sent,
    /// Another resource of the stack is going to fail.
    is_doomed: bool,
    had_newcomer: bool,
}

impl Team {
    pub async fn deploy(&mut self) {
        for _ in 0..self.rng.u32(0..4) {
            self.change_a_function();
        }
        let mut doors = vec!["apply", "pipeline"];
        if self.under_way.iter().all(|other| other.update.is_none()) {
            doors.extend(["stack", "stack"]);
        }
        let door = self.rng.choice(doors).unwrap();
        let had_newcomer = self.stack_has_newcomer;
        let mut wanted = BTreeMap::new();
        let mut manifest = self.any_traffic();
        for function in self.any_functions(door) {
            let entry = self.any_entry(function, manifest["Strategy"].is_null());
            let version = entry["Version"].as_str().unwrap_or("$LATEST");
            wanted.insert(
                function,
                vec![build(&mut self.backend.world(), function, version)],
            );
            manifest["Functions"][function] = entry;
        }
        let manifest = manifest.to_string();
        let began = self.backend.world().now();
        let mut update = None;
        let id = if door == "stack" {
            let sent = self.stack.update(&manifest);
            let id = sent.release_id();
            update = Some(StackUpdate {
                sent,
                is_doomed: self.rng.u32(0..4) == 0,
                had_newcomer,
            });
            id
        } else {
            let mut order = self.backend.order(&manifest);
            order.automatic = door == "pipeline";
            self.backend.start(order).await
        };
        self.note(format!("{door} {id}: {manifest}"));
        self.under_way.push(Deployment {
            id,
            began,
            wanted,
            update,
        });
    }

    /// Judges each deployment that has ended, and has the stack roll back if it must.
    pub async fn follow_deployments(&mut self) {
        for deployment in std::mem::take(&mut self.under_way) {
            let has_ended = self.judge_if_ended(&deployment);
            let must_roll_back = match &deployment.update {
                Some(update) => update.is_doomed || self.reply(&update.sent) == "FAILED",
                None => false,
            };
            if let Some(update) = &deployment.update
                && must_roll_back
            {
                self.roll_the_stack_back(update).await;
            } else if !has_ended {
                self.under_way.push(deployment);
            }
        }
        let exists = self.backend.world().function(NEWCOMER).routing("live");
        if self.under_way.is_empty() && exists.is_some() && self.oracle.comes_into_use(NEWCOMER) {
            self.seen
                .insert("an alias that was created and came into use");
        }
    }

    fn judge_if_ended(&mut self, deployment: &Deployment) -> bool {
        let Some(answer) = self.backend.answers(&deployment.id).pop() else {
            return false;
        };
        let said = summary(&answer.release);
        self.note(format!("  {said}"));
        if answer.release.failure_code() == Some(FailureCode::Held) {
            self.seen.insert("a release that a hold refused");
        }
        let has_succeeded = match &deployment.update {
            Some(update) => self.reply(&update.sent) == "SUCCESS",
            None => answer.release.ending == Some(Ending::Released),
        };
        if !has_succeeded {
            return true;
        }
        if said.contains("alias live stays") {
            self.seen.insert("a release that left a held function out");
        }
        if self
            .under_way
            .iter()
            .any(|other| other.began < deployment.began)
        {
            self.seen.insert("releases that ran at once");
        }
        let world = &mut self.backend.world();
        for (function, wanted) in &deployment.wanted {
            let during = deployment.began..=answer.at;
            self.oracle
                .check_released(world, function, wanted, during, &said);
            let live = world.function(function).routing("live");
            if live.is_some_and(|live| live.extra.is_some_and(|(_, weight)| weight == SPLIT)) {
                self.seen.insert("a split");
            }
        }
        true
    }

    async fn roll_the_stack_back(&mut self, update: &StackUpdate) {
        self.note("the stack rolls back");
        self.seen.insert("a stack's rollback");
        self.stack_has_newcomer = update.had_newcomer;
        let sent = self.stack.roll_back();
        while self.reply(&sent).is_null() {
            sleep(seconds(5)).await;
        }
        self.look();
        if self.reply(&sent) != "SUCCESS" {
            let replies = sent.replies(&self.backend.world());
            self.oracle
                .fail(&format!("the stack is wedged: {replies:?}"));
        }
    }

    /// The status that CloudFormation has been sent, or null.
    fn reply(&self, sent: &Sent) -> Value {
        let reply = sent.replies(&self.backend.world()).pop();
        reply.map_or(Value::Null, |(_, reply)| reply["Status"].clone())
    }

    /// New code, a zip that was uploaded before, or another setting.
    fn change_a_function(&mut self) {
        let name = self.any_function();
        let earlier = self.any_version(name);
        let mut world = self.backend.world();
        let now = world.now().as_secs();
        let function = world.function(name);
        match self.rng.u32(0..5) {
            0 => {
                let level = self.rng.choice(["INFO", "DEBUG"]).unwrap();
                let variables = &mut function.latest.variables;
                variables.insert("LOG_LEVEL".to_owned(), level.to_owned());
            }
            1 => {
                let version = earlier.map_or("$LATEST".to_owned(), |number| number.to_string());
                let code = function.settings_of(&version).unwrap().code;
                function.upload(&code);
            }
            _ => function.upload(&format!("code of {now} s")),
        }
        let latest = function.latest.clone();
        let change = format!("{name} has {} with {:?}", latest.code, latest.variables);
        self.oracle.note(&world, change);
        for deployment in &mut self.under_way {
            if let Some(wanted) = deployment.wanted.get_mut(name) {
                wanted.push(latest.clone());
            }
        }
    }

    fn any_traffic(&mut self) -> Value {
        let now = self.backend.world().now().as_secs();
        let mut manifest = json!({"Alias": "live", "VersionDescription": format!("at {now} s")});
        if self.rng.bool() {
            manifest["Strategy"] = json!("Canary10Percent2Minutes");
        }
        if self.rng.u32(0..8) == 0 {
            manifest["AfterTraffic"] = json!({"FunctionName": "smoke"});
        }
        manifest
    }

    fn any_functions(&mut self, door: &str) -> Vec<&'static str> {
        let mut functions = Vec::from(SHOP);
        if door == "stack" {
            self.stack_has_newcomer |= self.rng.u32(0..4) == 0;
            if self.stack_has_newcomer {
                functions.push(NEWCOMER);
            }
            return functions;
        }
        functions.push(NEWCOMER);
        self.rng.shuffle(&mut functions);
        functions.truncate(self.rng.usize(1..=4));
        functions
    }

    fn any_entry(&mut self, function: &str, may_split: bool) -> Value {
        let Some(version) = self.any_version(function) else {
            return json!({});
        };
        let version = version.to_string();
        match self.rng.u32(0..20) {
            0 => json!({"Version": version}),
            1 | 2 if may_split => {
                let extra = json!({"FunctionVersion": version, "FunctionWeight": SPLIT});
                json!({"RoutingConfig": {"AdditionalVersionWeights": [extra]}})
            }
            _ => json!({}),
        }
    }
}
