use serde_json::{Value, json};
use testbed::{ACCOUNT, Alias, Function, REGION, Testbed};

use super::{apply, assert_exit, changed, json, manifest, run};

/// Plans, applies, and checks the one against the other and against Lambda. `functions` has one for each alias.
async fn plan_and_apply(bed: &Testbed, file: &str, functions: &[&Function]) -> Vec<Value> {
    let calls_before = bed.calls().len();
    let planned = json(bed, &["plan", file]).await["Aliases"]
        .as_array()
        .unwrap()
        .clone();
    let calls: Vec<_> = bed
        .calls()
        .split_off(calls_before)
        .into_iter()
        .filter(|it| it.binary == "lambda-release")
        .collect();
    assert!(calls.iter().any(|call| call.action == "lambda:GetAlias"));
    assert!(!calls.iter().any(|call| call.is_write()), "{calls:?}");

    let mut versions_before = Vec::new();
    for function in functions {
        versions_before.push(function.versions().await);
    }
    let applied = json(bed, &["apply", file]).await["Aliases"]
        .as_array()
        .unwrap()
        .clone();
    assert_eq!(
        (planned.len(), applied.len()),
        (functions.len(), functions.len())
    );
    for (((planned, applied), function), before) in planned
        .iter()
        .zip(&applied)
        .zip(functions)
        .zip(versions_before)
    {
        for key in [
            "Wave",
            "AccountId",
            "Region",
            "Key",
            "FunctionName",
            "Alias",
            "From",
            "To",
        ] {
            assert_eq!(planned[key], applied[key], "{key} of {planned}");
        }
        assert_eq!(
            planned["To"]["Version"],
            function.alias("live").await.unwrap().version
        );
        let after = function.versions().await;
        assert_eq!(
            planned["Prunes"],
            Value::from_iter(before.iter().copied().filter(|it| !after.contains(it))),
            "{planned}"
        );
        assert_eq!(
            planned["Publishes"],
            after.last() > before.last(),
            "{planned}"
        );
    }
    planned
}

#[tokio::test]
async fn plan_writes_nothing_and_predicts_what_apply_does() {
    let bed = Testbed::start().await;
    let (code, same) = (changed(&bed, "code").await, changed(&bed, "same").await);
    let (environment, promoted) = (
        changed(&bed, "environment").await,
        changed(&bed, "promoted").await,
    );
    same.set_alias("live", Alias::on(&same.publish().await))
        .await;
    environment.publish().await;
    environment.set_environment(&[("MODE", "new")]).await;
    promoted
        .set_alias("staging", Alias::on(&promoted.publish().await))
        .await;
    promoted.set_code("return 3").await;
    let fresh = bed.function("fresh", "return 1").await;
    let text = json!({"Alias": "live", "Functions": [
        code.name(), same.name(), environment.name(), {"FunctionName": promoted.name(), "FromAlias": "staging"}, fresh.name(),
    ]});
    let file = bed.file("release.json", text.to_string());

    let words = run(&bed, &["plan", &file]).await;
    assert_exit(
        &words,
        0,
        "4 of 5 aliases would move.\nTraffic: all at once.",
    );
    assert_exit(&words, 0, "publishes; creates the alias");
    let planned = plan_and_apply(
        &bed,
        &file,
        &[&code, &same, &environment, &promoted, &fresh],
    )
    .await;
    let moves: Vec<_> = planned
        .iter()
        .map(|it| json!([it["From"]["Version"], it["To"]["Version"], it["Publishes"]]))
        .collect();
    assert_eq!(
        json!(moves),
        json!([
            ["1", "2", true],
            ["2", "2", false],
            ["1", "3", true],
            ["1", "2", false],
            [null, "1", true]
        ])
    );
}

#[tokio::test]
async fn plan_does_not_ask_about_each_of_many_old_versions_and_says_so() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    orders.publish_many(40).await;
    let file = manifest(&bed, &[&orders], "KeepVersions: 1");
    let planned = run(&bed, &["plan", &file]).await;
    assert_exit(&planned, 0, "prunes 2-40");
    assert_exit(&planned, 0, "39 old versions are too many to check now");
    assert!(bed.calls_to("lambda:GetPolicy").len() <= 2);
}

#[tokio::test]
async fn another_runtime_alias_or_accelerator_is_a_change() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let reads = bed.on("lambda:GetFunction").always().edit(|found| {
        let configuration = &mut found["Configuration"];
        let (alias, memory) = if configuration["Version"] == "$LATEST" {
            ("next", 24)
        } else {
            ("stable", 12)
        };
        configuration["RuntimeConfig"] =
            json!({"RuntimeArn": "arn:runtime", "RuntimeAlias": alias});
        configuration["AcceleratorConfig"] = json!({"AcceleratorMemorySize": memory});
    });
    let planned = run(&bed, &["plan", &manifest(&bed, &[&orders], "")]).await;
    reads.assert_fired();
    assert_exit(
        &planned,
        0,
        "customer-managed runtime; accelerator memory 12 -> 24",
    );
}

