//! Nothing goes wrong unseen: neither an alarm between two reads, nor a worker that cannot work.

use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Alias, Testbed, eventually};

use super::changed;

#[tokio::test]
async fn an_alarm_that_fires_and_clears_between_two_reads_undoes_the_release_at_home_and_in_a_spoke()
 {
    let bed = Testbed::start().await;
    for site in [(*bed).clone(), bed.spoke().await] {
        let (orders, errors) = tokio::join!(changed(&site, "orders"), site.alarm("errors"));
        let manifest = json!({
            "Alias": "live", "Functions": orders.name(), "Targets": {"AccountId": site.account()},
            "Strategy": "Canary10Percent30Minutes", "Alarms": errors.name(),
        });
        let named = errors.name().to_owned();
        // The first read is the check at the start.
        bed.on("cloudwatch:DescribeAlarms")
            .at(&site)
            .skip(1)
            .before(move || {
                let errors = errors.clone();
                async move {
                    // The emulator rounds an alarm's times down to the second, which must not be before that check.
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    errors.fire().await;
                    errors.clear().await;
                }
            });

        bed.request("release-resource", manifest)
            .send()
            .await
            .failed_with(&[&named, "which has cleared since"]);

        assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
        assert!(
            bed.calls_to("cloudwatch:DescribeAlarmHistory")
                .iter()
                .any(|call| call.account == site.account())
        );
    }
}

#[tokio::test]
async fn a_worker_that_is_denied_the_journal_keeps_failing_and_the_no_progress_alarm_counts_such_failures()
 {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let denied = bed.on("dynamodb:*").by("release-worker").always().deny();
    let request = bed.request(
        "release-resource",
        json!({"Alias": "live", "Functions": orders.name()}),
    );
    request.deliver_later().await;

    let failures = || {
        let calls = bed
            .invocations()
            .into_iter()
            .filter(|it| it.binary == "release-worker");
        calls
            .filter(|it| {
                it.result
                    .as_ref()
                    .is_some_and(|result| result["errorType"] == "Transient")
            })
            .count()
    };
    eventually("the worker to fail twice", async || {
        (failures() >= 2).then_some(())
    })
    .await;
    denied.lift();
    request.reply().await.succeeded();

    for (name, metric) in [("no-progress", "Errors"), ("throttled", "Throttles")] {
        let describe = bed
            .cloudwatch()
            .describe_alarms()
            .alarm_names(format!("{}-{name}", bed.backend().name()));
        let alarm = describe
            .send()
            .await
            .unwrap()
            .metric_alarms
            .unwrap()
            .remove(0);
        assert_eq!(
            json!([
                alarm.namespace(),
                alarm.metric_name(),
                alarm.dimensions()[0].value()
            ]),
            json!([
                "AWS/Lambda",
                metric,
                bed.backend().function("release-worker")
            ])
        );
        assert_eq!(
            (alarm.threshold, alarm.period, alarm.datapoints_to_alarm),
            (Some(0.0), Some(60), Some(3))
        );
    }
}

/// The emulator's stacks drop the property, so this reads what SAM made of the template.
#[tokio::test]
async fn only_the_worker_reserves_concurrency_and_only_if_asked_to() {
    let bed = Testbed::start().await;
    let deployed = bed
        .cloudformation()
        .get_template()
        .stack_name(bed.backend().name());
    let deployed = deployed
        .template_stage("Processed".into())
        .send()
        .await
        .unwrap()
        .template_body
        .unwrap();
    let template: Value = serde_saphyr::from_str(&deployed).unwrap();

    let resources = template["Resources"].as_object().unwrap().iter();
    let reserved = resources
        .filter_map(|(id, it)| Some((id, it["Properties"].get("ReservedConcurrentExecutions")?)));
    let (asked, nothing) = (
        json!({"Ref": "WorkerConcurrency"}),
        json!({"Ref": "AWS::NoValue"}),
    );
    let choice = json!({"Fn::If": ["HasWorkerConcurrency", asked, nothing]});
    assert_eq!(
        json!(reserved.collect::<Vec<_>>()),
        json!([["ReleaseWorker", choice]])
    );
    assert_eq!(
        template["Conditions"]["HasWorkerConcurrency"],
        json!({"Fn::Not": [{"Fn::Equals": [asked, ""]}]})
    );
    assert_eq!(template["Parameters"]["WorkerConcurrency"]["Default"], "");
}
