//! Special kinds of function: with tenant isolation, durable, and on Managed Instances.

use anyhow::{Result, ensure};
use aws_sdk_lambda::types::{
    CapacityProviderConfig, DurableConfig, ExecutionStatus, FunctionScalingConfig,
};
use aws_sdk_lambda::types::{
    LambdaManagedInstancesCapacityProviderConfig, LogType, TenancyConfig, TenantIsolationMode,
};

use crate::Source::{Docs, Unconfirmed};
use crate::expect::{invalid, refused, same};
use crate::{Fact, Function, Scene};

pub const FACTS: &[Fact] = &[
    fact!(
        a_function_with_tenant_isolation_runs_only_for_a_named_tenant,
        Docs("lambda/latest/dg/tenant-isolation-invoke")
    ),
    fact!(an_ordinary_function_refuses_a_tenant, Unconfirmed),
    fact!(
        a_durable_function_must_be_invoked_with_a_qualifier,
        Docs("lambda/latest/dg/durable-invoking")
    ),
    fact!(
        a_durable_function_that_may_outlast_15_minutes_cannot_be_waited_for,
        Unconfirmed
    ),
    fact!(
        a_durable_version_says_so_and_lists_its_running_executions,
        Docs("lambda/latest/api/API_ListDurableExecutionsByFunction")
    ),
    fact!(
        managed_instances_refuse_to_give_the_end_of_the_log,
        Unconfirmed,
        CapacityProvider
    ),
    fact!(
        a_new_version_on_managed_instances_does_not_inherit_the_scaling,
        Docs("lambda/latest/dg/lambda-managed-instances-scaling"),
        CapacityProvider
    ),
];

/// With version 1.
async fn durable<'a>(scene: &'a Scene<'_>, seconds: i32) -> Result<Function<'a>> {
    let config = DurableConfig::builder()
        .execution_timeout(seconds)
        .retention_period_in_days(1)
        .build();
    let function = scene
        .create(scene.name(), |create| create.durable_config(config))
        .await?;
    function.publish().await?;
    Ok(function)
}

/// With version 1.
async fn managed<'a>(scene: &'a Scene<'_>) -> Result<Function<'a>> {
    let provider = LambdaManagedInstancesCapacityProviderConfig::builder();
    let provider = provider
        .set_capacity_provider_arn(scene.setting.capacity_provider.clone())
        .build()?;
    let config = CapacityProviderConfig::builder()
        .lambda_managed_instances_capacity_provider_config(provider)
        .build();
    let function = scene
        .create(scene.name(), |create| {
            create.memory_size(2048).capacity_provider_config(config)
        })
        .await?;
    function.publish().await?;
    Ok(function)
}

async fn a_function_with_tenant_isolation_runs_only_for_a_named_tenant(
    scene: &Scene<'_>,
) -> Result<()> {
    let config = TenancyConfig::builder()
        .tenant_isolation_mode(TenantIsolationMode::PerTenant)
        .build()?;
    let function = scene
        .create(scene.name(), |create| create.tenancy_config(config))
        .await?;
    invalid(function.invoke().send().await)?;
    same(
        function
            .invoke()
            .tenant_id("blue")
            .send()
            .await?
            .status_code,
        200,
    )
}

async fn an_ordinary_function_refuses_a_tenant(scene: &Scene<'_>) -> Result<()> {
    invalid(
        scene
            .function(0)
            .await?
            .invoke()
            .tenant_id("blue")
            .send()
            .await,
    )
}

async fn a_durable_function_must_be_invoked_with_a_qualifier(scene: &Scene<'_>) -> Result<()> {
    invalid(durable(scene, 60).await?.invoke().send().await)
}

async fn a_durable_function_that_may_outlast_15_minutes_cannot_be_waited_for(
    scene: &Scene<'_>,
) -> Result<()> {
    invalid(
        durable(scene, 3600)
            .await?
            .invoke()
            .qualifier("1")
            .send()
            .await,
    )
}

async fn a_durable_version_says_so_and_lists_its_running_executions(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = durable(scene, 60).await?;
    same(
        function
            .configuration("1")
            .await?
            .durable_config
            .and_then(|it| it.execution_timeout),
        Some(60),
    )?;
    let list = scene
        .lambda
        .list_durable_executions_by_function()
        .function_name(&function.name)
        .qualifier("1");
    same(
        list.statuses(ExecutionStatus::Running)
            .send()
            .await?
            .durable_executions()
            .len(),
        0,
    )
}

async fn managed_instances_refuse_to_give_the_end_of_the_log(scene: &Scene<'_>) -> Result<()> {
    let function = managed(scene).await?;
    let with_tail = function
        .invoke()
        .qualifier("1")
        .log_type(LogType::Tail)
        .send()
        .await;
    let message = refused(with_tail, 400, "InvalidParameterValueException")?;
    ensure!(
        message.contains("Tail logs"),
        "the product would not recognise this message: {message}"
    );
    same(
        function.invoke().qualifier("1").send().await?.status_code,
        200,
    )
}

async fn a_new_version_on_managed_instances_does_not_inherit_the_scaling(
    scene: &Scene<'_>,
) -> Result<()> {
    let function = managed(scene).await?;
    let least = async |version: &str| -> Result<Option<i32>> {
        let get = scene
            .lambda
            .get_function_scaling_config()
            .function_name(&function.name)
            .qualifier(version);
        Ok(get
            .send()
            .await?
            .applied_function_scaling_config
            .and_then(|it| it.min_execution_environments))
    };
    let limits = FunctionScalingConfig::builder()
        .min_execution_environments(4)
        .max_execution_environments(4)
        .build();
    let put = scene
        .lambda
        .put_function_scaling_config()
        .function_name(&function.name)
        .qualifier("1");
    put.function_scaling_config(limits).send().await?;
    scene
        .until("the scaling to be applied", async || {
            Ok(least("1").await? == Some(4))
        })
        .await?;
    function.change_code().await?;
    same(least(&function.publish().await?).await?, Some(3))
}
