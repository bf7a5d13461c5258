//! Holds: code that a person has taken out of service, and that no release may bring back.

use serde::{Deserialize, Serialize};

use crate::{AliasChange, AliasId, is_default};

/// It covers its code, whatever version has that. If the rollback went back to the same code, it covers that code
/// only with the configuration of `version`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Hold {
    /// The version that was taken out of service. Pruning spares it, so that later ones can be compared with it.
    pub version: String,
    /// The id of the rollback.
    pub rollback: String,
    /// `None` if it could not be read. It is then read from `version` whenever it is needed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub code_sha256: Option<String>,
    /// The code that the rollback went back to, if that is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restored_code_sha256: Option<String>,
    /// Set for a neighbour, which only went back with this alias, and is held for as long as that one is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Option<AliasId>,
    /// A later release has had something else for the alias, which frees its neighbours.
    #[serde(default, skip_serializing_if = "is_default")]
    pub replaced: bool,
}

/// A hold that a release has met.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Held {
    pub version: String,
    pub rollback: String,
    pub code_sha256: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub with: Option<AliasId>,
    /// The function is just what was rolled back, in its configuration too.
    pub exact: bool,
}

/// What a way back does about the holds of a target's aliases.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum HoldRule {
    /// Nobody has rejected anything: it is an undo, a stack's rollback, or the mending of one.
    #[default]
    Leave,
    /// It takes a rollback back, so it lifts the holds on what it restores.
    Lift,
    /// Holds what each alias leaves, and lifts the holds on what it restores.
    Reject,
    /// As `Reject`, but only the function `named` was rejected. The others are held with `leader`, one of its aliases.
    RejectOne {
        named: String,
        leader: Option<AliasId>,
    },
}

/// Why an alias's code is held.
#[derive(Clone, Debug, PartialEq)]
pub enum Rejection {
    Own,
    With(AliasId),
}

impl HoldRule {
    /// For a rollback that rejects the function `named`, or all of `changes`.
    pub fn rejecting(named: Option<&str>, changes: &[AliasChange]) -> Self {
        let Some(named) = named else {
            return Self::Reject;
        };
        let leader = changes
            .iter()
            .find(|change| change.is_named(named) && change.moves_traffic());
        Self::RejectOne {
            named: named.to_owned(),
            leader: leader.map(|change| change.alias.clone()),
        }
    }

    /// Whether `change` only goes back with another function, which is the one that was rejected.
    pub fn sweeps_along(&self, change: &AliasChange) -> bool {
        matches!(self, Self::RejectOne { named, .. } if !change.is_named(named))
    }

    /// `None` if the code that `change` leaves is not to be held.
    pub fn rejection_of(&self, change: &AliasChange) -> Option<Rejection> {
        match self {
            Self::Leave | Self::Lift => None,
            Self::Reject => Some(Rejection::Own),
            Self::RejectOne { named, .. } if change.is_named(named) => Some(Rejection::Own),
            Self::RejectOne { leader, .. } => leader.clone().map(Rejection::With),
        }
    }
}

impl Hold {
    pub fn new(version: &str, rollback: &str, rejection: &Rejection) -> Self {
        Self {
            version: version.to_owned(),
            rollback: rollback.to_owned(),
            code_sha256: None,
            restored_code_sha256: None,
            with: match rejection {
                Rejection::Own => None,
                Rejection::With(leader) => Some(leader.clone()),
            },
            replaced: false,
        }
    }

    /// Whether it is known to cover every version that has this code.
    pub fn covers_all_of(&self, code_sha256: &str) -> bool {
        self.code_sha256.as_deref() == Some(code_sha256)
            && self.restored_code_sha256 != self.code_sha256
    }
}

impl Held {
    /// For the very version that `hold` names.
    pub fn exactly(hold: &Hold) -> Self {
        Self {
            version: hold.version.clone(),
            rollback: hold.rollback.clone(),
            code_sha256: hold.code_sha256.clone().unwrap_or_default(),
            with: hold.with.clone(),
            exact: true,
        }
    }
}
