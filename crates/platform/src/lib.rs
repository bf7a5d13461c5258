//! What every binary needs from its surroundings: logs, one HTTP client, AWS settings and a clock.

mod aws_error;
mod clock;
mod guard;
mod http;
pub mod logging;
mod retry;
mod settings;
pub mod sockets;

pub use aws_error::{AwsError, Fault};
pub use clock::Clock;
pub use guard::{Interrupted, guarded, time_left};
pub use http::http_client;
pub use retry::keep_trying;
pub use settings::{Connection, connect, required_variable, sdk_loader};
pub use text::{cut, cut_start};
