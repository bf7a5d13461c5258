//! The ways in which a new version can be worse. A new one is a file here and a line in [`SIGNALS`].

pub(crate) mod errors;
pub(crate) mod exceptions;
pub(crate) mod latency;
mod lost_calls;
mod majority;
pub(crate) mod missing_metrics;
pub(crate) mod split;
pub(crate) mod unusual;

#[cfg(test)]
mod tests;

use crate::signal::Signal;

/// Their stakes add up to 1. Where several find a version worse, the first gives the reason.
pub(crate) const SIGNALS: &[&dyn Signal] = &[
    &exceptions::Exceptions,
    &errors::Errors,
    &unusual::Unusual,
    &majority::Majority,
    &lost_calls::LostCalls,
    &missing_metrics::MissingMetrics,
    &latency::Latency::Thin,
    &latency::Latency::Even,
];

/// A signal's place in [`SIGNALS`].
pub(crate) fn index_of(name: &str) -> Option<usize> {
    SIGNALS.iter().position(|signal| signal.name() == name)
}
