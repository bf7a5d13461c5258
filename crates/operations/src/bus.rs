//! Publishing to the default event bus of the backend's account.

use aws_sdk_eventbridge::Client;
use aws_sdk_eventbridge::config::Builder;
use aws_sdk_eventbridge::primitives::DateTime;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_smithy_types::retry::RetryConfig;
use jiff::Timestamp;
use platform::AwsError;
use serde_json::Value;

use crate::{Aws, Error, Result};

/// PutEvents' limit.
pub const EVENTS_AT_ONCE: usize = 10;

impl Aws {
    /// Each event is when it happened, and its detail. After an error, any of them may have been published.
    pub async fn publish_events(
        &self,
        events: impl Iterator<Item = (Timestamp, &Value)>,
    ) -> Result<()> {
        let entry = |(at, detail): (Timestamp, &Value)| {
            PutEventsRequestEntry::builder()
                .source("lambda-release")
                .detail_type("Release State Change")
                .time(DateTime::from_secs(at.as_second()))
                .detail(detail.to_string())
                .build()
        };
        // A try whose reply is lost has delivered its events, so the caller decides when to make another.
        let config = Builder::from(self.config()).retry_config(RetryConfig::disabled());
        let request = Client::from_conf(config.build())
            .put_events()
            .set_entries(Some(events.map(entry).collect()));
        let reply = Box::pin(request.send()).await.map_err(|error| {
            let cause = AwsError::new("events:PutEvents", &error);
            Error::aws("cannot publish events", &cause)
        })?;
        // The call succeeds even if some of its entries fail.
        match reply.entries().iter().find_map(|entry| entry.error_code()) {
            Some(code) => Err(Error::new(format_args!(
                "EventBridge turned an event away with {code}"
            ))),
            None => Ok(()),
        }
    }
}
