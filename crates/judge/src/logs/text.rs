//! Recognises a stack trace in plain text.

use super::exception::{Found, could_be_type, has_usual_ending};
use super::frames::{Frame, place_of, without_margin};

pub(super) const TRACEBACK: &str = "Traceback (most recent call last)";

/// Lambda's runtimes keep a record in one event by writing a carriage return for each line break.
pub(super) fn lines(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(['\r', '\n'])
        .filter(|line| !line.trim().is_empty())
}

pub(super) fn recognise(record: &str) -> Option<Found> {
    let lines: Vec<&str> = lines(record).collect();
    // Of a chain of Python's exceptions, the last is the one that was raised.
    if let Some(start) = lines.iter().rposition(|line| line.contains(TRACEBACK)) {
        return Some(traceback(&lines[..start], &lines[start + 1..]));
    }
    match lines.iter().position(|line| Frame::parse(line).is_some()) {
        Some(first_frame) => trace(&lines, first_frame),
        None => runtime_failure(&lines),
    }
}

/// Python names the type after the frames. Lambda's runtime names it before them.
fn traceback(before: &[&str], after: &[&str]) -> Found {
    let last_frame = after.iter().rposition(|line| Frame::parse(line).is_some());
    let ending = &after[last_frame.unwrap_or(0)..];
    let closing_line = ending.iter().find(|line| !is_inside_traceback(line));
    let closing = closing_line.and_then(|line| Some((leading_type(line)?, *line)));
    let (kind, message) = match closing.or_else(|| heading(before)) {
        Some((kind, line)) => (Some(kind), line),
        None => (None, closing_line.copied().unwrap_or_default()),
    };
    Found::new(kind, place_of(frames(after)), message)
}

/// Frames and their source are indented, also beyond the rule of a group of exceptions.
pub(super) fn is_inside_traceback(line: &str) -> bool {
    let line = line.trim_start().strip_prefix("| ").unwrap_or(line);
    line.starts_with(char::is_whitespace)
}

fn trace(lines: &[&str], first_frame: usize) -> Option<Found> {
    let above = &lines[..first_frame];
    let (kind, message) = if let Some(named) = ruby_heading(&lines[..=first_frame]) {
        named
    } else if let Some(line) = above.iter().find(|line| line.contains("panic"))
        && lines[first_frame].contains(".go:")
    {
        ("panic", *line)
    } else if let Some(named) = heading(above) {
        named
    } else if lines[0].contains("Warning: ") {
        // Node.js prints its warnings with a stack, too.
        return None;
    } else {
        return Some(Found::new(None, place_of(frames(lines)), lines[0]));
    };
    Some(Found::new(Some(kind), place_of(frames(lines)), message))
}

/// The line that Lambda adds when the runtime itself has failed, such as `Runtime.ExitError`.
fn runtime_failure(lines: &[&str]) -> Option<Found> {
    let kind = lines
        .iter()
        .map(|line| line.trim())
        .find(|line| line.starts_with("Runtime.") && could_be_type(line))?;
    Some(Found::new(Some(kind), None, lines[0]))
}

fn frames(lines: &[&str]) -> Vec<Frame> {
    lines.iter().filter_map(|line| Frame::parse(line)).collect()
}

/// The type, and the line that names it, among the lines above the frames.
fn heading<'a>(above: &[&'a str]) -> Option<(&'a str, &'a str)> {
    // The later lines of a message can start with anything, so there only the usual names are taken.
    for &line in above {
        if let Some(kind) = leading_type(line)
            && has_usual_ending(kind)
        {
            return Some((kind, line));
        }
    }
    let first = *above.first()?;
    if let Some(kind) = type_inside(first) {
        return Some((kind, first));
    }
    let kind = leading_type(first)?;
    if kind.ends_with("Warning") {
        return None;
    }
    Some((kind, first))
}

/// `KeyError: 'id'`, after the fields with which a runtime starts a line.
fn leading_type(line: &str) -> Option<&str> {
    let own_text = line.splitn(4, '\t').nth(3).unwrap_or(line);
    let own_text = without_margin(own_text).trim_start_matches("[ERROR] ");
    let name = own_text.split(": ").next()?;
    // Node.js puts a code after the name: `TypeError [ERR_INVALID_URL]: Invalid URL`.
    let name = name.split(" [").next()?.trim_end_matches(':');
    if could_be_type(name) {
        Some(name)
    } else {
        None
    }
}

/// `Request failed: TypeError: x is not a function`
fn type_inside(line: &str) -> Option<&str> {
    let last_word = line.split_whitespace().next_back();
    line.split_whitespace()
        .filter_map(|word| word.strip_suffix(':'))
        .chain(last_word)
        .find(|word| has_usual_ending(word))
}

/// `cart.rb:41:in 'total': no such key (KeyError)`, or the line of the runtime's record that has its `errorType`.
fn ruby_heading<'a>(lines: &[&'a str]) -> Option<(&'a str, &'a str)> {
    for &line in lines {
        if let Some(rest) = line.trim().strip_prefix("\"errorType\": \"") {
            return Some((rest.split('"').next()?, line));
        }
    }
    let line = *lines.last()?;
    let (before, name) = line.trim_end().strip_suffix(')')?.rsplit_once(" (")?;
    if !before.contains(".rb:") || !could_be_type(name) {
        return None;
    }
    Some((name, line))
}
