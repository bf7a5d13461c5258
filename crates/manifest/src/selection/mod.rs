//! Which functions a release moves, and in what order.
//!
//! The same resolution runs twice: while reading, when errors have their lines but a stack's functions are unknown,
//! and again in each target.

mod draft;
mod exclusion;
mod ranks;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::error::Blame;
use crate::error::{Error, Origin, quoted, suggestion};
use crate::{AliasSettings, FunctionRef, Place, Selection, limits};
pub(crate) use draft::{Draft, Keys, Origins};
pub use exclusion::Exclusion;

/// A selected function once a stack's functions are known.
#[derive(Clone, Debug, PartialEq)]
pub struct Selected {
    pub key: String,
    pub function: FunctionRef,
    /// Zero without `DependsOn`, else one more than the highest rank it depends on.
    pub rank: u32,
    pub settings: AliasSettings,
}

/// The functions to release in `place`, in input order. `stack_functions` holds keys and function names.
pub fn resolve(
    selection: &Selection,
    place: &Place,
    stack_functions: &[(String, String)],
) -> Result<Vec<Selected>, Error> {
    let origins = Origins::paths(selection);
    let resolution = Resolution::new(selection, &origins, place, Some(stack_functions))?;
    let ranks = resolution.ranks()?;
    let versions = selection
        .stack
        .as_ref()
        .and_then(|stack| stack.versions.as_deref());
    let mut selected = Vec::new();
    for (index, candidate) in resolution.candidates.into_iter().enumerate() {
        let Some(function) = candidate
            .function
            .filter(|_| candidate.fate == Fate::Released)
        else {
            continue;
        };
        let mut settings = candidate.settings.clone();
        if let Some(versions) = versions {
            draft::pin(&mut settings, &function, versions, place)
                .map_err(|cause| candidate.origin.error(cause))?;
        }
        selected.push(Selected {
            key: candidate.key.to_owned(),
            function,
            rank: ranks[index],
            settings,
        });
    }
    if selected.len() > limits::FUNCTIONS {
        return Err(Error::new(format!(
            "over the limit of {} functions: Exclude some",
            limits::FUNCTIONS
        )));
    }
    Ok(selected)
}

struct Candidate<'a> {
    key: &'a str,
    /// `None` for a stack's function while the stack is unknown, and for an excluded one that it lacks.
    function: Option<FunctionRef>,
    settings: &'a AliasSettings,
    origin: Origin,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Released,
    Excluded,
    /// An earlier candidate moves the same alias.
    SameAs(usize),
}

struct Resolution<'a> {
    selection: &'a Selection,
    origins: &'a Origins,
    /// The manifest's own entries, then the stack's other functions.
    candidates: Vec<Candidate<'a>>,
    indexes: IndexMap<&'a str, usize>,
    /// A key that is unknown may yet be the stack's.
    stack_unknown: bool,
}

impl<'a> Resolution<'a> {
    fn new(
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
        this.gather(place, stack_functions.unwrap_or_default())?;
        this.exclude()?;
        this.merge_repeats(place)?;
        Ok(this)
    }

    fn gather(
        &mut self,
        place: &Place,
        stack_functions: &'a [(String, String)],
    ) -> Result<(), Error> {
        let in_stack: IndexMap<&str, &str> = stack_functions
            .iter()
            .map(|(key, name)| (&**key, &**name))
            .collect();
        let mut explicit = HashMap::new();
        for (entry, origin) in self.selection.functions.iter().zip(&self.origins.entries) {
            let key = entry.key.as_str();
            let function = entry
                .function
                .clone()
                .or_else(|| in_stack.get(key).map(|name| FunctionRef::named(name)));
            match &function {
                Some(function) => {
                    _ = explicit.insert(
                        (function.name.clone(), function.place(place)),
                        self.candidates.len(),
                    )
                }
                None if self.stack_unknown
                    || self
                        .selection
                        .exclude
                        .iter()
                        .any(|it| Exclusion::new(it).covers(key)) => {}
                None => {
                    let advice = suggestion(key, in_stack.keys().copied());
                    return Err(origin.error(format!(
                        "has no FunctionName, and the stack has no such function{advice}"
                    )));
                }
            }
            self.add(Candidate {
                key,
                function,
                settings: &entry.settings,
                origin: origin.clone(),
                fate: Fate::Released,
            });
        }
        let Some(stack) = &self.selection.stack else {
            return Ok(());
        };
        let own_keys: HashSet<_> = self.indexes.keys().copied().collect();
        for (key, name) in stack_functions
            .iter()
            .filter(|(key, _)| !own_keys.contains(&**key))
        {
            let fate = explicit
                .get(&(name.clone(), place.clone()))
                .map_or(Fate::Released, |&own| Fate::SameAs(own));
            let origin = Origin::path(format!("{key} of stack {}", stack.name));
            self.add(Candidate {
                key,
                function: Some(FunctionRef::named(name)),
                settings: &stack.settings,
                origin,
                fate,
            });
        }
        Ok(())
    }

    fn add(&mut self, candidate: Candidate<'a>) {
        self.indexes
            .entry(candidate.key)
            .or_insert(self.candidates.len());
        self.candidates.push(candidate);
    }

    /// `None` if it may be a key of the stack that is not known yet.
    fn find(&self, key: &str, origin: &Origin) -> Result<Option<usize>, Error> {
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
            let covered = self
                .candidates
                .iter_mut()
                .filter(|candidate| pattern.covers(candidate.key));
            if covered
                .map(|candidate| candidate.fate = Fate::Excluded)
                .count()
                == 0
                && !self.stack_unknown
            {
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
                let (other, name, alias) = (
                    &self.candidates[first].origin,
                    &function.name,
                    &settings.alias,
                );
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
    fn representative(&self, index: usize) -> usize {
        match self.candidates[index].fate {
            Fate::SameAs(earlier) => self.representative(earlier),
            _ => index,
        }
    }
}

fn unknown_key<'a>(key: &str, known: impl IntoIterator<Item = &'a str>, origin: &Origin) -> Error {
    origin.error(format!(
        "no function has the key {}{}",
        quoted(key),
        suggestion(key, known)
    ))
}
