//! Events reach the alias.

use serde_json::{Value, json};
use testbed::Testbed;

use super::{
    alias, assert_valid, fragment, function, mapping, process, properties, release_of_the_stack,
    transform,
};

const EVERY_EVENT: &str = include_str!("every_event.yaml");

fn resources(template: &Value) -> impl Iterator<Item = (&String, &Value)> {
    template["Resources"].as_object().unwrap().iter()
}

fn id_of<'a>(template: &'a Value, kind: &str) -> &'a str {
    resources(template)
        .find(|(_, resource)| resource["Type"] == kind)
        .unwrap()
        .0
}

fn names_latest(resource: &Value, function: &str) -> bool {
    let text = resource["Properties"]
        .to_string()
        .replace(&format!("${{{function}.Arn}}:live"), "");
    [format!("\"{function}\""), format!("${{{function}.Arn}}")]
        .iter()
        .any(|reference| text.contains(reference))
}

fn waits_for(resource: &Value, id: &str) -> bool {
    resource["DependsOn"]
        .as_array()
        .is_some_and(|ids| ids.contains(&id.into()))
}

#[tokio::test]
async fn every_event_that_sam_wires_names_the_alias_and_waits_for_the_release() {
    let bed = Testbed::start().await;
    let before = fragment(&bed, EVERY_EVENT);
    let after = transform(&bed, &before, &json!({})).await;
    let (mut rerouted, special) = (
        0,
        [
            "Release",
            "FEventInvokeConfig",
            "FSchedulerRole",
            "ApimainStage",
        ],
    );
    let copied = [
        "FEventInvokeConfig",
        "FLogsPermission",
        "FUploadPermission",
        "OptionalRemovalPermission",
    ];
    for id in copied {
        assert_eq!(after["Resources"][id], before["Resources"][id]);
    }
    for (id, resource) in resources(&before).filter(|(id, _)| !special.contains(&id.as_str())) {
        let now = &after["Resources"][if copied.contains(&id.as_str()) {
            format!("{id}OnAlias")
        } else {
            id.clone()
        }];
        if names_latest(resource, "F") || names_latest(resource, "Optional") {
            assert!(
                !names_latest(now, "F") && !names_latest(now, "Optional"),
                "{id}: {now:#}"
            );
            assert!(
                now.to_string().contains(".Arn}:live") && waits_for(now, "Release"),
                "{id}: {now:#}"
            );
            rerouted += 1;
        } else if resource["Type"] != "AWS::ApiGateway::Deployment" {
            assert_eq!(now, resource, "{id}");
        }
    }
    assert_eq!(
        (rerouted, resources(&after).count()),
        (26, resources(&before).count() + copied.len())
    );
    let bucket = &after["Resources"]["Bucket"];
    assert!(waits_for(bucket, "FUploadPermissionOnAlias"));
    assert!(
        bucket["Metadata"]
            .get("LambdaReleaseAfterOptionalRemovalPermissionOnAlias")
            .is_some()
    );
    assert_eq!(
        properties(&after, "FEventInvokeConfigOnAlias")["Qualifier"],
        "live"
    );
    assert_eq!(
        properties(&after, "FSchedulerRole")["Policies"][0]["PolicyDocument"]["Statement"][0]["Resource"],
        json!([{"Fn::GetAtt": ["F", "Arn"]}, {"Fn::Sub": "${F.Arn}:live"}])
    );
    assert_valid(&bed, &after);
}

#[tokio::test]
async fn route_events_false_and_a_fleet_change_only_the_release() {
    let bed = Testbed::start().await;
    let sam = fragment(&bed, EVERY_EVENT);
    let fleet = json!([{"AccountId": "222222222222"}]);
    for (key, value) in [
        ("RouteEvents", json!(false)),
        ("RouteEvents", json!({"Ref": "Route"})),
        ("Targets", fleet),
    ] {
        let mut before = sam.clone();
        before["Resources"]["Release"]["Properties"]["Functions"] = json!([{"Ref": "F"}]);
        before["Resources"]["Release"]["Properties"][key] = value;
        let after = transform(&bed, &before, &json!({"Route": "False"})).await;
        before["Resources"]["Release"] = after["Resources"]["Release"].clone();
        assert_eq!(after, before);
    }
}

