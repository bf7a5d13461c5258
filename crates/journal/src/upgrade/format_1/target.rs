//! A target, whose states were stored as flags.

use jiff::Timestamp;
use model::{
    AliasChange, AliasId, AliasSettings, AliasState, Attempt, Certainty, Choice, Concurrency,
    Destination, FailureCode, Parameters, Place, Pruning, Purpose, Routing, Setting, Target,
    Tracked, UndoResult,
};
use serde::Deserialize;

use super::words::Lines;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct StoredTarget {
    index: u32,
    wave: u32,
    place: Place,
    #[serde(default)]
    parameters: Parameters,
    #[serde(default)]
    moves: Vec<Move>,
    #[serde(default)]
    surveyed: bool,
    alarms_read_at: Option<Timestamp>,
    #[serde(default)]
    muted: Vec<String>,
    #[serde(default)]
    runs: Vec<Run>,
}

#[derive(Deserialize)]
enum Run {
    Started,
    Succeeded,
    Failed(Lines),
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Move {
    key: String,
    alias: AliasId,
    #[serde(default)]
    rank: u32,
    settings: AliasSettings,
    purpose: Purpose,
    #[serde(flatten)]
    progress: Progress,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Progress {
    /// Whether the alias has been read, where `found` and the target's `surveyed` would mislead.
    read: Option<bool>,
    found: Option<AliasState>,
    found_concurrency: u32,
    change: Option<Destination>,
    code_sha256: Option<String>,
    ready: bool,
    seen: Option<AliasState>,
    intents: Vec<Option<Routing>>,
    warming: bool,
    concurrency_sent: bool,
    concurrency_ready: bool,
    fate: Option<Fate>,
    pruned_below: u64,
    pruned: u32,
    warning: Option<String>,
    unlocked: bool,
}

#[derive(Deserialize)]
enum Fate {
    Restored,
    TakenOver(Option<Routing>),
    Stuck(String),
    Retrying(String),
}

pub(super) fn target(stored: StoredTarget) -> Target {
    let changes = stored
        .moves
        .into_iter()
        .map(|moved| change(moved, stored.surveyed));
    Target {
        index: stored.index,
        wave: stored.wave,
        parameters: stored.parameters,
        changes: changes.collect(),
        prepared: stored.surveyed,
        alarms_read_at: stored.alarms_read_at,
        ignored_alarms: stored.muted,
        attempts: stored.runs.into_iter().map(attempt).collect(),
        ..Target::new(stored.place)
    }
}

fn attempt(run: Run) -> Attempt {
    match run {
        Run::Started => Attempt::Started,
        Run::Succeeded => Attempt::Succeeded(()),
        Run::Failed(lines) => Attempt::Failed(lines.failure(FailureCode::Invocation)),
    }
}

fn change(moved: Move, surveyed: bool) -> AliasChange {
    let progress = moved.progress;
    let is_read = progress
        .read
        .unwrap_or(surveyed || progress.found.is_some());
    let certainty = if !progress.intents.is_empty() {
        Certainty::Unconfirmed(progress.intents)
    } else if progress.warming {
        Certainty::WarmingUp
    } else if is_read {
        Certainty::Confirmed
    } else {
        Certainty::Unread
    };
    let choice = match (progress.change, progress.ready) {
        (None, _) => Choice::Open,
        (Some(Destination::Point(routing)), false) => Choice::Starting(routing),
        (Some(destination), _) => Choice::Made(destination),
    };
    let setting = match (progress.concurrency_sent, progress.concurrency_ready) {
        (false, false) => Setting::Untouched,
        (false, true) => Setting::AlreadyThere,
        (true, false) => Setting::Sent,
        (true, true) => Setting::Ready,
    };
    AliasChange {
        choice,
        code_sha256: progress.code_sha256,
        tracked: Tracked {
            before: progress.found,
            current: progress.seen,
            certainty,
        },
        concurrency: Concurrency {
            found: progress.found_concurrency,
            setting,
        },
        undo: progress.fate.map(undo_result),
        pruning: Pruning {
            below: progress.pruned_below,
            deleted: progress.pruned,
        },
        warning: progress.warning,
        unlocked: progress.unlocked,
        ..AliasChange::new(
            moved.key,
            moved.alias,
            moved.rank,
            moved.settings,
            moved.purpose,
        )
    }
}

fn undo_result(fate: Fate) -> UndoResult {
    match fate {
        Fate::Restored => UndoResult::Restored,
        Fate::TakenOver(theirs) => UndoResult::TakenOver(theirs),
        Fate::Stuck(reason) => UndoResult::Refused(reason),
        Fate::Retrying(reason) => UndoResult::Retrying(reason),
    }
}
