//! The release engine on a fake AWS, in one process and on tokio's paused clock.
//!
//! The fake, in [`aws`], stands behind the SDK's HTTP client, so the real clients, retries, timeouts and error
//! handling all run. [`simulate`] adds the rest of a deployed backend: front door, state machine and workers.

pub mod aws;
mod backend;
mod machine;
mod operating;
pub mod scale;
mod stack;
mod workers;

pub use backend::{Backend, HUB, REGION, SPOKE_ROLE, simulate};
pub use machine::{HISTORY_LIMIT, PAYLOAD_LIMIT};
pub use stack::{Sent, Stack};
pub use workers::Answered;
