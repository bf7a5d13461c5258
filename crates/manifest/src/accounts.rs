//! Typing mistakes that would silently leave an account out of a fleet, or in it.
//!
//! These bind only the way forward. A rollback or a Delete carries what was deployed, and must still work.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use model::{Fleet, Members, Selector};

use crate::error::{Blame, Error, quoted};
use crate::fleet::FleetTarget;

/// How many accounts a warning names.
const NAMED: usize = 20;

/// Refuses tags that differ only in letter case, as a wave selects just one of them.
pub fn check_tags(fleet: &Fleet) -> Result<(), Error> {
    let mut tags = Vec::new();
    for group in &fleet.accounts {
        tags.extend(group.tags.iter().map(|tag| (tag, &group.origin)));
    }
    for entry in fleet.waves.iter().flatten() {
        if let Selector::Tag(tag) = &entry.selector {
            tags.push((tag, &entry.origin));
        }
    }
    let mut spellings = HashMap::new();
    for (tag, origin) in tags {
        let first = *spellings.entry(tag.to_lowercase()).or_insert(tag);
        if first != tag {
            return Err(origin.error(format!(
                "the tags {} and {} differ only in letter case, and a wave would select only one. Spell them alike",
                quoted(first),
                quoted(tag)
            )));
        }
    }
    Ok(())
}

/// As [`check_tags`], and refuses an `Exclude` that matches no account of its unit. `members` lists each unit's.
pub fn check_accounts(fleet: &Fleet, members: &BTreeMap<String, Vec<String>>) -> Result<(), Error> {
    check_tags(fleet)?;
    for group in &fleet.accounts {
        let Members::Unit { id, exclude } = &group.members else {
            continue;
        };
        let accounts = members.get(id).map_or(&[][..], Vec::as_slice);
        if let Some(stranger) = exclude.iter().find(|account| !accounts.contains(account)) {
            return Err(group.origin.error(format!(
                "Exclude has {stranger}, which is no active account of {id}. Correct it, or remove it"
            )));
        }
    }
    Ok(())
}

/// A warning that names the accounts which `Accounts` lists and no wave selects, if there are any.
pub fn unselected_accounts(
    fleet: &Fleet,
    members: &BTreeMap<String, Vec<String>>,
    waves: &[Vec<FleetTarget>],
) -> Option<String> {
    let mut listed = BTreeSet::new();
    for group in &fleet.accounts {
        match &group.members {
            Members::Account(account) => _ = listed.insert(account.as_str()),
            Members::Unit { id, exclude } => {
                let accounts = members.get(id).into_iter().flatten();
                listed.extend(
                    accounts
                        .filter(|account| !exclude.contains(*account))
                        .map(String::as_str),
                );
            }
        }
    }
    for target in waves.iter().flatten() {
        listed.remove(target.place.account.as_str());
    }
    if listed.is_empty() {
        return None;
    }
    let mut names = Vec::from_iter(listed.iter().copied().take(NAMED)).join(", ");
    if listed.len() > NAMED {
        names += &format!(", and {} more", listed.len() - NAMED);
    }
    Some(format!(
        "no wave selects these of Accounts, so they are left out: {names}"
    ))
}