#[tokio::test]
async fn a_rerouted_api_is_deployed_again_when_its_alias_changes_and_only_then() {
    let bed = Testbed::start().await;
    let before = fragment(
        &bed,
        &EVERY_EVENT.replace("Alias: live", "Alias: !Ref Stage"),
    );
    let deployment = async |parameters: Value| {
        let after = transform(&bed, &before, &parameters).await;
        let id = id_of(&after, "AWS::ApiGateway::Deployment").to_owned();
        assert_eq!(
            properties(&after, "ApimainStage")["DeploymentId"],
            json!({"Ref": id})
        );
        id
    };
    let first = deployment(json!({"Stage": "prod"})).await;
    assert_ne!(first, id_of(&before, "AWS::ApiGateway::Deployment"));
    assert_eq!(
        first,
        deployment(json!({"Stage": "prod", "Other": "1"})).await
    );
    assert_ne!(first, deployment(json!({"Stage": "beta"})).await);
}

#[tokio::test]
async fn a_release_that_needs_its_own_event_source_makes_no_cycle() {
    let bed = Testbed::start().await;
    let reader = "
  Reader:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: s3://artifacts/reader.zip
      Environment: {Variables: {BUCKET: !Ref Bucket, API: !Ref Api}}";
    let after = process(&bed, &format!("{EVERY_EVENT}{reader}")).await;
    let early = after["Resources"]["FUploadPermissionOnAlias"]["DependsOn"][0]
        .as_str()
        .unwrap();
    assert_eq!(properties(&after, early)["CreateOnly"], true);
    assert_eq!(
        properties(&after, early)["FunctionName"],
        json!({"Ref": "F"})
    );
    assert!(waits_for(&after["Resources"]["Release"], early));
    assert_valid(&bed, &after);
}

#[tokio::test]
async fn events_follow_a_conditional_alias_only_while_it_exists() {
    let bed = Testbed::start().await;
    let conditional = EVERY_EVENT.replace(
        "Custom::LambdaRelease",
        "Custom::LambdaRelease\n    Condition: Prod",
    );
    let after = process(&bed, &conditional).await;
    let name = json!({"Fn::Join": ["", [{"Fn::GetAtt": ["F", "Arn"]}, {"Fn::If": ["Prod", ":live", ""]}]]});
    assert_eq!(properties(&after, "FQueue")["FunctionName"], name);
    let order = json!({"Fn::If": ["Prod", {"Ref": "Release"}, ""]});
    assert_eq!(
        after["Resources"]["FQueue"]["Metadata"]["LambdaReleaseAfterRelease"],
        order
    );
    assert_eq!(
        after["Resources"]["FEventInvokeConfigOnAlias"]["Condition"],
        "Prod"
    );
    assert!(waits_for(
        &after["Resources"]["OptionalRestPermissionmain"],
        "Release"
    ));
    assert_valid(&bed, &after);
}

#[tokio::test]
async fn a_hand_written_uri_gets_the_alias_unless_it_has_a_qualifier_or_means_another_function() {
    let bed = Testbed::start().await;
    let arn = json!({"Fn::GetAtt": ["F", "Arn"]});
    let live = json!({"Fn::Sub": "${F.Arn}:live"});
    let cases = [
        (
            json!({"Fn::Join": ["", ["functions/", arn, "/invocations"]]}),
            json!({"Fn::Join": ["", ["functions/", live, "/invocations"]]}),
        ),
        (
            json!({"Fn::Sub": "function:${F}/invocations"}),
            json!({"Fn::Sub": "function:${F}:live/invocations"}),
        ),
        (
            json!({"Fn::Sub": ["${A}/invocations", {"A": arn}]}),
            json!({"Fn::Sub": ["${A}/invocations", {"A": live}]}),
        ),
        (json!({"Fn::Sub": "${F.Arn}:beta/invocations"}), Value::Null),
        (
            json!({"Fn::Sub": ["${A}:${stageVariables.alias}", {"A": arn}]}),
            Value::Null,
        ),
        (json!({"Fn::Join": [":", [arn, "7"]]}), Value::Null),
        (
            json!({"Fn::Sub": "function:${F}-copy/invocations"}),
            Value::Null,
        ),
        (
            json!({"Fn::Sub": "function:old-${F}/invocations"}),
            Value::Null,
        ),
    ];
    for (uri, rerouted) in cases {
        let method =
            json!({"Type": "AWS::ApiGateway::Method", "Properties": {"Integration": {"Uri": uri}}});
        let template = json!({"Resources": {"F": function(json!({})), "Live": alias("F", "live"), "Get": method}});
        let after = transform(&bed, &template, &json!({})).await;
        assert_eq!(
            properties(&after, "Get")["Integration"]["Uri"],
            if rerouted.is_null() { uri } else { rerouted }
        );
    }
}

