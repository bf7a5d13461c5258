//! Invoking an ordinary function.

use anyhow::{Result, ensure};
use aws_sdk_lambda::operation::invoke::InvokeOutput;
use aws_sdk_lambda::types::InvocationType;

use crate::Source::Recorded;
use crate::expect::{not_found, same};
use crate::{Fact, Scene};

pub const FACTS: &[Fact] = &[
    fact!(
        an_invocation_gives_the_functions_result,
        Recorded("test_invocation_type_request_response")
    ),
    fact!(
        an_invocation_of_an_alias_names_the_version_that_ran,
        Recorded("test_lambda_alias_moving")
    ),
    fact!(
        a_function_that_fails_still_gives_status_200,
        Recorded("test_lambda_runtime_error")
    ),
    fact!(
        an_event_is_accepted_with_status_202_and_no_result,
        Recorded("test_invocation_type_event")
    ),
    fact!(
        a_dry_run_gives_status_204,
        Recorded("test_invocation_type_dry_run")
    ),
    fact!(
        invoking_a_missing_alias_is_not_found,
        Recorded("test_lambda_alias_moving")
    ),
];

fn payload(output: &InvokeOutput) -> String {
    String::from_utf8_lossy(output.payload().map_or(&[], AsRef::as_ref)).into_owned()
}

async fn an_invocation_gives_the_functions_result(scene: &Scene<'_>) -> Result<()> {
    let output = scene.function(0).await?.invoke().send().await?;
    same((output.status_code, output.function_error()), (200, None))?;
    same(payload(&output).replace(' ', ""), r#"{"statusCode":200}"#)
}

async fn an_invocation_of_an_alias_names_the_version_that_ran(scene: &Scene<'_>) -> Result<()> {
    same(
        scene
            .aliased(2)
            .await?
            .invoke()
            .qualifier("live")
            .send()
            .await?
            .executed_version(),
        Some("1"),
    )
}

async fn a_function_that_fails_still_gives_status_200(scene: &Scene<'_>) -> Result<()> {
    let function = scene
        .create(scene.name() + "-failing", |create| create)
        .await?;
    let output = function.invoke().send().await?;
    ensure!(
        payload(&output).contains("errorMessage"),
        "the result has no errorMessage"
    );
    same(
        (output.status_code, output.function_error()),
        (200, Some("Unhandled")),
    )
}

async fn an_event_is_accepted_with_status_202_and_no_result(scene: &Scene<'_>) -> Result<()> {
    let output = scene
        .function(0)
        .await?
        .invoke()
        .invocation_type(InvocationType::Event)
        .send()
        .await?;
    same((output.status_code, payload(&output)), (202, String::new()))
}

async fn a_dry_run_gives_status_204(scene: &Scene<'_>) -> Result<()> {
    same(
        scene
            .function(0)
            .await?
            .invoke()
            .invocation_type(InvocationType::DryRun)
            .send()
            .await?
            .status_code,
        204,
    )
}

async fn invoking_a_missing_alias_is_not_found(scene: &Scene<'_>) -> Result<()> {
    not_found(
        scene
            .function(0)
            .await?
            .invoke()
            .qualifier("live")
            .send()
            .await,
    )
}
