//! Where a reply goes and what it must echo.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

/// Starts the physical id of a resource whose Create failed, so that its Delete can be recognised.
const FAILED_CREATE: &str = "failed-create:";

/// All that is needed to answer one request, now or from another process.
///
/// Whoever holds the URL can answer for the resource, so this type has no `Debug`. Its serialised form is stored.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ReplyAddress {
    pub stack_id: String,
    pub logical_id: String,
    pub request_id: String,
    /// The id that an Update or a Delete came with.
    pub(crate) physical_id: Option<String>,
    pub(crate) url: Option<String>,
}

impl ReplyAddress {
    /// Takes what is there, so that even a malformed event can be answered.
    pub fn of(event: &Value) -> Self {
        let text = |field: &str| {
            let text = event[field].as_str()?;
            if text.trim().is_empty() {
                return None;
            }
            Some(text.to_owned())
        };
        let physical_id = if event["RequestType"] == "Create" {
            None
        } else {
            text("PhysicalResourceId")
        };
        Self {
            stack_id: text("StackId").unwrap_or_default(),
            logical_id: text("LogicalResourceId").unwrap_or_default(),
            request_id: text("RequestId").unwrap_or_default(),
            physical_id,
            url: text("ResponseURL"),
        }
    }

    pub fn is_manual(&self) -> bool {
        self.url.is_none()
    }

    /// When CloudFormation signed the URL. Requests carry no other time.
    pub fn signed_at(&self) -> Option<Timestamp> {
        let url = Url::parse(self.url.as_deref()?).ok()?;
        let (_, date) = url
            .query_pairs()
            .find(|(name, _)| name.eq_ignore_ascii_case("X-Amz-Date"))?;
        let time = DateTime::strptime("%Y%m%dT%H%M%SZ", &*date).ok()?;
        Offset::UTC.to_timestamp(time).ok()
    }

    /// Names the stack, the resource and the request on every log line inside it.
    pub fn span(&self) -> tracing::Span {
        tracing::info_span!(
            "resource",
            stack = self.stack_id,
            resource = self.logical_id,
            request = self.request_id
        )
    }

    /// Another id in a FAILED reply to an Update would read as a replacement.
    pub(crate) fn id_after_failure(&self) -> String {
        match &self.physical_id {
            Some(id) => id.clone(),
            None => format!("{FAILED_CREATE}{}", text::cut(&self.request_id, 100)),
        }
    }

    /// Whether the request came with the id of a Create that was answered FAILED.
    pub fn follows_failed_create(&self) -> bool {
        self.physical_id
            .as_ref()
            .is_some_and(|id| id.starts_with(FAILED_CREATE))
    }
}
