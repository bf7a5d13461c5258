//! A release's head, and the events of its trail.

use jiff::Timestamp;
use model::{
    Actor, Counts, Course, Ending, Event, FailureCode, Happening, Judged, Kind, Owner, Phase,
    Release, Waiting, Watch, Wave,
};
use serde::Deserialize;

use super::parse;
use super::phase::{StoredPhase, phase};
use super::words::Lines;
use crate::item::Item;
use crate::{Journal, Result};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Head {
    id: String,
    kind: Kind,
    origin: String,
    #[serde(default)]
    asker: Actor,
    #[serde(default)]
    automatic: bool,
    owner: Option<Owner>,
    started: Timestamp,
    answer_by: Option<Timestamp>,
    phase: StoredPhase,
    since: Timestamp,
    visited: u32,
    waiting_for: Option<String>,
    held_up_by: Option<String>,
    #[serde(default)]
    watch: Watch,
    waves: Vec<Wave>,
    promoted: Option<u32>,
    judged: Option<Judged>,
    failure: Option<Lines>,
    #[serde(default)]
    failure_code: FailureCode,
    ending: Option<Ending>,
    tally: Tally,
    #[serde(default)]
    expired: bool,
    execution: Option<u64>,
    events: u32,
    #[serde(default)]
    news: u32,
    #[serde(default)]
    unwritten: Vec<StoredEvent>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tally {
    #[serde(default)]
    warming: bool,
    #[serde(flatten)]
    counts: Counts,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StoredEvent {
    at: Timestamp,
    phase: StoredPhase,
    text: Lines,
    /// The first backends stored only the text.
    what: Option<Happening>,
}

pub(super) async fn head(journal: &Journal, item: &Item) -> Result<Release> {
    let head: Head = parse(item)?;
    let phase = phase(journal, item, head.phase).await?;
    let mut unwritten = Vec::new();
    for stored in head.unwritten {
        unwritten.push(convert_event(journal, item, stored).await?);
    }
    let failure = head.failure.map(|lines| lines.failure(head.failure_code));
    let course = match (Course::of(head.kind), failure) {
        (course, None) => course,
        (Course::Forward, Some(failure)) => Course::Undoing(failure),
        (_, Some(failure)) => Course::Refused(failure),
    };
    let waiting = match phase {
        Phase::Judge { .. } => Waiting::MoreCalls,
        _ => Waiting::NotReady,
    };
    let mut release = Release {
        id: head.id,
        kind: head.kind,
        origin: head.origin,
        asker: head.asker,
        automatic: head.automatic,
        owner: head.owner,
        started: head.started,
        answer_by: head.answer_by,
        course,
        phase,
        since: head.since,
        visited: head.visited,
        waiting_for: head.waiting_for,
        held_up_by: head.held_up_by.map(waiting),
        watch: head.watch,
        waves: head.waves,
        promoted: head.promoted,
        judged: head.judged,
        ending: head.ending,
        counts: Counts {
            undo_unfinished: head.tally.warming,
            ..head.tally.counts
        },
        expired: head.expired,
        samples: Default::default(),
        execution: head.execution,
        events: head.events,
        // The start is news, though the first backends did not count it.
        news: head.news.max(1),
        unwritten,
    };
    // The first backends took a rollback through the phases of a release.
    if release.course.is_way_back()
        && let Some(last) = release.waves.len().checked_sub(1)
        && (phase == Phase::Publish || phase.live_wave().is_some())
    {
        release.begin(Phase::Undo { wave: last as u32 }, release.since);
    }
    Ok(release)
}

pub(super) async fn event(journal: &Journal, item: &Item) -> Result<Event> {
    convert_event(journal, item, parse(item)?).await
}

async fn convert_event(journal: &Journal, item: &Item, stored: StoredEvent) -> Result<Event> {
    Ok(Event {
        at: stored.at,
        phase: phase(journal, item, stored.phase).await?,
        what: stored.what.unwrap_or_else(|| in_words_alone(&stored.text)),
    })
}

fn in_words_alone(lines: &Lines) -> Happening {
    let (text, output) = lines.split();
    let text = text::one_line(text);
    match text.strip_prefix("Started by ") {
        Some(origin) => Happening::Started {
            origin: origin.to_owned(),
            actor: Actor::default(),
        },
        None => Happening::Said { text, output },
    }
}
