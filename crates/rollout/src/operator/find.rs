//! Finds the release that a person means by an id, the start of one, a function or a stack.

use std::collections::BTreeSet;
use std::ops::Range;

use journal::keys;
use model::Release;

use super::error::{Result, refuse};
use super::functions::{Functions, is_started_by};
use super::handle::Operator;
use crate::{Listing, locks};

/// The lengths of the start of an id. A shorter one could be a version's number, given by mistake.
const ID_START: Range<usize> = 4..20;

/// A release, as a person names it.
#[derive(Clone, Copy)]
pub enum Which<'a> {
    /// An id, the start of one, or `FUNCTION[:ALIAS]`.
    Named(&'a str),
    Stack(&'a str),
}

/// What a [`Which`] turns out to name.
pub(super) enum Subject {
    Release(Box<Release>),
    Functions(Functions),
}

impl std::fmt::Display for Which<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Named(named) => f.write_str(&text::one_line(named.trim())),
            Self::Stack(stack) => write!(f, "stack {}", text::one_line(stack)),
        }
    }
}

impl Operator {
    /// The release that is running on a function or a stack. An id finds its release in any state.
    /// If several run, the refusal gives the command `verb` for each.
    pub async fn find_running(&self, which: Which<'_>, verb: &str) -> Result<Release> {
        let functions = match self.subject(which, verb).await? {
            Subject::Release(release) => return Ok(*release),
            Subject::Functions(functions) => functions,
        };
        let running = self.running_on(&functions).await?;
        match self.only_one(which, verb, running)? {
            Some(release) => Ok(release),
            None => refuse!(
                "no release is running on {which}. To see what is: {}",
                self.command("list --running")
            ),
        }
    }

    /// The release that is running, or else the last.
    pub async fn find_latest(&self, which: Which<'_>) -> Result<Release> {
        let functions = match self.subject(which, "show").await? {
            Subject::Release(release) => return Ok(*release),
            Subject::Functions(functions) => functions,
        };
        if let Some(release) = self.only_one(which, "show", self.running_on(&functions).await?)? {
            return Ok(release);
        }
        let mut candidates = Vec::new();
        if let Some(last) = self.moves_of(&functions, 1).await?.pop() {
            candidates.push(last.release);
        }
        // A release that moved nothing is in no function's history.
        if let Which::Stack(stack) = which {
            candidates.extend(self.recent_releases_of(stack).await?);
        }
        match candidates.into_iter().max_by_key(|release| release.started) {
            Some(release) => Ok(release),
            None => refuse!("no finished release has moved an alias of {which}"),
        }
    }

    async fn subject(&self, which: Which<'_>, verb: &str) -> Result<Subject> {
        match which {
            Which::Named(named) => self.subject_named(named.trim()).await,
            Which::Stack(stack) => {
                // A stack's first release has locked nothing yet, or releases functions that are not the stack's.
                let mut running = self.releases.list(Listing::Open).await?;
                running.retain(|release| release.ending.is_none() && is_started_by(stack, release));
                match self.only_one(which, verb, running)? {
                    Some(release) => Ok(Subject::Release(Box::new(release))),
                    None => Ok(Subject::Functions(self.functions_of_stack(stack).await?)),
                }
            }
        }
    }

    pub(super) async fn subject_named(&self, named: &str) -> Result<Subject> {
        let id = named.to_ascii_lowercase();
        if let Some(release) = self.journal().get(&keys::release(&id)).await? {
            return Ok(Subject::Release(Box::new(release.into_inner())));
        }
        let is_hex = id.chars().all(|c| c.is_ascii_hexdigit());
        let mut by_id = Vec::new();
        if is_hex && ID_START.contains(&id.len()) {
            by_id = self.releases.starting_with(&id).await?;
        }
        let functions = self.functions_named(named).await?;
        let is_function = self.has_released(&functions).await?;
        match (by_id.len(), is_function) {
            (0, true) => Ok(Subject::Functions(functions)),
            (1, false) => Ok(Subject::Release(Box::new(by_id.remove(0)))),
            (0, false) if is_hex && id.len() < ID_START.start => refuse!(
                "there is no release {named}. The start of an id must have at least {} characters",
                ID_START.start
            ),
            (0, false) if is_hex => refuse!("there is no release {named}"),
            (0, false) => refuse!(
                "there is no release {named}, and the backend {} in {} has released no function of that name",
                self.aws.backend().name,
                self.home()
            ),
            (_, true) => refuse!(
                "{named} is both a function and the start of an id. Write {named}:ALIAS, or more of the id"
            ),
            (_, false) => refuse!("several ids start with {named}: {}", ids(&by_id)),
        }
    }

    async fn has_released(&self, functions: &Functions) -> Result<bool> {
        for (function, _) in functions.iter() {
            if !self.records_of(function).await?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The running releases that have locked one of these aliases.
    async fn running_on(&self, functions: &Functions) -> Result<Vec<Release>> {
        let records = self.records(functions).await?.into_iter();
        let holders: BTreeSet<_> = records.filter_map(|(_, record)| record.holder).collect();
        let mut running = Vec::new();
        for holder in holders {
            running.extend(locks::running(self.journal(), &holder).await?);
        }
        Ok(running)
    }

    fn only_one(
        &self,
        which: Which<'_>,
        verb: &str,
        mut running: Vec<Release>,
    ) -> Result<Option<Release>> {
        if running.len() <= 1 {
            return Ok(running.pop());
        }
        let mut choices = String::new();
        for Release { id, origin, .. } in running {
            choices += &format!(
                "\n  {}    # {origin}",
                self.command(&format!("{verb} {id}"))
            );
        }
        refuse!("several releases are running on {which}, so nothing was done. Choose:{choices}")
    }
}

fn ids(releases: &[Release]) -> String {
    let ids: Vec<_> = releases.iter().map(|release| release.id.as_str()).collect();
    ids.join(", ")
}
