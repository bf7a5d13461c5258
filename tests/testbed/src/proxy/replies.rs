//! CloudFormation's reply addresses. The emulator's own are not signed and accept anything, so they are wrapped.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, Method};
use serde_json::Value;

use super::{Answer, Call, Proxy, Scope};
use crate::SECRET;

pub(super) const PUT: &str = "reply:Put";
pub(super) const PATH: &str = "/_reply/";
const LARGEST_REPLY: usize = 4096;

#[derive(Clone)]
pub(super) struct Address {
    pub scope: Arc<Scope>,
    url: String,
    request: Value,
    /// Where a real stack is waiting.
    stack: Option<String>,
}

pub(super) fn token(call: &Call) -> &str {
    call.path.split('/').nth(2).unwrap_or_default()
}

impl Proxy {
    /// A new address, shaped like a presigned one that was issued `age` ago. With no age it is of the older kind
    /// (SigV2), which has no date.
    pub fn reply_address(
        &self,
        scope: &Arc<Scope>,
        request: &Value,
        age: Option<Duration>,
        stack: Option<String>,
    ) -> String {
        let token = uuid::Uuid::new_v4().to_string();
        let now = jiff::Timestamp::now();
        let query = match age.map(|age| (now - age).strftime("%Y%m%dT%H%M%SZ")) {
            Some(signed) => format!(
                "X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Date={signed}&X-Amz-Expires=7200&X-Amz-Signature={SECRET}"
            ),
            None => format!("Expires={}&Signature={SECRET}", now.as_second() + 7200),
        };
        let url = format!("{}{PATH}{token}/arn%3Aaws%7C{SECRET}?{query}", self.url);
        let address = Address {
            scope: scope.clone(),
            url: url.clone(),
            request: request.clone(),
            stack,
        };
        self.world().addresses.insert(token, address);
        url
    }

    /// Makes a request from one of the emulator's stacks look like CloudFormation's. Returns whether it was one.
    pub(super) fn redirect_reply(&self, scope: &Arc<Scope>, event: &mut Value) -> bool {
        let ours = format!("{}/_ministack/", self.emulator.url());
        let Some(stack) = event["ResponseURL"]
            .as_str()
            .filter(|url| url.starts_with(&ours))
        else {
            return false;
        };
        event["ResponseURL"] = self
            .reply_address(scope, event, Some(Duration::ZERO), Some(stack.to_owned()))
            .into();
        event["ServiceToken"] = event["ResourceProperties"]["ServiceToken"].clone();
        true
    }

    pub(super) async fn receive_reply(&self, scope: &Scope, call: &Call) -> Answer {
        let address = self.world().addresses.get(token(call)).cloned();
        let Some(address) = address
            .filter(|address| address.url.ends_with(&call.path) && call.method == Method::PUT)
        else {
            scope.report("a reply did not go by PUT to the exact address given".to_owned());
            return Answer::error(
                call,
                403,
                "SignatureDoesNotMatch",
                "The signature does not match",
            );
        };
        if let Some(flaw) = flaw(call, &address.request) {
            scope.report(format!(
                "CloudFormation would refuse a reply that {flaw}: {}",
                call.body
            ));
        }
        scope.state().replies.push(call.body.clone());
        if let Some(url) = address.stack {
            self.send(Method::PUT, &url, &HeaderMap::new(), call.bytes.clone())
                .await;
        }
        Answer::new(200, "")
    }
}

fn flaw(call: &Call, request: &Value) -> Option<&'static str> {
    let reply = &call.body;
    let length = |field: &str| reply[field].as_str().map_or(0, str::len);
    let failed = reply["Status"] == "FAILED";
    [
        (call.bytes.len() > LARGEST_REPLY, "is over 4096 bytes"),
        (
            call.header("content-type")
                .is_some_and(|kind| !kind.is_empty()),
            "has a content type, which is signed",
        ),
        (
            call.header("content-length").is_none(),
            "has no content length",
        ),
        (!failed && reply["Status"] != "SUCCESS", "has no status"),
        (failed && length("Reason") == 0, "failed with no reason"),
        (
            !(1..=1024).contains(&length("PhysicalResourceId")),
            "has no usable physical id",
        ),
        (
            reply["RequestId"] != request["RequestId"],
            "is for another request",
        ),
        (
            length("StackId") == 0 || length("LogicalResourceId") == 0,
            "names no resource",
        ),
    ]
    .into_iter()
    .find_map(|(found, flaw)| found.then_some(flaw))
}
