//! CloudWatch's alarms, and their history.

use std::time::{Duration, UNIX_EPOCH};

use model::Place;
use serde_json::{Value, json};

use super::wire::{Answer, Call, Refusal, refuse};
use super::{World, epoch, page};

#[derive(Clone, Copy, Debug)]
pub struct Alarm {
    pub kind: AlarmKind,
    /// `OK`, `ALARM` or `INSUFFICIENT_DATA`.
    pub state: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AlarmKind {
    Metric,
    Composite,
    Log,
}

impl Alarm {
    pub const OK: Self = Self {
        kind: AlarmKind::Metric,
        state: "OK",
    };
    pub const FIRING: Self = Self {
        kind: AlarmKind::Metric,
        state: "ALARM",
    };
}

impl World {
    /// Changes an alarm's state as CloudWatch would, with a time and a line in its history.
    pub fn set_alarm(&mut self, place: &Place, name: &str, state: &'static str) {
        let now = self.now();
        let site = self.site(place);
        let alarm = site.alarms.entry(name.to_owned()).or_insert(Alarm::OK);
        if std::mem::replace(&mut alarm.state, state) != state {
            site.alarm_history
                .entry(name.to_owned())
                .or_default()
                .push((now, state));
        }
    }

    pub(super) fn describe_alarm_history(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let (name, site) = (call.required("AlarmName")?, self.site(&call.place));
        let since = call.input["StartDate"].as_f64().unwrap_or_default();
        let types = call.input["AlarmTypes"]
            .as_array()
            .cloned()
            .unwrap_or(vec![json!("MetricAlarm")]);
        let is_asked_for = site
            .alarms
            .get(name)
            .is_some_and(|alarm| types.contains(&json!(format!("{:?}Alarm", alarm.kind))));
        let changes = site
            .alarm_history
            .get(name)
            .into_iter()
            .flatten()
            .filter(|(at, _)| is_asked_for && unix(*at) >= since);
        let item = |(_, state): &(Duration, &str)| {
            let data = json!({"version": "1.0", "newState": {"stateValue": state}});
            json!({"AlarmName": name, "HistoryItemType": "StateUpdate", "HistoryData": data.to_string()})
        };
        Ok(Answer::Document(
            json!({"AlarmHistoryItems": Value::from_iter(changes.rev().map(item))}),
        ))
    }

    pub(super) fn describe_alarms(&mut self, call: &Call) -> Result<Answer, Refusal> {
        let names = call.input["AlarmNames"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        if names.len() > 100 {
            return refuse(
                400,
                "ValidationError",
                "AlarmNames must have at most 100 members",
            );
        }
        let types = call.input["AlarmTypes"]
            .as_array()
            .cloned()
            .unwrap_or(vec![json!("MetricAlarm")]);
        let site = &*self.site(&call.place);
        let found = site.alarms.iter().filter(|(name, alarm)| {
            (names.is_empty() || names.contains(&json!(name)))
                && types.contains(&json!(format!("{:?}Alarm", alarm.kind)))
        });
        let size = call.input["MaxRecords"].as_u64().unwrap_or(50) as usize;
        let (found, next) = page(found.collect(), call.text("NextToken"), size);
        let mut reply = json!({"MetricAlarms": [], "CompositeAlarms": [], "LogAlarms": []});
        for (name, alarm) in found {
            let list = reply[format!("{:?}Alarms", alarm.kind)]
                .as_array_mut()
                .expect("a list for each kind");
            let changed = site
                .alarm_history
                .get(name)
                .and_then(|changes| changes.last());
            list.push(json!({
                "AlarmName": name,
                "StateValue": alarm.state,
                "StateReason": "Threshold Crossed",
                "StateTransitionedTimestamp": changed.map_or(0.0, |(at, _)| unix(*at)),
            }));
        }
        if let Some(next) = next {
            reply["NextToken"] = next.into();
        }
        Ok(Answer::Document(reply))
    }
}

pub(super) fn unix(at: Duration) -> f64 {
    (epoch() + at)
        .duration_since(UNIX_EPOCH)
        .expect("a date after 1970")
        .as_secs_f64()
}
