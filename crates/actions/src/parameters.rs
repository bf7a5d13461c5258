//! `UserParameters`, and the input files that they choose.

use std::fmt::Display;

use manifest::Document;
use pipeline_job::{Input, Job, JobFailure, Wanted};

/// `UserParameters`, with the keys that every action has taken out.
pub(crate) struct Parameters {
    pub settings: Document,
    file: Option<String>,
    /// What a manual job gives in place of an artifact.
    inline: Option<Document>,
}

impl Parameters {
    pub fn of(job: &Job) -> Result<Self, JobFailure> {
        Self::parse(&job.user_parameters(), job)
    }

    pub fn parse(text: &str, job: &Job) -> Result<Self, JobFailure> {
        let mut settings = Document::parse(text.as_bytes()).map_err(bad_parameters)?;
        let file = match settings.take("File") {
            Some(file) => Some(path_in(&file)?),
            None => None,
        };
        let this = Self {
            file,
            inline: settings.take("Input"),
            settings,
        };
        if this.inline.is_some() && (!job.is_manual() || job.input_count() > 0) {
            return Err(bad_parameters(
                "Input is only for a manual job with no artifact: use an input artifact",
            ));
        }
        if this.file.is_some() && job.input_count() == 0 {
            return Err(bad_parameters(
                "File names a file in an input artifact, but the action has none",
            ));
        }
        Ok(this)
    }

    /// Passes if there are no parameters at all.
    pub fn require_map(&self) -> Result<(), JobFailure> {
        if self.settings.is_map() || self.settings.to_json().is_null() {
            return Ok(());
        }
        Err(bad_parameters("expected a map, in JSON or YAML"))
    }

    /// Whether they ask for an input, by `File` or `Input`.
    pub fn name_an_input(&self) -> bool {
        self.file.is_some() || self.inline.is_some()
    }

    /// The file in the first input artifact; `otherwise` chooses it unless `File` does.
    pub async fn first_input(
        &self,
        job: &Job,
        otherwise: Wanted,
    ) -> Result<Option<Input>, JobFailure> {
        if let Some(inline) = &self.inline {
            let text = match inline.as_text() {
                Some(text) => text.to_owned(),
                None => inline.to_json().to_string(),
            };
            return Ok(Some(Input {
                origin: "Input".to_owned(),
                text,
            }));
        }
        if job.input_count() == 0 {
            return Ok(None);
        }
        job.read_input(0, self.wanted(otherwise)).await.map(Some)
    }

    /// The file in each input artifact.
    pub async fn inputs(&self, job: &Job) -> Result<Vec<Input>, JobFailure> {
        let mut inputs = Vec::from_iter(self.first_input(job, Wanted::Only).await?);
        for index in 1..job.input_count() {
            let wanted = self.wanted(Wanted::Only);
            inputs.push(job.read_input(index, wanted).await?);
        }
        Ok(inputs)
    }

    fn wanted(&self, otherwise: Wanted) -> Wanted {
        self.file.clone().map_or(otherwise, Wanted::Named)
    }
}

fn path_in(file: &Document) -> Result<String, JobFailure> {
    match file.as_text() {
        Some(path) => Ok(path.to_owned()),
        None => Err(bad_parameters("File must be the path of one file")),
    }
}

pub(crate) fn bad_parameters(cause: impl Display) -> JobFailure {
    JobFailure::configuration(format!("UserParameters: {cause}"))
}

pub(crate) fn bad_input(input: &Input, cause: impl Display) -> JobFailure {
    JobFailure::configuration(format!("{}: {cause}", input.origin))
}

/// Refuses keys that only a custom resource can honour.
pub(crate) fn refuse_resource_keys(settings: &Document, keys: &[&str]) -> Result<(), JobFailure> {
    match keys.iter().find(|key| settings.clone().take(key).is_some()) {
        Some(key) => Err(JobFailure::configuration(format!(
            "{key} has a meaning only in a stack, not in a pipeline: remove it"
        ))),
        None => Ok(()),
    }
}
