//! Invokes a function at most once for each target. A failure in one does not stop the others.

use journal::Stored;
use model::{Attempt, Counts, Invocation, Kind, Parameter, Place, Plan, RunIn, Target};
use operations::with_fields;
use serde_json::{Map, Value};
use text::cut_words;

use crate::context::{Context, Halt};
use crate::invocation::{in_target, perform};

/// Reaches the target and resolves its parameters, so that neither can fail once some target has run.
pub(crate) async fn prepare(
    context: &Context<'_>,
    invocation: &Invocation,
    target: &mut Target,
) -> Result<(), Halt> {
    context
        .aws
        .function(&invocation.function, place(context, invocation, target))
        .await?;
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
                account: account
                    .take()
                    .unwrap_or_else(|| target.place.account.clone()),
                region: region.take().unwrap_or_else(|| target.place.region.clone()),
            };
            *parameter = Parameter::Literal(context.aws.parameter(&place, name).await?.into());
        }
    }
    target.parameters = parameters;
    payload(invocation, target).map(drop)
}

pub(crate) async fn invoke(context: &Context<'_>, target: &mut Stored<Target>) -> Result<(), Halt> {
    let Plan::Invoke(invocation) = context.plan else {
        return Ok(());
    };
    let (payload, place) = (
        payload(invocation, target)?,
        place(context, invocation, target).clone(),
    );
    let invoke = async |time_limit| {
        perform(context.aws, invocation, &place, &payload, time_limit)
            .await
            .map(drop)
    };
    let outcome = in_target(context, target, 0, &invocation.function.name, invoke).await?;
    target.attempts = vec![outcome.map_or_else(Attempt::Failed, Attempt::Succeeded)];
    Ok(())
}

pub(crate) fn count(context: &Context<'_>, counts: &mut Counts, target: &Target) {
    let place = &target.place;
    match target
        .attempts
        .first()
        .filter(|_| context.release.kind == Kind::Invoke)
    {
        Some(Attempt::Succeeded(())) => counts.invoked += 1,
        Some(Attempt::Failed(failure)) => {
            let output = failure.output.as_ref().map_or("", |output| output.expose());
            counts.problems.push(format!(
                "{place}: {}",
                cut_words(format!("{failure}. {output}").trim_end(), 300)
            ))
        }
        Some(Attempt::Started) => counts.problems.push(format!("{place}: outcome unknown")),
        None => {}
    }
}

fn place<'a>(context: &Context<'a>, invocation: &Invocation, target: &'a Target) -> &'a Place {
    match invocation.run_in {
        RunIn::Target => &target.place,
        RunIn::Hub => &context.aws.backend().home,
    }
}

fn payload(invocation: &Invocation, target: &Target) -> Result<String, Halt> {
    let literal = |(name, parameter): (&String, &Parameter)| match parameter {
        Parameter::Literal(value) => Some((name.clone(), value.clone())),
        Parameter::Ssm { .. } => None,
    };
    let fields = [
        ("account_id", Value::from(target.place.account.as_str())),
        ("region", Value::from(target.place.region.as_str())),
        (
            "parameters",
            target
                .parameters
                .iter()
                .filter_map(literal)
                .collect::<Map<_, _>>()
                .into(),
        ),
    ];
    Ok(with_fields(
        invocation.payload.as_deref().unwrap_or("{}"),
        fields,
    )?)
}
