//! Invokes a function at most once for each target. A failure in one does not stop the others.

use journal::{Plan, Run, Stored, Target};
use model::{Invocation, Parameter, Place, RunIn};
use operations::with_fields;
use serde_json::{Map, Value};

use crate::once::{outcome_unknown, perform};
use crate::work::{Step, Work};

/// Reaches the target and resolves its parameters, so that neither can fail once some target has run.
pub(crate) async fn prepare(work: &Work<'_>, invocation: &Invocation, target: &mut Target) -> Step {
    work.aws.function(&invocation.function, place(work, invocation, target)).await?;
    let mut parameters = invocation.parameters.clone();
    parameters.extend(target.parameters.clone());
    for parameter in parameters.values_mut() {
        if let Parameter::Ssm { name, account, region } = parameter {
            let place = Place {
                account: account.take().unwrap_or_else(|| target.place.account.clone()),
                region: region.take().unwrap_or_else(|| target.place.region.clone()),
            };
            *parameter = Parameter::Literal(work.aws.parameter(&place, name).await?.into());
        }
    }
    target.parameters = parameters;
    payload(invocation, target).map(drop)
}

pub(crate) async fn invoke(work: &Work<'_>, target: &mut Stored<Target>) -> Step {
    let Plan::Invoke(invocation) = work.plan else { return Ok(()) };
    let run = match target.runs.first() {
        Some(Run::Succeeded | Run::Failed(_)) => return Ok(()),
        Some(Run::Started) => Run::Failed(outcome_unknown(&invocation.function.name)),
        None => {
            let payload = payload(invocation, target)?;
            target.runs = vec![Run::Started];
            work.save(target).await?;
            let outcome =
                perform(work.aws, invocation, place(work, invocation, target), &payload, work.invoke_limit()).await;
            outcome.map_or_else(Run::Failed, |_| Run::Succeeded)
        }
    };
    target.runs = vec![run];
    Ok(())
}

fn place<'a>(work: &Work<'a>, invocation: &Invocation, target: &'a Target) -> &'a Place {
    match invocation.run_in {
        RunIn::Target => &target.place,
        RunIn::Hub => &work.aws.backend().home,
    }
}

fn payload(invocation: &Invocation, target: &Target) -> Step<String> {
    let literal = |(name, parameter): (&String, &Parameter)| match parameter {
        Parameter::Literal(value) => Some((name.clone(), value.clone())),
        Parameter::Ssm { .. } => None,
    };
    let fields = [
        ("account_id", Value::from(target.place.account.as_str())),
        ("region", Value::from(target.place.region.as_str())),
        ("parameters", target.parameters.iter().filter_map(literal).collect::<Map<_, _>>().into()),
    ];
    Ok(with_fields(invocation.payload.as_deref().unwrap_or("{}"), fields)?)
}
