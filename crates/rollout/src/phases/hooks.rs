//! `BeforeTraffic` and `AfterTraffic`: in order, each at most once in each target.

use journal::Stored;
use model::{
    AliasChange, Callee, Failure, FailureCode, FunctionRef, Hook, Invocation, Place, Target,
    Traffic,
};
use operations::Aws;
use serde_json::{Map, Value, json};

use crate::context::{Context, Halt};
use crate::invocation::{Turn, in_target, outcome};

/// The function that a hook calls in one target.
struct Addressee {
    function: FunctionRef,
    /// Where it is, if it has a plain name.
    place: Place,
    qualifier: Option<String>,
}

/// Fails if a hook names a function that is not there.
pub(crate) async fn check(aws: &Aws, traffic: &Traffic, target: &Target) -> Result<(), Failure> {
    for hook in traffic.before_traffic.iter().chain(&traffic.after_traffic) {
        let addressee = addressee(hook, target)?;
        let function = aws.function(&addressee.function, &addressee.place).await?;
        if matches!(hook.callee, Callee::Other { .. }) {
            function.describe(addressee.qualifier.as_deref()).await?;
        }
    }
    Ok(())
}

pub(crate) async fn before_traffic(
    context: &Context<'_>,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    let hooks = &context.traffic().before_traffic;
    run(context, target, "BeforeTraffic", hooks, 0).await
}

pub(crate) async fn after_traffic(
    context: &Context<'_>,
    target: &mut Stored<Target>,
) -> Result<(), Halt> {
    let hooks = &context.traffic().after_traffic;
    let first = context.traffic().before_traffic.len();
    run(context, target, "AfterTraffic", hooks, first).await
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
        let Addressee {
            function,
            place,
            qualifier,
        } = addressee(hook, target)?;
        let label = context
            .aws
            .backend()
            .label(&function.place(&place), &function.name);
        let payload = match (&hook.payload, &hook.callee) {
            (None, Callee::Other { .. }) => {
                Some(describe_release(context, name, target).to_string())
            }
            (payload, _) => payload.clone(),
        };
        let invocation = Invocation {
            qualifier,
            tenant_id: hook.tenant_id.clone(),
            payload,
            expect: hook.expect.clone(),
            ..Invocation::of(function)
        };
        let turn = Turn::of_hooks(&context.release.id, target);
        let attempt = in_target(context, target, index, &invocation, &place, turn).await?;
        outcome(attempt, &label)
            .map_err(|failure| failure.about(name).with_code(FailureCode::Hook))?;
    }
    Ok(())
}

fn addressee(hook: &Hook, target: &Target) -> Result<Addressee, Failure> {
    let key = match &hook.callee {
        Callee::Released(key) => key,
        Callee::Other {
            function,
            qualifier,
        } => {
            return Ok(Addressee {
                function: function.clone(),
                place: target.place.clone(),
                qualifier: qualifier.clone(),
            });
        }
    };
    let Some(change) = target.changes.iter().find(|change| change.key == *key) else {
        let message = format!("a hook names the Function {key}, which is no key of this release");
        let failure = Failure::new(FailureCode::Invalid, message);
        return Err(failure.advise("For any other function, use FunctionName"));
    };
    Ok(Addressee {
        function: FunctionRef::named(&change.alias.function),
        place: change.alias.place.clone(),
        qualifier: change.version().map(str::to_owned),
    })
}

fn describe_release(context: &Context<'_>, hook: &str, target: &Target) -> Value {
    let backend = context.aws.backend();
    let mut functions = Map::new();
    for change in &target.changes {
        let version = change.version();
        let version_arn = version.map(|version| backend.version_arn(&change.alias, version));
        let function = json!({
            "function_name": change.alias.function,
            "alias": change.alias.name,
            "version": version,
            "version_arn": version_arn,
            "previous_version": change.before().map(|before| &before.version),
        });
        functions.insert(change.key.clone(), function);
    }
    json!({
        "release_id": context.release.id,
        "hook": hook,
        "account_id": target.place.account,
        "region": target.place.region,
        "functions": functions,
    })
}
