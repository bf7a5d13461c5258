//! One JSON object a line, with the fields of the enclosing span.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// The level is fixed, and libraries are silenced: they log whole events and responses, secrets included.
pub fn init() {
    let libraries = ["aws_", "lambda_runtime", "hyper", "reqwest", "rustls"];
    let filter = Targets::new()
        .with_default(Level::INFO)
        .with_targets(libraries.map(|name| (name, tracing::level_filters::LevelFilter::OFF)));
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        .with_span_list(false)
        .with_target(false);
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
}
