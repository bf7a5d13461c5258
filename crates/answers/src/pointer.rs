//! JSON Pointers: matching `Ignore`, and leaving out the keys that may be data.
//!
//! A map may be keyed by customer or by token, and a pointer is published. So a key is shown only if it looks like the
//! name of a field, and is `*` otherwise.

use std::collections::HashSet;

use crate::part::{DEEPEST, Entries, Part};

const ANY: &str = "*";
const LONGEST_NAME: usize = 40;
/// As in `line1` or `isBase64Encoded`.
const MOST_DIGITS: usize = 2;

#[derive(Clone)]
pub(crate) struct Step {
    /// A key or an index, with no escapes.
    pub text: String,
    pub may_be_data: bool,
}

pub(crate) fn whole(path: &[Step]) -> String {
    path.iter().map(|step| escaped(&step.text)).collect()
}

/// `values` holds the keys that also occur as values.
pub(crate) fn public(path: &[Step], values: &HashSet<String>) -> String {
    let mut pointer = String::new();
    for step in path {
        let is_index = step.text.parse::<usize>().is_ok() && !step.may_be_data;
        if step.may_be_data || (values.contains(&step.text) && !is_index) {
            pointer += &escaped(ANY);
        } else {
            pointer += &escaped(&step.text);
        }
    }
    pointer
}

fn escaped(step: &str) -> String {
    format!("/{}", step.replace('~', "~0").replace('/', "~1"))
}

/// A pointer of `Ignore`, in which `*` is any key or index.
pub(crate) struct Pattern(Vec<String>);

impl Pattern {
    pub fn new(pointer: &str) -> Self {
        let steps = pointer.split('/').skip(1);
        let unescaped = steps.map(|step| step.replace("~1", "/").replace("~0", "~"));
        Self(unescaped.collect())
    }

    pub fn matches(&self, path: &[Step]) -> bool {
        let mut pairs = self.0.iter().zip(path);
        self.0.len() == path.len() && pairs.all(|(own, step)| own == ANY || *own == step.text)
    }
}

/// Like `total`, `createdAt` or `x-request-id`.
pub(crate) fn is_name(key: &str) -> bool {
    let name = key.trim_start_matches(['_', '$', '@']);
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '_' || letter == '-';
    let digits = name.bytes().filter(u8::is_ascii_digit).count();
    // A random token changes case far more often than words do.
    let humps = name
        .as_bytes()
        .windows(2)
        .filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
        .count();
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.len() <= LONGEST_NAME
        && name.chars().all(is_plain)
        && digits <= MOST_DIGITS
        && humps * 4 <= name.len()
}

/// Whether a map looks like a table of records, so that even a key such as `alice` is data.
pub(crate) fn is_keyed_by_data(map: &Entries<'_>) -> bool {
    let odd_keys = map.keys().filter(|key| !is_name(key)).count();
    if odd_keys * 2 > map.len() {
        return true;
    }
    let fields = |record: &Part<'_>| Vec::from_iter(record.entries().into_keys());
    let mut records = map.values().map(fields);
    let first = records.next().unwrap_or_default();
    map.len() > 1 && !first.is_empty() && records.all(|other| other == first)
}

/// Adds to `found` each of `keys` that is a string somewhere in `part`.
pub(crate) fn find_values(
    part: &Part<'_>,
    keys: &HashSet<&str>,
    depth: usize,
    found: &mut HashSet<String>,
) {
    if depth > DEEPEST {
        return;
    }
    if let Some(held) = part.held() {
        return find_values(&held, keys, depth, found);
    }
    match part {
        Part::Text(text) if keys.contains(text.as_ref()) => _ = found.insert(text.to_string()),
        Part::Text(_) => {}
        Part::Json(_) => part.each(|_, member| find_values(&member, keys, depth + 1, found)),
    }
}
