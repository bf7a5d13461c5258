//! `selftest`: asks, runs the checks of the crate of that name, and turns signals into a clean-up.

use std::io;

use anyhow::{Context, Error, Result, bail};
use selftest::{Finding, Leftovers, Outcome, Selftest};
use serde_json::json;
use tokio::sync::watch;

use crate::arguments::Access;
use crate::backend::{describe, load};
use crate::output::{Exit, Report, note, table};

#[derive(clap::Args)]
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

pub async fn selftest(options: &Options, access: &Access) -> Result<Report> {
    let config = load(access).await?;
    let backend = describe(&config, &access.backend).await?;
    if options.clean {
        return clean(
            &Leftovers::find(&config, &backend)
                .await
                .map_err(Error::msg)?,
            options,
        )
        .await;
    }
    let test =
        Selftest::new(&config, &backend, options.provisioned_concurrency).map_err(Error::msg)?;
    confirm(&test.notice(), options)?;

    let signals = count_signals().context("cannot listen for Ctrl-C")?;
    let signal = async |count: u32| drop(signals.clone().wait_for(|seen| *seen >= count).await);
    let interrupt = async {
        signal(1).await;
        note(
            "Interrupted. Deleting the scratch stacks takes a few minutes; interrupt again to leave them.",
        );
    };
    let findings = tokio::select! {
        findings = test.run(interrupt, |finding| note(&format!("{}: {}", finding.name, finding.outcome))) => findings,
        () = signal(2) => {
            bail!("scratch stacks may be left. Remove them with: lambda-release selftest --clean{}", access.to_options())
        }
    };
    let interrupted = *signals.borrow() > 0;
    Ok(report(
        &findings,
        if interrupted {
            Exit::Detached
        } else {
            Exit::Done
        },
    ))
}

async fn clean(leftovers: &Leftovers, options: &Options) -> Result<Report> {
    if !leftovers.stacks.is_empty() {
        let stacks = leftovers.stacks.join("\n  ");
        confirm(
            &format!(
                "This deletes these stacks, even if a selftest is still using them:\n  {stacks}"
            ),
            options,
        )?;
    }
    Ok(report(&[leftovers.remove().await], Exit::Done))
}

fn confirm(notice: &str, options: &Options) -> Result<()> {
    note(notice);
    if options.yes {
        return Ok(());
    }
    note("Go on? Type yes or no.");
    let mut answer = String::new();
    io::stdin()
        .read_line(&mut answer)
        .context("cannot read the answer")?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => bail!("nothing was changed: answer yes, or pass --yes"),
    }
}

/// From now on, the signals that ask a program to end are only counted.
#[cfg(unix)]
fn count_signals() -> io::Result<watch::Receiver<u32>> {
    use tokio::signal::unix::{SignalKind, signal};

    let (count, counted) = watch::channel(0);
    for kind in [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ] {
        let (mut signals, count) = (signal(kind)?, count.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                // A closing terminal may hang up twice, which is no request to leave the stacks.
                count.send_modify(|seen| {
                    *seen = if kind == SignalKind::hangup() {
                        1.max(*seen)
                    } else {
                        *seen + 1
                    }
                });
            }
        });
    }
    Ok(counted)
}

#[cfg(windows)]
fn count_signals() -> io::Result<watch::Receiver<u32>> {
    let ((count, counted), mut signals) = (watch::channel(0), tokio::signal::windows::ctrl_c()?);
    tokio::spawn(async move {
        while signals.recv().await.is_some() {
            count.send_modify(|seen| *seen += 1);
        }
    });
    Ok(counted)
}

fn report(findings: &[Finding], unless_failed: Exit) -> Report {
    let rows = findings.iter().map(|it| {
        [
            it.name.to_owned(),
            it.outcome.to_string(),
            it.detail.clone(),
        ]
    });
    let as_json = |[name, outcome, detail]: [String; 3]| json!({"Name": name, "Outcome": outcome, "Detail": detail});
    let checks: Vec<_> = rows.clone().map(as_json).collect();
    let failed = findings
        .iter()
        .any(|finding| finding.outcome == Outcome::Failed);
    let exit = if failed { Exit::Failed } else { unless_failed };
    Report::new(
        table(["CHECK", "OUTCOME", "DETAIL"], rows),
        json!({"Checks": checks}),
    )
    .exit(exit)
}
