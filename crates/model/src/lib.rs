//! Everything that lambda-release stores or publishes, as plain data with pure rules. No I/O, and no YAML.
//!
//! A [`Plan`] says what to do, and a [`Release`] how far that has come. Each account and Region is a [`Target`], which
//! holds an [`AliasChange`] for each alias. The `manifest` crate makes plans from text, and `journal` stores it all.
//! A type that derives `Serialize` is stored as it is spelt here, so its spelling must not change.

mod alias_change;
mod alias_record;
mod analysis;
mod announcement;
mod attempt;
mod event;
mod failure;
mod feature;
mod fleet;
mod ids;
mod invocation;
mod listing;
mod manifest;
mod origin;
mod plan;
mod release;
mod routing;
mod stack_id;
mod steering;
mod summary;
mod target;
mod tracked;
mod traffic;

pub use alias_change::*;
pub use alias_record::*;
pub use analysis::*;
pub use announcement::*;
pub use attempt::*;
pub use event::*;
pub use failure::*;
pub use feature::*;
pub use fleet::*;
pub use ids::*;
pub use invocation::*;
pub use listing::*;
pub use manifest::*;
pub use origin::*;
pub use plan::*;
pub use release::*;
pub use routing::*;
pub use stack_id::StackId;
pub use steering::*;
pub use summary::*;
pub use target::*;
pub use tracked::*;
pub use traffic::*;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
