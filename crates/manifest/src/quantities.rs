//! Durations and percentages, which stand alone and inside the name of a strategy.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

use crate::error::quoted;
use crate::limits;

pub(crate) fn refuse<T>(text: &str, expected: &str) -> Result<T, String> {
    Err(format!("expected {expected}, found {}", quoted(text)))
}

pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text
            .to_ascii_lowercase()
            .parse()
            .and_then(|span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .and_then(Duration::try_from)
            .ok(),
    };
    match duration {
        Some(duration) if duration <= limits::WAIT => Ok(duration),
        Some(_) => Err(format!(
            "{} is longer than the limit of 7 days",
            quoted(text)
        )),
        None => refuse(text, "a duration such as 90, 90s or 1m30s"),
    }
}

/// Rounds away what binary arithmetic adds, so that three times 10% is 0.3.
pub(crate) fn to_share(fraction: f64) -> f64 {
    (fraction * 1e6).round() / 1e6
}

/// `10` and `10%` both give 0.1.
pub(crate) fn percentage(text: &str) -> Result<f64, String> {
    let number = text.strip_suffix('%').unwrap_or(text).trim_end();
    let share = number.parse().map(|percent: f64| to_share(percent / 100.0));
    match share {
        Ok(share) if share > 0.0 && share <= 1.0 => Ok(share),
        _ => refuse(
            text,
            "a percentage above 0 and up to 100, such as 10 or 2.5%",
        ),
    }
}
