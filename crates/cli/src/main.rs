//! `lambda-release`: checks, starts and follows releases. The backend's worker runs them, so they outlive this process.

mod arguments;
mod backend;
mod commands;
mod file;
mod finding;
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
use commands::{
    freeze, history, list, offline, plan, release, rollback, show, status, steer, template_macro,
};
use file::ManifestFile;
use finding::Wanted;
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
        Command::Plan { file, out } => {
            plan::plan(ManifestFile::read(file)?, out.as_deref(), &backend().await?).await
        }
        Command::Apply {
            file,
            options,
            why,
            following,
        } => {
            commands::apply::apply(
                ManifestFile::read(file)?,
                options,
                why,
                following,
                &backend().await?,
            )
            .await
        }
        Command::Status(subjects) => status::status(subjects, &backend().await?).await,
        Command::List {
            running,
            stuck,
            limit,
        } => list::list(*running, *stuck, *limit, &backend().await?).await,
        Command::History { function, limit } => {
            history::history(function, *limit, &backend().await?).await
        }
        Command::Show {
            which,
            manifest,
            evidence,
            follow,
        } => {
            let backend = &backend().await?;
            let id = &finding::find(which, Wanted::Latest, backend).await?.id;
            match (manifest, evidence, follow) {
                (true, ..) => show::manifest(id, backend).await,
                (_, true, _) => show::evidence(id, backend).await,
                (.., true) => release::attach(id, backend).await,
                _ => show::show(id, backend).await,
            }
        }
        Command::Approve { which, gate, why } => {
            steer::approve(which, gate.as_deref(), why, &backend().await?).await
        }
        Command::Promote { which, why } => steer::promote(which, why, &backend().await?).await,
        Command::Abort {
            which,
            why,
            following,
        } => release::abort(which, why, following, &backend().await?).await,
        Command::Rollback(options) => rollback::rollback(options, &backend().await?).await,
        Command::Freeze {
            functions,
            reason,
            time,
        } => freeze::freeze(functions, reason, *time, &backend().await?).await,
        Command::Unfreeze { functions, why } => {
            freeze::unfreeze(functions, why, &backend().await?).await
        }
        Command::Judge { path } => offline::judge(path),
        Command::Selftest(options) => {
            commands::selftest::selftest(options, &arguments.access).await
        }
        Command::Macro(source) => template_macro::preview(source, &arguments.access).await,
        Command::Schema => Ok(offline::schema()),
        Command::Completions { shell } => offline::completions(*shell),
    }
}
