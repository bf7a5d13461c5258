//! What the trail says as a release passes from phase to phase.

use judge::auto::{self, Move};

use crate::{Actor, Course, Gate, Happening, InWave, Phase, Plan, Release, Summary};

impl Happening {
    /// What the trail says when `release` has just begun its phase.
    pub fn at_start_of_phase(release: &Release, plan: &Plan) -> Option<Self> {
        let in_wave = |wave: u32| InWave::of(wave, release);
        let traffic = plan.traffic();
        let time = traffic.wait_in(release.phase, release);
        let is_paced = |wave| traffic.is_paced(release.wave(wave));
        Some(match release.phase {
            Phase::Expand => Self::started(release),
            Phase::Prepare => Self::Preparing {
                targets: release.targets().end,
            },
            Phase::Publish => Self::Publishing,
            Phase::Sample { wave } => Self::Sampling {
                wave: in_wave(wave),
            },
            Phase::BeforeTraffic { wave } => Self::RunningHooks {
                wave: in_wave(wave),
                after_traffic: false,
            },
            Phase::AfterTraffic { wave } => Self::RunningHooks {
                wave: in_wave(wave),
                after_traffic: true,
            },
            Phase::Approve(gate) => Self::awaiting_approval(gate, release, plan),
            Phase::EvenShift { wave } => Self::Shifting {
                wave: in_wave(wave),
                weight: judge::EVEN_WEIGHT,
            },
            Phase::Judge { wave } | Phase::EvenJudge { wave } => Self::AwaitingMetrics {
                wave: in_wave(wave),
            },
            Phase::Shift { wave, step: 0 } if is_paced(wave) => Self::ChoosingWeights {
                wave: in_wave(wave),
            },
            Phase::Wait { wave, step: 1 } if is_paced(wave) => Self::AwaitingEvidence {
                wave: in_wave(wave),
            },
            Phase::Wait { wave, step: 2.. } if is_paced(wave) => return None,
            Phase::Shift { wave, step } if is_paced(wave) && step < auto::STEPS => return None,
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
            Phase::Invoke { .. } => Self::Invoking,
            Phase::Undo { .. } => Self::going_back(&release.course),
            Phase::FinishUndo => Self::FinishingUndo,
            Phase::Unlock => Self::Unlocking,
            Phase::Prune => Self::Pruning,
            Phase::Reply => Self::ended(release),
            Phase::Done => return None,
        })
    }

    /// What the trail says when `release` has done all of its phase.
    pub fn at_end_of_phase(release: &Release, plan: &Plan) -> Option<Self> {
        match release.phase {
            Phase::EvenShift { wave } => Some(Self::Shifted {
                wave: InWave::of(wave, release),
                weight: judge::EVEN_WEIGHT,
            }),
            Phase::Sample { wave } => Some(Self::Sampled {
                wave: InWave::of(wave, release),
                findings: release.samples.clone(),
            }),
            Phase::Shift { wave, step }
                if plan.traffic().is_paced(release.wave(wave)) && step < auto::STEPS =>
            {
                Self::shifted_by_auto(InWave::of(wave, release), release)
            }
            Phase::Wait { wave, .. } if release.watch.next_move == Some(Move::Land) => {
                Some(Self::Judged {
                    wave: InWave::of(wave, release),
                    judged: release.judged.clone()?,
                })
            }
            Phase::Shift { wave, step } if release.wave(wave).moves => Some(Self::Shifted {
                wave: InWave::of(wave, release),
                weight: plan.traffic().weight_at(step),
            }),
            _ => None,
        }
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
        Self::Ended {
            ending: release.earned_ending(),
            code: release.failure_code(),
            summary: summary.to_string(),
            output: summary.output().cloned(),
        }
    }

    fn shifted_by_auto(wave: InWave, release: &Release) -> Option<Self> {
        let [least, most] = release.watch.weights?;
        if least == most {
            return Some(Self::Shifted { wave, weight: most });
        }
        Some(Self::ShiftedEach { wave, least, most })
    }

    fn awaiting_approval(gate: Gate, release: &Release, plan: &Plan) -> Self {
        let traffic = plan.traffic();
        let last_step = gate.steps_taken().checked_sub(1);
        Self::AwaitingApproval {
            wave: InWave::of(gate.wave(), release),
            weight: last_step.map(|step| traffic.weight_at(step)),
            time: traffic.approval_at(gate, release).unwrap_or_default(),
        }
    }

    fn going_back(course: &Course) -> Self {
        match course.failure() {
            Some(failure) => Self::Undoing {
                code: failure.code,
                reason: failure.to_string(),
                output: failure.output.clone(),
            },
            None => Self::GoingBack {
                deleting: *course == Course::Removing,
            },
        }
    }
}
