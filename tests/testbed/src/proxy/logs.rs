//! CloudWatch Logs. The emulator keeps what functions print, but it starts a stream for each call, leaves the function's
//! name out of a shared group's streams, and neither pages nor throttles.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use lambda_rules::logs::{Environment, Event, own_group};
use serde_json::{Value, json};

use super::metrics::now;
use super::{Answer, Call, Proxy, Scope};

/// A call to a function that logs to a group of its choice.
pub(super) struct SharedCall {
    function: String,
    version: String,
    time: RangeInclusive<f64>,
}

/// By group.
pub(super) type SharedCalls = HashMap<String, Vec<SharedCall>>;

impl Proxy {
    /// Notes whose events the emulator has just written, if their group does not say.
    pub(super) fn note_invocation(&self, configuration: &Value, answer: &Answer, began: f64) {
        let function = configuration["FunctionName"].as_str().unwrap_or_default();
        let Some(group) = configuration["LoggingConfig"]["LogGroup"].as_str() else {
            return;
        };
        let Some(version) = answer.headers.get("x-amz-executed-version") else {
            return;
        };
        if group != own_group(function) {
            let call = SharedCall {
                function: function.to_owned(),
                version: version.to_str().unwrap_or_default().to_owned(),
                time: began..=now(),
            };
            self.world()
                .shared_calls
                .entry(group.to_owned())
                .or_default()
                .push(call);
        }
    }

    pub(super) async fn filter_log_events(&self, scope: &Scope, call: &Call) -> Answer {
        let events = self.events_of_group(call).await;
        let answer = scope
            .state()
            .logs
            .filter(events.as_deref(), &call.body, &call.region, now());
        match answer {
            Ok(page) => Answer::json(200, &page),
            Err(refusal) => Answer::error(call, refusal.status, refusal.code, &refusal.message),
        }
    }

    /// `None` if there is no such group.
    async fn events_of_group(&self, call: &Call) -> Option<Vec<Event>> {
        let group = call.body["logGroupName"].as_str()?;
        let everything = json!({"logGroupName": group}).to_string();
        let listed = self.forward_with(call, everything.into()).await.document();
        let events = listed["events"].as_array()?.iter();
        Some(
            events
                .filter_map(|event| self.as_on_aws(group, event))
                .collect(),
        )
    }

    /// Gives each version one environment.
    fn as_on_aws(&self, group: &str, event: &Value) -> Option<Event> {
        let (day, rest) = event["logStreamName"].as_str()?.split_once("/[")?;
        let (version, _) = rest.split_once(']')?;
        let at = event["timestamp"].as_f64()? / 1000.0;
        let world = self.world();
        let function = match world.shared_calls.get(group) {
            Some(calls) => {
                let call = calls
                    .iter()
                    .find(|call| call.version == version && call.time.contains(&at))?;
                &call.function
            }
            None => group.strip_prefix(&own_group(""))?,
        };
        let environment = Environment {
            function,
            version,
            group,
            day,
            number: 1,
        };
        Some(Event {
            stream: environment.stream(),
            at,
            message: format!("{}\n", event["message"].as_str()?),
        })
    }
}
