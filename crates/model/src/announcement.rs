//! What is published of a release. The JSON is public, and holds no payload, result or log.

use serde::Serialize;
use serde_json::{Value, json};

use crate::{AliasChange, Ending, Event, Happening, Kind, Release};

/// What a topic's subscribers may be shown at once.
const MESSAGE_BYTES: usize = 3000;
const DIFFERENCES_BYTES: usize = 1000;
const SAMPLES_BYTES: usize = 800;
const ORIGIN_BYTES: usize = 200;
const NAMED_IN_MESSAGE: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Started,
    Held,
    Shifted,
    AwaitingApproval,
    Suspect,
    Undoing,
    Released,
    RolledBack,
    Stuck,
    Failed,
}

impl State {
    /// The state that an event of the trail announces, if it announces one.
    pub fn of(what: &Happening) -> Option<Self> {
        Some(match what {
            Happening::Started { .. } => Self::Started,
            Happening::KeptBack { .. } => Self::Held,
            Happening::Shifted { .. } | Happening::ShiftedEach { .. } => Self::Shifted,
            Happening::AwaitingApproval { .. } => Self::AwaitingApproval,
            Happening::Suspect { .. } => Self::Suspect,
            Happening::Undoing { .. } => Self::Undoing,
            Happening::Ended { ending, .. } => match ending {
                Ending::Released => Self::Released,
                Ending::RolledBack => Self::RolledBack,
                Ending::Stuck => Self::Stuck,
                Ending::Failed => Self::Failed,
            },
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
    pub fn detail(&self, sequence: u32, event: &Event) -> Option<Value> {
        let state = State::of(&event.what)?;
        let release = self.release;
        let mut summary = event.what.to_string();
        if state == State::AwaitingApproval
            && let Some(gate) = event.phase.gate()
        {
            if !release.samples.is_empty() {
                let samples = text::cut_words(&release.samples.to_string(), SAMPLES_BYTES);
                summary = format!("{summary}. Samples: {samples}");
            }
            let approve = (self.command)(&gate.approval(&release.id));
            summary = format!("{summary}.{} To go on: {approve}", self.differences());
        }
        let code = match &event.what {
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
        let heading = self.heading(state);
        let id = &self.release.id;
        let aliases = self.of_aliases();
        let origin = text::cut_words(&self.release.origin, ORIGIN_BYTES);
        let message = format!("{heading}: release {id}{aliases}, started by {origin}. {summary}");
        let plain = text::one_line(&message)
            .replace('"', "'")
            .replace('\\', "/")
            .replace(" -> ", " to ")
            .replace('<', "(")
            .replace('>', ")")
            .replace("](", "] (");
        let plain = without_mentions(&plain);
        text::cut_words(&plain, MESSAGE_BYTES)
    }

    /// What an approver is asked to let out, as a sentence after a space.
    fn differences(&self) -> String {
        let mut functions = Vec::new();
        for change in self.changes.iter().filter(|change| change.moves_traffic()) {
            let Some(differences) = &change.differences else {
                continue;
            };
            let described = format!("{} ({differences})", change.alias.function);
            if !functions.contains(&described) {
                functions.push(described);
            }
        }
        if functions.is_empty() {
            return String::new();
        }
        format!(
            " Changes: {}.",
            text::cut_words(&functions.join(", "), DIFFERENCES_BYTES)
        )
    }

    fn heading(&self, state: State) -> String {
        match (self.release.kind, state) {
            (Kind::Restore, State::Released) => "Rolled back".to_owned(),
            (Kind::Restore, State::RolledBack) => "Rollback refused".to_owned(),
            (_, State::RolledBack) => "Undone".to_owned(),
            _ => format!("{state:?}"),
        }
    }

    /// Like ` of orders:live, billing:live`.
    fn of_aliases(&self) -> String {
        let named = self.changes.iter().take(NAMED_IN_MESSAGE);
        let mut names: Vec<_> = named
            .map(|change| format!("{}:{}", change.alias.function, change.alias.name))
            .collect();
        let more = (self.release.counts.aliases as usize).saturating_sub(names.len());
        if more > 0 {
            names.push(format!("and {more} more"));
        }
        if names.is_empty() {
            String::new()
        } else {
            format!(" of {}", names.join(", "))
        }
    }
}

/// Chat rooms act on `@here` and its kin. An `@` inside a word, as in an address, stays as it is.
fn without_mentions(text: &str) -> String {
    let mut plain = String::new();
    for character in text.chars() {
        let starts_a_word = !plain.ends_with(char::is_alphanumeric);
        plain.push(character);
        if character == '@' && starts_a_word {
            plain.push(' ');
        }
    }
    plain
}
