//! The ways in which an answer says that a call went wrong.

use std::fmt::{self, Display};

use crate::part::Part;

/// Displays with nothing of the answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    ClientStatus,
    FailedItems(usize),
    ServerStatus,
    Error,
}

impl Trouble {
    /// What a function's result reports, if anything.
    pub fn of(result: &Part<'_>) -> Option<Self> {
        let number = |status: &Part<'_>| status.text().parse::<f64>().ok();
        let status = result.read_at("/statusCode", &number).flatten();
        let failed_items = result.read_at("/batchItemFailures", &|items| items.count());
        match (status, failed_items) {
            (Some(500.0..), _) => Some(Self::ServerStatus),
            (_, Some(count @ 1..)) => Some(Self::FailedItems(count)),
            (Some(400.0..), _) => Some(Self::ClientStatus),
            _ => None,
        }
    }

    /// A 404 that becomes a 500 is worse. A 500 that becomes an error is not: a caller sees no difference.
    pub(crate) fn is_worse_than(self, other: Option<Self>) -> bool {
        other.is_none_or(|other| self.severity() > other.severity())
    }

    fn severity(self) -> usize {
        match self {
            Self::ClientStatus => 0,
            Self::FailedItems(count) => count,
            Self::ServerStatus | Self::Error => usize::MAX,
        }
    }
}

impl Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ClientStatus => "a status from 400 to 499",
            Self::FailedItems(_) => "batchItemFailures",
            Self::ServerStatus => "a status of 500 or more",
            Self::Error => "an error",
        })
    }
}
