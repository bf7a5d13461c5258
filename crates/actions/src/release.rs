//! `release-action`: releases a manifest from an artifact, from `UserParameters`, or from both.

use aws_types::SdkConfig;
use manifest::Document;
use pipeline_job::{Action, Input, Job, JobFailure, Progress, Wanted};

use crate::parameters::{Parameters, bad_input};
use crate::version_list;
use crate::watch::{Order, Watcher};

pub struct ReleaseAction(pub Watcher);

#[derive(Default)]
struct Inputs {
    manifest: Option<Input>,
    versions: Option<Input>,
}

impl Action for ReleaseAction {
    async fn run(&self, job: &Job) -> Result<Progress, JobFailure> {
        self.0.run(job, async || self.read(job).await).await
    }
}

impl ReleaseAction {
    pub fn new(config: SdkConfig) -> Result<Self, String> {
        Watcher::new(config).map(Self)
    }

    async fn read(&self, job: &Job) -> Result<Order, JobFailure> {
        let parameters = Parameters::of(job)?;
        parameters.require_map()?;
        let inputs = read_inputs(job, &parameters).await?;
        let overrides = parameters.settings;
        let origin = match &inputs.manifest {
            None => "UserParameters".to_owned(),
            Some(file) if overrides.is_map() => format!("{} with UserParameters", file.origin),
            Some(file) => file.origin.clone(),
        };
        let document = match &inputs.manifest {
            None => overrides,
            Some(file) => overlaid(file, overrides)?,
        };
        let versions = inputs
            .versions
            .as_ref()
            .map(version_list::read)
            .transpose()?;
        let home = &self.0.aws.backend().home;
        let manifest = match &versions {
            None => manifest::read_release(&document),
            Some(versions) => manifest::read_with_versions(&document, versions, home),
        };
        let manifest =
            manifest.map_err(|error| JobFailure::configuration(format!("{origin}: {error}")))?;
        Order::release(job, manifest, &document, versions.unwrap_or_default())
    }
}

fn overlaid(file: &Input, overrides: Document) -> Result<Document, JobFailure> {
    let mut document =
        Document::parse(file.text.as_bytes()).map_err(|error| bad_input(file, error))?;
    if !document.is_map() {
        let cause = "expected a manifest, which is a YAML or JSON map";
        return Err(bad_input(file, cause));
    }
    document.overlay(overrides);
    Ok(document)
}

async fn read_inputs(job: &Job, parameters: &Parameters) -> Result<Inputs, JobFailure> {
    if job.input_count() > 2 {
        return Err(JobFailure::configuration(
            "give two input artifacts at most: the manifest, then the versions",
        ));
    }
    let usual = Wanted::Usual("release.yaml");
    let Some(first) = parameters.first_input(job, usual).await? else {
        return Ok(Inputs::default());
    };
    let is_list = first.text.trim_start().starts_with('[');
    let has_second = job.input_count() == 2;
    let mut inputs = Inputs::default();
    if is_list && has_second {
        let cause = "is a list, but the manifest comes first: swap the inputs";
        return Err(bad_input(&first, cause));
    } else if is_list {
        inputs.versions = Some(first);
    } else {
        inputs.manifest = Some(first);
    }
    if has_second {
        inputs.versions = Some(job.read_input(1, Wanted::Only).await?);
    }
    Ok(inputs)
}
