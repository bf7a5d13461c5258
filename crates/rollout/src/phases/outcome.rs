//! Counts what became of each alias, for the release's summary.

use model::{AliasChange, Counts, Course, Purpose, Release, Routing, Target, UndoResult};

use crate::context::Context;
use crate::way_back::is_back;

pub(crate) fn count(context: &Context<'_>, counts: &mut Counts, target: &Target) {
    let release = context.release;
    for change in &target.changes {
        let function = context.label(change);
        let alias = &change.alias.name;
        let located = || format!("{function} alias {alias} {}", whereabouts(release, change));
        // A release that was refused has kept nothing back.
        let is_moot = change.held.is_some() && release.failure().is_some();
        if let Some(warning) = &change.warning
            && !is_moot
        {
            counts.warnings.push(warning.clone());
        }
        if release.course != Course::Forward && !is_back(release, change) {
            counts.problems.push(located());
        } else if change.is_taken_over() {
            let is_named_by_failure = release
                .failure()
                .is_some_and(|failure| failure.subject.as_ref() == Some(&function));
            if !is_named_by_failure {
                counts.warnings.push(located());
            }
        } else if release.failure().is_some() {
            if change.undo == Some(UndoResult::Restored) {
                counts.restored.push(function);
            }
        } else if change.moves_traffic() {
            counts.moved += 1;
            if release.course.is_way_back() {
                let to = change
                    .after()
                    .map_or("deleted".to_owned(), |routing| format!("to {routing}"));
                counts.restored.push(format!("{function}:{alias} {to}"));
            }
        }
    }
}

/// Where an alias is that is not where the release meant it to be, and why.
fn whereabouts(release: &Release, change: &AliasChange) -> String {
    let cause = match &change.undo {
        Some(UndoResult::TakenOver(theirs)) => {
            return format!("is {}, as someone else left it", on(theirs.as_ref()));
        }
        Some(UndoResult::Refused(reason) | UndoResult::Retrying(reason)) => reason,
        Some(UndoResult::Restored) => "its provisioned concurrency is still warming up",
        None => "no attempt to put it back is on record",
    };
    let is_way_back = release.course.is_way_back();
    let (mut states, was) = match &change.purpose {
        Purpose::Restore { from, to } if !change.tracked.is_read() => (from.clone(), to.as_ref()),
        Purpose::Restore { to, .. } if is_way_back => (change.tracked.possible(), to.as_ref()),
        Purpose::Stay if is_way_back => return format!("is still there ({cause})"),
        Purpose::Advance | Purpose::Restore { .. } | Purpose::Stay => {
            (change.tracked.possible(), change.before())
        }
    };
    if states.is_empty() {
        return format!("could not be put {} ({cause})", on(was));
    }
    states.reverse();
    states.dedup();
    let states: Vec<_> = states.iter().map(|state| on(state.as_ref())).collect();
    format!("is {} and was {} ({cause})", states.join(" or "), on(was))
}

fn on(routing: Option<&Routing>) -> String {
    routing.map_or("absent".to_owned(), |routing| format!("on {routing}"))
}
