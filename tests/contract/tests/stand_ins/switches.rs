//! What no account shows on request: each switch has the same effect on both stand-ins.

use std::time::Duration;

use anyhow::Result;
use aws_sdk_lambda::types::{ExecutionStatus, FunctionScalingConfig, State};
use contract::{Function, Routing, Scene, refused, same};

use crate::stand_in::StandIn;

const CONFLICT: &str = "ResourceConflictException";
const AN_HOUR: Duration = Duration::from_secs(3600);

/// Makes two tests of each check. It gets a function with versions 1 and 2, and `live` on 1.
macro_rules! on_both {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            use super::*;

            async fn run((stand_in, setting): (StandIn, contract::Setting)) -> Result<()> {
                let scene = Scene::new(&setting);
                let function = scene.aliased(2).await?;
                stand_in.warm_up(&function.name, Duration::ZERO, false);
                $check(&stand_in, &function).await
            }

            #[tokio::test(start_paused = true)]
            async fn simulator() -> Result<()> {
                run(StandIn::simulator().await).await
            }

            #[tokio::test]
            async fn testbed() -> Result<()> {
                run(StandIn::testbed().await).await
            }
        }
    )*};
}

on_both!(
    the_reply_can_show_the_warm_ups_weight,
    a_failed_warm_up_keeps_its_weight_and_allows_only_the_way_back,
    a_weighted_step_can_show_an_interim_weight,
    reads_can_be_stale_and_weights_rounded,
    a_conflict_can_last,
    an_alias_cannot_use_a_pending_version,
    an_inactive_version_takes_an_alias_and_fails_the_call_that_revives_it,
    scaling_is_applied_late_and_zero_deactivates,
    a_hidden_environment_is_an_error_in_the_configuration,
    a_running_execution_is_listed_under_its_version_only,
    each_start_error_fails_one_invocation,
);

async fn the_reply_can_show_the_warm_ups_weight(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    function.provision("live").await?;
    aws.switch(&function.name, |it| it.warm_up_weight_in_reply = true);
    let reply = function.point("2", &[]).send().await?;
    same(
        Routing::of(reply.function_version, reply.routing_config),
        Routing::to("2").and("1", 1.0),
    )
}

async fn a_failed_warm_up_keeps_its_weight_and_allows_only_the_way_back(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    function.provision("live").await?;
    aws.warm_up(&function.name, Duration::ZERO, true);
    function.point("2", &[]).send().await?;
    same(function.warmed_up("live").await?, "FAILED")?;
    same(function.routing().await?, Routing::to("2").and("1", 1.0))?;
    refused(
        function.point("1", &[("2", 0.1)]).send().await,
        400,
        "InvalidParameterValueException",
    )?;
    function.point("1", &[]).send().await?;
    same(
        (
            function.warmed_up("live").await?.as_str(),
            function.routing().await?,
        ),
        ("READY", Routing::to("1")),
    )
}

async fn a_weighted_step_can_show_an_interim_weight(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    function.provision("live").await?;
    aws.switch(&function.name, |it| it.interim_weights = true);
    function.point("1", &[("2", 0.25)]).send().await?;
    same(function.routing().await?, Routing::to("1").and("2", 0.25))?;
    aws.warm_up(&function.name, AN_HOUR, false);
    function.point("1", &[("2", 0.75)]).send().await?;
    same(function.warm_up_status("live").await?, "IN_PROGRESS")?;
    same(function.routing().await?, Routing::to("1").and("2", 0.5))?;
    function.point("2", &[]).send().await?;
    same(function.routing().await?, Routing::to("2").and("1", 0.5))
}

async fn reads_can_be_stale_and_weights_rounded(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    aws.switch(&function.name, |it| {
        (it.stale_reads, it.weight_decimals) = (2, Some(2))
    });
    function.point("1", &[("2", 0.333)]).send().await?;
    let reads = [
        function.routing().await?,
        function.routing().await?,
        function.routing().await?,
    ];
    same(
        reads,
        [
            Routing::to("1"),
            Routing::to("1"),
            Routing::to("1").and("2", 0.33),
        ],
    )
}

