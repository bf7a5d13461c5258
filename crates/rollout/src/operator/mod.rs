//! What a person can ask of a backend. Every rule about that lies here, so a client only parses and prints.
//!
//! [`Operator`] is the way in, and each file adds the methods for one kind of request. They work with the caller's own
//! credentials, and refuse with an [`Error`] that is worded for that person, before any write.

mod error;
mod exceptions;
mod find;
mod freeze;
mod functions;
mod handle;
mod history;
mod list;
mod private;
mod queue;
mod record;
mod resources;
mod rollback;
mod sources;
mod status;
mod steering;

pub use error::{Error, Result};
pub use exceptions::LoggedException;
pub use find::Which;
pub use freeze::{FrozenAlias, Unheld};
pub use functions::{FunctionId, Functions};
pub use handle::Operator;
pub use history::Move;
pub use list::{ListFilter, ListedRelease};
pub use private::StoredManifest;
pub use queue::{Ticket, Turn};
pub use record::ReleaseRecord;
pub use rollback::{Foreseen, Obstacle, Rollback, RollbackDecision, RollbackRequest};
pub use sources::Unsettled;
pub use status::{AliasStatus, Statuses};
pub use steering::{Approval, Promotion};
