//! Keeps calls inside AWS's per-second quotas.
//!
//! A call takes one of N slots, which comes back a second after Lambda has seen the call. So no second holds
//! more than N, yet N can leave at once, which keeps the alias writes of a small release together.

use std::sync::Arc;
use std::time::Duration;

use aws_sdk_lambda::error::{ProvideErrorMetadata, SdkError};
use platform::{AwsError, Fault};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

const WINDOW: Duration = Duration::from_secs(1);
/// A call still unanswered after this long is taken to have arrived.
const ARRIVAL: Duration = Duration::from_millis(150);
/// Throttling means that another client shares the quota; resting the slot leaves it room.
const REST: Duration = Duration::from_secs(3);

/// The quotas of one account and Region.
pub(crate) struct Quotas {
    pub control: Pacer,
    pub get_function: Pacer,
    pub get_policy: Pacer,
    /// DescribeAlarms; the rare reads of an alarm's history share it.
    pub alarms: Pacer,
    /// GetMetricData may be called 50 times a second, and dashboards need some of that.
    pub metrics: Pacer,
    /// FilterLogEvents.
    pub logs: Pacer,
}

impl Quotas {
    pub fn of(region: &str) -> Self {
        Self {
            control: Pacer::new(15),
            get_function: Pacer::new(100),
            get_policy: Pacer::new(15),
            alarms: Pacer::new(9),
            metrics: Pacer::new(25),
            logs: Pacer::new(log_searches_per_second(region)),
        }
    }
    /// Whether a call of the last second still counts against a quota that is easily reached.
    pub fn is_busy(&self) -> bool {
        self.control.is_busy() || self.alarms.is_busy()
    }
}

/// Four fifths of a quota that cannot be raised, so that people can still search their logs during a canary.
fn log_searches_per_second(region: &str) -> usize {
    match region {
        "us-east-1" => 20,
        "ap-northeast-3" | "ap-southeast-3" | "ca-west-1" | "eu-central-1" | "il-central-1" => 4,
        _ => 8,
    }
}

pub(crate) struct Pacer {
    slots: Arc<Semaphore>,
    per_second: usize,
}

impl Pacer {
    fn new(per_second: usize) -> Self {
        Self {
            slots: Arc::new(Semaphore::new(per_second)),
            per_second,
        }
    }

    pub async fn run<T>(
        &self,
        call: impl Future<Output = Result<T, AwsError>>,
        rest_if_throttled: bool,
    ) -> Result<T, AwsError> {
        let slot = self.slots.clone().acquire_owned().await;
        let (report, throttled) = oneshot::channel();
        tokio::spawn(async move {
            let was_throttled = matches!(timeout(ARRIVAL, throttled).await, Ok(Ok(true)));
            let rests = was_throttled && rest_if_throttled;
            sleep(if rests { REST } else { WINDOW }).await;
            drop(slot);
        });
        let result = call.await;
        // Nobody listens after ARRIVAL.
        let _ = report.send(matches!(&result, Err(error) if error.fault == Fault::Throttled));
        result
    }

    /// Sends one request of an SDK, once.
    pub async fn send<T, E>(
        &self,
        action: &'static str,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, AwsError>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let call = async {
            let answer = Box::pin(request).await;
            answer.map_err(|error| AwsError::new(action, &error))
        };
        self.run(call, true).await
    }

    pub async fn make_room(&self, calls: usize) {
        if calls <= self.per_second {
            drop(self.slots.acquire_many(calls as u32).await);
        }
    }

    fn is_busy(&self) -> bool {
        self.slots.available_permits() < self.per_second
    }
}
