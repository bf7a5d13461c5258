//! What `rollback` does. Success means that what the person rejected is out of service, and any refusal comes before
//! any write, with a command that will work.
//!
//! - `standing` says, from the journal, how the last release of each named alias stands;
//! - `decide` turns that into one [`RollbackDecision`];
//! - `preview` reads what would go back, and `checks` refuses what would go back only by halves.

mod checks;
mod decide;
mod preview;
mod request;
mod standing;

pub use preview::{Foreseen, Obstacle};
pub use request::{Rollback, RollbackDecision, RollbackRequest};
