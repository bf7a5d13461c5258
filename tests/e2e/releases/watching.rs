//! Nothing goes wrong unseen: neither an alarm between two reads, nor a worker that cannot work.

use std::time::Duration;

use serde_json::json;
use testbed::{Alias, Testbed, eventually};

use super::changed;

#[tokio::test]
async fn an_alarm_that_fires_and_clears_between_two_reads_undoes_the_release_at_home_and_in_a_spoke() {
    let bed = Testbed::start().await;
    for site in [(*bed).clone(), bed.spoke().await] {
        let (orders, errors) = tokio::join!(changed(&site, "orders"), site.alarm("errors"));
        let manifest = json!({
            "Alias": "live", "Functions": orders.name(), "Targets": {"AccountId": site.account()},
            "Strategy": "Canary10Percent30Minutes", "Alarms": errors.name(),
        });
        let named = errors.name().to_owned();
        // The first read is the check at the start.
        bed.on("cloudwatch:DescribeAlarms").at(&site).skip(1).before(move || {
            let errors = errors.clone();
            async move {
                // The emulator rounds an alarm's times down to the second, which must not be before that check.
                tokio::time::sleep(Duration::from_secs(1)).await;
                errors.fire().await;
                errors.clear().await;
            }
        });

        bed.request("release-resource", manifest).send().await.failed_with(&[&named, "which has cleared since"]);

        assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
        assert!(bed.calls_to("cloudwatch:DescribeAlarmHistory").iter().any(|call| call.account == site.account()));
    }
}

#[tokio::test]
async fn a_worker_that_is_denied_the_journal_keeps_failing_and_the_no_progress_alarm_counts_such_failures() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let denied = bed.on("dynamodb:*").by("release-worker").always().deny();
    let request = bed.request("release-resource", json!({"Alias": "live", "Functions": orders.name()}));
    request.deliver_later().await;

    let failures = || {
        let calls = bed.invocations().into_iter().filter(|it| it.binary == "release-worker");
        calls.filter(|it| it.result.as_ref().is_some_and(|result| result["errorType"] == "Transient")).count()
    };
    eventually("the worker to fail twice", async || (failures() >= 2).then_some(())).await;
    denied.lift();
    request.reply().await.succeeded();

    let name = format!("{}-no-progress", bed.backend().name());
    let alarm = bed.cloudwatch().describe_alarms().alarm_names(name).send().await.unwrap().metric_alarms.unwrap();
    let metrics = alarm[0].metrics().iter().filter_map(|query| query.metric_stat()?.metric());
    let watched = metrics.map(|it| json!([it.namespace(), it.metric_name(), it.dimensions()[0].value()]));
    let worker = bed.backend().function("release-worker");
    let wanted = ["Errors", "Throttles"].map(|metric| json!(["AWS/Lambda", metric, worker]));
    assert_eq!(watched.collect::<Vec<_>>(), wanted);
    assert_eq!((alarm[0].threshold(), alarm[0].datapoints_to_alarm()), (Some(0.0), Some(3)));
}
