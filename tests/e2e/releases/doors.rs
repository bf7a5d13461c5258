//! What every front door owes its user, whichever starts the release.

use serde_json::{Value, json};
use testbed::Testbed;
use testbed::codepipeline::Action;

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
