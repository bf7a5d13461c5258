//! Aliases, their weights and their guard.

use anyhow::{Result, ensure};

use crate::Source::{Docs, Recorded, Unconfirmed};
use crate::expect::{conflict, invalid, malformed, not_found, same, stale};
use crate::{Fact, Routing, Scene};

const WEIGHTS: crate::Source = Recorded("test_notfound_and_invalid_routingconfigs");

pub const FACTS: &[Fact] = &[
    fact!(creating_an_alias_twice_conflicts, WEIGHTS),
    fact!(
        an_aliass_name_cannot_be_a_number,
        Recorded("test_alias_naming")
    ),
    fact!(
        a_missing_alias_can_be_neither_read_nor_updated,
        Recorded("test_non_existent_alias_update")
    ),
    fact!(
        deleting_an_alias_twice_succeeds,
        Recorded("test_non_existent_alias_deletion")
    ),
    fact!(an_alias_cannot_use_a_missing_version, WEIGHTS),
    fact!(
        an_update_with_an_old_revision_is_refused_and_changes_nothing,
        Recorded("test_function_revisions_version_and_alias")
    ),
    fact!(
        even_an_empty_update_changes_the_revision,
        Recorded("test_alias_lifecycle")
    ),
    fact!(
        a_read_straight_after_a_write_gives_that_write,
        Recorded("test_alias_lifecycle")
    ),
    fact!(
        writing_an_alias_keeps_the_functions_revision,
        Recorded("test_function_revisions_version_and_alias")
    ),
    fact!(
        an_update_keeps_the_description_that_it_leaves_out,
        Recorded("test_alias_lifecycle")
    ),
    fact!(an_update_keeps_the_weights_that_it_leaves_out, Unconfirmed),
    fact!(
        one_update_moves_the_alias_and_clears_its_weights,
        Docs("lambda/latest/dg/configuring-alias-routing")
    ),
    fact!(a_weight_comes_back_exactly_to_six_places, Unconfirmed),
    fact!(a_weight_is_from_zero_to_one, WEIGHTS),
    fact!(
        an_alias_splits_between_exactly_two_different_versions,
        WEIGHTS
    ),
    fact!(latest_can_have_an_alias_but_no_part_in_a_split, WEIGHTS),
    fact!(
        versions_with_different_roles_cannot_share_an_alias,
        Docs("lambda/latest/dg/configuring-alias-routing")
    ),
    fact!(
        reading_a_function_by_alias_gives_the_main_version,
        Recorded("test_alias_lifecycle")
    ),
    fact!(
        a_listing_of_aliases_shows_their_weights,
        Docs("lambda/latest/api/API_ListAliases")
    ),
];

async fn creating_an_alias_twice_conflicts(scene: &Scene<'_>) -> Result<()> {
    conflict(scene.aliased(1).await?.create_alias("1").send().await)
}

async fn an_aliass_name_cannot_be_a_number(scene: &Scene<'_>) -> Result<()> {
    malformed(
        scene
            .function(1)
            .await?
            .create_alias("1")
            .name("2024")
            .send()
            .await,
    )
}

async fn a_missing_alias_can_be_neither_read_nor_updated(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(1).await?;
    not_found(function.get_alias().send().await)?;
    not_found(function.point("1", &[]).send().await)
}

async fn deleting_an_alias_twice_succeeds(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    let delete = scene
        .lambda
        .delete_alias()
        .function_name(&function.name)
        .name("live");
    delete.clone().send().await?;
    delete.send().await?;
    not_found(function.get_alias().send().await)
}

async fn an_alias_cannot_use_a_missing_version(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    not_found(function.point("7", &[]).send().await)?;
    not_found(function.point("1", &[("7", 0.5)]).send().await)
}

async fn an_update_with_an_old_revision_is_refused_and_changes_nothing(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.aliased(2).await?;
    let revision = function.get_alias().send().await?.revision_id;
    function
        .point("2", &[])
        .set_revision_id(revision.clone())
        .send()
        .await?;
    stale(
        function
            .point("1", &[])
            .set_revision_id(revision)
            .send()
            .await,
    )?;
    same(function.routing().await?, Routing::to("2"))
}

async fn even_an_empty_update_changes_the_revision(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    let before = function.get_alias().send().await?.revision_id;
    ensure!(
        function.update_alias().send().await?.revision_id != before,
        "the revision stayed"
    );
    Ok(())
}

async fn a_read_straight_after_a_write_gives_that_write(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    for version in ["2", "1", "2", "1"] {
        let written = function.point(version, &[]).send().await?;
        let read = function.get_alias().send().await?;
        same(
            (read.function_version(), read.revision_id()),
            (Some(version), written.revision_id()),
        )?;
    }
    Ok(())
}

async fn writing_an_alias_keeps_the_functions_revision(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(1).await?;
    let before = function.configuration("$LATEST").await?.revision_id;
    function.create_alias("1").send().await?;
    same(function.configuration("$LATEST").await?.revision_id, before)
}

async fn an_update_keeps_the_description_that_it_leaves_out(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(2).await?;
    function
        .create_alias("1")
        .description("stable")
        .send()
        .await?;
    same(
        function.point("2", &[]).send().await?.description(),
        Some("stable"),
    )
}

async fn an_update_keeps_the_weights_that_it_leaves_out(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.25)]).send().await?;
    function.update_alias().description("canary").send().await?;
    same(function.routing().await?, Routing::to("1").and("2", 0.25))
}

async fn one_update_moves_the_alias_and_clears_its_weights(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.25)]).send().await?;
    function.point("2", &[]).send().await?;
    same(function.routing().await?, Routing::to("2"))
}

async fn a_weight_comes_back_exactly_to_six_places(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.123456)]).send().await?;
    same(
        function.routing().await?,
        Routing::to("1").and("2", 0.123456),
    )
}

async fn a_weight_is_from_zero_to_one(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    malformed(function.point("1", &[("2", 2.0)]).send().await)?;
    malformed(function.point("1", &[("2", -1.0)]).send().await)
}

async fn an_alias_splits_between_exactly_two_different_versions(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(3).await?;
    invalid(function.point("1", &[("2", 0.1), ("3", 0.1)]).send().await)?;
    invalid(function.point("1", &[("1", 0.1)]).send().await)
}

async fn latest_can_have_an_alias_but_no_part_in_a_split(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    invalid(function.point("$LATEST", &[("1", 0.1)]).send().await)?;
    malformed(function.point("1", &[("$LATEST", 0.1)]).send().await)?;
    same(
        function
            .point("$LATEST", &[])
            .send()
            .await?
            .function_version(),
        Some("$LATEST"),
    )
}

async fn versions_with_different_roles_cannot_share_an_alias(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    let update = scene
        .lambda
        .update_function_configuration()
        .function_name(&function.name);
    update.role(&scene.setting.stack.other_role).send().await?;
    function.settle("$LATEST").await?;
    function.publish().await?;
    invalid(function.point("1", &[("2", 0.1)]).send().await)
}

async fn reading_a_function_by_alias_gives_the_main_version(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.9)]).send().await?;
    same(function.configuration("live").await?.version(), Some("1"))
}

async fn a_listing_of_aliases_shows_their_weights(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.25)]).send().await?;
    let listed = scene
        .lambda
        .list_aliases()
        .function_name(&function.name)
        .send()
        .await?
        .aliases
        .into_iter()
        .flatten();
    let routings: Vec<_> = listed
        .map(|alias| Routing::of(alias.function_version, alias.routing_config))
        .collect();
    same(routings, [Routing::to("1").and("2", 0.25)])
}
