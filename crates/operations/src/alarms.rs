//! Reading CloudWatch alarms. Each call is made once: whoever watches decides how long to go on trying.

use std::collections::HashMap;

use aws_sdk_cloudwatch::Client;
use aws_sdk_cloudwatch::primitives::DateTime;
use aws_sdk_cloudwatch::types::{AlarmType, HistoryItemType, StateValue};
use aws_smithy_types::retry::RetryConfig;
use jiff::Timestamp;
use model::Place;
use platform::{AwsError, Fault};
use serde_json::Value;

use crate::{Aws, Error, Result};

pub struct Alarm {
    pub name: String,
    pub firing: bool,
    /// When it entered its present state.
    pub changed_at: Option<Timestamp>,
    kind: AlarmType,
}

/// The SDK has a type for each kind of alarm, all with these fields.
macro_rules! alarms {
    ($listed:expr, $kind:expr) => {
        $listed.iter().map(|it| Alarm {
            name: it.alarm_name().unwrap_or_default().to_owned(),
            firing: it.state_value() == Some(&StateValue::Alarm),
            changed_at: it
                .state_transitioned_timestamp()
                .or(it.state_updated_timestamp())
                .and_then(timestamp),
            kind: $kind,
        })
    };
}

impl Aws {
    /// At most 100 alarms. A name that does not exist is an error: CloudWatch just leaves it out.
    pub async fn alarms(&self, place: &Place, names: &[String]) -> Result<Vec<Alarm>> {
        let mut found = self
            .describe_alarms(
                place,
                names,
                vec![AlarmType::MetricAlarm, AlarmType::CompositeAlarm],
            )
            .await?;
        if names.iter().any(|name| !found.contains_key(name)) {
            // Some Regions have no log alarms, and may refuse a request that names the kind.
            match self
                .describe_alarms(place, names, vec![AlarmType::LogAlarm])
                .await
            {
                Err(error) if error.fault() == Some(Fault::Rejected) => {}
                logs => found.extend(logs?),
            }
        }
        match names.iter().find(|name| !found.contains_key(*name)) {
            Some(missing) => Err(Error::new(format!(
                "alarm {} was not found. Correct its name under Alarms, or create it first",
                self.backend().label(place, missing)
            ))),
            None => Ok(names.iter().filter_map(|name| found.remove(name)).collect()),
        }
    }

    /// Whether the alarm's history shows it going into ALARM after `since`.
    pub async fn has_fired(&self, place: &Place, alarm: &Alarm, since: Timestamp) -> Result<bool> {
        let (client, quotas) = (self.cloudwatch(place).await?, self.quotas(place).await?);
        let mut pages = client
            .describe_alarm_history()
            .alarm_name(&alarm.name)
            .alarm_types(alarm.kind.clone())
            .history_item_type(HistoryItemType::StateUpdate)
            .start_date(DateTime::from_millis(since.as_millisecond()))
            .into_paginator()
            .send();
        let failed = |error| AwsError::new("cloudwatch:DescribeAlarmHistory", &error);
        let context = format!(
            "cannot read the history of alarm {}",
            self.backend().label(place, &alarm.name)
        );
        loop {
            let page = quotas
                .alarms
                .run(
                    async { Box::pin(pages.try_next()).await.map_err(failed) },
                    true,
                )
                .await;
            let Some(page) = page.map_err(|error| Error::aws(&context, &error))? else {
                return Ok(false);
            };
            let mut changes = page
                .alarm_history_items()
                .iter()
                .filter_map(|item| item.history_data());
            if changes.any(|it| {
                serde_json::from_str::<Value>(it)
                    .is_ok_and(|it| it["newState"]["stateValue"] == "ALARM")
            }) {
                return Ok(true);
            }
        }
    }

    async fn describe_alarms(
        &self,
        place: &Place,
        names: &[String],
        kinds: Vec<AlarmType>,
    ) -> Result<HashMap<String, Alarm>> {
        let (client, quotas) = (self.cloudwatch(place).await?, self.quotas(place).await?);
        let request = client
            .describe_alarms()
            .set_alarm_names(Some(names.to_vec()))
            .set_alarm_types(Some(kinds));
        let (mut found, mut token) = (HashMap::new(), None);
        loop {
            let page = request.clone().max_records(100).set_next_token(token);
            let send = async {
                Box::pin(page.send())
                    .await
                    .map_err(|it| AwsError::new("cloudwatch:DescribeAlarms", &it))
            };
            let page = quotas.alarms.run(send, true).await.map_err(|error| {
                Error::aws(
                    format_args!("cannot read {}", self.backend().label(place, "the alarms")),
                    &error,
                )
            })?;
            let alarms = alarms!(page.metric_alarms(), AlarmType::MetricAlarm)
                .chain(alarms!(page.composite_alarms(), AlarmType::CompositeAlarm))
                .chain(alarms!(page.log_alarms(), AlarmType::LogAlarm));
            found.extend(alarms.map(|alarm| (alarm.name.clone(), alarm)));
            token = page.next_token;
            if token.is_none() {
                return Ok(found);
            }
        }
    }

    pub(crate) async fn cloudwatch(&self, place: &Place) -> Result<Client> {
        let config = aws_sdk_cloudwatch::config::Builder::from(&self.config_for(place).await?);
        Ok(Client::from_conf(
            config.retry_config(RetryConfig::disabled()).build(),
        ))
    }
}

pub(crate) fn timestamp(time: &DateTime) -> Option<Timestamp> {
    Timestamp::from_nanosecond(time.as_nanos()).ok()
}
