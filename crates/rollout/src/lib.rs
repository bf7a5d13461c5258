//! The release engine: many aliases move as one unit that lands or is undone.
//!
//! A front door hands a [`StartRequest`] to [`Releases::start`], which stores it and starts a Step Functions execution.
//! That calls [`Worker::handle`] until it says "done". Each call reads the journal, does what is due and records it:
//!
//! - `schedule` says which phase follows which, as a pure function of the record;
//! - `session` runs phase after phase, a `round` at a time, while `watch` keeps an eye on alarms, aborts and the deadline;
//! - `phases` holds what each phase on the way forward does to one target;
//! - `choosing` decides where one alias goes, and `holds` keeps code that was rolled back from returning;
//! - `steering` and `analysis` decide when a wait that depends on a person or on the judge is over;
//! - `way_back` puts aliases back, for an undo, a rollback and a Delete alike;
//! - `operator` holds the rules for what a person asks: finding, steering, freezing and rolling back;
//! - `alias_write` is the only code that writes an alias;
//! - `announcer` publishes the trail beside all that, and `patrol` looks after what no execution does.
//!
//! What may change is recorded before it does, so the worker may die, or its work be dropped, at any `await`.
//! docs/contributing/architecture.md states the guarantees and their limits.

mod alias_write;
mod analysis;
mod announcer;
mod checks;
mod choosing;
mod context;
mod dependencies;
mod error;
mod execution;
mod expiry;
mod follower;
mod holds;
mod invocation;
mod listing;
mod locks;
pub mod operator;
mod patrol;
mod phases;
pub mod pipeline;
mod preview;
mod releases;
mod responder;
mod round;
mod schedule;
mod session;
mod start;
mod steering;
mod watch;
mod way_back;
mod worker;

pub use error::Error;
pub use follower::Follower;
pub use holds::check_settled;
pub use invocation::{SingleCall, cancel_invocation, running_call};
pub use journal::{BUILD, FORMAT};
pub use listing::Listing;
pub use locks::spared_versions;
pub use preview::{Bypass, Detail, Effects, Preview, PreviewedChange, preview};
pub use releases::Releases;
pub use responder::Responder;
pub use start::{StartRequest, random_id, release_id};
pub use way_back::is_mended;
pub use worker::Worker;
