//! What the facts need beside functions: the stack of scratch.yaml, and a composite alarm, which the emulator
//! cannot make in a stack.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::error::ProvideErrorMetadata;
use aws_sdk_cloudformation::types::{self, Capability, StackStatus, Tag};
use aws_types::SdkConfig;
use tokio::time::{Instant, sleep};

use crate::TAG;

const PATIENCE: Duration = Duration::from_secs(15 * 60);

pub struct Stack {
    /// Also the table's name, and the start of every other.
    pub name: String,
    pub role: String,
    pub other_role: String,
    pub state_machine: String,
}

impl Stack {
    /// Call [`Self::remove`] afterwards, even if this fails.
    pub async fn create(config: &SdkConfig, name: &str) -> Result<Self> {
        let client = Client::new(config);
        let create = client
            .create_stack()
            .stack_name(name)
            .template_body(include_str!("../scratch.yaml"));
        let tag = Tag::builder().key(TAG).value(name).build();
        create
            .capabilities(Capability::CapabilityIam)
            .tags(tag)
            .send()
            .await
            .context("cannot create the stack")?;
        let stack = at_rest(&client, name)
            .await?
            .context("the new stack is gone")?;
        if stack.stack_status != Some(StackStatus::CreateComplete) {
            let events = client
                .describe_stack_events()
                .stack_name(name)
                .send()
                .await?;
            let failed = events
                .stack_events()
                .iter()
                .rfind(|it| it.resource_status() == Some(&"CREATE_FAILED".into()));
            bail!(
                "cannot create the stack: {}",
                failed
                    .and_then(|it| it.resource_status_reason())
                    .unwrap_or("no reason")
            );
        }
        let tag = aws_sdk_cloudwatch::types::Tag::builder()
            .key(TAG)
            .value(name)
            .build();
        let alarm = aws_sdk_cloudwatch::Client::new(config)
            .put_composite_alarm()
            .alarm_name(composite_alarm(name));
        let alarm = alarm.alarm_rule(format!("ALARM({name}-metric)")).tags(tag);
        alarm
            .send()
            .await
            .context("cannot create the composite alarm")?;
        let output = |key: &str| {
            let output = stack
                .outputs()
                .iter()
                .find(|output| output.output_key() == Some(key));
            output
                .and_then(|output| output.output_value.clone())
                .with_context(|| format!("the stack has no {key}"))
        };
        Ok(Self {
            name: name.to_owned(),
            role: output("Role")?,
            other_role: output("OtherRole")?,
            state_machine: output("StateMachineArn")?,
        })
    }

    pub async fn remove(config: &SdkConfig, name: &str) -> Result<()> {
        let client = Client::new(config);
        let alarm = aws_sdk_cloudwatch::Client::new(config)
            .delete_alarms()
            .alarm_names(composite_alarm(name));
        let alarm_removed = match alarm.send().await {
            Err(error)
                if error
                    .code()
                    .is_some_and(|code| code.starts_with("ResourceNotFound")) =>
            {
                Ok(())
            }
            answer => answer
                .map(drop)
                .context("cannot delete its composite alarm"),
        };
        client.delete_stack().stack_name(name).send().await?;
        let status = at_rest(&client, name)
            .await?
            .and_then(|stack| stack.stack_status);
        ensure!(
            matches!(status, None | Some(StackStatus::DeleteComplete)),
            "its status is {status:?}"
        );
        alarm_removed
    }

    pub fn metric_alarm(&self) -> String {
        format!("{}-metric", self.name)
    }

    pub fn composite_alarm(&self) -> String {
        composite_alarm(&self.name)
    }
}

fn composite_alarm(stack: &str) -> String {
    format!("{stack}-composite")
}

/// The stack once no operation is in progress, or `None` if there is none.
async fn at_rest(client: &Client, name: &str) -> Result<Option<types::Stack>> {
    let started = Instant::now();
    loop {
        let stack = match client.describe_stacks().stack_name(name).send().await {
            Err(error) if error.code() == Some("ValidationError") => None,
            found => found?.stacks.into_iter().flatten().next(),
        };
        if !stack
            .as_ref()
            .and_then(|it| it.stack_status())
            .is_some_and(|it| it.as_str().ends_with("IN_PROGRESS"))
        {
            return Ok(stack);
        }
        ensure!(
            started.elapsed() < PATIENCE,
            "gave up waiting for the stack {name}"
        );
        sleep(Duration::from_secs(1)).await;
    }
}
