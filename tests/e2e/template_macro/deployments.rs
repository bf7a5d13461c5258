//! The macro's output, deployed.

use std::fs::read_to_string;

use serde_json::{Value, json};
use testbed::{Alias, Function, Stack, Testbed, eventually, repository, zip};

use super::{assert_valid, fragment, process};

async fn deploy(stack: &Stack, template: &Value, parameters: &[(&str, &str)]) {
    stack
        .deploy(&template.to_string(), parameters)
        .await
        .unwrap();
}

async fn function(bed: &Testbed, stack: &Stack, id: &str) -> Function {
    bed.function_named(&stack.physical_id(id).await)
}

/// Uploads a module, and gives its address.
async fn package(bed: &Testbed, key: &str, file: &str, source: &str) -> String {
    format!(
        "s3://{}/{key}",
        bed.upload(key, zip(&[(file, source.as_bytes())])).await
    )
}

async fn get(bed: &Testbed, api: &str, path: &str) -> Value {
    let (client, request) = bed.raw("execute-api").build_split();
    let url = request
        .unwrap()
        .url()
        .join(&format!("/_aws/execute-api/{api}/{path}"))
        .unwrap();
    let body = client.get(url).send().await.unwrap().text().await.unwrap();
    serde_json::from_str(&body).unwrap_or_else(|_| panic!("{body}"))
}

async fn mapped_function(bed: &Testbed, stack: &Stack, id: &str) -> String {
    let mapping = bed
        .lambda()
        .get_event_source_mapping()
        .uuid(stack.physical_id(id).await)
        .send()
        .await;
    mapping.unwrap().function_arn.unwrap()
}

#[tokio::test]
async fn code_a_parameter_and_a_layer_each_release_a_version_and_tags_do_not() {
    let bed = Testbed::start().await;
    let stack = bed.stack("app");
    let release = async |code: &str, tier: &str, layer: &str, team: &str| {
        let layer = package(&bed, layer, "python/shared.py", layer).await;
        let template = format!(
            "
Transform: [AWS::Serverless-2016-10-31, LambdaRelease]
Parameters:
  Tier: {{Type: String}}
Globals:
  Function:
    Environment: {{Variables: {{TIER: !Ref Tier}}}}
Resources:
  Shared:
    Type: AWS::Serverless::LayerVersion
    Properties: {{ContentUri: '{layer}', LayerName: {name}}}
  Orders:
    Type: AWS::Serverless::Function
    Properties:
      Runtime: python3.13
      Handler: index.handler
      InlineCode: 'def handler(event, context): return {code}'
      Layers: [!Ref Shared]
      Tags: {{team: {team}}}
  Live:
    Type: Custom::LambdaAlias
    Properties: {{FunctionName: !Ref Orders, Name: live}}",
            name = bed.name("shared")
        );
        deploy(&stack, &process(&bed, &template).await, &[("Tier", tier)]).await;
        function(&bed, &stack, "Orders")
            .await
            .alias("live")
            .await
            .unwrap()
            .version
    };

    assert_eq!(release("1", "silver", "a", "red").await, "1");
    assert_eq!(release("2", "silver", "a", "red").await, "2");
    assert_eq!(release("2", "gold", "a", "red").await, "3");
    assert_eq!(release("2", "gold", "b", "red").await, "4");
    let calls = bed.calls().len();
    assert_eq!(release("2", "gold", "b", "blue").await, "4");
    assert!(
        !bed.calls()[calls..]
            .iter()
            .any(|call| call.action == "lambda:PublishVersion")
    );
    let orders = function(&bed, &stack, "Orders").await;
    assert_eq!(
        bed.lambda()
            .list_tags()
            .resource(orders.arn())
            .send()
            .await
            .unwrap()
            .tags
            .unwrap()["team"],
        "blue"
    );
}

