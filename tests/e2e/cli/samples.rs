//! `Samples` from files and from a stack, and `lambda-release try`.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use testbed::{Alias, Function, SECRET, Testbed, tool};

use super::{assert_exit, json, run};

/// A function whose `live` is on version 1 with the code `old`, and whose `$LATEST` has `new`.
async fn versions(bed: &Testbed, old: &str, new: &str) -> Function {
    let function = bed.function("orders", old).await;
    let version = function.publish().await;
    function.set_alias("live", Alias::on(&version)).await;
    function.set_code(new).await;
    function
}

/// As a function URL sends it.
fn request(method: &str, path: &str) -> String {
    let http =
        json!({"method": method, "path": path, "protocol": "HTTP/1.1", "sourceIp": "192.0.2.1"});
    let event = json!({
        "version": "2.0",
        "rawPath": path,
        "rawQueryString": "",
        "headers": {"host": "shop.example.com", "authorization": SECRET},
        "requestContext": {"http": http},
    });
    format!("{event:#}")
}

/// A Flask application, whose route works out `total` and answers with ids, a clock and an ETag beside it.
fn flask(total: &str) -> String {
    let ask = "import sysconfig; print(sysconfig.get_path('purelib'), end='')";
    let asked = Command::new(tool("flask", "python"))
        .args(["-c", ask])
        .output();
    let packages = json!(String::from_utf8(asked.unwrap().stdout).unwrap());
    format!(
        "import sys, uuid
sys.path.insert(0, {packages})
import apig_wsgi, flask
app = flask.Flask('shop')
@app.get('/health')
def health():
    return 'up'
@app.get('/orders/<int:number>')
def order(number):
    prices = [12, 30]
    response = flask.jsonify(number=number, total={total}, trace=uuid.uuid4(), at=time.time())
    response.set_cookie('session', uuid.uuid4().hex)
    response.add_etag()
    return response
return apig_wsgi.make_lambda_handler(app)(event, context)"
    )
}

/// Gives the command line a developer's rights to the functions, and none to the backend.
async fn call_as_developer(bed: &Testbed) {
    let template = "
Resources:
  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Statement: [{Effect: Allow, Principal: {AWS: !Ref AWS::AccountId}, Action: sts:AssumeRole}]
      Policies:
        - PolicyName: try
          PolicyDocument:
            Statement:
              - {Effect: Allow, Action: [lambda:GetAlias, lambda:GetFunction, lambda:InvokeFunction], Resource: '*'}";
    let stack = bed.stack("developer");
    stack.deploy(template, &[]).await.unwrap();
    bed.call_as(&stack.physical_id("Role").await).await;
}

fn versions_called(function: &Function) -> Vec<String> {
    function.runs().into_iter().map(|run| run.version).collect()
}

#[tokio::test]
async fn a_flask_route_that_gives_a_500_is_stopped_and_a_changed_total_is_named() {
    let bed = Testbed::start().await;
    let orders = versions(&bed, &flask("sum(prices)"), &flask("prices[2]")).await;
    bed.file("deploy/samples/health.json", request("GET", "/health"));
    let saved_on_windows = format!(
        "\u{feff}{}",
        request("GET", "/orders/7").replace('\n', "\r\n")
    );
    bed.file("deploy/samples/order.JSON", saved_on_windows);
    bed.file("deploy/samples/._order.json", [0, 5, 22, 7]);
    bed.file("deploy/samples/README.md", "Events for the shop.");
    let entry = json!({"FunctionName": orders.name(), "Samples": "samples"});
    let file = bed.file(
        "deploy/release.yaml",
        format!("Alias: live\nFunctions: {{Orders: {entry}}}"),
    );

    let planned =
        "2 events for Orders. Each runs it three times under its production role, 6 calls in all.";
    assert_exit(&run(&bed, &["plan", &file]).await, 0, planned);
    assert!(orders.runs().is_empty());

    let stopped = run(&bed, &["apply", &file, "--json"]).await;
    assert_exit(
        &stopped,
        3,
        "answered sample order with a status of 500 or more",
    );
    assert_eq!(stopped.json()["FailureCode"], "Sample");
    assert_eq!(versions_called(&orders), ["1", "2", "1", "1", "2", "1"]);
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));

    orders.set_code(&flask("max(prices)")).await;
    let landed = json(&bed, &["apply", &file]).await;
    let id = landed["ReleaseId"].as_str().unwrap();
    let shown = bed.cli(&["show", id]).as_viewer().run().await;
    assert_exit(
        &shown,
        0,
        "Samples: 2 compared, 1 changed; Orders, sample order: /body/total\n",
    );
    let change = json!({"Key": "Orders", "Pointer": "/body/total", "Sample": "order"});
    assert_eq!(landed["Samples"]["Changes"], json!([change]));
}

