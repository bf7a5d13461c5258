//! What is published of a release. The JSON is public, and holds no payload, result or log.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{AliasChange, Ending, Event, Happening, Kind, Release};

/// What a topic's subscribers may be shown at once.
const MESSAGE_BYTES: usize = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Started,
    Shifted,
    AwaitingApproval,
    Undoing,
    Released,
    RolledBack,
    Stuck,
    Failed,
}

impl State {
    /// The state that the trail's event number `sequence` announces, if it announces one.
    pub fn of(sequence: u32, what: &Happening) -> Option<Self> {
        Some(match what {
            // A command line of format 1 records its start in words alone.
            _ if sequence == 0 => Self::Started,
            Happening::Shifted { .. } => Self::Shifted,
            Happening::AwaitingApproval { .. } => Self::AwaitingApproval,
            Happening::Undoing { .. } => Self::Undoing,
            Happening::Ended {
                ending: Ending::Released,
                ..
            } => Self::Released,
            Happening::Ended {
                ending: Ending::RolledBack,
                ..
            } => Self::RolledBack,
            Happening::Ended {
                ending: Ending::Stuck,
                ..
            } => Self::Stuck,
            Happening::Ended {
                ending: Ending::Failed,
                ..
            } => Self::Failed,
            _ => return None,
        })
    }
}

/// What a release's events have in common.
pub struct Announcement<'a> {
    pub release: &'a Release,
    pub backend: &'a str,
    /// Makes arguments into a command line that reaches the backend.
    pub command: &'a dyn Fn(&str) -> String,
    /// The first [`Self::ALIASES`].
    pub changes: &'a [AliasChange],
}

impl Announcement<'_> {
    pub const ALIASES: usize = 50;

    /// The `detail` for the trail's event number `sequence`, if that announces a state.
    pub fn detail(&self, sequence: u32, Event { what, phase, .. }: &Event) -> Option<Value> {
        let (state, release) = (State::of(sequence, what)?, self.release);
        let summary = match phase.gate().filter(|_| state == State::AwaitingApproval) {
            Some(gate) => format!(
                "{what}. To go on: {}",
                (self.command)(&gate.approval(&release.id))
            ),
            None => what.to_string(),
        };
        let code = match what {
            Happening::Undoing { code, .. } => Some(*code),
            Happening::Ended { code, .. } => *code,
            _ => None,
        };
        let aliases = self.changes.iter().map(|AliasChange { key, alias, .. }| {
            json!({
                "AccountId": alias.place.account,
                "Region": alias.place.region,
                "Key": key,
                "FunctionName": alias.function,
                "Alias": alias.name,
            })
        });
        Some(json!({
            "State": state,
            "ReleaseId": release.id,
            "Sequence": sequence,
            "Backend": self.backend,
            "Kind": release.kind,
            "Origin": release.origin,
            "By": release.asker.by,
            "Reason": release.asker.reason,
            "Summary": summary,
            "FailureCode": code,
            "Message": self.message(state, &summary),
            "Aliases": Value::from_iter(aliases),
            "AliasCount": release.counts.aliases,
        }))
    }

    /// For people. EventBridge pastes a value into a template unescaped, and Slack obeys what stands in angle
    /// brackets, so it has none of the characters that either would act on.
    fn message(&self, state: State, summary: &str) -> String {
        let Release { id, origin, .. } = self.release;
        let mut names: Vec<_> = self
            .changes
            .iter()
            .take(3)
            .map(|it| format!("{}:{}", it.alias.function, it.alias.name))
            .collect();
        let more = (self.release.counts.aliases as usize).saturating_sub(names.len());
        names.extend((more > 0).then(|| format!("and {more} more")));
        let of = if names.is_empty() {
            String::new()
        } else {
            format!(" of {}", names.join(", "))
        };
        let origin = text::cut_words(origin, 200);
        let heading = match (self.release.kind, state) {
            (Kind::Restore, State::Released) => "Rolled back".to_owned(),
            (Kind::Restore, State::RolledBack) => "Rollback refused".to_owned(),
            _ => format!("{state:?}"),
        };
        let message = format!("{heading}: release {id}{of}, started by {origin}. {summary}");
        let plain = text::one_line(&message)
            .replace('"', "'")
            .replace('\\', "/")
            .replace('<', "(")
            .replace('>', ")");
        text::cut_words(&plain, MESSAGE_BYTES)
    }
}
