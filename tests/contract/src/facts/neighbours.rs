//! CloudWatch, Step Functions, CloudFormation, Parameter Store and STS.

use anyhow::{Result, ensure};
use aws_sdk_cloudwatch::operation::describe_alarms::builders::DescribeAlarmsFluentBuilder;
use aws_sdk_cloudwatch::types::AlarmType;
use aws_sdk_sfn::operation::start_execution::builders::StartExecutionFluentBuilder;

use crate::Source::{Docs, Unconfirmed};
use crate::expect::{refused, same};
use crate::{Fact, Scene};

const ALARMS: crate::Source = Docs("AmazonCloudWatch/latest/APIReference/API_DescribeAlarms");
const EXECUTIONS: crate::Source = Docs("step-functions/latest/apireference/API_StartExecution");

pub const FACTS: &[Fact] = &[
    fact!(composite_alarms_are_left_out_unless_asked_for, ALARMS),
    fact!(a_missing_alarm_is_left_out_with_no_error, Unconfirmed),
    fact!(log_alarms_may_be_asked_for_in_this_region, Unconfirmed),
    fact!(at_most_100_alarms_can_be_named_at_once, ALARMS),
    fact!(
        starting_a_running_execution_again_gives_the_same_one,
        EXECUTIONS
    ),
    fact!(
        an_executions_name_cannot_be_used_with_another_input,
        EXECUTIONS
    ),
    fact!(
        a_stack_lists_its_resources_with_their_physical_names,
        Docs("AWSCloudFormation/latest/APIReference/API_ListStackResources")
    ),
    fact!(a_missing_stack_is_a_validation_error, Unconfirmed),
    fact!(
        a_missing_parameter_is_an_error_of_its_own,
        Docs("systems-manager/latest/APIReference/API_GetParameter")
    ),
    fact!(assuming_a_missing_role_is_denied, Unconfirmed),
];

/// Asks for the stack's two alarms.
fn both_alarms(scene: &Scene) -> DescribeAlarmsFluentBuilder {
    let (client, stack) = (
        aws_sdk_cloudwatch::Client::new(&scene.setting.config),
        &scene.setting.stack,
    );
    client
        .describe_alarms()
        .alarm_names(stack.metric_alarm())
        .alarm_names(stack.composite_alarm())
}

fn execution(scene: &Scene) -> StartExecutionFluentBuilder {
    let start = aws_sdk_sfn::Client::new(&scene.setting.config).start_execution();
    start
        .state_machine_arn(&scene.setting.stack.state_machine)
        .name(scene.name())
        .input(r#"{"n":1}"#)
}

async fn composite_alarms_are_left_out_unless_asked_for(scene: &Scene<'_>) -> Result<()> {
    let plain = both_alarms(scene).send().await?;
    same(
        (plain.metric_alarms().len(), plain.composite_alarms().len()),
        (1, 0),
    )?;
    let all = both_alarms(scene)
        .alarm_types(AlarmType::MetricAlarm)
        .alarm_types(AlarmType::CompositeAlarm)
        .send()
        .await?;
    same(
        (all.metric_alarms().len(), all.composite_alarms().len()),
        (1, 1),
    )
}

async fn a_missing_alarm_is_left_out_with_no_error(scene: &Scene<'_>) -> Result<()> {
    same(
        both_alarms(scene)
            .alarm_names(scene.name())
            .send()
            .await?
            .metric_alarms()
            .len(),
        1,
    )
}

async fn log_alarms_may_be_asked_for_in_this_region(scene: &Scene<'_>) -> Result<()> {
    let found = both_alarms(scene)
        .alarm_types(AlarmType::MetricAlarm)
        .alarm_types(AlarmType::LogAlarm)
        .send()
        .await?;
    same(
        (found.metric_alarms().len(), found.log_alarms().len()),
        (1, 0),
    )
}

async fn at_most_100_alarms_can_be_named_at_once(scene: &Scene<'_>) -> Result<()> {
    let naming = |count: u32| {
        both_alarms(scene)
            .set_alarm_names(Some((0..count).map(|_| scene.name()).collect()))
            .send()
    };
    naming(100).await?;
    refused(naming(101).await, 400, "ValidationError").map(drop)
}

async fn starting_a_running_execution_again_gives_the_same_one(scene: &Scene<'_>) -> Result<()> {
    let start = execution(scene);
    same(
        start.clone().send().await?.execution_arn,
        start.send().await?.execution_arn,
    )
}

async fn an_executions_name_cannot_be_used_with_another_input(scene: &Scene<'_>) -> Result<()> {
    let start = execution(scene);
    start.clone().send().await?;
    refused(
        start.input(r#"{"n":2}"#).send().await,
        400,
        "ExecutionAlreadyExists",
    )
    .map(drop)
}

async fn a_stack_lists_its_resources_with_their_physical_names(scene: &Scene<'_>) -> Result<()> {
    let (client, stack) = (
        aws_sdk_cloudformation::Client::new(&scene.setting.config),
        &scene.setting.stack.name,
    );
    let listed = client
        .list_stack_resources()
        .stack_name(stack)
        .send()
        .await?;
    let table = listed
        .stack_resource_summaries()
        .iter()
        .find(|it| it.logical_resource_id() == Some("Table"));
    let found = table.map(|table| (table.resource_type(), table.physical_resource_id()));
    same(
        found,
        Some((Some("AWS::DynamoDB::Table"), Some(stack.as_str()))),
    )
}

async fn a_missing_stack_is_a_validation_error(scene: &Scene<'_>) -> Result<()> {
    let list = aws_sdk_cloudformation::Client::new(&scene.setting.config).list_stack_resources();
    let message = refused(
        list.stack_name(scene.name()).send().await,
        400,
        "ValidationError",
    )?;
    ensure!(
        message.contains("does not exist"),
        "the message is: {message}"
    );
    Ok(())
}

async fn a_missing_parameter_is_an_error_of_its_own(scene: &Scene<'_>) -> Result<()> {
    let get = aws_sdk_ssm::Client::new(&scene.setting.config)
        .get_parameter()
        .name(scene.name());
    refused(get.send().await, 400, "ParameterNotFound").map(drop)
}

async fn assuming_a_missing_role_is_denied(scene: &Scene<'_>) -> Result<()> {
    let assume = aws_sdk_sts::Client::new(&scene.setting.config)
        .assume_role()
        .role_session_name("contract");
    refused(
        assume
            .role_arn(format!("{}-missing", scene.setting.stack.role))
            .send()
            .await,
        403,
        "AccessDenied",
    )
    .map(drop)
}
