//! CloudFormation's macro protocol: one request, and an answer whatever happens.

use lambda_runtime::LambdaEvent;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use transform::{MacroBackend, Processed, Refusal};

/// Read apart from the rest, so that a request that cannot be parsed is still answered.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    request_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Request {
    fragment: Map<String, Value>,
    template_parameter_values: Option<Map<String, Value>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    request_id: String,
    status: &'static str,
    fragment: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    error_message: Option<String>,
}

pub async fn answer(
    event: LambdaEvent<Box<RawValue>>,
    backend: &Result<MacroBackend, String>,
) -> Answer {
    let text = event.payload.get();
    let Envelope { request_id } = serde_json::from_str(text).unwrap_or_default();
    let work = async {
        let Request {
            fragment,
            template_parameter_values,
        } = read(text)?;
        transform::process(
            fragment,
            template_parameter_values.unwrap_or_default(),
            backend.as_ref()?,
            &request_id,
        )
    };
    let outcome = platform::guarded(platform::time_left(&event.context), work).await;
    match outcome.unwrap_or_else(|interrupted| Err(interrupted.to_string())) {
        Ok(Processed {
            template: fragment, ..
        }) => {
            tracing::info!(request = request_id, "transformed the template");
            Answer {
                request_id,
                status: "success",
                fragment,
                error_message: None,
            }
        }
        Err(reason) => {
            tracing::warn!(request = request_id, reason, "refused the template");
            Answer {
                request_id,
                status: "failure",
                fragment: Map::new().into(),
                error_message: Some(reason),
            }
        }
    }
}

fn read(text: &str) -> Result<Request, Refusal> {
    // The parser's own message can quote the request, and so a secret.
    serde_json::from_str(text).map_err(|error| {
        let cause = if error.is_data() {
            "this is not a macro request: fragment and templateParameterValues must be maps"
        } else {
            "cannot read the template: it is nested more than 125 levels deep, \
             or holds a value that is not JSON"
        };
        cause.to_owned()
    })
}
