//! EventBridge's default bus.

use std::time::Duration;

use serde_json::{Value, json};

use super::wire::{Answer, Call, Refusal, refuse};

#[derive(Default)]
pub struct Bus {
    /// The detail of each event that it took, and when.
    pub events: Vec<(Duration, Value)>,
    /// This many of the next entries fail, in calls that succeed.
    pub failing_entries: usize,
}

impl Bus {
    /// The details of one release's events, as they arrived.
    pub fn of(&self, release: &str) -> Vec<Value> {
        self.events
            .iter()
            .map(|(_, detail)| detail.clone())
            .filter(|detail| detail["ReleaseId"] == release)
            .collect()
    }

    pub(super) fn put_events(&mut self, call: &Call, now: Duration) -> Result<Answer, Refusal> {
        let entries = call.input["Entries"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        if !(1..=10).contains(&entries.len()) || call.input.to_string().len() > 256 * 1024 {
            return refuse(
                400,
                "ValidationException",
                "Give 1 to 10 entries, of at most 256 KB in all",
            );
        }
        let failed = self.failing_entries.min(entries.len());
        self.failing_entries -= failed;
        let mut results = vec![json!({"ErrorCode": "InternalFailure"}); failed];
        for entry in &entries[failed..] {
            assert_eq!(
                (&entry["Source"], &entry["DetailType"]),
                (&json!("lambda-release"), &json!("Release State Change"))
            );
            self.events.push((
                now,
                entry["Detail"]
                    .as_str()
                    .and_then(|it| it.parse().ok())
                    .expect("a JSON detail"),
            ));
            results.push(json!({"EventId": self.events.len().to_string()}));
        }
        Ok(Answer::Document(
            json!({"FailedEntryCount": failed, "Entries": results}),
        ))
    }
}
