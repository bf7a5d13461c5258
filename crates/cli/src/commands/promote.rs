use anyhow::Result;
use clap::Args;

use crate::backend::{actor, connect};
use crate::options::{Access, WhichRelease, Why, examples};
use crate::output::Report;
use crate::view;

/// Skip the current wave's remaining waits and bake. Hooks still run, and nothing is approved
#[derive(Args)]
#[command(after_help = examples!("promote --stack shop"))]
pub struct Options {
    #[command(flatten)]
    which: WhichRelease,
    #[command(flatten)]
    why: Why,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let actor = actor(operator, options.why.reason.as_deref()).await;
    let release = operator
        .find_running(options.which.get(), "promote")
        .await?;
    let id = &release.id;
    let promotion = operator.promote(&release, &actor).await?;
    let mut done = format!("Promoted release {id}: it skips the remaining waits and the bake");
    if release.waves.len() > 1 {
        done += &format!(" of wave {}", promotion.wave + 1);
    }
    done += ".";
    if let Some(gate) = release.gate() {
        let approve = operator.command(&gate.approval(id));
        done += &format!("\nIt still waits for approval: {approve}");
    }
    let record = operator.record(id).await?;
    let text = view::steered(&done, &record, operator);
    Ok(Report::new(text, view::record_json(&record)))
}
