//! A target's item, and how it is kept inside DynamoDB's 400 KB.

use jiff::Timestamp;
use model::{
    AliasChange, AliasId, AliasSettings, AliasState, Attempt, Certainty, Choice, Concurrency,
    Destination, FailureCode, Parameters, Place, Pruning, Purpose, Routing, Setting, Target,
    Tracked, UndoResult,
};
use serde::{Deserialize, Serialize};
use text::cut;

use super::{Lines, is_default, json};

/// Past this, explanations are cut so that the facts fit.
const CROWDED_BYTES: usize = 398_000;
/// The most that an alias's facts add to its record after it has been read, or in the record of its rollback.
const GROWTH_PER_ALIAS: usize = 650;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct StoredTarget {
    index: u32,
    wave: u32,
    place: Place,
    #[serde(default, skip_serializing_if = "is_default")]
    parameters: Parameters,
    #[serde(default)]
    moves: Vec<Move>,
    #[serde(default)]
    surveyed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    alarms_read_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "is_default")]
    muted: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    runs: Vec<Run>,
}

#[derive(Serialize, Deserialize)]
enum Run {
    Started,
    Succeeded,
    Failed(Lines),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Move {
    key: String,
    alias: AliasId,
    #[serde(default, skip_serializing_if = "is_default")]
    rank: u32,
    settings: AliasSettings,
    purpose: Purpose,
    /// Whether the alias has been read, where `found` and the target's `surveyed` would mislead.
    #[serde(default, skip_serializing_if = "is_default")]
    read: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    found: Option<AliasState>,
    #[serde(default, skip_serializing_if = "is_default")]
    found_concurrency: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    change: Option<Destination>,
    #[serde(default, skip_serializing_if = "is_default")]
    code_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    ready: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    seen: Option<AliasState>,
    #[serde(default, skip_serializing_if = "is_default")]
    intents: Vec<Option<Routing>>,
    #[serde(default, skip_serializing_if = "is_default")]
    warming: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    concurrency_sent: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    concurrency_ready: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    fate: Option<UndoResult>,
    #[serde(default, skip_serializing_if = "is_default")]
    pruned_below: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pruned: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    warning: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    unlocked: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    restrained: bool,
}

/// The most that the facts of `target` can come to in bytes, in this release or in its rollback.
pub fn largest_size(target: &Target) -> usize {
    let growth = |change: &AliasChange| {
        let size = |description: &String| json(description).len();
        let states = [&change.tracked.before, &change.tracked.current]
            .into_iter()
            .flatten();
        let held: Vec<_> = states
            .map(|state| &state.description)
            .chain(&change.settings.description)
            .map(size)
            .collect();
        // The longest description may end up in all three places.
        GROWTH_PER_ALIAS + 3 * held.iter().max().unwrap_or(&0) - held.iter().sum::<usize>()
    };
    json(&StoredTarget::whole(target)).len() + target.changes.iter().map(growth).sum::<usize>()
}

impl StoredTarget {
    fn whole(target: &Target) -> Self {
        let run = |attempt: &Attempt| match attempt {
            Attempt::Started => Run::Started,
            Attempt::Succeeded(()) => Run::Succeeded,
            Attempt::Failed(failure) => Run::Failed(Lines::of(failure)),
        };
        Self {
            index: target.index,
            wave: target.wave,
            place: target.place.clone(),
            parameters: target.parameters.clone(),
            moves: target
                .changes
                .iter()
                .map(|change| Move::of(change.clone(), target.prepared))
                .collect(),
            surveyed: target.prepared,
            alarms_read_at: target.alarms_read_at,
            muted: target.ignored_alarms.clone(),
            runs: target.attempts.iter().map(run).collect(),
        }
    }
}

impl From<&Target> for StoredTarget {
    fn from(target: &Target) -> Self {
        let mut stored = Self::whole(target);
        // Fewer aliases than this cannot crowd an item that passed `largest_size`.
        if stored.moves.len() > 10 && json(&stored).len() > CROWDED_BYTES {
            stored.moves.iter_mut().for_each(Move::cut_explanations);
        }
        stored
    }
}

impl From<StoredTarget> for Target {
    fn from(it: StoredTarget) -> Self {
        let attempt = |run| match run {
            Run::Started => Attempt::Started,
            Run::Succeeded => Attempt::Succeeded(()),
            Run::Failed(lines) => Attempt::Failed(Lines::failure(&lines, FailureCode::Invocation)),
        };
        Self {
            index: it.index,
            wave: it.wave,
            place: it.place,
            parameters: it.parameters,
            changes: it
                .moves
                .into_iter()
                .map(|stored| stored.into_change(it.surveyed))
                .collect(),
            prepared: it.surveyed,
            alarms_read_at: it.alarms_read_at,
            ignored_alarms: it.muted,
            attempts: it.runs.into_iter().map(attempt).collect(),
        }
    }
}

impl Move {
    fn of(it: AliasChange, surveyed: bool) -> Self {
        let (change, ready) = match it.choice {
            Choice::Open => (None, false),
            Choice::Starting(routing) => (Some(Destination::Point(routing)), false),
            Choice::Made(destination) => (Some(destination), true),
        };
        Self {
            read: Some(it.tracked.is_read())
                .filter(|read| *read != (surveyed || it.tracked.before.is_some())),
            intents: it.tracked.unconfirmed().to_vec(),
            warming: it.tracked.is_warming_up(),
            key: it.key,
            alias: it.alias,
            rank: it.rank,
            settings: it.settings,
            purpose: it.purpose,
            found: it.tracked.before,
            found_concurrency: it.concurrency.found,
            change,
            code_sha256: it.code_sha256,
            ready,
            seen: it.tracked.current,
            concurrency_sent: it.concurrency.is_written(),
            concurrency_ready: matches!(
                it.concurrency.setting,
                Setting::AlreadyThere | Setting::Ready
            ),
            fate: it.undo,
            pruned_below: it.pruning.below,
            pruned: it.pruning.deleted,
            warning: it.warning,
            unlocked: it.unlocked,
            restrained: it.restrained,
        }
    }

