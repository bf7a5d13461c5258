//! What a stack's rollback does, and does not do.

use serde_json::{Value, json};
use testbed::{Alias, Testbed};

use super::{AFTER_THE_TEST, BEFORE_THE_TEST};
use super::{
    custom, describe_stacks, failing_after, lambda_writes, live, native, roll_back_stack, template,
};

#[tokio::test]
async fn a_failed_update_returns_to_the_very_version_publishing_and_invoking_nothing() {
    let bed = Testbed::start().await;
    let hello = bed.function_named(&bed.name("hello"));
    let stack = bed.stack("app");
    let resources = |greeting: &str| {
        let function = json!({"Ref": "Hello"});
        vec![
            (
                "Hello",
                native(&hello, "return os.environ['GREETING']", greeting),
            ),
            (
                "Version",
                custom(
                    "Version",
                    json!({"FunctionName": function, "Triggers": greeting}),
                ),
            ),
            (
                "Live",
                custom(
                    "Alias",
                    json!({"FunctionName": function, "Name": "live", "Triggers": greeting}),
                ),
            ),
            (
                "Smoke",
                custom(
                    "Invoke",
                    json!({"FunctionName": {"Ref": "Live"}, "Triggers": greeting}),
                ),
            ),
        ]
    };
    stack
        .deploy(&template(&resources("one"), &[]), &[])
        .await
        .unwrap();
    // Version 2 is never live, so going back is not going to the next lower number.
    hello.set_environment(&[("GREETING", "stray")]).await;
    hello.publish().await;
    let created = bed.replies();

    let failing = [
        resources("three"),
        vec![failing_after(&bed, &["Smoke", "Version"])],
    ]
    .concat();
    assert!(
        stack
            .deploy(&template(&failing, &[]), &[])
            .await
            .unwrap_err()
            .starts_with("UPDATE_ROLLBACK_COMPLETE")
    );

    assert_eq!(hello.alias("live").await, Some(Alias::on("1")));
    assert_eq!(hello.versions().await, [1, 2, 3]);
    assert_eq!(
        bed.calls_to("lambda:PublishVersion").len(),
        4,
        "two resources, two deployments"
    );
    assert_eq!(
        hello
            .runs()
            .iter()
            .map(|run| &run.version)
            .collect::<Vec<_>>(),
        ["1", "3"]
    );
    for resource in ["Live", "Smoke"] {
        let data = |replies: Vec<testbed::Reply>| {
            replies
                .into_iter()
                .rfind(|reply| reply.0["LogicalResourceId"] == resource)
                .unwrap()
                .0["Data"]
                .take()
        };
        assert_eq!(data(bed.replies()), data(created.clone()), "{resource}");
    }
}

#[tokio::test]
async fn a_rollback_returns_every_alias_of_a_release_at_once_with_no_canary_or_hook() {
    let bed = Testbed::start().await;
    let functions = [
        bed.function("orders", "return 1").await,
        bed.function("billing", "return 1").await,
    ];
    let check = bed.function("check", "return 1").await;
    let stack = bed.stack("app");
    let release = |trigger: &str| {
        let properties = json!({
            "Alias": "live", "Functions": {"Orders": functions[0].name(), "Billing": functions[1].name()},
            "Steps": [{"Weight": "10%", "Wait": "1s"}], "BeforeTraffic": [{"FunctionName": check.name()}],
            "Triggers": trigger,
        });
        ("Release", custom("Release", properties))
    };
    stack
        .deploy(&template(&[release("a")], &[]), &[])
        .await
        .unwrap();
    for function in &functions {
        function.publish_many(1).await;
        function.set_code("return 3").await;
    }

    let failing = template(&[release("b"), failing_after(&bed, &["Release"])], &[]);
    assert!(
        stack
            .deploy(&failing, &[])
            .await
            .unwrap_err()
            .starts_with("UPDATE_ROLLBACK_COMPLETE")
    );

    for function in &functions {
        let writes = bed
            .calls_to("lambda:UpdateAlias")
            .into_iter()
            .filter(|call| call.function == function.name());
        let routing = |body: Value| {
            json!([
                body["FunctionVersion"],
                body["RoutingConfig"]["AdditionalVersionWeights"]
            ])
        };
        let writes: Vec<_> = writes.map(|call| routing(call.body)).collect();
        assert_eq!(
            writes,
            [json!(["1", {"3": 0.1}]), json!(["3", {}]), json!(["1", {}])]
        );
        assert_eq!(function.alias("live").await, Some(Alias::on("1")));
        assert_eq!(function.versions().await, [1, 2, 3]);
    }
    assert_eq!(check.runs().len(), 2);
    assert_eq!(
        bed.replies().last().unwrap().attribute("Orders.Version"),
        "1"
    );
}

