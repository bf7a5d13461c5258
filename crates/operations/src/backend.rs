//! The deployed stack that the code runs for.

use model::{AliasId, FunctionRef, Place, StackId};

use crate::{Error, Result};

/// template.yaml names each function `<stack>-<binary>`.
const BINARIES: [&str; 10] = [
    "version-resource",
    "alias-resource",
    "invoke-resource",
    "release-resource",
    "version-action",
    "alias-action",
    "invoke-action",
    "release-action",
    "release-worker",
    "template-macro",
];

#[derive(Clone, Debug)]
pub struct Backend {
    /// The stack's name.
    pub name: String,
    pub partition: String,
    pub home: Place,
    /// The only role name that may be assumed in other accounts.
    pub spoke_role: Option<String>,
    pub external_id: Option<String>,
}

impl Backend {
    pub const DEFAULT_NAME: &str = "lambda-release";

    pub fn from_env() -> Result<Self, String> {
        let optional = |name| std::env::var(name).unwrap_or_default();
        Self::new(
            &platform::required_variable("BACKEND_STACK_ID")?,
            &optional("SPOKE_ROLE_NAME"),
            &optional("EXTERNAL_ID"),
        )
    }

    /// From the stack's id and two of its parameters, which are empty when not set.
    pub fn new(stack_id: &str, spoke_role: &str, external_id: &str) -> Result<Self, String> {
        let stack: StackId = stack_id.parse()?;
        let if_set = |value: &str| match value {
            "" => None,
            value => Some(value.to_owned()),
        };
        Ok(Self {
            name: stack.name,
            partition: stack.partition,
            home: stack.place,
            spoke_role: if_set(spoke_role),
            external_id: if_set(external_id),
        })
    }

    /// Where `function` is, given where a bare name would be. Refuses what can never be a target.
    pub fn locate(&self, function: &FunctionRef, default: &Place) -> Result<Place> {
        let name = &function.name;
        if let Some(partition) = &function.partition
            && *partition != self.partition
        {
            return Err(Error::new(format!(
                "{name}: its ARN is in the partition {partition}, which a backend in {} cannot reach. Deploy a backend there",
                self.partition
            )));
        }
        let place = function.place(default);
        let binary = name
            .strip_prefix(&self.name)
            .and_then(|rest| rest.strip_prefix('-'));
        if place == self.home && binary.is_some_and(|binary| BINARIES.contains(&binary)) {
            return Err(Error::new(format!(
                "{name}: the backend's own functions cannot be a target. Name one of your functions"
            )));
        }
        Ok(place)
    }

    /// A command line that reaches this backend, for a message that is read far from it.
    pub fn command(&self, arguments: &str) -> String {
        let backend = if self.name == Self::DEFAULT_NAME {
            String::new()
        } else {
            format!(" --backend {}", self.name)
        };
        format!(
            "lambda-release {arguments}{backend} --region {}",
            self.home.region
        )
    }

    /// As [`Self::command`], for one such as `unhold` that takes an alias.
    pub fn alias_command(&self, verb: &str, alias: &AliasId) -> String {
        let argument = if alias.place == self.home {
            format!("{}:{}", alias.function, alias.name)
        } else {
            self.alias_arn(alias)
        };
        self.command(&format!("{verb} {argument}"))
    }

    pub fn function_arn(&self, place: &Place, name: &str) -> String {
        format!(
            "arn:{}:lambda:{}:{}:function:{name}",
            self.partition, place.region, place.account
        )
    }

    pub fn version_arn(&self, alias: &AliasId, version: &str) -> String {
        let function = self.function_arn(&alias.place, &alias.function);
        format!("{function}:{version}")
    }

    pub fn alias_arn(&self, alias: &AliasId) -> String {
        self.version_arn(alias, &alias.name)
    }

    /// A name as messages give it: with its account and Region, unless they are the backend's.
    pub fn label(&self, place: &Place, name: &str) -> String {
        if *place == self.home {
            name.to_owned()
        } else {
            format!("{name} in {place}")
        }
    }
}
