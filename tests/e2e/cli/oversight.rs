//! What a security review and an on-call rota ask of a backend: a viewer, notifications, an alarm, and retention.

use aws_sdk_dynamodb::types::AttributeValue::S;
use serde_json::{Value, json};
use testbed::{ACCOUNT, Alias, BINARIES, CliOutput, REGION, Testbed, eventually};

use super::{apply, assert_exit, changed, json, manifest};

/// Leaves the alias on version 2.
async fn get_stuck(bed: &Testbed, file: &str) -> String {
    let no_way_back = bed
        .on("lambda:UpdateAlias")
        .when(|call| call.body["FunctionVersion"] == "1")
        .always()
        .deny();
    let stuck = run(bed, &["apply", file, "--json"]).await;
    no_way_back.lift();
    assert_eq!(stuck.code, Some(4));
    stuck.json()["ReleaseId"].as_str().unwrap().to_owned()
}

async fn run(bed: &Testbed, arguments: &[&str]) -> CliOutput {
    bed.cli(&[arguments, &["--backend", bed.backend().name()]].concat())
        .run()
        .await
}

async fn items(bed: &Testbed) -> Vec<[String; 3]> {
    let scan = bed
        .dynamodb()
        .scan()
        .table_name(bed.backend().output("JournalTable"))
        .into_paginator()
        .items()
        .send();
    let items = scan.try_collect().await.unwrap();
    items
        .iter()
        .map(|item| ["pk", "sk", "body"].map(|name| item[name].as_s().unwrap().clone()))
        .collect()
}

/// As a backend of format 1 would have left the journal.
async fn drop_lists(bed: &Testbed) {
    for [pk, sk, _] in items(bed)
        .await
        .into_iter()
        .filter(|[pk, ..]| pk.starts_with("index#"))
    {
        let delete = bed
            .dynamodb()
            .delete_item()
            .table_name(bed.backend().output("JournalTable"));
        delete
            .key("pk", S(pk))
            .key("sk", S(sk))
            .send()
            .await
            .unwrap();
    }
}

/// What the latest patrol told CloudWatch.
fn unmended(bed: &Testbed) -> Value {
    let lines = bed
        .logs()
        .lines()
        .filter_map(|line| line.parse::<Value>().ok())
        .collect::<Vec<_>>();
    lines
        .iter()
        .rev()
        .find_map(|line| line.get("Unmended").cloned())
        .unwrap()
}

async fn query(bed: &Testbed, service: &str, parameters: &[(&str, &str)]) -> String {
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(parameters)
        .finish();
    let request = bed
        .raw(service)
        .header("content-type", "application/x-www-form-urlencoded")
        .body(form);
    request
        .send()
        .await
        .unwrap()
        .error_for_status()
        .unwrap()
        .text()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_viewer_can_look_and_can_do_nothing_else() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let (function, failing) = (
        orders.name(),
        format!(
            "AfterTraffic: {{Function: {}, Expect: {{'': 0}}}}",
            orders.name()
        ),
    );
    let id = get_stuck(&bed, &manifest(&bed, &[&orders], &failing)).await;

    let viewer = async |arguments: &[&str]| bed.cli(arguments).as_viewer().run().await;
    for (arguments, words) in [
        (&["status", function][..], &id[..]),
        (&["list", "--stuck", "--limit", "100"], &id),
        (&["history", function], &id),
        (&["show", function], "Stuck"),
        (&["show", &id[..12]], "Stuck"),
    ] {
        assert_exit(&viewer(arguments).await, 0, words);
    }
    let stack = bed.stack("shop");
    let template = json!({"Resources": {"F": {"Type": "AWS::Lambda::Function", "Properties": {
        "Runtime": "python3.12", "Handler": "index.handler", "Role": format!("arn:aws:iam::{ACCOUNT}:role/target"),
        "Code": {"ZipFile": "def handler(event, context): pass"}}}}});
    stack.deploy(&template.to_string(), &[]).await.unwrap();
    viewer(&["status", "--stack", stack.name()])
        .await
        .succeeded();
    // Trying is the only way to learn that it may read neither $LATEST nor an item's private copy.
    let findings = bed.take_findings();
    let is_a_try = |finding: &String| {
        finding.contains("lambda:GetFunction") || finding.contains("dynamodb:GetItem")
    };
    assert!(findings.iter().all(is_a_try), "{findings:?}");

    let waiting = manifest(&bed, &[&orders], "Steps: {Weight: 10, Approval: 1h}");
    orders.set_code("return 3").await;
    for arguments in [
        &["apply", &waiting][..],
        &["plan", &waiting],
        &["rollback", &id],
        &["freeze", function, "--reason", "x"],
    ] {
        assert_exit(&viewer(arguments).await, 1, "was denied");
    }
    let applying = bed.cli(&["apply", &waiting]).spawn();
    applying.wait_for("Waiting for approval").await;
    for command in ["approve", "promote", "abort"] {
        assert_exit(&viewer(&[command, function]).await, 1, "was denied");
    }
    assert_eq!(
        orders.alias("live").await,
        Some(Alias::on("2").with("3", 0.1))
    );
    json(&bed, &["abort", function]).await;
    assert!(
        bed.take_findings()
            .iter()
            .all(|finding| finding.contains("\"viewer\" does not allow"))
    );

    let backend = bed.backend();
    let partitions = ["release#1", "reply#1", "invocation#1", "resource#1"];
    assert_eq!(
        partitions.map(|pk| viewer_may_read(&bed, pk)),
        [true, false, false, false]
    );
    assert!(!backend.allows(
        "viewer",
        "sts:AssumeRole",
        "arn:aws:iam::222222222222:role/lambda-release-spoke"
    ));
    apply(&bed, &manifest(&bed, &[&orders], "")).await;
}