#[tokio::test]
async fn rolling_back_a_new_resource_returns_an_alias_that_it_adopted_and_deletes_one_that_it_made()
{
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let stack = bed.stack("app");
    stack
        .deploy(
            &template(&[("Old", custom("Alias", live(&hello, json!({}))))], &[]),
            &[],
        )
        .await
        .unwrap();
    hello.set_code("return 2").await;

    let resources = [
        ("Renamed", custom("Alias", live(&hello, json!({})))),
        (
            "Added",
            custom("Alias", live(&hello, json!({"Name": "blue"}))),
        ),
        failing_after(&bed, &["Renamed", "Added"]),
    ];
    stack
        .deploy(&template(&resources, &[]), &[])
        .await
        .unwrap_err();
    assert_eq!(hello.versions().await, [1, 2]);
    assert_eq!(
        (hello.alias("live").await, hello.alias("blue").await),
        (Some(Alias::on("1")), None)
    );

    stack.delete().await.unwrap();
    assert_eq!(
        hello.alias("live").await,
        None,
        "the rolled-back resource left no claim"
    );
}

#[tokio::test]
async fn rolling_back_an_invalid_update_does_not_undo_the_deployment_before_it() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let stack = bed.stack("app");
    let deploy = async |more| {
        stack
            .deploy(
                &template(&[("Live", custom("Alias", live(&hello, more)))], &[]),
                &[],
            )
            .await
    };
    deploy(json!({})).await.unwrap();
    hello.set_code("return 2").await;
    deploy(json!({"Triggers": 2})).await.unwrap();
    let writes = lambda_writes(&bed);

    let failure = deploy(json!({"Triggers": 3, "Stratgey": "AllAtOnce"}))
        .await
        .unwrap_err();
    assert!(
        failure.starts_with("UPDATE_ROLLBACK_COMPLETE") && failure.contains("Stratgey"),
        "{failure}"
    );
    assert_eq!(lambda_writes(&bed), writes);
    assert_eq!(
        bed.replies()
            .pop()
            .unwrap()
            .succeeded()
            .attribute("Version"),
        "2"
    );
}

#[tokio::test]
async fn a_rollback_need_not_be_an_exact_swap_but_an_overtaken_update_is_no_rollback_of_its_predecessor()
 {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    for (name, began, ends_on) in [
        ("resolved-anew", BEFORE_THE_TEST, "1"),
        ("overtaken", AFTER_THE_TEST, "2"),
    ] {
        hello.publish_many(2).await;
        let on = |version: &str, trigger: &str| {
            live(
                &hello,
                json!({"Name": name, "FunctionVersion": version, "Triggers": trigger}),
            )
        };
        let create = bed.request("alias-resource", on("1", "a"));
        let update = create.update(&create.send().await.succeeded(), on("2", "b"));
        let updated = update.send().await.succeeded();

        let rolling_back = roll_back_stack(&bed, began);
        let reply = update
            .update(&updated, on("1", "c"))
            .send()
            .await
            .succeeded();
        rolling_back.lift();
        assert_eq!(reply.attribute("Version"), ends_on);
        assert_eq!(hello.alias(name).await, Some(Alias::on(ends_on)));
    }
}

