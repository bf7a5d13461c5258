//! `${NAME}` inside values.
//!
//! Variables are filled in after parsing, so no value can add a key or change the shape of a manifest.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::document::{Content, Document, Node};
use crate::error::{Blame, Error, Origin, shortened};
use crate::limits;

pub type Variables = IndexMap<String, String>;

/// Reads `NAME=VALUE`.
pub fn parse_variable(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((name, value)) if is_variable(name) => Ok((name.to_owned(), value.to_owned())),
        _ => Err(
            "write NAME=VALUE, with a NAME of letters, digits and _ that starts with no digit"
                .to_owned(),
        ),
    }
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Document {
    /// Fills in `variables`, and returns the first place of each name that they lack. Such a name stays as it is.
    pub fn fill(&mut self, variables: &Variables) -> Result<Vec<Error>, Error> {
        let mut filler = Filler {
            variables,
            by_lower_case: variables
                .keys()
                .map(|name| (name.to_ascii_lowercase(), name))
                .collect(),
            added: 0,
            seen: HashSet::new(),
            unfilled: Vec::new(),
        };
        self.root = filler.node(&self.root, &mut String::new())?;
        Ok(filler.unfilled)
    }
}

/// The places in which a variable needs care.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Code,
    Expected,
    /// A whole payload, or a sample, that is written as text.
    Payload,
    Other,
}

impl Use {
    fn at(path: &str) -> Self {
        let path = path.trim_start_matches('.').to_ascii_lowercase();
        let (section, rest) = path.split_once('.').unwrap_or_default();
        let is_hook = section.starts_with("beforetraffic") || section.starts_with("aftertraffic");
        let last_key = rest.rsplit('.').next();
        let is_sample = section.starts_with("functions") && path.contains(".samples");
        if is_sample || (is_hook && rest == "payload") {
            Self::Payload
        } else if is_hook && rest.starts_with("expect.") {
            Self::Expected
        } else if section.starts_with("functions") && last_key == Some("code") {
            Self::Code
        } else {
            Self::Other
        }
    }
}

struct Filler<'a> {
    variables: &'a Variables,
    by_lower_case: HashMap<String, &'a String>,
    /// Bytes.
    added: usize,
    seen: HashSet<String>,
    unfilled: Vec<Error>,
}

impl Filler<'_> {
    fn node(&mut self, node: &Node, path: &mut String) -> Result<Node, Error> {
        let origin = || Origin {
            path: path.trim_start_matches('.').to_owned(),
            position: node.position,
        };
        let content = match &node.content {
            // An expected 1.10 must not become 1.1. Text matches a number or a boolean all the same.
            Content::Bare(text) if text.contains("${") && Use::at(path) == Use::Expected => {
                Content::Text(self.text(text, &origin())?.into())
            }
            // An empty value stays a value: taken as no value, an unset variable would quietly drop its key.
            Content::Bare(text) if text.contains("${") => {
                Content::Bare(self.text(text, &origin())?.into())
            }
            Content::Text(text) if text.contains("${") => {
                Content::Text(self.text(text, &origin())?.into())
            }
            Content::List(items) => {
                let mut filled = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    filled.push(self.child(item, path, &format!("[{index}]"))?);
                }
                Content::List(filled.into())
            }
            Content::Map(entries) => {
                let mut filled = entries.to_vec();
                for entry in &mut filled {
                    let step = format!(".{}", shortened(&entry.key).escape_debug());
                    entry.value = self.child(&entry.value, path, &step)?;
                }
                Content::Map(filled.into())
            }
            plain => plain.clone(),
        };
        Ok(Node {
            position: node.position,
            content,
        })
    }

    fn child(&mut self, node: &Node, path: &mut String, step: &str) -> Result<Node, Error> {
        path.push_str(step);
        let filled = self.node(node, path);
        path.truncate(path.len() - step.len());
        filled
    }

    /// What is filled in is not searched again.
    fn text(&mut self, text: &str, origin: &Origin) -> Result<String, Error> {
        let mut pieces = text.split("${");
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        let used = Use::at(&origin.path);
        let is_json = used == Use::Payload && text.trim_start().starts_with(['{', '[', '"']);
        for piece in pieces {
            let Some((name, rest)) = piece.split_once('}').filter(|(name, _)| is_variable(name))
            else {
                filled.extend(["${", piece]);
                continue;
            };
            let Some(value) = self.variables.get(name) else {
                self.note_unfilled(name, origin);
                filled.extend(["${", piece]);
                continue;
            };
            if used == Use::Code && value.trim().is_empty() {
                let cause =
                    "a variable in it is empty, so a wider folder than was meant could be shipped";
                return Err(origin.error(cause));
            }
            if is_json {
                filled.push_str(&escaped_for_json(value));
            } else {
                filled.push_str(value);
            }
            filled.push_str(rest);
            self.added += value.len();
            if self.added > limits::TEXT_BYTES {
                return Err(origin.error("the variables add more than the limit of 1 MiB of text"));
            }
        }
        Ok(filled)
    }

    fn note_unfilled(&mut self, name: &str, origin: &Origin) {
        if !self.seen.insert(name.to_owned()) {
            return;
        }
        let name = shortened(name);
        let mut cause = format!("no --var fills ${{{name}}}");
        if let Some(near) = self.by_lower_case.get(&name.to_ascii_lowercase()) {
            cause += &format!(": letter case counts, and {near} was given");
        }
        self.unfilled.push(origin.error(cause));
    }
}

/// The text as it stands between the quotes of a JSON string.
fn escaped_for_json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}
