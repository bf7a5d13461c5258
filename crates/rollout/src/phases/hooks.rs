//! `BeforeTraffic` and `AfterTraffic`: in order, each at most once in each target.

use journal::Stored;
use model::{AliasChange, Callee, Failure, FailureCode, Hook, InvocationType, Target, Traffic};
use operations::{Aws, Call, Function};
use serde_json::{Map, Value, json};

use crate::context::{Context, Halt};
use crate::invocation;

/// Fails if a hook names a function that is not there.
pub(crate) async fn check(aws: &Aws, traffic: &Traffic, target: &Target) -> Result<(), Failure> {
    for hook in traffic.before_traffic.iter().chain(&traffic.after_traffic) {
        let (function, qualifier) = callee(aws, hook, target).await?;
        if matches!(hook.callee, Callee::Other { .. }) {
            function.describe(qualifier.as_deref()).await?;
        }
    }
    Ok(())
}

pub(crate) async fn before_traffic(
    context: &Context<'_>,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    run(
        context,
        target,
        "BeforeTraffic",
        &context.traffic().before_traffic,
        0,
    )
    .await
}

pub(crate) async fn after_traffic(
    context: &Context<'_>,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    let Traffic {
        before_traffic,
        after_traffic,
        ..
    } = context.traffic();
    run(
        context,
        target,
        "AfterTraffic",
        after_traffic,
        before_traffic.len(),
    )
    .await
}

/// `first` is the place of the first of `hooks` among the target's attempts.
async fn run(
    context: &Context<'_>,
    target: &mut Stored<Target>,
    name: &str,
    hooks: &[Hook],
    first: usize,
) -> Result<(), Halt> {
    if !target.changes.iter().any(AliasChange::moves_traffic) {
        return Ok(());
    }
    for (index, hook) in (first..).zip(hooks) {
        let (function, qualifier) = callee(context.aws, hook, target).await?;
        let payload = &match (&hook.payload, &hook.callee) {
            (Some(payload), _) => payload.clone(),
            (None, Callee::Released(_)) => "{}".to_owned(),
            (None, Callee::Other { .. }) => describe_release(context, name, target).to_string(),
        };
        let invoke = async |time_limit| {
            let invocation_type = InvocationType::RequestResponse;
            let call = Call {
                qualifier: qualifier.as_deref(),
                tenant_id: hook.tenant_id.as_deref(),
                payload,
                invocation_type,
                no_echo: false,
                time_limit,
            };
            Ok(function.invoke(call).await?.check(&hook.expect)?)
        };
        let outcome =
            invocation::in_target(context, target, index, &function.to_string(), invoke).await?;
        outcome.map_err(|failure| failure.about(name).with_code(FailureCode::Hook))?;
    }
    Ok(())
}

async fn callee(
    aws: &Aws,
    hook: &Hook,
    target: &Target,
) -> Result<(Function, Option<String>), Failure> {
    match &hook.callee {
        Callee::Other {
            function,
            qualifier,
        } => Ok((
            aws.function(function, &target.place).await?,
            qualifier.clone(),
        )),
        Callee::Released(key) => match target.changes.iter().find(|change| change.key == *key) {
            Some(change) => Ok((
                aws.function_of(&change.alias).await?,
                change.version().map(str::to_owned),
            )),
            None => {
                let message =
                    format!("a hook names the Function {key}, which is no key of this release");
                Err(Failure::new(FailureCode::Invalid, message)
                    .advise("For any other function, use FunctionName"))
            }
        },
    }
}

fn describe_release(context: &Context<'_>, hook: &str, target: &Target) -> Value {
    let describe = |change: &AliasChange| {
        let function = json!({
            "function_name": change.alias.function,
            "alias": change.alias.name,
            "version": change.version(),
            "version_arn": change.version().map(|version| context.aws.backend().version_arn(&change.alias, version)),
            "previous_version": change.before().map(|before| &before.version),
        });
        (change.key.clone(), function)
    };
    json!({
        "release_id": context.release.id,
        "hook": hook,
        "account_id": target.place.account,
        "region": target.place.region,
        "functions": target.changes.iter().map(describe).collect::<Map<_, _>>(),
    })
}
