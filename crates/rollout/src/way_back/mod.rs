//! The one way back: for an undo in flight, a stack's rollback, a Delete and `lambda-release rollback`.
//!
//! The first round gives every alias one short try, and passes over any that does not go. Later rounds retry those
//! until their patience is spent, and wait for provisioned concurrency. Nothing here fails a release or moves an alias
//! forward again: an alias that cannot go back is recorded, and named at the end.

mod destination;
mod in_order;
mod mended;
mod refusal;
mod regions;
mod reversal;
mod rounds;
mod task;

pub(crate) use destination::look;
pub use mended::is_mended;
pub(crate) use reversal::expand_rollback;
pub(crate) use rounds::{pause, round};
pub(crate) use task::is_back;
