//! Decides what becomes of each function that a manifest or its stack names.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use model::{AliasSettings, FunctionRef, Place, Selection};

use super::exclusion::Exclusion;
use crate::error::{Blame, Error, Origin, quoted, suggestion};

/// Runs parallel to a [`Selection`].
#[derive(Default)]
pub(crate) struct Origins {
    pub entries: Vec<Origin>,
    pub dependencies: Vec<Vec<Origin>>,
    pub exclude: Vec<Origin>,
}

impl Origins {
    /// What can still be said once a selection has been stored.
    pub(super) fn paths(selection: &Selection) -> Self {
        let items = |path: &str, keys: &[String]| {
            (0..keys.len())
                .map(|index| Origin::path(format!("{path}[{index}]")))
                .collect()
        };
        let mut origins = Self {
            exclude: items("Exclude", &selection.exclude),
            ..Self::default()
        };
        for entry in &selection.functions {
            let path = format!("Functions.{}", entry.key);
            let dependencies = items(&format!("{path}.DependsOn"), &entry.depends_on);
            origins.dependencies.push(dependencies);
            origins.entries.push(Origin::path(path));
        }
        origins
    }
}

pub(super) struct Candidate<'a> {
    pub key: &'a str,
    /// `None` for a stack's function while the stack is unknown, and for an excluded one that it lacks.
    pub function: Option<FunctionRef>,
    pub settings: &'a AliasSettings,
    pub origin: Origin,
    pub fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Released,
    Excluded,
    /// An earlier candidate moves the same alias.
    SameAs(usize),
}

pub(super) struct Resolution<'a> {
    pub selection: &'a Selection,
    pub origins: &'a Origins,
    /// The manifest's own entries, then the stack's other functions.
    pub candidates: Vec<Candidate<'a>>,
    indexes: IndexMap<&'a str, usize>,
    /// A key that is unknown may yet be the stack's.
    pub stack_unknown: bool,
}

impl<'a> Resolution<'a> {
    pub fn new(
        selection: &'a Selection,
        origins: &'a Origins,
        place: &Place,
        stack_functions: Option<&'a [(String, String)]>,
    ) -> Result<Self, Error> {
        let stack_unknown = selection.stack.is_some() && stack_functions.is_none();
        let mut this = Self {
            selection,
            origins,
            candidates: Vec::new(),
            indexes: IndexMap::new(),
            stack_unknown,
        };
        let stack_functions = stack_functions.unwrap_or_default();
        this.add_entries(stack_functions)?;
        this.add_stack(place, stack_functions);
        this.exclude()?;
        this.merge_repeats(place)?;
        Ok(this)
    }

    /// Adds the manifest's own entries.
    fn add_entries(&mut self, stack_functions: &[(String, String)]) -> Result<(), Error> {
        let in_stack: IndexMap<&str, &str> = stack_functions
            .iter()
            .map(|(key, name)| (key.as_str(), name.as_str()))
            .collect();
        for (entry, origin) in self.selection.functions.iter().zip(&self.origins.entries) {
            let key = entry.key.as_str();
            let of_stack = in_stack.get(key).map(|name| FunctionRef::named(name));
            let function = entry.function.clone().or(of_stack);
            if function.is_none() && !self.stack_unknown && !self.is_in_exclude(key) {
                let advice = suggestion(key, in_stack.keys().copied());
                let cause =
                    format!("has no FunctionName, and the stack has no such function{advice}");
                return Err(origin.error(cause));
            }
            self.add(Candidate {
                key,
                function,
                settings: &entry.settings,
                origin: origin.clone(),
                fate: Fate::Released,
            });
        }
        Ok(())
    }

    fn is_in_exclude(&self, key: &str) -> bool {
        let mut patterns = self.selection.exclude.iter();
        patterns.any(|pattern| Exclusion::new(pattern).covers(key))
    }

