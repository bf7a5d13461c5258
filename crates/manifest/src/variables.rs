//! `${NAME}` inside values.
//!
//! Variables are filled in after parsing, so no value can add a key or change the shape of a manifest.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::document::{Content, Document, Entry, Node};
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
    /// A whole payload that is written as text.
    Payload,
    Other,
}

impl Use {
    fn at(path: &str) -> Self {
        let path = path.trim_start_matches('.').to_ascii_lowercase();
        let (section, rest) = path.split_once('.').unwrap_or_default();
        let is_hook = section.starts_with("beforetraffic") || section.starts_with("aftertraffic");
        match rest {
            "payload" if is_hook => Self::Payload,
            _ if is_hook && rest.starts_with("expect.") => Self::Expected,
            _ if section.starts_with("functions") && rest.rsplit('.').next() == Some("code") => {
                Self::Code
            }
            _ => Self::Other,
        }
    }
}

struct Filler<'a> {
    variables: &'a Variables,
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
                let filled = items
                    .iter()
                    .enumerate()
                    .map(|(at, item)| self.child(item, path, &format!("[{at}]")));
                Content::List(filled.collect::<Result<_, _>>()?)
            }
            Content::Map(entries) => {
                let filled = entries.iter().map(|entry| {
                    let step = format!(".{}", shortened(&entry.key).escape_debug());
                    Ok(Entry {
                        value: self.child(&entry.value, path, &step)?,
                        ..entry.clone()
                    })
                });
                Content::Map(filled.collect::<Result<_, Error>>()?)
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
            let named = piece.split_once('}').filter(|(name, _)| is_variable(name));
            if let Some((value, rest)) =
                named.and_then(|(name, rest)| Some((self.value(name, origin)?, rest)))
            {
                if used == Use::Code && value.trim().is_empty() {
                    return Err(
                        origin.error("a variable in it is empty, so a wider folder than was meant could be shipped")
                    );
                }
                let quoted = serde_json::Value::from(value.as_str()).to_string();
                filled.extend([
                    if is_json {
                        &quoted[1..quoted.len() - 1]
                    } else {
                        &value
                    },
                    rest,
                ]);
            } else {
                filled.extend(["${", piece]);
            }
            if self.added > limits::TEXT_BYTES {
                return Err(origin.error("the variables add more than the limit of 1 MiB of text"));
            }
        }
        Ok(filled)
    }

    fn value(&mut self, name: &str, origin: &Origin) -> Option<String> {
        let value = self.variables.get(name);
        self.added += value.map_or(0, String::len);
        if value.is_none() && self.seen.insert(name.to_owned()) {
            let name = shortened(name);
            self.unfilled.push(
                origin.error(
                    match self
                        .variables
                        .keys()
                        .find(|it| it.eq_ignore_ascii_case(&name))
                    {
                        Some(near) => format!(
                            "no --var fills ${{{name}}}: letter case counts, and {near} was given"
                        ),
                        None => format!("no --var fills ${{{name}}}"),
                    },
                ),
            );
        }
        value.cloned()
    }
}
