//! What CloudFormation asks for.

use std::time::Duration;

use aws_lambda_events::cloudformation::CloudFormationCustomResourceRequest as Typed;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{Event, ReplyAddress};

const LONGEST_SERVICE_TIMEOUT: u64 = 3600;
/// Lambda waits for up to two minutes before it delivers an event again.
const REDELIVERY: Duration = Duration::from_secs(150);

pub struct Request {
    pub change: Change,
    pub properties: Value,
    pub address: ReplyAddress,
    /// The same for every delivery of one request, and new for every manual invocation.
    pub identity: String,
    /// The URL's signing time, or else the time of this delivery.
    pub made_at: Timestamp,
    /// How long after `made_at` CloudFormation stops listening.
    pub service_timeout: Duration,
    /// When the provider will be cut off so that FAILED can still be sent.
    pub cut_off: Timestamp,
    /// Whether an error would have Lambda deliver the request again while CloudFormation still listens.
    pub may_come_again: bool,
}

pub enum Change {
    Create,
    Update {
        physical_id: String,
        old_properties: Value,
    },
    Delete {
        physical_id: String,
    },
}

impl Request {
    /// `time_left` is what remains of this Lambda invocation.
    pub(crate) fn read(
        event: Event,
        address: ReplyAddress,
        now: Timestamp,
        time_left: Duration,
    ) -> Result<Self, String> {
        let (change, properties) = read_change(event.fields)?;
        // A Delete may carry the very properties that its Create was refused for.
        if event.has_unreadable_properties && !matches!(change, Change::Delete { .. }) {
            return Err(
                "the properties cannot be read: they are nested more than 125 levels deep, \
                 or hold text that is not Unicode"
                    .to_owned(),
            );
        }
        let identity = if address.is_manual() {
            uuid::Uuid::new_v4().to_string()
        } else {
            format!("{}\n{}", address.stack_id, address.request_id)
        };
        let made_at = address.signed_at().unwrap_or(now);
        let service_timeout = service_timeout(&properties);
        let answer_by = made_at + service_timeout;
        let listening = Duration::try_from(answer_by.duration_since(now)).unwrap_or_default();
        let available = time_left.min(listening);
        let for_the_reply = (available / 5).min(Duration::from_secs(10));
        let cut_off = now + (available - for_the_reply);
        // Lambda delivers an event three times at most. Each takes about as long as this one, with pauses between.
        let is_last = now > made_at + time_left * 2;
        let may_come_again = !address.is_manual() && !is_last && listening > time_left + REDELIVERY;
        Ok(Self {
            change,
            properties,
            address,
            identity,
            made_at,
            service_timeout,
            cut_off,
            may_come_again,
        })
    }

    /// Refuses a request that CloudFormation has given up on.
    pub fn check_in_time(&self, made_at: Timestamp, now: Timestamp) -> Result<(), String> {
        if now < made_at + self.service_timeout {
            return Ok(());
        }
        let seconds = self.service_timeout.as_secs();
        Err(format!(
            "the request arrived after its ServiceTimeout of {seconds} s, so nothing was changed: deploy again"
        ))
    }

    /// The id that an Update or a Delete came with.
    pub fn physical_id(&self) -> Option<&str> {
        match &self.change {
            Change::Create => None,
            Change::Update { physical_id, .. } | Change::Delete { physical_id } => {
                Some(physical_id)
            }
        }
    }

    /// What an Update replaces.
    pub fn old_properties(&self) -> Option<&Value> {
        match &self.change {
            Change::Update { old_properties, .. } => Some(old_properties),
            Change::Create | Change::Delete { .. } => None,
        }
    }
}

fn read_change(event: Value) -> Result<(Change, Value), String> {
    let Value::Object(mut fields) = event else {
        return Err(
            "the event is not a custom resource request: it must be a JSON object".to_owned(),
        );
    };
    // People leave these out of manual events; the address has what matters of them.
    for name in [
        "ResponseURL",
        "StackId",
        "RequestId",
        "LogicalResourceId",
        "ResourceType",
    ] {
        fields.insert(name.to_owned(), json!(""));
    }
    for name in ["ResourceProperties", "OldResourceProperties"] {
        fields.entry(name).or_insert(json!({}));
    }
    match serde_json::from_value(fields.into()) {
        Ok(Typed::Create(create)) => Ok((Change::Create, create.resource_properties)),
        Ok(Typed::Update(update)) => {
            let change = Change::Update {
                physical_id: update.physical_resource_id,
                old_properties: update.old_resource_properties,
            };
            Ok((change, update.resource_properties))
        }
        Ok(Typed::Delete(delete)) => {
            let change = Change::Delete {
                physical_id: delete.physical_resource_id,
            };
            Ok((change, delete.resource_properties))
        }
        Ok(_) => Err("the event's RequestType must be Create, Update or Delete".to_owned()),
        Err(error) => Err(format!(
            "the event is not a custom resource request: {error}"
        )),
    }
}

/// CloudFormation validates this property itself, so anything unusable means its default.
fn service_timeout(properties: &Value) -> Duration {
    let seconds = match &properties["ServiceTimeout"] {
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_u64(),
    };
    match seconds {
        Some(seconds @ 1..=LONGEST_SERVICE_TIMEOUT) => Duration::from_secs(seconds),
        _ => Duration::from_secs(LONGEST_SERVICE_TIMEOUT),
    }
}
