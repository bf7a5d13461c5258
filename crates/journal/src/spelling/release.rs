//! A release's head, and the events of its trail.

use jiff::Timestamp;
use model::{
    Actor, Counts, Ending, Event, FailureCode, Happening, Judged, Kind, Owner, Phase, Release,
    Watch, Wave,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Lines, is_default};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct StoredRelease {
    id: String,
    kind: Kind,
    #[serde(default, skip_serializing_if = "is_default")]
    requires: Vec<String>,
    origin: String,
    #[serde(default, skip_serializing_if = "is_default")]
    asker: Actor,
    #[serde(default, skip_serializing_if = "is_default")]
    automatic: bool,
    owner: Option<Owner>,
    started: Timestamp,
    answer_by: Option<Timestamp>,
    phase: Phase,
    since: Timestamp,
    visited: u32,
    waiting_for: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    held_up_by: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    watch: Watch,
    waves: Vec<Wave>,
    #[serde(default, skip_serializing_if = "is_default")]
    promoted: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    judged: Option<Judged>,
    failure: Option<Lines>,
    #[serde(default, skip_serializing_if = "is_default")]
    failure_code: FailureCode,
    ending: Option<Ending>,
    tally: Counts,
    #[serde(default, skip_serializing_if = "is_default")]
    expired: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    execution: Option<u64>,
    events: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    news: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    unwritten: Vec<StoredEvent>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct StoredEvent {
    at: Timestamp,
    phase: Phase,
    text: Lines,
    /// Untyped, so that a kind of event that this code does not know is still shown by its text.
    #[serde(default, skip_serializing_if = "is_default")]
    what: Value,
}

impl From<&Release> for StoredRelease {
    fn from(release: &Release) -> Self {
        let it = release.clone();
        Self {
            id: it.id,
            kind: it.kind,
            requires: it.features,
            origin: it.origin,
            asker: it.asker,
            automatic: it.automatic,
            owner: it.owner,
            started: it.started,
            answer_by: it.answer_by,
            phase: it.phase,
            since: it.since,
            visited: it.visited,
            waiting_for: it.waiting_for,
            held_up_by: it.held_up_by,
            watch: it.watch,
            waves: it.waves,
            promoted: it.promoted,
            judged: it.judged,
            failure: it.failure.as_ref().map(Lines::of),
            failure_code: it.failure.map(|failure| failure.code).unwrap_or_default(),
            ending: it.ending,
            tally: it.counts,
            expired: it.expired,
            execution: it.execution,
            events: it.events,
            news: it.news,
            unwritten: it.unwritten.iter().map(Into::into).collect(),
        }
    }
}

impl From<StoredRelease> for Release {
    fn from(it: StoredRelease) -> Self {
        Self {
            id: it.id,
            kind: it.kind,
            features: it.requires,
            origin: it.origin,
            asker: it.asker,
            automatic: it.automatic,
            owner: it.owner,
            started: it.started,
            answer_by: it.answer_by,
            phase: it.phase,
            since: it.since,
            visited: it.visited,
            waiting_for: it.waiting_for,
            held_up_by: it.held_up_by,
            watch: it.watch,
            waves: it.waves,
            promoted: it.promoted,
            judged: it.judged,
            failure: it.failure.map(|lines| lines.failure(it.failure_code)),
            ending: it.ending,
            counts: it.tally,
            expired: it.expired,
            execution: it.execution,
            events: it.events,
            news: it.news,
            unwritten: it.unwritten.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<&Event> for StoredEvent {
    fn from(Event { at, phase, what }: &Event) -> Self {
        Self {
            at: *at,
            phase: *phase,
            text: Lines::new(what, what.output()),
            what: json!(what),
        }
    }
}

impl From<StoredEvent> for Event {
    fn from(
        StoredEvent {
            at,
            phase,
            text,
            what,
        }: StoredEvent,
    ) -> Self {
        let what = serde_json::from_value(what).unwrap_or_else(|_| {
            let (text, output) = text.split();
            Happening::Said {
                text: text::one_line(text),
                output,
            }
        });
        Self { at, phase, what }
    }
}
