//! When the judge looks, and how long it may keep a release waiting.

use std::time::Duration;

/// The newest minute or two are often short, so the last look comes this long after the last step's wait.
pub const LAST_LOOK_DELAY: Duration = Duration::from_secs(120);
/// How long a release that is in doubt may wait for more evidence.
pub const LONGEST_DOUBT: Duration = Duration::from_mins(10);
/// The first reading of the logs comes this long after a shift.
pub const FIRST_LOOK: Duration = Duration::from_secs(10);
/// Logs arrive in seconds, so for [`QUICK_LOOKS_FOR`] after a shift they are read this often.
pub const QUICK_LOOK: Duration = Duration::from_secs(15);
pub const QUICK_LOOKS_FOR: Duration = Duration::from_secs(120);
/// Log events can be minutes late, so each reading takes in this many minutes, the one under way included.
pub const LOG_MINUTES: usize = 5;
