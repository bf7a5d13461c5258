//! What calls leave in CloudWatch Logs.

use jiff::Timestamp;
use lambda_rules::logs::{Environment, own_group};
use model::Place;

use super::alarms::unix;
use super::wire::{Answer, Call, Refusal};
use super::{World, epoch};

/// What Express prints when a route throws. The call itself succeeds, with a status of 500.
pub const TYPE_ERROR: &str = "2027-01-15T08:00:00.000Z\t8f507cfc\tERROR\t\
    TypeError: Cannot read properties of undefined (reading 'card-4242')\r    \
    at total (/var/task/cart.js:41:18)\r    \
    at Layer.handle [as handle_request] (/var/task/node_modules/express/lib/router/layer.js:95:5)";

impl World {
    /// Logs `count` calls of a version now, each of which wrote `output`. A version has one environment.
    pub fn log_calls(
        &mut self,
        place: &Place,
        function: &str,
        version: &str,
        count: u64,
        output: &str,
    ) {
        if !self.keep_logs {
            return;
        }
        let chosen = self.function_in(place, function).log_group(version);
        let group = chosen.unwrap_or_else(|| own_group(function));
        let began = Timestamp::try_from(epoch()).expect("a date in this century");
        let day = began.strftime("%Y/%m/%d").to_string();
        let environment = Environment {
            function,
            version,
            group: &group,
            day: &day,
            number: 1,
        };
        let at = unix(self.now());
        for _ in 0..count {
            self.site(place).logs.record_call(&environment, at, output);
        }
    }

    pub(super) fn filter_log_events(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let now = unix(self.now());
        let answer = self
            .site(&call.place)
            .logs
            .filter(&call.input, &call.place.region, now);
        if matches!(&answer, Err(refusal) if refusal.code == "ThrottlingException") {
            self.throttled += 1;
        }
        answer.map(Answer::Document)
    }
}
