//! Templates at CloudFormation's limits of 500 resources and 1 MB, each hard for the macro in its own way.

use serde_json::{Value, json};

/// A name, and what builds the template.
pub type Case = (&'static str, fn() -> Value);

pub const CASES: [Case; 8] = [
    (
        "165 functions with 45 variables, behind one API",
        application,
    ),
    (
        "10,000 lookups in a 500 KB mapping, beside a secret",
        lookups,
    ),
    ("80,000 references in one function", references),
    ("Expressions 38 deep, around a secret", nesting),
    ("250 invocations that each name 130 functions", invocations),
    (
        "249 subscriptions, and as many permissions for any of them",
        subscriptions,
    ),
    (
        "A state machine that names 300 functions 25,000 times",
        state_machine,
    ),
    ("A chain of 496 callers, which the release needs", chain),
];

fn stack(resources: impl IntoIterator<Item = (String, Value)>) -> Value {
    let release =
        json!({"StackName": {"Ref": "AWS::StackName"}, "Alias": "live", "RouteEvents": "all"});
    let all = resources
        .into_iter()
        .chain([resource("Release", "Custom::LambdaRelease", release)]);
    json!({"Parameters": {"P": {"Type": "String", "Default": "p"}}, "Resources": Value::from_iter(all)})
}

fn resource(id: impl ToString, kind: &str, properties: Value) -> (String, Value) {
    (
        id.to_string(),
        json!({"Type": kind, "Properties": properties}),
    )
}

fn function(number: usize, variables: Value) -> (String, Value) {
    resource(
        format!("F{number}"),
        "AWS::Lambda::Function",
        json!({"Environment": {"Variables": variables}}),
    )
}

fn functions(count: usize) -> impl Iterator<Item = (String, Value)> {
    (0..count).map(|number| function(number, json!({"A": {"Ref": "P"}})))
}

fn permission(number: usize, function: usize, service: &str, source: Value) -> (String, Value) {
    let name = json!({"Ref": format!("F{function}")});
    let principal = format!("{service}.amazonaws.com");
    let properties = json!({"FunctionName": name, "Principal": principal, "SourceArn": source});
    resource(
        format!("Grant{number}"),
        "AWS::Lambda::Permission",
        properties,
    )
}

fn application() -> Value {
    let variables: Value = (0..45)
        .map(|number| {
            (
                format!("V{number}"),
                json!({"Fn::Sub": format!("${{P}}{number:080}")}),
            )
        })
        .collect();
    let each = (0..165).flat_map(|number| {
        let uri = json!({"Fn::Sub": format!("functions/${{F{number}.Arn}}/invocations")});
        let method = json!({"RestApiId": {"Ref": "Api"}, "Integration": {"Uri": uri}});
        [
            function(number, variables.clone()),
            resource(format!("Get{number}"), "AWS::ApiGateway::Method", method),
            permission(number, number, "apigateway", json!({"Ref": "Api"})),
        ]
    });
    let deployment = resource(
        "Deployment",
        "AWS::ApiGateway::Deployment",
        json!({"RestApiId": {"Ref": "Api"}}),
    );
    stack(each.chain([
        resource("Api", "AWS::ApiGateway::RestApi", json!({})),
        deployment,
    ]))
}

fn lookups() -> Value {
    let parts = [
        json!({"Fn::FindInMap": ["M", "a", "b"]}),
        json!("{{resolve:ssm-secure:s}}"),
    ];
    let variables = (0..200).map(|number| {
        let repeated = std::iter::repeat_n(&parts[0], 50).chain([&parts[1]]);
        (
            format!("V{number}"),
            json!({"Fn::Join": ["", repeated.collect::<Vec<_>>()]}),
        )
    });
    let mut template = stack([function(0, variables.collect())]);
    template["Mappings"] = json!({"M": {"a": {"b": "x".repeat(500_000)}}});
    template
}

fn references() -> Value {
    stack([function(
        0,
        json!({"A": {"Fn::Join": ["", vec![json!({"Ref": "P"}); 80_000]]}}),
    )])
}

fn nesting() -> Value {
    let deep = (0..38).fold(json!("{{resolve:secretsmanager:s}}"), |inner, _| {
        let mut parts = vec![json!({"Fn::Sub": "${P}"}); 1_300];
        parts.push(inner);
        json!({"Fn::Join": ["", parts]})
    });
    stack([function(0, json!({"A": deep}))])
}

fn invocations() -> Value {
    let payload: Value = (0..130)
        .map(|number| json!({"Ref": format!("F{number}")}))
        .collect();
    let properties = json!({"FunctionName": {"Ref": "F0"}, "Payload": payload});
    let each = (0..250).map(|number| {
        resource(
            format!("Run{number}"),
            "Custom::LambdaInvoke",
            properties.clone(),
        )
    });
    stack(functions(249).chain(each))
}

fn subscriptions() -> Value {
    let subscription = json!({"TopicArn": "topic", "Endpoint": {"Fn::GetAtt": ["F0", "Arn"]}});
    let each = (0..249).flat_map(|number| {
        let caller = resource(
            format!("S{number}"),
            "AWS::SNS::Subscription",
            subscription.clone(),
        );
        [caller, permission(number, 0, "sns", "topic".into())]
    });
    stack(functions(1).chain(each))
}

fn state_machine() -> Value {
    let tasks: String = (0..25_000)
        .map(|number| format!(r#""Resource":"${{F{}.Arn}}","#, number % 300))
        .collect();
    let properties = json!({"DefinitionString": {"Fn::Sub": tasks}});
    stack(functions(300).chain([resource(
        "Machine",
        "AWS::StepFunctions::StateMachine",
        properties,
    )]))
}

fn chain() -> Value {
    let callers = (0..496).map(|number| {
        let before = if number == 0 {
            "P".to_owned()
        } else {
            format!("M{}", number - 1)
        };
        let properties = json!({"FunctionName": {"Ref": "F0"}, "EventSourceArn": {"Ref": before}});
        resource(
            format!("M{number}"),
            "AWS::Lambda::EventSourceMapping",
            properties,
        )
    });
    stack(
        functions(1)
            .chain([function(1, json!({"LAST": {"Ref": "M495"}}))])
            .chain(callers),
    )
}
