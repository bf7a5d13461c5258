//! The options that several commands share. The doc comments of their fields are help text.

use std::path::PathBuf;

use clap::Args;
use model::Actor;
use rollout::operator::Which;

const DEFAULT_BACKEND: &str = operations::Backend::DEFAULT_NAME;

/// The examples at the end of a command's help.
macro_rules! examples {
    ($($arguments:literal),+) => { concat!("Examples:" $(, "\n  lambda-release ", $arguments)+) };
}
pub(crate) use examples;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Access {
    /// The stack that template.yaml was deployed as
    #[arg(long, global = true, value_name = "STACK", env = "LAMBDA_RELEASE_BACKEND", default_value = DEFAULT_BACKEND)]
    pub backend: String,
    /// A profile from the AWS configuration files
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// The backend's Region
    #[arg(long, global = true)]
    pub region: Option<String>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct WhichRelease {
    /// A release's id, the start of one, or FUNCTION[:ALIAS]
    release: Option<String>,
    /// The release of this stack's functions, in place of RELEASE
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

#[derive(Args)]
pub struct Why {
    /// Why you do this. It is kept beside your ARN
    #[arg(long, value_name = "TEXT", value_parser = parse_reason)]
    pub reason: Option<String>,
}

#[derive(Args)]
pub struct ManifestPath {
    /// A manifest in YAML or JSON, or - for standard input
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// Fill ${NAME} inside the manifest's values. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = manifest::parse_variable)]
    pub variables: Vec<(String, String)>,
}

#[derive(Args)]
pub struct LargeZips {
    /// Send a zip of over 50 MB through this S3 bucket, which must be in the function's Region
    #[arg(long, value_name = "NAME")]
    pub bucket: Option<String>,
}

#[derive(Args)]
pub struct Following {
    /// Do not wait for the outcome
    #[arg(long)]
    pub detach: bool,
}

impl Access {
    /// The options that differ from their defaults, each after a space.
    pub fn to_options(&self) -> String {
        let mut options = String::new();
        if self.backend != DEFAULT_BACKEND {
            options += &format!(" --backend {}", self.backend);
        }
        if let Some(profile) = &self.profile {
            options += &format!(" --profile {profile}");
        }
        if let Some(region) = &self.region {
            options += &format!(" --region {region}");
        }
        options
    }
}

impl WhichRelease {
    pub fn get(&self) -> Which<'_> {
        match &self.stack {
            Some(stack) => Which::Stack(stack),
            None => Which::Named(self.release.as_deref().unwrap_or_default()),
        }
    }
}

pub fn parse_reason(text: &str) -> Result<String, String> {
    let reason = text.trim();
    if reason.is_empty() {
        return Err("it is empty".to_owned());
    }
    if reason.len() > Actor::REASON_BYTES {
        return Err(format!(
            "it is over the limit of {} bytes",
            Actor::REASON_BYTES
        ));
    }
    Ok(reason.to_owned())
}
