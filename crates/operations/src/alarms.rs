//! Reading CloudWatch alarms. Each call is made once: whoever watches decides how long to go on trying.

use std::collections::HashMap;

use aws_sdk_cloudwatch::Client;
use aws_sdk_cloudwatch::operation::describe_alarm_history::DescribeAlarmHistoryOutput;
use aws_sdk_cloudwatch::primitives::DateTime;
use aws_sdk_cloudwatch::types::{AlarmType, HistoryItemType, StateValue};
use aws_smithy_types::retry::RetryConfig;
use jiff::Timestamp;
use model::Place;
use platform::Fault;
use serde_json::Value;

use crate::paging::{pages, pages_until};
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
        $listed.iter().map(|alarm| {
            let transitioned_at = alarm.state_transitioned_timestamp();
            let changed_at = transitioned_at.or(alarm.state_updated_timestamp());
            Alarm {
                name: alarm.alarm_name().unwrap_or_default().to_owned(),
                firing: alarm.state_value() == Some(&StateValue::Alarm),
                changed_at: changed_at.and_then(timestamp),
                kind: $kind,
            }
        })
    };
}

impl Aws {
    /// At most 100 alarms. A name that does not exist is an error: CloudWatch just leaves it out.
    pub async fn alarms(&self, place: &Place, names: &[String]) -> Result<Vec<Alarm>> {
        let usual_kinds = vec![AlarmType::MetricAlarm, AlarmType::CompositeAlarm];
        let mut found = self.describe_alarms(place, names, usual_kinds).await?;
        if names.iter().any(|name| !found.contains_key(name)) {
            let log_kind = vec![AlarmType::LogAlarm];
            match self.describe_alarms(place, names, log_kind).await {
                Ok(log_alarms) => found.extend(log_alarms),
                // Some Regions have no log alarms, and may refuse a request that names the kind.
                Err(error) if error.fault() == Some(Fault::Rejected) => {}
                Err(error) => return Err(error),
            }
        }
        if let Some(missing) = names.iter().find(|name| !found.contains_key(*name)) {
            let label = self.backend().label(place, missing);
            return Err(Error::new(format!(
                "alarm {label} was not found. Correct its name under Alarms, or create it first"
            )));
        }
        Ok(names.iter().filter_map(|name| found.remove(name)).collect())
    }

    /// Whether the alarm's history shows it going into ALARM after `since`.
    pub async fn has_fired(&self, place: &Place, alarm: &Alarm, since: Timestamp) -> Result<bool> {
        let client = self.cloudwatch(place).await?;
        let quotas = self.quotas(place).await?;
        let request = client
            .describe_alarm_history()
            .alarm_name(&alarm.name)
            .alarm_types(alarm.kind.clone())
            .history_item_type(HistoryItemType::StateUpdate)
            .start_date(DateTime::from_millis(since.as_millisecond()));
        let read = |token| {
            let page = request.clone().set_next_token(token).send();
            quotas.alarms.send("cloudwatch:DescribeAlarmHistory", page)
        };
        let pages = pages_until(read, shows_firing).await.map_err(|cause| {
            let label = self.backend().label(place, &alarm.name);
            Error::aws(format!("cannot read the history of alarm {label}"), &cause)
        })?;
        Ok(pages.iter().any(shows_firing))
    }

    /// Fails unless the history of the alarm `name` may be read.
    pub async fn probe_alarm_history(&self, place: &Place, name: &str) -> Result<()> {
        let any = Alarm {
            name: name.to_owned(),
            firing: false,
            changed_at: None,
            kind: AlarmType::MetricAlarm,
        };
        self.has_fired(place, &any, self.clock().now()).await?;
        Ok(())
    }

    async fn describe_alarms(
        &self,
        place: &Place,
        names: &[String],
        kinds: Vec<AlarmType>,
    ) -> Result<HashMap<String, Alarm>> {
        let client = self.cloudwatch(place).await?;
        let quotas = self.quotas(place).await?;
        let request = client
            .describe_alarms()
            .set_alarm_names(Some(names.to_vec()))
            .set_alarm_types(Some(kinds))
            .max_records(100);
        let read = |token| {
            let page = request.clone().set_next_token(token).send();
            quotas.alarms.send("cloudwatch:DescribeAlarms", page)
        };
        let pages = pages(read).await.map_err(|cause| {
            let label = self.backend().label(place, "the alarms");
            Error::aws(format!("cannot read {label}"), &cause)
        })?;
        let mut found = HashMap::new();
        for page in pages {
            let alarms = alarms!(page.metric_alarms(), AlarmType::MetricAlarm)
                .chain(alarms!(page.composite_alarms(), AlarmType::CompositeAlarm))
                .chain(alarms!(page.log_alarms(), AlarmType::LogAlarm));
            found.extend(alarms.map(|alarm| (alarm.name.clone(), alarm)));
        }
        Ok(found)
    }

    pub(crate) async fn cloudwatch(&self, place: &Place) -> Result<Client> {
        let shared = self.config_for(place).await?;
        let config = aws_sdk_cloudwatch::config::Builder::from(&shared)
            .retry_config(RetryConfig::disabled());
        Ok(Client::from_conf(config.build()))
    }
}

fn shows_firing(page: &DescribeAlarmHistoryOutput) -> bool {
    page.alarm_history_items()
        .iter()
        .filter_map(|item| serde_json::from_str::<Value>(item.history_data()?).ok())
        .any(|change| change["newState"]["stateValue"] == "ALARM")
}

pub(crate) fn timestamp(time: &DateTime) -> Option<Timestamp> {
    Timestamp::from_nanosecond(time.as_nanos()).ok()
}
