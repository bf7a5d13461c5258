//! The two items that only custom resources store. Their types are not the model's, so they are changed as JSON.

use serde_json::{Value, json};

use super::rename;

pub(super) fn requests(mut requests: Value) -> Value {
    rename(&mut requests, "Receipts", "Received");
    let received = requests.get_mut("Received").and_then(Value::as_array_mut);
    for request in received.into_iter().flatten() {
        rename(request, "Course", "Meaning");
        if let Some(meaning) = request.get_mut("Meaning") {
            rename(meaning, "Withdraw", "RollBackCreate");
        }
        if let Some(failure) = request.pointer_mut("/Outcome/Err") {
            *failure = reason(failure.as_str().unwrap_or_default());
        }
    }
    requests
}

pub(super) fn pending_reply(mut reply: Value) -> Value {
    rename(&mut reply, "Answer", "OnSuccess");
    reply
}

/// A function's output was stored on the lines after the message.
fn reason(text: &str) -> Value {
    match text.split_once('\n') {
        Some((message, quotation)) => json!({"Message": message, "Quotation": quotation}),
        None => json!({"Message": text, "Quotation": null}),
    }
}
