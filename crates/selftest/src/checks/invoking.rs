//! Custom::LambdaInvoke, and what it shows of the properties that CloudFormation gives a custom resource.

use super::CREATE;
use super::questions::reported;
use crate::outcome::{Stop, Verdict, ensure};
use crate::scratch::Scratch;
use crate::template::Template;

const CHANGE_SET: &str = "change-set";
const ADVICE: &str =
    "So with the macro, such a change releases nothing: change Triggers in the same deployment";

pub(super) async fn invocation(stack: &Scratch<'_>) -> Verdict {
    stack.set_up(Template::Invoke, CREATE).await?;
    let sent = &stack.names.function;
    let echo = stack.output("Echo").await?;
    ensure!(
        echo == *sent,
        "the function was to return \"{sent}\" from its payload, but the stack got \"{echo}\""
    );
    Ok("the function got its payload, and its result reached the stack's outputs".to_owned())
}

/// The macro copies a function's `Fn::GetAtt` expressions into `Triggers`, and relies on this.
pub(super) async fn change_set(stack: &Scratch<'_>) -> Verdict {
    let update = stack.update_by_change_set(Template::Invoke, CHANGE_SET, async || Ok(()));
    update.await?.expect_success()?;
    if stack.output("Step").await? != CHANGE_SET {
        let seen = "a change set gave an Fn::GetAtt in Triggers a new value, but the function was not invoked again";
        return Err(Stop::Reported(format!("{seen}. {ADVICE}")));
    }
    Ok(
        "a change set updates a resource when only an Fn::GetAtt in its Triggers has a new value"
            .to_owned(),
    )
}

/// The macro copies plain SSM references too.
pub(super) async fn ssm_reference(stack: &Scratch<'_>) -> Verdict {
    // The step stays, so that the parameter has one value throughout.
    let ending = match stack.update(Template::Reference, CHANGE_SET).await {
        Ok(update) => update.ending,
        Err(stop) => return reported(Err(stop)),
    };
    // The same invocation has just worked without the reference.
    if ending.expect_success().is_err() {
        return Err(Stop::Reported(format!(
            "with an SSM reference in a custom resource, {ending}"
        )));
    }
    let got = stack.output("Resolved").await?;
    if got != CHANGE_SET {
        return Err(Stop::Reported(format!(
            "a custom resource got \"{got}\" for an SSM reference. {ADVICE}"
        )));
    }
    Ok("CloudFormation resolves an SSM reference before a custom resource gets it".to_owned())
}
