//! Reading CloudWatch metrics. Each call is made once: whoever looks decides how long to go on trying.

use std::ops::Range;
use std::time::Duration;

use aws_sdk_cloudwatch::operation::get_metric_data::GetMetricDataOutput;
use aws_sdk_cloudwatch::primitives::DateTime;
use aws_sdk_cloudwatch::types::{self, Dimension, MetricDataQuery, MetricStat, StatusCode};
use futures::future::try_join_all;
use jiff::Timestamp;
use model::Place;
use platform::{AwsError, Fault};

use crate::alarms::timestamp;
use crate::paging::pages;
use crate::{Aws, Error, Result};

const ACTION: &str = "cloudwatch:GetMetricData";
const QUERIES_PER_CALL: usize = 500;

pub struct Metric {
    pub namespace: String,
    pub name: String,
    pub dimensions: Vec<(&'static str, String)>,
    pub statistic: String,
}

pub struct Point {
    /// The metric's place in the list that was asked for.
    pub metric: usize,
    /// The start of its period.
    pub at: Timestamp,
    pub value: f64,
}

impl Aws {
    /// Every point that CloudWatch has, in no order. It is all of them or an error, as a gap would pass for no calls.
    pub async fn metrics(
        &self,
        place: &Place,
        metrics: &[Metric],
        time: &Range<Timestamp>,
        period: Duration,
    ) -> Result<Vec<Point>> {
        let client = self.cloudwatch(place).await?;
        let quotas = self.quotas(place).await?;
        let request = client
            .get_metric_data()
            .start_time(DateTime::from_secs(time.start.as_second()))
            .end_time(DateTime::from_secs(time.end.as_second()));
        let queries: Vec<_> = metrics
            .iter()
            .enumerate()
            .map(|(index, metric)| query(index, metric, period))
            .collect();
        let calls = queries.chunks(QUERIES_PER_CALL).map(async |queries| {
            let request = request
                .clone()
                .set_metric_data_queries(Some(queries.to_vec()));
            let read = |token| {
                let page = request.clone().set_next_token(token).send();
                quotas.metrics.send(ACTION, page)
            };
            let mut points = Vec::new();
            for page in pages(read).await? {
                check_complete(&page)?;
                points.extend(points_of(&page));
            }
            Ok::<_, AwsError>(points)
        });
        let context = format!("cannot read {}", self.backend().label(place, "the metrics"));
        let points = try_join_all(calls)
            .await
            .map_err(|error| Error::aws(context, &error))?;
        Ok(points
            .into_iter()
            .flatten()
            .filter(|point| point.metric < metrics.len())
            .collect())
    }
}

fn query(index: usize, metric: &Metric, period: Duration) -> MetricDataQuery {
    let dimensions = metric
        .dimensions
        .iter()
        .map(|(name, value)| Dimension::builder().name(*name).value(value).build());
    let named = types::Metric::builder()
        .namespace(&metric.namespace)
        .metric_name(&metric.name);
    let named = named.set_dimensions(Some(dimensions.collect())).build();
    let stat = MetricStat::builder()
        .metric(named)
        .period(period.as_secs() as i32)
        .stat(&metric.statistic)
        .build();
    MetricDataQuery::builder()
        .id(format!("m{index}"))
        .metric_stat(stat)
        .build()
}

/// GetMetricData answers 200 even if it could not read a metric.
fn check_complete(page: &GetMetricDataOutput) -> Result<(), AwsError> {
    for result in page.metric_data_results() {
        match result.status_code() {
            None | Some(StatusCode::Complete) => {}
            Some(StatusCode::PartialData) if page.next_token.is_some() => {}
            Some(StatusCode::Forbidden) => {
                let message = "a metric is Forbidden".to_owned();
                return Err(AwsError::without_code(ACTION, Fault::Denied, message));
            }
            Some(status) => {
                let message = format!("a metric came as {status}");
                return Err(AwsError::without_code(ACTION, Fault::Unknown, message));
            }
        }
    }
    Ok(())
}

fn points_of(page: &GetMetricDataOutput) -> Vec<Point> {
    let mut points = Vec::new();
    for result in page.metric_data_results() {
        let Some(metric) = result.id().and_then(index_of) else {
            continue;
        };
        for (time, &value) in result.timestamps().iter().zip(result.values()) {
            if let Some(at) = timestamp(time) {
                points.push(Point { metric, at, value });
            }
        }
    }
    points
}

/// The reverse of the id that [`query`] gives.
fn index_of(id: &str) -> Option<usize> {
    id.strip_prefix('m')?.parse().ok()
}
