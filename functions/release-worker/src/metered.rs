//! Reports endings and stuck releases to CloudWatch, as log lines in its embedded metric format.

use jiff::Timestamp;
use model::{Ending, Failure, Kind, Manifest, Owner, Release, Target};
use operations::Aws;
use platform::Clock;
use rollout::{Error, Responder};
use serde_json::json;

const METRICS: [(&str, Ending); 3] = [
    ("Released", Ending::Released),
    ("RolledBack", Ending::RolledBack),
    ("Stuck", Ending::Stuck),
];
/// How many releases are stuck and not mended.
const UNMENDED: &str = "Unmended";

pub struct Metered<R> {
    backend: String,
    clock: Clock,
    responder: R,
}

impl<R> Metered<R> {
    pub fn new(aws: &Aws, responder: R) -> Self {
        Self {
            backend: aws.backend().name.clone(),
            clock: aws.clock(),
            responder,
        }
    }

    fn report(&self, counts: &[(&str, usize)], release: Option<&str>) {
        let metrics = counts
            .iter()
            .map(|(name, _)| json!({"Name": name, "Unit": "Count"}));
        let metrics: Vec<_> = metrics.collect();
        let mut line = json!({
            "_aws": {
                "Timestamp": self.clock.now().as_millisecond(),
                "CloudWatchMetrics": [{"Namespace": "LambdaRelease", "Dimensions": [["Backend"]], "Metrics": metrics}],
            },
            "Backend": self.backend,
            "release": release,
        });
        for (name, count) in counts {
            line[name] = json!(count);
        }
        println!("{line}");
    }
}

impl<R: Responder> Responder for Metered<R> {
    async fn validate(
        &self,
        release: &Release,
        manifest: &Manifest,
        target: &Target,
    ) -> Result<Option<Failure>, Error> {
        self.responder.validate(release, manifest, target).await
    }

    /// Reports first: a reply that cannot be delivered must not keep the alarm on `Stuck` quiet.
    async fn reply(&self, release: &Release, first: Option<&Target>) -> Result<(), Error> {
        if release.kind != Kind::Invoke {
            let counts =
                METRICS.map(|(name, ending)| (name, usize::from(release.ending == Some(ending))));
            self.report(&counts, Some(&release.id));
        }
        if release.ending == Some(Ending::Stuck) {
            self.report(&[(UNMENDED, 1)], None);
        }
        self.responder.reply(release, first).await
    }

    async fn forget_results(&self, resource: &Owner, before: Timestamp) -> Result<(), Error> {
        self.responder.forget_results(resource, before).await
    }

    fn report_stuck(&self, count: usize) {
        self.report(&[(UNMENDED, count)], None);
    }
}
