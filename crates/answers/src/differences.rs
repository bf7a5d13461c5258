//! Walks the three answers together, and notes where the new one leaves what the old ones agree on.

use std::collections::{BTreeSet, HashSet};

use crate::order;
use crate::part::{DEEPEST, Entries, Part};
use crate::pointer::{self, Pattern, Step};

/// The walk ends once it has found this many.
const MOST_DIFFERENCES: usize = 1000;

pub struct Difference {
    /// It may hold data, as a map's key.
    pub pointer: String,
    /// With `*` for each key that may be data, so it is safe to store and to publish.
    pub public_pointer: String,
    /// JSON text. `None` if the answer has nothing there.
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One thing of each answer.
#[derive(Clone, Copy)]
pub(crate) struct Three<T> {
    pub first_old: T,
    pub new: T,
    pub second_old: T,
}

impl<T> Three<T> {
    pub fn map<'a, U>(&'a self, change: impl Fn(&'a T) -> U) -> Three<U> {
        Three {
            first_old: change(&self.first_old),
            new: change(&self.new),
            second_old: change(&self.second_old),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Absent,
    Null,
    Boolean,
    Number,
    Text,
    JsonInText,
    List,
    Map,
}

struct Found {
    path: Vec<Step>,
    old: Option<String>,
    new: Option<String>,
}

struct Walk<'a> {
    ignored: &'a [Pattern],
    path: Vec<Step>,
    found: Vec<Found>,
}

pub(crate) fn between(
    event: &Part<'_>,
    answers: &Three<Part<'_>>,
    ignored: &[Pattern],
) -> Vec<Difference> {
    let mut walk = Walk {
        ignored,
        path: Vec::new(),
        found: Vec::new(),
    };
    walk.parts(answers.map(Some));
    if walk.found.is_empty() {
        return Vec::new();
    }

    let steps = walk.found.iter().flat_map(|found| &found.path);
    let keys = steps.map(|step| step.text.as_str()).collect();
    let mut values = HashSet::new();
    for part in [event, &answers.first_old, &answers.new] {
        pointer::find_values(part, &keys, 0, &mut values);
    }
    let describe = |found: Found| Difference {
        pointer: pointer::whole(&found.path),
        public_pointer: pointer::public(&found.path, &values),
        old: found.old,
        new: found.new,
    };
    walk.found.into_iter().map(describe).collect()
}

impl Walk<'_> {
    fn parts(&mut self, parts: Three<Option<&Part<'_>>>) {
        let is_ignored = self
            .ignored
            .iter()
            .any(|ignored| ignored.matches(&self.path));
        if is_ignored || parts.new == parts.first_old || self.found.len() >= MOST_DIFFERENCES {
            return;
        }
        let kinds = parts.map(|part| Kind::of(*part));
        if kinds.first_old != kinds.second_old {
            return;
        }
        // An id that is noise must still be there, and still be a string.
        if kinds.new != kinds.first_old {
            return self.note(parts);
        }
        let present = parts.map(|part| part.expect("all are of one kind, and two differ"));
        let may_descend = self.path.len() < DEEPEST;
        match kinds.new {
            Kind::Map if may_descend => self.maps(&present.map(|part| part.entries())),
            Kind::List if may_descend => self.lists(present.map(|part| part.items())),
            Kind::JsonInText => {
                let held = present.map(|part| part.held());
                self.parts(held.map(Option::as_ref));
            }
            kind if has_changed(kind, &present.map(|part| part.text())) => self.note(parts),
            _ => {}
        }
    }

    fn maps(&mut self, maps: &Three<Entries<'_>>) {
        let keys = maps.map(|map| BTreeSet::from_iter(map.keys()));
        let old_keys_differ = keys.first_old != keys.second_old;
        let each_call_has_its_own_keys = !keys.first_old.is_subset(&keys.second_old)
            && !keys.second_old.is_subset(&keys.first_old);
        let is_table = each_call_has_its_own_keys
            || pointer::is_keyed_by_data(&maps.first_old)
            || pointer::is_keyed_by_data(&maps.new);
        for &key in keys.first_old.union(&keys.new) {
            let may_be_data = is_table || !pointer::is_name(key);
            let is_in_every_answer = keys.first_old.contains(key) && keys.new.contains(key);
            if old_keys_differ && may_be_data && !is_in_every_answer {
                continue;
            }
            let step = Step {
                text: key.clone(),
                may_be_data,
            };
            self.member(step, maps.map(|map| map.get(key)));
        }
    }

    fn lists(&mut self, lists: Three<Vec<Part<'_>>>) {
        let Three {
            first_old,
            new,
            mut second_old,
        } = lists;
        if first_old.len() != second_old.len() {
            return;
        }
        let new = if order::is_shuffled(&first_old, &second_old) {
            second_old.clone_from(&first_old);
            order::arranged(new, &first_old)
        } else {
            new.into_iter().map(Some).collect()
        };
        for index in 0..first_old.len().max(new.len()) {
            let step = Step {
                text: index.to_string(),
                may_be_data: false,
            };
            let items = Three {
                first_old: first_old.get(index),
                new: new.get(index).and_then(Option::as_ref),
                second_old: second_old.get(index),
            };
            self.member(step, items);
        }
    }

    fn member(&mut self, step: Step, parts: Three<Option<&Part<'_>>>) {
        self.path.push(step);
        self.parts(parts);
        self.path.pop();
    }

    fn note(&mut self, parts: Three<Option<&Part<'_>>>) {
        self.found.push(Found {
            path: self.path.clone(),
            old: parts.first_old.map(Part::json),
            new: parts.new.map(Part::json),
        });
    }
}

impl Kind {
    fn of(part: Option<&Part<'_>>) -> Self {
        match part {
            None => Self::Absent,
            Some(part) if part.is_map() => Self::Map,
            Some(part) if part.is_list() => Self::List,
            Some(part) if part.held().is_some() => Self::JsonInText,
            Some(Part::Text(_)) => Self::Text,
            Some(Part::Json("null")) => Self::Null,
            Some(Part::Json("true" | "false")) => Self::Boolean,
            Some(Part::Json(_)) => Self::Number,
        }
    }
}

fn has_changed(kind: Kind, texts: &Three<String>) -> bool {
    let Three {
        first_old,
        new,
        second_old,
    } = texts;
    match kind {
        Kind::Number => same_number(first_old, second_old) && !same_number(first_old, new),
        _ if first_old == second_old => first_old != new,
        _ => a_steady_line_has_changed(texts),
    }
}

/// Whole numbers compare digit by digit, as they may be too long for a float.
fn same_number(one: &str, other: &str) -> bool {
    let has_fraction = |number: &str| number.contains(['.', 'e', 'E']);
    if has_fraction(one) || has_fraction(other) {
        one.parse::<f64>() == other.parse::<f64>()
    } else {
        one == other
    }
}

/// One nonce must not make noise of a whole page.
fn a_steady_line_has_changed(texts: &Three<String>) -> bool {
    let lines = texts.map(|text| Vec::from_iter(text.lines()));
    if lines.first_old.len() != lines.second_old.len() {
        return false;
    }
    let pairs = lines.first_old.iter().zip(&lines.second_old);
    let mut steady = pairs
        .enumerate()
        .filter(|(_, (first, second))| first == second);
    steady.any(|(index, (line, _))| lines.new.get(index) != Some(line))
}