    fn into_change(self, surveyed: bool) -> AliasChange {
        let certainty = match (
            self.intents,
            self.warming,
            self.read.unwrap_or(surveyed || self.found.is_some()),
        ) {
            (writes, ..) if !writes.is_empty() => Certainty::Unconfirmed(writes),
            (_, true, _) => Certainty::WarmingUp,
            (_, false, true) => Certainty::Confirmed,
            (_, false, false) => Certainty::Unread,
        };
        let choice = match (self.change, self.ready) {
            (None, _) => Choice::Open,
            (Some(Destination::Point(routing)), false) => Choice::Starting(routing),
            (Some(destination), _) => Choice::Made(destination),
        };
        let setting = match (self.concurrency_sent, self.concurrency_ready) {
            (false, false) => Setting::Untouched,
            (false, true) => Setting::AlreadyThere,
            (true, false) => Setting::Sent,
            (true, true) => Setting::Ready,
        };
        AliasChange {
            key: self.key,
            alias: self.alias,
            rank: self.rank,
            settings: self.settings,
            purpose: self.purpose,
            choice,
            code_sha256: self.code_sha256,
            tracked: Tracked {
                before: self.found,
                current: self.seen,
                certainty,
            },
            concurrency: Concurrency {
                found: self.found_concurrency,
                setting,
            },
            undo: self.fate,
            pruning: Pruning {
                below: self.pruned_below,
                deleted: self.pruned,
            },
            warning: self.warning,
            unlocked: self.unlocked,
            restrained: self.restrained,
        }
    }

    fn cut_explanations(&mut self) {
        let reason = match &mut self.fate {
            Some(UndoResult::Refused(reason) | UndoResult::Retrying(reason)) => Some(reason),
            Some(UndoResult::Restored | UndoResult::TakenOver(_)) | None => None,
        };
        // A way back is never undone, so it can do without the description that it replaces.
        let states = [&mut self.found, &mut self.seen]
            .into_iter()
            .flatten()
            .filter(|_| self.purpose != Purpose::Advance);
        let replaced = states
            .map(|state| &mut state.description)
            .filter(|it| Some(&**it) != self.settings.description.as_ref());
        for text in reason.into_iter().chain(&mut self.warning).chain(replaced) {
            *text = cut(text, 40);
        }
    }
}
