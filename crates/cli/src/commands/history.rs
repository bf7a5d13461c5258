use anyhow::Result;
use clap::Args;
use rollout::operator::{Move, Operator};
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
        table(header, moves.iter().map(|past| row(past, operator)))
    };
    Ok(Report::new(text, moves.iter().map(to_json).collect()))
}

fn row(past: &Move, operator: &Operator) -> [String; 8] {
    let Move {
        alias,
        entry,
        release,
    } = past;
    [
        view::time(release.started),
        release.id.clone(),
        operator.aws().backend().label(&alias.place, &alias.name),
        view::routing(entry.from.as_ref()),
        view::routing(entry.to.as_ref()),
        view::status_in_words(release).to_owned(),
        view::person(release),
        view::cause(release),
    ]
}

fn to_json(past: &Move) -> Value {
    let mut json = view::release_json(&past.release);
    json["AccountId"] = past.alias.place.account.as_str().into();
    json["Region"] = past.alias.place.region.as_str().into();
    json["Alias"] = past.alias.name.as_str().into();
    json["From"] = view::routing_json(past.entry.from.as_ref());
    json["To"] = view::routing_json(past.entry.to.as_ref());
    json
}
