//! `rollback`: says what goes back, and takes it back.

use anyhow::{Context, Result, bail};
use journal::keys;
use model::{AliasChange, Ending, Kind, Plan, Purpose, Release, RollbackOptions};
use rollout::RollbackPreview;
use serde_json::{Value, json};
use text::counted;

use super::release;
use crate::arguments::Rollback;
use crate::backend::Backend;
use crate::finding::{Wanted, find};
use crate::output::{Exit, Report, note, table};
use crate::signals::Signals;
use crate::view;

/// How many aliases are named before the rollback starts, and of how many targets.
const NAMED: u32 = 20;

pub async fn rollback(arguments: &Rollback, backend: &Backend) -> Result<Report> {
    let Rollback {
        which,
        dry_run,
        only,
        force,
        why,
        following,
    } = arguments;
    let named = find(which, Wanted::LatestForward, backend).await?;
    let id = &named.id;
    match named.ending {
        _ if named.kind == Kind::Invoke => {
            bail!("{id} only invoked functions, which cannot be taken back")
        }
        None => {
            bail!(
                "release {id} is still running. To stop and undo it: {}",
                backend.command(&format!("abort {id}"))
            )
        }
        Some(Ending::RolledBack) => {
            bail!("release {id} was undone when it failed, so there is nothing to put back")
        }
        Some(_) => {}
    }
    let asked = RollbackOptions {
        only: only.clone(),
        force: *force,
    };
    let found = backend.releases.release_to_roll_back(id, &asked).await?;
    let (undone, options) =
        found.with_context(|| format!("the release that {id} rolls back is missing"))?;
    // A fleet's targets are read in full only when they must be.
    let end = undone
        .targets()
        .end
        .min(if only.is_empty() && undone.kind != Kind::Restore {
            NAMED
        } else {
            u32::MAX
        });
    let targets = backend.releases.targets(&undone.id, 0..end).await?;
    let changes: Vec<_> = targets.iter().flat_map(|target| &target.changes).collect();
    check_named(only, &changes, &undone)?;
    let going: Vec<_> = changes
        .into_iter()
        .filter(|change| change.is_written() && options.covers(change))
        .collect();
    if undone.kind == Kind::Restore {
        check_not_frozen(&going, backend).await?;
        note(&format!(
            "Warning: {id} is itself a rollback, so this releases again what it took back."
        ));
    }
    if *dry_run {
        let preview =
            rollout::preview_rollback(&backend.aws, &backend.releases, &undone, &options).await?;
        return Ok(describe(&undone, &preview, backend));
    }
    announce(&undone, &going, end < undone.targets().end, backend);
    let plan = Plan::Restore {
        release: id.clone(),
        unclaim: false,
        options: asked,
    };
    let request = release::request(plan, &format!("rollback {id}"), why, backend).await;
    release::start(request, following, &mut Signals::listen(), backend).await
}

fn check_named(only: &[String], changes: &[&AliasChange], undone: &Release) -> Result<()> {
    let Some(unknown) = only
        .iter()
        .find(|name| !changes.iter().any(|change| change.is_named(name)))
    else {
        return Ok(());
    };
    let keys: std::collections::BTreeSet<_> =
        changes.iter().map(|change| change.key.as_str()).collect();
    let keys = text::cut_words(&Vec::from_iter(keys).join(", "), 1000);
    bail!(
        "release {} has no function {unknown}. Its keys are: {keys}",
        undone.id
    )
}

/// Taking back a rollback is a way forward, which a freeze forbids.
async fn check_not_frozen(going: &[&AliasChange], backend: &Backend) -> Result<()> {
    for change in going {
        let record = backend
            .releases
            .journal()
            .get(&keys::alias(&change.alias))
            .await?;
        if let Some(freeze) = record
            .as_ref()
            .and_then(|record| record.freeze_at(backend.aws.clock().now()))
        {
            let (function, alias) = (view::function(change, backend), &change.alias.name);
            bail!("this would undo a rollback, and {function}:{alias} is {freeze}");
        }
    }
    Ok(())
}

/// A function's name brings back its whole release, which the user may not expect.
fn announce(undone: &Release, going: &[&AliasChange], in_more_targets: bool, backend: &Backend) {
    note(&format!(
        "Rolling back release {}, started {} by {}:",
        undone.id,
        view::time(undone.started),
        undone.origin
    ));
    for change in going.iter().take(NAMED as usize) {
        let (function, alias) = (view::function(change, backend), &change.alias.name);
        note(&match change.before() {
            Some(routing) => format!("  {function}:{alias} goes back to {routing}"),
            None if undone.owner.is_some() => {
                format!("  Warning: {function}:{alias} stays, as its stack created it")
            }
            None => format!("  Warning: {function}:{alias} is deleted, as that release created it"),
        });
    }
    if going.len() > NAMED as usize || in_more_targets {
        note("  and more");
    }
}

fn describe(
    undone: &Release,
    RollbackPreview { changes, problems }: &RollbackPreview,
    backend: &Backend,
) -> Report {
    let rows = changes.iter().map(|(_, change)| {
        let notes = match (
            change.tracked.is_read(),
            change.is_taken_over(),
            change.moves_traffic(),
            change.after(),
        ) {
            (false, ..) => "cannot be read",
            (_, true, ..) => "moved since, and left alone",
            (_, _, false, _)
                if matches!(change.purpose, Purpose::Restore { to: None, .. })
                    && change.before().is_some() =>
            {
                "stays, as a stack manages it"
            }
            (_, _, false, _) => "already back",
            (.., None) => "deletes the alias",
            (.., Some(_)) => "",
        };
        let (from, to) = (
            view::routing(change.before()),
            view::routing(change.after()),
        );
        [
            view::function(change, backend),
            change.alias.name.clone(),
            from,
            to,
            notes.to_owned(),
        ]
    });
    let moving = changes
        .iter()
        .filter(|(_, change)| change.moves_traffic())
        .count();
    let outcome = match problems.is_empty() {
        true => format!(
            "Rolling back release {} would move {}.",
            undone.id,
            counted(moving, "alias", "aliases")
        ),
        false => format!(
            "Release {} could not be rolled back in full:\n  {}",
            undone.id,
            problems.join("\n  ")
        ),
    };
    let aliases = Value::from_iter(
        changes
            .iter()
            .map(|(wave, change)| view::change_json(*wave, change)),
    );
    let text = format!(
        "{}\n\n{outcome}",
        table(["FUNCTION", "ALIAS", "FROM", "TO", "NOTES"], rows)
    );
    let json = json!({"RollsBack": undone.id, "Aliases": aliases, "Problems": problems});
    Report::new(text, json).exit(if problems.is_empty() {
        Exit::Done
    } else {
        Exit::Failed
    })
}
