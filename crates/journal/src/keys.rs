//! Where each kind of item is kept. These strings are part of the format.

use jiff::Timestamp;
use model::{
    AliasId, AliasRecord, Attempt, Event, Fleet, HistoryEntry, Invoked, Listed, OpenRelease, Owner,
    Pass, Place, Plan, Queue, Release, RunningCall, Steering, Stop, Target, Trial, VersionRecord,
    WatchEntry,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec::{Codec, Private};
use crate::item::{Address, Item};
use crate::{Lease, Stored, target, trial};

/// The place of one item that holds a `T`.
pub struct Key<T> {
    pub(crate) address: Address,
    pub(crate) codec: Codec<T>,
}

/// The place of a value that may take several items.
pub struct LargeKey<T>(pub(crate) Key<T>);

/// The items of one partition from one sort key to another, both included.
pub struct Span<T> {
    pub(crate) first: Key<T>,
    pub(crate) last: String,
}

impl Address {
    fn plain<T: Serialize + DeserializeOwned>(self) -> Key<T> {
        self.holding(Codec::plain())
    }

    fn holding<T>(self, codec: Codec<T>) -> Key<T> {
        Key {
            address: self,
            codec,
        }
    }

    /// A viewer gets the value without its private part.
    fn partly_private<T: Serialize + DeserializeOwned + Private>(self) -> Key<T> {
        self.holding(Codec::plain().with_private_part())
    }
}

impl<T> LargeKey<T> {
    pub fn name(&self) -> String {
        self.0.name()
    }
}

impl<T> Key<T> {
    pub fn name(&self) -> String {
        self.address.name()
    }

    pub(crate) fn item(&self, value: &T) -> Item {
        Item::new(self.address.clone(), (self.codec.encode)(value))
    }

    /// Every item whose sort key starts with this one's.
    fn and_below(self) -> Span<T> {
        Span {
            last: format!("{}~", self.address.sk),
            first: self,
        }
    }
}

fn of_release(id: &str, sk: impl Into<String>) -> Address {
    Address {
        pk: format!("release#{id}"),
        sk: sk.into(),
    }
}

fn of_function(place: &Place, function: &str, sk: impl Into<String>) -> Address {
    Address {
        pk: format!("function#{}#{}#{function}", place.account, place.region),
        sk: sk.into(),
    }
}

fn of_owner(owner: &Owner, sk: impl Into<String>) -> Address {
    Address {
        pk: format!("resource#{}#{}", owner.stack_id, owner.logical_id),
        sk: sk.into(),
    }
}

fn of_index(index: &str, sk: impl Into<String>) -> Address {
    Address {
        pk: format!("index#{index}"),
        sk: sk.into(),
    }
}

fn of_invocation(request: &str, sk: &str) -> Address {
    Address {
        pk: format!("invocation#{request}"),
        sk: sk.to_owned(),
    }
}

fn of_job(request: &str, sk: &str) -> Address {
    Address {
        pk: format!("job#{request}"),
        sk: sk.to_owned(),
    }
}

pub fn release(id: &str) -> Key<Release> {
    of_release(id, "head").partly_private()
}

/// Without its fleet.
pub fn plan(id: &str) -> LargeKey<Plan> {
    LargeKey(of_release(id, "plan").partly_private())
}

/// Apart from the plan, which every worker invocation reads, as it grows with the fleet.
pub fn fleet(id: &str) -> LargeKey<Fleet> {
    LargeKey(of_release(id, "fleet").partly_private())
}

/// The manifest as its author gave it.
pub fn source(id: &str) -> LargeKey<String> {
    LargeKey(of_release(id, "source").partly_private())
}

/// Whatever the front door needs to answer with. Deleted once the answer is sent. It holds a reply URL, so it lies
/// outside the partitions that a viewer may read.
pub fn pending_reply<T: Serialize + DeserializeOwned>(id: &str) -> Key<T> {
    Address {
        pk: format!("reply#{id}"),
        sk: "caller".to_owned(),
    }
    .plain()
}

pub fn stop(id: &str) -> Key<Stop> {
    of_release(id, "stop").plain()
}

pub fn steering(id: &str) -> Key<Steering> {
    of_release(id, "steering").plain()
}

pub fn trial(id: &str, target: u32) -> Key<Trial> {
    of_release(id, format!("trial#{target:06}")).holding(trial::TRIAL)
}

/// The watch after landing keeps a trial of its own.
pub fn watch(id: &str, target: u32) -> Key<Trial> {
    of_release(id, format!("watch#{target:06}")).holding(trial::TRIAL)
}

pub fn watch_entry(id: &str, target: u32) -> Key<WatchEntry> {
    of_index("watch", format!("release#{id}#{target:06}")).plain()
}

pub fn all_watch_entries() -> Span<WatchEntry> {
    of_index("watch", "release#").plain().and_below()
}

pub fn trials(id: &str, first: u32, last: u32) -> Span<Trial> {
    Span {
        first: trial(id, first),
        last: trial(id, last).address.sk,
    }
}

pub fn worker_lease(id: &str) -> Key<Lease> {
    of_release(id, "lease").plain()
}

pub fn target(id: &str, index: u32) -> Key<Target> {
    of_release(id, format!("target#{index:06}")).holding(target::codec())
}

pub fn targets(id: &str, first: u32, last: u32) -> Span<Target> {
    Span {
        first: target(id, first),
        last: target(id, last).address.sk,
    }
}

pub fn event(id: &str, index: u32) -> Key<Event> {
    of_release(id, format!("trail#{index:06}")).partly_private()
}

pub fn events(id: &str, first: u32, last: u32) -> Span<Event> {
    Span {
        first: event(id, first),
        last: event(id, last).address.sk,
    }
}

pub fn alias(alias: &AliasId) -> Key<AliasRecord> {
    of_function(
        &alias.place,
        &alias.function,
        format!("alias#{}", alias.name),
    )
    .plain()
}

pub fn aliases(place: &Place, function: &str) -> Span<AliasRecord> {
    of_function(place, function, "alias#").plain().and_below()
}

/// The name of the alias that a record is of.
pub fn alias_name(record: &Stored<AliasRecord>) -> String {
    record.address().sk.trim_start_matches("alias#").to_owned()
}

pub fn history_entry(alias: &AliasId, started: Timestamp, id: &str) -> Key<HistoryEntry> {
    let sk = format!(
        "history#{:015}#{id}#{}",
        started.as_millisecond(),
        alias.name
    );
    of_function(&alias.place, &alias.function, sk).plain()
}

pub fn history(place: &Place, function: &str) -> Span<HistoryEntry> {
    of_function(place, function, "history#").plain().and_below()
}

pub fn version(place: &Place, function: &str, version: u64) -> Key<VersionRecord> {
    of_function(place, function, format!("version#{version}")).plain()
}

pub fn versions(place: &Place, function: &str) -> Span<VersionRecord> {
    of_function(place, function, "version#").plain().and_below()
}

/// The number of the version that a record is of.
pub fn version_number(record: &Stored<VersionRecord>) -> Option<u64> {
    record.address().sk.strip_prefix("version#")?.parse().ok()
}

/// What the CloudFormation front doors remember of a resource's requests.
pub fn requests<T: Serialize + DeserializeOwned>(owner: &Owner) -> Key<T> {
    of_owner(owner, "requests").plain()
}

pub fn claim(owner: &Owner, alias: &AliasId) -> Key<AliasId> {
    let AliasId {
        place,
        function,
        name,
    } = alias;
    of_owner(
        owner,
        format!("claim#{}#{}#{function}#{name}", place.account, place.region),
    )
    .plain()
}

pub fn claims(owner: &Owner) -> Span<AliasId> {
    of_owner(owner, "claim#").plain().and_below()
}

/// Held by the one process that works for an invoking resource.
pub fn resource_lease(owner: &Owner) -> Key<Lease> {
    of_owner(owner, "lease").plain()
}

/// A resource's calls in one of its targets.
pub fn running_calls(owner: &Owner, target: &Place) -> Key<Vec<RunningCall>> {
    of_owner(owner, format!("running#{target}")).plain()
}

pub fn all_running_calls(owner: &Owner) -> Span<Vec<RunningCall>> {
    of_owner(owner, "running#").plain().and_below()
}

/// The hooks of the aliases in one place.
pub fn running_hooks(place: &Place) -> Key<Vec<RunningCall>> {
    Address {
        pk: format!("hooks#{place}"),
        sk: "running".to_owned(),
    }
    .plain()
}

/// The resources of a stack that call one function.
pub fn call_holders<T: Serialize + DeserializeOwned>(stack_id: &str, function: &str) -> Key<T> {
    Address {
        pk: format!("stack#{stack_id}"),
        sk: format!("holders#{function}"),
    }
    .plain()
}

/// What an invoking resource's Create or Update set out to do.
pub fn deployment<T: Serialize + DeserializeOwned>(request: &str) -> LargeKey<T> {
    LargeKey(of_invocation(request, "deployment").plain())
}

pub fn invocation(request: &str) -> LargeKey<Attempt<Invoked>> {
    LargeKey(of_invocation(request, "outcome").plain())
}

pub fn invocation_lease(request: &str) -> Key<Lease> {
    of_invocation(request, "lease").plain()
}

/// What a pipeline's job came to.
pub fn job<T: Serialize + DeserializeOwned>(request: &str) -> LargeKey<T> {
    LargeKey(of_job(request, "outcome").plain())
}

/// Where the release of a pipeline's job comes from.
pub fn pipeline_run<T: Serialize + DeserializeOwned>(release: &str) -> LargeKey<T> {
    LargeKey(of_job(release, "run").plain())
}

/// The releases that one action of one execution has started.
pub fn stage(digest: &str) -> Key<Vec<String>> {
    Address {
        pk: format!("stage#{digest}"),
        sk: "releases".to_owned(),
    }
    .plain()
}

/// The hash of the code that an artifact has released for an alias's function.
pub fn artifact_code(artifact: &str, alias: &AliasId) -> Key<String> {
    Address {
        pk: format!("artifact#{artifact}"),
        sk: format!("code#{}#{}", alias.place, alias.function),
    }
    .plain()
}

pub fn job_lease(request: &str) -> Key<Lease> {
    of_job(request, "lease").plain()
}

pub fn by_time(started: Timestamp, id: &str) -> Key<Listed> {
    of_index(
        "time",
        format!("release#{:015}#{id}", started.as_millisecond()),
    )
    .plain()
}

pub fn all_by_time() -> Span<Listed> {
    of_index("time", "release#").plain().and_below()
}

pub fn by_id(id: &str) -> Key<Listed> {
    of_index("id", format!("release#{id}")).plain()
}

pub fn ids_starting_with(start: &str) -> Span<Listed> {
    by_id(start).and_below()
}

pub fn open(id: &str) -> Key<OpenRelease> {
    of_index("open", format!("release#{id}")).plain()
}

pub fn all_open() -> Span<OpenRelease> {
    open("").and_below()
}

/// One place where a function of that name has been released. The backend's own need not be listed.
pub fn place(function: &str, place: &Place) -> Key<Place> {
    let sk = format!("place#{}#{}", place.account, place.region);
    of_index(&format!("function#{function}"), sk).plain()
}

pub fn places(function: &str) -> Span<Place> {
    of_index(&format!("function#{function}"), "place#")
        .plain()
        .and_below()
}

/// Those who wait for a turn.
pub fn queue() -> Key<Queue> {
    of_index("queue", "waiters").plain()
}

/// The pass that lists the releases and functions of a backend that kept no such lists.
pub fn listing_pass() -> Key<Pass> {
    of_index("passes", "lists").plain()
}

/// The daily pass that drops old payloads and results.
pub fn expiry_pass() -> Key<Pass> {
    of_index("passes", "expiry").plain()
}