async fn a_conflict_can_last(aws: &StandIn, function: &Function<'_>) -> Result<()> {
    aws.switch(&function.name, |it| {
        (it.alias_conflict, it.publish_conflict) = (Some("a".into()), Some("p".into()))
    });
    let revision = function.get_alias().send().await?.revision_id;
    for _ in 0..2 {
        same(
            refused(function.point("2", &[]).send().await, 409, CONFLICT)?,
            "a",
        )?;
        same(
            refused(function.publishing().send().await, 409, CONFLICT)?,
            "p",
        )?;
    }
    same(function.get_alias().send().await?.revision_id, revision)
}

async fn an_alias_cannot_use_a_pending_version(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    aws.never_finish_publishing(&function.name);
    same(
        function.publishing().send().await?.state,
        Some(State::Pending),
    )?;
    refused(function.point("3", &[]).send().await, 409, CONFLICT).map(drop)
}

async fn an_inactive_version_takes_an_alias_and_fails_the_call_that_revives_it(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    aws.make_inactive(&function.name, "2");
    same(
        function.configuration("2").await?.state,
        Some(State::Inactive),
    )?;
    function.point("2", &[]).send().await?;
    aws.switch(&function.name, |it| it.inactive_refuses_alias = true);
    refused(function.point("2", &[]).send().await, 409, CONFLICT)?;
    refused(
        function.invoke().qualifier("live").send().await,
        409,
        CONFLICT,
    )?;
    same(
        function.configuration("2").await?.state,
        Some(State::Active),
    )
}

async fn scaling_is_applied_late_and_zero_deactivates(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    let limits = |count| {
        FunctionScalingConfig::builder()
            .min_execution_environments(count)
            .max_execution_environments(count)
            .build()
    };
    let put = function
        .lambda
        .put_function_scaling_config()
        .function_name(&function.name);
    let put = |qualifier, count| {
        put.clone()
            .qualifier(qualifier)
            .function_scaling_config(limits(count))
            .send()
    };
    refused(put("1", 5).await, 400, "InvalidParameterValueException")?;
    aws.switch(&function.name, |it| it.managed_instances = true);
    refused(put("live", 5).await, 400, "ValidationException")?;
    put("1", 0).await?;
    same(
        function.configuration("1").await?.state,
        Some(State::Deactivated),
    )?;
    aws.switch(&function.name, |it| it.scaling_takes = AN_HOUR);
    put("1", 5).await?;
    let found = function
        .lambda
        .get_function_scaling_config()
        .function_name(&function.name)
        .qualifier("1")
        .send()
        .await?;
    same(
        [
            found.applied_function_scaling_config,
            found.requested_function_scaling_config,
        ],
        [Some(limits(0)), Some(limits(5))],
    )
}

async fn a_hidden_environment_is_an_error_in_the_configuration(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    aws.switch(&function.name, |it| {
        (it.environment_hidden, it.config_sha256) = (true, true)
    });
    let found = function.configuration("1").await?;
    same(
        found
            .environment()
            .map(|it| (it.error().is_some(), it.variables().is_some())),
        Some((true, false)),
    )?;
    same(found.config_sha256.map(|hash| hash.len()), Some(44))
}

async fn a_running_execution_is_listed_under_its_version_only(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    aws.switch(&function.name, |it| {
        (it.durable_timeout, it.running_executions) = (Some(AN_HOUR), ["1".into()].into())
    });
    for (version, status, count) in [("1", "RUNNING", 1), ("2", "RUNNING", 0), ("1", "FAILED", 0)] {
        let list = function
            .lambda
            .list_durable_executions_by_function()
            .function_name(&function.name);
        let found = list
            .qualifier(version)
            .statuses(ExecutionStatus::from(status))
            .send()
            .await?;
        same(found.durable_executions().len(), count)?;
    }
    Ok(())
}

async fn each_start_error_fails_one_invocation(
    aws: &StandIn,
    function: &Function<'_>,
) -> Result<()> {
    aws.switch(&function.name, |it| {
        it.start_errors = ["SnapStartTimeoutException", "EFSMountFailureException"].into()
    });
    refused(
        function.invoke().send().await,
        408,
        "SnapStartTimeoutException",
    )?;
    refused(
        function.invoke().send().await,
        403,
        "EFSMountFailureException",
    )?;
    same(function.invoke().send().await?.status_code, 200)
}
