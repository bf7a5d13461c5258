//! `UserParameters`, and the input files that they choose.

use std::fmt::Display;

use manifest::Document;
use pipeline_job::{Failure, Input, Job, Wanted};

/// `UserParameters`, with the keys that every action has taken out.
pub(crate) struct Parameters {
    pub settings: Document,
    file: Option<String>,
    /// What a manual job gives in place of an artifact.
    inline: Option<Document>,
}

impl Parameters {
    pub fn of(job: &Job) -> Result<Self, Failure> {
        Self::parse(&job.user_parameters(), job)
    }

    pub fn parse(text: &str, job: &Job) -> Result<Self, Failure> {
        let mut settings = Document::parse(text.as_bytes()).map_err(bad_parameters)?;
        let file = settings.take("File").map(|file| {
            file.as_text()
                .map(str::to_owned)
                .ok_or_else(|| bad_parameters("File must be the path of one file"))
        });
        let this = Self {
            file: file.transpose()?,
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
    pub fn require_map(&self) -> Result<(), Failure> {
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
    ) -> Result<Option<Input>, Failure> {
        if let Some(inline) = &self.inline {
            let text = inline
                .as_text()
                .map_or_else(|| inline.to_json().to_string(), str::to_owned);
            return Ok(Some(Input {
                origin: "Input".to_owned(),
                text,
            }));
        }
        match job.input_count() {
            0 => Ok(None),
            _ => job
                .read_input(0, self.file.clone().map_or(otherwise, Wanted::Named))
                .await
                .map(Some),
        }
    }

    /// The file in each input artifact.
    pub async fn inputs(&self, job: &Job) -> Result<Vec<Input>, Failure> {
        let mut inputs = Vec::from_iter(self.first_input(job, Wanted::Only).await?);
        for index in 1..job.input_count() {
            inputs.push(
                job.read_input(index, self.file.clone().map_or(Wanted::Only, Wanted::Named))
                    .await?,
            );
        }
        Ok(inputs)
    }
}

pub(crate) fn bad_parameters(cause: impl Display) -> Failure {
    Failure::configuration(format!("UserParameters: {cause}"))
}

pub(crate) fn bad_input(input: &Input, cause: impl Display) -> Failure {
    Failure::configuration(format!("{}: {cause}", input.origin))
}

/// Refuses keys that only a custom resource can honour.
pub(crate) fn refuse_resource_keys(settings: &Document, keys: &[&str]) -> Result<(), Failure> {
    match keys.iter().find(|key| settings.clone().take(key).is_some()) {
        Some(key) => Err(Failure::configuration(format!(
            "{key} has a meaning only in a stack, not in a pipeline: remove it"
        ))),
        None => Ok(()),
    }
}
