//! Who is pointed at the alias, who is left, and what each is allowed.

use serde_json::json;

use crate::oracle::{FUNCTIONS, World};
use crate::{assert_refused, left, live, notes, process, properties, stack, waits, with};

const API: &str = "
  Api: {Type: AWS::ApiGateway::RestApi}
  Deployment: {Type: AWS::ApiGateway::Deployment, Properties: {RestApiId: !Ref Api}}
  Get:
    Type: AWS::ApiGateway::Method
    Properties: {RestApiId: !Ref Api, Integration: {Uri: !Sub 'functions/${F.Arn}/invocations'}}
  Grant:
    Type: AWS::Lambda::Permission
    Properties: {FunctionName: !Ref F, Principal: apigateway.amazonaws.com, SourceArn: !Sub '${Api}/*'}";

const MACHINE: &str = r#"
  MachineRole:
    Type: AWS::IAM::Role
    Properties:
      Policies: [PolicyDocument: {Statement: {Effect: Allow, Action: 'lambda:InvokeFunction', Resource: !GetAtt F.Arn}}]
  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties:
      RoleArn: !GetAtt MachineRole.Arn
      DefinitionString: !Join ['', ['{"Resource":"', !GetAtt F.Arn, '","Note":"${kept}"}']]"#;

fn deployment(template: &serde_json::Value) -> String {
    let processed = process(template);
    let world = World::new(&processed.template, &[]);
    world
        .of_type("AWS::ApiGateway::Deployment")
        .next()
        .unwrap()
        .0
        .clone()
}

#[test]
fn a_function_that_is_named_in_plain_text_is_rerouted_unless_it_is_another() {
    let uri = |arn: &str| {
        format!("arn:aws:apigateway:eu-west-1:lambda:path/2015-03-31/functions/{arn}/invocations")
    };
    let here = "arn:aws:lambda:${AWS::Region}:${AWS::AccountId}:function";
    let cases = [
        (format!("{FUNCTIONS}orders"), true),
        (format!("{here}:orders"), true),
        (format!("{here}:orders-${{Stage}}"), false),
        (format!("{here}:orders:7"), false),
        (
            "arn:aws:lambda:eu-west-1:222222222222:function:orders".to_owned(),
            false,
        ),
        (
            "arn:aws:lambda:us-east-1:${AWS::AccountId}:function:orders".to_owned(),
            false,
        ),
    ];
    for (arn, is_ours) in cases {
        let mut template = stack(API);
        template["Resources"]["Get"]["Properties"]["Integration"]["Uri"] =
            json!({"Fn::Sub": uri(&arn)});
        let processed = process(&template);
        let written = properties(&processed, "Get").to_string();
        assert!(
            written.contains(&uri(&if is_ours { format!("{arn}:live") } else { arn })),
            "{written}"
        );
        assert_eq!(waits(&processed, "Get", "Release"), is_ours);
    }
    let mut without_sub = stack(API);
    without_sub["Resources"]["Get"]["Properties"]["Integration"]["Uri"] =
        uri(&format!("{here}:orders")).into();
    assert_eq!(
        properties(&process(&without_sub), "Get")["Integration"]["Uri"],
        uri(&format!("{here}:orders:live"))
    );
    let processed = process(&stack(
        "\n  M: {Type: AWS::Lambda::EventSourceMapping, Properties: {FunctionName: orders}}",
    ));
    assert_eq!(properties(&processed, "M")["FunctionName"], "orders:live");
}

#[test]
fn a_caller_that_its_function_waits_for_is_left_and_named() {
    let mut template = stack(&format!(
        "\n  Bucket: {{Type: AWS::S3::Bucket, Properties: {{NotificationConfiguration: {{Function: '{FUNCTIONS}orders'}}}}}}"
    ));
    template["Resources"]["F"]["Properties"]["Environment"] =
        json!({"Variables": {"BUCKET": {"Ref": "Bucket"}}});
    assert_eq!(left(&process(&template)), ["Bucket"]);
}

#[test]
fn cdk_s_bucket_notification_is_rerouted_and_the_serverless_framework_s_is_named() {
    let processed = process(&stack(
        "
  Grant: {Type: AWS::Lambda::Permission, Properties: {FunctionName: !GetAtt F.Arn, Principal: s3.amazonaws.com}}
  Cdk:
    Type: Custom::S3BucketNotifications
    Properties: {NotificationConfiguration: {LambdaFunctionConfigurations: [LambdaFunctionArn: !GetAtt F.Arn]}}
  Existing: {Type: Custom::S3, Properties: {FunctionName: orders, BucketName: uploads}}",
    ));
    let configuration = &properties(&processed, "Cdk")["NotificationConfiguration"];
    assert_eq!(
        configuration["LambdaFunctionConfigurations"][0]["LambdaFunctionArn"],
        live()
    );
    assert!(waits(&processed, "Cdk", "GrantOnAlias"));
    assert_eq!(left(&processed), ["Existing"]);
}

