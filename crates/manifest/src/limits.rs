//! What no input may exceed. docs/manifest.md states the same figures.

use std::time::Duration;

/// Bytes of YAML or JSON text; also of all its values once YAML aliases are expanded.
pub const TEXT_BYTES: usize = 1024 * 1024;
/// Keys and values, counting a YAML alias as all that it stands for.
pub(crate) const VALUES: usize = 100_000;
pub(crate) const DEPTH: usize = 64;
pub const FUNCTIONS: usize = 300;
pub(crate) const STEPS: usize = 100;
pub(crate) const ALARMS: usize = 100;
pub(crate) const HOOKS: usize = 20;
/// All of a release's events. Every call of the worker reads them, and a pinned manifest holds them with escapes.
pub(crate) const SAMPLE_BYTES: usize = 256 * 1024;
pub(crate) const COUNTERS: usize = 5;
pub(crate) const IGNORED_TEXTS: usize = 10;
pub(crate) const WATCH: Duration = Duration::from_hours(24);
pub(crate) const WAVES: usize = 20;
pub(crate) const TARGETS: usize = 5_000;
/// Accounts, Regions and parameters that expanding a fleet may visit, repeats included.
pub(crate) const FLEET_MATCHES: usize = 1_000_000;
/// One account entry's `Parameters` as JSON. Each of its targets gets a copy.
pub(crate) const PARAMETER_BYTES: usize = 16 * 1024;
pub(crate) const WAIT: Duration = Duration::from_secs(7 * 24 * 60 * 60);
