//! How far a release has come. None of this grows with the fleet.

use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, Event, Failure, FailureCode, Gate, Happening, Judged, Kind, Owner, Plan, State,
    is_default,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Release {
    pub id: String,
    pub kind: Kind,
    /// The features that its plan needs. They are kept here, as a worker that lacks one may be unable to read the plan.
    pub features: Vec<String>,
    /// Who asked, in words.
    pub origin: String,
    pub asker: Actor,
    /// A stack or a pipeline asked, so it leaves alone what a person has rolled back.
    pub automatic: bool,
    pub owner: Option<Owner>,
    pub started: Timestamp,
    /// When whoever asked stops waiting.
    pub answer_by: Option<Timestamp>,
    pub phase: Phase,
    /// When the phase began.
    pub since: Timestamp,
    /// How many of the phase's targets this round has visited.
    pub visited: u32,
    /// Why a target of this round was not ready, so that the phase needs another.
    pub waiting_for: Option<String>,
    /// The same for the last whole round, for whoever follows the release.
    pub held_up_by: Option<String>,
    pub watch: Watch,
    pub waves: Vec<Wave>,
    /// The wave whose remaining waits a person has cut short.
    pub promoted: Option<u32>,
    /// What the judge made of its latest look.
    pub judged: Option<Judged>,
    /// Why it is being undone, or was.
    pub failure: Option<Failure>,
    /// Set once every lock is given back.
    pub ending: Option<Ending>,
    pub counts: Counts,
    /// Its payloads and results have been dropped.
    pub expired: bool,
    /// The number of the execution that drives it. Any other ends when it sees this.
    pub execution: Option<u64>,
    /// The length of the trail.
    pub events: u32,
    /// The length of the trail up to its last event that is announced on the bus.
    pub news: u32,
    /// The trail's last events, until they are known to have items of their own.
    pub unwritten: Vec<Event>,
}

/// Waves and steps count from zero. The step after the last partial one is the move to 100%.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Phase {
    /// Lists the targets.
    Expand,
    /// Validates, locks, and records what is there.
    #[serde(rename = "Survey")]
    Prepare,
    /// Publishes, and waits until every version is ready.
    Publish,
    BeforeTraffic {
        wave: u32,
    },
    /// Watches until `step` may be taken.
    #[serde(rename = "Hold")]
    Wait {
        wave: u32,
        step: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        until: Until,
    },
    Shift {
        wave: u32,
        step: u32,
    },
    AfterTraffic {
        wave: u32,
    },
    Bake {
        wave: u32,
    },
    /// Checks that nobody moved an alias while the release waited.
    Verify,
    /// Invokes a function in each target.
    Invoke,
    /// Gives each alias of this wave, and of those before it, one short try at going back.
    Undo {
        wave: u32,
    },
    /// Retries the aliases that were passed over, and waits for provisioned concurrency.
    #[serde(rename = "Settle")]
    FinishUndo,
    /// Gives back the locks, and counts.
    #[serde(rename = "Close")]
    Unlock,
    Prune,
    #[serde(rename = "Answer")]
    Reply,
    Done,
}

/// What ends a wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Until {
    /// The time of the step before is over.
    #[default]
    Elapsed,
    /// The judge has had its last look.
    Judged,
    Approved,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The plan was carried out, whatever its kind.
    Released,
    /// It failed or was refused, and every alias is as it was.
    RolledBack,
    Stuck,
    /// An invocation across a fleet failed somewhere. There is nothing to undo.
    Failed,
}

/// When the release last looked at what it has released.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Watch {
    /// Every alarm has been read at this time, or later.
    pub alarms_read_at: Option<Timestamp>,
    /// How much of the current wait the alarms went unread. That part does not count.
    pub unwatched: Duration,
    pub aliases_read_at: Option<Timestamp>,
    /// When each step of the wave that is being judged began.
    #[serde(skip_serializing_if = "is_default")]
    pub shifts: Vec<Timestamp>,
    /// When the judge is next to look. `None` until it has read what the aliases did before.
    #[serde(skip_serializing_if = "is_default")]
    pub next_look: Option<Timestamp>,
}