#[test]
fn an_api_that_calls_as_its_user_extends_every_policy_and_warns_of_the_rest() {
    let mut template = stack(&format!(
        "{API}
  Clerk:
    Type: AWS::IAM::User
    Properties:
      Policies:
        - PolicyDocument:
            Statement:
              - {{Effect: Allow, Action: 'lambda:InvokeFunction', Resource: !If [Prod, [!GetAtt F.Arn], [other]]}}
              - {{Effect: Deny, Action: 'lambda:InvokeFunction', Resource: !GetAtt F.Arn}}"
    ));
    assert_eq!(
        properties(&process(&template), "Clerk"),
        &template["Resources"]["Clerk"]["Properties"]
    );

    template["Resources"]["Get"]["Properties"]["Integration"]["Credentials"] =
        "arn:aws:iam::*:user/*".into();
    let processed = process(&template);
    let statements = &properties(&processed, "Clerk")["Policies"][0]["PolicyDocument"]["Statement"];
    let both = json!([{"Fn::GetAtt": ["F", "Arn"]}, live()]);
    assert_eq!(
        statements[0]["Resource"],
        json!({"Fn::If": ["Prod", both, ["other"]]})
    );
    assert_eq!(statements[1]["Resource"], both);
    assert!(notes(&processed).contains("any other must allow the alias's ARN too: Get."));
}

#[test]
fn a_role_that_is_defined_elsewhere_draws_a_warning() {
    let schedule = "\n  Nightly: {Type: AWS::Scheduler::Schedule, Properties: {Target: {Arn: !GetAtt F.Arn, RoleArn: x}}}";
    assert!(notes(&process(&stack(schedule))).contains("must allow the alias's ARN too: Nightly."));
}

#[test]
fn by_default_any_other_caller_is_untouched_and_named_and_what_only_watches_is_not() {
    let template = stack(&format!(
        "{MACHINE}
  Future: {{Type: Acme::New::Thing, Properties: {{Hook: !Select [0, [!Sub '${{F.Arn}}:$LATEST']]}}}}
  Logs: {{Type: AWS::Logs::LogGroup, Properties: {{LogGroupName: !Sub '/aws/lambda/${{F}}'}}}}
  Errors: {{Type: AWS::CloudWatch::Alarm, Properties: {{Dimensions: [{{Name: FunctionName, Value: !Ref F}}]}}}}"
    ));
    let processed = process(&template);
    assert_eq!(left(&processed), ["Machine", "Future"]);
    assert_eq!(
        processed.template["Resources"]["Machine"],
        template["Resources"]["Machine"]
    );
    assert!(
        notes(&processed).contains("Machine (calls F), Future (calls F)")
            && processed.warnings.is_empty()
    );

    let processed = process(&with(template, "allowLatest", json!(["Machine", "Future"])));
    assert_eq!(
        (processed.allowed.len(), notes(&processed)),
        (2, "null".to_owned())
    );
}

#[test]
fn a_permission_or_policy_for_a_caller_that_the_template_does_not_show_draws_a_warning() {
    let mut template = stack(&format!(
        "{MACHINE}\n  Skill: {{Type: AWS::Lambda::Permission, Properties: {{FunctionName: !Ref F, Principal: a.b.com}}}}"
    ));
    template["Resources"]
        .as_object_mut()
        .unwrap()
        .remove("Machine");
    let warning = notes(&process(&template));
    assert!(
        warning.contains("does not show")
            && warning.contains("Skill")
            && warning.contains("MachineRole")
    );
}

