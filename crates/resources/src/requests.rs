//! What is remembered of one resource's requests, and what follows from it for the next. No I/O.
//!
//! These types are stored in the journal, so their serialised form is part of its format.

use std::collections::VecDeque;

use custom_resource::{Change, Failure, Request, Resource};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::stack::Stack;

/// A request older than these is known to be late by its signing time alone.
const REQUESTS_KEPT: usize = 10;

pub(crate) type Outcome = Result<Resource, Failure>;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Requests {
    /// Newest first.
    #[serde(rename = "Receipts")]
    received: VecDeque<Received>,
    /// The resource as CloudFormation was last told it is.
    current: Option<Resource>,
    /// The last Create or Update that was no rollback. Rollbacks leave it, so that one can be continued.
    forward: Option<Forward>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Received {
    id: String,
    made_at: Timestamp,
    #[serde(rename = "Course")]
    meaning: Meaning,
    outcome: Option<Outcome>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Forward {
    id: String,
    made_at: Timestamp,
    /// Hashes of the properties; a Create has no old ones.
    old: Option<String>,
    new: String,
    before: Option<Resource>,
    /// The physical id that it succeeded with, unless the resource had that one already.
    issued: Option<String>,
}

/// What a request amounts to. It is decided on first earlier, as the stack's status changes on.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub(crate) enum Meaning {
    /// A Create or an Update that does what its properties say.
    Forward,
    /// An Update in a rollback. `undoes` is the request to undo, if that ever arrived.
    RollBack { undoes: Option<String> },
    /// A Delete in a rollback, of what the request `undoes` made.
    #[serde(rename = "Withdraw")]
    RollBackCreate { undoes: String },
    /// Any other Delete.
    Delete,
}

pub(crate) enum Admission {
    Admitted(Admitted),
    /// A repeated delivery of a request that has its outcome.
    Answered(Outcome),
    Superseded,
    /// Its stack has finished without it.
    Late,
}

/// The newest request, which alone may act.
pub(crate) struct Admitted {
    /// Also the id of its release or invocation.
    pub id: String,
    pub made_at: Timestamp,
    pub meaning: Meaning,
    /// The resource that the request concerns: as it is, or for a rollback Update as it was before what is undone.
    pub known: Option<Resource>,
    /// Earlier requests that may still be at work.
    pub unfinished: Vec<String>,
}

impl Requests {
    /// `stack` is `None` if its status could not be read.
    pub fn admit(&mut self, id: &str, request: &Request, stack: Option<&Stack>) -> Admission {
        match self
            .received
            .iter()
            .enumerate()
            .find(|(_, earlier)| earlier.id == id)
        {
            Some((
                _,
                Received {
                    outcome: Some(outcome),
                    ..
                },
            )) => return Admission::Answered(outcome.clone()),
            Some((0, _)) => {}
            Some(_) => return Admission::Superseded,
            None if self.has_newer_than(request.made_at) => return Admission::Superseded,
            None if stack.is_some_and(|stack| stack.no_longer_awaits(request)) => {
                return Admission::Late;
            }
            None => self.receive(id, request, stack),
        }
        let Received {
            id,
            made_at,
            meaning,
            ..
        } = self.received[0].clone();
        let known = match (&meaning, &self.forward) {
            (Meaning::RollBack { undoes: Some(_) }, Some(forward)) => forward.before.clone(),
            (Meaning::RollBackCreate { .. }, Some(forward)) => self
                .current
                .clone()
                .filter(|current| Some(&current.physical_id) == forward.issued.as_ref()),
            _ => self.resource_of(request),
        };
        let unfinished = self
            .received
            .iter()
            .skip(1)
            .filter(|earlier| earlier.outcome.is_none());
        let unfinished = unfinished.map(|earlier| earlier.id.clone()).collect();
        Admission::Admitted(Admitted {
            id,
            made_at,
            meaning,
            known,
            unfinished,
        })
    }

    /// Records a request's outcome and returns it. If it has one already, that one stands.
    pub fn record_outcome(&mut self, id: &str, outcome: &Outcome) -> Outcome {
        let Some(age) = self.received.iter().position(|earlier| earlier.id == id) else {
            return outcome.clone();
        };
        let earlier = &mut self.received[age];
        let outcome = earlier
            .outcome
            .get_or_insert_with(|| outcome.clone())
            .clone();
        // Once a newer request has come, CloudFormation is no longer listening to this one.
        if let (0, Ok(resource), Some(forward)) = (age, &outcome, &mut self.forward) {
            match earlier.meaning {
                Meaning::Forward => {
                    let kept = forward
                        .before
                        .as_ref()
                        .is_some_and(|before| before.physical_id == resource.physical_id);
                    forward.issued = (!kept).then(|| resource.physical_id.clone());
                    self.current = Some(resource.clone());
                }
                Meaning::RollBack { .. } => self.current = Some(resource.clone()),
                Meaning::RollBackCreate { .. } => self.current = forward.before.clone(),
                Meaning::Delete => {}
            }
        }
        outcome
    }

    /// Whether the newest request is the Delete that rolls back what the request `id` made.
    pub fn has_cancelled(&self, id: &str) -> bool {
        let meaning = self.received.front().map(|newest| &newest.meaning);
        matches!(meaning, Some(Meaning::RollBackCreate { undoes }) if undoes == id)
    }

    /// Drops what functions returned to requests that were made before `before`. A live resource keeps its attributes.
    pub fn forget_results(&mut self, before: Timestamp) {
        let blank = |resource: &mut Resource| {
            if resource.attributes.contains_key("Result") {
                resource.attributes.values_mut().for_each(String::clear);
            }
        };
        for (age, received) in self
            .received
            .iter_mut()
            .enumerate()
            .filter(|(_, it)| it.made_at < before)
        {
            match &mut received.outcome {
                Some(Ok(resource)) => {
                    let deleted = age == 0 && matches!(received.meaning, Meaning::Delete);
                    self.current
                        .iter_mut()
                        .filter(|it| deleted && it.physical_id == resource.physical_id)
                        .for_each(blank);
                    blank(resource);
                }
                Some(Err(failure)) => *failure = failure.without_output(),
                None => {}
            }
        }
        self.forward
            .iter_mut()
            .filter(|it| it.made_at < before)
            .flat_map(|it| &mut it.before)
            .for_each(blank);
    }

    /// Signing times are whole seconds, so requests of one second count in the order they arrive.
    fn has_newer_than(&self, made_at: Timestamp) -> bool {
        self.received
            .front()
            .is_some_and(|newest| newest.made_at.as_second() > made_at.as_second())
    }

    fn receive(&mut self, id: &str, request: &Request, stack: Option<&Stack>) {
        let (id, made_at, new) = (
            id.to_owned(),
            request.made_at,
            fingerprint(&request.properties),
        );
        let (meaning, old) = match &request.change {
            Change::Create => (Meaning::Forward, None),
            Change::Update { old_properties, .. } => {
                let old = fingerprint(old_properties);
                (self.meaning_of_update(&old, &new, stack), Some(old))
            }
            Change::Delete { physical_id } => (self.meaning_of_delete(physical_id, stack), None),
        };
        if let Meaning::Forward = meaning {
            let before = self
                .resource_of(request)
                .or(request.physical_id().map(Resource::new));
            self.forward = Some(Forward {
                id: id.clone(),
                made_at,
                old,
                new,
                before,
                issued: None,
            });
        }
        self.received.push_front(Received {
            id,
            made_at,
            meaning,
            outcome: None,
        });
        self.received.truncate(REQUESTS_KEPT);
    }

    fn meaning_of_update(&self, old: &str, new: &str, stack: Option<&Stack>) -> Meaning {
        let follows = self.forward.as_ref().filter(|forward| forward.new == old);
        let swaps = follows.filter(|forward| forward.old.as_deref() == Some(new));
        let undoes = match stack {
            // A rollback resolves references anew, so it need not be an exact swap. But an Update that was merely
            // overtaken by its stack's failure looks the same, and must not undo the deployment before this one.
            Some(stack) if stack.is_rolling_back() => {
                swaps.or(follows.filter(|forward| stack.update_includes(forward.made_at)))
            }
            None if swaps.is_some() => swaps,
            _ => return Meaning::Forward,
        };
        Meaning::RollBack {
            undoes: undoes.map(|forward| forward.id.clone()),
        }
    }

    fn meaning_of_delete(&self, physical_id: &str, stack: Option<&Stack>) -> Meaning {
        let Some(forward) = &self.forward else {
            return Meaning::Delete;
        };
        let issued_it = forward.issued.as_deref() == Some(physical_id);
        let is_create = forward.old.is_none();
        let unanswered = self
            .received
            .iter()
            .any(|earlier| earlier.id == forward.id && earlier.outcome.is_none());
        // CloudFormation stops listening to a Create when another resource fails, and later deletes it under an id of
        // its own. Outside a rollback, such an id may be that of an attempt which this Create has replaced.
        let is_rolled_back = |stack: &Stack| {
            (stack.is_rolling_back()
                && (issued_it || (is_create && stack.update_includes(forward.made_at))))
                || (stack.is_deleted_to_undo(forward.made_at) && (issued_it || is_create))
        };
        if stack.is_some_and(is_rolled_back) || (is_create && unanswered) {
            return Meaning::RollBackCreate {
                undoes: forward.id.clone(),
            };
        }
        Meaning::Delete
    }

    fn resource_of(&self, request: &Request) -> Option<Resource> {
        self.current
            .clone()
            .filter(|current| Some(current.physical_id.as_str()) == request.physical_id())
    }
}

/// CloudFormation promises no order of keys.
fn fingerprint(properties: &Value) -> String {
    let mut sorted = properties.clone();
    sorted.sort_all_objects();
    hex::encode(Sha256::digest(sorted.to_string()))
}
