//! The four resource types, and the backend's function that serves each.

use manifest::property as key;

use crate::Refusal;
use crate::template::Template;

pub const ALIAS: &str = "Custom::LambdaAlias";
pub const RELEASE: &str = "Custom::LambdaRelease";

const BINARIES: [(&str, &str); 4] = [
    ("Custom::LambdaVersion", "version-resource"),
    (ALIAS, "alias-resource"),
    ("Custom::LambdaInvoke", "invoke-resource"),
    (RELEASE, "release-resource"),
];

pub fn types() -> [&'static str; 4] {
    BINARIES.map(|(kind, _)| kind)
}

/// The backend whose functions serve the resources.
pub struct Backend {
    /// A backend function's ARN, up to the binary's name.
    prefix: String,
}

impl Backend {
    pub fn from_stack_id(stack_id: &str) -> Result<Self, Refusal> {
        match stack_id.split([':', '/']).collect::<Vec<_>>()[..] {
            ["arn", partition, "cloudformation", region, account, "stack", stack, _] => {
                Ok(Self { prefix: format!("arn:{partition}:lambda:{region}:{account}:function:{stack}") })
            }
            _ => Err(format!("the backend's BACKEND_STACK_ID is not a stack's ARN: {stack_id}")),
        }
    }

    pub(crate) fn fill_in(&self, template: &mut Template) {
        for (kind, binary) in BINARIES {
            for id in template.ids_of(&[kind]) {
                let token = format!("{}-{binary}", self.prefix);
                template.properties_mut(&id).entry(key::SERVICE_TOKEN).or_insert(token.into());
            }
        }
    }
}
