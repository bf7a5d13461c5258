//! What users do without the judge. Each looks at one function's minutes, and says whether to undo.

use std::f64::consts::SQRT_2;

use crate::traffic::Sample;

type Rule = fn(&[[Sample; 2]]) -> bool;

pub const NAMES: [&str; 3] = ["`Errors > 0`", "Over 1%", "Mann-Whitney"];
pub const RULES: [Rule; 3] = [any_error, over_one_percent, mann_whitney];

fn any_error(minutes: &[[Sample; 2]]) -> bool {
    minutes.iter().any(|[_, new]| new.counts.errors > 0)
}

fn over_one_percent(minutes: &[[Sample; 2]]) -> bool {
    minutes
        .iter()
        .any(|[_, new]| new.counts.errors * 100 > new.counts.calls)
}

/// One-sided at 5%, on the error rate and on the mean duration of each minute.
fn mann_whitney(minutes: &[[Sample; 2]]) -> bool {
    let error_rate = |sample: &Sample| {
        (sample.counts.calls > 0).then(|| sample.counts.errors as f64 / sample.counts.calls as f64)
    };
    let duration = |sample: &Sample| (sample.counts.timed > 0).then_some(sample.mean_duration);
    [error_rate, duration]
        .into_iter()
        .any(|value: fn(&Sample) -> Option<f64>| {
            let [old, new] = [0, 1].map(|version| {
                minutes
                    .iter()
                    .filter_map(|both| value(&both[version]))
                    .collect::<Vec<_>>()
            });
            p_value(&old, &new) < 0.05
        })
}

/// The normal approximation, corrected for ties and continuity.
fn p_value(old: &[f64], new: &[f64]) -> f64 {
    let all = || old.iter().chain(new);
    let (pairs, size) = (
        (old.len() * new.len()) as f64,
        (old.len() + new.len()) as f64,
    );
    let lead: i32 = new
        .iter()
        .flat_map(|new| old.iter().map(move |old| new.total_cmp(old) as i32))
        .sum();
    if lead <= 0 {
        return 1.0;
    }
    let ties: usize = all()
        .map(|value| all().filter(|other| *other == value).count().pow(2) - 1)
        .sum();
    let variance = pairs / 12.0 * (size + 1.0 - ties as f64 / (size * (size - 1.0)));
    libm::erfc((f64::from(lead) / 2.0 - 0.5) / variance.sqrt() / SQRT_2) / 2.0
}
