//! Checks the facts in the caller's own AWS account. `cargo xtask contract --live` runs it.

use std::io::{Write, stdin, stdout};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Context, Error, Result, ensure};
use aws_types::SdkConfig;
use clap::Parser;
use contract::{Outcome, Setting, Stack, TAG};
use futures::StreamExt;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Parser)]
#[command(bin_name = "cargo xtask contract --live --")]
struct Options {
    /// Do not ask before creating anything
    #[arg(long)]
    yes: bool,
    /// Also check provisioned concurrency, which is billed and takes minutes to warm up
    #[arg(long)]
    provisioned: bool,
    /// Also check Managed Instances, on this capacity provider of yours. Its instances are billed.
    #[arg(long, value_name = "ARN")]
    capacity_provider: Option<String>,
    /// Print the facts and their sources, and call nothing
    #[arg(long)]
    list: bool,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run(Options::parse()).await else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

async fn run(options: Options) -> Result<()> {
    if options.list {
        contract::facts().iter().for_each(say);
        return Ok(());
    }
    let config = platform::sdk_loader(&platform::http_client().map_err(Error::msg)?)
        .load()
        .await;
    let name = format!("{TAG}-{:08x}", fastrand::u32(..));
    ask(&config, &name, options.yes).await?;
    let stop = stop_on_signal()?;
    let checked = check(&config, &name, options, stop).await;
    let removed = Stack::remove(&config, &name)
        .await
        .with_context(|| format!("the stack {name} may be left behind"));
    match &removed {
        Ok(()) => say(format!("Removed the stack {name}.")),
        Err(error) if checked.is_err() => eprintln!("error: {error:#}"),
        Err(_) => {}
    }
    checked.and(removed)
}

async fn ask(config: &SdkConfig, name: &str, yes: bool) -> Result<()> {
    let region = config
        .region()
        .context("no Region is set: set AWS_REGION, or AWS_PROFILE")?;
    let caller = aws_sdk_sts::Client::new(config)
        .get_caller_identity()
        .send()
        .await
        .context("cannot use the credentials")?;
    say(format!(
        "In account {}, Region {region}, this creates the stack {name} (two roles, a table, a state machine and an \
         alarm), and one more alarm and functions whose names start the same. All are tagged {TAG}, and are removed at the end.",
        caller.account().unwrap_or_default()
    ));
    if !yes {
        say("Type yes to go on:");
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(answer.trim() == "yes", "nothing was created");
    }
    Ok(())
}

fn stop_on_signal() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for kind in [
        SignalKind::interrupt(),
        SignalKind::terminate(),
        SignalKind::hangup(),
    ] {
        let (mut signals, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            while signals.recv().await.is_some() {
                stop.store(true, Relaxed);
                say("Stopping, and removing what was created.");
            }
        });
    }
    Ok(stop)
}

async fn check(
    config: &SdkConfig,
    name: &str,
    options: Options,
    stop: Arc<AtomicBool>,
) -> Result<()> {
    let mut setting = Setting::new(config.clone(), Stack::create(config, name).await?);
    (setting.provisioned, setting.capacity_provider) =
        (options.provisioned, options.capacity_provider);
    setting.stop = stop;
    let (mut held, mut failed, mut skipped) = (0, 0, 0);
    // One at a time, to leave most of Lambda's 15 calls a second to the account's other users.
    let mut outcomes = pin!(contract::check_all(&setting, 1));
    while let Some((fact, outcome)) = outcomes.next().await {
        let (count, line) = match outcome {
            Outcome::Held => (&mut held, format!("held     {fact}")),
            Outcome::Failed(error) => (&mut failed, format!("FAILED   {fact}: {error:#}")),
            Outcome::Skipped(why) => (&mut skipped, format!("skipped  {fact}: {why}")),
        };
        *count += 1;
        say(line);
    }
    say(format!("{held} held, {failed} failed, {skipped} skipped."));
    ensure!(!setting.is_stopped(), "interrupted");
    ensure!(failed == 0, "not every fact held");
    Ok(())
}

/// A closed output must not stop the clean-up, as `println!` would.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(stdout(), "{line}");
}
