//! Where each kind of item is kept. These strings are part of the format.

use std::marker::PhantomData;

use jiff::Timestamp;
use model::{AliasId, Fleet, Place};

use crate::large::Large;
use crate::{
    AliasRecord, Event, HistoryEntry, InvocationRecord, Lease, Owner, Plan, Release, Stop, Target, VersionRecord,
};

/// The place of one item that holds a `T`.
#[derive(Debug)]
pub struct Key<T> {
    pub(crate) pk: String,
    pub(crate) sk: String,
    holds: PhantomData<fn() -> T>,
}

/// The items of one partition from one sort key to another, both included.
#[derive(Debug)]
pub struct Span<T> {
    pub(crate) first: Key<T>,
    pub(crate) last: String,
}

impl<T> Key<T> {
    pub(crate) fn new(pk: impl Into<String>, sk: impl Into<String>) -> Self {
        Self { pk: pk.into(), sk: sk.into(), holds: PhantomData }
    }

    /// Every item whose sort key starts with this one's.
    fn and_below(self) -> Span<T> {
        Span { last: format!("{}~", self.sk), first: self }
    }
}

impl<T> Clone for Key<T> {
    fn clone(&self) -> Self {
        Self::new(&self.pk, &self.sk)
    }
}

fn of_release<T>(id: &str, sk: impl Into<String>) -> Key<T> {
    Key::new(format!("release#{id}"), sk)
}

fn of_function<T>(place: &Place, function: &str, sk: impl Into<String>) -> Key<T> {
    Key::new(format!("function#{}#{}#{function}", place.account, place.region), sk)
}

fn of_owner<T>(owner: &Owner, sk: impl Into<String>) -> Key<T> {
    Key::new(format!("resource#{}#{}", owner.stack_id, owner.logical_id), sk)
}

pub fn release(id: &str) -> Key<Release> {
    of_release(id, "head")
}

pub fn plan(id: &str) -> Key<Large<Plan>> {
    of_release(id, "plan")
}

/// Apart from the plan, which every worker invocation reads, as it grows with the fleet.
pub fn fleet(id: &str) -> Key<Large<Fleet>> {
    of_release(id, "fleet")
}

/// The manifest as its author gave it.
pub fn source(id: &str) -> Key<Large<String>> {
    of_release(id, "source")
}

/// Whatever the front door needs to answer with, a reply URL included. Deleted once the answer is sent.
pub fn caller<T>(id: &str) -> Key<T> {
    of_release(id, "caller")
}

pub fn stop(id: &str) -> Key<Stop> {
    of_release(id, "stop")
}

pub fn worker_lease(id: &str) -> Key<Lease> {
    of_release(id, "lease")
}

pub fn target(id: &str, index: u32) -> Key<Target> {
    of_release(id, format!("target#{index:06}"))
}

pub fn targets(id: &str, first: u32, last: u32) -> Span<Target> {
    Span { first: target(id, first), last: target(id, last).sk }
}

pub fn event(id: &str, index: u32) -> Key<Event> {
    of_release(id, format!("trail#{index:06}"))
}

pub fn trail(id: &str, first: u32) -> Span<Event> {
    Span { first: event(id, first), last: "trail#~".to_owned() }
}

pub fn alias(alias: &AliasId) -> Key<AliasRecord> {
    of_function(&alias.place, &alias.function, format!("alias#{}", alias.name))
}

pub fn aliases(place: &Place, function: &str) -> Span<AliasRecord> {
    of_function(place, function, "alias#").and_below()
}

pub fn history_entry(alias: &AliasId, started: Timestamp, id: &str) -> Key<HistoryEntry> {
    of_function(&alias.place, &alias.function, format!("history#{:015}#{id}#{}", started.as_millisecond(), alias.name))
}

pub fn history(place: &Place, function: &str) -> Span<HistoryEntry> {
    of_function(place, function, "history#").and_below()
}

pub fn version(place: &Place, function: &str, version: u64) -> Key<VersionRecord> {
    of_function(place, function, format!("version#{version}"))
}

/// What the CloudFormation front doors remember of a resource's requests.
pub fn resource<T>(owner: &Owner) -> Key<T> {
    of_owner(owner, "requests")
}

pub fn claim(owner: &Owner, alias: &AliasId) -> Key<AliasId> {
    of_owner(owner, format!("claim#{}#{}#{}#{}", alias.place.account, alias.place.region, alias.function, alias.name))
}

pub fn claims(owner: &Owner) -> Span<AliasId> {
    of_owner(owner, "claim#").and_below()
}

pub fn invocation(request: &str) -> Key<Large<InvocationRecord>> {
    Key::new(format!("invocation#{request}"), "outcome")
}

pub fn invocation_lease(request: &str) -> Key<Lease> {
    Key::new(format!("invocation#{request}"), "lease")
}
