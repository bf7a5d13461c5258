//! Aliases as Lambda holds them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A second version's part of an alias's traffic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Share {
    pub version: String,
    /// From 0 to 1.
    pub weight: f64,
}

/// Where an alias sends its traffic.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Routing {
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Share>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AliasState {
    pub routing: Routing,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    pub revision: String,
}

impl Routing {
    pub fn to(version: &str) -> Self {
        Self {
            version: version.to_owned(),
            extra: None,
        }
    }

    /// Whether Lambda may have made this of `exact`, by keeping only whole percents of its weight.
    pub fn is_rounding_of(&self, exact: &Self) -> bool {
        let close = |(a, b): (&Share, &Share)| {
            a.version == b.version && (a.weight - b.weight).abs() < 0.005 + 1e-9
        };
        self.version == exact.version
            && self
                .extra
                .as_ref()
                .zip(exact.extra.as_ref())
                .is_some_and(close)
    }

    /// The one or two versions that it names.
    pub fn versions(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.version.as_str())
            .chain(self.extra.iter().map(|extra| extra.version.as_str()))
    }
}

impl PartialEq for Routing {
    /// A weight's last digit may not survive a trip through JSON.
    fn eq(&self, other: &Self) -> bool {
        let weight = |routing: &Self| routing.extra.as_ref().map_or(0.0, |extra| extra.weight);
        self.versions().eq(other.versions()) && (weight(self) - weight(other)).abs() < 1e-9
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "version {}", self.version)?;
        match &self.extra {
            Some(Share { version, weight }) => {
                write!(f, " with {} on version {version}", percent(*weight))
            }
            None => Ok(()),
        }
    }
}

/// A weight from 0 to 1 as people read it, such as `12.5%`.
pub fn percent(weight: f64) -> String {
    format!("{}%", (weight * 1e6).round() / 1e4)
}
