//! A release's outcome in words.

use std::fmt::{self, Display};

use judge::Verdict;
use text::{counted, cut_words};

use crate::failure::with_output;
use crate::{Ending, Kind, Output, Release};

/// How many names a sentence lists when the rest are no cause for alarm.
const FEW: usize = 5;
/// What every place that takes a summary has room for, even if each character needs an escape.
const SHORT_BYTES: usize = 1400;

/// Displays as one line that is safe to log and to publish.
pub struct Summary {
    /// The worst facts first, as a short summary has only their start.
    facts: String,
    /// What to do next, and the release's id. Never cut.
    next: String,
    output: Option<Output>,
}

impl Summary {
    pub fn of(release: &Release) -> Self {
        let mut sentences = Vec::from_iter(release.failure().map(ToString::to_string));
        sentences.extend(match release.ending {
            None => vec![format!("Release {} is still running", release.id)],
            Some(_) if release.kind == Kind::Invoke => invoked(release),
            Some(Ending::Released) => landed(release),
            Some(Ending::Stuck) => stuck(release),
            Some(Ending::RolledBack | Ending::Failed) => undone(release),
        });
        sentences.extend(warnings(release));
        let sentences: Vec<_> = sentences
            .iter()
            .map(|sentence| sentence.trim_end_matches('.'))
            .collect();
        Self {
            facts: text::one_line(&sentences.join(". ")),
            next: next_step(release),
            output: output(release),
        }
    }

    /// Fit for a stack's reason, a job's result or an event.
    pub fn short(self) -> Self {
        Self {
            facts: cut_words(&self.facts, SHORT_BYTES),
            ..self
        }
    }

    /// What a function returned or logged, which [`Display`] leaves out.
    pub fn output(&self) -> Option<&Output> {
        self.output.as_ref()
    }

    /// With a function's output after it: for whoever asked, and never for a log or the bus.
    pub fn in_full(&self) -> String {
        with_output(self.to_string(), self.output.as_ref())
    }
}

impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. {}", self.facts, self.next)
    }
}

fn invoked(release: &Release) -> Vec<String> {
    let counts = &release.counts;
    let targets = counted(release.targets().end, "target", "targets");
    let mut sentences = vec![format!(
        "Invoked successfully in {} of {targets}",
        counts.invoked
    )];
    if counts.problems.count > 0 {
        sentences.push(format!("It failed in {}", counts.problems.count));
    }
    sentences
}

fn landed(release: &Release) -> Vec<String> {
    let counts = &release.counts;
    let aliases = counted(counts.aliases, "alias", "aliases");
    let mut sentences = vec![match release.kind {
        Kind::Restore if counts.restored.count == 0 => {
            "Rolled back: no alias had to move".to_owned()
        }
        Kind::Restore => format!("Rolled back: {}", counts.restored.join(FEW, ", ")),
        Kind::Remove => format!("Deleted {} of {aliases}", counts.moved),
        Kind::Release | Kind::Invoke => format!("Released: {} of {aliases} changed", counts.moved),
    }];
    if !release.samples.is_empty() {
        sentences.push(format!("Samples: {}", release.samples.counts()));
    }
    // Any other verdict is a failure or a warning.
    if let Some(judged) = &release.judged
        && judged.verdict == Verdict::NoWorse
    {
        sentences.push(format!("Analysis: {}", judged.summary));
    }
    if counts.pruned > 0 {
        sentences.push(format!(
            "Pruned {}",
            counted(counts.pruned, "version", "versions")
        ));
    }
    sentences
}

fn stuck(release: &Release) -> Vec<String> {
    let counts = &release.counts;
    let aliases = counted(counts.problems.count, "alias", "aliases");
    let problems = counts.problems.join(usize::MAX, "; ");
    let wanted = if release.kind == Kind::Remove {
        "deleted"
    } else {
        "put back"
    };
    let mut sentences = vec![format!(
        "Stuck: {aliases} could not be {wanted}: {problems}"
    )];
    if counts.restored.count > 0 {
        sentences.push(went_back(release));
    }
    sentences
}

fn undone(release: &Release) -> Vec<String> {
    if release.counts.restored.count == 0 {
        return vec!["This release moved no alias".to_owned()];
    }
    vec![went_back(release)]
}

/// "Rolled back" is said only of a rollback that was asked for.
fn went_back(release: &Release) -> String {
    let verb = if release.course.is_way_back() {
        "Rolled back"
    } else {
        "Undone"
    };
    format!("{verb}: {}", release.counts.restored.join(FEW, ", "))
}

/// Each is a sentence of its own, as many are more than one already.
fn warnings(release: &Release) -> Vec<String> {
    let warnings = &release.counts.warnings;
    let shown = warnings.first.iter().take(FEW);
    let mut sentences: Vec<_> = shown.map(|warning| format!("Warning: {warning}")).collect();
    let left_out = warnings.count as usize - sentences.len();
    if left_out > 0 {
        sentences.push(format!(
            "And {}",
            counted(left_out, "more warning", "more warnings")
        ));
    }
    sentences
}

fn next_step(release: &Release) -> String {
    let id = &release.id;
    let details = format!("Details: lambda-release show {id}");
    match (release.ending, release.kind) {
        (Some(Ending::Stuck), Kind::Remove) => {
            format!("Remove the cause, then delete the resource again. {details}")
        }
        (Some(Ending::Stuck), _) => {
            format!("Remove the cause, then run: lambda-release rollback {id}. {details}")
        }
        _ => details,
    }
}

fn output(release: &Release) -> Option<Output> {
    let problems = &release.counts.problems;
    if release.kind == Kind::Invoke && release.ending.is_some() && !problems.first.is_empty() {
        return Some(Output::new(&problems.join(usize::MAX, "\n")));
    }
    release.failure()?.output.clone()
}
