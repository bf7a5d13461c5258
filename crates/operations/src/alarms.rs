//! Reading CloudWatch alarms.

use std::collections::HashMap;
use std::time::Duration;

use aws_sdk_cloudwatch::types::{AlarmType, StateValue};
use backon::{ConstantBuilder, Retryable};
use model::Place;
use platform::AwsError;

use crate::{Aws, Error, Result};

const BLIND_FOR: Duration = Duration::from_secs(30);

impl Aws {
    /// Which of at most 100 alarms are firing. A name that does not exist is an error: CloudWatch just leaves it out.
    pub async fn firing_alarms(&self, place: &Place, names: &[String]) -> Result<Vec<String>> {
        // A blip in CloudWatch should not undo a day's bake, but traffic cannot go unwatched for long.
        let clock = self.clock();
        let until = clock.now() + BLIND_FOR;
        let pauses = ConstantBuilder::new().with_delay(Duration::from_secs(2)).with_jitter().without_max_times();
        let read = || Box::pin(self.read_alarms(place, names));
        read.retry(pauses).when(|error| error.is_outage() && clock.now() < until).await
    }

    async fn read_alarms(&self, place: &Place, names: &[String]) -> Result<Vec<String>> {
        let client = aws_sdk_cloudwatch::Client::new(&self.config_for(place).await?);
        let mut pages = client
            .describe_alarms()
            .set_alarm_names(Some(names.to_vec()))
            .set_alarm_types(Some(vec![AlarmType::MetricAlarm, AlarmType::CompositeAlarm, AlarmType::LogAlarm]))
            .max_records(100)
            .into_paginator()
            .send();
        let mut states = HashMap::new();
        while let Some(page) = pages.next().await {
            let page = page.map_err(|error| {
                let context = format!("cannot read {}", self.backend().label(place, "the alarms"));
                Error::aws(context, &AwsError::new("cloudwatch:DescribeAlarms", &error))
            })?;
            let metric = page.metric_alarms().iter().map(|alarm| (alarm.alarm_name(), alarm.state_value()));
            let composite = page.composite_alarms().iter().map(|alarm| (alarm.alarm_name(), alarm.state_value()));
            let log = page.log_alarms().iter().map(|alarm| (alarm.alarm_name(), alarm.state_value()));
            for (name, state) in metric.chain(composite).chain(log) {
                states.insert(name.unwrap_or_default().to_owned(), state == Some(&StateValue::Alarm));
            }
        }
        match names.iter().find(|name| !states.contains_key(*name)) {
            Some(missing) => Err(Error::new(format!(
                "alarm {} was not found. Correct its name under Alarms, or create it first",
                self.backend().label(place, missing)
            ))),
            None => Ok(names.iter().filter(|name| states[*name]).cloned().collect()),
        }
    }
}
