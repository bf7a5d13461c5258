use std::time::Duration;

use anyhow::{Result, bail};
use clap::{ArgGroup, Args};
use model::Release;
use rollout::operator::{
    Foreseen, Obstacle, Operator, Rollback, RollbackDecision, RollbackRequest, Which,
};
use serde_json::{Value, json};
use text::counted;
use tokio::time::{Instant, sleep};

use crate::backend::connect;
use crate::options::{Access, Following, Why, examples};
use crate::outcome::{self, Outcome, Waiter};
use crate::output::{Exit, Report, note, table};
use crate::view;

/// How many aliases are named before the rollback starts, and after it.
const NAMED: usize = 20;
/// How long another release may take to settle what is to be done. An undo gives up after five minutes.
const PATIENCE: Duration = Duration::from_secs(6 * 60);
const POLL: Duration = Duration::from_secs(1);

/// Take a function's last release back at once, even in mid-canary, and hold its code
#[derive(Args)]
#[command(group = ArgGroup::new("subject").args(["release", "stack", "only"]).required(true).multiple(true))]
#[command(after_help = examples!("rollback orders --reason 'Wrong totals'", "rollback 3f9a --only Billing --dry-run", "rollback orders:live --to 7"))]
pub struct Options {
    /// FUNCTION[:ALIAS], a release's id, or the start of one
    release: Option<String>,
    /// The release of this stack's functions, in place of RELEASE
    #[arg(long, value_name = "NAME", conflicts_with = "release")]
    stack: Option<String>,
    /// Take back only the function with this key or name. May be repeated. Without RELEASE, from its last release
    #[arg(long, value_name = "KEY")]
    only: Vec<String>,
    /// Move the one alias that is named to this version
    #[arg(long, value_name = "VERSION", requires = "release", conflicts_with_all = ["only", "stack", "force"])]
    to: Option<u64>,
    /// Also take back aliases that have been moved since, and delete those that the release created
    #[arg(long)]
    force: bool,
    /// Show what would go back, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    why: Why,
    #[command(flatten)]
    following: Following,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let request = RollbackRequest {
        which: options.which(),
        only: &options.only,
        force: options.force,
        to: options.to,
        dry_run: options.dry_run,
    };
    let until = Instant::now() + PATIENCE;
    let mut awaited = None;
    loop {
        match operator.decide_rollback(request).await? {
            RollbackDecision::Start(rollback) if options.dry_run => {
                return Ok(describe(&rollback, operator));
            }
            RollbackDecision::Start(rollback) => return start(&rollback, options, operator).await,
            RollbackDecision::Done {
                release,
                explanation,
            } => {
                let json = json!({"RollsBack": release.id, "Summary": explanation, "Aliases": [], "Problems": []});
                return Ok(Report::new(explanation, json));
            }
            RollbackDecision::Wait(release) => {
                let id = &release.id;
                if Instant::now() >= until {
                    let show = operator.command(&format!("show {id}"));
                    bail!("release {id} is still at work on it, so nothing was done. See: {show}");
                }
                if awaited.as_ref() != Some(id) {
                    note(&format!(
                        "Release {id} is at work on it. Waiting to see where that leaves it."
                    ));
                    awaited = Some(id.clone());
                }
                sleep(POLL).await;
            }
        }
    }
}

impl Options {
    fn which(&self) -> Option<Which<'_>> {
        match &self.stack {
            Some(stack) => Some(Which::Stack(stack)),
            None => self.release.as_deref().map(Which::Named),
        }
    }
}

async fn start(rollback: &Rollback, options: &Options, operator: &Operator) -> Result<Report> {
    announce(rollback, operator);
    let command = match (&rollback.undone, options.to) {
        (Some(undone), _) => format!("rollback {}", undone.id),
        (None, version) => format!("rollback --to {}", version.unwrap_or_default()),
    };
    let request = outcome::request(rollback.plan.clone(), &command, &options.why, operator).await;
    let outcome = Waiter::new(operator, &options.following)?
        .start(request)
        .await?;
    let mut report = outcome.report(operator);
    let Outcome::Read(record) = &outcome else {
        return Ok(report);
    };
    if report.exit != Exit::Done || outcome.ending().is_none() {
        return Ok(report);
    }
    for change in rollback.still_in_service(record) {
        let alias = operator.alias_label(&change.alias);
        let routing = view::routing(change.last_seen());
        let to = operator.command(&format!(
            "rollback {} --to VERSION",
            operator.aws().backend().alias_arn(&change.alias)
        ));
        report.text += &format!("\nBut {alias} still serves version {routing}. To move it: {to}");
        report.exit = Exit::Failed;
    }
    // The release that was stopped has put its aliases back itself, so the rollback's own record lacks them.
    if let Some(stopped) = rollback
        .undone
        .as_ref()
        .filter(|undone| undone.ending.is_none())
    {
        let stopped = operator.record(&stopped.id).await?;
        let undone = stopped
            .changes()
            .filter(|(_, change)| change.undo.is_some());
        for (_, change) in undone.take(NAMED) {
            let alias = operator.alias_label(&change.alias);
            report.text += &match change.last_seen() {
                Some(routing) => format!("\n{alias} is now on {routing}."),
                None => format!("\n{alias} no longer exists."),
            };
        }
    }
    Ok(report)
}

