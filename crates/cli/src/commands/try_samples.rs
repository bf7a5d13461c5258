use std::path::PathBuf;
use std::time::Duration;

use answers::{Comparison, Difference, Outcome};
use anyhow::{Context, Error, Result, bail};
use clap::Args;
use model::{FunctionRef, Sample, Samples, VersionPair};
use operations::{Function, SampleCalls};
use serde_json::{Value, json};
use text::{counted, cut, cut_start, one_line};

use crate::backend::without_backend;
use crate::options::{Access, examples};
use crate::output::{Exit, Report, note, table};
use crate::samples;

const DEFAULT_ALIAS: &str = "live";
const LATEST: &str = "$LATEST";
/// Three calls of Lambda's longest timeout, with time to start.
const TIME_FOR_A_SAMPLE: Duration = Duration::from_mins(48);
const POLL: Duration = Duration::from_secs(1);
/// How many of a sample's differences the text shows, and how much of each value.
const ROWS: usize = 30;
const VALUE_BYTES: usize = 60;
/// How much of a long value is shown before its first difference.
const LEAD_BYTES: usize = 20;

/// Send events to the live version and to $LATEST, and compare the answers. It needs no backend
#[derive(Args)]
#[command(after_help = examples!("try orders samples/", "try orders:prod get-order.json --against 12 --same-answers"))]
pub struct Options {
    /// The function, and the alias or version that gives the old answers. The default alias is live
    #[arg(value_name = "FUNCTION[:ALIAS]", value_parser = manifest::parse_function)]
    function: (FunctionRef, Option<String>),
    /// Files or folders of JSON events. Each event runs the function three times, under its own role
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,
    /// The version or alias that gives the new answers
    #[arg(long, value_name = "QUALIFIER", default_value = LATEST)]
    against: String,
    /// Send any event, and not only HTTP requests for GET, HEAD and OPTIONS
    #[arg(long)]
    side_effects: bool,
    /// Exit 3 at any difference, and not only at a failure
    #[arg(long)]
    same_answers: bool,
}

struct Compared<'a> {
    sample: &'a Sample,
    comparison: Comparison,
}

pub async fn run(options: &Options, access: &Access) -> Result<Report> {
    let samples = options.samples()?;
    let (named, alias) = &options.function;
    let aws = without_backend(access).await?;
    let home = &aws.backend().home;
    if named.place(home).account != home.account {
        bail!(
            "{named} is not in your account {}. Choose its own with --profile",
            home.account
        );
    }
    let function = aws.function(named, home).await?;
    let old = version_of(&function, alias.as_deref().unwrap_or(DEFAULT_ALIAS)).await?;
    let new = version_of(&function, &options.against).await?;
    let versions = VersionPair {
        old: &old,
        new: &new,
    };

    let events = counted(samples.events.len(), "event", "events");
    note(&format!(
        "Sending {events} to {function}: to version {old}, to {new}, and to {old} again."
    ));
    let mut all = Vec::new();
    for sample in &samples.events {
        let calls = SampleCalls {
            versions,
            event: &sample.event,
            no_echo: false,
            time_limit: TIME_FOR_A_SAMPLE,
        };
        let answers = function.sample(calls).await;
        let answers = answers.with_context(|| format!("sample {}", sample.name))?;
        let comparison = answers::compare(&sample.event, &answers, &samples.ignore);
        all.push(Compared { sample, comparison });
    }
    Ok(report(&all, versions, samples.same_answers))
}

impl Options {
    fn samples(&self) -> Result<Samples> {
        let mut samples = Samples {
            same_answers: self.same_answers,
            side_effects: self.side_effects,
            ..Samples::default()
        };
        for path in &self.paths {
            samples.events.extend(samples::read(path)?);
        }
        manifest::check_samples(&samples, "--side-effects").map_err(Error::msg)?;
        Ok(samples)
    }
}

