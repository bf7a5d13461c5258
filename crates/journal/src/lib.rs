//! What lambda-release remembers, in one DynamoDB table.
//!
//! Every item is a JSON `body` under a typed [`Key`], with the `format` it was written in and a `rev` for
//! compare-and-swap. [`keys`] lists every kind of item, and `spelling` converts between the model and what is stored.
//!
//! Items written by any earlier release must keep opening, and earlier command lines read what this code writes. So a
//! stored type only gains optional fields, and a stored enum gains no variant. The fixtures in tests/simulator hold a
//! sample of each format.

pub mod keys;
mod large;
mod lease;
mod scan;
mod spelling;
mod store;

pub use keys::{Key, LargeKey};
pub use lease::Lease;
pub use scan::Found;
pub use spelling::largest_size;
pub use store::{Error, FORMAT, Journal, Result, Stored};
