//! Publishing, reading and deleting versions.

use anyhow::{Result, ensure};
use aws_sdk_lambda::types::Environment;

use crate::Source::{Docs, Recorded, Unconfirmed};
use crate::expect::{conflict, invalid, malformed, not_found, same, stale};
use crate::{Fact, Scene};

pub const FACTS: &[Fact] = &[
    fact!(
        publishing_nothing_new_gives_the_last_version,
        Recorded("test_version_lifecycle")
    ),
    fact!(
        publishing_nothing_new_ignores_the_description,
        Recorded("test_publish_version_on_create")
    ),
    fact!(the_same_zip_again_makes_a_new_version, Unconfirmed),
    fact!(
        a_changed_variable_makes_a_new_version,
        Docs("lambda/latest/dg/configuration-versions")
    ),
    fact!(
        a_version_keeps_the_code_that_it_was_published_with,
        Recorded("test_lambda_versions_with_code_changes")
    ),
    fact!(
        the_number_of_a_deleted_version_is_not_used_again,
        Docs("lambda/latest/dg/configuration-versions")
    ),
    fact!(
        publishing_is_guarded_by_the_codes_hash,
        Recorded("test_publish_with_wrong_sha256")
    ),
    fact!(
        publishing_is_guarded_by_a_revision_that_an_update_changes,
        Recorded("test_publish_with_wrong_revisionid")
    ),
    fact!(
        a_new_version_changes_the_functions_revision,
        Recorded("test_function_revisions_version_and_alias")
    ),
    fact!(
        publishing_nothing_new_keeps_the_functions_revision,
        Unconfirmed
    ),
    fact!(
        publishing_during_an_update_conflicts_or_gives_the_new_code,
        Unconfirmed
    ),
    fact!(
        a_versions_description_has_at_most_256_characters,
        Docs("lambda/latest/api/API_PublishVersion")
    ),
    fact!(
        a_listing_of_versions_includes_latest_and_has_no_states,
        Recorded("test_version_lifecycle")
    ),
    fact!(
        a_listing_of_versions_goes_on_from_its_marker,
        Docs("lambda/latest/api/API_ListVersionsByFunction")
    ),
    fact!(
        a_missing_function_or_version_is_not_found,
        Recorded("test_ops_on_nonexisting_version")
    ),
    fact!(
        two_different_qualifiers_are_refused,
        Recorded("test_ops_with_arn_qualifier_mismatch")
    ),
    fact!(
        deleting_a_version_leaves_the_others,
        Docs("lambda/latest/api/API_DeleteFunction")
    ),
    fact!(
        deleting_a_missing_version_succeeds_if_the_function_exists,
        Recorded("test_delete_on_nonexisting_version")
    ),
    fact!(
        latest_cannot_be_deleted_as_a_version,
        Recorded("test_ops_with_arn_qualifier_mismatch")
    ),
    fact!(
        a_version_that_an_alias_uses_even_by_weight_cannot_be_deleted,
        Unconfirmed
    ),
    fact!(
        a_resource_policy_belongs_to_one_qualifier,
        Docs("lambda/latest/api/API_AddPermission")
    ),
    fact!(
        event_source_mappings_can_be_asked_for_by_a_versions_arn,
        Docs("lambda/latest/api/API_ListEventSourceMappings")
    ),
];

async fn publishing_nothing_new_gives_the_last_version(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    same(
        [function.publish().await?, function.publish().await?],
        ["1", "1"],
    )
}

async fn publishing_nothing_new_ignores_the_description(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    function.publishing().description("first").send().await?;
    same(
        function
            .publishing()
            .description("second")
            .send()
            .await?
            .description(),
        Some("first"),
    )
}

async fn the_same_zip_again_makes_a_new_version(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    function.change_code().await?;
    function.publish().await?;
    function.upload_again().await?;
    function.settle("$LATEST").await?;
    same(function.publish().await?, "2")
}

async fn a_changed_variable_makes_a_new_version(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    function.publish().await?;
    let update = scene
        .lambda
        .update_function_configuration()
        .function_name(&function.name);
    update
        .environment(Environment::builder().variables("COLOUR", "green").build())
        .send()
        .await?;
    function.settle("$LATEST").await?;
    same(function.publish().await?, "2")
}

async fn a_version_keeps_the_code_that_it_was_published_with(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    let first = function.configuration("$LATEST").await?.code_sha256;
    function.publish().await?;
    function.change_code().await?;
    ensure!(
        function.configuration("$LATEST").await?.code_sha256 != first,
        "new code has the old hash"
    );
    same(function.configuration("1").await?.code_sha256, first)
}

async fn the_number_of_a_deleted_version_is_not_used_again(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(2).await?;
    function.delete_version("2").send().await?;
    same(function.publish().await?, "3")
}

async fn publishing_is_guarded_by_the_codes_hash(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(1).await?;
    invalid(
        function
            .publishing()
            .set_code_sha256(function.configuration("1").await?.code_sha256)
            .send()
            .await,
    )?;
    let deployed = function.configuration("$LATEST").await?.code_sha256;
    same(
        function
            .publishing()
            .set_code_sha256(deployed)
            .send()
            .await?
            .version(),
        Some("2"),
    )
}

