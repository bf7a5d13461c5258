//! What the proxy says to a call.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use super::Call;

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Answer {
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).with_header("content-type", "application/json")
    }

    /// An AWS error, in the protocol of `call`.
    pub fn error(call: &Call, status: u16, code: &str, message: &str) -> Self {
        let document = json!({"__type": code, "message": message});
        let text = message.replace('&', "&amp;").replace('<', "&lt;");
        let xml = format!("<Error><Code>{code}</Code><Message>{text}</Message></Error>");
        if call.header("smithy-protocol").is_some() {
            let mut cbor = Vec::new();
            ciborium::into_writer(&document, &mut cbor).expect("memory to write to");
            return Self::new(status, cbor).with_header("smithy-protocol", "rpc-v2-cbor");
        }
        match call.service.as_str() {
            "s3" | "reply" => Self::new(status, xml),
            "sts" | "cloudformation" => {
                Self::new(status, format!("<ErrorResponse>{xml}</ErrorResponse>"))
            }
            _ => Self::json(status, &document).with_header("x-amzn-errortype", code),
        }
    }

    /// How the service of `call` says that IAM denied it.
    pub fn denied(call: &Call) -> Self {
        let (status, code) = match call.service.as_str() {
            "lambda" => (403, "AccessDeniedException"),
            "s3" | "reply" | "sts" | "cloudformation" | "cloudwatch" => (403, "AccessDenied"),
            _ => (400, "AccessDeniedException"),
        };
        let user = format!(
            "arn:aws:sts::{}:assumed-role/backend/{}",
            call.account, call.binary
        );
        let message = format!(
            "User: {user} is not authorized to perform: {} on resource: {}",
            call.action, call.resource
        );
        Self::error(call, status, code, &message)
    }

    /// How the service of `call` says to slow down.
    pub fn throttled(call: &Call) -> Self {
        let (status, code) = match call.service.as_str() {
            "lambda" => (429, "TooManyRequestsException"),
            "organizations" => (400, "TooManyRequestsException"),
            "s3" | "reply" => (503, "SlowDown"),
            "sts" | "cloudformation" | "cloudwatch" => (400, "Throttling"),
            _ => (400, "ThrottlingException"),
        };
        Self::error(call, status, code, "Rate exceeded")
    }

    pub(super) fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self {
            status,
            headers: HeaderMap::new(),
            body: body.into(),
        }
    }

    pub(super) fn with_header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(
            name,
            HeaderValue::from_str(value).expect("a header's value"),
        );
        self
    }

    pub(super) fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Null if the body is not JSON.
    pub(super) fn document(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Changes the JSON of a success. An error is left alone.
    pub(super) fn edited(mut self, edit: impl FnOnce(&mut Value)) -> Self {
        if self.is_success() {
            let mut document = self.document();
            edit(&mut document);
            self.body = document.to_string().into();
            self.headers.remove("x-amz-crc32");
        }
        self
    }
}
