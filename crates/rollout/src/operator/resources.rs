//! The custom resources that depend on this backend.

use std::collections::{BTreeMap, BTreeSet};

use model::StackId;

use super::error::{Error, Result};
use super::handle::Operator;

impl Operator {
    /// Each as `LOGICAL_ID of stack NAME`. It scans the whole journal, which the operator policy does not allow.
    ///
    /// The stacks have the last word: a resource that is retained, or tried by hand, never sends its Delete.
    pub async fn deployed_resources(&self) -> Result<Vec<String>> {
        let mut by_stack: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for owner in self.journal().resources().await? {
            let logical_ids = by_stack.entry(owner.stack_id).or_default();
            logical_ids.insert(owner.logical_id);
        }
        let mut deployed = Vec::new();
        for (stack_id, logical_ids) in by_stack {
            let Some(name) = self.name_if_deployed(&stack_id).await? else {
                continue;
            };
            for resource in self.aws.stack_resources(self.home(), &stack_id).await? {
                if logical_ids.contains(&resource.logical_id) {
                    deployed.push(format!("{} of stack {name}", resource.logical_id));
                }
            }
        }
        Ok(deployed)
    }

    async fn name_if_deployed(&self, stack_id: &str) -> Result<Option<String>> {
        let Ok(StackId { place, name, .. }) = stack_id.parse() else {
            return Ok(None);
        };
        if place != *self.home() {
            return Ok(None);
        }
        // Only a stack that has not been deleted is found by its name.
        let found = operations::describe_stack(self.aws.config(), &name).await;
        let found =
            found.map_err(|error| Error::Refused(format!("cannot read stack {name}: {error}")))?;
        match found {
            Some(stack) if stack.stack_id() == Some(stack_id) => Ok(Some(name)),
            _ => Ok(None),
        }
    }
}
