//! The four resource types, and the backend's function that serves each.

use manifest::property as key;
use serde_json::json;

use crate::Refusal;
use crate::template::Template;

pub const VERSION: &str = "Custom::LambdaVersion";
pub const ALIAS: &str = "Custom::LambdaAlias";
pub const INVOKE: &str = "Custom::LambdaInvoke";
pub const RELEASE: &str = "Custom::LambdaRelease";

const BINARIES: [(&str, &str); 4] = [
    (VERSION, "version-resource"),
    (ALIAS, "alias-resource"),
    (INVOKE, "invoke-resource"),
    (RELEASE, "release-resource"),
];

pub fn types() -> [&'static str; 4] {
    BINARIES.map(|(kind, _)| kind)
}

/// The backend whose functions serve the resources.
pub struct Backend {
    stack: String,
    /// Its partition, Region and account, which are also those of every stack that uses its macro.
    home: Option<[String; 3]>,
}

impl Backend {
    pub fn from_stack_id(stack_id: &str) -> Result<Self, Refusal> {
        match stack_id.split([':', '/']).collect::<Vec<_>>()[..] {
            [
                "arn",
                partition,
                "cloudformation",
                region,
                account,
                "stack",
                stack,
                _,
            ] => Ok(Self {
                stack: stack.to_owned(),
                home: Some([partition, region, account].map(str::to_owned)),
            }),
            _ => Err(format!(
                "the backend's BACKEND_STACK_ID is not a stack's ARN: {stack_id}"
            )),
        }
    }

    /// For a preview that asks AWS nothing. An ARN that is written out is taken to be in the stack's own account.
    pub fn named(stack: &str) -> Self {
        Self {
            stack: stack.to_owned(),
            home: None,
        }
    }

    /// The backend with this name, in the same account and Region.
    pub fn renamed(self, stack: &str) -> Self {
        Self {
            stack: stack.to_owned(),
            ..self
        }
    }

    /// Its Region and account.
    pub(crate) fn place(&self) -> Option<[String; 2]> {
        self.home
            .clone()
            .map(|[_, region, account]| [region, account])
    }

    pub(crate) fn fill_in(&self, template: &mut Template) {
        for (kind, binary) in BINARIES {
            let name = format!("{}-{binary}", self.stack);
            let token = match &self.home {
                Some([partition, region, account]) => {
                    json!(format!(
                        "arn:{partition}:lambda:{region}:{account}:function:{name}"
                    ))
                }
                None => {
                    let start =
                        "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function";
                    json!({"Fn::Sub": format!("{start}:{}", name.replace("${", "${!"))})
                }
            };
            for id in template.ids_of(&[kind]) {
                template
                    .properties_mut(&id)
                    .entry(key::SERVICE_TOKEN)
                    .or_insert(token.clone());
            }
        }
    }
}
