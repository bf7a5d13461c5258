//! What a command has to say, in words and as JSON, and how it exits.

use std::io::{self, Write};
use std::process::ExitCode;

use comfy_table::{Table, presets};
use serde_json::Value;
use text::printable;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Undone = 3,
    Stuck = 4,
    /// With `--exit-code`: something would move, or has drifted.
    Differs = 5,
    Detached = 130,
}

pub struct Report {
    pub text: String,
    pub json: Value,
    pub exit: Exit,
    /// The text is lines of JSON, which `--json` leaves as they are.
    is_json: bool,
}

impl Report {
    pub fn new(text: impl Into<String>, json: Value) -> Self {
        Self {
            text: text.into(),
            json,
            exit: Exit::Done,
            is_json: false,
        }
    }

    /// With an empty line between each two of `parts` that say something.
    pub fn paragraphs(parts: impl IntoIterator<Item = String>, json: Value) -> Self {
        let mut parts = Vec::from_iter(parts);
        parts.retain(|part| !part.is_empty());
        Self::new(parts.join("\n\n"), json)
    }

    pub fn json_lines(values: impl Iterator<Item = Value>) -> Self {
        let lines: Vec<_> = values.map(|value| value.to_string()).collect();
        Self {
            is_json: true,
            ..Self::new(lines.join("\n"), Value::Null)
        }
    }

    pub fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    /// Exits as failed if there are any `problems`.
    pub fn unless(self, problems: &[String]) -> Self {
        if problems.is_empty() {
            self
        } else {
            self.exit(Exit::Failed)
        }
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json && !self.is_json {
            inert_json(&self.json)
        } else {
            inert(self.text.trim_end())
        };
        match writeln!(io::stdout(), "{text}") {
            // A broken pipe is a reader such as `head` that has seen enough.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                note(&format!("error: cannot write the output: {error}"));
                ExitCode::FAILURE
            }
            _ => ExitCode::from(self.exit as u8),
        }
    }
}

/// Text that steers neither a terminal nor a CI runner. Those obey `##[` and `##NAME[` anywhere in a log, and `::` at the
/// start of a line.
fn inert(text: &str) -> String {
    let mut lines = Vec::new();
    for line in printable(text).split('\n') {
        let mut line = line.to_owned();
        if line.trim_start().starts_with("::") {
            line = line.replacen("::", ": :", 1);
        }
        while let Some(at) = find_command(&line) {
            line.insert(at + 1, ' ');
        }
        lines.push(line);
    }
    lines.join("\n")
}

fn find_command(line: &str) -> Option<usize> {
    line.match_indices('#').map(|(at, _)| at).find(|at| {
        let rest = line[*at..].strip_prefix("##").unwrap_or_default();
        rest.trim_start_matches(char::is_alphabetic)
            .starts_with('[')
    })
}

/// JSON escapes only some of the characters that can steer a terminal or a CI runner. This escapes the rest, so no value changes.
pub fn inert_json(json: &Value) -> String {
    // Only a string can hold a `#`.
    let text = format!("{json:#}").replace("##", "#\\u0023");
    if printable(&text) == text {
        return text;
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if printable(character.encode_utf8(&mut [0; 4])).starts_with(character) {
            escaped.push(character);
        } else {
            escaped += &format!("\\u{:04x}", character as u32);
        }
    }
    escaped
}

/// A line on standard error, which may be closed.
pub fn note(text: &str) {
    _ = writeln!(io::stderr(), "{}", inert(text));
}

/// Columns with no borders, so that `grep` and `awk` can read them.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .force_no_tty()
        .set_header(header)
        .add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
