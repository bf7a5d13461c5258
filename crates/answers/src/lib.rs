//! Reads what functions answer, and compares two versions' answers to one event. No I/O.
//!
//! A sample goes to the old version, the new one, and the old one again. Whatever differs between the old version's
//! two answers is noise. The order matters: a clock that stood still for both of them stood still in between.
//!
//! Events and answers may be secret, so no type that holds one has `Debug`.

mod comparison;
mod differences;
mod http;
mod order;
mod part;
mod pointer;
mod trouble;

pub use comparison::{Answer, Answers, Comparison, Outcome, compare};
pub use differences::Difference;
pub use http::has_safe_method;
pub use part::{Part, Position, result_text};
pub use trouble::Trouble;
