//! What this crate keeps in the journal must open after every upgrade. Never edit a fixture: add one.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::pending_reply::PendingReply;
use crate::requests::Requests;

#[track_caller]
fn assert_nothing_is_lost<T: Serialize + DeserializeOwned>(stored: &Value) {
    assert_eq!(
        &json!(serde_json::from_value::<T>(stored.clone()).unwrap()),
        stored
    );
}

#[test]
fn histories_and_promises_of_format_1_still_open() {
    let fixture: Value = serde_json::from_str(include_str!("../fixtures/format-1.json")).unwrap();
    assert_nothing_is_lost::<Requests>(&fixture["History"]);
    for answer in fixture["Answers"].as_array().unwrap() {
        assert_nothing_is_lost::<PendingReply>(
            &json!({"Address": fixture["Address"], "Answer": answer}),
        );
    }
}
