//! A release's head: how far it has come. None of this grows with the fleet.

use std::fmt::{self, Display};
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, Counts, Course, Ending, Event, Failure, FailureCode, Findings, Gate, Happening, Judged,
    Kind, Owner, Phase, Plan, State, is_default,
};

const ORIGIN_BYTES: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Release {
    pub id: String,
    pub kind: Kind,
    /// Who asked, in words.
    pub origin: String,
    pub asker: Actor,
    /// A stack or a pipeline asked, and no person.
    pub automatic: bool,
    pub owner: Option<Owner>,
    pub started: Timestamp,
    /// When whoever asked stops waiting.
    pub answer_by: Option<Timestamp>,
    pub course: Course,
    pub phase: Phase,
    /// When the phase began.
    pub since: Timestamp,
    /// How many of the phase's targets this round has visited.
    pub visited: u32,
    /// Why a target of this round was not ready, so that the phase needs another.
    pub waiting_for: Option<String>,
    /// Why the last whole round did not end the phase, for whoever follows the release.
    pub held_up_by: Option<Waiting>,
    pub watch: Watch,
    pub waves: Vec<Wave>,
    /// The wave whose remaining waits a person has cut short.
    pub promoted: Option<u32>,
    /// What the judge made of its latest look.
    pub judged: Option<Judged>,
    /// What the samples of its waves so far have shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub samples: Findings,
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

/// What keeps a phase from ending. Each holds its reason in words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Waiting {
    /// Something outside the release, such as a lock or a version that is Pending.
    NotReady(String),
    /// The judge wants more calls.
    MoreCalls(String),
    /// The judge has a doubt.
    InDoubt(String),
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
    /// A look before this reads only the logs.
    #[serde(skip_serializing_if = "is_default")]
    pub next_metrics: Option<Timestamp>,
    /// Under Auto, what the latest look says is to end the current wait.
    #[serde(skip_serializing_if = "is_default")]
    pub next_move: Option<judge::auto::Move>,
    /// The least and the most weight that the latest step has given an alias.
    #[serde(skip_serializing_if = "is_default")]
    pub weights: Option<[f64; 2]>,
    /// The judge wants a step at 50% before this wave goes to 100%.
    #[serde(skip_serializing_if = "is_default")]
    pub takes_even_step: bool,
    /// Some wave went to 100% with a doubt that was not settled.
    #[serde(skip_serializing_if = "is_default")]
    pub landed_in_doubt: bool,
}

/// The targets from `first` up to, but without, `end`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Wave {
    pub first: u32,
    pub end: u32,
    /// Some alias's traffic moves.
    pub moves: bool,
    /// Some alias that moves has traffic already, so the wave goes through the steps.
    pub splits: bool,
    /// Some alias's canary is judged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub judged: bool,
    /// A hold keeps some alias back.
    #[serde(default, skip_serializing_if = "is_default")]
    pub meets_hold: bool,
    /// An invocation failed in it, so the later waves get none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub failed: bool,
    /// How long a person has to approve it before it begins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approval: Option<Duration>,
}

impl Release {
    /// Its trail is empty until [`Happening::started`] is recorded.
    pub fn new(id: String, plan: &Plan, origin: String, now: Timestamp) -> Self {
        Self {
            id,
            kind: plan.kind(),
            origin: text::cut(&text::one_line(&origin), ORIGIN_BYTES),
            asker: Actor::default(),
            automatic: false,
            owner: None,
            started: now,
            answer_by: None,
            course: Course::of(plan.kind()),
            phase: Phase::Expand,
            since: now,
            visited: 0,
            waiting_for: None,
            held_up_by: None,
            watch: Watch::default(),
            waves: Vec::new(),
            promoted: None,
            judged: None,
            samples: Findings::default(),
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

    /// Whether it will only take aliases back from now on, so that whoever wants one of them may wait for it.
    pub fn is_leaving(&self) -> bool {
        self.course != Course::Forward || self.phase == Phase::Unlock
    }

    /// Why it is being undone or was refused.
    pub fn failure(&self) -> Option<&Failure> {
        self.course.failure()
    }

    /// Changes course, in the phase in which the failure came.
    pub fn fail(&mut self, failure: Failure) {
        let has_written_nothing =
            matches!(self.phase, Phase::Expand | Phase::Prepare | Phase::Publish);
        self.course = if has_written_nothing {
            Course::Refused(failure)
        } else {
            Course::Undoing(failure)
        };
    }

    /// Where it waits for approval, if it does.
    pub fn gate(&self) -> Option<Gate> {
        self.phase.gate()
    }

    pub fn targets(&self) -> Range<u32> {
        0..self.waves.last().map_or(0, |wave| wave.end)
    }

    pub fn wave(&self, wave: u32) -> &Wave {
        &self.waves[wave as usize]
    }

    pub fn begin(&mut self, phase: Phase, now: Timestamp) {
        self.phase = phase;
        self.since = now;
        self.visited = 0;
        self.waiting_for = None;
        self.held_up_by = None;
        self.watch.unwatched = Duration::ZERO;
    }

    /// Adds to the trail. Nobody sees the event until the release is saved.
    pub fn record(&mut self, at: Timestamp, what: Happening) {
        self.events += 1;
        if State::of(&what).is_some() {
            self.news = self.events;
        }
        self.unwritten.push(Event {
            at,
            phase: self.phase,
            what,
        });
    }

    /// How many of the trail's events are known to have items of their own.
    pub fn written_events(&self) -> u32 {
        self.events - self.unwritten.len() as u32
    }

    /// The events of [`Self::unwritten`], each with its place in the trail.
    pub fn numbered_unwritten(&self) -> impl Iterator<Item = (u32, &Event)> {
        (self.written_events()..).zip(&self.unwritten)
    }

    /// The ending that its course and counts amount to.
    pub fn earned_ending(&self) -> Ending {
        let has_problems = self.counts.problems.count > 0;
        if self.failure().is_none() && !has_problems {
            Ending::Released
        } else if self.kind == Kind::Invoke {
            Ending::Failed
        } else if has_problems {
            Ending::Stuck
        } else {
            Ending::RolledBack
        }
    }

    /// Why it did not end well, if it did not.
    pub fn failure_code(&self) -> Option<FailureCode> {
        match (self.failure(), self.ending) {
            (Some(failure), _) => Some(failure.code),
            (None, Some(Ending::Failed)) => Some(FailureCode::Invocation),
            (None, Some(Ending::Stuck | Ending::RolledBack)) => Some(FailureCode::Other),
            (None, Some(Ending::Released) | None) => None,
        }
    }

    /// Leaves out whatever a function returned.
    pub fn forget_results(&mut self) {
        self.course.forget_output();
        for event in &mut self.unwritten {
            event.what.forget_output();
        }
        if self.kind == Kind::Invoke {
            // These quote what the function returned.
            self.counts.problems.first.clear();
        }
    }
}

impl Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotReady(reason) | Self::MoreCalls(reason) | Self::InDoubt(reason) => {
                f.write_str(reason)
            }
        }
    }
}

impl Wave {
    pub fn targets(&self) -> Range<u32> {
        self.first..self.end
    }
}
