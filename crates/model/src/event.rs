//! The trail: what happened in a release, in order.

use std::fmt::{self, Display};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use text::counted;

use crate::failure::with_output;
use crate::{
    Actor, Ending, FailureCode, Findings, Judged, Output, Phase, Release, is_default, percent,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Event {
    pub at: Timestamp,
    /// The phase that the release was in.
    pub phase: Phase,
    pub what: Happening,
}

/// Displays as one line that is safe to log and to publish.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase")]
pub enum Happening {
    Started {
        origin: String,
        #[serde(default, skip_serializing_if = "is_default")]
        actor: Actor,
    },
    Preparing {
        targets: u32,
    },
    Publishing,
    /// Holds keep these aliases where they are, and the others go on.
    KeptBack {
        aliases: String,
    },
    Sampling {
        wave: InWave,
    },
    /// `findings` covers the earlier waves too.
    Sampled {
        wave: InWave,
        findings: Findings,
    },
    RunningHooks {
        wave: InWave,
        after_traffic: bool,
    },
    ReadingAlarms {
        wave: InWave,
    },
    Waiting {
        wave: InWave,
        time: Duration,
    },
    Shifting {
        wave: InWave,
        weight: f64,
    },
    Shifted {
        wave: InWave,
        weight: f64,
    },
    /// Under Auto, before a wave's first step.
    ChoosingWeights {
        wave: InWave,
    },
    /// Under Auto, where the functions have different weights.
    ShiftedEach {
        wave: InWave,
        least: f64,
        most: f64,
    },
    AwaitingEvidence {
        wave: InWave,
    },
    /// `weight` is the step that has been taken; `None` before the wave.
    AwaitingApproval {
        wave: InWave,
        weight: Option<f64>,
        time: Duration,
    },
    Approved {
        actor: Actor,
    },
    Promoted {
        wave: InWave,
        actor: Actor,
    },
    AwaitingMetrics {
        wave: InWave,
    },
    Judged {
        wave: InWave,
        judged: Judged,
    },
    /// The step is prolonged.
    Doubting {
        wave: InWave,
        reason: String,
    },
    /// A version has landed that the judge distrusts. The watch records this after the release has ended.
    Suspect {
        reason: String,
    },
    Baking {
        wave: InWave,
        time: Duration,
    },
    Verifying,
    Invoking,
    Undoing {
        code: FailureCode,
        reason: String,
        output: Option<Output>,
    },
    GoingBack {
        deleting: bool,
    },
    FinishingUndo,
    Unlocking,
    Pruning,
    Ended {
        ending: Ending,
        code: Option<FailureCode>,
        summary: String,
        output: Option<Output>,
    },
    /// Known only by its words: that is all that the first backends recorded.
    Said {
        text: String,
        output: Option<Output>,
    },
}

/// Displays as the start of a line, which is empty in a release of one wave.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct InWave {
    /// From one.
    pub number: u32,
    pub of: u32,
}

impl Happening {
    /// Leaves out a function's output, for good.
    pub fn forget_output(&mut self) {
        if let Self::Undoing { output, .. }
        | Self::Ended { output, .. }
        | Self::Said { output, .. } = self
        {
            *output = None;
        }
    }

    pub fn output(&self) -> Option<&Output> {
        let (Self::Undoing { output, .. } | Self::Ended { output, .. } | Self::Said { output, .. }) =
            self
        else {
            return None;
        };
        output.as_ref()
    }

    /// With a function's output: for whoever asks, and never for a log or the bus.
    pub fn in_full(&self) -> String {
        with_output(self.to_string(), self.output())
    }
}