#[tokio::test]
async fn a_rollback_that_failed_can_be_continued_and_an_exact_swap_is_one_if_the_status_is_unreadable()
 {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let unreadable = bed.on("cloudformation:DescribeStacks").always().deny();
    let create = bed.request("alias-resource", live(&hello, json!({"Triggers": 1})));
    let created = create.send().await.succeeded();
    hello.set_code("return 2").await;
    let update = create.update(&created, live(&hello, json!({"Triggers": 2})));
    let updated = update.send().await.succeeded();
    hello.set_code("return 3").await;

    let denied = bed.on("lambda:UpdateAlias").always().deny();
    update
        .swap_back(&updated)
        .send()
        .await
        .failed_with(&["lambda:UpdateAlias"]);
    denied.lift();
    assert_eq!(
        update.swap_back(&updated).send().await.succeeded().0["Data"],
        created.0["Data"]
    );
    assert_eq!(
        (hello.alias("live").await, hello.versions().await),
        (Some(Alias::on("1")), vec![1, 2])
    );
    unreadable.assert_fired();
}

#[tokio::test]
async fn a_rolled_back_version_is_the_one_that_the_resource_had_whatever_the_function_is_now() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = bed.request(
        "version-resource",
        json!({"FunctionName": hello.name(), "Nonce": 1}),
    );
    let created = create.send().await.succeeded();
    hello.set_environment(&[("GREETING", "two")]).await;
    let update = create.update(&created, json!({"FunctionName": hello.name(), "Nonce": 2}));
    let updated = update.send().await.succeeded();

    roll_back_stack(&bed, BEFORE_THE_TEST);
    assert_eq!(
        update.swap_back(&updated).send().await.succeeded().0["Data"],
        created.0["Data"]
    );
    hello.set_environment(&[]).await;
    assert_eq!(
        update.swap_back(&updated).send().await.succeeded().0["Data"],
        created.0["Data"]
    );
    hello.set_code("return 'matches no version'").await;
    assert_eq!(
        update.swap_back(&updated).send().await.succeeded().0["Data"],
        created.0["Data"]
    );
    assert_eq!(hello.versions().await, [1, 2]);
}

#[tokio::test]
async fn a_version_resource_with_no_record_goes_back_to_the_version_in_its_physical_id() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = |nonce: u32| json!({"FunctionName": hello.name(), "Nonce": nonce});
    let create = bed.request("version-resource", properties(1));
    let created = create.send().await.succeeded();
    hello.set_code("return 2").await;
    let update = create
        .update(&created, properties(2))
        .with("LogicalResourceId", "Unrecorded");
    let updated = update.send().await.succeeded();

    roll_back_stack(&bed, BEFORE_THE_TEST);
    let restored = update.swap_back(&updated).send().await.succeeded();
    assert_eq!(restored.0["Data"], created.0["Data"]);
}

#[tokio::test]
async fn invoke_on_rollback_invokes_and_still_restores_the_earlier_attributes() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return event['tf']['action']").await;
    let properties = |step: u32| {
        let on = ["Create", "Update", "Rollback"];
        json!({"FunctionName": hello.name(), "Payload": {"step": step}, "LifecycleKey": "tf", "InvokeOn": on})
    };
    let create = bed.request("invoke-resource", properties(1));
    let update = create.update(&create.send().await.succeeded(), properties(2));
    let updated = update.send().await.succeeded();

    roll_back_stack(&bed, BEFORE_THE_TEST);
    assert_eq!(
        update
            .swap_back(&updated)
            .send()
            .await
            .succeeded()
            .attribute("Result"),
        "create"
    );
    assert_eq!(
        hello.runs()[2].event,
        json!({"step": "1", "tf": {"action": "rollback", "prev_input": {"step": "2"}}})
    );
}

