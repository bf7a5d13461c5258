//! Text and resource properties to typed, validated settings. No I/O.
//!
//! Input takes three steps:
//!
//! 1. A [`Document`] is a tree of text, whatever it came from, that remembers where each value stood.
//! 2. `reader` lets serde fill the types in `written` from that tree. They mirror what users write, and the JSON
//!    Schema is generated from them.
//! 3. Each of those types checks its keys against each other and becomes a type of the `model` crate.

mod accounts;
mod code;
mod document;
mod error;
mod fleet;
mod function;
pub mod limits;
mod normalised;
pub mod notes;
pub mod property;
mod quantities;
mod reader;
mod sample_files;
mod selection;
mod strategy;
mod template;
mod variables;
mod written;
mod yaml;

pub use accounts::{check_accounts, check_tags, unselected_accounts};
pub use code::{Code, CodeByKey, S3Object};
pub use document::Document;
pub use error::Error;
pub use fleet::{FleetTarget, expand};
pub use function::parse_function;
pub use normalised::{normalised, normalised_with_code};
pub use quantities::duration as parse_duration;
pub use sample_files::{SampleFiles, check_samples, read_sample_file};
pub use selection::{Exclusion, Selected, resolve};
pub use template::{CheckedTemplate, check_template};
pub use variables::{Variables, parse_variable};
pub use written::alias::read_alias_resource;
pub use written::invocation::read_invocation;
pub use written::release::{read_release, read_with_code, read_with_files, read_with_versions};
pub use written::schema;
pub use written::version::{PublishSettings, VersionProperties};
