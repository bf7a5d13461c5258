//! Everything that lambda-release stores or publishes, as plain data with pure rules. No I/O, and no YAML.

mod fleet;
mod ids;
mod invocation;
mod manifest;
mod origin;
mod routing;
mod traffic;

pub use fleet::*;
pub use ids::*;
pub use invocation::*;
pub use manifest::*;
pub use origin::*;
pub use routing::*;
pub use traffic::*;
