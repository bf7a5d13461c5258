//! What lambda-release does to AWS: publish, move aliases, invoke, prune, and read alarms, logs, stacks and accounts.
//!
//! [`Aws`] reaches any account and Region. [`Aws::function`] gives a [`Function`], whose calls keep to Lambda's
//! quota and are retried where that is safe. Nothing here remembers anything: that is the journal's job.

mod accounts;
mod alarms;
mod alias;
mod aws;
mod backend;
mod bus;
mod caller;
mod callers;
mod code;
mod differences;
mod error;
mod event_sources;
mod foresight;
mod function;
mod inventory;
mod invoke;
mod logs;
mod metrics;
mod pacer;
mod paging;
mod prune;
mod publish;
mod returned;
mod sample;
mod scaling;
mod spoke;
mod stack_operation;
mod stack_update;
mod stacks;
mod version;

pub use alarms::Alarm;
pub use alias::Concurrency;
pub use answers::result_text;
pub use aws::Aws;
pub use backend::Backend;
pub use bus::EVENTS_AT_ONCE;
pub use callers::{Grant, Mapping};
pub use code::{DeployedCode, Launch, same_hash};
pub use error::{Error, Result};
pub use event_sources::EventSource;
pub use foresight::Foresight;
pub use function::{Function, Tries};
pub use invoke::{Call, Unsuccessful, outcome_unknown, with_fields};
pub use logs::LogReading;
pub use metrics::{Metric, Point};
pub use publish::{Publish, Published};
pub use returned::Returned;
pub use sample::SampleCalls;
pub use stack_operation::{ResourceEvent, StackOperation, StackProgress};
pub use stacks::{StackResource, StackStatus, describe_stack};
pub use version::Version;
