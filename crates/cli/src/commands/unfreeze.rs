use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::backend::{actor, connect};
use crate::options::{Access, Why, examples};
use crate::output::Report;
use crate::view;

/// Lift a freeze
#[derive(Args)]
#[command(after_help = examples!("unfreeze orders billing:live"))]
pub struct Options {
    /// Without :ALIAS, every alias of the function
    #[arg(value_name = "FUNCTION[:ALIAS]", required_unless_present = "stack")]
    functions: Vec<String>,
    /// Every alias of this stack's functions
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    #[command(flatten)]
    why: Why,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let actor = actor(operator, options.why.reason.as_deref()).await;
    let mut subjects = Vec::new();
    for named in &options.functions {
        subjects.push((named.clone(), operator.functions_named(named).await?));
    }
    if let Some(stack) = &options.stack {
        subjects.push((
            format!("Stack {stack}"),
            operator.functions_of_stack(stack).await?,
        ));
    }
    let mut lines = Vec::new();
    let mut aliases = Vec::new();
    for (named, functions) in subjects {
        let unfrozen = operator.unfreeze(&functions, &actor).await?;
        if unfrozen.is_empty() {
            lines.push(format!("{named} was not frozen."));
        }
        for alias in unfrozen {
            lines.push(format!(
                "{} is no longer frozen.",
                operator.alias_label(&alias)
            ));
            let mut json = view::alias_json(&alias);
            json["Frozen"] = view::freeze_json(None);
            aliases.push(json);
        }
    }
    Ok(Report::new(lines.join("\n"), json!({"Aliases": aliases})))
}
