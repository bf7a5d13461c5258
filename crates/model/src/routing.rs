//! Aliases as Lambda holds them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A weight's last digit may not survive a trip through JSON.
const NOISE: f64 = 1e-9;
const HALF_A_PERCENT: f64 = 0.005;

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

    /// A canary: `new` gets `weight` of the calls.
    pub fn split(old: &str, new: &str, weight: f64) -> Self {
        let weight = (weight * 1e6).round() / 1e6;
        Self {
            version: old.to_owned(),
            extra: Some(Share {
                version: new.to_owned(),
                weight,
            }),
        }
    }

    /// Whether Lambda may have made this of `exact`, by keeping only whole percents of its weight.
    pub fn is_rounding_of(&self, exact: &Self) -> bool {
        self.extra.is_some() && self.is_within(HALF_A_PERCENT + NOISE, exact)
    }

    /// The one or two versions that it names.
    pub fn versions(&self) -> impl Iterator<Item = &str> {
        let extra = self.extra.iter().map(|extra| extra.version.as_str());
        std::iter::once(self.version.as_str()).chain(extra)
    }

    pub fn uses(&self, version: &str) -> bool {
        self.versions().any(|used| used == version)
    }

    /// The version that gets most calls.
    pub fn busiest(&self) -> &str {
        match &self.extra {
            Some(extra) if extra.weight > 0.5 => &extra.version,
            Some(_) | None => &self.version,
        }
    }

    fn is_within(&self, tolerance: f64, other: &Self) -> bool {
        let weight = |routing: &Self| routing.extra.as_ref().map_or(0.0, |extra| extra.weight);
        self.versions().eq(other.versions()) && (weight(self) - weight(other)).abs() < tolerance
    }
}

impl PartialEq for Routing {
    fn eq(&self, other: &Self) -> bool {
        self.is_within(NOISE, other)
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
