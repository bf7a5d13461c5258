use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;

use crate::file::Input;
use crate::options::examples;
use crate::output::Report;

const EVIDENCE_BYTES: usize = 64 * 1024 * 1024;
/// How many functions of a target are shown.
const COMPARED: usize = 20;

/// Judge the counts that show --evidence printed, without calling AWS
#[derive(Args)]
#[command(after_help = examples!("judge evidence.json"))]
pub struct Options {
    /// A line of JSON for each target, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
}

pub fn run(options: &Options) -> Result<Report> {
    let Input { name, bytes } = Input::read(&options.path, EVIDENCE_BYTES)?;
    if bytes.len() > EVIDENCE_BYTES {
        bail!("{name} is over the limit of 64 MiB: give fewer of its lines at a time");
    }
    let evidence = judge::read(&bytes).context(name)?;
    let judgements: Vec<_> = evidence.iter().map(judge::judge).collect();
    let mut parts = Vec::new();
    for judgement in &judgements {
        let mut part = String::new();
        if let Some(place) = judgement.target {
            part += &format!("In {}:\n", text::one_line(place));
        }
        let comparison = judge::Comparison {
            judgement,
            most_functions: COMPARED,
            plots: stdout().is_terminal(),
        };
        part += &format!("{comparison}\nVerdict: {}. {judgement}", judgement.verdict);
        parts.push(part);
    }
    Ok(Report::paragraphs(parts, json!(judgements)))
}