#[tokio::test]
async fn a_replacement_that_is_sent_back_answers_with_the_old_alias_and_the_new_one_goes() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let create = bed.request("alias-resource", live(&hello, json!({})));
    let created = create.send().await.succeeded();
    let update = create.update(&created, live(&hello, json!({"Name": "blue"})));
    let replaced = update.send().await.succeeded();

    let rolling_back = roll_back_stack(&bed, BEFORE_THE_TEST);
    assert_eq!(
        update
            .swap_back(&replaced)
            .send()
            .await
            .succeeded()
            .physical_id(),
        created.physical_id()
    );
    update.delete(&replaced).send().await.succeeded();
    assert_eq!(
        (hello.alias("live").await, hello.alias("blue").await),
        (Some(Alias::on("1")), None)
    );

    rolling_back.lift();
    create.delete(&created).send().await.succeeded();
    assert_eq!(hello.alias("live").await, None);
}

#[tokio::test]
async fn a_nested_stack_that_its_roots_rollback_deletes_returns_the_alias_that_it_moved() {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    hello.publish_many(2).await;
    let root = bed.name("root");
    for (root_status, began, ends_on) in [
        (
            "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
            BEFORE_THE_TEST,
            "1",
        ),
        (
            "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS",
            AFTER_THE_TEST,
            "2",
        ),
        ("DELETE_IN_PROGRESS", BEFORE_THE_TEST, "2"),
    ] {
        hello.set_alias("live", Alias::on("1")).await;
        let create = bed.request(
            "alias-resource",
            live(&hello, json!({"FunctionVersion": 2})),
        );
        let created = create.send().await.succeeded();

        let calls = || bed.on("cloudformation:DescribeStacks");
        let stacks = [
            describe_stacks(calls().about(&root), root_status, began, ""),
            describe_stacks(
                calls(),
                "DELETE_IN_PROGRESS",
                BEFORE_THE_TEST,
                &format!("<RootId>{root}</RootId>"),
            ),
        ];
        create.delete(&created).send().await.succeeded();
        stacks.iter().for_each(|stack| stack.lift());
        assert_eq!(
            hello.alias("live").await,
            Some(Alias::on(ends_on)),
            "{root_status} since {began}"
        );
    }
}

#[tokio::test]
async fn the_rollback_of_a_failed_version_does_not_take_up_one_that_a_pipeline_published() {
    let bed = Testbed::start().await;
    for policy in ["Retain", "Delete"] {
        let hello = bed.function(&policy.to_lowercase(), "return 1").await;
        let mut properties = json!({"FunctionName": hello.name(), "VersionDeletionPolicy": policy});
        let create = bed.request("version-resource", properties.clone());
        let created = create.send().await.succeeded();
        hello.set_code("return 2").await;
        hello.publish().await;
        properties["CodeSha256"] = "ab".repeat(32).into();
        let update = create.update(&created, properties);
        let failed = update.send().await.failed_with(&["CodeSha256"]);

        let rolling_back = roll_back_stack(&bed, BEFORE_THE_TEST);
        assert_eq!(
            update.swap_back(&failed).send().await.succeeded().0["Data"],
            created.0["Data"],
            "{policy}"
        );
        rolling_back.lift();
    }
}

#[tokio::test]
async fn under_the_delete_policy_a_rollback_returns_the_recorded_version_whatever_the_function_is_now()
 {
    let bed = Testbed::start().await;
    let hello = bed.function("hello", "return 1").await;
    let properties = |nonce: u32| json!({"FunctionName": hello.name(), "VersionDeletionPolicy": "Delete", "Nonce": nonce});
    let create = bed.request("version-resource", properties(1));
    let created = create.send().await.succeeded();
    hello.set_code("return 2").await;
    let update = create.update(&created, properties(2));
    let updated = update.send().await.succeeded();

    roll_back_stack(&bed, BEFORE_THE_TEST);
    assert_eq!(
        update.swap_back(&updated).send().await.succeeded().0["Data"],
        created.0["Data"]
    );
    update.delete(&updated).send().await.succeeded();
    assert_eq!(hello.versions().await, [1]);
}
