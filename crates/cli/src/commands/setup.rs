use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use bundle::FunctionZip;
use clap::Args;
use serde_json::json;
use setup::{Deployment, Outcome, Removal, Request};

use crate::backend::without_backend;
use crate::confirm::confirm;
use crate::options::{Access, examples};
use crate::output::{Exit, Report, note};
use crate::signals::{Hangup, Signals};

/// Deploy, upgrade or remove the backend
#[derive(Args)]
#[command(after_help = examples!(
    "setup --notify ops@example.com",
    "setup --from target/lambda --parameter FunctionPrefix=shop-",
    "setup --remove"
))]
pub struct Options {
    /// Who hears of approvals and bad endings: an email address, or an SNS topic's ARN
    #[arg(long, value_name = "EMAIL|ARN", value_parser = setup::notify_parameter)]
    notify: Vec<(String, String)>,
    /// Set a parameter of the template. An upgrade keeps the others. May be repeated
    #[arg(long = "parameter", value_name = "NAME=VALUE", value_parser = parse_parameter)]
    parameters: Vec<(String, String)>,
    /// Take the functions from this folder, built from the same commit as this command
    #[arg(long, value_name = "DIR")]
    from: Option<PathBuf>,
    /// Delete the backend, unless it is in use. Its journal stays
    #[arg(long, conflicts_with_all = ["notify", "parameters", "from"])]
    remove: bool,
    /// Do not ask first
    #[arg(long)]
    yes: bool,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    if options.remove {
        remove(options, access).await
    } else {
        deploy(options, access).await
    }
}

async fn deploy(options: &Options, access: &Access) -> Result<Report> {
    let request = Request {
        functions: functions(options)?,
        parameters: [&options.parameters[..], &options.notify].concat(),
    };
    let aws = without_backend(access).await?;
    let deployment = Deployment::plan(&aws, request, &note).await?;
    confirm(&deployment.notice(), options.yes)?;
    let Some(outcome) = unless_interrupted(deployment.run(&note)).await? else {
        return Ok(interrupted(access));
    };
    let backend = format!("backend {} in {}", access.backend, aws.backend().home);
    let selftest = format!("lambda-release selftest{}", access.to_options());
    let text = match outcome {
        Outcome::Created => format!("Created the {backend}. To prove it there: {selftest}"),
        Outcome::Upgraded => format!("Upgraded the {backend}."),
        Outcome::Unchanged => format!("The {backend} is up to date."),
    };
    let json = json!({
        "Backend": access.backend,
        "Outcome": outcome,
        "Warnings": deployment.notes(),
    });
    Ok(Report::new(text, json))
}

async fn remove(options: &Options, access: &Access) -> Result<Report> {
    let name = &access.backend;
    let aws = without_backend(access).await?;
    let removal = Removal::plan(&aws, &note).await?;
    confirm(&removal.notice(), options.yes)?;
    if unless_interrupted(removal.run(&note)).await?.is_none() {
        return Ok(interrupted(access));
    }
    let mut text = format!("The backend {name} is gone from {}.", aws.backend().home);
    if let Some(table) = removal.journal() {
        text += &format!(
            " Its journal is the table {table}: delete that when you no longer want the history."
        );
    }
    let json = json!({"Backend": name, "Outcome": "Removed", "JournalTable": removal.journal()});
    Ok(Report::new(text, json))
}

fn functions(options: &Options) -> Result<Vec<FunctionZip>> {
    if let Some(folder) = &options.from {
        return bundle::read_functions(folder);
    }
    let program = std::env::current_exe().context("cannot find this program's own file")?;
    bundle::carried_by(&program)?.context(
        "only the packaged lambda-release carries the backend's functions. \
         Build them with `cargo lambda build --release`, and pass --from target/lambda",
    )
}

/// `None` if a signal came first.
async fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    let signals = Signals::listen(Hangup::Untouched)?;
    tokio::select! {
        done = work => match done {
            Ok(outcome) => Ok(Some(outcome)),
            Err(error) => Err(anyhow!("{error:#}\nOnce that is mended, the same command finishes the work")),
        },
        () = signals.wait_for(1) => Ok(None),
    }
}

fn interrupted(access: &Access) -> Report {
    let text = "Interrupted. CloudFormation goes on with what it has begun, and the same command finishes the work.";
    let json = json!({"Backend": access.backend, "Outcome": "Interrupted"});
    Report::new(text, json).exit(Exit::Detached)
}

fn parse_parameter(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) => Ok((name.trim().to_owned(), value.trim().to_owned())),
        None => Err("expected NAME=VALUE".to_owned()),
    }
}