#[tokio::test]
async fn plan_predicts_what_is_pruned() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    orders.publish_many(6).await;
    orders.set_alias("old", Alias::on("3")).await;
    orders.set_code("return 8").await;
    let file = manifest(
        &bed,
        &[&orders],
        "KeepVersions: 2\nVersionDescription: mine",
    );

    assert_exit(&run(&bed, &["plan", &file]).await, 0, "prunes 2, 4-6");
    assert_eq!(
        plan_and_apply(&bed, &file, &[&orders]).await[0]["Prunes"],
        json!([2, 4, 5, 6])
    );
    // Version 1 is spared for as long as it is the one that the alias last left.
    assert_eq!(
        plan_and_apply(&bed, &file, &[&orders]).await[0]["Prunes"],
        json!([])
    );
    orders.set_code("return 9").await;
    assert_eq!(
        plan_and_apply(&bed, &file, &[&orders]).await[0]["Prunes"],
        json!([1, 7])
    );
}

#[tokio::test]
async fn plan_covers_every_wave_of_a_fleet() {
    let bed = Testbed::start().await;
    let spoke = bed.spoke().await.in_region("eu-west-1");
    let (near, far) = (
        changed(&bed, "agent").await,
        spoke.function("agent", "return 1").await,
    );
    let waves = format!(
        "Waves: [{{Targets: {{AccountId: {}, Regions: eu-west-1}}}}, {{Targets: {{AccountId: {ACCOUNT}}}}}]",
        spoke.account()
    );
    let planned = plan_and_apply(&bed, &manifest(&bed, &[&near], &waves), &[&far, &near]).await;
    let places: Vec<_> = planned
        .iter()
        .map(|it| json!([it["Wave"], it["AccountId"], it["Region"]]))
        .collect();
    assert_eq!(
        places,
        [
            json!([1, spoke.account(), "eu-west-1"]),
            json!([2, ACCOUNT, REGION])
        ]
    );
}

#[tokio::test]
async fn plan_gives_every_reason_for_which_apply_would_refuse() {
    let bed = Testbed::start().await;
    let (orders, alarm) = (changed(&bed, "orders").await, bed.alarm("errors").await);
    alarm.fire().await;
    let file = manifest(
        &bed,
        &[&orders, &bed.function_named(&bed.name("missing"))],
        &format!("Alarms: {}", alarm.name()),
    );

    let planned = run(&bed, &["plan", &file, "--json"]).await;
    let problems: Vec<String> = serde_json::from_value(planned.json()["Problems"].clone()).unwrap();
    assert_eq!((planned.code, problems.len()), (Some(1), 2), "{problems:?}");
    assert!(
        problems[0].contains("is in ALARM") && problems[1].contains("missing"),
        "{problems:?}"
    );
    assert_exit(&run(&bed, &["apply", &file]).await, 3, &problems[0]);
    assert_eq!(orders.versions().await, [1]);
}

#[tokio::test]
async fn plan_warns_of_event_sources_and_permissions_that_bypass_the_alias() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    apply(&bed, &manifest(&bed, &[&orders], "")).await;
    let template = "
Resources:
  Direct: {Type: AWS::SQS::Queue}
  Routed: {Type: AWS::SQS::Queue}
Outputs:
  Direct: {Value: !GetAtt Direct.Arn}
  Routed: {Value: !GetAtt Routed.Arn}";
    let queues = bed.stack("queues");
    queues.deploy(template, &[]).await.unwrap();
    for (name, qualifier) in [("Direct", None), ("Routed", Some("live"))] {
        let target = qualifier.map_or(orders.arn(), |alias| format!("{}:{alias}", orders.arn()));
        let mapping = bed
            .lambda()
            .create_event_source_mapping()
            .function_name(target)
            .enabled(false);
        mapping
            .event_source_arn(queues.output(name).await)
            .send()
            .await
            .unwrap();
        let grant = bed
            .lambda()
            .add_permission()
            .function_name(orders.name())
            .set_qualifier(qualifier.map(From::from));
        grant
            .statement_id(name)
            .action("lambda:InvokeFunction")
            .principal("sns.amazonaws.com")
            .send()
            .await
            .unwrap();
    }

    let file = manifest(&bed, &[&orders], "");
    let expected = json!([
        {"Kind": "EventSource", "Source": queues.output("Direct").await, "Version": "$LATEST"},
        {"Kind": "Permission", "Statement": "Direct", "Principal": "sns.amazonaws.com", "Version": "$LATEST"},
    ]);
    assert_eq!(
        json(&bed, &["plan", &file]).await["Aliases"][0]["Bypasses"],
        expected
    );
    assert_exit(
        &run(&bed, &["plan", &file]).await,
        0,
        "lets sns.amazonaws.com call version $LATEST, bypassing the alias",
    );
}

#[tokio::test]
async fn plan_sees_a_new_description_and_a_change_of_provisioned_concurrency() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    apply(&bed, &manifest(&bed, &[&orders], "")).await;
    // Some clocks only count seconds.
    tokio::time::sleep(std::time::Duration::from_millis(1100)).await;
    bed.lambda()
        .update_function_configuration()
        .function_name(orders.name())
        .description("new")
        .send()
        .await
        .unwrap();
    let file = manifest(
        &bed,
        &[&orders],
        "ProvisionedConcurrencyConfig: {ProvisionedConcurrentExecutions: 2}",
    );
    // The new version equals the live one, so the alias stays.
    assert_exit(
        &run(&bed, &["plan", &file]).await,
        0,
        "publishes; stays; sets provisioned concurrency to 2",
    );
    assert_eq!(
        plan_and_apply(&bed, &file, &[&orders]).await[0]["To"]["Version"],
        "2"
    );
}
