use anyhow::Result;
use clap::Args;
use model::{AliasChange, Kind, Purpose, Release, RollbackOptions};
use rollout::RollbackPreview;
use rollout::operator::{Operator, Rollback};
use serde_json::{Value, json};
use text::counted;

use crate::backend::connect;
use crate::options::{Access, Following, WhichRelease, Why, examples};
use crate::outcome::{self, Waiter};
use crate::output::{Report, note, table};
use crate::view;

/// How many aliases are named before the rollback starts.
const NAMED: usize = 20;

/// Put back what a finished release found: at once, with no checks
#[derive(Args)]
#[command(after_help = examples!("rollback orders --dry-run", "rollback 3f9a --only Billing --reason 'Wrong totals'"))]
pub struct Options {
    #[command(flatten)]
    which: WhichRelease,
    /// Show what would go back, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take back only the function with this key or name. May be repeated
    #[arg(long, value_name = "KEY")]
    only: Vec<String>,
    /// Also take back aliases that have been moved since
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    following: Following,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let asked = RollbackOptions {
        only: options.only.clone(),
        force: options.force,
        ..RollbackOptions::default()
    };
    let rollback = operator.plan_rollback(options.which.get(), asked).await?;
    let id = &rollback.undone.id;
    if rollback.undone.kind == Kind::Restore {
        note(&format!(
            "Warning: {id} is itself a rollback, so this releases again what it took back."
        ));
    }
    if options.dry_run {
        let preview = operator.preview_rollback(&rollback).await?;
        return Ok(describe(&rollback.undone, &preview, operator));
    }
    announce(&rollback, operator);
    let command = format!("rollback {id}");
    let request = outcome::request(rollback.plan, &command, &options.why, operator).await;
    let waiter = Waiter::new(operator, &options.following)?;
    Ok(waiter.start(request).await?.report(operator))
}

/// A function's name brings back its whole release, which the user may not expect.
fn announce(rollback: &Rollback, operator: &Operator) {
    let Release {
        id,
        origin,
        owner,
        started,
        ..
    } = &rollback.undone;
    note(&format!(
        "Rolling back release {id}, started {} by {origin}:",
        view::time(*started)
    ));
    for change in rollback.going.iter().take(NAMED) {
        let alias = operator.alias_label(&change.alias);
        note(&match change.before() {
            Some(routing) => format!("  {alias} goes back to {routing}"),
            None if owner.is_some() => format!("  Warning: {alias} stays, as its stack created it"),
            None => format!("  Warning: {alias} is deleted, as that release created it"),
        });
    }
    if rollback.going.len() > NAMED {
        note(&format!("  and {} more", rollback.going.len() - NAMED));
    }
}

fn describe(undone: &Release, preview: &RollbackPreview, operator: &Operator) -> Report {
    let RollbackPreview { changes, problems } = preview;
    let id = &undone.id;
    let rows = changes.iter().map(|(_, change)| {
        [
            operator.function_label(&change.alias),
            change.alias.name.clone(),
            view::routing(change.before()),
            view::routing(change.after()),
            remark(change).to_owned(),
        ]
    });
    let table = table(["FUNCTION", "ALIAS", "FROM", "TO", "NOTES"], rows);
    let outcome = if problems.is_empty() {
        let moving = changes.iter().filter(|(_, change)| change.moves_traffic());
        let moving = counted(moving.count(), "alias", "aliases");
        format!("Rolling back release {id} would move {moving}.")
    } else {
        format!(
            "Release {id} could not be rolled back in full:\n  {}",
            problems.join("\n  ")
        )
    };
    let aliases = changes
        .iter()
        .map(|(wave, change)| view::change_json(*wave, change));
    let json = json!({"RollsBack": id, "Aliases": Value::from_iter(aliases), "Problems": problems});
    Report::paragraphs([table, outcome], json).unless(problems)
}

fn remark(change: &AliasChange) -> &'static str {
    let was_created = matches!(change.purpose, Purpose::Restore { to: None, .. });
    if !change.tracked.is_read() {
        "cannot be read"
    } else if change.is_taken_over() {
        "moved since, and left alone"
    } else if change.moves_traffic() && change.after().is_none() {
        "deletes the alias"
    } else if change.moves_traffic() {
        ""
    } else if was_created && change.before().is_some() {
        "stays, as a stack manages it"
    } else {
        "already back"
    }
}
