use anyhow::Result;
use clap::Args;

use crate::backend::{actor, connect};
use crate::options::{Access, WhichRelease, Why, examples};
use crate::output::Report;
use crate::view;

/// Let a release that waits for approval go on
#[derive(Args)]
#[command(after_help = examples!("approve orders --reason 'The dashboards look fine'"))]
pub struct Options {
    #[command(flatten)]
    which: WhichRelease,
    /// Approve only if it waits at this gate, which messages give as WAVE.STEP
    #[arg(long)]
    gate: Option<String>,
    #[command(flatten)]
    why: Why,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let actor = actor(operator, options.why.reason.as_deref()).await;
    let release = operator
        .find_running(options.which.get(), "approve")
        .await?;
    let id = &release.id;
    let approval = operator
        .approve(&release, options.gate.as_deref(), &actor)
        .await?;
    let done = if approval.by == actor {
        format!("Approved release {id} at gate {}.", approval.gate)
    } else {
        format!("Release {id} was approved a moment ago{}.", approval.by)
    };
    let record = operator.record(id).await?;
    let text = view::steered(&done, &record, operator);
    Ok(Report::new(text, view::record_json(&record)))
}
