//! The commands. Each has a file with its `Options`, whose doc comments are its help text, and its `run`.

mod abort;
mod apply;
mod approve;
mod check;
mod completions;
mod doctor;
mod freeze;
mod history;
mod init;
mod judge;
mod list;
mod plan;
mod promote;
mod rollback;
mod schema;
mod selftest;
mod setup;
mod show;
mod status;
mod template_macro;
mod try_samples;
mod unfreeze;
mod unhold;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use crate::options::Access;
use crate::output::Report;

const EXIT_CODES: &str = "\
Exit codes:
  0    done
  1    invalid input, a refusal, or another error
  2    wrong usage
  3    the release failed, and every alias is as it was; or try found that one would stop
  4    the release is stuck: some aliases could not be put back
  5    with --exit-code: something would move, or has drifted
  130  interrupted by Ctrl-C or SIGTERM; a release goes on";

/// Release AWS Lambda functions as one, and see what releases did.
#[derive(Parser)]
#[command(name = "lambda-release", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    access: Access,
    /// Print one JSON value on standard output
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
}

#[derive(Subcommand)]
enum Command {
    Doctor(doctor::Options),
    Setup(setup::Options),
    Init(init::Options),
    Check(check::Options),
    Try(try_samples::Options),
    Plan(plan::Options),
    Apply(apply::Options),
    Status(status::Options),
    List(list::Options),
    History(history::Options),
    Show(show::Options),
    Approve(approve::Options),
    Promote(promote::Options),
    Abort(abort::Options),
    Rollback(rollback::Options),
    Unhold(unhold::Options),
    Freeze(freeze::Options),
    Unfreeze(unfreeze::Options),
    Judge(judge::Options),
    Selftest(selftest::Options),
    Macro(template_macro::Options),
    Schema(schema::Options),
    Completions(completions::Options),
}

impl Arguments {
    pub async fn run(&self) -> Result<Report> {
        let access = &self.access;
        match &self.command {
            Command::Doctor(options) => doctor::run(options, access).await,
            Command::Setup(options) => setup::run(options, access).await,
            Command::Init(options) => init::run(options, access).await,
            Command::Check(options) => check::run(options),
            Command::Try(options) => try_samples::run(options, access).await,
            Command::Plan(options) => plan::run(options, access).await,
            Command::Apply(options) => apply::run(options, access).await,
            Command::Status(options) => status::run(options, access).await,
            Command::List(options) => list::run(options, access).await,
            Command::History(options) => history::run(options, access).await,
            Command::Show(options) => show::run(options, access).await,
            Command::Approve(options) => approve::run(options, access).await,
            Command::Promote(options) => promote::run(options, access).await,
            Command::Abort(options) => abort::run(options, access).await,
            Command::Rollback(options) => rollback::run(options, access).await,
            Command::Unhold(options) => unhold::run(options, access).await,
            Command::Freeze(options) => freeze::run(options, access).await,
            Command::Unfreeze(options) => unfreeze::run(options, access).await,
            Command::Judge(options) => judge::run(options),
            Command::Selftest(options) => selftest::run(options, access).await,
            Command::Macro(options) => template_macro::run(options, access).await,
            Command::Schema(_) => Ok(schema::run()),
            Command::Completions(options) => completions::run(options, Self::command()),
        }
    }
}
