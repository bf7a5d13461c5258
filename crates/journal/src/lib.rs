//! What lambda-release remembers, in one DynamoDB table.
//!
//! Every item is a JSON `body` under a typed [`Key`], with the `format` it was written in and a `rev` for
//! compare-and-swap. [`keys`] lists every kind of item. A body is the model's own serialised form.
//!
//! Whatever an earlier format stored must keep opening: `upgrade` converts such an item as it is read, and nothing
//! else knows of those formats. The fixtures in tests/simulator hold samples of each.

mod codec;
mod error;
mod item;
pub mod keys;
mod large;
mod lease;
mod lists;
mod private;
mod scan;
mod store;
mod table;
mod target;
mod trial;
mod upgrade;

pub use error::{Error, Result};
pub use item::{BUILD, FORMAT};
pub use keys::{Key, LargeKey};
pub use lease::Lease;
pub use scan::Found;
pub use store::Stored;
pub use table::Journal;
pub use target::largest_size;
