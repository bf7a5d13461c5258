//! Which way a release is going, and how it ends.

use serde::{Deserialize, Serialize};

use crate::{Failure, Kind};

/// A release changes course at most once, when it fails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Course {
    /// It carries out a release or an invocation.
    Forward,
    /// It failed on the way forward, and takes back what it wrote.
    Undoing(Failure),
    /// It takes back what another release wrote.
    RollingBack,
    /// It deletes the aliases of a resource that is deleted.
    Removing,
    /// It failed before it had written any alias.
    Refused(Failure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// The plan was carried out, whatever its kind.
    Released,
    /// It failed or was refused, and every alias is as it was.
    RolledBack,
    Stuck,
    /// An invocation across a fleet failed somewhere. There is nothing to undo.
    Failed,
}

impl Course {
    /// The course on which a plan of this kind sets out.
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Release | Kind::Invoke => Self::Forward,
            Kind::Restore => Self::RollingBack,
            Kind::Remove => Self::Removing,
        }
    }

    pub fn failure(&self) -> Option<&Failure> {
        match self {
            Self::Undoing(failure) | Self::Refused(failure) => Some(failure),
            Self::Forward | Self::RollingBack | Self::Removing => None,
        }
    }

    /// Whether taking aliases back is what was asked for, and not the result of a failure.
    pub fn is_way_back(&self) -> bool {
        matches!(self, Self::RollingBack | Self::Removing)
    }

    pub(crate) fn forget_output(&mut self) {
        if let Self::Undoing(failure) | Self::Refused(failure) = self {
            failure.output = None;
        }
    }
}