async fn publishing_is_guarded_by_a_revision_that_an_update_changes(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.function(0).await?;
    let before = function.configuration("$LATEST").await?.revision_id;
    function.change_code().await?;
    stale(function.publishing().set_revision_id(before).send().await)?;
    let after = function.configuration("$LATEST").await?.revision_id;
    same(
        function
            .publishing()
            .set_revision_id(after)
            .send()
            .await?
            .version(),
        Some("1"),
    )
}

async fn a_new_version_changes_the_functions_revision(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    let guarded = function
        .publishing()
        .set_revision_id(function.configuration("$LATEST").await?.revision_id);
    guarded.clone().send().await?;
    stale(guarded.send().await)
}

async fn publishing_nothing_new_keeps_the_functions_revision(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    function.publish().await?;
    let before = function.configuration("$LATEST").await?.revision_id;
    function.publish().await?;
    same(function.configuration("$LATEST").await?.revision_id, before)
}

async fn publishing_during_an_update_conflicts_or_gives_the_new_code(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.function(0).await?;
    let uploaded = function.upload().await?;
    match function.publishing().send().await {
        Ok(published) => same(published.code_sha256, uploaded),
        refusal => conflict(refusal),
    }
}

async fn a_versions_description_has_at_most_256_characters(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    malformed(
        function
            .publishing()
            .description("x".repeat(257))
            .send()
            .await,
    )?;
    same(
        function
            .publishing()
            .description("x".repeat(256))
            .send()
            .await?
            .version(),
        Some("1"),
    )
}

async fn a_listing_of_versions_includes_latest_and_has_no_states(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(1).await?;
    let listed = scene
        .lambda
        .list_versions_by_function()
        .function_name(&function.name)
        .send()
        .await?;
    let mut found: Vec<_> = listed
        .versions()
        .iter()
        .map(|it| (it.version(), it.state().is_some()))
        .collect();
    found.sort();
    same(found, [(Some("$LATEST"), false), (Some("1"), false)])
}

async fn a_listing_of_versions_goes_on_from_its_marker(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(2).await?;
    let list = scene
        .lambda
        .list_versions_by_function()
        .function_name(&function.name)
        .max_items(2);
    let first = list.clone().send().await?;
    let second = list.set_marker(first.next_marker.clone()).send().await?;
    same(
        (
            first.versions().len(),
            second.versions().len(),
            second.next_marker(),
        ),
        (2, 1, None),
    )
}

async fn a_missing_function_or_version_is_not_found(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(0).await?;
    not_found(
        scene
            .lambda
            .get_function()
            .function_name(scene.name())
            .send()
            .await,
    )?;
    not_found(
        scene
            .lambda
            .get_function()
            .function_name(&function.name)
            .qualifier("7")
            .send()
            .await,
    )
}

async fn two_different_qualifiers_are_refused(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(2).await?;
    invalid(
        scene
            .lambda
            .get_function()
            .function_name(format!("{}:1", function.name))
            .qualifier("2")
            .send()
            .await,
    )
}

async fn deleting_a_version_leaves_the_others(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(2).await?;
    function.delete_version("1").send().await?;
    not_found(
        scene
            .lambda
            .get_function()
            .function_name(&function.name)
            .qualifier("1")
            .send()
            .await,
    )?;
    same(function.configuration("2").await?.version(), Some("2"))
}

async fn deleting_a_missing_version_succeeds_if_the_function_exists(
    scene: &Scene<'_>,
) -> Result<()> {
    scene.function(0).await?.delete_version("7").send().await?;
    not_found(
        scene
            .lambda
            .delete_function()
            .function_name(scene.name())
            .qualifier("7")
            .send()
            .await,
    )
}

async fn latest_cannot_be_deleted_as_a_version(scene: &Scene<'_>) -> Result<()> {
    invalid(
        scene
            .function(0)
            .await?
            .delete_version("$LATEST")
            .send()
            .await,
    )
}

async fn a_version_that_an_alias_uses_even_by_weight_cannot_be_deleted(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.1)]).send().await?;
    conflict(function.delete_version("1").send().await)?;
    conflict(function.delete_version("2").send().await)
}

async fn a_resource_policy_belongs_to_one_qualifier(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    let account = scene
        .setting
        .stack
        .role
        .split(':')
        .nth(4)
        .unwrap_or_default();
    let grant = scene
        .lambda
        .add_permission()
        .function_name(&function.name)
        .qualifier("live")
        .statement_id("own");
    grant
        .action("lambda:InvokeFunction")
        .principal(account)
        .send()
        .await?;
    let policy = scene.lambda.get_policy().function_name(&function.name);
    policy.clone().qualifier("live").send().await?;
    not_found(policy.qualifier("1").send().await)
}

async fn event_source_mappings_can_be_asked_for_by_a_versions_arn(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(1).await?;
    let list = scene
        .lambda
        .list_event_source_mappings()
        .set_function_name(function.configuration("1").await?.function_arn);
    same(list.send().await?.event_source_mappings().len(), 0)
}
