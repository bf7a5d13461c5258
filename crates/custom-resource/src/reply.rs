//! The reply document, and its size limit.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::ReplyAddress;

/// CloudFormation's limit on the whole reply, in bytes.
pub const REPLY_LIMIT: usize = 4096;

/// What `Fn::GetAtt` reads.
pub type Attributes = BTreeMap<String, String>;

/// A resource as a successful reply describes it. Its serialised form is stored.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Resource {
    /// What `Ref` gives. A new one in the reply to an Update replaces the resource.
    pub physical_id: String,
    pub attributes: Attributes,
    pub no_echo: bool,
}

impl Resource {
    /// A resource with no attributes.
    pub fn new(physical_id: impl Into<String>) -> Self {
        Self {
            physical_id: physical_id.into(),
            attributes: Attributes::new(),
            no_echo: false,
        }
    }

    pub fn with(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }

    /// The size in bytes of the reply that describes it.
    pub fn reply_size(&self, address: &ReplyAddress) -> usize {
        Reply::success(address, self.clone()).size()
    }

    pub fn checked_to_fit(self, address: &ReplyAddress) -> Result<Self, Failure> {
        match self.reply_size(address) {
            ..=REPLY_LIMIT => Ok(self),
            size => Err(Failure(format!(
                "the attributes make a reply of {size} bytes, and CloudFormation takes {REPLY_LIMIT}: ask for fewer or smaller ones"
            ))),
        }
    }
}

/// Why a request failed, in words for the stack's events.
///
/// Only the first line is logged. Someone else's output, which may hold secrets, belongs after it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Failure(String);

impl Failure {
    pub fn without_output(&self) -> Self {
        self.0.lines().next().unwrap_or_default().into()
    }
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(text::cut(&text::printable(&error.to_string()), REPLY_LIMIT))
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Status {
    Success,
    Failed,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Reply {
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    physical_resource_id: String,
    stack_id: String,
    request_id: String,
    logical_resource_id: String,
    no_echo: bool,
    data: Attributes,
}

impl Reply {
    /// A long reason is cut to fit, and a resource that does not fit becomes a failure.
    pub fn new(address: &ReplyAddress, outcome: Result<Resource, Failure>) -> Self {
        match outcome.and_then(|resource| resource.checked_to_fit(address)) {
            Ok(resource) => Self::success(address, resource),
            Err(failure) => Self::failure(address, failure),
        }
    }

    /// The longest start of `text` that adds at most `bytes` to a reply, where quotes and control characters are escaped.
    pub fn fitting_start(text: &str, bytes: usize) -> &str {
        let mut used = 0;
        let too_far = text.char_indices().find(|&(_, character)| {
            used += serde_json::json!(character).to_string().len() - "\"\"".len();
            used > bytes
        });
        too_far.map_or(text, |(end, _)| &text[..end])
    }

    fn success(address: &ReplyAddress, resource: Resource) -> Self {
        Self {
            status: Status::Success,
            reason: None,
            physical_resource_id: resource.physical_id,
            stack_id: address.stack_id.clone(),
            request_id: address.request_id.clone(),
            logical_resource_id: address.logical_id.clone(),
            no_echo: resource.no_echo,
            data: resource.attributes,
        }
    }

    fn failure(address: &ReplyAddress, Failure(reason): Failure) -> Self {
        let blank = Self::success(address, Resource::new(address.id_after_failure()));
        let shortest = Self {
            status: Status::Failed,
            reason: Some("...".to_owned()),
            ..blank
        };
        let start = Self::fitting_start(&reason, REPLY_LIMIT.saturating_sub(shortest.size()));
        let reason = if start.len() < reason.len() {
            format!("{start}...")
        } else {
            reason
        };
        Self {
            reason: Some(reason),
            ..shortest
        }
    }

    pub(crate) fn body(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a reply holds only text")
    }

    fn size(&self) -> usize {
        self.body().len()
    }

    /// Attributes are never logged: they may be `NoEcho`.
    pub(crate) fn log(&self) {
        let (physical_id, reason) = (
            &self.physical_resource_id,
            self.reason
                .as_ref()
                .and_then(|reason| reason.lines().next()),
        );
        match self.status {
            Status::Success => tracing::info!(status = "SUCCESS", physical_id, "replying"),
            Status::Failed => tracing::warn!(status = "FAILED", physical_id, reason, "replying"),
        }
    }
}
