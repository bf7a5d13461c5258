use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::backend::{actor, connect};
use crate::options::{Access, Why, examples};
use crate::output::Report;
use crate::view;

/// Let code that was rolled back be released again
#[derive(Args)]
#[command(after_help = examples!("unhold orders:live --reason 'The fault was in the database'"))]
pub struct Options {
    /// Without :ALIAS, every alias of the function
    #[arg(value_name = "FUNCTION[:ALIAS]", required = true)]
    functions: Vec<String>,
    #[command(flatten)]
    why: Why,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let actor = actor(operator, options.why.reason.as_deref()).await;
    let mut subjects = Vec::new();
    for named in &options.functions {
        subjects.push((named, operator.functions_named(named).await?));
    }
    let mut lines = Vec::new();
    let mut aliases = Vec::new();
    for (named, functions) in subjects {
        let lifted = operator.unhold(&functions, &actor).await?;
        if lifted.is_empty() {
            lines.push(format!("{named} had no hold."));
        }
        for unheld in lifted {
            let alias = operator.alias_label(&unheld.alias);
            for hold in &unheld.holds {
                lines.push(format!(
                    "{alias}: the code of version {} may be released again.",
                    hold.version
                ));
            }
            let mut json = view::alias_json(&unheld.alias);
            json["Lifted"] = view::holds_json(&unheld.holds);
            aliases.push(json);
        }
    }
    Ok(Report::new(lines.join("\n"), json!({"Aliases": aliases})))
}
