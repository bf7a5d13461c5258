//! What the backend's stack says about itself.

use aws_sdk_cloudformation::types::{Stack, Tag};
use model::{Place, StackId};

const TAG: &str = "lambda-release-selftest";

pub(crate) struct TestedBackend {
    pub name: String,
    pub place: Place,
    pub function_prefix: String,
    /// Empty if it has none, as is the boundary.
    pub macro_name: String,
    pub permissions_boundary: String,
}

impl TestedBackend {
    pub fn of(stack: &Stack) -> Result<Self, String> {
        let name = stack.stack_name().unwrap_or_default().to_owned();
        let deployed = stack
            .outputs()
            .iter()
            .any(|output| output.output_key() == Some("ReleaseToken"));
        let place = match stack.stack_id().unwrap_or_default().parse::<StackId>() {
            Ok(id) if deployed => id.place,
            _ => {
                return Err(format!(
                    "stack {name} is no backend, or is not deployed yet"
                ));
            }
        };
        let parameter = |key: &str| {
            let found = stack
                .parameters()
                .iter()
                .find(|parameter| parameter.parameter_key() == Some(key));
            found
                .and_then(|parameter| parameter.parameter_value())
                .unwrap_or_default()
                .to_owned()
        };
        Ok(Self {
            name,
            place,
            function_prefix: parameter("FunctionPrefix"),
            macro_name: parameter("MacroName"),
            permissions_boundary: parameter("PermissionsBoundary"),
        })
    }

    /// Marks a stack as a scratch stack of this backend. No stack without it is ever deleted.
    pub fn tag(&self) -> Tag {
        Tag::builder().key(TAG).value(&self.name).build()
    }

    pub fn owns(&self, stack: &Stack) -> bool {
        let named = stack
            .stack_name()
            .is_some_and(|name| name.contains(crate::names::MARK));
        named && stack.tags().contains(&self.tag())
    }
}
