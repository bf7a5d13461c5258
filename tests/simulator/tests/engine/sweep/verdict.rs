//! What must hold after every run.

use model::{Ending, Release};
use serde_json::Value;
use simulator::Backend;
use simulator::aws::{Fault, Routing, World};

use super::trouble::{Script, Trouble};
use crate::support::{SHOP, live, locks, summary};

macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(format!($($message)+));
        }
    };
}

/// `refused`: the front door reported that the release could not start.
pub fn judge(backend: &Backend, id: &str, refused: bool, script: &Script) -> Result<Option<Ending>, String> {
    let answers = backend.answers(id);
    let world = &mut *backend.world();
    ensure!(script.trouble.is_none() || script.victim.is_some(), "the fault never fired");
    ensure!(locks(world).is_empty(), "locks are left: {:?}", locks(world));
    let Some(release) = answers.first().map(|answer| &answer.release) else {
        ensure!(refused && world.alias_writes.is_empty(), "there was no outcome");
        return Ok(None);
    };
    let (ending, told) = (release.ending.ok_or("it was answered with no ending")?, summary(release));
    ensure!(answers.iter().all(|answer| summary(&answer.release) == told), "there were different outcomes");
    ensure!(!refused || ending == Ending::RolledBack, "it was reported as not started, and yet: {told}");
    ensure!(stored(world, id, "head")["Phase"] == "Done", "it is not done");
    let recorded = || stored(world, id, "target#000000")["Moves"].as_array().unwrap().len();
    ensure!(world.alias_writes.is_empty() || recorded() == SHOP.len(), "the journal has lost what a rollback needs");
    check_aliases(world, release, script)
        .and_then(|()| check_hooks(world, ending))
        .map_err(|broken| format!("{broken}\n{told}"))?;
    check_ending_is_earned(world, release, script).map(|()| Some(ending))
}

fn stored(world: &World, id: &str, sort_key: &str) -> Value {
    let item =
        world.table.items().find(|item| item["pk"]["S"] == format!("release#{id}") && item["sk"]["S"] == sort_key);
    serde_json::from_str(item.unwrap()["body"]["S"].as_str().unwrap()).unwrap()
}

fn check_aliases(world: &mut World, release: &Release, script: &Script) -> Result<(), String> {
    let mut left = 0;
    for (name, before) in SHOP.into_iter().zip(&script.before) {
        let now = live(world, name);
        let named = release.counts.problems.first.iter().find(|problem| problem.starts_with(name));
        match &script.foreign {
            Some((changed, theirs)) if *changed == name => {
                // DeleteAlias takes no RevisionId, so it cannot notice a write that comes just before it.
                let unguarded = script.victim.as_ref().is_some_and(|call| call.action == "lambda:DeleteAlias");
                ensure!(
                    now == *theirs || unguarded,
                    "{name} was left on {theirs:?} by someone else, and is on {now:?}"
                );
                let not_as_it_was = script.replaced != *before && now != *before;
                let should_name = not_as_it_was && now == *theirs && release.ending != Some(Ending::Released);
                let is_named = named.is_some_and(|problem| problem.contains(&whereabouts(&now)));
                ensure!(is_named == should_name, "{name} is on {now:?}, and named: {named:?}");
                left += usize::from(named.is_some());
            }
            _ if release.ending == Some(Ending::Released) => {
                ensure!(now == Some(Routing::to(4)), "{name} is on {now:?}")
            }
            _ if now == *before => ensure!(named.is_none(), "{name} is back, and is called stuck"),
            // Nor does CreateAlias, so nothing can refuse one that arrives after its undo.
            _ if before.is_none() && matches!(script.trouble, Some(Trouble::EveryAttempt(Fault::LandsAfter(_)))) => {}
            _ => {
                ensure!(
                    named.is_some_and(|problem| problem.contains(&whereabouts(&now))),
                    "{name} is left on {now:?}, unnamed"
                );
                left += 1;
            }
        }
    }
    ensure!((left > 0) == (release.ending == Some(Ending::Stuck)), "{left} aliases are left");
    Ok(())
}

fn whereabouts(routing: &Option<Routing>) -> String {
    routing.as_ref().map_or("absent".to_owned(), |routing| format!("on version {}", routing.version))
}

fn check_hooks(world: &World, ending: Ending) -> Result<(), String> {
    for hook in ["orders", "smoke"] {
        let runs = world.invocations.iter().filter(|run| run.function == hook).count();
        ensure!(runs == 1 || (runs == 0 && ending != Ending::Released), "the hook {hook} ran {runs} times");
    }
    Ok(())
}

/// An engine that gave up at the first trouble would keep every other promise.
fn check_ending_is_earned(world: &mut World, release: &Release, script: &Script) -> Result<(), String> {
    let (Some(trouble), Some(victim)) = (script.trouble, &script.victim) else { return Ok(()) };
    let told = summary(release);
    let lasting = matches!(trouble, Trouble::FromNowOn(_)) || script.foreign.is_some();
    ensure!(release.ending != Some(Ending::Stuck) || lasting, "a passing fault left it stuck: {told}");
    let harmless = match trouble {
        Trouble::EveryAttempt(Fault::Throttled) => victim.service() == "lambda",
        Trouble::Once(Fault::ReplyLost) | Trouble::AliasDescribed => true,
        Trouble::Once(Fault::Kills) => !told.contains("outcome unknown"),
        _ => false,
    };
    let doomed = world.function("smoke").result.is_err();
    ensure!(!harmless || doomed || release.ending == Some(Ending::Released), "it should have landed: {told}");
    Ok(())
}