#[tokio::test]
async fn a_viewer_can_read_no_payload_parameter_or_result() {
    let bed = Testbed::start().await;
    let orders = changed(&bed, "orders").await;
    let smoke = bed.function("smoke", "return 'returned-secret'").await;
    let call = json!({
        "FunctionName": smoke.name(),
        "Payload": {"key": "sent-secret"},
        "Expect": {"": "expected-secret"},
    });
    let file = manifest(&bed, &[&orders], &format!("AfterTraffic: {call}"));
    let undone = run(&bed, &["apply", &file, "--json"]).await.json();
    let release = undone["ReleaseId"].as_str().unwrap();
    let mut fleet = call.clone();
    fleet["Accounts"] = json!([{"AccountId": ACCOUNT, "Parameters": {"key": "given-secret"}}]);
    bed.request("invoke-resource", fleet)
        .send()
        .await
        .failed_with(&[smoke.name()]);
    assert_eq!(smoke.runs().len(), 2);

    let (open, closed): (Vec<_>, Vec<_>) = items(&bed)
        .await
        .into_iter()
        .partition(|[pk, ..]| viewer_may_read(&bed, pk));
    for kind in ["sent", "returned", "expected", "given"] {
        let secret = format!("{kind}-secret");
        let holds_it = |[.., body]: &&[String; 3]| body.contains(&secret);
        assert_eq!(open.iter().find(holds_it), None);
        assert!(closed.iter().any(|item| holds_it(&item)), "{secret}");
    }
    let shown = bed.cli(&["show", release]).as_viewer().run().await;
    assert_exit(&shown, 0, "AfterTraffic");
    assert!(!shown.stdout.contains("-secret"), "{}", shown.stdout);
    let denied = bed.take_findings();
    assert!(denied.iter().all(|finding| finding.contains("\"viewer\"")));
    assert_exit(&run(&bed, &["show", release]).await, 0, "returned-secret");
}

fn viewer_may_read(bed: &Testbed, partition: &str) -> bool {
    let backend = bed.backend();
    let name = backend.output("JournalTable");
    let table = format!("arn:aws:dynamodb:{REGION}:{ACCOUNT}:table/{name}");
    let keys = json!({"dynamodb:LeadingKeys": [partition]});
    backend.allows_in("viewer", "dynamodb:GetItem", &table, &keys)
}

