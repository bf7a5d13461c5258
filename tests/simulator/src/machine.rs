//! Plays the state machine and the EventBridge rule of template.yaml.

use std::sync::LazyLock;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::aws::{Execution, Status};
use crate::backend::{Backend, STATE_MACHINE};
use crate::workers::Failure;

pub const HISTORY_LIMIT: usize = 25_000;
pub const PAYLOAD_LIMIT: usize = 256 * 1024;

/// The `Retry` entries of the worker's task in template.yaml.
static RETRIERS: LazyLock<Vec<Retrier>> = LazyLock::new(|| {
    let template: Value = serde_saphyr::from_str(include_str!("../../../template.yaml"))
        .expect("the template is YAML");
    let work = &template["Resources"]["Releases"]["Properties"]["Definition"]["States"]["Work"];
    serde_json::from_value(work["Retry"].clone()).expect("the task has its retry settings")
});

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Retrier {
    error_equals: Vec<String>,
    interval_seconds: f64,
    backoff_rate: f64,
    max_delay_seconds: Option<f64>,
    max_attempts: i32,
}

/// Step Functions and EventBridge each take a moment to act.
const HAND_OFF: Duration = Duration::from_millis(50);
/// Lambda's waits before it retries an asynchronous invocation.
const EVENT_DELAYS: [Duration; 3] = [HAND_OFF, Duration::from_secs(60), Duration::from_secs(120)];

impl Backend {
    /// Runs every execution that is started, for ever.
    pub(crate) async fn run_machine(self) {
        let started = self.world().executions.started.clone();
        let mut running = 0;
        loop {
            let count = self.world().executions.all.len();
            for index in running..count {
                self.spawn(self.clone().execute(index));
            }
            running = count;
            started.notified().await;
        }
    }

    /// StopExecution on all that run. As on AWS, a worker that is at work carries on.
    pub fn stop_executions(&self) {
        let count = self.world().executions.all.len();
        (0..count).for_each(|index| self.close(index, Status::Aborted));
    }

    async fn execute(self, index: usize) {
        let mut state: Value = self.with(index, |execution| {
            serde_json::from_str(&execution.input).expect("JSON input")
        });
        let status = loop {
            let Some(output) = self.task(index, &state).await else {
                break Status::Failed;
            };
            state = output;
            let size = state.to_string().len();
            self.with(index, |execution| {
                execution.largest_payload = execution.largest_payload.max(size)
            });
            if size > PAYLOAD_LIMIT || !self.record(index, 1, 3) {
                break Status::Failed;
            }
            if state["done"]
                .as_bool()
                .expect("the Choice state needs $.done")
            {
                self.record(index, 1, 3);
                break Status::Succeeded;
            }
            self.record(index, 1, 2);
            sleep(Duration::from_secs(
                state["wait"]
                    .as_u64()
                    .expect("SecondsPath needs a whole number"),
            ))
            .await;
        };
        self.close(index, status);
    }

    async fn task(&self, index: usize, input: &Value) -> Option<Value> {
        let mut retries = vec![0; RETRIERS.len()];
        self.record(index, 0, 1);
        loop {
            sleep(HAND_OFF).await;
            if !self.record(index, 1, 3) {
                return None;
            }
            let error = match self.invoke_worker(input.clone()).await {
                Ok(output) => return Some(output),
                Err(Failure::Transient) => "Transient",
                Err(Failure::Crashed) => "Lambda.Unknown",
            };
            let catches = |retrier: &Retrier| {
                retrier
                    .error_equals
                    .iter()
                    .any(|it| it == error || it == "States.ALL")
            };
            let (retrier, retries) = RETRIERS
                .iter()
                .zip(&mut retries)
                .find(|(retrier, _)| catches(retrier))?;
            if *retries == retrier.max_attempts {
                return None;
            }
            let delay = retrier.interval_seconds * retrier.backoff_rate.powi(*retries);
            sleep(Duration::from_secs_f64(
                delay.min(retrier.max_delay_seconds.unwrap_or(delay)),
            ))
            .await;
            *retries += 1;
        }
    }

    /// Whether the execution may go on.
    fn record(&self, index: usize, transitions: usize, events: usize) -> bool {
        self.with(index, |execution| {
            execution.transitions += transitions;
            execution.history_events += events;
            execution.status == Status::Running && execution.history_events < HISTORY_LIMIT
        })
    }

    fn close(&self, index: usize, status: Status) {
        let detail = self.with(index, |execution| {
            (execution.status == Status::Running).then(|| {
                execution.status = status;
                json!({
                    "executionArn": format!("{}:{}", STATE_MACHINE.replace(":stateMachine:", ":execution:"), execution.name),
                    "stateMachineArn": STATE_MACHINE,
                    "name": execution.name,
                    "status": format!("{status:?}").to_uppercase(),
                    "input": execution.input,
                })
            })
        });
        if let Some(detail) =
            detail.filter(|_| status != Status::Succeeded && !self.shared.rule_is_off.get())
        {
            self.deliver(json!({
                "version": "0",
                "source": "aws.states",
                "detail-type": "Step Functions Execution Status Change",
                "detail": detail,
            }));
        }
    }

    /// Invokes the worker asynchronously.
    pub fn deliver(&self, event: Value) {
        self.shared.events.borrow_mut().push(event.clone());
        self.invoke_later(async move |backend| backend.invoke_worker(event.clone()).await.is_ok());
    }

    /// Lambda's queue of asynchronous invocations. `invoke` says whether the function succeeded.
    pub(crate) fn invoke_later(&self, invoke: impl AsyncFn(&Backend) -> bool + 'static) {
        let backend = self.clone();
        self.shared.deliveries.update(|count| count + 1);
        self.spawn(async move {
            for delay in EVENT_DELAYS {
                sleep(delay).await;
                if invoke(&backend).await {
                    break;
                }
            }
            backend.shared.deliveries.update(|count| count - 1);
        });
    }

    fn with<T>(&self, index: usize, change: impl FnOnce(&mut Execution) -> T) -> T {
        change(&mut self.world().executions.all[index])
    }
}
