//! What a person asks of `rollback`, and what comes of it.

use model::{AliasChange, Choice, Destination, Plan, Purpose, Release, Routing};

use super::preview::Foreseen;
use crate::operator::{ReleaseRecord, Which};

#[derive(Clone, Copy)]
pub struct RollbackRequest<'a> {
    /// `None`: the release of the functions in `only`.
    pub which: Option<Which<'a>>,
    /// The keys or function names to take back. Empty means all.
    pub only: &'a [String],
    pub force: bool,
    /// Takes one alias to this version.
    pub to: Option<u64>,
    /// Reads every alias, however long that takes, and returns obstacles in place of refusing.
    pub dry_run: bool,
}

pub enum RollbackDecision {
    Start(Box<Rollback>),
    /// There is nothing to do, as a person has done it.
    Done {
        /// The release that did it, or that it took back.
        release: Box<Release>,
        explanation: String,
    },
    /// This release is about to settle what is to be done. Ask again in a moment.
    Wait(Box<Release>),
}

pub struct Rollback {
    pub plan: Plan,
    /// The release that is taken back, which may still be running. `None` for a move to a given version.
    pub undone: Option<Release>,
    pub aliases: Vec<Foreseen>,
    /// The keys or names of the functions that the person rejected. Empty if they named a release or a stack.
    pub(super) rejected: Vec<String>,
    /// What the person should know before it starts.
    pub warnings: Vec<String>,
    /// In a dry run, why it would be refused.
    pub refusal: Option<String>,
}

impl Rollback {
    /// The aliases that still serve what was rejected, going by the `record` of this rollback once it has ended.
    pub fn still_in_service<'a>(&self, record: &'a ReleaseRecord) -> Vec<&'a AliasChange> {
        let changes = record.changes().map(|(_, change)| change);
        changes
            .filter(|change| self.is_still_in_service(change))
            .collect()
    }

    fn is_still_in_service(&self, change: &AliasChange) -> bool {
        let Purpose::Restore { from, to } = &change.purpose else {
            return false;
        };
        let Some(now) = change.last_seen() else {
            return false;
        };
        let is_named = self.rejects(change);
        let Some(to) = to else {
            // An alias that the release created stays, which is a failure only if the person meant that one.
            return is_named;
        };
        let is_neighbour = !self.rejected.is_empty() && !is_named;
        if is_neighbour && change.choice == Choice::Made(Destination::Keep) {
            // Nobody has rejected it, and a warning says why it was left.
            return false;
        }
        let mut brought = from.iter().flatten().flat_map(Routing::versions);
        if brought.any(|version| now.uses(version) && !to.uses(version)) {
            return true;
        }
        if !is_named {
            return false;
        }
        // The person means what is live, even if someone else put it there.
        let is_elsewhere = now.versions().any(|version| !to.uses(version));
        // Going back to a split leaves a share to the version that the release had promoted from it.
        let mut main_versions = from.iter().flatten().map(|routing| &routing.version);
        let keeps_a_share = main_versions.any(|main| *main != to.version && now.uses(main));
        is_elsewhere || keeps_a_share
    }

    pub(super) fn rejects(&self, change: &AliasChange) -> bool {
        self.rejected.iter().any(|name| change.is_named(name))
    }
}
