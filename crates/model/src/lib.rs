//! Everything that lambda-release stores or publishes, as plain data with pure rules. No I/O, and no YAML.
//!
//! A [`Plan`] says what to do, and a [`Release`] how far that has come. Each account and Region is a [`Target`], which
//! holds an [`AliasChange`] for each alias. The `manifest` crate makes plans from text, and `journal` stores it all.
//! A type that derives `Serialize` is stored as it is spelt here, so a change of its spelling is a change of format.
//! A plan's types refuse unknown keys, so that no worker carries out only the part that it knows.

mod alias_change;
mod alias_record;
mod analysis;
mod announcement;
mod attempt;
mod counts;
mod course;
mod event;
mod failure;
mod fleet;
mod hold;
mod ids;
mod invocation;
mod listing;
mod manifest;
mod narration;
mod origin;
mod phase;
mod plan;
mod queue;
mod release;
mod routing;
mod samples;
mod sampling;
mod stack_id;
mod steering;
mod stop;
mod summary;
mod target;
mod tracked;
mod traffic;

pub use alias_change::{
    AliasChange, Choice, Concurrency, Destination, Goal, Pruning, Purpose, Setting, UndoResult,
};
pub use alias_record::{AliasRecord, Expected, Freeze, HistoryEntry, VersionRecord};
pub use analysis::{
    Analysis, Judged, LatencyTolerance, LogProgress, Subject, Suspicion, Trial, WatchEntry,
    Watched, WhenSuspect, WhenTooFewCalls,
};
pub use announcement::{Announcement, State};
pub use attempt::{Attempt, Invoked, RunningCall};
pub use counts::{CappedList, Counts};
pub use course::{Course, Ending};
pub use event::{Event, Happening, InWave, in_words};
pub use failure::{Failure, FailureCode, Output};
pub use fleet::{AccountGroup, Fleet, Members, Selector, WaveEntry};
pub use hold::{Held, Hold, HoldRule, Rejection};
pub use ids::{AliasId, FunctionRef, Place};
pub use invocation::{
    CallIn, Expect, Invocation, InvocationType, Lifecycle, Parameter, Parameters, RunIn,
};
pub use listing::{Listed, OpenRelease, Pass};
pub use manifest::{
    AliasSettings, FunctionEntry, Manifest, PinnedVersion, Selection, Source, StackSelection,
};
pub use origin::{Origin, Position};
pub use phase::{Gate, Phase};
pub use plan::{Kind, Owner, Plan, Return, RollbackOptions};
pub use queue::{Queue, Waiter};
pub use release::{Release, Waiting, Watch, Wave};
pub use routing::{AliasState, Routing, Share, percent};
pub use samples::{Sample, Samples, VersionPair};
pub use sampling::{ChangedAnswer, Findings, Sampling};
pub use stack_id::StackId;
pub use steering::{Actor, Decision, Steering};
pub use stop::Stop;
pub use summary::Summary;
pub use target::Target;
pub use tracked::{Certainty, Tracked};
pub use traffic::{AlarmRef, Callee, Hook, Step, Traffic};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