#[tokio::test]
async fn a_caller_outside_the_template_keeps_its_permission() {
    let bed = Testbed::start().await;
    let grant = json!({"FunctionName": {"Ref": "F"}, "Action": "lambda:InvokeFunction", "Principal": "s3.amazonaws.com"});
    let permission = json!({"Type": "AWS::Lambda::Permission", "Properties": grant});
    let resources = json!({"F": function(json!({})), "Live": alias("F", "live"), "M": mapping("F"), "Uploads": permission});
    let after = transform(&bed, &json!({"Resources": resources}), &json!({})).await;
    assert_eq!(after["Resources"]["Uploads"], permission);
    assert_eq!(
        properties(&after, "UploadsOnAlias")["FunctionName"],
        json!({"Fn::Sub": "${F.Arn}:live"})
    );
    assert!(waits_for(&after["Resources"]["UploadsOnAlias"], "Live"));
}

#[tokio::test]
async fn of_one_services_permissions_only_that_for_the_rerouted_source_moves() {
    let bed = Testbed::start().await;
    let topic =
        |name| json!({"Fn::Sub": format!("arn:aws:sns:${{AWS::Region}}:123456789012:{name}")});
    let permission = |source: Value| {
        json!({"Type": "AWS::Lambda::Permission", "Properties": {
            "FunctionName": {"Ref": "F"}, "Action": "lambda:InvokeFunction", "Principal": "sns.amazonaws.com",
            "SourceArn": source,
        }})
    };
    let subscription = json!({"TopicArn": topic("ours"), "Protocol": "lambda", "Endpoint": {"Fn::GetAtt": ["F", "Arn"]}});
    let before = json!({"Resources": {
        "F": function(json!({})), "Live": alias("F", "live"),
        "Subscription": {"Type": "AWS::SNS::Subscription", "Properties": subscription},
        "Ours": permission(topic("ours")), "Theirs": permission(topic("theirs")),
    }});
    let after = transform(&bed, &before, &json!({})).await;
    assert_eq!(after["Resources"]["Theirs"], before["Resources"]["Theirs"]);
    for id in ["Ours", "TheirsOnAlias"] {
        assert_eq!(
            properties(&after, id)["FunctionName"],
            json!({"Fn::Sub": "${F.Arn}:live"})
        );
    }
    assert!(after["Resources"].get("OursOnAlias").is_none());
}

#[tokio::test]
async fn each_function_gets_its_own_alias_and_an_excluded_one_none() {
    let bed = Testbed::start().await;
    let mut release = release_of_the_stack();
    release["Properties"]["Functions"] = json!({"B": {"alias": "blue"}});
    release["Properties"]["Exclude"] = json!(["C"]);
    let mut second = alias("A", "beta");
    second["Properties"]["RouteEvents"] = "false".into();
    let mut resources = json!({"Release": release, "Beta": second});
    for id in ["A", "B", "C"] {
        resources[id] = function(json!({}));
        resources[format!("{id}Queue")] = mapping(id);
    }
    let after = transform(&bed, &json!({"Resources": resources}), &json!({})).await;
    assert_eq!(
        properties(&after, "AQueue")["FunctionName"],
        json!({"Fn::Sub": "${A.Arn}:live"})
    );
    assert_eq!(
        properties(&after, "BQueue")["FunctionName"],
        json!({"Fn::Sub": "${B.Arn}:blue"})
    );
    assert_eq!(after["Resources"]["CQueue"], mapping("C"));
}
