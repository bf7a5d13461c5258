//! From Lambda's REST paths to operation names and parameters.

use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use serde_json::{Value, json};
use url::Url;

use crate::aws::wire::form;

pub(in crate::aws) fn route(request: &HttpRequest, body: &[u8]) -> (&'static str, Value) {
    let url = Url::parse(request.uri()).expect("an absolute URL");
    let path: Vec<String> = url
        .path()
        .split('/')
        .skip(2)
        .map(|segment| segment.replace("%3A", ":").replace("%24", "$"))
        .collect();
    let path: Vec<&str> = path.iter().map(String::as_str).collect();
    let mut input = form(url.query().unwrap_or_default().as_bytes());
    let operation = match (request.method(), &path[..]) {
        ("GET", ["event-source-mappings", ..]) => "ListEventSourceMappings",
        ("GET", ["functions"] | ["functions", ""]) => "ListFunctions",
        ("POST", ["functions"] | ["functions", ""]) => "CreateFunction",
        ("PUT", [_, _, "code"]) => "UpdateFunctionCode",
        ("PUT", [_, _, "configuration"]) => "UpdateFunctionConfiguration",
        ("POST", [_, _, "policy"]) => "AddPermission",
        ("GET", [_, _, "function-scaling-config"]) => "GetFunctionScalingConfig",
        ("PUT", [_, _, "function-scaling-config"]) => "PutFunctionScalingConfig",
        ("GET", [_, _, "durable-executions"]) => {
            let statuses = url.query_pairs().filter(|(name, _)| name == "Statuses");
            input.insert(
                "Statuses".into(),
                statuses.map(|(_, status)| status).collect(),
            );
            "ListDurableExecutionsByFunction"
        }
        ("GET", ["functions", _]) => "GetFunction",
        ("DELETE", ["functions", _]) => "DeleteFunction",
        ("GET", [_, _, "configuration"]) => "GetFunctionConfiguration",
        ("GET", [_, _, "policy"]) => "GetPolicy",
        ("POST", [_, _, "invocations"]) => "Invoke",
        ("POST", [_, _, "versions"]) => "PublishVersion",
        ("GET", [_, _, "versions"]) => "ListVersionsByFunction",
        ("POST", [_, _, "aliases"]) => "CreateAlias",
        ("GET", [_, _, "aliases"]) => "ListAliases",
        ("GET", [_, _, "aliases", _]) => "GetAlias",
        ("PUT", [_, _, "aliases", _]) => "UpdateAlias",
        ("DELETE", [_, _, "aliases", _]) => "DeleteAlias",
        ("GET", [_, _, "provisioned-concurrency"]) if input.contains_key("List") => {
            "ListProvisionedConcurrencyConfigs"
        }
        ("GET", [_, _, "provisioned-concurrency"]) => "GetProvisionedConcurrencyConfig",
        ("PUT", [_, _, "provisioned-concurrency"]) => "PutProvisionedConcurrencyConfig",
        ("DELETE", [_, _, "provisioned-concurrency"]) => "DeleteProvisionedConcurrencyConfig",
        (method, _) => panic!("the fake does not know {method} {url}"),
    };
    if let ["functions", function, rest @ ..] = &path[..] {
        input.insert("FunctionName".into(), json!(function));
        input.extend(rest.get(1).map(|alias| ("Name".into(), json!(alias))));
    }
    let body = if body.is_empty() {
        json!({})
    } else {
        serde_json::from_slice(body).expect("JSON")
    };
    match body {
        Value::Object(fields) if operation != "Invoke" => input.extend(fields),
        payload => {
            input.insert("Payload".into(), payload);
            input.insert(
                "InvocationType".into(),
                json!(request.headers().get("x-amz-invocation-type")),
            );
            input.insert(
                "LogType".into(),
                json!(request.headers().get("x-amz-log-type")),
            );
            input.insert(
                "TenantId".into(),
                json!(request.headers().get("x-amz-tenant-id")),
            );
        }
    }
    (operation, Value::Object(input))
}