#[tokio::test]
async fn the_example_s_api_and_queue_reach_the_alias_from_the_first_deployment_and_never_latest() {
    let bed = Testbed::start().await;
    let stack = bed.stack("shop");
    let mut template = fragment(
        &bed,
        &read_to_string(repository().join("examples/sam-app/template.yaml")).unwrap(),
    );
    let recorder = bed.function_named(&bed.name("recorder"));
    template["Resources"]["Fulfilment"]["Properties"]["Code"]["ZipFile"] =
        recorder.source("pass").into();
    let template = super::transform(&bed, &template, &json!({})).await;
    assert_valid(&bed, &template);

    for (greeting, version) in [("hello", "1"), ("bonjour", "2")] {
        deploy(&stack, &template, &[("Greeting", greeting)]).await;
        assert_eq!(stack.output("StorefrontVersion").await, version);
        let api = stack.physical_id("ServerlessRestApi").await;
        assert_eq!(
            get(&bed, &api, "Prod/hello").await,
            json!({"greeting": greeting, "version": version})
        );

        let message =
            json!({"QueueUrl": stack.physical_id("Orders").await, "MessageBody": greeting});
        let send = bed
            .raw("sqs")
            .header("x-amz-target", "AmazonSQS.SendMessage");
        send.json(&message)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap();
        let taken = async || {
            recorder
                .runs()
                .into_iter()
                .find(|run| run.event["Records"][0]["body"] == greeting)
        };
        assert_eq!(
            eventually("the message to be taken", taken).await.version,
            version
        );
    }
    stack.delete().await.unwrap();
}

#[tokio::test]
async fn a_release_that_needs_its_own_api_deploys_updates_and_is_deleted() {
    let bed = Testbed::start().await;
    let stack = bed.stack("shop");
    let example = read_to_string(repository().join("examples/sam-app/template.yaml")).unwrap();
    let mut template = fragment(&bed, &example);
    template["Resources"]["Fulfilment"]["Properties"]["Environment"]["Variables"]["API"] =
        json!({"Ref": "ServerlessRestApi"});
    let template = super::transform(&bed, &template, &json!({})).await;
    assert!(template.to_string().contains("CreateOnly"));

    for (greeting, version) in [("hello", "1"), ("bonjour", "2")] {
        deploy(&stack, &template, &[("Greeting", greeting)]).await;
        let api = stack.physical_id("ServerlessRestApi").await;
        assert_eq!(
            get(&bed, &api, "Prod/hello").await,
            json!({"greeting": greeting, "version": version})
        );
    }
    stack.delete().await.unwrap();
}

#[tokio::test]
async fn the_documented_move_from_auto_publish_alias_never_deletes_the_alias() {
    let bed = Testbed::start().await;
    let stack = bed.stack("app");
    let page = read_to_string(repository().join("docs/recipes.md")).unwrap();
    let (_, recipe) = page
        .split_once("## How do I move from AutoPublishAlias?")
        .unwrap();
    let steps: Vec<_> = recipe
        .split("```yaml template\n")
        .skip(1)
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect();
    let with_code = async |template: &str, result: &str| {
        let code = package(
            &bed,
            result,
            "index.py",
            &format!("def handler(event, context): return '{result}'"),
        )
        .await;
        template.replace("s3://artifacts/orders.zip", &code)
    };

    let first = with_code(steps[0], "old").await;
    deploy(
        &stack,
        &fragment(&bed, &first.replace("    DeletionPolicy: Retain\n", "")),
        &[],
    )
    .await;
    let orders = function(&bed, &stack, "Orders").await;
    let read_alias = async || {
        bed.lambda()
            .get_alias()
            .function_name(orders.name())
            .name("live")
            .send()
            .await
            .unwrap()
    };
    let (revision, mapping) = (
        read_alias().await.revision_id,
        stack.physical_id("OrdersOrder").await,
    );

    deploy(&stack, &fragment(&bed, &first), &[]).await;
    let second = process(&bed, &with_code(steps[1], "old").await).await;
    stack.change(&second.to_string()).await.unwrap();
    // An alias that was deleted and made again would have a new revision.
    assert_eq!(read_alias().await.revision_id, revision);
    assert_eq!(stack.physical_id("OrdersOrder").await, mapping);
    assert_eq!(
        mapped_function(&bed, &stack, "OrdersOrder").await,
        format!("{}:live", orders.arn())
    );

    let later = with_code(steps[1], "new")
        .await
        .replace("      Adopt: true\n", "");
    deploy(&stack, &process(&bed, &later).await, &[]).await;
    assert_eq!(orders.alias("live").await, Some(Alias::on("2")));
    assert_eq!(orders.invoke("live", &json!({})).await.result, "new");
    assert!(
        bed.calls_to("lambda:CreateAlias").is_empty()
            && bed.calls_to("lambda:DeleteAlias").is_empty()
    );
}
