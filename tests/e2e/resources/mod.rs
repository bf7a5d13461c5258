//! The four custom resources.

mod bad_input;
mod cancelled;
mod claims;
mod deliveries;
mod invocations;
mod lifecycle;
mod manual;
mod outages;
mod releases;
mod removals;
mod replies;
mod rollbacks;
mod versions;

use serde_json::{Map, Value, json};
use testbed::{Answer, Fault, Function, Testbed, Trap};

/// Years in which a stack's update began.
const BEFORE_THE_TEST: u32 = 2000;
const AFTER_THE_TEST: u32 = 3000;

/// A template of these resources and outputs.
fn template(resources: &[(&str, Value)], outputs: &[(&str, &str)]) -> String {
    let resources: Map<_, _> = resources
        .iter()
        .map(|(id, resource)| (id.to_string(), resource.clone()))
        .collect();
    let output = |source: &str| match source.split_once('.') {
        Some((resource, attribute)) => json!({"Value": {"Fn::GetAtt": [resource, attribute]}}),
        None => json!({"Value": {"Ref": source}}),
    };
    let outputs: Map<_, _> = outputs
        .iter()
        .map(|(key, source)| (key.to_string(), output(source)))
        .collect();
    json!({"Resources": resources, "Outputs": outputs}).to_string()
}

/// A `Custom::Lambda<kind>`.
fn custom(kind: &str, mut properties: Value) -> Value {
    properties["ServiceToken"] = json!({"Fn::ImportValue": format!("lambda-release-{kind}Token")});
    json!({"Type": format!("Custom::Lambda{kind}"), "Properties": properties})
}

/// A native function with this handler's body and this value of `GREETING`.
fn native(function: &Function, body: &str, greeting: &str) -> Value {
    json!({"Type": "AWS::Lambda::Function", "Properties": {
        "FunctionName": function.name(),
        "Runtime": "python3.12",
        "Handler": "index.handler",
        "Role": format!("arn:aws:iam::{}:role/target", testbed::ACCOUNT),
        "Code": {"ZipFile": function.source(body)},
        "Environment": {"Variables": {"GREETING": greeting, "PASSWORD": testbed::SECRET}},
    }})
}

/// A resource that fails once these have been deployed.
fn failing_after(bed: &Testbed, earlier: &[&str]) -> (&'static str, Value) {
    let mut resource = custom("Version", json!({"FunctionName": bed.name("missing")}));
    resource["DependsOn"] = json!(earlier);
    ("Failing", resource)
}

/// The properties of a Custom::LambdaAlias named `live`, with `more` on top.
fn live(function: &Function, more: Value) -> Value {
    let mut properties = json!({"FunctionName": function.name(), "Name": "live"});
    properties
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    properties
}

/// Makes the stack of hand-made requests be rolling back an update that began in the year `began`.
fn roll_back_stack(bed: &Testbed, began: u32) -> Fault {
    describe_stacks(
        bed.on("cloudformation:DescribeStacks"),
        "UPDATE_ROLLBACK_IN_PROGRESS",
        began,
        "",
    )
}

/// Answers with a stack in this status, with `more` XML.
fn describe_stacks(calls: Trap, status: &str, began: u32, more: &str) -> Fault {
    let stack = format!(
        "<StackStatus>{status}</StackStatus><LastUpdatedTime>{began}-01-01T00:00:00Z</LastUpdatedTime>{more}"
    );
    let result = format!(
        "<DescribeStacksResult><Stacks><member>{stack}</member></Stacks></DescribeStacksResult>"
    );
    let body = format!("<DescribeStacksResponse>{result}</DescribeStacksResponse>");
    let answer = Answer {
        status: 200,
        headers: Default::default(),
        body: body.into(),
    };
    calls.always().answer(move |_| answer.clone())
}

/// The calls that changed, or invoked, any function.
fn lambda_writes(bed: &Testbed) -> Vec<String> {
    bed.calls_to("lambda:*")
        .into_iter()
        .filter(|call| call.is_write())
        .map(|call| call.action)
        .collect()
}
