//! What one look makes of a wave, and what the release does about it once the steps are over.

use std::time::Duration;

use judge::auto::Progress;
use judge::{Doubt, Judgement, Remedy, Verdict};
use model::{Judged, Subject, WhenSuspect, WhenTooFewCalls, in_words};
use text::{counted, cut_words};

const SUMMARY_BYTES: usize = 1000;

/// The findings in a wave's targets, as far as they have been added.
#[derive(Default)]
pub(super) struct Findings {
    pub reads_logs: bool,
    pub progress: Progress,
    /// Those of the first target that is as bad as any.
    worst: Option<(Verdict, Option<Doubt>)>,
    summary: String,
    /// How many targets have that verdict.
    alike: u32,
    /// Some function that is in doubt has `WhenSuspect: Rollback`.
    refuses_suspects: bool,
    /// The first function with too few calls whose settings undo the release for that.
    refusing: Option<String>,
    /// Of the functions with too few calls that wait for more, the one that may wait the least.
    waiting: Option<Patience>,
}

struct Patience {
    longest: Duration,
    finding: String,
}

/// How much time a release has had at its last step, and whether it has more.
pub(super) struct Times {
    /// Since the last look was due.
    pub waited: Duration,
    pub is_even_step: bool,
    pub may_wait_in_doubt: bool,
    pub may_take_even_step: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Conclusion {
    GoOn,
    TakeEvenStep,
    WaitInDoubt,
    /// With the finding.
    WaitForCalls(String),
    /// With the reason.
    Undo(String),
}

impl Findings {
    pub fn add(&mut self, judgement: &Judgement, subjects: &[Subject]) {
        self.progress.add(judgement);
        let own = (judgement.verdict, judgement.doubt());
        if self.worst.is_some_and(|(verdict, _)| verdict < own.0) {
            self.alike = 0;
        }
        if self.worst < Some(own) {
            self.worst = Some(own);
            self.summary = in_its_place(judgement, &judgement.to_string());
        }
        if self.worst.is_some_and(|(verdict, _)| verdict == own.0) {
            self.alike += 1;
        }
        for (finding, subject) in judgement.functions.iter().zip(subjects) {
            let settings = &subject.settings;
            self.reads_logs |= !settings.no_logs;
            if finding.doubt.is_some() && settings.when_suspect == WhenSuspect::Rollback {
                self.refuses_suspects = true;
            }
            if !finding.has_too_few_calls() {
                continue;
            }
            let key = &finding.function.key;
            let words = || in_its_place(judgement, &format!("{key}: {}", finding.too_few_calls()));
            let longest = settings.longest_wait();
            let waits_least = self
                .waiting
                .as_ref()
                .is_none_or(|other| longest < other.longest);
            match settings.when_too_few_calls {
                WhenTooFewCalls::Undo if self.refusing.is_none() => self.refusing = Some(words()),
                WhenTooFewCalls::Wait if waits_least => {
                    let finding = words();
                    self.waiting = Some(Patience { longest, finding });
                }
                WhenTooFewCalls::Undo | WhenTooFewCalls::Wait | WhenTooFewCalls::Continue => {}
            }
        }
    }

    /// `None` if no target has a canary that is judged.
    pub fn judged(&self) -> Option<Judged> {
        let (verdict, _) = self.worst?;
        let mut summary = self.summary.clone();
        if self.alike > 1 {
            let others = counted(self.alike - 1, "more target", "more targets");
            summary += &format!(" The same verdict holds in {others}.");
        }
        if self.progress.is_auto() && verdict < Verdict::InDoubt {
            summary = format!("{} {summary}", self.progress);
        }
        Some(Judged { verdict, summary })
    }

    pub fn wants_even_step(&self, times: &Times) -> bool {
        self.remedy(times) == Some(Remedy::EvenStep)
    }

    pub fn conclude(&self, times: &Times) -> Conclusion {
        let remedy = self.remedy(times);
        let summary = self.judged().map(|judged| judged.summary);
        let unsettled = format!(
            "a doubt was not settled in the time that the release could wait. {}",
            summary.unwrap_or_default()
        );
        if remedy == Some(Remedy::Undo) {
            return Conclusion::Undo(unsettled);
        }
        // By the step at 50%, the release has passed this test.
        if !times.is_even_step
            && let Some(conclusion) = self.for_want_of_calls(times.waited)
        {
            return conclusion;
        }
        match remedy {
            Some(Remedy::Wait) => Conclusion::WaitInDoubt,
            Some(Remedy::EvenStep) => Conclusion::TakeEvenStep,
            Some(Remedy::LandAsSuspect) if self.refuses_suspects => {
                Conclusion::Undo(format!("{unsettled} WhenSuspect is Rollback"))
            }
            None if self.progress.leans_worse() && times.may_wait_in_doubt => {
                Conclusion::WaitInDoubt
            }
            Some(Remedy::LandAsSuspect | Remedy::Undo) | None => Conclusion::GoOn,
        }
    }

    fn remedy(&self, times: &Times) -> Option<Remedy> {
        let (_, doubt) = self.worst?;
        let doubt = doubt?;
        let has_time = match doubt {
            Doubt::ThinTraffic => times.may_take_even_step,
            Doubt::Lesser | Doubt::Grave => times.may_wait_in_doubt,
        };
        Some(doubt.remedy(has_time))
    }

    fn for_want_of_calls(&self, waited: Duration) -> Option<Conclusion> {
        if let Some(finding) = &self.refusing {
            let reason = format!("{finding} WhenTooFewCalls is Undo");
            return Some(Conclusion::Undo(reason));
        }
        let Patience { longest, finding } = self.waiting.as_ref()?;
        if waited < *longest {
            return Some(Conclusion::WaitForCalls(finding.clone()));
        }
        let reason = format!("{finding} It has waited {} for more", in_words(*longest));
        Some(Conclusion::Undo(reason))
    }
}

fn in_its_place(judgement: &Judgement, words: &str) -> String {
    let placed = match judgement.target {
        Some(place) => format!("In {place}, {words}"),
        None => words.to_owned(),
    };
    cut_words(&text::one_line(&placed), SUMMARY_BYTES)
}
