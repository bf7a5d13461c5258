//! `lambda-release`: checks, starts and follows releases. The backend's worker runs them, so they outlive this process.

mod arguments;
mod backend;
mod commands;
mod file;
mod follow;
mod output;
mod pinning;
mod queue;
mod signals;
mod uploads;
mod view;

use std::process::ExitCode;

use clap::Parser;

use arguments::{Arguments, Command};
use backend::Backend;
use commands::{history, offline, plan, release, show, template_macro};
use file::ManifestFile;
use output::Report;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match run(&arguments).await {
        Ok(report) => report.print(arguments.json),
        Err(error) => output::print_error(&error, arguments.json),
    }
}

async fn run(arguments: &Arguments) -> anyhow::Result<Report> {
    let backend = || Backend::find(&arguments.access);
    match &arguments.command {
        Command::Check(file) => offline::check(&ManifestFile::read(file)?),
        Command::Init(options) => commands::init::init(options, &arguments.access).await,
        Command::Plan { file, out } => plan::plan(ManifestFile::read(file)?, out.as_deref(), &backend().await?).await,
        Command::Apply { file, options, following } => {
            commands::apply::apply(ManifestFile::read(file)?, options, following, &backend().await?).await
        }
        Command::Rollback { release, following } => release::rollback(release, following, &backend().await?).await,
        Command::Abort { release, following } => release::abort(release, following, &backend().await?).await,
        Command::History { function, limit } => history::history(function, *limit, &backend().await?).await,
        Command::Show { release, manifest: true, .. } => show::manifest(release, &backend().await?).await,
        Command::Show { release, follow: true, .. } => release::attach(release, &backend().await?).await,
        Command::Show { release, .. } => show::show(release, &backend().await?).await,
        Command::Selftest(options) => commands::selftest::selftest(options, &arguments.access).await,
        Command::Macro(source) => template_macro::preview(source, &arguments.access).await,
        Command::Schema => Ok(offline::schema()),
        Command::Completions { shell } => offline::completions(*shell),
    }
}
