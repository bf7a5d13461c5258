//! Joins the lines of a stack trace. What a program prints itself becomes one event for each line.

use super::exception::Found;
use super::structured;
use super::text::{self, TRACEBACK};

/// The first exception in these events, leaving out each record that holds a text to `ignore`.
pub(super) fn first_exception(messages: &[&str], ignore: &[String]) -> Option<Found> {
    records(messages)
        .iter()
        .filter(|record| !ignore.iter().any(|text| record.contains(text)))
        .find_map(|record| structured::recognise(record))
}

/// What the record so far lets follow it, besides an indented line.
#[derive(Clone, Copy, PartialEq)]
enum Expects {
    /// After a logger's line, or the words between two exceptions of a chain.
    Traceback,
    /// The line that closes a traceback.
    Type,
    /// The words between two exceptions of a chain.
    Chain,
    /// The functions of a goroutine.
    Goroutine,
    Nothing,
}

fn records(messages: &[&str]) -> Vec<String> {
    let mut records = Vec::<String>::new();
    let mut expects = Expects::Nothing;
    for message in messages {
        let Some(first_line) = text::lines(message).next() else {
            continue;
        };
        match records.last_mut() {
            Some(record) if continues(first_line, expects) => record.extend(["\n", message]),
            _ => {
                records.push((*message).to_owned());
                expects = Expects::Traceback;
            }
        }
        // An event of several lines came through a runtime's logger, and is whole.
        let is_whole = text::lines(message).nth(1).is_some();
        expects = if is_whole {
            Expects::Nothing
        } else {
            after(first_line, expects)
        };
    }
    records
}

fn continues(line: &str, expects: Expects) -> bool {
    let starts_with = |starts: &[&str]| starts.iter().any(|start| line.starts_with(start));
    if line.starts_with(char::is_whitespace)
        || starts_with(&["Caused by: ", "goroutine ", "[signal ", "}"])
    {
        return true;
    }
    match expects {
        Expects::Traceback => line.starts_with(TRACEBACK),
        Expects::Type => !is_a_record_of_its_own(line),
        Expects::Chain => joins_a_chain(line),
        Expects::Goroutine => line.ends_with(')') || starts_with(&["created by "]),
        Expects::Nothing => false,
    }
}

fn after(line: &str, expects: Expects) -> Expects {
    if line.starts_with('{') {
        Expects::Nothing
    } else if line.contains(TRACEBACK) {
        Expects::Type
    } else if joins_a_chain(line) {
        Expects::Traceback
    } else if line.starts_with("goroutine ") {
        Expects::Goroutine
    } else if expects == Expects::Type && !text::is_inside_traceback(line) {
        Expects::Chain
    } else {
        expects
    }
}

fn joins_a_chain(line: &str) -> bool {
    line.starts_with("During handling of the above exception")
        || line.starts_with("The above exception was the")
}

/// The closing line of a traceback may have been filtered out, and the runtime's own has none.
fn is_a_record_of_its_own(line: &str) -> bool {
    line.starts_with(['[', '{']) || line.starts_with(TRACEBACK)
}
