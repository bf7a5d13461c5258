//! Reports each ending to CloudWatch, as a log line in its embedded metric format.

use model::{Ending, Failure, Kind, Release, Target};
use operations::Aws;
use platform::Clock;
use rollout::{Error, Responder};
use serde_json::json;

const METRICS: [(&str, Ending); 3] =
    [("Released", Ending::Released), ("RolledBack", Ending::RolledBack), ("Stuck", Ending::Stuck)];

pub struct Metered<R> {
    backend: String,
    clock: Clock,
    responder: R,
}

impl<R> Metered<R> {
    pub fn new(aws: &Aws, responder: R) -> Self {
        Self { backend: aws.backend().name.clone(), clock: aws.clock(), responder }
    }

    fn report(&self, release: &Release) {
        let metrics = METRICS.map(|(name, _)| json!({"Name": name, "Unit": "Count"}));
        let mut line = json!({
            "_aws": {
                "Timestamp": self.clock.now().as_millisecond(),
                "CloudWatchMetrics": [{"Namespace": "LambdaRelease", "Dimensions": [["Backend"]], "Metrics": metrics}],
            },
            "Backend": self.backend,
            "release": release.id,
        });
        for (name, ending) in METRICS {
            line[name] = u8::from(release.ending == Some(ending)).into();
        }
        println!("{line}");
    }
}

impl<R: Responder> Responder for Metered<R> {
    async fn validate(&self, release: &Release, first: &Target) -> Result<Option<Failure>, Error> {
        self.responder.validate(release, first).await
    }

    /// Reports first: a reply that cannot be delivered must not keep the alarm on `Stuck` quiet.
    async fn reply(&self, release: &Release, first: Option<&Target>) -> Result<(), Error> {
        if release.kind != Kind::Invoke {
            self.report(release);
        }
        self.responder.reply(release, first).await
    }
}
