//! `BeforeTraffic` and `AfterTraffic`: in order, each at most once in each target.

use journal::{Move, Phase, Run, Stored, Target};
use manifest::{Callee, Hook, InvocationType, Traffic};
use operations::{Aws, Call, Function};
use serde_json::{Map, Value, json};

use crate::once::outcome_unknown;
use crate::work::{Halt, Step, Work};

/// Fails if a hook names a function that is not there.
pub(crate) async fn check(aws: &Aws, traffic: &Traffic, target: &Target) -> Step {
    for hook in traffic.before_traffic.iter().chain(&traffic.after_traffic) {
        let (function, qualifier) = callee(aws, hook, target).await?;
        if matches!(hook.callee, Callee::Other { .. }) {
            function.describe(qualifier.as_deref()).await?;
        }
    }
    Ok(())
}

pub(crate) async fn run(work: &Work<'_>, target: &mut Stored<Target>) -> Step {
    if !target.moves.iter().any(Move::moves_traffic) {
        return Ok(());
    }
    let Traffic { before_traffic, after_traffic, .. } = work.traffic;
    let (name, hooks, first) = match work.release.phase {
        Phase::BeforeTraffic { .. } => ("BeforeTraffic", before_traffic, 0),
        _ => ("AfterTraffic", after_traffic, before_traffic.len()),
    };
    for (index, hook) in (first..).zip(hooks) {
        let (function, qualifier) = callee(work.aws, hook, target).await?;
        if target.runs.len() == index {
            work.check_time()?;
            target.runs.push(Run::Started);
            work.save(target).await?;
            let payload = match (&hook.payload, &hook.callee) {
                (Some(payload), _) => payload.clone(),
                (None, Callee::Released(_)) => "{}".to_owned(),
                (None, Callee::Other { .. }) => describe_release(work, name, target).to_string(),
            };
            let outcome = invoke(work, hook, &function, qualifier.as_deref(), &payload).await;
            target.runs[index] = outcome.map_or_else(|error| Run::Failed(error.to_string()), |()| Run::Succeeded);
            work.save(target).await?;
        }
        match &target.runs[index] {
            Run::Succeeded => {}
            Run::Failed(reason) => return Err(Halt::Fail(format!("{name}: {reason}"))),
            Run::Started => return Err(Halt::Fail(format!("{name}: {}", outcome_unknown(&function.to_string())))),
        }
    }
    Ok(())
}

async fn callee(aws: &Aws, hook: &Hook, target: &Target) -> Step<(Function, Option<String>)> {
    match &hook.callee {
        Callee::Other { function, qualifier } => Ok((aws.function(function, &target.place).await?, qualifier.clone())),
        Callee::Released(key) => match target.moves.iter().find(|step| step.key == *key) {
            Some(step) => Ok((aws.function_of(&step.alias).await?, step.version().map(str::to_owned))),
            None => Err(Halt::Fail(format!(
                "a hook names the Function {key}, which is no key of this release. For any other function, use FunctionName"
            ))),
        },
    }
}

async fn invoke(
    work: &Work<'_>,
    hook: &Hook,
    function: &Function,
    qualifier: Option<&str>,
    payload: &str,
) -> operations::Result<()> {
    let invocation_type = InvocationType::RequestResponse;
    let tenant_id = hook.tenant_id.as_deref();
    let call = Call { qualifier, tenant_id, payload, invocation_type, no_echo: false, time_limit: work.invoke_limit() };
    function.invoke(call).await?.check(&hook.expect)
}

fn describe_release(work: &Work<'_>, hook: &str, target: &Target) -> Value {
    let describe = |step: &Move| {
        let function = json!({
            "function_name": step.alias.function,
            "alias": step.alias.name,
            "version": step.version(),
            "version_arn": step.version().map(|version| work.aws.backend().version_arn(&step.alias, version)),
            "previous_version": step.before().map(|before| &before.version),
        });
        (step.key.clone(), function)
    };
    json!({
        "release_id": work.release.id,
        "hook": hook,
        "account_id": target.place.account,
        "region": target.place.region,
        "functions": target.moves.iter().map(describe).collect::<Map<_, _>>(),
    })
}
