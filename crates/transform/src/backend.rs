//! Gives each of our resources the `ServiceToken` of the backend's function that serves it.

use manifest::property as key;
use model::{Place, StackId};
use serde_json::{Value, json};

use crate::Refusal;
use crate::kinds::{ALIAS, INVOKE, RELEASE, VERSION};
use crate::template::Template;

const BINARIES: [(&str, &str); 4] = [
    (VERSION, "version-resource"),
    (ALIAS, "alias-resource"),
    (INVOKE, "invoke-resource"),
    (RELEASE, "release-resource"),
];

/// The backend whose functions serve the resources.
pub struct MacroBackend {
    stack: String,
    /// A stack of its partition, Region and account, as is every stack that uses its macro.
    neighbour: Option<StackId>,
}

impl MacroBackend {
    pub fn from_stack_id(stack_id: &str) -> Result<Self, Refusal> {
        let Ok(stack) = stack_id.parse::<StackId>() else {
            return Err(format!(
                "the backend's BACKEND_STACK_ID is not a stack's ARN: {stack_id}"
            ));
        };
        Ok(Self {
            stack: stack.name.clone(),
            neighbour: Some(stack),
        })
    }

    /// For a preview that asks AWS nothing. An ARN that is written out is taken to be in the stack's own account.
    pub fn named(stack: &str) -> Self {
        Self {
            stack: stack.to_owned(),
            neighbour: None,
        }
    }

    /// The backend with this name, in the same account and Region.
    pub fn renamed(self, stack: &str) -> Self {
        Self {
            stack: stack.to_owned(),
            ..self
        }
    }

    pub(crate) fn place(&self) -> Option<Place> {
        self.neighbour.as_ref().map(|stack| stack.place.clone())
    }

    pub(crate) fn fill_in(&self, template: &mut Template) {
        for (kind, binary) in BINARIES {
            for id in template.ids_of(&[kind]) {
                let properties = template.properties_mut(&id);
                properties
                    .entry(key::SERVICE_TOKEN)
                    .or_insert(self.token(binary));
            }
        }
    }

    fn token(&self, binary: &str) -> Value {
        let name = format!("{}-{binary}", self.stack);
        let Some(StackId {
            partition, place, ..
        }) = &self.neighbour
        else {
            let start = "arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function";
            let name = name.replace("${", "${!");
            return json!({"Fn::Sub": format!("{start}:{name}")});
        };
        let Place { account, region } = place;
        format!("arn:{partition}:lambda:{region}:{account}:function:{name}").into()
    }
}
