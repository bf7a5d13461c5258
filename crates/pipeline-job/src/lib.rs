//! CodePipeline's protocol for Lambda invoke actions. It knows nothing of versions or aliases.
//!
//! An [`Action`] gets a [`Job`] and says that it is done, goes on, or failed. The [`Runner`] does the
//! rest: it uploads the output, fits the result to CodePipeline's limits and reports it.
//!
//! Every job gets one result, also after a malformed event, a failed start-up, a panic or the deadline.
//! Lambda can deliver a job twice; CodePipeline keeps the first result, and the action must make the
//! second run harmless, by [`Job::id`]. A job without an id is a manual one: nothing is reported.

mod archive;
mod event;
mod job;
mod outcome;
mod report;
mod reporter;
mod runner;
mod store;
mod variables;

pub use archive::Wanted;
pub use job::{Input, Job};
pub use outcome::{Done, FailureKind, JobFailure, Progress};
pub use runner::{Action, Answer, Runner, serve};
pub use variables::variable_name;
