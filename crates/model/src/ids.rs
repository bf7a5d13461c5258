//! What names an account and Region, a function and an alias.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// An account and a Region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Place {
    pub account: String,
    pub region: String,
}

/// A function as the user named it: by name, partial ARN or ARN. Never holds a qualifier.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct FunctionRef {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub partition: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
}

/// One alias of one function, anywhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct AliasId {
    pub place: Place,
    pub function: String,
    pub name: String,
}

impl FunctionRef {
    /// A function of whichever account and Region it is looked up in.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            partition: None,
            account: None,
            region: None,
        }
    }

    /// Its own account and Region where it gives them, else the default's.
    pub fn place(&self, default: &Place) -> Place {
        Place {
            account: self.account.as_ref().unwrap_or(&default.account).clone(),
            region: self.region.as_ref().unwrap_or(&default.region).clone(),
        }
    }

    pub fn is_plain_name(&self) -> bool {
        self.account.is_none() && self.region.is_none()
    }
}

impl Display for FunctionRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match (&self.account, &self.region) {
            (Some(account), Some(region)) => {
                let partition = self.partition.as_deref().unwrap_or("aws");
                write!(
                    f,
                    "arn:{partition}:lambda:{region}:{account}:function:{name}"
                )
            }
            (Some(account), None) => write!(f, "{account}:function:{name}"),
            (None, _) => f.write_str(name),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.account, self.region)
    }
}
