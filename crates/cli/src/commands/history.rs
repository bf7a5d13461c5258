use anyhow::Result;
use clap::Args;
use rollout::operator::Move;
use serde_json::Value;

use crate::backend::connect;
use crate::options::{Access, examples};
use crate::output::{Report, table};
use crate::view;

/// List a function's releases, newest first
#[derive(Args)]
#[command(after_help = examples!("history orders:live"))]
pub struct Options {
    /// A name or ARN; with :ALIAS after it, only that alias
    function: String,
    /// How many to list
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let functions = operator.functions_named(&options.function).await?;
    let moves = operator.history(&functions, options.limit as usize).await?;
    let text = if moves.is_empty() {
        format!(
            "No finished release of the backend in {} has moved an alias of {}.",
            operator.aws().backend().home,
            options.function
        )
    } else {
        let header = [
            "STARTED", "RELEASE", "ALIAS", "FROM", "TO", "STATUS", "BY", "CAUSE",
        ];
        table(header, moves.iter().map(row))
    };
    Ok(Report::new(text, moves.iter().map(to_json).collect()))
}

fn row(past: &Move) -> [String; 8] {
    let Move {
        alias,
        entry,
        release,
    } = past;
    [
        view::time(release.started),
        release.id.clone(),
        alias.name.clone(),
        view::routing(entry.from.as_ref()),
        view::routing(entry.to.as_ref()),
        view::status_in_words(release).to_owned(),
        view::person(release),
        view::cause(release),
    ]
}

fn to_json(past: &Move) -> Value {
    let mut json = view::release_json(&past.release);
    json["Alias"] = past.alias.name.as_str().into();
    json["From"] = view::routing_json(past.entry.from.as_ref());
    json["To"] = view::routing_json(past.entry.to.as_ref());
    json
}
