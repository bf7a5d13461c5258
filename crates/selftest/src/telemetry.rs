//! What CloudWatch shows of the calls to version 1 of a scratch function.

use std::time::{Duration, SystemTime};

use aws_sdk_cloudwatch::types::{Dimension, Metric, MetricDataQuery, MetricStat};

use crate::account::call;
use crate::outcome::Result;
use crate::scratch::Scratch;

const VERSION: &str = "1";
/// On either side of now. The function is younger than this.
const PERIOD_READ: Duration = Duration::from_mins(30);

/// One of Lambda's metrics with the dimension `ExecutedVersion`, summed over its minutes. `None` if it has no point.
pub(crate) async fn by_version(
    stack: &Scratch<'_>,
    alias: &str,
    metric: &str,
    statistic: &str,
) -> Result<Option<f64>> {
    let function = &stack.names.function;
    let dimension = |name, value: &str| Dimension::builder().name(name).value(value).build();
    let metric = Metric::builder()
        .namespace("AWS/Lambda")
        .metric_name(metric)
        .dimensions(dimension("FunctionName", function))
        .dimensions(dimension("Resource", &format!("{function}:{alias}")))
        .dimensions(dimension("ExecutedVersion", VERSION))
        .build();
    let stat = MetricStat::builder()
        .metric(metric)
        .period(60)
        .stat(statistic)
        .build();
    let query = MetricDataQuery::builder()
        .id("only")
        .metric_stat(stat)
        .build();
    let now = SystemTime::now();
    let request = stack
        .account
        .cloudwatch
        .get_metric_data()
        .metric_data_queries(query)
        .start_time((now - PERIOD_READ).into())
        .end_time((now + PERIOD_READ).into());
    let found = call("cloudwatch:GetMetricData", request.send()).await?;
    let values = found
        .metric_data_results()
        .iter()
        .flat_map(|result| result.values());
    Ok(values.copied().reduce(|sum, value| sum + value))
}

/// Whether the start of a call shows in a stream that is named for the version.
pub(crate) async fn has_logged_a_call(stack: &Scratch<'_>) -> Result<bool> {
    let pages = stack
        .account
        .logs
        .filter_log_events()
        .log_group_name(format!("/aws/lambda/{}", stack.names.function))
        .filter_pattern(r#"?"START RequestId""#)
        .into_paginator();
    let pages = call("logs:FilterLogEvents", pages.send().try_collect()).await?;
    let events = pages.iter().flat_map(|page| page.events());
    let mut streams = events.filter_map(|event| event.log_stream_name());
    Ok(streams.any(|stream| stream.contains(&format!("[{VERSION}]"))))
}
