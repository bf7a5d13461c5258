//! `doctor`, with no backend. The benchmark has it read a thousand functions.

use serde_json::{Value, json};
use testbed::{CliOutput, Testbed};

use super::{assert_exit, changed};

async fn doctor(bed: &Testbed, arguments: &[&str]) -> CliOutput {
    let arguments = [&["doctor", "--backend", "none"], arguments].concat();
    bed.cli(&arguments).as_owner().run().await.succeeded()
}

fn codes(function: &Value) -> Vec<&str> {
    let findings = function["Findings"].as_array().unwrap().iter();
    findings
        .map(|finding| finding["Code"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn it_measures_the_calls_that_bypass_an_alias_and_names_the_callers_that_it_can() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let billing = changed(&bed, "billing").await;
    let search = changed(&bed, "search").await;
    let reports = bed.function("reports", "return 1").await;
    bed.count_earlier_calls(&orders, "live", 25_544);
    bed.count_earlier_calls(&orders, "", 15_656);
    bed.count_earlier_calls(&billing, "live", 5_000);
    bed.count_earlier_calls(&billing, "", 1);
    bed.count_earlier_calls(&reports, "", 24);
    let template = json!({"Resources": {
        "Nightly": {"Type": "AWS::Lambda::Permission", "Properties": {
            "FunctionName": orders.name(), "Action": "lambda:InvokeFunction", "Principal": "events.amazonaws.com",
            "SourceArn": format!("arn:aws:events:{}:{}:rule/nightly", bed.region(), bed.account()),
        }},
        "Queue": {"Type": "AWS::SQS::Queue", "Properties": {"QueueName": bed.name("jobs")}},
        "Mapping": {"Type": "AWS::Lambda::EventSourceMapping", "Properties": {
            "FunctionName": search.name(), "EventSourceArn": {"Fn::GetAtt": ["Queue", "Arn"]},
        }},
    }});
    let callers = bed.stack("callers");
    callers.deploy(&template.to_string(), &[]).await.unwrap();

    let names = [
        search.name(),
        reports.name(),
        billing.name(),
        orders.name(),
        "missing",
    ];
    let checkup = doctor(&bed, &[&names[..], &["--json"]].concat())
        .await
        .json();
    let expected = [
        (
            orders.name(),
            json!(41_200),
            json!(0.62),
            vec!["Bypass", "Canary"],
        ),
        (
            billing.name(),
            json!(5_001),
            json!(5_000.0 / 5_001.0),
            vec!["Bypass", "Watch"],
        ),
        (
            reports.name(),
            json!(24),
            json!(0.0),
            vec!["NoAlias", "Samples"],
        ),
        (
            search.name(),
            json!(0),
            Value::Null,
            vec!["Bypass", "Samples"],
        ),
        ("missing", Value::Null, Value::Null, vec!["NotFound"]),
    ];
    assert_eq!(
        checkup["Functions"].as_array().unwrap().len(),
        expected.len()
    );
    for (index, (name, calls, share, findings)) in expected.into_iter().enumerate() {
        let function = &checkup["Functions"][index];
        assert_eq!(function["FunctionName"], name);
        assert_eq!(function["CallsPerDay"], calls, "{function}");
        assert_eq!(function["ThroughAlias"], share, "{function}");
        assert_eq!(codes(function), findings, "{function}");
    }

    let table = doctor(&bed, &names).await;
    assert_exit(
        &table,
        0,
        "38% bypass live; it may be called directly by the rule nightly",
    );
    assert_exit(&table, 0, "99%");
    assert_exit(
        &table,
        0,
        &format!("the queue {} would bypass live", bed.name("jobs")),
    );
    assert!(!bed.calls().iter().any(|call| call.is_write()));
}

#[tokio::test]
async fn a_denied_call_is_a_finding_and_no_figure_is_made_up() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    bed.count_earlier_calls(&orders, "live", 10);
    let examine = async || doctor(&bed, &[orders.name(), "--json"]).await.json();

    let aliases = bed.on("lambda:ListAliases").deny();
    let function = &examine().await["Functions"][0];
    aliases.assert_fired();
    assert_eq!(function["CallsPerDay"], 10);
    assert_eq!(function["ThroughAlias"], Value::Null);
    assert_eq!(codes(function), ["Samples", "Denied"]);

    let metrics = bed.on("cloudwatch:GetMetricData").deny();
    let mappings = bed.on("lambda:ListEventSourceMappings").deny();
    let checkup = examine().await;
    metrics.assert_fired();
    mappings.assert_fired();
    assert_eq!(checkup["Functions"][0]["CallsPerDay"], Value::Null);
    assert_eq!(codes(&checkup["Functions"][0]), ["Denied"]);
    assert_eq!(codes(&checkup), ["Denied"]);

    let listing = bed
        .on("lambda:*")
        .when(|call| call.path.ends_with("/functions"))
        .deny();
    assert_exit(&doctor(&bed, &[]).await, 0, "name the functions instead");
    listing.assert_fired();
}

#[tokio::test]
async fn it_lists_a_region_or_a_stack_by_itself() {
    let bed = Testbed::start().await;
    let template = "
Resources:
  Orders:
    Type: AWS::Lambda::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      Role: arn:aws:iam::123456789012:role/orders
      Code: {ZipFile: 'def handler(event, context): return 1'}";
    let shop = bed.in_region("ap-southeast-7").stack("shop");
    shop.deploy(template, &[]).await.unwrap();
    let orders = shop.physical_id("Orders").await;
    for selection in [&[][..], &["--stack", shop.name()]] {
        let arguments = [selection, &["--region", "ap-southeast-7"]].concat();
        assert_exit(&doctor(&bed, &arguments).await, 0, &orders);
    }
}
