//! Where a version logs, and why its logs may be out of sight.

use std::fmt::{self, Display};
use std::ops::Range;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// A stream is named for the day on which its environment began. Lambda replaces environments within hours.
const LONGEST_LIFE: SignedDuration = SignedDuration::from_hours(14);

/// Where one version of a function logs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Source {
    /// Its plain name.
    pub function: String,
    pub version: String,
    pub group: String,
    /// False if its `SystemLogLevel` leaves out the start of each call.
    pub logs_starts: bool,
    /// False if its `ApplicationLogLevel` leaves out errors.
    pub logs_errors: bool,
}

impl Source {
    /// The group that a function logs to unless it names another.
    pub fn own_group(function: &str) -> String {
        format!("/aws/lambda/{function}")
    }

    pub fn is_in_own_group(&self) -> bool {
        self.group == Self::own_group(&self.function)
    }

    /// In a group that others may share: how the names start of the function's streams that can be active in `time`.
    pub fn stream_prefixes(&self, time: &Range<Timestamp>) -> Vec<String> {
        let day = |moment| Offset::UTC.to_datetime(moment).date();
        let first = day(time.start - LONGEST_LIFE);
        let last = day(time.end);
        std::iter::successors(Some(first), |day| day.tomorrow().ok())
            .take_while(|day| *day <= last)
            .map(|day| format!("{}/{}[", day.strftime("%Y/%m/%d"), self.function))
            .collect()
    }

    /// A stream is named `YYYY/MM/DD/[VERSION]ID`. In a group of the user's choice, the function's name comes before
    /// the bracket.
    pub(super) fn writes(&self, stream: &str) -> bool {
        let Some((before, after)) = stream.split_once('[') else {
            return false;
        };
        let Some((version, _)) = after.split_once(']') else {
            return false;
        };
        let is_this_function = match before.rsplit('/').next() {
            Some("") => self.is_in_own_group(),
            name => name == Some(&self.function),
        };
        is_this_function && version == self.version
    }
}

/// Why a function's logs could not be read. Displays as a clause about that function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unseen {
    /// Lambda makes a group at the function's first call, if its role may.
    NoGroup(String),
    Denied(String),
    /// Only a group of the Standard class can be searched.
    UnsupportedClass(String),
    /// Its `ApplicationLogLevel` is FATAL.
    NoErrorsLogged,
    Throttled,
    Unavailable,
}

impl Unseen {
    /// Whether a later look may see them.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::NoGroup(_) | Self::Throttled | Self::Unavailable)
    }
}

impl Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoGroup(group) => write!(f, "its log group {group} does not exist"),
            Self::Denied(group) => write!(
                f,
                "its log group {group} is outside what the role may read (see the parameter LogGroupPrefix)"
            ),
            Self::UnsupportedClass(group) => {
                write!(f, "its log group {group} is not of the Standard class")
            }
            Self::NoErrorsLogged => f.write_str("its ApplicationLogLevel leaves out errors"),
            Self::Throttled => f.write_str("CloudWatch Logs throttled the reads"),
            Self::Unavailable => f.write_str("CloudWatch Logs could not be read in time"),
        }
    }
}