#[tokio::test]
async fn a_pinned_plan_carries_its_events() {
    let bed = Testbed::start().await;
    let orders = versions(&bed, "return 1", "return 2").await;
    let event = bed.file("get.json", request("GET", "/"));
    let entry = json!({"FunctionName": orders.name(), "Samples": {"Events": "get.json", "SameAnswers": true}});
    let file = bed.file("release.yaml", format!("Alias: live\nFunctions: [{entry}]"));
    run(&bed, &["plan", &file, "--out", "pinned.json"])
        .await
        .succeeded();
    std::fs::remove_file(event).unwrap();

    assert_exit(
        &run(&bed, &["apply", "pinned.json"]).await,
        3,
        "differently: the whole answer",
    );
    assert_eq!(orders.runs()[0].event["rawPath"], "/");
    assert_exit(&run(&bed, &["check", &file]).await, 1, "release.yaml:2:");
}

#[tokio::test]
async fn a_sample_fails_a_stack_with_no_value_in_its_reply() {
    let bed = Testbed::start().await;
    let orders = versions(&bed, "return 1", "raise KeyError(event['headers'])").await;
    let entry = json!({"FunctionName": orders.name(), "Samples": [request("GET", "/")]});
    let properties = json!({"Alias": "live", "Functions": {"Orders": entry}});
    let reply = bed.request("release-resource", properties).send().await;

    let reply = reply.failed_with(&["answered sample 1 with an error"]);
    assert!(!reply.reason().contains(SECRET));
    assert_eq!(orders.alias("live").await, Some(Alias::on("1")));
}

#[tokio::test]
async fn try_shows_values_side_by_side_with_no_backend() {
    let bed = Testbed::start().await;
    call_as_developer(&bed).await;
    let orders = versions(&bed, &flask("sum(prices)"), &flask("max(prices)")).await;
    bed.file("samples/health.json", request("GET", "/health"));
    bed.file("samples/order.json", request("GET", "/orders/7"));
    let name = orders.name();

    let text = run(&bed, &["try", name, "samples", "--backend", "none"])
        .await
        .succeeded()
        .stdout;
    let expected = "health: Same\n\n\
        order: Changed\n  POINTER      OLD (1)  NEW ($LATEST)\n  /body/total  42       30\n\n\
        1 same, 1 changed, 0 failed. A release would go on.\n";
    assert_eq!(text, expected);
    assert_eq!(versions_called(&orders)[..3], ["1", "$LATEST", "1"]);

    let strict = run(
        &bed,
        &[
            "try",
            name,
            "samples/order.json",
            "--same-answers",
            "--json",
        ],
    )
    .await;
    assert_eq!(strict.code, Some(3));
    let sample = &strict.json()["Samples"][0];
    assert_eq!([&sample["Name"], &sample["Outcome"]], ["order", "Changed"]);
    assert_eq!(
        sample["Differences"],
        json!([{"Pointer": "/body/total", "Old": 42, "New": 30}])
    );
}

#[tokio::test]
async fn try_sends_a_write_only_when_told_to_and_exits_3_at_a_failure() {
    let bed = Testbed::start().await;
    call_as_developer(&bed).await;
    let orders = versions(&bed, "return 'fine'", "raise KeyError('price')").await;
    bed.file("post.json", request("POST", "/orders"));
    let name = orders.name();

    assert_exit(
        &run(&bed, &["try", name, "post.json"]).await,
        1,
        "say so with --side-effects",
    );
    let unknown = format!("{name}:prod");
    assert_exit(
        &run(&bed, &["try", &unknown, "post.json", "--side-effects"]).await,
        1,
        "alias prod",
    );
    let elsewhere = format!("111122223333:function:{name}");
    assert_exit(
        &run(&bed, &["try", &elsewhere, "post.json", "--side-effects"]).await,
        1,
        "not in your account",
    );
    assert!(orders.runs().is_empty());

    orders.stay_updating(Duration::from_secs(2));
    let failed = run(&bed, &["try", name, "post.json", "--side-effects"]).await;
    assert_exit(&failed, 3, "Waiting for the update");
    assert_exit(&failed, 3, "post: Failed, with an error");
    assert_exit(&failed, 3, "'price'");
}

#[tokio::test]
async fn try_takes_the_busiest_version_of_an_alias_that_is_split() {
    let bed = Testbed::start().await;
    call_as_developer(&bed).await;
    let orders = versions(&bed, "return 1", "return 2").await;
    let second = orders.publish().await;
    orders
        .set_alias("prod", Alias::on("1").with(&second, 0.9))
        .await;
    bed.file("get.json", request("GET", "/"));

    let old = format!("{}:prod", orders.name());
    let tried: Value = json(&bed, &["try", &old, "get.json", "--against", "live"]).await;
    assert_eq!(
        tried["Samples"][0]["Differences"],
        json!([{"Pointer": "", "Old": 2, "New": 1}])
    );
    assert_eq!(versions_called(&orders), ["2", "1", "2"]);
}
