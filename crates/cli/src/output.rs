//! What a command has to say, in words and as JSON, and how it exits.

use std::io::Write;
use std::process::ExitCode;

use comfy_table::{Table, presets};
use serde_json::{Value, json};
use text::printable;

use crate::file::Invalid;
use crate::uploads::Unreleased;

#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    RolledBack = 3,
    Stuck = 4,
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

    pub fn json_lines(values: impl Iterator<Item = Value>) -> Self {
        let text = values
            .map(|value| value.to_string())
            .collect::<Vec<_>>()
            .join("\n");
        Self {
            is_json: true,
            ..Self::new(text, Value::Null)
        }
    }

    pub fn exit(self, exit: Exit) -> Self {
        Self { exit, ..self }
    }

    pub fn print(self, as_json: bool) -> ExitCode {
        let text = if as_json && !self.is_json {
            inert_json(&self.json)
        } else {
            printable(self.text.trim_end())
        };
        match writeln!(std::io::stdout(), "{text}") {
            // A reader such as `head` has seen enough.
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
                note(&format!("error: cannot write the output: {error}"));
                ExitCode::FAILURE
            }
            _ => ExitCode::from(self.exit as u8),
        }
    }
}

/// JSON escapes only some of the characters that can steer a terminal. This escapes the rest, so no value changes.
pub fn inert_json(json: &Value) -> String {
    let escaped = |c: char| {
        if printable(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            c.to_string()
        } else {
            format!("\\u{:04x}", c as u32)
        }
    };
    let text = format!("{json:#}");
    if printable(&text) == text {
        text
    } else {
        text.chars().map(escaped).collect()
    }
}

pub fn print_error(error: &anyhow::Error, as_json: bool) -> ExitCode {
    if !as_json {
        note(&format!("error: {error:#}"));
        return ExitCode::FAILURE;
    }
    let details = match error.downcast_ref() {
        Some(Invalid { file, error, .. }) => {
            let (line, column) = error.location().unzip();
            json!({"Message": error.without_location(), "File": file, "Line": line, "Column": column})
        }
        None => error.downcast_ref().map_or_else(
            || json!({"Message": format!("{error:#}")}),
            Unreleased::to_json,
        ),
    };
    Report::new("", json!({"Error": details}))
        .exit(Exit::Failed)
        .print(true)
}

/// A line on standard error, which may be closed.
pub fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(text));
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
    table
        .column_iter_mut()
        .for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}
