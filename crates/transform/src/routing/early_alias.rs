//! An added `CreateOnly` alias resource, which needs nothing but its function. Callers wait for it where the resource
//! that releases the function waits for them.

use manifest::property as key;
use serde_json::{Value, json};

use super::conditions::condition_for;
use crate::Refusal;
use crate::dependencies::Dependencies;
use crate::expression::{Guard, digest, references};
use crate::kinds::ALIAS;
use crate::template::Template;

const HASH_LENGTH: usize = 8;

pub struct EarlyAlias<'a> {
    /// The resource that releases the function.
    pub owner: &'a str,
    pub function: &'a str,
    pub alias: &'a Value,
    pub guards: &'a [Guard],
}

/// Whether an earlier run of the macro added this resource.
pub fn is_early_alias(template: &Template, id: &str) -> bool {
    let properties = template.properties(id);
    let hash = id.rsplit_once("Alias").map_or("", |(_, hash)| hash);
    let has_our_id =
        hash.len() == HASH_LENGTH && hash.bytes().all(|digit| digit.is_ascii_hexdigit());
    has_our_id && properties[key::CREATE_ONLY] == true && properties[key::ROUTE_EVENTS] == false
}

impl EarlyAlias<'_> {
    /// How its logical id starts.
    pub fn id_prefix(&self) -> String {
        format!("{}{}Alias", self.owner, self.function)
    }

    /// Returns its logical id.
    pub fn add(
        &self,
        template: &mut Template,
        dependencies: &mut Dependencies,
    ) -> Result<String, Refusal> {
        let mut resource = json!({
            "Type": ALIAS,
            "Properties": {
                key::FUNCTION_NAME: {"Ref": self.function},
                key::NAME: self.alias,
                key::CREATE_ONLY: true,
                key::ROUTE_EVENTS: false,
            },
        });
        if let Some(adopt) = template.properties(self.owner).get(key::ADOPT) {
            resource["Properties"][key::ADOPT] = adopt.clone();
        }
        let mut guards = Vec::from_iter(template.guard(self.function));
        guards.extend_from_slice(self.guards);
        let condition = condition_for(template, &[guards]);
        if let Some(condition) = &condition {
            resource["Condition"] = condition.as_str().into();
        }
        // The hash tells apart the branches of one entry, and gives a renamed alias a new resource.
        let hash = digest(&json!([self.alias, condition]));
        let id = self.id_prefix() + &hash[..HASH_LENGTH];
        for needed in references(&resource) {
            dependencies.add(&id, needed);
        }
        if !is_early_alias(template, &id) {
            template.add_resource(&id, resource)?;
        }
        // Two releases cannot hold one alias at once.
        dependencies.order(template, self.owner, &id);
        Ok(id)
    }
}