#[tokio::test]
async fn a_backend_tells_its_topic_counts_what_is_stuck_lists_older_releases_and_drops_old_results()
{
    let mut bed = Testbed::start().await;
    let name = bed.name("on-call");
    let [topic, queue] =
        ["sns", "sqs"].map(|service| format!("arn:aws:{service}:{REGION}:{ACCOUNT}:{name}"));
    query(&bed, "sns", &[("Action", "CreateTopic"), ("Name", &name)]).await;
    let url = bed
        .call_json("sqs", "AmazonSQS.CreateQueue", &json!({"QueueName": name}))
        .await["QueueUrl"]
        .clone();
    query(
        &bed,
        "sns",
        &[
            ("Action", "Subscribe"),
            ("TopicArn", &topic),
            ("Protocol", "sqs"),
            ("Endpoint", &queue),
        ],
    )
    .await;
    let parameters = [
        ("NotificationTopicArn", &*topic),
        ("ParameterPrefix", "shop/"),
        ("PayloadRetentionDays", "30"),
    ];
    bed.deploy_backend(&parameters).await;
    let may_read = |name| {
        bed.backend().allows(
            "release-worker",
            "ssm:GetParameter",
            &format!("arn:aws:ssm:{REGION}:{ACCOUNT}:parameter/{name}"),
        )
    };
    assert_eq!(["shop/url", "bank/url"].map(may_read), [true, false]);

    let (orders, smoke) = (
        changed(&bed, "orders").await,
        bed.function("smoke", "raise Exception('returned-secret')")
            .await,
    );
    let hook = format!(
        "AfterTraffic: {{FunctionName: {}, Payload: {{key: sent-secret}}}}",
        smoke.name()
    );
    let id = get_stuck(&bed, &manifest(&bed, &[&orders], &hook)).await;
    let receive = async || {
        let received = bed
            .call_json("sqs", "AmazonSQS.ReceiveMessage", &json!({"QueueUrl": url}))
            .await;
        // The topic gets the backend's alarms too, which the emulator sets off for any function's errors.
        received["Messages"][0]["Body"]
            .as_str()
            .filter(|body| !body.contains("AlarmName"))
            .map(str::to_owned)
    };
    let told = eventually("the notification", receive).await;
    assert!(
        told.contains(&format!("Stuck: release {id} of {}:live", orders.name()))
            && !told.contains("-secret"),
        "{told}"
    );
    assert!(!json!(bed.events()).to_string().contains("-secret"));

    drop_lists(&bed).await;
    for _ in 0..2 {
        bed.patrol().await;
    }
    assert_eq!(unmended(&bed), 1);
    assert_exit(&run(&bed, &["list", "--stuck"]).await, 0, &id);
    run(&bed, &["rollback", orders.name()]).await.succeeded();
    assert_exit(
        &run(&bed, &["list", "--stuck"]).await,
        0,
        "No release is stuck",
    );
    bed.patrol().await;
    assert_eq!(unmended(&bed), 0);

    let migrate = bed.function("migrate", "return event['result']").await;
    let properties =
        |result| json!({"FunctionName": migrate.name(), "Payload": {"result": result}});
    let create = bed.request("invoke-resource", properties("earlier-secret"));
    let update = create.update(&create.send().await.succeeded(), properties("live-result"));
    let updated = update.send().await.succeeded();
    let stored = async |text: &str| {
        items(&bed)
            .await
            .iter()
            .any(|[.., body]| body.contains(text))
    };
    assert!(
        stored("returned-secret").await
            && stored("sent-secret").await
            && stored("earlier-secret").await
    );
    drop_lists(&bed).await;
    bed.invoke(
        "release-worker",
        &json!({"patrol": {"payload_retention_days": "0"}}),
    )
    .await;
    assert!(!stored("-secret").await);
    assert_exit(&run(&bed, &["history", orders.name()]).await, 0, &id);
    let kept = update.update(
        &updated,
        json!({"FunctionName": migrate.name(), "InvokeOn": "Create"}),
    );
    assert_eq!(
        (
            kept.send().await.succeeded().attribute("Result"),
            migrate.runs().len()
        ),
        ("live-result", 2)
    );
}

#[test]
fn every_role_takes_the_permissions_boundary() {
    for (file, at_least) in [("template.yaml", BINARIES.len()), ("spoke-role.yaml", 1)] {
        let text = std::fs::read_to_string(testbed::repository().join(file)).unwrap();
        let template: Value = serde_saphyr::from_str(&text).unwrap();
        let roles: Vec<_> = template["Resources"]
            .as_object()
            .unwrap()
            .values()
            .filter(|it| it["Type"] == "AWS::IAM::Role")
            .collect();
        assert!(
            roles.len() >= at_least
                && roles
                    .iter()
                    .all(|it| it["Properties"]["PermissionsBoundary"][1] == "PermissionsBoundary")
        );
    }
}
