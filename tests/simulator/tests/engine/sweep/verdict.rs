//! What must hold after every run, whatever went wrong in it.

use std::time::Duration;

use model::{Ending, Happening, Phase, Release, Share};
use simulator::Backend;
use simulator::aws::{AliasWrite, Call, Fault, Routing, World};

use super::run::{Alias, Run, State, state};
use super::scenarios::{Request, Upset};
use super::trouble::{Foreign, Meddling, Name, Strike, Trouble, is_about};
use crate::support::{locks, summary};

/// From an alarm or an abort until a healthy alias is back, with a second for the writes.
const TIME_TO_SAFETY: Duration = Duration::from_secs(21);

/// How long the way back tries an alias whose trouble may pass.
const RETRIES_LAST: Duration = Duration::from_secs(5 * 60);

/// The promise that was broken.
pub type Verdict<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

pub(super) use ensure;

/// `usual` is when the answer comes with no trouble.
pub fn judge(backend: &Backend, run: &Run, usual: Option<Duration>) -> Verdict {
    let answered_at = run.one_answer(backend)?;
    let world = &mut *backend.world();
    let mut left = 0;
    for alias in &run.aliases {
        let label = label(world, &alias.name);
        let is_named = run
            .judge_alias(alias, &label, answered_at, world)
            .map_err(|it| format!("{label} {it}"))?;
        left += usize::from(is_named);
    }
    ensure!(
        (left > 0) == (run.ending() == Some(Ending::Stuck)),
        "{left} aliases are named as stuck"
    );
    // A lock that is written after its release has ended holds nothing.
    let late_write = run.met(|strike| is_late(strike) && strike.victim.service() == "dynamodb");
    ensure!(
        locks(world).is_empty() || late_write,
        "locks are left: {:?}",
        locks(world)
    );
    run.ran_hooks_once(world)?;
    run.sent_samples_once(world)?;
    run.kept_to_a_half(world)?;
    run.kept_its_gates(world)?;
    run.announced_what_happened(world)?;
    run.did_not_wait_for_the_bus(usual)?;
    run.earned_its_ending()
}

impl Run {
    /// `None` if it never started.
    pub fn ending(&self) -> Option<Ending> {
        self.release
            .as_ref()
            .filter(|release| release.execution.is_some())?
            .ending
    }

    pub fn told(&self) -> String {
        self.release
            .as_ref()
            .map_or("there is no release".to_owned(), summary)
    }

    pub fn met(&self, such: impl Fn(&Strike) -> bool) -> bool {
        self.script.strikes.iter().any(such)
    }

    /// Whether a fault in its way lasts for good, or outages or hangs follow one another until the way back has given up.
    fn is_sick(&self, alias: &Alias) -> bool {
        if self.hangs_outlast_retries(alias) {
            return true;
        }
        let strikes = self.script.strikes.iter();
        let first_outage = strikes
            .filter_map(Strike::outage)
            .map(|time| time.start)
            .min();
        self.met(|strike| {
            let outlasts_retries = strike
                .outage()
                .zip(first_outage)
                .is_some_and(|(time, first)| time.end >= first + RETRIES_LAST);
            strike.sickens(&alias.name) || (outlasts_retries && strike.is_in_way_of(&alias.name))
        })
    }

    /// Where something hangs for good, each retry of another alias waits for a round in which it does.
    fn stretched(&self, delay: Duration) -> Duration {
        if self.met(|strike| matches!(strike.trouble, Trouble::ForGood(Fault::Hangs, _))) {
            delay * 2
        } else {
            delay
        }
    }

    fn hangs_outlast_retries(&self, alias: &Alias) -> bool {
        let mut hung = Duration::ZERO;
        for strike in &self.script.strikes {
            if matches!(strike.trouble, Trouble::EveryAttempt(Fault::Hangs))
                && strike.is_in_way_of(&alias.name)
            {
                hung += strike.delay(&alias.name, None);
            }
        }
        self.stretched(hung) >= RETRIES_LAST
    }

    /// The way back writes an alias first, and the journal after.
    fn may_have_lost_progress(&self) -> bool {
        self.met(|strike| is_death(strike) || strike.victim.service() == "dynamodb")
    }

    pub fn foreign(&self, alias: &Alias) -> Option<&Foreign> {
        self.script
            .foreign
            .as_ref()
            .filter(|foreign| foreign.alias == alias.name)
    }

