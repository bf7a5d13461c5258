//! Tokens, triggers and the stack's functions.

use serde_json::{Value, json};
use testbed::{SECRET, Testbed, repository};

use super::{alias, assert_valid, function, properties, release_of_the_stack, transform};

async fn process(bed: &Testbed, resources: Value) -> Value {
    transform(bed, &json!({"Resources": resources}), &json!({})).await
}

fn copied<'a>(template: &'a Value, id: &str) -> &'a Value {
    &properties(template, id)["Triggers"]["LambdaRelease"]
}

#[tokio::test]
async fn the_sample_event_is_transformed() {
    let bed = Testbed::start().await;
    let sample = std::fs::read(repository().join("events/template-macro/transform.json")).unwrap();
    let sample: Value = serde_json::from_slice(&sample).unwrap();
    let answer = bed.invoke("template-macro", &sample).await.result;
    assert_eq!(
        (&answer["status"], &answer["requestId"]),
        (&json!("success"), &sample["requestId"])
    );
    assert_eq!(
        properties(&answer["fragment"], "HelloOrders")["FunctionName"],
        json!({"Fn::Sub": "${Hello.Arn}:live"})
    );
    assert!(bed.calls().is_empty());
}

#[tokio::test]
async fn each_resource_gets_its_token_unless_it_has_one() {
    let bed = Testbed::start().await;
    let kinds = ["Version", "Alias", "Invoke", "Release"];
    let mut resources: Value = kinds
        .iter()
        .map(|kind| (*kind, json!({"Type": format!("Custom::Lambda{kind}")})))
        .collect();
    resources["Own"] =
        json!({"Type": "Custom::LambdaVersion", "Properties": {"ServiceToken": "mine"}});
    resources["Other"] = json!({"Type": "Custom::Other"});
    let after = process(&bed, resources.clone()).await;
    for kind in kinds {
        assert_eq!(
            properties(&after, kind)["ServiceToken"],
            bed.backend().output(&format!("{kind}Token"))
        );
    }
    assert_eq!(after["Resources"]["Own"], resources["Own"]);
    assert_eq!(after["Resources"]["Other"], resources["Other"]);
}

#[tokio::test]
async fn every_way_to_name_a_function_is_followed_and_own_triggers_are_kept() {
    let bed = Testbed::start().await;
    let name = json!({"Fn::Sub": "${AWS::StackName}-orders"});
    let names = [
        json!({"Ref": "F"}),
        json!({"Fn::GetAtt": ["F", "Arn"]}),
        json!({"Fn::GetAtt": "F.Arn"}),
        json!({"Fn::Sub": "${F.Arn}"}),
        json!({"Fn::Sub": ["${Name}", {"Name": {"Ref": "F"}}]}),
        name.clone(),
    ];
    let version = |name: &Value, own: Value| json!({"Type": "Custom::LambdaVersion", "Properties": {"FunctionName": name, "Triggers": own}});
    let mut resources: Value = names
        .iter()
        .enumerate()
        .map(|(n, name)| (format!("V{n}"), version(name, json!({"Build": 7}))))
        .collect();
    resources["Listed"] = version(&names[0], json!(["a", "b"]));
    resources["Escaped"] = version(&json!({"Fn::Sub": ["${!F}${F}", {"F": "other"}]}), json!(1));
    resources["F"] = function(
        json!({"FunctionName": name, "MemorySize": 512, "ReservedConcurrentExecutions": 1, "Tags": []}),
    );

    let after = process(&bed, resources.clone()).await;
    for id in (0..names.len()).map(|n| format!("V{n}")) {
        assert_eq!(
            copied(&after, &id)["F"],
            function(json!({"MemorySize": 512}))["Properties"],
            "{id}"
        );
        assert_eq!(properties(&after, &id)["Triggers"]["Build"], 7);
    }
    assert_eq!(after["Resources"]["V5"]["DependsOn"], json!(["F"]));
    assert_eq!(
        properties(&after, "Listed")["Triggers"]["Own"],
        json!(["a", "b"])
    );
    assert_eq!(properties(&after, "Escaped")["Triggers"], 1);
    assert_eq!(after["Resources"]["F"], resources["F"]);
}

#[tokio::test]
async fn no_secret_reference_or_no_echo_parameter_is_copied_yet_another_secret_is_a_change() {
    let bed = Testbed::start().await;
    let triggers = async |secret: &str, password: &str| {
        let reference = format!("{{{{resolve:secretsmanager:{secret}}}}}");
        let variables = json!({
            "PLAIN": reference,
            "SECURE": format!("{{{{resolve:ssm-secure:{secret}}}}}"),
            "JOINED": {"Fn::Join": [":", ["{{resolve", "secretsmanager", {"Ref": "Stage"}, format!("{secret}}}}}")]]},
            "BY_PARAMETER": {"Ref": "Reference"},
            "BY_MAPPING": {"Fn::FindInMap": ["Stages", {"Ref": "Stage"}, "Key"]},
            "HIDDEN": {"Ref": "Password"},
            "IN_TEXT": {"Fn::Sub": "user:${Password}@${Stage}"},
            "IN_VARIABLE": {"Fn::Sub": ["${P}", {"P": {"Ref": "Token"}}]},
            "IN_CHOICE": {"Fn::If": ["Prod", {"Fn::Base64": {"Ref": "Token"}}, "none"]},
            "ORDINARY": "{{resolve:ssm:/shop/tier}}",
        });
        let template = json!({
            "Parameters": {
                "Password": {"Type": "String", "NoEcho": true},
                "Token": {"Type": "String", "NoEcho": "True"},
                "Reference": {"Type": "String"},
                "Stage": {"Type": "String"},
            },
            "Mappings": {"Stages": {"prod": {"Key": reference}}},
            "Resources": {"F": function(json!({"Environment": {"Variables": variables}})), "Live": alias("F", "live")},
        });
        let values = json!({"Password": password, "Token": password, "Reference": reference, "Stage": "prod"});
        copied(&transform(&bed, &template, &values).await, "Live")["F"]["Environment"]["Variables"]
            .clone()
    };

    let first = triggers("database", SECRET).await;
    for withheld in [
        "secretsmanager",
        "ssm-secure",
        "database",
        "Password",
        "Token",
        "Reference",
        "FindInMap",
        SECRET,
    ] {
        assert!(
            !first.to_string().contains(withheld),
            "{withheld} is in {first:#}"
        );
    }
    assert_eq!(first["ORDINARY"], "{{resolve:ssm:/shop/tier}}");
    for key in ["JOINED", "BY_MAPPING", "IN_TEXT"] {
        assert_eq!(first[key][1], json!({"Ref": "Stage"}), "{key}");
    }
    assert_eq!(triggers("database", "another password").await, first);
    let second = triggers("replica", SECRET).await;
    for key in ["PLAIN", "SECURE", "JOINED", "BY_PARAMETER", "BY_MAPPING"] {
        assert_ne!(first[key], second[key], "{key}");
    }
}

