//! Weighted routing and Lambda's metrics. The emulator stores an alias's weights but does not route by them, and its
//! metrics know no version.

use std::time::Instant;

use lambda_rules::cbor;
use lambda_rules::metrics::{Calls, Outcome};
use serde_json::Value;

use super::{Answer, Call, Proxy};

impl Proxy {
    /// Invokes the version that Lambda would draw for a call to `alias`, and counts the call.
    pub(super) async fn invoke_alias(&self, call: &Call, alias: &Value) -> Answer {
        let mut weights = alias["RoutingConfig"]["AdditionalVersionWeights"]
            .as_object()
            .into_iter()
            .flatten();
        let drawn = weights
            .find(|(_, weight)| Some(fastrand::f64()) < weight.as_f64())
            .map(|(version, _)| version);
        let mut routed = call.clone();
        if let Some(version) = drawn {
            routed.path = format!(
                "/2015-03-31/functions/{}/invocations?Qualifier={version}",
                call.function
            );
        }
        let (at, began) = (now(), Instant::now());
        let answer = self.forward(&routed).await;
        if answer.status == 200 {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let failed = answer.headers.contains_key("x-amz-function-error");
            let calls = Calls {
                at,
                alias: text(&alias["Name"]),
                version: drawn
                    .cloned()
                    .unwrap_or_else(|| text(&alias["FunctionVersion"])),
                count: 1,
                outcome: if failed {
                    Outcome::Failed
                } else {
                    Outcome::Succeeded
                },
                milliseconds: began.elapsed().as_secs_f64() * 1000.0,
            };
            let place = (call.account.clone(), call.region.clone());
            self.world()
                .metrics
                .entry(place)
                .or_default()
                .record(&call.function, calls);
        }
        answer
    }

    /// Counts calls that succeeded an hour ago. With no `alias`, they went to the bare function.
    pub fn count_earlier_calls(&self, site: &crate::Site, function: &str, alias: &str, count: u64) {
        let place = (site.account().to_owned(), site.region().to_owned());
        let calls = Calls {
            at: now() - 3600.0,
            alias: alias.to_owned(),
            version: "1".to_owned(),
            count,
            outcome: Outcome::Succeeded,
            milliseconds: 1.0,
        };
        let mut world = self.world();
        let metrics = world.metrics.entry(place).or_default();
        metrics.record(function, calls);
    }

    pub(super) fn get_metric_data(&self, call: &Call) -> Answer {
        let place = (call.account.clone(), call.region.clone());
        match self
            .world()
            .metrics
            .entry(place)
            .or_default()
            .get(&cbor::read(&call.bytes), now())
        {
            Ok(reply) => {
                Answer::new(200, cbor::write(&reply)).with_header("smithy-protocol", "rpc-v2-cbor")
            }
            Err(refusal) => Answer::error(call, refusal.status, refusal.code, &refusal.message),
        }
    }
}

pub(super) fn now() -> f64 {
    jiff::Timestamp::now().as_millisecond() as f64 / 1000.0
}
