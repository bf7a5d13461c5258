//! Traffic to an alias, and the metrics that it leaves.

use lambda_rules::metrics::{Calls, Outcome};
use model::Place;

use super::World;
use super::alarms::unix;
use super::wire::{Answer, Call, Refusal};

/// What a version does with its calls.
#[derive(Clone, Copy)]
pub struct Behaviour {
    /// The part of them that ends in `failure`.
    pub failing: f64,
    pub failure: Outcome,
    /// What each of those logs.
    pub failure_logs: &'static str,
    /// Durations are spread evenly from half of this to one and a half times.
    pub milliseconds: f64,
}

impl Behaviour {
    pub const HEALTHY: Self = Self {
        failing: 0.0,
        failure: Outcome::Failed,
        failure_logs: "",
        milliseconds: 100.0,
    };

    /// A web framework catches the exception, logs it and answers 500, so Lambda counts no error.
    pub fn throwing_unseen(part: f64) -> Self {
        Self {
            failing: part,
            failure: Outcome::Succeeded,
            failure_logs: super::TYPE_ERROR,
            ..Self::HEALTHY
        }
    }

    pub fn failing(part: f64) -> Self {
        Self {
            failing: part,
            ..Self::HEALTHY
        }
    }
}

impl World {
    /// Sends `count` calls to the alias `live` now. Each version gets exactly its weight of them.
    pub fn call_live(
        &mut self,
        place: &Place,
        function: &str,
        count: u64,
        behaviour: impl Fn(&str) -> Behaviour,
    ) {
        self.call_alias(place, function, "live", count, behaviour);
    }

    pub fn call_alias(
        &mut self,
        place: &Place,
        function: &str,
        alias: &str,
        count: u64,
        behaviour: impl Fn(&str) -> Behaviour,
    ) {
        let Some(routing) = self.function_in(place, function).routing(alias) else {
            return;
        };
        let (at, extra) = (
            unix(self.now()),
            routing
                .extra
                .map(|(version, it)| (version, (count as f64 * it).round() as u64)),
        );
        let main = (
            routing.version,
            count - extra.as_ref().map_or(0, |(_, count)| *count),
        );
        for (version, count) in [main].into_iter().chain(extra) {
            let Behaviour {
                failing,
                failure,
                failure_logs,
                milliseconds,
            } = behaviour(&version);
            let failed = (count as f64 * failing).round() as u64;
            self.log_calls(place, function, &version, count - failed, "");
            if failure != Outcome::Refused {
                self.log_calls(place, function, &version, failed, failure_logs);
            }
            // What does not divide by ten goes to other tenths each time.
            let turn = self.now().as_secs() / 20;
            let share = |tenth: u64| (count - failed + (3 * tenth + turn) % 10) / 10;
            let tenths =
                (0..10).map(|tenth| (share(tenth), Outcome::Succeeded, 0.55 + tenth as f64 / 10.0));
            for (count, outcome, times) in tenths.chain([(failed, failure, 1.0)]) {
                let (alias, version, milliseconds) =
                    (alias.to_owned(), version.clone(), milliseconds * times);
                self.site(place).metrics.record(
                    function,
                    Calls {
                        at,
                        alias,
                        version,
                        count,
                        outcome,
                        milliseconds,
                    },
                );
            }
        }
    }

    pub(super) fn get_metric_data(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let now = unix(self.now());
        self.site(&call.place)
            .metrics
            .get(&call.input, now)
            .map(Answer::Document)
    }
}
