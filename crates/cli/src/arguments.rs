//! The command line's grammar. Doc comments here are its help text.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

const DEFAULT_BACKEND: &str = "lambda-release";

const EXIT_CODES: &str = "\
Exit codes:
  0    done
  1    invalid input, a refused plan, or another error
  2    wrong usage
  3    the release failed, and every alias is as it was
  4    the release is stuck: some aliases could not be put back
  130  detached by Ctrl-C; the release goes on";

/// Release AWS Lambda functions as one, and see what releases did.
#[derive(Parser)]
#[command(name = "lambda-release", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub access: Access,
    /// Print one JSON value on standard output
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
}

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

impl Access {
    /// The options that differ from their defaults, each after a space.
    pub fn to_options(&self) -> String {
        let backend = Some(&self.backend).filter(|backend| *backend != DEFAULT_BACKEND);
        let options = [("backend", backend), ("profile", self.profile.as_ref()), ("region", self.region.as_ref())];
        options.iter().filter_map(|(name, value)| value.map(|value| format!(" --{name} {value}"))).collect()
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Print a first manifest, with comments
    Init(crate::commands::init::Options),
    /// Validate a manifest, without calling AWS
    Check(File),
    /// Show what apply would do, and change nothing
    Plan {
        #[command(flatten)]
        file: File,
        /// Also write a manifest that is pinned to the code that this plan saw, for apply
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Release a manifest, and follow its progress
    Apply {
        #[command(flatten)]
        file: File,
        #[command(flatten)]
        options: crate::commands::apply::Options,
        #[command(flatten)]
        following: Following,
    },
    /// List a function's releases, newest first
    History {
        /// A name or ARN; with :ALIAS after it, only that alias
        function: String,
        /// How many to list
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show a release's state, aliases and trail
    Show {
        /// The release's id
        release: String,
        /// Show its manifest instead: as given, and normalised
        #[arg(long)]
        manifest: bool,
        /// Follow it until it ends, and exit as apply would
        #[arg(long, conflicts_with = "manifest")]
        follow: bool,
    },
    /// Put back what a finished release found: at once, with no checks
    Rollback {
        /// The release's id
        release: String,
        #[command(flatten)]
        following: Following,
    },
    /// Stop a running release, and put its aliases back
    Abort {
        /// The release's id
        release: String,
        #[command(flatten)]
        following: Following,
    },
    /// Prove the backend in this account, with scratch stacks that are then deleted
    Selftest(crate::commands::selftest::Options),
    /// Print a template as the macro would leave it, and list who is rerouted and who is left on $LATEST
    Macro(TemplateSource),
    /// Print the manifest's JSON Schema
    Schema,
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct File {
    /// A manifest in YAML or JSON, or - for standard input
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// Fill ${NAME} inside the manifest's values; may be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = manifest::parse_variable)]
    pub variables: Vec<(String, String)>,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct TemplateSource {
    /// Plain CloudFormation in YAML or JSON, or - for standard input
    #[arg(value_name = "FILE")]
    pub path: Option<PathBuf>,
    /// A deployed stack, in place of FILE
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
}

#[derive(Args)]
pub struct Following {
    /// Do not wait for the outcome
    #[arg(long)]
    pub detach: bool,
}
