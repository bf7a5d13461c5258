//! The command line's grammar. Doc comments here are its help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use jiff::{Span, SpanRelativeTo};
use model::Actor;

const DEFAULT_BACKEND: &str = operations::Backend::DEFAULT_NAME;

const EXIT_CODES: &str = "\
Exit codes:
  0    done
  1    invalid input, a refused plan, or another error
  2    wrong usage
  3    the release failed, and every alias is as it was
  4    the release is stuck: some aliases could not be put back
  130  interrupted by Ctrl-C or SIGTERM; a release goes on";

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
        let options = [
            ("backend", backend),
            ("profile", self.profile.as_ref()),
            ("region", self.region.as_ref()),
        ];
        options
            .iter()
            .filter_map(|(name, value)| value.map(|value| format!(" --{name} {value}")))
            .collect()
    }
}

macro_rules! examples {
    ($($arguments:literal),+) => { concat!("Examples:" $(, "\n  lambda-release ", $arguments)+) };
}

#[derive(Subcommand)]
pub enum Command {
    /// Print a first manifest, with comments
    #[command(after_help = examples!("init orders billing > release.yaml", "init --stack shop > release.yaml"))]
    Init(crate::commands::init::Options),
    /// Validate a manifest, without calling AWS
    #[command(after_help = examples!("check release.yaml", "check release.yaml --var STAGE=staging"))]
    Check(File),
    /// Show what apply would do, and change nothing
    #[command(after_help = examples!("plan release.yaml", "plan production.yaml --out pinned.json"))]
    Plan {
        #[command(flatten)]
        file: File,
        /// Also write a manifest that is pinned to the code that this plan saw, for apply
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Upload any code that a manifest names, release it, and follow its progress
    #[command(after_help = examples!("apply release.yaml --reason 'Ticket 1234'", "apply pinned.json --wait-for-lock 10m --abort-on-exit"))]
    Apply {
        #[command(flatten)]
        file: File,
        #[command(flatten)]
        options: crate::commands::apply::Options,
        #[command(flatten)]
        why: Why,
        #[command(flatten)]
        following: Following,
    },
    /// Show what is live, and whether it is what was released
    #[command(after_help = examples!("status orders", "status --stack shop"))]
    Status(Subjects),
    /// List releases, newest first
    #[command(after_help = examples!("list", "list --running"))]
    List {
        /// Only those that are running
        #[arg(long)]
        running: bool,
        /// Only those that are stuck, and have not been mended since
        #[arg(long)]
        stuck: bool,
        /// How many to list
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// List a function's releases, newest first
    #[command(after_help = examples!("history orders:live"))]
    History {
        /// A name or ARN; with :ALIAS after it, only that alias
        function: String,
        /// How many to list
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
        limit: u32,
    },
    /// Show a release's state, aliases and trail
    #[command(after_help = examples!("show 3f9a", "show orders --follow", "show orders --evidence > evidence.json"))]
    Show {
        #[command(flatten)]
        which: Which,
        /// Show its manifest instead: as given, and normalised
        #[arg(long)]
        manifest: bool,
        /// Print the counts that it was judged on instead, as a line of JSON for each target
        #[arg(long, conflicts_with = "manifest")]
        evidence: bool,
        /// Follow it until it ends, and exit as apply would
        #[arg(long, conflicts_with_all = ["manifest", "evidence"])]
        follow: bool,
    },
    /// Let a release that waits for approval go on
    #[command(after_help = examples!("approve orders --reason 'The dashboards look fine'"))]
    Approve {
        #[command(flatten)]
        which: Which,
        /// Approve only if it waits at this gate, which messages give as WAVE.STEP
        #[arg(long)]
        gate: Option<String>,
        #[command(flatten)]
        why: Why,
    },
    /// Skip the current wave's remaining waits and bake. Hooks still run, and nothing is approved
    #[command(after_help = examples!("promote --stack shop"))]
    Promote {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        why: Why,
    },
    /// Stop a running release, and put its aliases back
    #[command(after_help = examples!("abort orders --reason 'Checkout is failing'"))]
    Abort {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        why: Why,
        #[command(flatten)]
        following: Following,
    },
    /// Put back what a finished release found: at once, with no checks
    #[command(after_help = examples!("rollback orders --dry-run", "rollback 3f9a --only Billing --reason 'Wrong totals'"))]
    Rollback(Rollback),
    /// Refuse every release that would move these aliases. A way back is never refused
    #[command(after_help = examples!("freeze orders billing:live --reason 'Black Friday' --for 4d"))]
    Freeze {
        /// Without :ALIAS, every alias that the function has now
        #[arg(value_name = "FUNCTION[:ALIAS]", required = true)]
        functions: Vec<String>,
        /// Why, for whoever is refused
        #[arg(long, value_name = "TEXT", value_parser = reason)]
        reason: String,
        /// How long, such as 12h or 2d. The default is until unfreeze
        #[arg(long = "for", value_name = "TIME", value_parser = time)]
        time: Option<Duration>,
    },
    /// Lift a freeze
    #[command(after_help = examples!("unfreeze orders billing:live"))]
    Unfreeze {
        /// Without :ALIAS, every alias of the function
        #[arg(value_name = "FUNCTION[:ALIAS]", required = true)]
        functions: Vec<String>,
        #[command(flatten)]
        why: Why,
    },
    /// Judge the counts that show --evidence printed, without calling AWS
    #[command(after_help = examples!("judge evidence.json"))]
    Judge {
        /// A line of JSON for each target, or - for standard input
        #[arg(value_name = "FILE")]
        path: PathBuf,
    },
    /// Prove the backend in this account, with scratch stacks that are then deleted
    #[command(after_help = examples!("selftest", "selftest --clean"))]
    Selftest(crate::commands::selftest::Options),
    /// Print a template as the macro would leave it, and list who is rerouted and who is left on $LATEST
    #[command(after_help = examples!("macro template.yaml", "macro --stack shop"))]
    Macro(TemplateSource),
    /// Print the manifest's JSON Schema
    #[command(after_help = examples!("schema > manifest.schema.json"))]
    Schema,
    /// Print a script that completes these commands in a shell
    #[command(after_help = examples!("completions bash > ~/.local/share/bash-completion/completions/lambda-release"))]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// A release's id, the start of one, or FUNCTION[:ALIAS]
    pub release: Option<String>,
    /// The release of this stack's functions, in place of RELEASE
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
}

#[derive(Args)]
pub struct Subjects {
    /// Without :ALIAS, every alias of the function. With nothing named, those of the latest releases
    #[arg(value_name = "FUNCTION[:ALIAS]")]
    pub functions: Vec<String>,
    /// This stack's functions
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
    /// The aliases that this manifest releases
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Fill ${NAME} inside that manifest's values. May be repeated
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = manifest::parse_variable, requires = "manifest")]
    pub variables: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Rollback {
    #[command(flatten)]
    pub which: Which,
    /// Show what would go back, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Take back only the function with this key or name. May be repeated
    #[arg(long, value_name = "KEY")]
    pub only: Vec<String>,
    /// Also take back aliases that have been moved since
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub why: Why,
    #[command(flatten)]
    pub following: Following,
}

#[derive(Args)]
pub struct Why {
    /// Why you do this. It is kept beside your ARN
    #[arg(long, value_name = "TEXT", value_parser = reason)]
    pub reason: Option<String>,
}

#[derive(Args)]
pub struct File {
    /// A manifest in YAML or JSON, or - for standard input
    #[arg(value_name = "FILE")]
    pub path: PathBuf,
    /// Fill ${NAME} inside the manifest's values. May be repeated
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

fn reason(text: &str) -> Result<String, String> {
    match text.trim() {
        "" => Err("it is empty".to_owned()),
        long if long.len() > Actor::REASON_BYTES => Err(format!(
            "it is over the limit of {} bytes",
            Actor::REASON_BYTES
        )),
        text => Ok(text.to_owned()),
    }
}

fn time(text: &str) -> Result<Duration, String> {
    let span = text.trim().to_ascii_lowercase().parse::<Span>().ok();
    let time = span.and_then(|span| {
        span.to_duration(SpanRelativeTo::days_are_24_hours())
            .ok()?
            .try_into()
            .ok()
    });
    let year = Duration::from_hours(366 * 24);
    time.filter(|time: &Duration| !time.is_zero() && *time <= year)
        .ok_or_else(|| "expected a time of up to a year, such as 90m, 12h or 2d".to_owned())
}