    /// Adds the stack's other functions. An entry for the same key or function takes the place of the stack's.
    fn add_stack(&mut self, place: &Place, stack_functions: &'a [(String, String)]) {
        let Some(stack) = &self.selection.stack else {
            return;
        };
        let own_keys: HashSet<_> = self.indexes.keys().copied().collect();
        let mut own_by_name = HashMap::new();
        for (index, candidate) in self.candidates.iter().enumerate() {
            if let Some(function) = &candidate.function
                && function.place(place) == *place
            {
                own_by_name.insert(function.name.clone(), index);
            }
        }
        for (key, name) in stack_functions {
            if own_keys.contains(key.as_str()) {
                continue;
            }
            let fate = match own_by_name.get(name) {
                Some(&own) => Fate::SameAs(own),
                None => Fate::Released,
            };
            self.add(Candidate {
                key,
                function: Some(FunctionRef::named(name)),
                settings: &stack.settings,
                origin: Origin::path(format!("{key} of stack {}", stack.name)),
                fate,
            });
        }
    }

    fn add(&mut self, candidate: Candidate<'a>) {
        self.indexes
            .entry(candidate.key)
            .or_insert(self.candidates.len());
        self.candidates.push(candidate);
    }

    /// `None` if it may be a key of the stack that is not known yet.
    pub fn find(&self, key: &str, origin: &Origin) -> Result<Option<usize>, Error> {
        match self.indexes.get(key) {
            None if !self.stack_unknown => {
                Err(unknown_key(key, self.indexes.keys().copied(), origin))
            }
            found => Ok(found.copied()),
        }
    }

    fn exclude(&mut self) -> Result<(), Error> {
        for (key, origin) in self.selection.exclude.iter().zip(&self.origins.exclude) {
            // A key that holds a star itself is no pattern.
            if self.indexes.contains_key(key.as_str()) || !key.contains('*') {
                if let Some(index) = self.find(key, origin)? {
                    self.candidates[index].fate = Fate::Excluded;
                }
                continue;
            }
            let pattern = Exclusion::new(key);
            let mut matches_any = false;
            for candidate in &mut self.candidates {
                if pattern.covers(candidate.key) {
                    candidate.fate = Fate::Excluded;
                    matches_any = true;
                }
            }
            if !matches_any && !self.stack_unknown {
                return Err(origin.error(format!(
                    "no function has a key that matches {}",
                    quoted(key)
                )));
            }
        }
        Ok(())
    }

    fn merge_repeats(&mut self, place: &Place) -> Result<(), Error> {
        let mut first_for_alias = HashMap::new();
        for index in 0..self.candidates.len() {
            let Candidate {
                function: Some(function),
                settings,
                origin,
                fate: Fate::Released,
                ..
            } = &self.candidates[index]
            else {
                continue;
            };
            let alias = (
                function.name.clone(),
                function.place(place),
                settings.alias.clone(),
            );
            let first = *first_for_alias.entry(alias).or_insert(index);
            if self.candidates[first].settings != *settings {
                let other = &self.candidates[first].origin;
                let name = &function.name;
                let alias = &settings.alias;
                let subject = if alias.is_empty() {
                    name.clone()
                } else {
                    format!("alias {alias} of {name}")
                };
                return Err(origin.error(format!(
                    "collides with {other}: they ask different things of {subject}"
                )));
            }
            if first != index {
                self.candidates[index].fate = Fate::SameAs(first);
            }
        }
        Ok(())
    }

    /// The candidate that moves this one's alias.
    pub fn representative(&self, index: usize) -> usize {
        match self.candidates[index].fate {
            Fate::SameAs(earlier) => self.representative(earlier),
            _ => index,
        }
    }
}

pub(super) fn unknown_key<'a>(
    key: &str,
    known: impl IntoIterator<Item = &'a str>,
    origin: &Origin,
) -> Error {
    origin.error(format!(
        "no function has the key {}{}",
        quoted(key),
        suggestion(key, known)
    ))
}
