use serde_json::json;
use testbed::Testbed;

use super::{all_on, live, manifest, reach_ten_percent, shop};

#[tokio::test]
async fn a_good_canary_takes_every_function_through_each_step_between_its_hooks() {
    let bed = Testbed::start().await;
    let (shop, smoke, quiet) = tokio::join!(
        shop(&bed),
        bed.function("smoke", "return 'ok'"),
        bed.alarm("quiet")
    );
    quiet.lose_data().await;
    let traffic = json!({
        "Steps": [{"Weight": "10%", "Wait": "1s"}, {"Weight": 50, "Wait": 1}], "Bake": "1s", "Alarms": quiet.name(),
        "BeforeTraffic": {"Function": "Orders", "Expect": {"/code": "new"}},
        "AfterTraffic": {"FunctionName": smoke.name()},
    });

    let reply = bed
        .request("release-resource", manifest(&shop, traffic))
        .send()
        .await
        .succeeded();

    assert_eq!(live(&shop).await, all_on("2", &shop));
    let effects = bed
        .calls()
        .into_iter()
        .filter_map(|call| match call.action.as_str() {
            "lambda:InvokeFunction" => Some(json!("hook")),
            "lambda:UpdateAlias" => {
                Some(call.body["RoutingConfig"]["AdditionalVersionWeights"].clone())
            }
            _ => None,
        });
    let steps = [json!({"2": 0.1}), json!({"2": 0.5}), json!({})]
        .map(|weights| vec![weights; 3])
        .concat();
    assert_eq!(
        effects.collect::<Vec<_>>(),
        [vec![json!("hook")], steps, vec![json!("hook")]].concat()
    );
    assert_eq!(
        smoke.runs()[0].event["release_id"],
        reply.attribute("ReleaseId")
    );
}

#[tokio::test]
async fn a_composite_alarm_in_mid_canary_puts_every_alias_back_and_is_named() {
    let bed = Testbed::start().await;
    let (shop, errors) = tokio::join!(shop(&bed), bed.alarm("errors"));
    let health = bed
        .composite_alarm("health", &format!("ALARM({})", errors.name()))
        .await;
    let traffic = json!({"Strategy": "Canary10Percent5Minutes", "Alarms": health.name()});
    let request = bed.request("release-resource", manifest(&shop, traffic));
    request.deliver_later().await;
    reach_ten_percent(&shop).await;

    errors.fire().await;
    health.fire().await;

    request
        .reply()
        .await
        .failed_with(&[health.name(), "Undone"]);
    assert_eq!(live(&shop).await, all_on("1", &shop));
}

#[tokio::test]
async fn a_misspelt_alarm_and_a_failed_before_traffic_hook_move_nothing() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let misspelt = json!({"Alarms": bed.name("erors")});
    let unmet = json!({"BeforeTraffic": {"Function": "Search", "Expect": {"/statusCode": 204}}});

    bed.request("release-resource", manifest(&shop, misspelt))
        .send()
        .await
        .failed_with(&["erors", "not found"]);
    bed.request("release-resource", manifest(&shop, unmet))
        .send()
        .await
        .failed_with(&["BeforeTraffic", "204"]);

    assert!(bed.calls_to("lambda:UpdateAlias").is_empty());
}

#[tokio::test]
async fn a_sam_hook_that_found_a_failure_stops_the_release_in_either_way_of_the_recipe() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let raising = bed
        .function("raising", "raise RuntimeError('Failed')")
        .await;
    let returning = bed
        .function("returning", "return {'status': 'Failed'}")
        .await;
    for hook in [
        json!({"FunctionName": raising.name()}),
        json!({"FunctionName": returning.name(), "Expect": {"/status": "Succeeded"}}),
    ] {
        let release = manifest(&shop, json!({"BeforeTraffic": hook}));
        let reply = bed.request("release-resource", release).send().await;
        reply.failed_with(&["BeforeTraffic", "Failed"]);
    }
    assert_eq!(live(&shop).await, all_on("1", &shop));
}

#[tokio::test]
async fn a_second_release_is_refused_while_the_first_runs_and_stopping_the_execution_undoes_it() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let first = bed.request(
        "release-resource",
        manifest(&shop, json!({"Strategy": "Canary10Percent5Minutes"})),
    );
    first.deliver_later().await;
    reach_ten_percent(&shop).await;
    let execution = bed.executions().remove(0);
    let holder = execution.rsplit(':').next().unwrap();
    bed.request("release-resource", manifest(&shop, json!({})))
        .send()
        .await
        .failed_with(&["is locked by", holder]);

    bed.sfn()
        .stop_execution()
        .execution_arn(&execution)
        .send()
        .await
        .unwrap();

    first.reply().await.failed_with(&["was stopped", "Undone"]);
    assert_eq!(live(&shop).await, all_on("1", &shop));
    bed.request("release-resource", manifest(&shop, json!({})))
        .send()
        .await
        .succeeded();
}