    /// Gives the time of the first answer, unless that came from the journal alone.
    fn one_answer(&self, backend: &Backend) -> Verdict<Option<Duration>> {
        let answers = self
            .release
            .as_ref()
            .map(|release| backend.answers(&release.id))
            .unwrap_or_default();
        let is_done =
            |release: &Release| release.phase == Phase::Done || release.execution.is_none();
        ensure!(self.release.as_ref().is_none_or(is_done), "it is not done");
        ensure!(
            answers
                .iter()
                .all(|answer| summary(&answer.release) == self.told()),
            "there were different outcomes"
        );
        let Some(sent) = &self.sent else {
            let has_ended = self
                .release
                .as_ref()
                .is_some_and(|release| release.ending.is_some());
            ensure!(self.refused || has_ended, "there was no outcome");
            // The patrol ends a release whose front door could neither start nor cancel it.
            ensure!(
                !self.refused || self.ending().is_none_or(|it| it == Ending::RolledBack),
                "it was reported as not started"
            );
            return Ok(answers.first().map(|answer| answer.at));
        };
        let replies = sent.replies(&backend.world());
        let Some((at, reply)) = replies.first() else {
            return Err("the stack got no reply".to_owned());
        };
        ensure!(*at < sent.answer_by, "the reply came after ServiceTimeout");
        ensure!(
            replies.iter().all(|(_, again)| again == reply),
            "there were different replies: {replies:?}"
        );
        // Only a sender that cannot know whether its reply arrived may repeat it.
        let unsure = self.met(|strike| strike.victim.service() != "lambda" || is_death(strike));
        ensure!(
            replies.len() == 1 || unsure,
            "the reply was sent {} times",
            replies.len()
        );
        ensure!(
            (reply["Status"] == "SUCCESS") == (self.ending() == Some(Ending::Released)),
            "the reply is {reply}"
        );
        for Alias {
            name: (_, function),
            old,
            new,
        } in self.aliases.iter().filter(|_| reply["Status"] == "SUCCESS")
        {
            let version = match self.scenario.request {
                Request::Create | Request::Update => &new.0,
                Request::RollBackUpdate => &old.0,
                _ => continue,
            };
            let attribute = reply["Data"][format!("{function}.Version")].as_str();
            ensure!(
                attribute == version.as_ref().map(|it| it.version.as_str()),
                "the reply is {reply}"
            );
        }
        Ok(Some(*at))
    }

    /// Returns whether the answer names the alias as stuck.
    fn judge_alias(
        &self,
        alias: &Alias,
        label: &str,
        answered_at: Option<Duration>,
        world: &mut World,
    ) -> Verdict<bool> {
        let is_named = self.matches_answer(alias, &state(world, &alias.name), label)?;
        // The answer lists every state in which a stuck alias may end up.
        if !is_named {
            self.was_still_after(answered_at, alias, world)?;
        }
        self.was_back_in_time(alias, world)?;
        self.kept_its_versions(alias, world).map(|()| is_named)
    }

    /// Lambda has no guard for these calls, so nothing can refuse one that arrives after its undo.
    fn had_late_unguarded_call(&self, alias: &Alias) -> bool {
        let unguarded = ["lambda:CreateAlias"];
        self.met(|strike| {
            is_late(strike)
                && is_about(&strike.victim, &alias.name)
                && unguarded.contains(&&*strike.victim.action)
        })
    }

    fn was_still_after(
        &self,
        answered_at: Option<Duration>,
        alias: &Alias,
        world: &World,
    ) -> Verdict {
        // A Delete that failed before it stopped its Create has not answered for that.
        let overtaken = self.scenario.request == Request::CancelCreate && self.ending().is_none();
        if let Some(write) =
            moves(world, alias).find(|write| answered_at.is_some_and(|at| write.at > at))
        {
            ensure!(
                overtaken || self.had_late_unguarded_call(alias),
                "moved after the answer: {write:?}"
            );
        }
        Ok(())
    }

    fn matches_answer(&self, alias: &Alias, now: &State, label: &str) -> Verdict<bool> {
        let (goes_back, ending) = (self.scenario.request.goes_back(), self.ending());
        let problems = self
            .release
            .iter()
            .flat_map(|release| &release.counts.problems.first);
        let named = problems
            .into_iter()
            .find(|problem| problem.starts_with(&format!("{label} alias")));
        let is_sick = self.is_sick(alias);
        if let Some(foreign) = self.foreign(alias) {
            ensure!(
                named.is_none_or(|named| is_sick || tells(named, now)),
                "is {now:?}, and yet: {named:?}"
            );
            return self
                .respected(foreign, alias, &now.0, label)
                .map(|()| named.is_some());
        }
        if let Some(named) = named {
            ensure!(
                is_sick,
                "is called stuck, though no fault of its own lasted"
            );
            let went_back_unrecorded = *now == alias.old && self.may_have_lost_progress();
            ensure!(
                tells(named, now) || went_back_unrecorded,
                "is {now:?}, and yet: {named}"
            );
            return Ok(true);
        }
        // A backend that may not read the stack takes this Delete for a plain one, which leaves adopted aliases.
        let is_blind = |strike: &Strike| {
            strike.victim.action == "cloudformation:DescribeStacks"
                && strike.trouble.fault() == Some(Fault::Rejected)
        };
        let deletes_creation = matches!(
            self.scenario.request,
            Request::RollBackCreate | Request::CancelCreate
        );
        let expected = match (goes_back, ending) {
            _ if deletes_creation && self.met(is_blind) && *now == alias.new => return Ok(false),
            (true, None) if self.scenario.request == Request::CancelCreate => return Ok(false),
            (false, Some(Ending::Released)) | (true, None | Some(Ending::RolledBack)) => &alias.new,
            _ => &alias.old,
        };
        ensure!(
            now == expected || self.had_late_unguarded_call(alias),
            "is {now:?}, unnamed, and not {expected:?}"
        );
        Ok(false)
    }

