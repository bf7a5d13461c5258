//! Shares out the 1,024 file descriptors that Lambda gives a function. Each call under way needs a socket.
//!
//! Every service has a share of its own, so that calls which hang cannot keep the journal from being used. What is
//! left covers roles and hooks, which take one socket for each target. Metrics are read while Lambda's share is idle.

/// Calls to the journal.
pub const JOURNAL: usize = 120;
/// Calls to Lambda's control plane, in all accounts and Regions together.
pub const LAMBDA: usize = 600;
/// Reads of alarms.
pub const ALARMS: usize = 200;