/// The hash is pinned: a backend that wrote another would update every user's resources.
#[tokio::test]
async fn long_inline_code_is_hashed_and_its_parameters_still_count() {
    let bed = Testbed::start().await;
    let code = json!({"Fn::Sub": format!("${{Stage}}{}", "#".repeat(600))});
    let after = process(
        &bed,
        json!({"F": function(json!({"Code": {"ZipFile": code}})), "Live": alias("F", "live")}),
    )
    .await;
    let hash = "sha256:778df955ab2e3babdd6f3b93077b5cf88f3bee6db3d900a390623abcc627db48";
    assert_eq!(
        copied(&after, "Live")["F"]["Code"]["ZipFile"],
        json!([hash, {"Ref": "Stage"}])
    );
}

#[tokio::test]
async fn the_stack_name_becomes_its_functions_with_their_conditions_overrides_and_exclusions() {
    let bed = Testbed::start().await;
    let plain = function(json!({}));
    let mut optional = plain.clone();
    optional["Condition"] = "Prod".into();
    let mut release = release_of_the_stack();
    release["Properties"]["Exclude"] = "Migrator".into();
    release["Properties"]["functions"] =
        json!({"Tuned": {"Alias": "blue"}, "Own": {"Ref": "Renamed"}, "Other": "billing"});
    let template = json!({
        "Parameters": {"Stage": {"Type": "String"}},
        "Conditions": {"Prod": {"Fn::Equals": [{"Ref": "Stage"}, "prod"]}},
        "Resources": {"Plain": plain, "Tuned": plain, "Renamed": plain, "Migrator": plain, "Optional": optional, "R": release},
    });

    let after = transform(&bed, &template, &json!({})).await;
    let expected = json!({
        "Tuned": {"Alias": "blue", "FunctionName": {"Ref": "Tuned"}},
        "Own": {"Ref": "Renamed"},
        "Other": "billing",
        "Plain": {"Ref": "Plain"},
        "Optional": {"Fn::If": ["Prod", {"Ref": "Optional"}, {"Ref": "AWS::NoValue"}]},
    });
    assert_eq!(properties(&after, "R")["Functions"], expected);
    assert!(
        properties(&after, "R").get("StackName").is_none()
            && properties(&after, "R").get("Exclude").is_none()
    );
    assert_eq!(copied(&after, "R").as_object().unwrap().len(), 4);
    assert_valid(&bed, &after);
}

#[tokio::test]
async fn nested_stacks_stay_in_the_release_and_trigger_it() {
    let bed = Testbed::start().await;
    let nested = json!({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "https://example.com/1a2b"}});
    let after = process(
        &bed,
        json!({"F": function(json!({})), "Nested": nested, "R": release_of_the_stack()}),
    )
    .await;
    assert_eq!(
        properties(&after, "R")["StackName"],
        json!({"Ref": "AWS::StackName"})
    );
    assert_eq!(after["Resources"]["R"]["DependsOn"], json!(["Nested"]));
    assert_eq!(copied(&after, "R")["Nested"], nested["Properties"]);
}

#[tokio::test]
async fn beside_a_nested_stack_an_excluded_function_need_not_exist_yet() {
    let bed = Testbed::start().await;
    let nested = json!({"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": "https://example.com/1a2b"}});
    let (mut release, mut later) = (release_of_the_stack(), function(json!({})));
    release["Properties"]["Exclude"] = json!(["Later"]);
    later["DependsOn"] = json!("R");
    let after = process(
        &bed,
        json!({"Later": later, "Nested": nested, "R": release}),
    )
    .await;
    assert_valid(&bed, &after);

    let mut resolved = properties(&after, "R").clone();
    resolved["StackName"] = "shop".into();
    let selection = manifest::read_release(&manifest::Document::from_properties(&resolved))
        .unwrap()
        .selection;
    let home = model::Place {
        account: testbed::ACCOUNT.into(),
        region: testbed::REGION.into(),
    };
    let in_stack = ["Inner", "Later"].map(|key| (key.to_owned(), key.to_lowercase()));
    for existing in [&in_stack[..1], &in_stack] {
        let keys: Vec<_> = manifest::resolve(&selection, &home, existing)
            .unwrap()
            .into_iter()
            .map(|it| it.key)
            .collect();
        assert_eq!(keys, ["Inner"]);
    }
}