/// The targets from `first` up to, but without, `end`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Wave {
    pub first: u32,
    pub end: u32,
    /// Some alias's traffic moves.
    pub moves: bool,
    /// Some alias that moves has traffic to split, or waits until the others have split theirs.
    pub splits: bool,
    /// Some alias's canary is judged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub judged: bool,
    /// How long a person has to approve it before it begins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Counts {
    pub aliases: u32,
    /// The most aliases that one target has.
    pub widest: u32,
    pub moved: u32,
    pub pruned: u32,
    /// Invocations that succeeded.
    pub invoked: u32,
    /// The undo's first round left something for the later ones.
    #[serde(rename = "Warming")]
    pub undo_unfinished: bool,
    pub restored: CappedList,
    /// Aliases that could not be put back, or invocations that failed.
    pub problems: CappedList,
    pub warnings: CappedList,
}

/// A count, and as many of the things counted as fit a bounded item. The targets hold them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct CappedList {
    pub count: u32,
    pub first: Vec<String>,
}

/// Asks a release to undo. An item of its own, so that it never races the worker's writes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct Stop {
    pub reason: String,
    /// Nobody asked: the execution or the worker died.
    pub lost: bool,
    /// The undo keeps dying too: end from the journal alone.
    pub give_up: bool,
}

impl Release {
    /// Its trail is empty until [`Happening::started`] is recorded.
    pub fn new(id: String, plan: &Plan, origin: String, now: Timestamp) -> Self {
        Self {
            id,
            kind: plan.kind(),
            features: plan.features(),
            origin: text::cut(&text::one_line(&origin), 1000),
            asker: Actor::default(),
            automatic: false,
            owner: None,
            started: now,
            answer_by: None,
            phase: Phase::Expand,
            since: now,
            visited: 0,
            waiting_for: None,
            held_up_by: None,
            watch: Watch::default(),
            waves: Vec::new(),
            promoted: None,
            judged: None,
            failure: None,
            ending: None,
            counts: Counts::default(),
            expired: false,
            execution: None,
            events: 0,
            news: 0,
            unwritten: Vec::new(),
        }
    }

    /// Whether the outcome is final, pruning included.
    pub fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Reply | Phase::Done)
    }

    /// Whether its whole purpose is to take aliases back: a rollback or a Delete that has not been refused.
    pub fn is_way_back(&self) -> bool {
        matches!(self.kind, Kind::Restore | Kind::Remove) && self.failure.is_none()
    }

    /// Whether it will only take aliases back from now on, so that whoever wants one of them may wait for it.
    pub fn is_leaving(&self) -> bool {
        self.is_way_back() || self.failure.is_some() || self.phase == Phase::Unlock
    }

    /// Where it waits for approval, if it does.
    pub fn gate(&self) -> Option<Gate> {
        self.phase.gate()
    }

    /// Whether a person started it to take back another.
    pub fn is_personal_rollback(&self) -> bool {
        self.kind == Kind::Restore && self.owner.is_none()
    }

    pub fn targets(&self) -> Range<u32> {
        0..self.waves.last().map_or(0, |wave| wave.end)
    }

    pub fn wave(&self, wave: u32) -> &Wave {
        &self.waves[wave as usize]
    }

    pub fn begin(&mut self, phase: Phase, now: Timestamp) {
        (self.phase, self.since, self.visited, self.waiting_for) = (phase, now, 0, None);
        (self.held_up_by, self.watch.unwatched) = (None, Duration::ZERO);
    }

    /// Adds to the trail. Nobody sees the event until the release is saved.
    pub fn record(&mut self, at: Timestamp, what: Happening) {
        if State::of(self.events, &what).is_some() {
            self.news = self.events + 1;
        }
        self.unwritten.push(Event {
            at,
            phase: self.phase,
            what,
        });
        self.events += 1;
    }

    /// The events of [`Self::unwritten`], each with its place in the trail.
    pub fn numbered_unwritten(&self) -> impl Iterator<Item = (u32, &Event)> {
        (self.events - self.unwritten.len() as u32..).zip(&self.unwritten)
    }

    /// The ending that its failure and counts amount to.
    pub fn earned_ending(&self) -> Ending {
        match (
            self.kind,
            self.failure.is_some(),
            self.counts.problems.count,
        ) {
            (_, false, 0) => Ending::Released,
            (Kind::Invoke, ..) => Ending::Failed,
            (_, true, 0) => Ending::RolledBack,
            (_, _, 1..) => Ending::Stuck,
        }
    }

    /// Why it did not end well, if it did not.
    pub fn failure_code(&self) -> Option<FailureCode> {
        match (&self.failure, self.ending) {
            (Some(failure), _) => Some(failure.code),
            (None, Some(Ending::Failed)) => Some(FailureCode::Invocation),
            (None, Some(Ending::Stuck | Ending::RolledBack)) => Some(FailureCode::Other),
            (None, Some(Ending::Released) | None) => None,
        }
    }
}

