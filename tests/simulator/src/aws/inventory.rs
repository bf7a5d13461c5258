//! A Region's functions, and the calls that they have had.

use lambda_rules::metrics::{Calls, Outcome};
use serde_json::json;

use super::alarms::unix;
use super::wire::{Answer, Call};
use super::{World, page};

impl World {
    pub(super) fn list_functions(&mut self, call: &Call) -> Answer {
        let names = self.site(&call.place).functions.keys();
        let functions = names.map(|name| json!({"FunctionName": name})).collect();
        let (functions, next) = page(functions, call.text("Marker"), 50);
        Answer::Document(json!({"Functions": functions, "NextMarker": next}))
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
