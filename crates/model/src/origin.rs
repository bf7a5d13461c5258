//! Where in a manifest a value was written.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// Line and column, both from 1, the column in characters.
pub type Position = (usize, usize);

/// Where a value was written. Only the path is stored and compared, so layout never changes a manifest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Origin {
    /// Like `Functions.Billing.DependsOn[0]`; empty for the whole input.
    pub path: String,
    /// `None` for resource properties, which were not parsed here.
    #[serde(skip)]
    pub position: Option<Position>,
}

impl Origin {
    pub fn path(path: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            position: None,
        }
    }
}

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        self.path == other.path
    }
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path.as_str(), self.position) {
            (path, None) => f.write_str(path),
            ("", Some((line, column))) => write!(f, "line {line}, column {column}"),
            (path, Some((line, column))) => write!(f, "{path} (line {line}, column {column})"),
        }
    }
}
