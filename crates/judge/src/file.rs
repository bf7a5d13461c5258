//! Reads a file of evidence: one JSON object for each target.

use std::collections::HashSet;
use std::fmt::{self, Display};

use crate::evidence::{Counts, Evidence, Function, Minute};

/// What is wrong with a file, and where.
#[derive(Debug, PartialEq)]
pub struct Unreadable(String);

/// Takes UTF-8, or the UTF-16 that Windows PowerShell's `>` writes. An object may span several lines.
pub fn read(bytes: &[u8]) -> Result<Vec<Evidence>, Unreadable> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed || text.contains('\0') {
        return Err(Unreadable(
            "the text is not valid UTF-8: save it with that encoding".into(),
        ));
    }
    let mut stream = serde_json::Deserializer::from_str(&text).into_iter::<Evidence>();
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
        let Some(evidence) = stream.next() else { break };
        let evidence = evidence.map_err(|error| Unreadable(error.to_string()))?;
        check(&evidence).map_err(at_its_line)?;
        all.push(evidence);
    }
    if all.is_empty() {
        return Err(Unreadable(
            "there is no evidence in it: `lambda-release show --evidence` prints some".into(),
        ));
    }
    Ok(all)
}

type Checked = Result<(), String>;

fn require(holds: bool, problem: &str) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(problem.to_owned())
    }
}

fn check(evidence: &Evidence) -> Checked {
    require(!evidence.functions.is_empty(), "Functions is empty")?;
    require(
        evidence.share > 0.0 && evidence.share <= 1.0,
        "Share must be above 0 and at most 1",
    )?;
    require(evidence.settled.wealth.is_possible(), "Settled is damaged")?;
    let mut keys = HashSet::new();
    for function in &evidence.functions {
        let key = function.key.escape_debug();
        require(
            keys.insert(&function.key),
            &format!("{key} is listed twice"),
        )?;
        check_function(function).map_err(|problem| format!("{key}: {problem}"))?;
    }
    Ok(())
}

fn check_function(function: &Function) -> Checked {
    require(
        !function.key.is_empty() && !function.key.contains(char::is_control),
        "Key must be a printable name",
    )?;
    require(
        (1.0..=1e6).contains(&function.error_tolerance),
        "ErrorTolerance must be from 1 to 1,000,000",
    )?;
    require(function.settled.wealth.is_possible(), "Settled is damaged")?;
    let mut minutes = function.minutes.iter().zip(1..);
    minutes.try_for_each(|(minute, number)| {
        check_minute(minute).map_err(|problem| format!("minute {number}: {problem}"))
    })
}

fn check_minute(minute: &Minute) -> Checked {
    require(
        (0.0..=1.0).contains(&minute.weight),
        "Weight must be from 0 to 1, such as 0.1 for 10%",
    )?;
    for (
        name,
        Counts {
            calls,
            errors,
            timed,
            slow,
        },
    ) in [("Old", minute.old), ("New", minute.new)]
    {
        if errors > calls {
            return Err(format!(
                "{name} has more Errors ({errors}) than Calls ({calls})"
            ));
        }
        if let Some(slow) = slow.into_iter().flatten().find(|&slow| slow > timed) {
            return Err(format!(
                "{name} has more Slow calls ({slow}) than Timed ones ({timed})"
            ));
        }
    }
    Ok(())
}

impl Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreadable {}
