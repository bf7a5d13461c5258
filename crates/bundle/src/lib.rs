//! The backend as files: template.yaml, and a zip of each function that it names.
//!
//! `cargo xtask package` and `lambda-release setup` both get theirs here, so the two deploy the same thing.

mod carried;
mod function;
mod template;

pub use carried::{carried_by, carry};
pub use function::{Architecture, FunctionZip, read_functions};
pub use template::{TEMPLATE, fill_in};
