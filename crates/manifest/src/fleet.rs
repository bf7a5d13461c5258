//! From accounts, tags and units to the places of each wave.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use model::{AccountGroup, Fleet, Members, Parameter, Parameters, Place, Selector, WaveEntry};

use crate::error::{Blame, Error, Origin, quoted, suggestion};
use crate::limits;

/// One account and Region of an expanded fleet.
#[derive(Clone, Debug, PartialEq)]
pub struct FleetTarget {
    pub place: Place,
    /// The account's own parameters.
    pub parameters: Parameters,
    /// Its wave's place in the manifest, from zero.
    pub written_wave: u32,
}

/// Finds now, while errors still have their lines, all that can be found without asking AWS.
pub(crate) fn checked(
    accounts: Vec<AccountGroup>,
    waves: Vec<Vec<WaveEntry>>,
) -> Result<Fleet, Error> {
    let fleet = Fleet { accounts, waves };
    Expansion::new(&fleet, "the backend's Region", None)?.waves()?;
    Ok(fleet)
}

/// Every account and Region once, in the first wave that names it. No wave is empty.
pub fn expand(
    fleet: &Fleet,
    home: &Place,
    members: &BTreeMap<String, Vec<String>>,
) -> Result<Vec<Vec<FleetTarget>>, Error> {
    Expansion::new(fleet, &home.region, Some(members))?.waves()
}

struct Expansion<'a> {
    fleet: &'a Fleet,
    home_region: &'a str,
    /// `None` while only checking: a unit then has no accounts, and that is no error.
    units: Option<&'a BTreeMap<String, Vec<String>>>,
    /// The entries of `Accounts` that each selector matches.
    groups: IndexMap<Selector, Vec<&'a AccountGroup>>,
    matches: Cell<usize>,
}

/// An account, and the entry of `Accounts` by which a target reached it.
type Match<'a> = (&'a str, Option<&'a AccountGroup>);

impl<'a> Expansion<'a> {
    fn new(
        fleet: &'a Fleet,
        home_region: &'a str,
        units: Option<&'a BTreeMap<String, Vec<String>>>,
    ) -> Result<Self, Error> {
        let mut this = Self {
            fleet,
            home_region,
            units,
            groups: IndexMap::new(),
            matches: Cell::new(0),
        };
        let mut named = HashMap::new();
        for group in &fleet.accounts {
            let mut selectors: Vec<_> = group.tags.iter().cloned().map(Selector::Tag).collect();
            if let Some(name) = &group.name {
                let first = *named.entry(name).or_insert(group);
                if first.members != group.members {
                    let other = &first.origin;
                    return Err(group.origin.error(format!(
                        "collides with {other}: both are named {}",
                        quoted(name)
                    )));
                }
                selectors.push(Selector::Name(name.clone()));
            }
            if let Members::Unit { id, .. } = &group.members {
                selectors.push(Selector::Unit(id.clone()));
            }
            for (account, _) in this.members(&[group])? {
                selectors.push(Selector::Account(account.to_owned()));
            }
            for selector in selectors {
                this.groups.entry(selector).or_default().push(group);
            }
        }
        Ok(this)
    }

    fn waves(&self) -> Result<Vec<Vec<FleetTarget>>, Error> {
        let mut waves = Vec::new();
        let mut seen = HashSet::new();
        if self.fleet.waves.is_empty() {
            let groups: Vec<_> = self.fleet.accounts.iter().collect();
            let all = self.members(&groups)?;
            let origin = Origin::path("Accounts");
            waves.push(self.new_targets(all, &IndexSet::new(), &origin, &mut seen)?);
        }
        for (written_wave, entries) in (0..).zip(&self.fleet.waves) {
            let mut wave = Vec::new();
            for entry in entries {
                let matches = self.matched(entry)?;
                wave.extend(self.new_targets(matches, &entry.regions, &entry.origin, &mut seen)?);
            }
            for target in &mut wave {
                target.written_wave = written_wave;
            }
            waves.push(wave);
        }
        waves.retain(|wave| !wave.is_empty());
        Ok(waves)
    }

