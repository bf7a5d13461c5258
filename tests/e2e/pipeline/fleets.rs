//! Many accounts and Regions, from a pipeline.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, Testbed};

use super::{action, changed_function, column};

#[tokio::test]
async fn a_manifest_in_an_artifact_releases_a_fleet_wave_by_wave() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let staging = bed.spoke().await;
    let prod = bed.spoke().await;
    let mut functions = Vec::new();
    for site in [&staging, &prod.in_region("eu-west-1"), &prod] {
        functions.push(changed_function(site, "orders").await);
    }
    let manifest = json!({
        "Alias": "live", "Functions": {"Orders": bed.name("orders")},
        "Accounts": [
            {"AccountId": prod.account(), "Tags": ["prod"], "Regions": ["eu-west-1", bed.region()]},
            {"AccountId": staging.account(), "Tags": ["staging"], "Regions": [bed.region()]},
        ],
        "Waves": [{"Targets": [{"Tag": "staging"}]}, {"Targets": [{"Tag": "prod"}]}],
    });
    pipeline.put("Source", manifest.to_string()).await.unwrap();

    let ending = pipeline
        .succeed(&action(&bed, "release").input("Source").output("Moved"))
        .await;

    for function in &functions {
        assert_eq!(function.alias("live").await, Some(Alias::on("2")));
    }
    let writers: Vec<_> = bed
        .calls_to("lambda:UpdateAlias")
        .into_iter()
        .map(|call| call.account)
        .collect();
    assert_eq!(writers, [staging.account(), prod.account(), prod.account()]);
    let aliases: Vec<_> = functions
        .iter()
        .map(|function| format!("{}:live", function.arn()))
        .collect();
    assert_eq!(
        column(&pipeline.output("Moved").await.unwrap(), "AliasArn"),
        aliases
    );
    assert_eq!(
        json!(ending.variables),
        json!({"ReleaseId": ending.execution_id})
    );
}

#[tokio::test]
async fn a_fleet_is_invoked_once_for_each_target_and_failures_are_named() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let spoke = bed.spoke().await;
    let code = "if event['region'] == event['failIn']: raise ValueError('no')\ntime.sleep(event.get('wait', 0))";
    let abroad = spoke.in_region("eu-west-1");
    let here = bed.function("migrate", code).await;
    let there = abroad.function("migrate", code).await;
    let parameters = json!({
        "FunctionName": here.name(), "Parameters": {"tier": "basic"}, "Targets": [{"Tag": "all"}],
        "Accounts": [
            {"AccountId": bed.account(), "Tags": ["all"], "Regions": [bed.region()]},
            {"AccountId": spoke.account(), "Tags": ["all"], "Regions": ["eu-west-1"], "Parameters": {"tier": "gold"}},
        ],
    });
    pipeline
        .put("Good", r#"{"failIn": null, "wait": 8}"#)
        .await
        .unwrap();
    pipeline
        .put("Bad", r#"{"failIn": "eu-west-1"}"#)
        .await
        .unwrap();
    pipeline.put("List", "[]").await.unwrap();
    let invoke = action(&bed, "invoke")
        .parameters(parameters)
        .output("Result");

    bed.shorten_deadline("invoke-action", Duration::from_secs(12));
    let twice = async |event| {
        tokio::join!(
            bed.invoke("invoke-action", &event),
            bed.invoke("invoke-action", &event)
        );
        Ok(())
    };
    let ending = pipeline
        .run_with(&invoke.clone().input("Good"), twice)
        .await
        .unwrap();

    assert!(ending.jobs.len() > 1, "{ending:?}");
    assert_eq!(
        json!(ending.variables),
        json!({"Count": "2", "ReleaseId": ending.execution_id}),
        "{ending:?}"
    );
    assert_eq!(
        pipeline.output("Result").await.unwrap(),
        json!({"Count": 2, "ReleaseId": ending.execution_id})
    );
    for (function, site, tier) in [(&here, &*bed, "basic"), (&there, &abroad, "gold")] {
        let sent = json!({"failIn": null, "wait": 8, "account_id": site.account(), "region": site.region(), "parameters": {"tier": tier}});
        assert_eq!(
            function
                .runs()
                .into_iter()
                .map(|run| run.event)
                .collect::<Vec<_>>(),
            [sent]
        );
    }

    pipeline
        .fail(
            &invoke.clone().input("Bad"),
            &[&format!("{}/eu-west-1", spoke.account())],
        )
        .await;
    pipeline
        .fail(&invoke.input("List"), &["input artifact List", "map"])
        .await;
}

#[tokio::test]
async fn a_function_in_another_account_is_published_promoted_and_invoked_there() {
    let bed = Testbed::start().await;
    let pipeline = bed.pipeline().await;
    let orders = changed_function(&bed.spoke().await, "orders").await;

    pipeline
        .succeed(
            &action(&bed, "version")
                .parameters(json!({"Functions": orders.arn()}))
                .output("Versions"),
        )
        .await;
    pipeline
        .succeed(&action(&bed, "alias").parameters("live").input("Versions"))
        .await;
    let smoke = action(&bed, "invoke")
        .parameters(json!({"FunctionName": orders.arn(), "Qualifier": "live"}));

    assert_eq!(pipeline.succeed(&smoke).await.variables["Result"], "new");
}
