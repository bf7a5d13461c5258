//! An HTTP request, read as the AWS call that it is.

use std::collections::HashMap;
use std::fmt;
use std::time::Instant;

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderMap, Method};
use serde_json::Value;

use super::replies;
use crate::support::decode_percent;
use crate::{ACCOUNT, REGION};

#[derive(Clone, Debug)]
pub struct Call {
    /// Such as `release-worker`, or `lambda-release` for the command line. Empty for a reply.
    pub binary: String,
    pub service: String,
    /// As IAM names it, such as `lambda:InvokeFunction`.
    pub action: String,
    /// Whose credentials it carries.
    pub account: String,
    pub region: String,
    /// The ARN that IAM judges, or `*`.
    pub resource: String,
    /// For Lambda: the function's bare name.
    pub function: String,
    /// For Lambda: the version or alias that the call is about.
    pub qualifier: Option<String>,
    /// The body, from JSON, CBOR or a form. Null if it is none of these.
    pub body: Value,
    pub bytes: Bytes,
    pub headers: HeaderMap,
    pub method: Method,
    /// With the query.
    pub path: String,
    pub at: Instant,
    /// `None` while it is unanswered, and if the answer was withheld.
    pub status: Option<u16>,
    pub access_key: String,
    pub(super) backend: String,
    pub(super) pid: Option<u32>,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Whether its address or body holds `text`.
    pub fn mentions(&self, text: &str) -> bool {
        decode_percent(&self.path).contains(text) || self.body.to_string().contains(text)
    }

    /// Whether it counts against Lambda's 15 calls a second.
    pub fn is_control_plane(&self) -> bool {
        let apart = [
            "lambda:GetFunction",
            "lambda:GetPolicy",
            "lambda:InvokeFunction",
        ];
        self.service == "lambda" && !apart.contains(&self.action.as_str())
    }

    /// Whether it is neither a read nor a request for credentials.
    pub fn is_write(&self) -> bool {
        ![
            ":Get",
            ":List",
            ":Describe",
            ":Filter",
            ":Query",
            ":Scan",
            ":AssumeRole",
        ]
        .iter()
        .any(|verb| self.action.contains(verb))
    }

    pub(super) fn decode(head: Parts, bytes: Bytes) -> Self {
        let header = |name| {
            head.headers
                .get(name)
                .and_then(|value| value.to_str().ok())
                .unwrap_or_default()
        };
        let credential = header("authorization")
            .split_once("Credential=")
            .map_or("", |(_, rest)| rest);
        let (access_key, region, service) = match credential.split('/').collect::<Vec<_>>()[..] {
            [key, _, region, "monitoring", ..] => (key, region, "cloudwatch"),
            [key, _, region, service, ..] => (key, region, service),
            _ if head.uri.path().starts_with(replies::PATH) => ("", REGION, "reply"),
            _ => ("", REGION, ""),
        };
        let body = match header("content-type") {
            "application/cbor" => ciborium::from_reader(&bytes[..]).unwrap_or_default(),
            form if form.starts_with("application/x-www-form-urlencoded") => {
                url::form_urlencoded::parse(&bytes).into_owned().collect()
            }
            _ => serde_json::from_slice(&bytes).unwrap_or_default(),
        };
        Self {
            binary: String::new(),
            service: service.to_owned(),
            action: String::new(),
            account: ACCOUNT.to_owned(),
            region: region.to_owned(),
            resource: "*".to_owned(),
            function: String::new(),
            qualifier: None,
            body,
            bytes,
            path: head
                .uri
                .path_and_query()
                .map_or("/", |path| path.as_str())
                .to_owned(),
            at: Instant::now(),
            status: None,
            access_key: access_key.to_owned(),
            backend: String::new(),
            pid: None,
            method: head.method,
            headers: head.headers,
        }
    }

    /// Works out the action and the resource, once the account is known.
    pub(super) fn name(&mut self) {
        let path = self.path.split('?').next().unwrap_or_default().to_owned();
        let operation = match self.service.as_str() {
            "lambda" => self.name_lambda(&path),
            "reply" => "Put".to_owned(),
            "s3" => if self.method == Method::PUT {
                "PutObject"
            } else {
                "GetObject"
            }
            .to_owned(),
            _ => {
                let named = self
                    .header("x-amz-target")
                    .or(self.body["Action"].as_str())
                    .unwrap_or(&path);
                named
                    .rsplit(['.', '/'])
                    .next()
                    .unwrap_or_default()
                    .to_owned()
            }
        };
        self.action = format!("{}:{operation}", self.service);
        let field = |name: &str| self.body[name].as_str();
        let arn = |kind: &str, name: &str, suffix: &str| match name.starts_with("arn:") {
            true => name.to_owned(),
            false => format!(
                "arn:aws:{}:{}:{}:{kind}/{name}{suffix}",
                self.service, self.region, self.account
            ),
        };
        let resource = match self.service.as_str() {
            "dynamodb" => field("TableName").map(|table| arn("table", table, "")),
            "cloudformation" => field("StackName").map(|stack| arn("stack", stack, "/id")),
            "ssm" => field("Name").map(|name| arn("parameter", name.trim_start_matches('/'), "")),
            "states" => field("stateMachineArn")
                .or(field("executionArn"))
                .map(str::to_owned),
            "events" => Some(arn(
                "event-bus",
                self.body["Entries"][0]["EventBusName"]
                    .as_str()
                    .unwrap_or("default"),
                "",
            )),
            "logs" => field("logGroupName").map(|group| {
                let Self {
                    region, account, ..
                } = &*self;
                format!("arn:aws:logs:{region}:{account}:log-group:{group}:log-stream:")
            }),
            "sts" => field("RoleArn").map(str::to_owned),
            "s3" => Some(format!("arn:aws:s3:::{}", decode_percent(&path[1..]))),
            _ => None,
        };
        if let Some(resource) = resource {
            self.resource = resource;
        }
    }

