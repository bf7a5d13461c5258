use anyhow::{Error, Result, bail};
use clap::Args;
use selftest::{Finding, Leftovers, Outcome, Selftest};
use serde_json::json;

use crate::backend::{backend_stack, load};
use crate::confirm::confirm;
use crate::options::{Access, examples};
use crate::output::{Exit, Report, note, table};
use crate::signals::{Hangup, Signals};

/// Prove the backend in this account, with scratch stacks that are then deleted
#[derive(Args)]
#[command(after_help = examples!("selftest", "selftest --clean"))]
pub struct Options {
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    /// Also try a canary on an alias with provisioned concurrency, which is slow
    #[arg(long, conflicts_with = "clean")]
    provisioned_concurrency: bool,
    /// Run no checks, and delete the scratch stacks that a killed run left
    #[arg(long)]
    clean: bool,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let config = load(access).await?;
    let backend = backend_stack(&config, access).await?;
    if options.clean {
        let leftovers = Leftovers::find(&config, &backend)
            .await
            .map_err(Error::msg)?;
        return clean(&leftovers, options).await;
    }
    let test =
        Selftest::new(&config, &backend, options.provisioned_concurrency).map_err(Error::msg)?;
    confirm(&test.notice(), options.yes)?;

    let signals = Signals::listen(Hangup::Counted)?;
    let interrupt = async {
        signals.wait_for(1).await;
        note(
            "Interrupted. Deleting the scratch stacks takes a few minutes; interrupt again to leave them.",
        );
    };
    let show = |finding: &Finding| note(&format!("{}: {}", finding.name, finding.outcome));
    let findings = tokio::select! {
        findings = test.run(interrupt, show) => findings,
        () = signals.wait_for(2) => bail!(
            "scratch stacks may be left. Remove them with: lambda-release selftest --clean{}",
            access.to_options()
        ),
    };
    let unless_failed = if signals.has_come() {
        Exit::Detached
    } else {
        Exit::Done
    };
    Ok(report(&findings, unless_failed))
}

async fn clean(leftovers: &Leftovers, options: &Options) -> Result<Report> {
    if !leftovers.stacks.is_empty() {
        let stacks = leftovers.stacks.join("\n  ");
        let notice = format!(
            "This deletes these stacks, even if a selftest is still using them:\n  {stacks}"
        );
        confirm(&notice, options.yes)?;
    }
    Ok(report(&[leftovers.remove().await], Exit::Done))
}

fn report(findings: &[Finding], unless_failed: Exit) -> Report {
    let mut rows = Vec::new();
    let mut checks = Vec::new();
    let mut exit = unless_failed;
    for finding in findings {
        let outcome = finding.outcome.to_string();
        checks.push(json!({"Name": finding.name, "Outcome": outcome, "Detail": finding.detail}));
        rows.push([finding.name.to_owned(), outcome, finding.detail.clone()]);
        if finding.outcome == Outcome::Failed {
            exit = Exit::Failed;
        }
    }
    let text = table(["CHECK", "OUTCOME", "DETAIL"], rows);
    Report::new(text, json!({"Checks": checks})).exit(exit)
}