impl Phase {
    pub fn gate(self) -> Option<Gate> {
        let Self::Wait {
            wave,
            step,
            until: Until::Approved,
        } = self
        else {
            return None;
        };
        Some(Gate { wave, step })
    }

    /// Whether it only watches while time passes.
    pub fn is_a_wait(self) -> bool {
        matches!(self, Self::Wait { .. } | Self::Bake { .. })
    }

    /// The wave whose new versions are going out, if one is.
    pub fn live_wave(self) -> Option<u32> {
        match self {
            Self::BeforeTraffic { wave }
            | Self::Wait { wave, .. }
            | Self::Shift { wave, .. }
            | Self::AfterTraffic { wave }
            | Self::Bake { wave } => Some(wave),
            Self::Expand
            | Self::Prepare
            | Self::Publish
            | Self::Verify
            | Self::Invoke
            | Self::Undo { .. }
            | Self::FinishUndo
            | Self::Unlock
            | Self::Prune
            | Self::Reply
            | Self::Done => None,
        }
    }
}

impl Wave {
    pub fn targets(&self) -> Range<u32> {
        self.first..self.end
    }
}

impl CappedList {
    const BYTES: usize = 40_000;

    pub fn push(&mut self, name: String) {
        self.count += 1;
        if self.first.len() < 300
            && self.first.iter().map(String::len).sum::<usize>() + name.len() <= Self::BYTES
        {
            self.first.push(text::one_line(&name));
        }
    }

    /// For what may be found again and again.
    pub fn push_new(&mut self, name: String) {
        if self.count as usize == self.first.len() && !self.first.contains(&name) {
            self.push(name);
        }
    }

    /// The first `most`, and how many are left out.
    pub fn join(&self, most: usize, separator: &str) -> String {
        let shown = &self.first[..self.first.len().min(most)];
        match self.count as usize - shown.len() {
            0 => shown.join(separator),
            rest => format!("{}{separator}and {rest} more", shown.join(separator)),
        }
    }
}

impl Stop {
    pub fn asked(reason: impl Into<String>) -> Self {
        Self {
            reason: text::cut(&text::one_line(&reason.into()), 2000),
            lost: false,
            give_up: false,
        }
    }

    pub fn lost(reason: impl Into<String>) -> Self {
        Self {
            lost: true,
            ..Self::asked(reason)
        }
    }

    pub fn failure(&self) -> Failure {
        let code = if self.lost {
            FailureCode::Lost
        } else {
            FailureCode::Aborted
        };
        Failure::new(
            code,
            format_args!("the release was stopped: {}", self.reason),
        )
    }
}
