//! The JSON that users see: files of evidence, with one object for each target, and verdicts.

mod check;
mod form;
mod settled;
mod verdict;

use std::fmt::{self, Display};

use serde_json::Value;

use self::form::PublicEvidence;
use crate::evidence::Evidence;

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq)]
pub struct Unreadable(String);

impl Evidence {
    /// One object of a file of evidence, which [`read`] takes.
    pub fn public(&self) -> Value {
        // Going through text keeps an `f32` as short as it prints.
        let text = serde_json::to_string(&PublicEvidence::of(self));
        let value = text.and_then(|text| serde_json::from_str(&text));
        value.expect("evidence has only string keys")
    }
}

/// Takes UTF-8, or the UTF-16 that Windows PowerShell's `>` writes. An object may span several lines.
pub fn read(bytes: &[u8]) -> Result<Vec<Evidence>, Unreadable> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(Unreadable(
            "the text is not valid UTF-8: save it with that encoding".into(),
        ));
    }
    let mut stream = serde_json::Deserializer::from_str(&text).into_iter::<PublicEvidence>();
    let mut all = Vec::new();
    loop {
        let rest = text[stream.byte_offset()..].trim_start();
        let at_its_line = |problem| {
            let line = text[..text.len() - rest.len()].matches('\n').count() + 1;
            Unreadable(format!("line {line}: {problem}"))
        };
        // Serde would take a list for the object's fields in order, and complain about the wrong thing.
        if rest.starts_with('[') {
            return Err(at_its_line(
                "expected an object with Functions, not a list".into(),
            ));
        }
        let Some(public) = stream.next() else { break };
        let public = public.map_err(|error| Unreadable(error.to_string()))?;
        let evidence = public.into_evidence();
        check::check(&evidence).map_err(at_its_line)?;
        all.push(evidence);
    }
    if all.is_empty() {
        return Err(Unreadable(
            "there is no evidence in it: `lambda-release show --evidence` prints some".into(),
        ));
    }
    Ok(all)
}

impl Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}
