//! Feeds the judge once a minute while a canary waits, and acts on its verdict.

mod trial;

use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use journal::{Stored, keys};
use judge::Verdict;
use model::{
    Failure, FailureCode, Happening, InWave, Judged, Phase, Release, Traffic, Trial, Waiting,
    WhenTooFewCalls, in_words,
};
use text::{counted, cut_words};
use tokio::time::timeout;
pub(crate) use trial::{check_readable, predict};

use crate::context::{Context, Halt};
use crate::schedule::{self, BATCH, WaitDecision};

const EVERY: Duration = Duration::from_secs(60);
const FIRST_LOOK: Duration = Duration::from_secs(15);
/// How long an undo waits for the evidence to be stored.
const LAST_SAVE: Duration = Duration::from_secs(2);

/// What one look makes of a wave.
#[derive(Default)]
struct Look {
    /// That of the first target with the worst verdict.
    judged: Option<Judged>,
    /// How many targets have that verdict.
    alike: u32,
    /// The first function with too few calls whose settings undo the release for that, or would if this were the end.
    refusing: Option<String>,
    /// The function with too few calls that may wait the least for more: how long, and what it has had.
    waiting: Option<(Duration, String)>,
}

/// Looks if that is due, and says whether the wait may end.
pub(crate) async fn check(
    context: &Context<'_>,
    release: &mut Release,
) -> Result<WaitDecision, Halt> {
    let Some(wave) = schedule::judged_wave(release, context.traffic()) else {
        return Ok(WaitDecision::Go(None));
    };
    let (now, ends) = (
        context.now(),
        schedule::wait_ends(release, context.traffic()),
    );
    let concludes = matches!(release.phase, Phase::Judge { .. });
    let not_yet = if concludes {
        WaitDecision::Stay(context.aws.clock().until(ends))
    } else {
        WaitDecision::Go(None)
    };
    let Some(next_look) = release.watch.next_look else {
        let begin =
            stream::iter(release.wave(wave).targets()).map(|index| open(context, wave, index));
        begin
            .buffer_unordered(BATCH as usize)
            .try_for_each(async |_| Ok(()))
            .await?;
        release.watch.next_look = Some(context.now() + FIRST_LOOK);
        return Ok(not_yet);
    };
    let (is_last, promoted) = (concludes && now >= ends, release.promoted == Some(wave));
    let wants_calls =
        is_last && matches!(release.held_up_by, Some(Waiting::MoreCalls(_))) && !promoted;
    // A round over the aliases that is under way is finished first, or a slow last look would keep interrupting it.
    if is_last && release.visited > 0 {
        return Ok(WaitDecision::Stay(Duration::ZERO));
    }
    if now < next_look && (!is_last || wants_calls) {
        return Ok(if is_last {
            WaitDecision::Stay(EVERY)
        } else {
            not_yet
        });
    }
    let look = look(context, wave).await?;
    release.watch.next_look = Some(context.now() + EVERY);
    let Some(judged) = look.summary() else {
        return Ok(WaitDecision::Go(None));
    };
    release.judged = Some(judged.clone());
    if judged.verdict == Verdict::Worse {
        return Err(failure(format!(
            "the new version is worse. {}",
            judged.summary
        )));
    }
    if !is_last {
        return Ok(not_yet);
    }
    // Whoever promotes has decided not to wait for more calls.
    match (look.refusing, look.waiting) {
        _ if promoted => {}
        (Some(finding), _) => return Err(failure(format!("{finding} WhenTooFewCalls is Undo"))),
        (None, Some((longest, finding))) if now >= ends + longest => {
            return Err(failure(format!(
                "{finding} It has waited {} for more",
                in_words(longest)
            )));
        }
        (None, Some((_, finding))) => {
            release.held_up_by = Some(Waiting::MoreCalls(finding));
            return Ok(WaitDecision::Stay(EVERY));
        }
        (None, None) => {}
    }
    Ok(WaitDecision::Go(Some(Happening::Judged {
        wave: InWave::of(wave, release),
        judged,
    })))
}

/// Is told of each step of a wave that is judged. The first begins a new canary, and the last ends it.
pub(crate) fn note_shift(release: &mut Release, traffic: &Traffic, step: u32, now: Timestamp) {
    release.watch.shifts.truncate(step as usize);
    release.watch.shifts.push(now);
    release.watch.next_look.take_if(|_| step == 0);
    let last = release
        .judged
        .as_ref()
        .filter(|_| step as usize == traffic.steps.len());
    if let Some(judged) = last.filter(|judged| judged.verdict == Verdict::TooFewCalls) {
        release
            .counts
            .warnings
            .push_new(format!("it went on unjudged: {}", judged.summary));
    }
}

