//! Everything is created after all that it needs.

use serde_json::json;

use crate::{assert_refused, notes, process, stack, waits, with};

#[test]
fn a_release_waits_for_a_native_version_of_its_function() {
    let processed = process(&stack(
        "\n  V: {Type: AWS::Lambda::Version, Properties: {FunctionName: !Ref F}}",
    ));
    assert!(waits(&processed, "Release", "V"));
}

#[test]
fn whatever_names_the_alias_by_hand_waits_for_it_even_if_the_release_needs_that() {
    let users = [
        (
            "Lambda::EventSourceMapping",
            "FunctionName: !Sub '${F.Arn}:live'",
        ),
        (
            "Lambda::Permission",
            "FunctionName: !Join [':', [!Ref F, live]]",
        ),
        ("Lambda::Permission", "FunctionName: 'orders:live'"),
        ("Lambda::Url", "TargetFunctionArn: !Ref F, Qualifier: live"),
        (
            "Lambda::EventInvokeConfig",
            "FunctionName: !Ref F, Qualifier: live",
        ),
        (
            "ApplicationAutoScaling::ScalableTarget",
            "ResourceId: !Sub 'function:${F}:live'",
        ),
    ];
    for (kind, settings) in users {
        let user = format!("\n  User: {{Type: AWS::{kind}, Properties: {{{settings}}}}}");
        assert!(waits(&process(&stack(&user)), "User", "Release"), "{user}");
        assert!(
            waits(
                &process(&with(stack(&user), "RouteEvents", json!("no"))),
                "User",
                "Release"
            ),
            "{user}"
        );
        assert!(
            !waits(
                &process(&stack(&user.replace("live", "beta"))),
                "User",
                "Release"
            ),
            "{user}"
        );

        let processed = process(&with(stack(&user), "Description", json!({"Ref": "User"})));
        let first = processed.template["Resources"]["User"]["DependsOn"][0]
            .as_str()
            .unwrap();
        assert_eq!(
            processed.template["Resources"][first]["Properties"]["CreateOnly"], true,
            "{user}"
        );
    }
}

#[test]
fn the_copy_of_a_function_s_retry_settings_waits_for_the_original() {
    let settings = "\n  Retry: {Type: AWS::Lambda::EventInvokeConfig, Properties: {FunctionName: !Ref F, Qualifier: $LATEST}}";
    assert!(waits(&process(&stack(settings)), "RetryOnAlias", "Retry"));
}

#[test]
fn a_function_is_run_only_after_its_separate_policies_exist() {
    let mut template = stack(
        "
  Table: {Type: AWS::IAM::ManagedPolicy, Properties: {Roles: [!Ref FRole]}}
  Extra: {Type: AWS::IAM::RolePolicy, Condition: Prod, Properties: {RoleName: !Ref FRole}}
  Migrate: {Type: Custom::LambdaInvoke, Properties: {FunctionName: !Ref F}}",
    );
    let processed = process(&template);
    for (id, policy) in [
        ("Release", "Table"),
        ("Release", "Extra"),
        ("Migrate", "Table"),
        ("Migrate", "Extra"),
    ] {
        assert!(waits(&processed, id, policy), "{id} {policy}");
    }
    assert!(
        processed.template["Resources"]["Migrate"]
            .get("Metadata")
            .is_none()
    );

    template["Resources"]["Table"]["DependsOn"] = "Release".into();
    assert!(notes(&process(&template)).contains("Release cannot wait for Table"));
}

#[test]
fn a_subscription_waits_for_its_permission_and_a_rule_that_cannot_is_named() {
    let processed = process(&stack(
        "
  Topic: {Type: AWS::SNS::Topic}
  Subscription: {Type: AWS::SNS::Subscription, Properties: {TopicArn: !Ref Topic, Endpoint: !GetAtt F.Arn}}
  FromTopic:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !Ref F, Principal: sns.amazonaws.com, SourceArn: !Ref Topic}
  Rule: {Type: AWS::Events::Rule, Properties: {Targets: [Arn: !GetAtt F.Arn]}}
  FromRule:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !Ref F, Principal: events.amazonaws.com, SourceArn: !GetAtt Rule.Arn}",
    ));
    assert!(waits(&processed, "Subscription", "FromTopic"));
    assert!(
        notes(&processed).contains("because it refers to them: Rule."),
        "{}",
        notes(&processed)
    );
}

#[test]
fn an_alarm_on_the_version_that_its_release_publishes_is_refused_with_what_to_write() {
    let alarm = "
  Errors:
    Type: AWS::CloudWatch::Alarm
    Properties: {Dimensions: [{Name: ExecutedVersion, Value: !GetAtt Release.F.Version}]}";
    let template = with(stack(alarm), "Alarms", json!([{"Ref": "Errors"}]));
    assert_refused(
        &template,
        &["Errors cannot refer to Release", "drop the ExecutedVersion"],
    );
}
