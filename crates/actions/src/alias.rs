//! `alias-action`: points an alias at the versions that an earlier action published.

use aws_types::SdkConfig;
use pipeline_job::{Action, Failure, Job, Progress};

use crate::parameters::{Parameters, bad_parameters};
use crate::watch::Watcher;
use crate::{continuation, version_list};

pub struct AliasAction {
    watcher: Watcher,
}

impl Action for AliasAction {
    async fn run(&self, job: &Job) -> Result<Progress, Failure> {
        if let Some(token) = continuation::token(job)? {
            return self.watcher.watch(job, token).await;
        }
        match self.begin(job).await {
            Err(failure) => self.watcher.unless_started(job, failure).await,
            progress => progress,
        }
    }
}

impl AliasAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Ok(Self {
            watcher: Watcher::new(&config)?,
        })
    }

    async fn begin(&self, job: &Job) -> Result<Progress, Failure> {
        let parameters = Parameters::of(job)?;
        let inputs = parameters.inputs(job).await?;
        if inputs.is_empty() {
            return Err(Failure::configuration(
                "the action has no input artifact: give it the output of version-action",
            ));
        }
        let versions = inputs
            .iter()
            .map(version_list::read)
            .collect::<Result<Vec<_>, _>>()?
            .concat();
        let manifest = manifest::read_with_versions(
            &parameters.settings,
            &versions,
            &self.watcher.backend.home,
        )
        .map_err(bad_parameters)?;
        self.watcher
            .release(job, manifest, &parameters.settings)
            .await
    }
}
