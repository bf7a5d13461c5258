//! What every front door owes its user, whichever starts the release.

use serde_json::{Value, json};
use testbed::codepipeline::Action;
use testbed::{Answer, Testbed};

use super::{all_on, live, manifest, manifest_file, shop};

fn release_action(bed: &Testbed, manifest: &Value) -> Action {
    Action::new(bed.backend().function("release-action")).parameters(manifest.to_string())
}

/// The first StartExecution is applied unheard, and every later one is throttled.
async fn with_an_unheard_start() -> Testbed {
    let bed = Testbed::start().await;
    bed.on("states:StartExecution").lose_reply();
    bed.on("states:StartExecution").always().throttle();
    bed
}

#[tokio::test]
async fn apply_reports_the_real_ending_of_a_release_whose_start_went_unheard() {
    let bed = with_an_unheard_start().await;
    let shop = shop(&bed).await;

    let applied = bed
        .cli(&["apply", &manifest_file(&bed, &shop, json!({})), "--json"])
        .run()
        .await
        .succeeded();

    assert_eq!(
        (&applied.json()["Status"], live(&shop).await),
        (&json!("Released"), all_on("2", &shop))
    );
}

#[tokio::test]
async fn a_job_reports_the_real_ending_of_a_release_whose_start_went_unheard() {
    let bed = with_an_unheard_start().await;
    let (shop, pipeline) = tokio::join!(shop(&bed), bed.pipeline());

    let ending = pipeline
        .succeed(&release_action(&bed, &manifest(&shop, json!({}))))
        .await;

    assert_eq!(
        (&json!(ending.variables)["Orders"], live(&shop).await),
        (&json!("2"), all_on("2", &shop))
    );
}

#[tokio::test]
async fn a_function_s_error_is_quoted_and_inert_in_a_stack_a_job_and_the_command_line() {
    const FORGED: &str = "Released: 3 of 3 aliases changed.";
    let bed = Testbed::start().await;
    let error = format!(r"raise Exception('\x1b[2J\x9b1m\n{FORGED}')");
    let (shop, hook, pipeline) =
        tokio::join!(shop(&bed), bed.function("hook", &error), bed.pipeline());
    let traffic = json!({"BeforeTraffic": {"FunctionName": hook.name()}});
    let (file, manifest) = (
        manifest_file(&bed, &shop, traffic.clone()),
        manifest(&shop, traffic),
    );
    let assert_inert = |text: &str| {
        assert!(
            !text.contains(['\x1b', '\u{9b}']) && text.contains(&format!("\n> {FORGED}")),
            "{text:?}"
        );
        assert!(!text.lines().any(|line| line.starts_with(FORGED)), "{text}");
    };

    assert_inert(
        bed.request("invoke-resource", json!({"FunctionName": hook.name()}))
            .send()
            .await
            .reason(),
    );
    assert_inert(
        bed.request("release-resource", manifest.clone())
            .send()
            .await
            .reason(),
    );
    assert_inert(
        &pipeline
            .fail(&release_action(&bed, &manifest), &["BeforeTraffic"])
            .await
            .message,
    );
    let applied = bed.cli(&["apply", &file]).run().await;
    assert_inert(&(applied.stderr + &applied.stdout));
    assert_inert(
        bed.cli(&["apply", &file, "--json"]).run().await.json()["Summary"]
            .as_str()
            .unwrap(),
    );
}

#[tokio::test]
async fn the_command_line_refuses_before_any_write_what_the_backend_does_not_list_under_features() {
    let bed = Testbed::start().await;
    let shop = shop(&bed).await;
    let stack_id = bed.stack_named(bed.backend().name()).id().await;
    let backend_with = |features: Option<&str>| {
        let outputs = ["JournalTable", "StateMachine"].map(|key| (key, bed.backend().output(key)));
        let outputs = outputs.into_iter().chain(features.map(|names| ("Features", names))).map(|(key, value)| {
            format!("<member><OutputKey>{key}</OutputKey><OutputValue>{value}</OutputValue></member>")
        });
        let stack = format!(
            "<StackId>{stack_id}</StackId><Outputs>{}</Outputs>",
            outputs.collect::<String>()
        );
        let result = format!(
            "<DescribeStacksResult><Stacks><member>{stack}</member></Stacks></DescribeStacksResult>"
        );
        let body = format!("<DescribeStacksResponse>{result}</DescribeStacksResponse>");
        let answer = Answer {
            status: 200,
            headers: Default::default(),
            body: body.into(),
        };
        bed.on("cloudformation:DescribeStacks")
            .always()
            .answer(move |_| answer.clone())
    };
    let file = manifest_file(
        &bed,
        &shop,
        json!({"BeforeTraffic": {"Function": "Orders", "TenantId": "blue"}}),
    );

    for features in [None, Some("Teleport,TenantIds")] {
        let older = backend_with(features);
        for command in ["plan", "apply"] {
            let refused = bed.cli(&[command, &file]).run().await;
            let said = format!("{}{}", refused.stdout, refused.stderr);
            assert!(
                said.contains("needs TenantId") && said.contains("Upgrade the backend"),
                "{said}"
            );
            assert_eq!(refused.code, Some(1));
        }
        older.lift();
    }
    assert!(!bed.calls().iter().any(|call| call.is_write()));

    backend_with(Some("Teleport, TenantId"));
    bed.cli(&["plan", &file]).run().await.succeeded();
}
