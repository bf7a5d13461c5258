//! Which functions a release could protect, and how many of their calls bypass an alias. It only reads, and needs no
//! backend.
//!
//! Lambda counts every call of a function, and the calls of each alias apart. The difference went past the aliases,
//! whoever made it. Policies and event source mappings only help to name those callers.

mod callers;
mod diagnosis;
mod finding;
mod reading;

pub use diagnosis::{Diagnosis, grouped};
pub use finding::{Finding, FindingCode};
pub use reading::{Checkup, Subjects, examine};
