//! The wrappers in integrations/wrappers, for failures that log nothing by themselves.

use serde_json::{Value, json};
use testbed::{Function, Testbed};

use super::{App, assert_undone};

const NODE: &str = include_str!("../../../integrations/wrappers/report-failures.cjs");
const PYTHON: &str = include_str!("../../../integrations/wrappers/report_failures.py");

/// The good version answers with its event, and the bad one with 503.
fn node() -> App<'static> {
    let index = "
        const { reportFailures } = require('./report-failures.cjs');
        exports.handler = reportFailures(require('./cart.js').total);";
    let good = "exports.total = async (event) => event.result;";
    let mut app = App::node(
        index,
        good,
        "exports.total = async () => ({ statusCode: 503 });",
    );
    app.files.push(("report-failures.cjs", NODE.to_owned()));
    app
}

fn python() -> App<'static> {
    let index = "
import cart
from report_failures import report_failures

@report_failures
def handler(event, context):
    return cart.total(event)";
    let good = "def total(event): return event['result']";
    let mut app = App::python(index, good, "def total(event): return {'statusCode': 503}");
    app.files.push(("report_failures.py", PYTHON.to_owned()));
    app
}

/// The `errorType` of each record that the function has logged, in order.
async fn reported(bed: &Testbed, function: &Function) -> Vec<String> {
    let search = json!({"logGroupName": format!("/aws/lambda/{}", function.name())});
    let found = bed
        .call_json("logs", "Logs_20140328.FilterLogEvents", &search)
        .await;
    let mut types = Vec::new();
    for event in found["events"].as_array().unwrap() {
        let message = event["message"].as_str().unwrap();
        if let Some(start) = message.find('{') {
            let record: Value = serde_json::from_str(&message[start..]).unwrap();
            types.push(record["errorType"].as_str().unwrap().to_owned());
        }
    }
    types
}

#[tokio::test]
async fn a_wrapper_passes_every_result_on_and_logs_only_the_failures() {
    let bed = Testbed::start().await;
    for (name, app) in [("node", node()), ("python", python())] {
        let function = app.deploy(&bed, name).await;
        for result in [
            json!(null),
            json!([500]),
            json!({"statusCode": 499}),
            json!({"statusCode": "none"}),
            json!({"batchItemFailures": []}),
            json!({"statusCode": 500, "body": "sorry"}),
            json!({"statusCode": "502"}),
            json!({"batchItemFailures": [{"itemIdentifier": "1"}]}),
        ] {
            let invoked = function.invoke("1", &json!({"result": result})).await;
            assert_eq!(invoked.result, result, "{name}");
        }
        assert_eq!(
            reported(&bed, &function).await,
            ["Status500", "Status502", "BatchItemFailure"],
            "{name}"
        );
    }
}

#[tokio::test]
async fn a_wrapped_version_that_answers_503_is_undone_with_no_setting() {
    let bed = Testbed::start().await;
    let event = json!({"result": {"statusCode": 404}});
    let try_out = async |name, app: App| {
        let function = app.deploy(&bed, name).await;
        assert_undone(&bed, &function, &event, "threw Status503").await;
    };
    tokio::join!(try_out("node", node()), try_out("python", python()));
}
