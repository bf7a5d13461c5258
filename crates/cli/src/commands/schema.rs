use clap::Args;

use crate::options::examples;
use crate::output::Report;

/// Print the manifest's JSON Schema
#[derive(Args)]
#[command(after_help = examples!("schema > manifest.schema.json"))]
pub struct Options {}

pub fn run() -> Report {
    let schema = manifest::schema();
    Report::new(format!("{schema:#}"), schema)
}
