//! Deploys, upgrades and removes the backend, with no other tool.
//!
//! [`Deployment`] and [`Removal`] each first `plan`, which only reads, and then `run`.
//!
//! Nothing is remembered between runs. Each starts from what CloudFormation says of the stack, so a run that was
//! interrupted or failed is finished by the next one.

mod account;
mod bucket;
mod call;
mod deployment;
mod parameters;
mod removal;
mod stack;
mod standing;

pub use deployment::{Deployment, Outcome, Request};
pub use parameters::notify_parameter;
pub use removal::Removal;

/// Is told of each step as it happens, in a line of text.
pub type Progress<'a> = &'a dyn Fn(&str);