    fn matched(&self, target: &'a WaveEntry) -> Result<Vec<Match<'a>>, Error> {
        let unmatched = |kind: &str, word: &str| {
            let known = self
                .groups
                .keys()
                .filter_map(|known| match (known, &target.selector) {
                    (Selector::Tag(known), Selector::Tag(_))
                    | (Selector::Name(known), Selector::Name(_)) => Some(&**known),
                    _ => None,
                });
            let advice = suggestion(word, known);
            Err(target.origin.error(format!(
                "no entry of Accounts has the {kind} {}{advice}",
                quoted(word)
            )))
        };
        match (&target.selector, self.groups.get(&target.selector)) {
            (Selector::Account(account), _) => Ok(vec![(account, None)]),
            (_, Some(groups)) => self.members(groups),
            (Selector::Unit(id), None) => {
                let accounts = self.unit(id)?.iter();
                Ok(accounts.map(|account| (account.as_str(), None)).collect())
            }
            (Selector::Tag(tag), None) => unmatched("tag", tag),
            (Selector::Name(name), None) => unmatched("name", name),
        }
    }

    fn members(&self, groups: &[&'a AccountGroup]) -> Result<Vec<Match<'a>>, Error> {
        self.spend(groups.len())?;
        let mut found = Vec::new();
        for &group in groups {
            match &group.members {
                Members::Account(account) => found.push((&**account, Some(group))),
                Members::Unit { id, exclude } => {
                    let kept = self
                        .unit(id)?
                        .iter()
                        .filter(|account| !exclude.contains(*account));
                    found.extend(kept.map(|account| (&**account, Some(group))));
                }
            }
        }
        Ok(found)
    }

    fn unit(&self, id: &str) -> Result<&'a [String], Error> {
        let accounts = self
            .units
            .and_then(|units| units.get(id))
            .map_or(&[][..], Vec::as_slice);
        self.spend(accounts.len())?;
        Ok(accounts)
    }

    /// The places of these accounts that no earlier target has taken.
    fn new_targets(
        &self,
        matches: Vec<Match<'a>>,
        regions: &IndexSet<String>,
        origin: &Origin,
        seen: &mut HashSet<Place>,
    ) -> Result<Vec<FleetTarget>, Error> {
        if matches.is_empty() && self.units.is_some() {
            return Err(origin.error("matches no active account"));
        }
        let mut targets = Vec::new();
        for (account, reached_by) in matches {
            let groups = self
                .groups
                .get(&Selector::Account(account.to_owned()))
                .map_or(&[][..], Vec::as_slice);
            let chosen = self.regions(regions, reached_by, groups);
            self.spend(chosen.len() + groups.len())?;
            for region in chosen {
                let place = Place {
                    account: account.to_owned(),
                    region,
                };
                if seen.insert(place.clone()) {
                    targets.push(FleetTarget {
                        parameters: self.parameters(groups, &place)?,
                        place,
                        written_wave: 0,
                    });
                }
                if seen.len() > limits::TARGETS {
                    return Err(
                        origin.error(format!("over the limit of {} targets", limits::TARGETS))
                    );
                }
            }
        }
        Ok(targets)
    }

    /// The nearest that gives any: the target, the entry that it matched, the account's other entries, the backend.
    fn regions(
        &self,
        of_target: &IndexSet<String>,
        reached_by: Option<&AccountGroup>,
        groups: &[&AccountGroup],
    ) -> Vec<String> {
        if !of_target.is_empty() {
            return of_target.iter().cloned().collect();
        }
        if let Some(group) = reached_by
            && !group.regions.is_empty()
        {
            return group.regions.iter().cloned().collect();
        }
        let of_others: Vec<_> = groups
            .iter()
            .flat_map(|group| &group.regions)
            .cloned()
            .collect();
        if of_others.is_empty() {
            vec![self.home_region.to_owned()]
        } else {
            of_others
        }
    }

    /// Merges the parameters of the account's entries that cover the Region; if none does, of them all.
    fn parameters(&self, groups: &[&AccountGroup], place: &Place) -> Result<Parameters, Error> {
        let listed = groups
            .iter()
            .any(|group| group.regions.contains(&place.region));
        let covers = |group: &&&AccountGroup| {
            !listed || group.regions.is_empty() || group.regions.contains(&place.region)
        };
        let mut merged = IndexMap::<&str, (&Parameter, &Origin)>::new();
        self.spend(groups.len())?;
        for group in groups.iter().filter(covers) {
            self.spend(group.parameters.len())?;
            for (name, value) in &group.parameters {
                let (first, other) = *merged.entry(name).or_insert((value, &group.origin));
                if first != value {
                    let name = quoted(name);
                    let account = &place.account;
                    let cause = format!(
                        "collides with {other}: they give account {account} different values of {name}"
                    );
                    return Err(group.origin.error(cause));
                }
            }
        }
        // While only checking, nobody reads them, and a copy for each Region could be large.
        if self.units.is_none() {
            return Ok(Parameters::new());
        }
        Ok(merged
            .into_iter()
            .map(|(name, (value, _))| (name.to_owned(), value.clone()))
            .collect())
    }

    /// Overlapping entries multiply, so the work has a limit of its own.
    fn spend(&self, matches: usize) -> Result<(), Error> {
        self.matches.set(self.matches.get() + matches);
        if self.matches.get() > limits::FLEET_MATCHES {
            let limit = limits::FLEET_MATCHES;
            return Err(Error::new(format!(
                "Accounts and Targets are over the limit of {limit} matches: remove repeats"
            )));
        }
        Ok(())
    }
}