impl Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started { origin, actor } => write!(f, "Started by {origin}{actor}"),
            Self::Preparing { targets: ..=1 } => write!(f, "Checking the functions"),
            Self::Preparing { targets } => {
                write!(
                    f,
                    "Checking the functions in {}",
                    counted(*targets, "target", "targets")
                )
            }
            Self::Publishing => write!(f, "Publishing versions"),
            Self::KeptBack { aliases } => write!(
                f,
                "Not releasing code that was rolled back, to {aliases}. The rest goes on"
            ),
            Self::Sampling { wave } => write!(f, "{wave}Sending samples"),
            Self::Sampled { wave, findings } if wave.number > 1 => {
                write!(f, "{wave}Samples so far: {findings}")
            }
            Self::Sampled { wave, findings } => write!(f, "{wave}Samples: {findings}"),
            Self::RunningHooks {
                wave,
                after_traffic: false,
            } => write!(f, "{wave}Running BeforeTraffic"),
            Self::RunningHooks {
                wave,
                after_traffic: true,
            } => write!(f, "{wave}Running AfterTraffic"),
            Self::ReadingAlarms { wave } => write!(f, "{wave}Reading alarms"),
            Self::Waiting { wave, time } => write!(f, "{wave}Waiting {}", in_words(*time)),
            Self::Shifting { wave, weight } => write!(f, "{wave}Shifting to {}", percent(*weight)),
            Self::Shifted { wave, weight } => write!(f, "{wave}Shifted to {}", percent(*weight)),
            Self::ChoosingWeights { wave } => {
                write!(f, "{wave}Choosing weights from the last hour's calls")
            }
            Self::ShiftedEach { wave, least, most } => {
                write!(
                    f,
                    "{wave}Shifted to between {} and {}",
                    percent(*least),
                    percent(*most)
                )
            }
            Self::AwaitingEvidence { wave } => write!(f, "{wave}Waiting for evidence"),
            Self::AwaitingApproval { wave, weight, time } => {
                let at = weight.map_or("to begin".to_owned(), |weight| {
                    format!("at {}", percent(weight))
                });
                write!(
                    f,
                    "{wave}Waiting for approval {at}, for up to {}",
                    in_words(*time)
                )
            }
            Self::Approved { actor } => write!(f, "Approved{actor}"),
            Self::Promoted { wave, actor } => {
                write!(f, "{wave}Promoted{actor}. The remaining waits are skipped")
            }
            Self::AwaitingMetrics { wave } => {
                write!(f, "{wave}Waiting for the canary's last metrics")
            }
            Self::Judged { wave, judged } => write!(f, "{wave}Analysis: {}", judged.summary),
            Self::Doubting { wave, reason } => {
                write!(f, "{wave}Waiting for more evidence. {reason}")
            }
            Self::Suspect { reason } => write!(f, "Analysis distrusts what is live. {reason}"),
            Self::Baking { wave, time } => write!(f, "{wave}Baking for {}", in_words(*time)),
            Self::Verifying => write!(f, "Checking that no alias was moved meanwhile"),
            Self::Invoking => write!(f, "Invoking"),
            Self::Undoing { reason, .. } => write!(f, "Undoing: {reason}"),
            Self::GoingBack { deleting: false } => {
                write!(f, "Putting the aliases back where they were")
            }
            Self::GoingBack { deleting: true } => {
                write!(f, "Deleting the aliases that only this resource used")
            }
            Self::FinishingUndo => write!(f, "Making sure that every alias is back"),
            Self::Unlocking => write!(f, "Recording the outcome"),
            Self::Pruning => write!(f, "Pruning old versions"),
            Self::Ended { summary: text, .. } | Self::Said { text, .. } => f.write_str(text),
        }
    }
}

impl InWave {
    pub fn of(wave: u32, release: &Release) -> Self {
        Self {
            number: wave + 1,
            of: release.waves.len() as u32,
        }
    }
}

impl Display for InWave {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.of > 1 {
            write!(f, "Wave {} of {}: ", self.number, self.of)
        } else {
            Ok(())
        }
    }
}

/// Like `1h 30m`.
pub fn in_words(time: Duration) -> String {
    format!(
        "{:#}",
        SignedDuration::try_from(time).unwrap_or(SignedDuration::MAX)
    )
}
