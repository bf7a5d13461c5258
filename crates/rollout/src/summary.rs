//! A release in words: its outcome, and the lines of its trail.

use journal::{Ending, Kind, Names, Phase, Release};
use model::{Traffic, percent};

use crate::schedule;

/// How many names a sentence lists when the rest are no cause for alarm.
const FEW: usize = 5;

/// The outcome, gravest facts first, as a reader may only get the start. Lines after the first may quote a
/// function's own output, and stay out of logs.
pub fn summary(release: &Release) -> String {
    let Release { id, tally, .. } = release;
    let (failure, quote) =
        release.failure.as_deref().map_or(("", ""), |text| text.split_once('\n').unwrap_or((text, "")));
    let mut sentences = vec![failure.to_owned()];
    let mut details = quote.to_owned();
    match (release.kind, release.ending) {
        (_, None) => sentences.push(format!("Release {id} is still running")),
        (Kind::Invoke, Some(_)) => {
            sentences.push(format!(
                "Invoked successfully in {} of {}",
                tally.invoked,
                counted(release.targets(), "target", "targets")
            ));
            if tally.problems.count > 0 {
                sentences.push(format!("It failed in {}", tally.problems.count));
                details = list(&tally.problems, usize::MAX, "\n");
            }
        }
        (_, Some(Ending::Released)) => {
            sentences.push(format!(
                "Released: {} of {} changed",
                tally.moved,
                counted(tally.aliases, "alias", "aliases")
            ));
            if tally.pruned > 0 {
                sentences.push(format!("Pruned {}", counted(tally.pruned, "version", "versions")));
            }
        }
        (_, Some(ending)) => {
            if ending == Ending::Stuck {
                let stuck = counted(tally.problems.count, "alias", "aliases");
                sentences
                    .push(format!("Stuck: {stuck} could not be put back: {}", list(&tally.problems, usize::MAX, "; ")));
            }
            match tally.restored.count {
                0 if ending == Ending::Stuck => {}
                0 => sentences.push("This release moved no alias".to_owned()),
                _ => sentences.push(format!("Rolled back: {}", list(&tally.restored, FEW, ", "))),
            }
        }
    }
    if tally.warnings.count > 0 {
        sentences.push(format!("Warning: {}", list(&tally.warnings, FEW, "; ")));
    }
    sentences.retain(|sentence| !sentence.is_empty());
    let sentences: Vec<_> = sentences.iter().map(|sentence| sentence.trim_end_matches('.')).collect();
    format!("{}. Details: lambda-release show {id}\n{details}", sentences.join(". ")).trim_end().to_owned()
}

/// The trail's line for the phase that has just begun.
pub(crate) fn announce(release: &Release, traffic: &Traffic) -> String {
    let in_wave = |wave: u32, text: &str| match release.waves.len() {
        1 => text.to_owned(),
        waves => format!("Wave {} of {waves}: {text}", wave + 1),
    };
    let wait = jiff::SignedDuration::try_from(schedule::duration(release.phase, release, traffic)).unwrap_or_default();
    match release.phase {
        Phase::Expand => format!("Started by {}", release.origin),
        Phase::Survey => format!("Checking {}", counted(release.targets(), "target", "targets")),
        Phase::Publish => "Publishing versions".to_owned(),
        Phase::BeforeTraffic { wave } => in_wave(wave, "Running BeforeTraffic"),
        Phase::Hold { wave, .. } | Phase::Bake { wave } if wait.is_zero() => in_wave(wave, "Reading alarms"),
        Phase::Hold { wave, .. } => in_wave(wave, &format!("Waiting {wait:#}")),
        Phase::Shift { wave, step } => {
            let weight = traffic.steps.get(step as usize).map_or(1.0, |step| step.weight);
            in_wave(wave, &format!("Shifting to {}", percent(weight)))
        }
        Phase::AfterTraffic { wave } => in_wave(wave, "Running AfterTraffic"),
        Phase::Bake { wave } => in_wave(wave, &format!("Baking for {wait:#}")),
        Phase::Verify => "Checking that no alias was moved meanwhile".to_owned(),
        Phase::Invoke => "Invoking".to_owned(),
        Phase::Undo { wave } => in_wave(wave, &format!("Undoing: {}", release.failure.as_deref().unwrap_or_default())),
        Phase::Settle => "Waiting for the undo to take effect".to_owned(),
        Phase::Close => "Closing".to_owned(),
        Phase::Prune => "Pruning old versions".to_owned(),
        Phase::Answer | Phase::Done => summary(release),
    }
}

fn counted(count: u32, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn list(names: &Names, most: usize, separator: &str) -> String {
    let shown = &names.first[..names.first.len().min(most)];
    match names.count as usize - shown.len() {
        0 => shown.join(separator),
        rest => format!("{}{separator}and {rest} more", shown.join(separator)),
    }
}
