//! What users do without the judge. Each looks at one function's minutes, and says whether to undo.

use std::f64::consts::SQRT_2;

use crate::traffic::{Both, Sample};

type Rule = fn(&[Both]) -> bool;

pub const NAMES: &str = "`Errors > 0` | Over 1% | Mann-Whitney";
pub const RULES: [Rule; 3] = [any_error, over_one_percent, mann_whitney];

fn any_error(minutes: &[Both]) -> bool {
    minutes.iter().any(|both| both.new.counts.errors > 0)
}

fn over_one_percent(minutes: &[Both]) -> bool {
    minutes
        .iter()
        .any(|both| both.new.counts.errors * 100 > both.new.counts.calls)
}

/// One-sided at 5%, on the error rate and on the mean duration of each minute.
fn mann_whitney(minutes: &[Both]) -> bool {
    let differs = |value: fn(&Sample) -> Option<f64>| {
        let old: Vec<_> = minutes.iter().filter_map(|both| value(&both.old)).collect();
        let new: Vec<_> = minutes.iter().filter_map(|both| value(&both.new)).collect();
        p_value(&old, &new) < 0.05
    };
    differs(error_rate) || differs(mean_duration)
}

fn error_rate(sample: &Sample) -> Option<f64> {
    if sample.counts.calls == 0 {
        return None;
    }
    Some(sample.counts.errors as f64 / sample.counts.calls as f64)
}

fn mean_duration(sample: &Sample) -> Option<f64> {
    if sample.counts.timed == 0 {
        return None;
    }
    Some(sample.mean_duration)
}

/// The normal approximation, corrected for ties and continuity.
fn p_value(old: &[f64], new: &[f64]) -> f64 {
    let lead_of = |new: &f64| -> i32 { old.iter().map(|old| new.total_cmp(old) as i32).sum() };
    let lead: i32 = new.iter().map(lead_of).sum();
    if lead <= 0 {
        return 1.0;
    }
    let all = || old.iter().chain(new);
    let ties_of = |value: &f64| all().filter(|other| *other == value).count().pow(2) - 1;
    let ties: usize = all().map(ties_of).sum();
    let pairs = (old.len() * new.len()) as f64;
    let size = (old.len() + new.len()) as f64;
    let variance = pairs / 12.0 * (size + 1.0 - ties as f64 / (size * (size - 1.0)));
    libm::erfc((f64::from(lead) / 2.0 - 0.5) / variance.sqrt() / SQRT_2) / 2.0
}
