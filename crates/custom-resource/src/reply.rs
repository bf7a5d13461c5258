//! The reply document, and its size limit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Reason, ReplyAddress};

/// CloudFormation's limit on the whole reply, in bytes.
pub const REPLY_LIMIT: usize = 4096;

const CUT_MARK: &str = "...";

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

    pub fn checked_to_fit(self, address: &ReplyAddress) -> Result<Self, Reason> {
        let size = self.reply_size(address);
        if size <= REPLY_LIMIT {
            return Ok(self);
        }
        Err(Reason::from(format!(
            "the attributes make a reply of {size} bytes, and CloudFormation takes {REPLY_LIMIT}: \
             ask for fewer or smaller ones"
        )))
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
    /// The part of the reason that may be logged.
    #[serde(skip)]
    message: Option<String>,
}

impl Reply {
    /// A long reason is cut to fit, and a resource that does not fit becomes a failure.
    pub fn new(address: &ReplyAddress, outcome: Result<Resource, Reason>) -> Self {
        match outcome.and_then(|resource| resource.checked_to_fit(address)) {
            Ok(resource) => Self::success(address, resource),
            Err(reason) => Self::failure(address, &reason),
        }
    }

    /// The longest start of `text` that adds at most `bytes` to a reply, where quotes and control characters are escaped.
    pub fn fitting_start(text: &str, bytes: usize) -> &str {
        let mut used = 0;
        for (position, character) in text.char_indices() {
            let quoted = serde_json::json!(character).to_string();
            used += quoted.len() - "\"\"".len();
            if used > bytes {
                return &text[..position];
            }
        }
        text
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
            message: None,
        }
    }

    fn failure(address: &ReplyAddress, reason: &Reason) -> Self {
        let blank = Self::success(address, Resource::new(address.id_after_failure()));
        let shortest = Self {
            status: Status::Failed,
            reason: Some(CUT_MARK.to_owned()),
            message: Some(reason.message().to_owned()),
            ..blank
        };
        let room = REPLY_LIMIT.saturating_sub(shortest.size());
        let whole = reason.in_full();
        let start = Self::fitting_start(&whole, room);
        let reason = if start.len() < whole.len() {
            format!("{start}{CUT_MARK}")
        } else {
            whole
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
        let physical_id = &self.physical_resource_id;
        let reason = &self.message;
        match self.status {
            Status::Success => tracing::info!(status = "SUCCESS", physical_id, "replying"),
            Status::Failed => tracing::warn!(status = "FAILED", physical_id, reason, "replying"),
        }
    }
}
