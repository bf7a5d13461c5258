//! A release's outcome in words.

use std::fmt::{self, Display};

use judge::Verdict;
use text::{counted, cut_words};

use crate::failure::with_output;
use crate::{Actor, Ending, Gate, Happening, InWave, Kind, Output, Phase, Plan, Release, Until};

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
        let Release {
            id,
            counts,
            failure,
            ..
        } = release;
        let mut facts: Vec<_> = failure.iter().map(ToString::to_string).collect();
        let mut output = failure.as_ref().and_then(|failure| failure.output.clone());
        let mut next = format!("Details: lambda-release show {id}");
        match (release.kind, release.ending) {
            (_, None) => facts.push(format!("Release {id} is still running")),
            (Kind::Invoke, Some(_)) => {
                let targets = counted(release.targets().end, "target", "targets");
                facts.push(format!(
                    "Invoked successfully in {} of {targets}",
                    counts.invoked
                ));
                if counts.problems.count > 0 {
                    facts.push(format!("It failed in {}", counts.problems.count));
                    output = Some(Output::new(&counts.problems.join(usize::MAX, "\n")));
                }
            }
            (kind, Some(Ending::Released)) => {
                let aliases = counted(counts.aliases, "alias", "aliases");
                facts.push(match kind {
                    Kind::Restore if counts.restored.count == 0 => {
                        "Rolled back: no alias had to move".to_owned()
                    }
                    Kind::Restore => format!("Rolled back: {}", counts.restored.join(FEW, ", ")),
                    Kind::Remove => format!("Deleted {} of {aliases}", counts.moved),
                    Kind::Release | Kind::Invoke => {
                        format!("Released: {} of {aliases} changed", counts.moved)
                    }
                });
                // Any other verdict is a failure or a warning.
                let verdict = release
                    .judged
                    .iter()
                    .filter(|judged| judged.verdict == Verdict::NoWorse);
                facts.extend(verdict.map(|judged| format!("Analysis: {}", judged.summary)));
                if counts.pruned > 0 {
                    facts.push(format!(
                        "Pruned {}",
                        counted(counts.pruned, "version", "versions")
                    ));
                }
            }
            (kind, Some(ending)) => {
                if ending == Ending::Stuck {
                    let stuck = counted(counts.problems.count, "alias", "aliases");
                    let problems = counts.problems.join(usize::MAX, "; ");
                    let (wanted, again) = match kind {
                        Kind::Remove => ("deleted", "delete the resource again".to_owned()),
                        Kind::Release | Kind::Restore | Kind::Invoke => {
                            ("put back", format!("run: lambda-release rollback {id}"))
                        }
                    };
                    facts.push(format!("Stuck: {stuck} could not be {wanted}: {problems}"));
                    next = format!("Remove the cause, then {again}. {next}");
                }
                match counts.restored.count {
                    0 if ending == Ending::Stuck => {}
                    0 => facts.push("This release moved no alias".to_owned()),
                    _ => facts.push(format!("Rolled back: {}", counts.restored.join(FEW, ", "))),
                }
            }
        }
        if counts.warnings.count > 0 {
            facts.push(format!("Warning: {}", counts.warnings.join(FEW, "; ")));
        }
        let facts: Vec<_> = facts
            .iter()
            .map(|sentence| sentence.trim_end_matches('.'))
            .collect();
        Self {
            facts: text::one_line(&facts.join(". ")),
            next,
            output,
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

impl Happening {
    /// What the trail says when `release` has just begun its phase.
    pub fn at_start_of_phase(release: &Release, plan: &Plan) -> Option<Self> {
        let in_wave = |wave: u32| InWave::of(wave, release);
        let traffic = plan.traffic();
        let time = traffic.wait_in(release.phase, release);
        Some(match release.phase {
            Phase::Expand => Self::started(release),
            Phase::Prepare => Self::Preparing {
                targets: release.targets().end,
            },
            Phase::Publish => Self::Publishing,
            Phase::BeforeTraffic { wave } => Self::RunningHooks {
                wave: in_wave(wave),
                after_traffic: false,
            },
            Phase::AfterTraffic { wave } => Self::RunningHooks {
                wave: in_wave(wave),
                after_traffic: true,
            },
            Phase::Wait {
                wave,
                step,
                until: Until::Approved,
            } => Self::AwaitingApproval {
                wave: in_wave(wave),
                weight: step.checked_sub(1).map(|taken| traffic.weight_at(taken)),
                time: traffic
                    .approval_at(Gate { wave, step }, release)
                    .unwrap_or_default(),
            },
            Phase::Wait {
                wave,
                until: Until::Judged,
                ..
            } => Self::AwaitingMetrics {
                wave: in_wave(wave),
            },
            Phase::Wait { wave, .. } | Phase::Bake { wave } if time.is_zero() => {
                Self::ReadingAlarms {
                    wave: in_wave(wave),
                }
            }
            Phase::Wait { wave, .. } => Self::Waiting {
                wave: in_wave(wave),
                time,
            },
            Phase::Bake { wave } => Self::Baking {
                wave: in_wave(wave),
                time,
            },
            Phase::Shift { wave, step } => Self::Shifting {
                wave: in_wave(wave),
                weight: traffic.weight_at(step),
            },
            Phase::Verify => Self::Verifying,
            Phase::Invoke => Self::Invoking,
            Phase::Undo { .. } => match &release.failure {
                Some(it) => Self::Undoing {
                    code: it.code,
                    reason: it.to_string(),
                    output: it.output.clone(),
                },
                None => Self::GoingBack {
                    deleting: release.kind == Kind::Remove,
                },
            },
            Phase::FinishUndo => Self::FinishingUndo,
            Phase::Unlock => Self::Unlocking,
            Phase::Prune => Self::Pruning,
            Phase::Reply => Self::ended(release),
            Phase::Done => return None,
        })
    }

    /// What the trail says when `release` has done all of its phase.
    pub fn at_end_of_phase(release: &Release, plan: &Plan) -> Option<Self> {
        let Phase::Shift { wave, step } = release.phase else {
            return None;
        };
        let weight = plan.traffic().weight_at(step);
        release.wave(wave).moves.then(|| Self::Shifted {
            wave: InWave::of(wave, release),
            weight,
        })
    }

    pub fn started(release: &Release) -> Self {
        // A stack's or a pipeline's origin says who it is.
        let actor = if release.automatic {
            Actor::default()
        } else {
            release.asker.clone()
        };
        Self::Started {
            origin: release.origin.clone(),
            actor,
        }
    }

    pub fn ended(release: &Release) -> Self {
        let summary = Summary::of(release).short();
        let (ending, code) = (release.earned_ending(), release.failure_code());
        Self::Ended {
            ending,
            code,
            summary: summary.to_string(),
            output: summary.output,
        }
    }
}
