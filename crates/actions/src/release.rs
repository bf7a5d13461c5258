//! `release-action`: releases a manifest from an artifact, from `UserParameters`, or from both.

use aws_types::SdkConfig;
use manifest::Document;
use pipeline_job::{Action, Failure, Input, Job, Progress, Wanted};

use crate::parameters::{Parameters, bad_input};
use crate::watch::Watcher;
use crate::{continuation, version_list};

pub struct ReleaseAction {
    watcher: Watcher,
}

impl Action for ReleaseAction {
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

impl ReleaseAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Ok(Self {
            watcher: Watcher::new(&config)?,
        })
    }

    async fn begin(&self, job: &Job) -> Result<Progress, Failure> {
        let parameters = Parameters::of(job)?;
        parameters.require_map()?;
        let (file, versions) = read_inputs(job, &parameters).await?;
        let versions = versions.as_ref().map(version_list::read).transpose()?;

        let overrides = parameters.settings;
        let (origin, document) = match &file {
            None => ("UserParameters".to_owned(), overrides),
            Some(file) => {
                let mut document = Document::parse(file.text.as_bytes())
                    .map_err(|error| bad_input(file, error))?;
                if !document.is_map() {
                    return Err(bad_input(
                        file,
                        "expected a manifest, which is a YAML or JSON map",
                    ));
                }
                let origin = if overrides.is_map() {
                    format!("{} with UserParameters", file.origin)
                } else {
                    file.origin.clone()
                };
                document.overlay(overrides);
                (origin, document)
            }
        };
        let manifest = match &versions {
            Some(versions) => {
                manifest::read_with_versions(&document, versions, &self.watcher.backend.home)
            }
            None => manifest::read_release(&document),
        };
        let manifest =
            manifest.map_err(|error| Failure::configuration(format!("{origin}: {error}")))?;
        self.watcher.release(job, manifest, &document).await
    }
}

/// The manifest's file and the list of versions, each if there is one.
async fn read_inputs(
    job: &Job,
    parameters: &Parameters,
) -> Result<(Option<Input>, Option<Input>), Failure> {
    if job.input_count() > 2 {
        return Err(Failure::configuration(
            "give two input artifacts at most: the manifest, then the versions",
        ));
    }
    let first = parameters
        .first_input(job, Wanted::Usual("release.yaml"))
        .await?;
    let is_list = |input: &Input| input.text.trim_start().starts_with('[');
    match (first, job.input_count()) {
        (Some(list), 2) if is_list(&list) => Err(bad_input(
            &list,
            "is a list, but the manifest comes first: swap the inputs",
        )),
        (Some(list), _) if is_list(&list) => Ok((None, Some(list))),
        (manifest, 2) => Ok((manifest, Some(job.read_input(1, Wanted::Only).await?))),
        (manifest, _) => Ok((manifest, None)),
    }
}
