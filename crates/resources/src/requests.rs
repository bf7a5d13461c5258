//! What is remembered of one resource's requests, and what follows from it for the next. No I/O.
//!
//! These types are stored in the journal, so their serialised form is part of its format.

use std::collections::VecDeque;

use custom_resource::{Change, Reason, Request, Resource};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::stack::Stack;

/// A request older than these is known to be late by its signing time alone.
const REQUESTS_KEPT: usize = 10;

pub(crate) type Outcome = Result<Resource, Reason>;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
pub(crate) struct Requests {
    /// Newest first.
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
    /// A physical id that the deployment before this one replaced, or issued and rolled back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    retired: Option<String>,
    /// Its old properties are those of a request that did not succeed, in a stack that does not roll back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    follows_failure: bool,
}

/// What a request amounts to. It is decided when the request first arrives, because the stack's status may have
/// changed by a later delivery.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub(crate) enum Meaning {
    /// A Create or an Update that does what its properties say.
    Forward,
    /// An Update in a rollback. `undoes` is the request to undo, if that ever arrived.
    RollBack { undoes: Option<String> },
    /// A Delete in a rollback, of what the request `undoes` made.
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
    /// For a forward request, a physical id that the resource no longer has, whether or not a Delete came for it.
    pub retired: Option<String>,
    /// For a forward request, whether its old properties were never carried out.
    pub follows_failure: bool,
    /// The earlier requests that were answered with the `Result` that `known` has, newest first.
    pub same_result: Vec<String>,
}

impl Requests {
    /// `stack` is `None` if its status could not be read.
    pub fn admit(&mut self, id: &str, request: &Request, stack: Option<&Stack>) -> Admission {
        if let Some(age) = self.age_of(id) {
            if let Some(outcome) = &self.received[age].outcome {
                return Admission::Answered(outcome.clone());
            }
            if age > 0 {
                return Admission::Superseded;
            }
        } else if self.has_newer_than(request.made_at) {
            return Admission::Superseded;
        } else if stack.is_some_and(|stack| stack.no_longer_awaits(request)) {
            return Admission::Late;
        } else {
            self.receive(id, request, stack);
        }
        let newest = &self.received[0];
        let known = self.concerned(&newest.meaning, request);
        let forward = self.forward.as_ref();
        let earlier = self.received.iter().skip(1);
        let unfinished = earlier.filter(|earlier| earlier.outcome.is_none());
        Admission::Admitted(Admitted {
            id: newest.id.clone(),
            made_at: newest.made_at,
            meaning: newest.meaning.clone(),
            same_result: self.with_result_of(known.as_ref()),
            known,
            unfinished: unfinished.map(|earlier| earlier.id.clone()).collect(),
            retired: forward.and_then(|forward| forward.retired.clone()),
            follows_failure: forward.is_some_and(|forward| forward.follows_failure),
        })
    }

    fn concerned(&self, meaning: &Meaning, request: &Request) -> Option<Resource> {
        match (meaning, &self.forward) {
            (Meaning::RollBack { undoes: Some(_) }, Some(forward)) => forward.before.clone(),
            (Meaning::RollBackCreate { .. }, Some(forward)) => {
                self.current_as(forward.issued.as_deref())
            }
            _ => self.current_as(request.physical_id()),
        }
    }

    fn with_result_of(&self, resource: Option<&Resource>) -> Vec<String> {
        let result = resource.and_then(|resource| resource.attributes.get("Result"));
        let mut ids = Vec::new();
        for request in &self.received {
            if let (Meaning::Forward, Some(Ok(answer))) = (&request.meaning, &request.outcome)
                && result.is_some()
                && answer.attributes.get("Result") == result
            {
                ids.push(request.id.clone());
            }
        }
        ids
    }

    pub fn is_open(&self, id: &str) -> bool {
        let newest = self.received.front();
        newest.is_some_and(|newest| newest.id == id && newest.outcome.is_none())
    }

    /// The ids of the Creates and Updates that were made before `before`.
    pub fn forward_before(&self, before: Timestamp) -> Vec<String> {
        let is_old = |request: &&Received| {
            request.made_at < before && matches!(request.meaning, Meaning::Forward)
        };
        let old = self.received.iter().filter(is_old);
        old.map(|request| request.id.clone()).collect()
    }

    /// How many requests have come since this one.
    fn age_of(&self, id: &str) -> Option<usize> {
        self.received.iter().position(|request| request.id == id)
    }

    /// Records a request's outcome and returns it. If it has one already, that one stands.
    pub fn record_outcome(&mut self, id: &str, outcome: &Outcome) -> Outcome {
        let Some(age) = self.age_of(id) else {
            return outcome.clone();
        };
        let standing = self.received[age].outcome.get_or_insert(outcome.clone());
        let standing = standing.clone();
        // Once a newer request has come, CloudFormation is no longer listening to this one.
        if age == 0
            && let Ok(resource) = &standing
        {
            self.note_success(resource);
        }
        standing
    }

