//! Lambda's rules, written once for both stand-ins: the simulator, and the testbed's proxy.
//!
//! Nothing here does I/O or reads a clock. Requests and configurations are the JSON of Lambda's API, and a time is
//! a duration since any fixed moment. The contract suite checks the rules and names their sources.

pub mod aliases;
pub mod cbor;
pub mod invoke;
pub mod logs;
pub mod metrics;
pub mod provisioned;
mod refusal;
mod routing;
mod scaling;
mod switches;
pub mod versions;

pub use refusal::{Refusal, conflict, invalid, refuse};
pub use routing::Routing;
pub use scaling::Scaling;
pub use switches::Switches;

pub const LATEST: &str = "$LATEST";
