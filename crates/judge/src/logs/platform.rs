//! The marks that Lambda itself writes into a stream, in text and in JSON.

use serde_json::Value;

pub(super) enum Mark {
    /// An environment starts, or starts again after a crash.
    Init,
    InitFailed {
        kind: Option<String>,
        /// It was started for a call, whose own mark follows.
        fails_a_call: bool,
    },
    Start {
        request_id: String,
    },
    /// Any other line of Lambda's.
    Other,
}

/// `None` for what the function wrote. `json` is the message, if that is JSON.
pub(super) fn mark(message: &str, json: Option<&Value>) -> Option<Mark> {
    match json {
        Some(json) => in_json(json),
        None => in_text(message),
    }
}

fn in_text(message: &str) -> Option<Mark> {
    if let Some(rest) = message.strip_prefix("START RequestId: ") {
        let request_id = rest.split_whitespace().next()?.to_owned();
        return Some(Mark::Start { request_id });
    }
    if message.starts_with("INIT_START ") {
        return Some(Mark::Init);
    }
    let field = |name| {
        message
            .split('\t')
            .find_map(|field| field.trim().strip_prefix(name))
    };
    if message.starts_with("INIT_REPORT ") && field("Status: ") == Some("error") {
        return Some(Mark::InitFailed {
            kind: field("Error Type: ").map(str::to_owned),
            fails_a_call: field("Phase: ") == Some("invoke"),
        });
    }
    let others = ["INIT_REPORT ", "END RequestId: ", "REPORT RequestId: "];
    if others.iter().any(|start| message.starts_with(start)) {
        return Some(Mark::Other);
    }
    None
}

fn in_json(json: &Value) -> Option<Mark> {
    let kind = json["type"].as_str()?.strip_prefix("platform.")?;
    let record = &json["record"];
    let has_failed = record["status"] == "error" || record["status"] == "failure";
    Some(match kind {
        "start" => Mark::Start {
            request_id: record["requestId"].as_str()?.to_owned(),
        },
        "initStart" => Mark::Init,
        "initReport" if has_failed => Mark::InitFailed {
            kind: record["errorType"].as_str().map(str::to_owned),
            fails_a_call: record["phase"] == "invoke",
        },
        _ => Mark::Other,
    })
}
