use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use clap::Args;
use jiff::{Span, SpanRelativeTo};
use model::Freeze;

use serde_json::json;

use crate::backend::{actor, connect};
use crate::options::{Access, examples, parse_reason};
use crate::output::Report;
use crate::view;

const LONGEST: Duration = Duration::from_hours(366 * 24);

/// Refuse every release that would move these aliases. A rollback to earlier code still works
#[derive(Args)]
#[command(after_help = examples!("freeze orders billing:live --reason 'Black Friday' --for 4d", "freeze --stack shop --reason 'An incident'"))]
pub struct Options {
    /// Without :ALIAS, every alias that the function has now
    #[arg(value_name = "FUNCTION[:ALIAS]", required_unless_present = "stack")]
    functions: Vec<String>,
    /// Every alias of this stack's functions
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
    /// Why, for whoever is refused
    #[arg(long, value_name = "TEXT", value_parser = parse_reason)]
    reason: String,
    /// How long, such as 12h or 2d. The default is until unfreeze
    #[arg(long = "for", value_name = "TIME", value_parser = parse_time)]
    time: Option<Duration>,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let mut wanted = BTreeSet::new();
    for named in &options.functions {
        let functions = operator.functions_named(named).await?;
        wanted.extend(operator.aliases_to_freeze(&functions, named).await?);
    }
    if let Some(stack) = &options.stack {
        let functions = operator.functions_of_stack(stack).await?;
        wanted.extend(
            operator
                .aliases_to_freeze(&functions, &format!("stack {stack}"))
                .await?,
        );
    }
    let freeze = Freeze {
        actor: actor(operator, Some(&options.reason)).await,
        until: options.time.map(|time| operator.now() + time),
    };
    let mut lines = Vec::new();
    let mut aliases = Vec::new();
    for frozen in operator.freeze(wanted, &freeze).await? {
        lines.push(format!(
            "{} is {}.",
            operator.alias_label(&frozen.alias),
            frozen.freeze
        ));
        if frozen.freeze != freeze {
            lines.push("  That earlier freeze lasts longer than yours, so it stands.".to_owned());
        }
        if let Some(running) = &frozen.running {
            let id = &running.id;
            let abort = operator.command(&format!("abort {id}"));
            lines.push(format!(
                "Warning: release {id} began before that, and may go on. To stop it: {abort}"
            ));
        }
        let mut alias = view::alias_json(&frozen.alias);
        alias["Frozen"] = view::freeze_json(Some(&frozen.freeze));
        aliases.push(alias);
    }
    Ok(Report::new(lines.join("\n"), json!({"Aliases": aliases})))
}

fn parse_time(text: &str) -> Result<Duration, String> {
    if let Ok(span) = text.trim().to_ascii_lowercase().parse::<Span>()
        && let Ok(signed) = span.to_duration(SpanRelativeTo::days_are_24_hours())
        && let Ok(time) = Duration::try_from(signed)
        && !time.is_zero()
        && time <= LONGEST
    {
        return Ok(time);
    }
    Err("expected a time of up to a year, such as 90m, 12h or 2d".to_owned())
}
