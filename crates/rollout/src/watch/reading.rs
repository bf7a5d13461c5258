//! Where a target's alarms are read, and how long CloudWatch is waited for.

use std::collections::BTreeMap;
use std::time::Duration;

use model::{Failure, FailureCode, Place, Target, Traffic};
use operations::Aws;
use tokio::time::{sleep, timeout};

/// A blip in CloudWatch should not undo a day's bake, but traffic cannot go unwatched for long.
const BLIND_FOR: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_secs(2);
const ALARM_READ_LIMIT: Duration = Duration::from_secs(8);

/// An alarm with a place of its own is the same for all targets, so only the first reads it.
pub(super) fn alarms_of(traffic: &Traffic, target: &Target) -> BTreeMap<Place, Vec<String>> {
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for alarm in &traffic.alarms {
        if alarm.place.is_none() || target.index == 0 {
            let of_functions = target.alarm_place.as_ref().unwrap_or(&target.place);
            let place = alarm.place.as_ref().unwrap_or(of_functions);
            names
                .entry(place.clone())
                .or_default()
                .push(alarm.name.clone());
        }
    }
    names
}

/// As [`persist`], for the alarms of `place`.
pub(super) async fn persist_in<T>(
    aws: &Aws,
    place: &Place,
    read: impl AsyncFn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let subject = aws.backend().label(place, "the alarms");
    persist(aws, &subject, ALARM_READ_LIMIT, read).await
}

/// An alarm or a metric that cannot be read is no proof of health, so a lasting outage is a failure too.
/// Each read is cut off after `limit`.
pub(crate) async fn persist<T>(
    aws: &Aws,
    subject: &str,
    limit: Duration,
    read: impl AsyncFn() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let gives_up_at = aws.clock().now() + BLIND_FOR;
    let unanswered = |_| {
        let message = format!("cannot read {subject}: CloudWatch does not answer");
        Err(Failure::new(FailureCode::Unavailable, message))
    };
    loop {
        match timeout(limit, Box::pin(read()))
            .await
            .unwrap_or_else(unanswered)
        {
            Err(failure) if failure.may_pass() && aws.clock().now() < gives_up_at => {
                sleep(PAUSE).await
            }
            outcome => return outcome,
        }
    }
}
