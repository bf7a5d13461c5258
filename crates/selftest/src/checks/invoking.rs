//! Custom::LambdaInvoke, and what it shows of the properties that CloudFormation gives a custom resource.

use super::CREATE;
use crate::outcome::{Verdict, ensure};
use crate::scratch::Scratch;
use crate::template::Template;

const CHANGE_SET: &str = "change-set";

pub(super) async fn invocation(stack: &Scratch<'_>) -> Verdict {
    stack
        .create(Template::Invoke, CREATE)
        .await?
        .expect_success()?;
    let (sent, echo) = (&stack.names.function, stack.output("Echo").await?);
    ensure!(
        echo == *sent,
        "the function was to return \"{sent}\" from its payload, but the stack got \"{echo}\""
    );
    Ok("the function got its payload, and its result reached the stack's outputs".to_owned())
}

/// The macro copies a function's `Fn::GetAtt` expressions into `Triggers`, and relies on this.
pub(super) async fn change_set(stack: &Scratch<'_>) -> Verdict {
    stack
        .update_by_change_set(Template::Invoke, CHANGE_SET)
        .await?
        .expect_success()?;
    ensure!(
        stack.output("Step").await? == CHANGE_SET,
        "a change set gave an Fn::GetAtt in Triggers a new value, but the function was not invoked again"
    );
    Ok(
        "a change set updates a resource when only an Fn::GetAtt in its Triggers has a new value"
            .to_owned(),
    )
}

/// The macro copies plain SSM references too.
pub(super) async fn ssm_reference(stack: &Scratch<'_>) -> Verdict {
    // The step stays, so that the parameter has one value throughout.
    stack
        .update(Template::Reference, CHANGE_SET)
        .await?
        .ending
        .expect_success()?;
    let got = stack.output("Resolved").await?;
    ensure!(
        got == CHANGE_SET,
        "a custom resource got \"{got}\" for an SSM reference. So with the macro, a new value of a parameter \
         releases nothing: change Triggers in the same deployment"
    );
    Ok("CloudFormation resolves an SSM reference before a custom resource gets it".to_owned())
}
