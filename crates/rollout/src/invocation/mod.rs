//! Invoking a function at most once: for a hook, for each target of a fleet, and for a single request.
//!
//! All three make their `attempt` in the same way, and take a `turn`. They differ in where the attempt is recorded.

mod attempt;
mod in_target;
mod single;
mod turn;

pub(crate) use attempt::{Listening, outcome};
pub(crate) use in_target::{TIME_TO_RECORD, in_target};
pub use single::{SingleCall, cancel_invocation};
pub(crate) use turn::Turn;
pub use turn::running_call;
