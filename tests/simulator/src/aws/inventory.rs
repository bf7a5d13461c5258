//! The Lambda listings that name no function, and the calls that a function has had.

use lambda_rules::metrics::{Calls, Outcome};
use model::Place;
use serde_json::json;

use super::alarms::unix;
use super::wire::{Answer, Call};
use super::{World, page};

impl World {
    /// `None` for a call of another kind.
    pub(super) fn list_site(&mut self, call: &Call) -> Option<Answer> {
        if call.text("FunctionName").is_some() {
            return None;
        }
        let Place { account, region } = &call.place;
        let functions = &self.site(&call.place).functions;
        let mut items = Vec::new();
        let (list, page_size) = match call.action.as_str() {
            "lambda:ListFunctions" => {
                items.extend(functions.keys().map(|name| json!({"FunctionName": name})));
                ("Functions", 50)
            }
            "lambda:ListEventSourceMappings" => {
                for (name, function) in functions {
                    for qualifier in &function.mappings {
                        items.push(json!({
                            "FunctionArn": format!("arn:aws:lambda:{region}:{account}:function:{name}:{qualifier}"),
                            "EventSourceArn": format!("arn:aws:sqs:{region}:{account}:to-{name}"),
                            "State": "Enabled",
                        }));
                    }
                }
                ("EventSourceMappings", 100)
            }
            _ => return None,
        };
        let (items, next) = page(items, call.text("Marker"), page_size);
        Some(Answer::Document(json!({list: items, "NextMarker": next})))
    }

    /// Counts calls of a function at home, made `hours` ago. With no `alias`, they went to the bare function.
    pub fn count_earlier_calls(&mut self, function: &str, alias: &str, count: u64, hours: f64) {
        let calls = Calls {
            at: unix(self.now()) - hours * 3600.0,
            alias: alias.to_owned(),
            version: "1".to_owned(),
            count,
            outcome: Outcome::Succeeded,
            milliseconds: 1.0,
        };
        self.home_site().metrics.record(function, calls);
    }
}