    /// Someone else's routing stands, unless the release first found the alias like that.
    fn respected(
        &self,
        foreign: &Foreign,
        alias: &Alias,
        now: &Option<Routing>,
        label: &str,
    ) -> Verdict {
        let (earlier, later) = self.script.calls.split_at(foreign.after);
        let version =
            |routing: &Option<Routing>| routing.as_ref().map(|routing| routing.version.clone());
        let (goes_back, landed) = (
            self.scenario.request.goes_back(),
            self.ending() == Some(Ending::Released),
        );
        if *now == foreign.left {
            let after_its_write = version(&foreign.replaced) == version(&alias.new.0);
            ensure!(
                goes_back || !landed || after_its_write,
                "was never released"
            );
            // What the release wrote and never took back must be in its answer.
            let interrupted =
                foreign.replaced != alias.old.0 && *now != alias.old.0 && goes_back == landed;
            let back_already =
                version(&foreign.replaced) == version(&alias.old.0) && alias.old.1 != alias.new.1;
            let is_told =
                self.told().contains(label) || self.scenario.request == Request::CancelCreate;
            return if interrupted && !back_already && !is_told {
                Err("is not mentioned".to_owned())
            } else {
                Ok(())
            };
        }
        // After a fault, the first look may have to be taken again.
        let is_read = |call: &Call| call.action == "lambda:GetAlias" && is_about(call, &alias.name);
        let unread = !earlier.iter().any(is_read)
            || (self.script.strikes.len() > 1 && !earlier.iter().any(Call::writes_alias));
        let is_sick = self.is_sick(alias);
        let taken_up = !goes_back && unread && ((landed && *now == alias.new.0) || is_sick);
        // DeleteAlias takes no RevisionId, and a resource's own alias goes with it wherever it points.
        let owns = matches!(
            self.scenario.request,
            Request::RollBackCreate | Request::CancelCreate | Request::Delete
        );
        let next = later.iter().find(|call| is_about(call, &alias.name));
        let deleted =
            now.is_none() && (owns || next.is_some_and(|call| call.action == "lambda:DeleteAlias"));
        ensure!(
            taken_up || deleted,
            "was left on {:?} by someone else, and is on {now:?}",
            foreign.left
        );
        Ok(())
    }

    fn was_back_in_time(&self, alias: &Alias, world: &World) -> Verdict {
        let undoing = self
            .trail
            .iter()
            .find(|event| matches!(event.what, Happening::Undoing { .. }));
        let Some(since) = undoing
            .map(|event| World::time_of(event.at))
            .into_iter()
            .chain(self.called_back_at)
            .min()
        else {
            return Ok(());
        };
        let is_sick = self.is_sick(alias);
        if is_sick
            || self.ending().is_none()
            || self.foreign(alias).is_some()
            || self.had_late_unguarded_call(alias)
        {
            return Ok(());
        }
        let new = self.new_version();
        let back = moves(world, alias)
            .rfind(|write| write.before.as_ref().is_some_and(|before| before.uses(new)));
        let took = back.map_or(Duration::ZERO, |write| write.at.saturating_sub(since));
        let alarm = (self.scenario.upset == Some(Upset::Alarm)).then_some(&self.aliases[0].name.0);
        let delays = self
            .script
            .strikes
            .iter()
            .map(|strike| strike.delay(&alias.name, alarm));
        let allowed = TIME_TO_SAFETY + self.stretched(delays.sum());
        ensure!(
            took <= allowed,
            "was back after {took:?}, not within {allowed:?}"
        );
        Ok(())
    }