    /// The newest request has succeeded with `resource`.
    fn note_success(&mut self, resource: &Resource) {
        let Some(forward) = &mut self.forward else {
            return;
        };
        match self.received[0].meaning {
            Meaning::Forward => {
                let old_id = forward.before.as_ref().map(|before| &before.physical_id);
                if old_id != Some(&resource.physical_id) {
                    forward.issued = Some(resource.physical_id.clone());
                }
                self.current = Some(resource.clone());
            }
            Meaning::RollBack { .. } => self.current = Some(resource.clone()),
            Meaning::RollBackCreate { .. } => self.current = forward.before.clone(),
            Meaning::Delete => {}
        }
    }

    /// Whether the newest request is the Delete that rolls back what the request `id` made.
    pub fn has_cancelled(&self, id: &str) -> bool {
        let meaning = self.received.front().map(|newest| &newest.meaning);
        matches!(meaning, Some(Meaning::RollBackCreate { undoes }) if undoes == id)
    }

    /// Drops what functions returned to requests that were made before `before`. A live resource keeps its attributes.
    pub fn forget_results(&mut self, before: Timestamp) {
        for (age, request) in self.received.iter_mut().enumerate() {
            if request.made_at >= before {
                continue;
            }
            match &mut request.outcome {
                Some(Ok(resource)) => {
                    let is_deleted = age == 0 && matches!(request.meaning, Meaning::Delete);
                    if is_deleted
                        && let Some(current) = &mut self.current
                        && current.physical_id == resource.physical_id
                    {
                        forget_result(current);
                    }
                    forget_result(resource);
                }
                Some(Err(reason)) => reason.forget_quotation(),
                None => {}
            }
        }
        if let Some(forward) = &mut self.forward
            && forward.made_at < before
            && let Some(resource) = &mut forward.before
        {
            forget_result(resource);
        }
    }

    /// Signing times are whole seconds, so requests of one second count in the order they arrive.
    fn has_newer_than(&self, made_at: Timestamp) -> bool {
        self.received
            .front()
            .is_some_and(|newest| newest.made_at.as_second() > made_at.as_second())
    }

    fn receive(&mut self, id: &str, request: &Request, stack: Option<&Stack>) {
        let id = id.to_owned();
        let made_at = request.made_at;
        let new = fingerprint(&request.properties);
        let old = request.old_properties().map(fingerprint);
        let meaning = match (&request.change, &old) {
            (Change::Delete { physical_id }, _) => self.meaning_of_delete(physical_id, stack),
            (_, Some(old)) => self.meaning_of_update(old, &new, stack),
            (_, None) => Meaning::Forward,
        };
        if let Meaning::Forward = meaning {
            let physical_id = request.physical_id();
            let before = self
                .current_as(physical_id)
                .or(physical_id.map(Resource::new));
            self.forward = Some(Forward {
                id: id.clone(),
                made_at,
                retired: self.retired_besides(physical_id),
                follows_failure: old.as_deref().is_some_and(|old| self.has_failed(old)),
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

    fn retired_besides(&self, physical_id: Option<&str>) -> Option<String> {
        let forward = self.forward.as_ref()?;
        let issued = forward.issued.as_ref()?;
        if Some(issued.as_str()) != physical_id {
            return Some(issued.clone());
        }
        Some(forward.before.as_ref()?.physical_id.clone())
    }

    /// Whether the last forward request had the properties with this fingerprint, and did not succeed.
    fn has_failed(&self, properties: &str) -> bool {
        let Some(forward) = &self.forward else {
            return false;
        };
        let age = self.age_of(&forward.id);
        let outcome = age.map(|age| &self.received[age].outcome);
        forward.new == properties && matches!(outcome, Some(None | Some(Err(_))))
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
        let is_unanswered = self
            .age_of(&forward.id)
            .is_some_and(|age| self.received[age].outcome.is_none());
        // CloudFormation stops listening to a Create when another resource fails, and later deletes it under an id of
        // its own. Outside a rollback, such an id may be that of an attempt which this Create has replaced.
        let is_rolled_back = |stack: &Stack| {
            if stack.is_rolling_back() {
                issued_it || (is_create && stack.update_includes(forward.made_at))
            } else {
                stack.is_deleted_to_undo(forward.made_at) && (issued_it || is_create)
            }
        };
        if stack.is_some_and(is_rolled_back) || (is_create && is_unanswered) {
            return Meaning::RollBackCreate {
                undoes: forward.id.clone(),
            };
        }
        Meaning::Delete
    }

    /// The current resource, if it has this physical id.
    fn current_as(&self, physical_id: Option<&str>) -> Option<Resource> {
        let current = self.current.clone();
        current.filter(|current| Some(current.physical_id.as_str()) == physical_id)
    }
}

/// Only an invocation's attributes come from a function.
fn forget_result(resource: &mut Resource) {
    if resource.attributes.contains_key("Result") {
        resource.attributes.values_mut().for_each(String::clear);
    }
}

/// CloudFormation promises no order of keys.
fn fingerprint(properties: &Value) -> String {
    let mut sorted = properties.clone();
    sorted.sort_all_objects();
    hex::encode(Sha256::digest(sorted.to_string()))
}
