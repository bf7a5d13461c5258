//! What names a CloudFormation stack.

use std::str::FromStr;

use crate::Place;

/// The parts of `arn:PARTITION:cloudformation:REGION:ACCOUNT:stack/NAME/UUID`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackId {
    pub partition: String,
    pub place: Place,
    pub name: String,
}

impl StackId {
    /// The stack's name. A manual request may hold any text in place of an id, and that is its own name.
    pub fn name_in(id: &str) -> &str {
        id.split('/').nth(1).unwrap_or(id)
    }
}

impl FromStr for StackId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Vec<&str> = text.split([':', '/']).collect();
        let [
            "arn",
            partition,
            "cloudformation",
            region,
            account,
            "stack",
            name,
            _,
        ] = parts[..]
        else {
            return Err(format!("{text} is not a stack id"));
        };
        Ok(Self {
            partition: partition.to_owned(),
            place: Place {
                account: account.to_owned(),
                region: region.to_owned(),
            },
            name: name.to_owned(),
        })
    }
}