    fn kept_its_versions(&self, alias: &Alias, world: &mut World) -> Verdict {
        let versions = world
            .function_in(&alias.name.0, alias.name.1)
            .version_numbers();
        let gone: Vec<_> = (1..=3)
            .filter(|version| !versions.contains(version))
            .collect();
        let prunes = if self.ending() == Some(Ending::Released) {
            self.scenario.prunes
        } else {
            &[]
        };
        // The release's way back then leads to where someone else had put the alias.
        let moved = self.foreign(alias).is_some() && !prunes.is_empty();
        ensure!(
            gone.iter()
                .all(|it| prunes.contains(it) || (moved && *it == 3)),
            "has lost the versions {gone:?}"
        );
        let warned = self
            .release
            .as_ref()
            .is_some_and(|release| release.counts.warnings.count > 0);
        ensure!(
            warned || prunes.iter().all(|it| gone.contains(it)),
            "was not pruned, and nothing says so"
        );
        Ok(())
    }

    fn ran_hooks_once(&self, world: &World) -> Verdict {
        let is_due = self.ending() == Some(Ending::Released)
            && self.scenario.manifest.concat().contains("Traffic");
        for hook in ["orders", "smoke"] {
            let runs = world
                .invocations
                .iter()
                .filter(|run| run.function == hook)
                .count();
            ensure!(
                runs == 1 || (runs == 0 && !is_due),
                "the hook {hook} ran {runs} times"
            );
        }
        Ok(())
    }

    /// An engine that gave up at the first trouble would keep every other promise.
    fn earned_its_ending(&self) -> Verdict {
        let (ending, usual) = (self.ending(), self.scenario.ending);
        // Logs that cannot be read undo nothing.
        let could_read_logs = !self.met(|strike| {
            let lasts = matches!(strike.trouble, Trouble::ForGood(..) | Trouble::Outage(..));
            lasts && ["logs", "lambda"].contains(&strike.victim.service())
        });
        let is_upset = self.scenario.upset.is_some_and(|it| {
            matches!(
                it,
                Upset::HookFails | Upset::SampleFails | Upset::Errors | Upset::NoMetrics
            ) || (it == Upset::Exceptions && could_read_logs)
                || self.called_back_at.is_some()
        });
        ensure!(
            !is_upset || ending != Some(Ending::Released),
            "it landed all the same"
        );
        let is_refusal = self.scenario.request.goes_back() && ending == Some(Ending::RolledBack);
        let may_refuse =
            self.scenario.request == Request::Rollback && self.script.foreign.is_some();
        ensure!(!is_refusal || may_refuse, "a way back was refused");
        let is_harmless = |strike: &Strike| match (strike.trouble, strike.victim.service()) {
            (Trouble::Meddle(meddling), _) => meddling == Meddling::Describe,
            (_, "events") => true,
            (Trouble::ForGood(..), _) => false,
            (Trouble::Once(Fault::ReplyLost), _)
            | (Trouble::EveryAttempt(Fault::Throttled), "lambda") => true,
            (_, "dynamodb" | "states" | "s3") => ending.is_some(),
            _ => is_death(strike),
        };
        // The third death in a row is taken for a worker that cannot work, and a hook is never run twice.
        let excused = self.script.strikes.len() > 2 || self.told().contains("outcome unknown");
        ensure!(
            excused || !self.script.strikes.iter().all(is_harmless) || ending == Some(usual),
            "it should be {usual:?}"
        );
        Ok(())
    }
}

pub fn is_late(strike: &Strike) -> bool {
    matches!(strike.trouble.fault(), Some(Fault::LandsAfter(_)))
}

pub fn is_death(strike: &Strike) -> bool {
    matches!(
        strike.trouble.fault(),
        Some(Fault::Kills | Fault::KillsFirst)
    )
}

/// The writes that changed its routing.
fn moves<'a>(
    world: &'a World,
    alias: &'a Alias,
) -> impl DoubleEndedIterator<Item = &'a AliasWrite> {
    let (place, function) = &alias.name;
    world
        .alias_writes
        .iter()
        .filter(move |it| it.place == *place && it.function == *function && it.before != it.after)
}

/// As messages name it.
fn label(world: &World, (place, function): &Name) -> String {
    if *place == world.home {
        function.to_string()
    } else {
        format!("{function} in {place}")
    }
}

/// Whether `problem` lists `now` among the states that the alias may be in.
fn tells(problem: &str, (routing, _): &State) -> bool {
    let whereabouts = routing
        .clone()
        .map_or("absent".to_owned(), |Routing { version, extra }| {
            format!(
                "on {}",
                model::Routing {
                    version,
                    extra: extra.map(|(version, weight)| Share { version, weight })
                }
            )
        });
    let is = problem.split_once(" is ").map_or("", |(_, is)| is);
    let states = is
        .split(" and was ")
        .next()
        .and_then(|is| is.split(", as someone").next())
        .unwrap_or_default();
    states.split(" or ").any(|state| state == whereabouts)
        || (is.starts_with("still there") && routing.is_some())
}