/// An alias may split its calls between two versions, so samples go to a version itself.
async fn version_of(function: &Function, qualifier: &str) -> Result<String> {
    let is_version = qualifier.starts_with('$') || qualifier.parse::<u64>().is_ok();
    let mut version = qualifier.to_owned();
    if !is_version {
        let Some(alias) = function.alias(qualifier).await? else {
            bail!(
                "{function}: it, or its alias {qualifier}, does not exist. Check both names and --region"
            );
        };
        version = alias.routing.busiest().to_owned();
    }
    // While an update is under way, and after it has failed, Lambda runs the code from before.
    let mut described = function.describe(Some(&version)).await?;
    if described.is_changing() {
        note(&format!("Waiting for the update of {function}."));
    }
    while described.is_changing() {
        tokio::time::sleep(POLL).await;
        described = function.describe(Some(&version)).await?;
    }
    if let Some(reason) = described.update_failure() {
        bail!("{function}: its last update failed, so it would run the code from before: {reason}");
    }
    Ok(version)
}

fn report(all: &[Compared], versions: VersionPair, same_answers: bool) -> Report {
    let count = |outcome| {
        let outcomes = all.iter().map(|compared| compared.comparison.outcome());
        outcomes.filter(|found| *found == outcome).count()
    };
    let stops = all
        .iter()
        .any(|compared| compared.comparison.stops_a_release(same_answers));
    let mut parts: Vec<_> = all
        .iter()
        .map(|compared| compared.in_words(versions))
        .collect();
    parts.push(format!(
        "{} same, {} changed, {} failed. A release would {}.",
        count(Outcome::Same),
        count(Outcome::Changed),
        count(Outcome::Failed),
        if stops { "stop" } else { "go on" }
    ));
    let json = json!({
        "OldVersion": versions.old,
        "NewVersion": versions.new,
        "Samples": Value::from_iter(all.iter().map(Compared::to_json)),
    });
    let exit = if stops { Exit::Undone } else { Exit::Done };
    Report::paragraphs(parts, json).exit(exit)
}

impl Compared<'_> {
    fn in_words(&self, versions: VersionPair) -> String {
        let Comparison {
            failure,
            old_fails,
            differences,
        } = &self.comparison;
        let mut text = format!("{}: {:?}", self.sample.name, self.comparison.outcome());
        if let Some(trouble) = failure {
            text += &format!(", with {trouble}");
        } else if *old_fails {
            text += ", but the old version fails it, so it proves little";
        }
        if differences.is_empty() {
            return text;
        }
        let old = format!("OLD ({})", versions.old);
        let new = format!("NEW ({})", versions.new);
        let rows = differences.iter().take(ROWS).map(row);
        for line in table(["POINTER", &old, &new], rows).lines() {
            text += &format!("\n  {line}");
        }
        if differences.len() > ROWS {
            text += "\n  There are more, which --json lists.";
        }
        text
    }

    fn to_json(&self) -> Value {
        let differences = self.comparison.differences.iter().map(|difference| {
            json!({
                "Pointer": difference.pointer,
                "Old": difference.old.as_deref().map(value),
                "New": difference.new.as_deref().map(value),
            })
        });
        json!({
            "Name": self.sample.name,
            "Outcome": self.comparison.outcome(),
            "OldFails": self.comparison.old_fails,
            "Differences": Value::from_iter(differences),
        })
    }
}

/// JSON that a `Value` cannot hold exactly, such as a number of 30 digits, is given as text.
fn value(json: &str) -> Value {
    match serde_json::from_str::<Value>(json) {
        Ok(value) if value.is_f64() && !json.contains(['.', 'e', 'E']) => json.into(),
        Ok(value) => value,
        Err(_) => json.into(),
    }
}

fn row(difference: &Difference) -> [String; 3] {
    let old = difference.old.as_deref().unwrap_or("(absent)");
    let new = difference.new.as_deref().unwrap_or("(absent)");
    let pairs = old.bytes().zip(new.bytes());
    let shared = pairs.take_while(|(old, new)| old == new).count();
    let pointer = match difference.pointer.as_str() {
        "" => "(the whole answer)",
        pointer => pointer,
    };
    [
        one_line(pointer),
        excerpt(old, shared),
        excerpt(new, shared),
    ]
}

/// The part of a long value in which it begins to differ, `shared` bytes from its start.
fn excerpt(value: &str, shared: usize) -> String {
    if value.len() <= VALUE_BYTES {
        return one_line(value);
    }
    let (same, rest) = value.split_at(value.floor_char_boundary(shared));
    let lead = cut_start(same, LEAD_BYTES);
    one_line(&cut(&format!("{lead}{rest}"), VALUE_BYTES))
}