/// A function's name brings back its whole release, which the user may not expect.
fn announce(rollback: &Rollback, operator: &Operator) {
    for warning in &rollback.warnings {
        note(&format!("Warning: {warning}"));
    }
    if !rollback.aliases.iter().any(Foreseen::moves) {
        return;
    }
    if let Some(Release {
        id,
        origin,
        started,
        ending,
        ..
    }) = &rollback.undone
    {
        let verb = if ending.is_some() {
            "Rolling back"
        } else {
            "Stopping"
        };
        note(&format!(
            "{verb} release {id}, started {} by {origin}:",
            view::time(*started)
        ));
    }
    let mut lines = Vec::new();
    for foreseen in &rollback.aliases {
        let alias = operator.alias_label(&foreseen.change.alias);
        match foreseen.earlier() {
            Some(routing) if foreseen.moves() => {
                lines.push(format!("  {alias} goes back to {routing}"))
            }
            None if foreseen.moves() => lines.push(format!(
                "  Warning: {alias} is deleted, as that release created it"
            )),
            None if foreseen.is_left() => lines.push(format!(
                "  Warning: {alias} stays, as that release created it"
            )),
            Some(_) | None => {}
        }
    }
    for line in lines.iter().take(NAMED) {
        note(line);
    }
    if lines.len() > NAMED {
        note(&format!("  and {} more", lines.len() - NAMED));
    }
}

fn describe(rollback: &Rollback, operator: &Operator) -> Report {
    let mut rows = Vec::new();
    let mut aliases = Vec::new();
    let mut problems = Vec::new();
    for foreseen in &rollback.aliases {
        let change = &foreseen.change;
        rows.push([
            operator.function_label(&change.alias),
            change.alias.name.clone(),
            view::routing(change.before()),
            view::routing(change.after()),
            remark(foreseen).to_owned(),
        ]);
        aliases.push(view::change_json(foreseen.wave, change));
        problems.extend(foreseen.obstacle.as_ref().map(Obstacle::to_string));
    }
    let mut parts = vec![table(["FUNCTION", "ALIAS", "FROM", "TO", "NOTES"], rows)];
    parts.extend(
        rollback
            .warnings
            .iter()
            .map(|warning| format!("Warning: {warning}")),
    );
    let moving = rollback.aliases.iter().filter(|foreseen| foreseen.moves());
    let moving = counted(moving.count(), "alias", "aliases");
    parts.push(match (&rollback.refusal, &rollback.undone) {
        (Some(refusal), _) => format!("It would be refused: {refusal}"),
        _ if !problems.is_empty() => format!(
            "Not every alias could go back:\n  {}",
            problems.join("\n  ")
        ),
        (None, Some(undone)) => format!("Rolling back release {} would move {moving}.", undone.id),
        (None, None) => format!("That would move {moving}."),
    });
    if problems.is_empty() {
        problems.extend(rollback.refusal.clone());
    }
    let json = json!({
        "RollsBack": rollback.undone.as_ref().map(|undone| &undone.id),
        "Aliases": Value::from(aliases),
        "Problems": problems,
    });
    Report::paragraphs(parts, json).unless(&problems)
}

fn remark(foreseen: &Foreseen) -> &'static str {
    let change = &foreseen.change;
    if !change.tracked.is_read() {
        "cannot be read"
    } else if change.is_taken_over() {
        "moved since, and left alone"
    } else if foreseen.is_left() {
        "stays, as that release created it"
    } else if !foreseen.moves() {
        "already back"
    } else if change.after().is_none() {
        "deletes the alias"
    } else {
        ""
    }
}
