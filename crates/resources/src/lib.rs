//! The four custom resources, and the worker's side of them.
//!
//! A request first goes through `admission`, where the resource's earlier `requests` decide whether it is new,
//! repeated or late, and whether it goes forward or rolls back. Versions and single invocations are then done on the
//! spot. Anything that writes an alias, or covers a fleet, passes through the `front_door` as a release, and leaves a
//! `pending_reply` for the worker's [`StackResponder`] to send.

mod admission;
mod alias;
mod front_door;
mod inspection;
mod invoke;
mod macro_notes;
mod native_aliases;
mod pending_reply;
mod problem;
mod release;
mod removals;
mod requests;
mod responder;
mod stack;

mod version;
mod version_claims;

pub use alias::AliasResource;
pub use front_door::FrontDoor;
pub use invoke::InvokeResource;
pub use release::ReleaseResource;
pub use responder::StackResponder;
pub use version::VersionResource;
