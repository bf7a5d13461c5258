//! A manifest's steps, gates and guards, in words.

use model::{Hook, Step, Traffic, in_words, percent};
use text::counted;

pub const UNWATCHED: &str = "nothing watches this release while it waits, so only an abort can undo it. Add Alarms or Analysis.";

/// What would happen, in order, and what would be watching. Unless some alias `splits`, there are no steps.
pub fn in_order(traffic: &Traffic, splits: bool) -> Vec<String> {
    let steps = if splits { &traffic.steps[..] } else { &[] };
    let bakes = !traffic.bake.is_zero();
    let mut lines = Vec::new();
    for (wave, time) in &traffic.wave_approvals {
        lines.push(format!(
            "Approval: before wave {}, within {}.",
            wave + 1,
            in_words(*time)
        ));
    }
    lines.extend(hooks("BeforeTraffic", &traffic.before_traffic));
    if steps.is_empty() {
        lines.push("Traffic: all at once.".to_owned());
    } else if traffic.auto {
        let line = "Traffic: Auto. No function passes 50% until all are cleared, after 4m to 12m. A doubt may take longer.";
        lines.push(line.to_owned());
    } else {
        let partial: Vec<_> = steps.iter().map(step).collect();
        lines.push(format!("Traffic: {}, then 100%.", partial.join(", ")));
    }
    lines.extend(hooks("AfterTraffic", &traffic.after_traffic));
    if bakes {
        lines.push(format!("Bake: {}.", in_words(traffic.bake)));
    }
    if let Some(time) = traffic.approval_after_bake {
        lines.push(format!("Approval: at 100%, within {}.", in_words(time)));
    }
    if traffic.is_judged() && splits && !traffic.auto {
        lines.push("Analysis: every minute, and once more 2m after the last wait.".to_owned());
    }
    if traffic.is_judged() && bakes && traffic.alarms.is_empty() {
        let warning = "Warning: at 100% there is nothing to compare with, so nothing watches the bake. Add Alarms.";
        lines.push(warning.to_owned());
    }
    if !traffic.alarms.is_empty() {
        let names: Vec<_> = traffic
            .alarms
            .iter()
            .map(|alarm| alarm.name.as_str())
            .collect();
        lines.push(format!("Alarms: {}.", names.join(", ")));
    }
    if (bakes || !steps.is_empty()) && !traffic.is_watched() {
        lines.push(format!("Warning: {UNWATCHED}"));
    }
    lines
}

fn hooks(name: &str, hooks: &[Hook]) -> Option<String> {
    if hooks.is_empty() {
        return None;
    }
    Some(format!(
        "{name}: {}.",
        counted(hooks.len(), "hook", "hooks")
    ))
}

fn step(step: &Step) -> String {
    let weight = percent(step.weight);
    let wait = in_words(step.wait);
    match step.approval.map(in_words) {
        None => format!("{weight} for {wait}"),
        Some(limit) if step.wait.is_zero() => format!("{weight} until approved (at most {limit})"),
        Some(limit) => format!("{weight} for {wait} and until approved (at most {limit})"),
    }
}
