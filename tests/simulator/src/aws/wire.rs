//! The services' wire protocols: a request becomes a `Call`, an `Answer` or `Refusal` becomes a response.

use std::time::Duration;

use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_types::body::SdkBody;
use lambda_rules::cbor;
pub(super) use lambda_rules::{Refusal, refuse};
use model::Place;
use serde_json::{Map, Value, json};

use super::{Roles, lambda};

/// One attempt at an API call.
#[derive(Clone, Debug)]
pub struct Call {
    /// As IAM names it, such as `lambda:UpdateAlias`.
    pub action: String,
    pub place: Place,
    /// Parameters from the body, path and query alike, under their API names.
    pub input: Value,
    pub at: Duration,
    /// The same on the SDK's retries of one call.
    pub sdk_id: String,
    pub(super) access_key: String,
}

pub(super) enum Answer {
    Document(Value),
    /// The elements inside the query protocol's result element.
    Xml(String),
    Invoked {
        status: u16,
        version: String,
        failed: bool,
        payload: String,
        run_time: Duration,
    },
}

impl Call {
    pub fn text(&self, name: &str) -> Option<&str> {
        self.input[name].as_str()
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.text(name).map_or_else(
            || refuse(400, "ValidationException", format!("{name} is required")),
            Ok,
        )
    }

    pub fn service(&self) -> &str {
        self.action.split(':').next().unwrap_or_default()
    }

    pub fn writes_alias(&self) -> bool {
        [
            "lambda:CreateAlias",
            "lambda:UpdateAlias",
            "lambda:DeleteAlias",
        ]
        .contains(&self.action.as_str())
    }

    pub(super) fn decode(request: &HttpRequest, roles: &Roles, home: &Place, at: Duration) -> Self {
        let header = |name| request.headers().get(name).unwrap_or_default();
        let (_, scope) = header("authorization")
            .split_once("Credential=")
            .expect("a signed request");
        let [access_key, _, region, service, ..] = scope.split('/').collect::<Vec<_>>()[..] else {
            panic!("a credential scope has five parts")
        };
        let body = request.body().bytes().expect("a body in memory");
        let last =
            |text: &str, separator| text.rsplit(separator).next().unwrap_or_default().to_owned();
        let (service, operation, input) = match service {
            "lambda" => {
                let (operation, input) = lambda::route(request, body);
                (service, operation.to_owned(), input)
            }
            "monitoring" => ("cloudwatch", last(request.uri(), '/'), cbor::read(body)),
            "sts" | "cloudformation" => {
                let input = Value::Object(form(body));
                (
                    service,
                    input["Action"].as_str().expect("an action").to_owned(),
                    input,
                )
            }
            _ => (
                service,
                last(header("x-amz-target"), '.'),
                serde_json::from_slice(body).expect("JSON"),
            ),
        };
        Self {
            action: format!("{service}:{operation}"),
            place: super::place(
                roles.account_of(access_key).unwrap_or(&home.account),
                region,
            ),
            input,
            at,
            sdk_id: header("amz-sdk-invocation-id").to_owned(),
            access_key: access_key.to_owned(),
        }
    }

    pub(super) fn denied<T>(&self) -> Result<T, Refusal> {
        let message = format!("User is not authorized to perform: {}", self.action);
        match self.service() {
            "lambda" => refuse(403, "AccessDeniedException", message),
            "sts" | "cloudformation" | "cloudwatch" => refuse(403, "AccessDenied", message),
            _ => refuse(400, "AccessDeniedException", message),
        }
    }

    pub(super) fn throttled<T>(&self) -> Result<T, Refusal> {
        match self.service() {
            "lambda" => refuse(429, "TooManyRequestsException", "Rate exceeded"),
            "sts" | "cloudformation" | "cloudwatch" => refuse(400, "Throttling", "Rate exceeded"),
            _ => refuse(400, "ThrottlingException", "Rate exceeded"),
        }
    }

    pub(super) fn encode(&self, outcome: Result<Answer, Refusal>) -> HttpResponse {
        let response = http::Response::builder();
        let (response, body) = match outcome {
            Ok(Answer::Document(document)) => self.document(response, &document),
            Ok(Answer::Xml(inner)) => {
                let name = self.text("Action").unwrap_or_default();
                (
                    response,
                    format!(
                        "<{name}Response><{name}Result>{inner}</{name}Result></{name}Response>"
                    )
                    .into(),
                )
            }
            Ok(Answer::Invoked {
                status,
                version,
                failed,
                payload,
                ..
            }) => {
                let response = response
                    .status(status)
                    .header("x-amz-executed-version", version);
                (
                    if failed {
                        response.header("x-amz-function-error", "Unhandled")
                    } else {
                        response
                    },
                    payload.into(),
                )
            }
            Err(Refusal {
                status,
                code,
                message,
            }) => {
                let response = response.status(status);
                match self.service() {
                    "sts" | "cloudformation" => {
                        let error = format!(
                            "<Error><Code>{code}</Code><Message>{message}</Message></Error>"
                        );
                        (
                            response,
                            format!("<ErrorResponse>{error}</ErrorResponse>").into(),
                        )
                    }
                    "lambda" => self.document(
                        response.header("x-amzn-errortype", code),
                        &json!({"message": message}),
                    ),
                    _ => self.document(response, &json!({"__type": code, "message": message})),
                }
            }
        };
        response
            .body(SdkBody::from(body))
            .expect("valid headers")
            .try_into()
            .expect("a valid response")
    }

    fn document(
        &self,
        response: http::response::Builder,
        document: &Value,
    ) -> (http::response::Builder, Vec<u8>) {
        if self.service() != "cloudwatch" {
            return (response, document.to_string().into());
        }
        (
            response
                .header("smithy-protocol", "rpc-v2-cbor")
                .header("content-type", "application/cbor"),
            cbor::write(document),
        )
    }
}

pub(super) fn form(encoded: &[u8]) -> Map<String, Value> {
    url::form_urlencoded::parse(encoded)
        .map(|(name, value)| (name.into_owned(), value.into()))
        .collect()
}
