//! The macro, as CloudFormation runs it.

use super::CREATE;
use crate::function::ALIAS;
use crate::outcome::{Verdict, ensure};
use crate::scratch::Scratch;
use crate::template::Template;

pub(super) async fn template_macro(stack: &Scratch<'_>) -> Verdict {
    let template = Template::Macro(&stack.account.backend.macro_name);
    let function = stack.function();
    stack.set_up(template, CREATE).await?;
    function.expect_live(CREATE).await?;
    let target = function.target_of(&stack.output("Mapping").await?).await?;
    ensure!(
        target.ends_with(&format!(":{ALIAS}")),
        "the queue should call the alias, but calls {target}"
    );

    stack
        .update(template, "update")
        .await?
        .ending
        .expect_success()?;
    let version = function.expect_live("update").await?;
    Ok(format!(
        "a queue calls the alias, and a new parameter value released version {version} with no Triggers"
    ))
}