fn failure(message: String) -> Halt {
    Failure::new(FailureCode::Analysis, message).into()
}

/// Stops at the first target that is worse, so that one which hangs delays no undo.
async fn look(context: &Context<'_>, wave: u32) -> Result<Look, Halt> {
    let looks = stream::iter(context.release.wave(wave).targets())
        .map(|index| look_at(context, wave, index));
    let (mut looks, mut look) = (
        pin!(looks.buffer_unordered(BATCH as usize)),
        Look::default(),
    );
    while let Some(trial) = looks.try_next().await? {
        if trial.is_some_and(|trial| look.add(&trial) == Verdict::Worse) {
            break;
        }
    }
    Ok(look)
}

async fn look_at(context: &Context<'_>, wave: u32, index: u32) -> Result<Option<Trial>, Halt> {
    let Some(mut trial) = open(context, wave, index).await? else {
        return Ok(None);
    };
    let shifts = context
        .release
        .watch
        .shifts
        .iter()
        .zip(&context.traffic().steps);
    let weights: Vec<(Timestamp, f64)> = shifts.map(|(at, step)| (*at, step.weight)).collect();
    trial::read_minutes(context.aws, &mut trial, &weights).await?;
    if judge::judge(&trial.evidence).verdict == Verdict::Worse {
        let _ = timeout(LAST_SAVE, context.journal().save(&mut trial)).await;
    } else {
        context.journal().save(&mut trial).await?;
    }
    Ok(Some(trial.into_inner()))
}

/// The target's trial, which is begun if need be. `None` if none of its canaries is judged.
async fn open(context: &Context<'_>, wave: u32, index: u32) -> Result<Option<Stored<Trial>>, Halt> {
    let (release, key) = (context.release, keys::trial(&context.release.id, index));
    if let Some(trial) = context.journal().get(&key).await? {
        return Ok(Some(trial));
    }
    let target = context
        .releases
        .targets(&release.id, index..index + 1)
        .await?
        .remove(0);
    let share = judge::share(
        release.waves.len() as u32,
        release.wave(wave).targets().len() as u32,
    );
    let shifted = release
        .watch
        .shifts
        .first()
        .copied()
        .unwrap_or(release.since);
    let (mut trial, _) = trial::begin(context.aws, target.changes.iter(), share, shifted).await?;
    trial.evidence.target = (release.targets().end > 1).then(|| target.place.to_string());
    Ok(if trial.subjects.is_empty() {
        None
    } else {
        Some(context.journal().put(&key, trial).await?)
    })
}

impl Look {
    fn add(&mut self, trial: &Trial) -> Verdict {
        let judgement = judge::judge(&trial.evidence);
        let placed = |text: String| {
            let place = judgement
                .target
                .map(|place| format!("In {place}, "))
                .unwrap_or_default();
            cut_words(&text::one_line(&(place + &text)), 1000)
        };
        let verdict = judgement.verdict;
        if self
            .judged
            .as_ref()
            .is_none_or(|judged| judged.verdict < verdict)
        {
            (self.judged, self.alike) = (
                Some(Judged {
                    verdict,
                    summary: placed(judgement.to_string()),
                }),
                0,
            );
        }
        self.alike += u32::from(
            self.judged
                .as_ref()
                .is_some_and(|judged| judged.verdict == verdict),
        );
        let findings = judgement.functions.iter().zip(&trial.subjects);
        for (finding, subject) in
            findings.filter(|(finding, _)| finding.verdict == Verdict::TooFewCalls)
        {
            let sooner = self
                .waiting
                .as_ref()
                .is_none_or(|(longest, _)| subject.longest_wait < *longest);
            match subject.when_too_few_calls {
                WhenTooFewCalls::Undo => {
                    _ = self
                        .refusing
                        .get_or_insert_with(|| placed(finding.to_string()))
                }
                WhenTooFewCalls::Wait if sooner => {
                    self.waiting = Some((subject.longest_wait, placed(finding.to_string())));
                }
                WhenTooFewCalls::Wait | WhenTooFewCalls::Continue => {}
            }
        }
        verdict
    }

    fn summary(&self) -> Option<Judged> {
        let mut judged = self.judged.clone()?;
        if self.alike > 1 {
            let others = counted(self.alike - 1, "more target", "more targets");
            judged.summary += &format!(" The same verdict holds in {others}.");
        }
        Some(judged)
    }
}