    /// The condition keys that IAM would be given.
    pub(super) fn context(&self) -> Value {
        let body = &self.body;
        let keys = [
            &body["Key"]["pk"],
            &body["Item"]["pk"],
            &body["ExpressionAttributeValues"][":pk"],
        ];
        let keys: Vec<_> = keys.iter().filter_map(|key| key["S"].as_str()).collect();
        let sources: Vec<_> = body["Entries"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|entry| &entry["Source"])
            .collect();
        serde_json::json!({"dynamodb:LeadingKeys": keys, "events:source": sources})
    }

    pub(super) fn query(&self) -> HashMap<String, String> {
        let query = self.path.split_once('?').map_or("", |(_, query)| query);
        url::form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect()
    }

    fn name_lambda(&mut self, path: &str) -> String {
        let parts: Vec<_> = path
            .split('/')
            .filter(|part| !part.is_empty())
            .skip(1)
            .collect();
        let (function, rest) = match &parts[..] {
            ["functions", function, rest @ ..] => (decode_percent(function), rest),
            ["event-source-mappings"] if self.method == Method::GET => {
                return "ListEventSourceMappings".to_owned();
            }
            ["functions"] if self.method == Method::POST => return "CreateFunction".to_owned(),
            _ => return format!("{} {path}", self.method),
        };
        let (owner, qualified) = function.split_once("function:").unwrap_or(("", &function));
        let (name, suffix) = qualified
            .split_once(':')
            .map_or((qualified, None), |(name, suffix)| (name, Some(suffix)));
        self.function = name.to_owned();
        self.qualifier = self
            .query()
            .remove("Qualifier")
            .or(suffix.map(str::to_owned));
        self.resource = match owner {
            "" => format!(
                "arn:aws:lambda:{}:{}:function:{name}",
                self.region, self.account
            ),
            full if full.starts_with("arn:") => format!("{full}function:{name}"),
            account => format!("arn:aws:lambda:{}:{account}function:{name}", self.region),
        };
        if let Some(qualifier) = &self.qualifier {
            self.resource += &format!(":{qualifier}");
        }
        // IAM judges alias calls by the function alone.
        match rest {
            ["aliases", alias] => self.qualifier = Some(decode_percent(alias)),
            ["aliases"] => self.qualifier = self.body["Name"].as_str().map(str::to_owned),
            _ => {}
        }
        let operation = match (self.method.as_str(), rest) {
            ("GET", []) => "GetFunction",
            ("DELETE", []) => "DeleteFunction",
            ("GET", ["configuration"]) => "GetFunctionConfiguration",
            ("PUT", ["code"]) => "UpdateFunctionCode",
            ("POST", ["invocations"]) => "InvokeFunction",
            ("POST", ["versions"]) => "PublishVersion",
            ("GET", ["versions"]) => "ListVersionsByFunction",
            ("POST", ["aliases"]) => "CreateAlias",
            ("GET", ["aliases"]) => "ListAliases",
            ("GET", ["aliases", _]) => "GetAlias",
            ("PUT", ["aliases", _]) => "UpdateAlias",
            ("DELETE", ["aliases", _]) => "DeleteAlias",
            ("GET", ["function-scaling-config"]) => "GetFunctionScalingConfig",
            ("PUT", ["function-scaling-config"]) => "PutFunctionScalingConfig",
            ("GET", ["durable-executions"]) => "ListDurableExecutionsByFunction",
            ("GET", ["policy"]) => "GetPolicy",
            ("GET", ["urls"]) => "ListFunctionUrlConfigs",
            ("GET", ["provisioned-concurrency"]) if self.qualifier.is_none() => {
                "ListProvisionedConcurrencyConfigs"
            }
            ("GET", ["provisioned-concurrency"]) => "GetProvisionedConcurrencyConfig",
            ("PUT", ["provisioned-concurrency"]) => "PutProvisionedConcurrencyConfig",
            ("DELETE", ["provisioned-concurrency"]) => "DeleteProvisionedConcurrencyConfig",
            // No role allows this, so a call that is new to the list shows up as denied.
            _ => return format!("{} {path}", self.method),
        };
        operation.to_owned()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = self
            .status
            .map_or("---".to_owned(), |status| status.to_string());
        let body = self.body.to_string();
        write!(
            out,
            "{status} {} {} {} {}",
            self.binary,
            self.action,
            self.resource,
            platform::cut(&body, 200)
        )
    }
}
