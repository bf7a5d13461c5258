//! What the judge needs of Lambda's metrics and of GetMetricData.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result};
use aws_sdk_cloudwatch::operation::get_metric_data::builders::GetMetricDataFluentBuilder;
use aws_sdk_cloudwatch::types::{Dimension, Metric, MetricDataQuery, MetricStat, StatusCode};
use aws_sdk_lambda::types::AliasRoutingConfiguration;

use crate::Source::{Docs, Unconfirmed};
use crate::expect::{refused, same};
use crate::{Fact, Scene};

pub const FACTS: &[Fact] = &[
    fact!(
        calls_to_a_weighted_alias_are_counted_and_timed_by_version,
        Unconfirmed
    ),
    fact!(
        a_metric_that_was_never_sent_is_complete_and_empty,
        Unconfirmed
    ),
    fact!(
        at_most_500_metrics_can_be_asked_for_at_once,
        Docs("AmazonCloudWatch/latest/APIReference/API_GetMetricData")
    ),
];

/// Each of `series` is a version of the alias `live`, a metric and a statistic.
fn ask(
    scene: &Scene,
    function: &str,
    series: &[(&str, &str, &str)],
) -> Result<GetMetricDataFluentBuilder> {
    let queries = series
        .iter()
        .enumerate()
        .map(|(index, (version, name, statistic))| {
            let dimensions = [
                ("FunctionName", function),
                ("Resource", &format!("{function}:live")),
                ("ExecutedVersion", version),
            ]
            .map(|(name, value)| Dimension::builder().name(name).value(value).build());
            let metric = Metric::builder()
                .namespace("AWS/Lambda")
                .metric_name(*name)
                .set_dimensions(Some(dimensions.into()));
            let stat = MetricStat::builder()
                .metric(metric.build())
                .period(60)
                .stat(*statistic)
                .build();
            MetricDataQuery::builder()
                .id(format!("m{index}"))
                .metric_stat(stat)
                .build()
        });
    let (now, half_hour) = (
        scene
            .setting
            .config
            .time_source()
            .context("no clock")?
            .now(),
        Duration::from_mins(30),
    );
    let request = aws_sdk_cloudwatch::Client::new(&scene.setting.config).get_metric_data();
    let request = request
        .start_time((now - half_hour).into())
        .end_time((now + half_hour).into());
    Ok(request.set_metric_data_queries(Some(queries.collect())))
}

async fn calls_to_a_weighted_alias_are_counted_and_timed_by_version(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.function(2).await?;
    let half = AliasRoutingConfiguration::builder()
        .additional_version_weights("2", 0.5)
        .build();
    function
        .create_alias("1")
        .routing_config(half)
        .send()
        .await?;
    let mut calls = BTreeMap::<String, f64>::new();
    for _ in 0..10 {
        let invoked = scene
            .lambda
            .invoke()
            .function_name(&function.name)
            .qualifier("live")
            .send()
            .await?;
        *calls
            .entry(invoked.executed_version.context("no ExecutedVersion")?)
            .or_default() += 1.0;
    }
    for (version, count) in &calls {
        // `Errors` has a sample for every call, and `TC` counts those over a limit.
        let wanted = [
            ("Errors", "SampleCount", *count),
            ("Errors", "Sum", 0.0),
            ("Duration", "TC(0.001:)", *count),
        ];
        let series = wanted.map(|(metric, statistic, _)| (version.as_str(), metric, statistic));
        let all_there = async || {
            let found = ask(scene, &function.name, &series)?.send().await?;
            let totals = found
                .metric_data_results()
                .iter()
                .filter(|result| !result.values().is_empty());
            Ok(totals
                .map(|result| result.values().iter().sum::<f64>().round())
                .eq(wanted.map(|(.., total)| total)))
        };
        scene.until("the metrics of each call", all_there).await?;
    }
    Ok(())
}

async fn a_metric_that_was_never_sent_is_complete_and_empty(scene: &Scene<'_>) -> Result<()> {
    let found = ask(scene, &scene.name(), &[("1", "Errors", "Sum")])?
        .send()
        .await?;
    let results = found
        .metric_data_results()
        .iter()
        .map(|result| (result.status_code(), result.values().len()));
    same(
        results.collect::<Vec<_>>(),
        vec![(Some(&StatusCode::Complete), 0)],
    )
}

async fn at_most_500_metrics_can_be_asked_for_at_once(scene: &Scene<'_>) -> Result<()> {
    let asking = |count| ask(scene, &scene.name(), &vec![("1", "Errors", "Sum"); count]);
    asking(500)?.send().await?;
    refused(asking(501)?.send().await, 400, "ValidationError").map(drop)
}
