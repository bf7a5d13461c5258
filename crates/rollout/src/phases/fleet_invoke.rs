//! Invokes a function at most once for each target, wave by wave.
//!
//! A failure never stops the rest of its wave. It stops the later waves, unless the call is a `delete` or a `rollback`.

use journal::Stored;
use model::{Attempt, Counts, Invocation, Parameter, Place, Plan, Release, RunIn, Target};
use operations::with_fields;
use platform::Fault;
use serde_json::{Map, Value};
use text::cut_words;

use crate::context::{Context, Halt};
use crate::invocation::{Turn, in_target, outcome};

/// Reaches the target and resolves its parameters, so that neither can fail once some target has run.
pub(crate) async fn prepare(
    context: &Context<'_>,
    invocation: &Invocation,
    target: &mut Target,
) -> Result<(), Halt> {
    let invocation = invocation.in_target(&target.place);
    let failure = match resolve(context, invocation, target).await {
        Err(Halt::Failed(failure)) if invocation.is_way_back() => failure,
        resolved => return resolved,
    };
    let attempt = if invocation.may_be_gone && role_is_gone(context, &target.place).await {
        Attempt::Skipped(failure)
    } else {
        Attempt::NotSent(failure)
    };
    target.attempts = vec![attempt];
    Ok(())
}

async fn role_is_gone(context: &Context<'_>, place: &Place) -> bool {
    let reached = context.aws.reach(place).await;
    reached.is_err_and(|error| error.fault() == Some(Fault::Denied))
}

async fn resolve(
    context: &Context<'_>,
    invocation: &Invocation,
    target: &mut Target,
) -> Result<(), Halt> {
    let place = place(context, invocation, target);
    context.aws.function(&invocation.function, &place).await?;
    let mut parameters = invocation.parameters.clone();
    parameters.extend(target.parameters.clone());
    for parameter in parameters.values_mut() {
        if let Parameter::Ssm {
            name,
            account,
            region,
        } = parameter
        {
            let place = Place {
                account: account.clone().unwrap_or(target.place.account.clone()),
                region: region.clone().unwrap_or(target.place.region.clone()),
            };
            let value = context.aws.parameter(&place, name).await?;
            *parameter = Parameter::Literal(value.into());
        }
    }
    target.parameters = parameters;
    with_details(invocation, target).map(drop)
}

pub(crate) async fn invoke(context: &Context<'_>, target: &mut Stored<Target>) -> Result<(), Halt> {
    let Plan::Invoke(invocation) = context.plan else {
        return Ok(());
    };
    let invocation = with_details(invocation.in_target(&target.place), target)?;
    let place = place(context, &invocation, target);
    let release = context.release;
    let turn = Turn::of_request(&release.id, release.owner.as_ref(), &target.place);
    let attempt = in_target(context, target, 0, &invocation, &place, turn).await?;
    if attempt == Attempt::Started
        && let Err(unknown) = outcome(attempt, &invocation.function.name)
    {
        target.attempts = vec![Attempt::Failed(unknown)];
    }
    Ok(())
}

/// Notes in the head that the target's wave has failed, if that is to stop the later ones.
pub(crate) fn note_failure(context: &Context<'_>, release: &mut Release, target: &Target) {
    if let Plan::Invoke(invocation) = context.plan
        && !invocation.is_way_back()
        && let Some(Attempt::Failed(_) | Attempt::NotSent(_)) = target.attempts.first()
    {
        release.waves[target.wave as usize].failed = true;
    }
}

pub(crate) fn count(context: &Context<'_>, counts: &mut Counts, target: &Target) {
    if !matches!(context.plan, Plan::Invoke(_)) {
        return;
    }
    let place = &target.place;
    match target.attempts.first() {
        Some(Attempt::Succeeded(())) => counts.invoked += 1,
        Some(Attempt::Failed(failure) | Attempt::NotSent(failure)) => {
            let output = failure.output.as_ref().map_or("", |output| output.expose());
            let problem = cut_words(format!("{failure}. {output}").trim_end(), 300);
            counts.problems.push(format!("{place}: {problem}"));
        }
        Some(Attempt::Started) => counts.problems.push(format!("{place}: outcome unknown")),
        Some(Attempt::Skipped(_)) => {
            let warning = format!("{place} was skipped, as its spoke role cannot be assumed");
            counts.warnings.push(warning);
        }
        None if context.release.waves.iter().any(|wave| wave.failed) => {
            let warning = format!("wave {} was not invoked", target.wave + 1);
            counts.warnings.push_new(warning);
        }
        None => {}
    }
}

fn place(context: &Context<'_>, invocation: &Invocation, target: &Target) -> Place {
    match invocation.run_in {
        RunIn::Target => target.place.clone(),
        RunIn::Hub => context.aws.backend().home.clone(),
    }
}

/// The call that this target gets, with its account, Region and parameters in the payload.
fn with_details(invocation: &Invocation, target: &Target) -> Result<Invocation, Halt> {
    let mut call = invocation.clone();
    if invocation.is_single {
        return Ok(call);
    }
    let mut parameters = Map::new();
    for (name, parameter) in &target.parameters {
        if let Parameter::Literal(value) = parameter {
            parameters.insert(name.clone(), value.clone());
        }
    }
    let fields = [
        ("account_id", Value::from(target.place.account.as_str())),
        ("region", Value::from(target.place.region.as_str())),
        ("parameters", Value::from(parameters)),
    ];
    call.payload = Some(with_fields(invocation.payload_or_default(), fields)?);
    Ok(call)
}
