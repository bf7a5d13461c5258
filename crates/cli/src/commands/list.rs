use anyhow::Result;
use clap::Args;
use model::Kind;
use rollout::operator::{ListFilter, ListedRelease};
use serde_json::Value;

use crate::backend::connect;
use crate::options::{Access, examples};
use crate::output::{Report, note, table};
use crate::view;

/// List releases, newest first
#[derive(Args)]
#[command(after_help = examples!("list", "list --running"))]
pub struct Options {
    /// Only those that are running
    #[arg(long)]
    running: bool,
    /// Only those that are stuck, and have not been mended since
    #[arg(long)]
    stuck: bool,
    /// How many to list
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let operator = &connect(access).await?;
    let limit = options.limit as usize;
    let filter = ListFilter {
        running: options.running,
        stuck: options.stuck,
    };
    let mut listed = operator.list(filter, limit).await?;
    if listed.len() > limit {
        let count = listed.len();
        note(&format!(
            "These are the newest {limit} of {count}. Raise --limit to see more."
        ));
        listed.truncate(limit);
    }
    let text = if listed.is_empty() {
        nothing(filter).to_owned()
    } else {
        let header = [
            "STARTED",
            "RELEASE",
            "KIND",
            "STATUS",
            "FUNCTIONS",
            "BY",
            "CAUSE",
        ];
        table(header, listed.iter().map(row))
    };
    Ok(Report::new(text, listed.iter().map(to_json).collect()))
}

fn nothing(filter: ListFilter) -> &'static str {
    match (filter.running, filter.stuck) {
        (false, false) => "There has been no release yet.",
        (true, false) => "No release is running.",
        (false, true) => "No release is stuck.",
        (true, true) => "No release is running or stuck.",
    }
}

fn row(listed: &ListedRelease) -> [String; 7] {
    let release = &listed.release;
    let kind = match release.kind {
        Kind::Release => "release",
        Kind::Restore => "rollback",
        Kind::Remove => "delete",
        Kind::Invoke => "invocation",
    };
    let status = if listed.mended {
        "Mended"
    } else if listed.lost {
        "Lost"
    } else {
        view::status_in_words(release)
    };
    [
        view::time(release.started),
        release.id.clone(),
        kind.to_owned(),
        status.to_owned(),
        functions(listed),
        view::person(release),
        view::cause(release),
    ]
}

/// Like `orders:live +2`.
fn functions(listed: &ListedRelease) -> String {
    let [first, others @ ..] = &listed.aliases[..] else {
        return "-".to_owned();
    };
    let first = format!("{}:{}", first.function, first.name);
    if others.is_empty() {
        return first;
    }
    format!("{first} +{}", others.len())
}

fn to_json(listed: &ListedRelease) -> Value {
    let mut json = view::release_json(&listed.release);
    json["Mended"] = listed.mended.into();
    json["Lost"] = listed.lost.into();
    json
}
