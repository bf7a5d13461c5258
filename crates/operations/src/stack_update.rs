//! Reading what a stack's running update will do. The stack is in the backend's account and Region.

use std::collections::HashMap;

use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::{ChangeAction, ExecutionStatus, TemplateStage};
use platform::AwsError;

use crate::{Aws, Error, Result, describe_stack};

impl Aws {
    /// After every transform. AWS does not say whether that is the old or the new one while an update runs.
    pub async fn stack_template(&self, stack: &str) -> Result<String> {
        let request = Client::new(self.config())
            .get_template()
            .stack_name(stack)
            .template_stage(TemplateStage::Processed);
        let found = Box::pin(request.send()).await.map_err(|error| {
            let cause = AwsError::new("cloudformation:GetTemplate", &error);
            Error::aws("cannot read the stack's template", &cause)
        })?;
        Ok(found.template_body.unwrap_or_default())
    }

    /// The `PolicyAction` of each resource that the running change set removes, by logical id. An update that was
    /// started without a change set has none.
    pub async fn stack_removals(&self, stack: &str) -> Result<HashMap<String, String>> {
        let failure = |cause| Error::aws("cannot read the stack's change set", &cause);
        let mut removals = HashMap::new();
        let described = describe_stack(self.config(), stack).await;
        let Some(change_set) = described
            .map_err(failure)?
            .and_then(|found| found.change_set_id)
        else {
            return Ok(removals);
        };
        let request = Client::new(self.config())
            .describe_change_set()
            .stack_name(stack)
            .change_set_name(change_set);
        let mut token = None;
        loop {
            let page = Box::pin(request.clone().set_next_token(token).send()).await;
            let page = page.map_err(|error| {
                failure(AwsError::new("cloudformation:DescribeChangeSet", &error))
            })?;
            // A stack may still name the change set of an earlier update.
            if page.execution_status() != Some(&ExecutionStatus::ExecuteInProgress) {
                return Ok(HashMap::new());
            }
            let changes = page.changes().iter();
            for change in changes.filter_map(|change| change.resource_change()) {
                if change.action() == Some(&ChangeAction::Remove)
                    && let Some(id) = change.logical_resource_id()
                    && let Some(policy) = change.policy_action()
                {
                    removals.insert(id.to_owned(), policy.as_str().to_owned());
                }
            }
            token = page.next_token;
            if token.is_none() {
                return Ok(removals);
            }
        }
    }
}
