//! Real stacks on the emulator.

use std::collections::BTreeMap;

use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::{Capability, Parameter, Stack as Description, StackEvent};

use crate::{Site, eventually};

#[derive(Clone)]
pub struct Stack {
    site: Site,
    name: String,
}

impl Site {
    /// A handle on a stack of this test's own. It exists once it is deployed.
    pub fn stack(&self, short: &str) -> Stack {
        self.stack_named(&self.name(short))
    }

    pub fn stack_named(&self, name: &str) -> Stack {
        Stack {
            site: self.clone(),
            name: name.to_owned(),
        }
    }

    /// Stores a template and returns its URL, for a nested stack.
    pub async fn template_url(&self, template: &str) -> String {
        let key = format!("{}.template", uuid::Uuid::new_v4());
        format!(
            "{}/{}/{key}",
            self.proxy.emulator.url(),
            self.upload(&key, template).await
        )
    }
}

impl Stack {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Creates or updates the stack from YAML or JSON, and waits for the end of any rollback too. The error holds
    /// the final status and the reason of each failure.
    pub async fn deploy(&self, template: &str, parameters: &[(&str, &str)]) -> Result<(), String> {
        let client = self.site.cloudformation();
        let parameter = |(key, value): &(&str, &str)| {
            Parameter::builder()
                .parameter_key(*key)
                .parameter_value(*value)
        };
        let parameters = Some(
            parameters
                .iter()
                .map(|pair| parameter(pair).build())
                .collect(),
        );
        let capabilities = Some(vec![
            Capability::CapabilityNamedIam,
            Capability::CapabilityAutoExpand,
        ]);
        let url = self.site.template_url(template).await;
        let earlier = self.events().await;
        let refusal = if self.describe().await.is_some() {
            let update = client
                .update_stack()
                .stack_name(&self.name)
                .template_url(url)
                .set_parameters(parameters);
            update
                .set_capabilities(capabilities)
                .send()
                .await
                .err()
                .map(|error| error.meta().clone())
        } else {
            let create = client
                .create_stack()
                .stack_name(&self.name)
                .template_url(url)
                .set_parameters(parameters);
            create
                .set_capabilities(capabilities)
                .send()
                .await
                .err()
                .map(|error| error.meta().clone())
        };
        match refusal
            .as_ref()
            .map(|error| error.message().unwrap_or("no answer"))
        {
            None => {
                self.outcome(&earlier, &["CREATE_COMPLETE", "UPDATE_COMPLETE"])
                    .await
            }
            Some(message) if message.contains("No updates are to be performed") => Ok(()),
            Some(message) => Err(message.to_owned()),
        }
    }

    /// Updates the stack by way of a change set, as the SAM CLI and the CDK do.
    pub async fn change(&self, template: &str) -> Result<(), String> {
        let client = self.site.cloudformation();
        let earlier = self.events().await;
        let made = client
            .create_change_set()
            .stack_name(&self.name)
            .change_set_name(format!("change-{}", uuid::Uuid::new_v4()))
            .template_url(self.site.template_url(template).await)
            .capabilities(Capability::CapabilityNamedIam);
        let made = made.send().await.expect("a change set");
        let execution = client.execute_change_set().stack_name(&self.name);
        let execution = execution.set_change_set_name(made.id);
        execution.send().await.expect("an update");
        self.outcome(&earlier, &["UPDATE_COMPLETE"]).await
    }

    pub async fn delete(&self) -> Result<(), String> {
        let earlier = self.events().await;
        self.site
            .cloudformation()
            .delete_stack()
            .stack_name(&self.name)
            .send()
            .await
            .expect("the deletion to start");
        self.outcome(&earlier, &["DELETE_COMPLETE"]).await
    }

    pub async fn id(&self) -> String {
        self.describe()
            .await
            .and_then(|stack| stack.stack_id)
            .expect("a deployed stack")
    }

    /// Such as `UPDATE_ROLLBACK_COMPLETE`.
    pub async fn status(&self) -> String {
        let status = self.describe().await.and_then(|stack| stack.stack_status);
        status.map_or("DELETE_COMPLETE".to_owned(), |status| status.to_string())
    }

    pub async fn outputs(&self) -> BTreeMap<String, String> {
        let outputs = self
            .describe()
            .await
            .expect("a deployed stack")
            .outputs
            .unwrap_or_default();
        outputs
            .into_iter()
            .filter_map(|output| Some((output.output_key?, output.output_value?)))
            .collect()
    }

    pub async fn output(&self, key: &str) -> String {
        self.outputs()
            .await
            .remove(key)
            .unwrap_or_else(|| panic!("{} has no output {key}", self.name))
    }

    pub async fn physical_id(&self, logical_id: &str) -> String {
        let describe = self
            .site
            .cloudformation()
            .describe_stack_resource()
            .stack_name(&self.name);
        let found = describe
            .logical_resource_id(logical_id)
            .send()
            .await
            .expect("the resource");
        found
            .stack_resource_detail
            .and_then(|detail| detail.physical_resource_id)
            .expect("a physical id")
    }

    async fn describe(&self) -> Option<Description> {
        match self
            .site
            .cloudformation()
            .describe_stacks()
            .stack_name(&self.name)
            .send()
            .await
        {
            Err(error)
                if error
                    .message()
                    .is_some_and(|message| message.contains("does not exist")) =>
            {
                None
            }
            answer => answer.expect("the stack's description").stacks?.pop(),
        }
    }

    async fn events(&self) -> Vec<StackEvent> {
        let pages = self
            .site
            .cloudformation()
            .describe_stack_events()
            .stack_name(&self.name)
            .into_paginator();
        // A stack that is not there has none.
        pages.items().send().try_collect().await.unwrap_or_default()
    }

    async fn outcome(&self, earlier: &[StackEvent], good: &[&str]) -> Result<(), String> {
        let settled =
            async || Some(self.status().await).filter(|status| !status.ends_with("IN_PROGRESS"));
        let status = eventually(&format!("stack {} to settle", self.name), settled).await;
        if good.contains(&status.as_str()) {
            return Ok(());
        }
        let events = self.events().await;
        let failures = events
            .iter()
            .rev()
            .filter(|event| !earlier.contains(event))
            .filter_map(|event| {
                let failed = event.resource_status()?.as_str().ends_with("FAILED");
                failed.then_some(format!(
                    "\n{}: {}",
                    event.logical_resource_id()?,
                    event.resource_status_reason()?
                ))
            });
        Err(status + &failures.collect::<String>())
    }
}
