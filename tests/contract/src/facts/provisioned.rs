//! Provisioned concurrency.

use anyhow::Result;

use crate::Source::{Recorded, Unconfirmed};
use crate::expect::{conflict, invalid, malformed, refused, same};
use crate::{Fact, Routing, Scene};

const ERRORS: crate::Source = Recorded("test_provisioned_concurrency_exceptions");
const LIFECYCLE: crate::Source = Recorded("test_lambda_provisioned_lifecycle");
const MOVES: crate::Source = Recorded("test_lambda_provisioned_concurrency_moves_with_alias");

pub const FACTS: &[Fact] = &[
    fact!(
        having_no_provisioned_concurrency_is_an_error_of_its_own,
        ERRORS
    ),
    fact!(
        removing_provisioned_concurrency_that_is_not_there_succeeds,
        ERRORS
    ),
    fact!(provisioned_concurrency_cannot_be_zero_or_on_latest, ERRORS),
    fact!(
        an_alias_with_weights_cannot_be_given_provisioned_concurrency,
        Unconfirmed,
        ProvisionedConcurrency
    ),
    fact!(
        provisioned_concurrency_is_in_progress_and_then_ready,
        Recorded("test_provisioned_concurrency_on_alias"),
        ProvisionedConcurrency
    ),
    fact!(
        an_alias_and_its_version_cannot_both_be_provisioned,
        LIFECYCLE,
        ProvisionedConcurrency
    ),
    fact!(
        a_provisioned_alias_cannot_move_to_a_provisioned_version,
        Unconfirmed,
        ProvisionedConcurrency
    ),
    fact!(
        an_aliass_provisioned_concurrency_is_listed_until_the_alias_is_deleted,
        LIFECYCLE,
        ProvisionedConcurrency
    ),
    fact!(
        the_reply_to_a_move_shows_nothing_of_the_warm_up_that_it_starts,
        MOVES,
        ProvisionedConcurrency
    ),
    fact!(
        the_old_version_keeps_all_the_weight_until_the_new_one_is_warm,
        Unconfirmed,
        ProvisionedConcurrency
    ),
    fact!(
        a_weighted_step_of_a_provisioned_alias_shows_at_once,
        Unconfirmed,
        ProvisionedConcurrency
    ),
];

async fn having_no_provisioned_concurrency_is_an_error_of_its_own(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    let get = scene
        .lambda
        .get_provisioned_concurrency_config()
        .function_name(&function.name)
        .qualifier("live");
    refused(
        get.send().await,
        404,
        "ProvisionedConcurrencyConfigNotFoundException",
    )
    .map(drop)
}

async fn removing_provisioned_concurrency_that_is_not_there_succeeds(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.function(1).await?;
    scene
        .lambda
        .delete_provisioned_concurrency_config()
        .function_name(&function.name)
        .qualifier("1")
        .send()
        .await?;
    Ok(())
}

async fn provisioned_concurrency_cannot_be_zero_or_on_latest(scene: &Scene<'_>) -> Result<()> {
    let function = scene.function(1).await?;
    malformed(
        function
            .provisioning("1")
            .provisioned_concurrent_executions(0)
            .send()
            .await,
    )?;
    invalid(function.provisioning("$LATEST").send().await)
}

async fn an_alias_with_weights_cannot_be_given_provisioned_concurrency(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.point("1", &[("2", 0.1)]).send().await?;
    invalid(function.provisioning("live").send().await)
}

async fn provisioned_concurrency_is_in_progress_and_then_ready(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    same(
        function
            .provisioning("live")
            .send()
            .await?
            .status()
            .map(|it| it.as_str()),
        Some("IN_PROGRESS"),
    )?;
    same(function.warmed_up("live").await?, "READY")
}

async fn an_alias_and_its_version_cannot_both_be_provisioned(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(1).await?;
    function.provisioning("1").send().await?;
    conflict(function.provisioning("live").send().await)?;
    scene
        .lambda
        .delete_provisioned_concurrency_config()
        .function_name(&function.name)
        .qualifier("1")
        .send()
        .await?;
    function.provisioning("live").send().await?;
    conflict(function.provisioning("1").send().await)
}

async fn a_provisioned_alias_cannot_move_to_a_provisioned_version(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.provisioning("2").send().await?;
    function.provision("live").await?;
    conflict(function.point("2", &[]).send().await)
}

async fn an_aliass_provisioned_concurrency_is_listed_until_the_alias_is_deleted(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.aliased(1).await?;
    let listed = async || -> Result<Vec<String>> {
        let page = scene
            .lambda
            .list_provisioned_concurrency_configs()
            .function_name(&function.name)
            .send()
            .await?;
        let arns = page
            .provisioned_concurrency_configs()
            .iter()
            .filter_map(|config| config.function_arn());
        Ok(arns
            .filter_map(|arn| arn.rsplit(':').next())
            .map(str::to_owned)
            .collect())
    };
    function.provisioning("live").send().await?;
    same(listed().await?, ["live"])?;
    scene
        .lambda
        .delete_alias()
        .function_name(&function.name)
        .name("live")
        .send()
        .await?;
    same(listed().await?.len(), 0)
}

async fn the_reply_to_a_move_shows_nothing_of_the_warm_up_that_it_starts(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.provision("live").await?;
    let reply = function.point("2", &[]).send().await?;
    same(function.warm_up_status("live").await?, "IN_PROGRESS")?;
    same(
        Routing::of(reply.function_version, reply.routing_config),
        Routing::to("2"),
    )
}

async fn the_old_version_keeps_all_the_weight_until_the_new_one_is_warm(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.provision("live").await?;
    function.point("2", &[]).send().await?;
    same(function.routing().await?, Routing::to("2").and("1", 1.0))?;
    same(function.warmed_up("live").await?, "READY")?;
    scene
        .until("the weight to go", async || {
            Ok(function.routing().await? == Routing::to("2"))
        })
        .await
}

async fn a_weighted_step_of_a_provisioned_alias_shows_at_once(scene: &Scene<'_>) -> Result<()> {
    let function = scene.aliased(2).await?;
    function.provision("live").await?;
    function.point("1", &[("2", 0.1)]).send().await?;
    same(function.routing().await?, Routing::to("1").and("2", 0.1))
}
