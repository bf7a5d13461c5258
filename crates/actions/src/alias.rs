//! `alias-action`: points an alias at the versions that an earlier action published.

use aws_types::SdkConfig;
use pipeline_job::{Action, Job, JobFailure, Progress};

use crate::parameters::{Parameters, bad_parameters};
use crate::version_list;
use crate::watch::{Order, Watcher};

pub struct AliasAction(pub Watcher);

impl Action for AliasAction {
    async fn run(&self, job: &Job) -> Result<Progress, JobFailure> {
        self.0.run(job, async || self.read(job).await).await
    }
}

impl AliasAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Watcher::new(config).map(Self)
    }

    async fn read(&self, job: &Job) -> Result<Order, JobFailure> {
        let parameters = Parameters::of(job)?;
        let inputs = parameters.inputs(job).await?;
        if inputs.is_empty() {
            return Err(JobFailure::configuration(
                "the action has no input artifact: give it the output of version-action",
            ));
        }
        let mut versions = Vec::new();
        for input in &inputs {
            versions.extend(version_list::read(input)?);
        }
        let home = &self.0.aws.backend().home;
        let manifest = manifest::read_with_versions(&parameters.settings, &versions, home)
            .map_err(bad_parameters)?;
        Order::release(job, manifest, &parameters.settings, versions)
    }
}