#[test]
fn all_reroutes_state_machines_destinations_and_environments_with_their_roles() {
    let template = stack(&format!(
        "{MACHINE}
  G:
    Type: AWS::Lambda::Function
    Properties:
      Role: !GetAtt MachineRole.Arn
      Environment: {{Variables: {{NAME: !Ref F, PLAIN: orders, ARN: !GetAtt F.Arn, TABLE: orders-table}}}}
  Idle:
    Type: AWS::Lambda::Function
    Properties: {{Role: !GetAtt FRole.Arn, Environment: {{Variables: {{SERVICE: orders}}}}}}
  Then:
    Type: AWS::Lambda::EventInvokeConfig
    Properties: {{FunctionName: !Ref G, Qualifier: $LATEST, DestinationConfig: {{OnSuccess: {{Destination: !GetAtt F.Arn}}}}}}"
    ));
    let processed = process(&with(template, "RouteEvents", json!("All")));
    let world = World::new(&processed.template, &[]);
    let (of, alias) = (
        |id: &str| &world.resources[id]["Properties"],
        format!("{FUNCTIONS}orders:live"),
    );
    assert_eq!(
        of("Machine")["DefinitionString"],
        format!(r#"{{"Resource":"{alias}","Note":"${{kept}}"}}"#)
    );
    let variables = json!({"NAME": "orders:live", "PLAIN": "orders:live", "ARN": alias, "TABLE": "orders-table"});
    assert_eq!(of("G")["Environment"]["Variables"], variables);
    assert_eq!(
        of("Release")["Triggers"]["LambdaRelease"]["G"]["Environment"]["Variables"],
        variables
    );
    assert_eq!(of("Idle")["Environment"]["Variables"]["SERVICE"], "orders");
    assert_eq!(
        of("ThenOnAlias")["DestinationConfig"]["OnSuccess"]["Destination"],
        alias
    );
    assert_eq!(
        of("MachineRole")["Policies"][0]["PolicyDocument"]["Statement"]["Resource"][1],
        alias
    );
    let (early, _) = world
        .of_type("Custom::LambdaAlias")
        .find(|(_, it)| it["FunctionName"] == "orders")
        .unwrap();
    assert!(
        world.waits("G", early) && world.waits("Machine", early) && notes(&processed) == "null"
    );
}

#[test]
fn all_refuses_a_caller_that_it_cannot_reroute_until_that_is_allowed() {
    let template = stack(
        "
  Machine:
    Type: AWS::StepFunctions::StateMachine
    Properties: {Definition: {Resource: '${Task}:$LATEST'}, DefinitionSubstitutions: {Task: !GetAtt F.Arn}}",
    );
    let template = with(template, "RouteEvents", json!("all"));
    assert_refused(&template, &["Machine (calls F)", "AllowLatest"]);
    assert_refused(
        &with(template.clone(), "AllowLatest", json!("Mashine")),
        &["\"Mashine\"", "no resource"],
    );
    assert_eq!(
        process(&with(template, "AllowLatest", json!("Machine"))).allowed[0].caller,
        "Machine"
    );
}

#[test]
fn a_permission_that_moves_is_also_kept_for_whoever_still_calls_latest() {
    let mut two_methods = stack(API);
    two_methods["Resources"]["Old"] = two_methods["Resources"]["Get"].clone();
    let one_stays = with(two_methods.clone(), "AllowLatest", json!("Old"));
    let mut in_a_file = stack(API);
    in_a_file["Resources"]["Api"]["Properties"] =
        json!({"BodyS3Location": {"Bucket": "b", "Key": "k"}});
    let mut deployed_elsewhere = stack(API);
    deployed_elsewhere["Resources"]
        .as_object_mut()
        .unwrap()
        .remove("Deployment");

    for (template, said) in [
        (&one_stays, "null"),
        (&in_a_file, "Api (calls F)"),
        (&deployed_elsewhere, "no deployment"),
    ] {
        let processed = process(template);
        assert_eq!(properties(&processed, "Grant")["FunctionName"], live());
        assert_eq!(
            properties(&processed, "GrantOnLatest"),
            &template["Resources"]["Grant"]["Properties"]
        );
        assert!(notes(&processed).contains(said), "{}", notes(&processed));
    }
    assert!(
        process(&two_methods).template["Resources"]
            .get("GrantOnLatest")
            .is_none()
    );
    assert_ne!(deployment(&one_stays), deployment(&two_methods));
}

/// The id is pinned: a backend that wrote another would replace every user's deployment.
#[test]
fn a_deployment_keeps_the_id_that_the_first_backend_gave_it() {
    assert_eq!(deployment(&stack(API)), "DeploymentAlias73d8e1e8");
}

#[test]
fn a_function_that_a_definition_s_json_calls_by_name_is_named_or_with_all_rerouted() {
    let definition = |name: &str| {
        format!(r#"{{"FunctionName" : "{name}", "Next": {{"FunctionName":"orders-2"}}}}"#)
    };
    let mut template = stack(MACHINE);
    template["Resources"]["Machine"]["Properties"]["DefinitionString"] =
        definition("orders").into();
    assert_eq!(left(&process(&template)), ["Machine"]);

    let processed = process(&with(template, "RouteEvents", json!("all")));
    assert_eq!(
        properties(&processed, "Machine")["DefinitionString"],
        definition("orders:live")
    );
    assert!(waits(&processed, "Machine", "Release") && notes(&processed) == "null");
}

#[test]
fn route_events_all_is_not_advised_for_a_caller_beyond_its_reach() {
    let processed = process(&stack(
        "\n  Seed: {Type: Custom::Seed, Properties: {ServiceToken: !GetAtt F.Arn}}",
    ));
    let warning = notes(&processed);
    assert!(warning.contains("cannot reroute Seed"), "{warning}");
    assert!(!warning.contains("RouteEvents"), "{warning}");
}
