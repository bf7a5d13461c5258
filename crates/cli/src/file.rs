//! Reads a manifest file, and points at what is wrong with it.

use std::fmt::{self, Display};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use manifest::{CodeByKey, Document, Variables, limits};
use model::Manifest;
use serde_json::{Value, json};

use crate::output::note;
use crate::pins::Pins;
use crate::samples;

/// A longer line would bury the message.
const LONGEST_QUOTED_LINE: usize = 200;

pub struct ManifestFile {
    pub name: String,
    pub path: PathBuf,
    /// As it was given, with no variable filled in.
    pub text: String,
    pub manifest: Manifest,
    pub code: CodeByKey,
    pub pins: Pins,
}

/// A file, or standard input.
pub struct Input {
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug)]
pub struct InvalidManifest {
    file: String,
    error: manifest::Error,
    /// The line that the error points at.
    line: Option<String>,
}

impl ManifestFile {
    pub fn read(path: &Path, variables: &[(String, String)]) -> Result<Self> {
        Self::of(Input::read(path, limits::TEXT_BYTES)?, path, variables)
    }

    /// `input` was read from `path`.
    pub fn of(input: Input, path: &Path, variables: &[(String, String)]) -> Result<Self> {
        let Input { name, bytes } = input;
        let text = Document::decode(&bytes)
            .map_err(|error| InvalidManifest::new(&name, "", error))?
            .into_owned();
        let invalid = |error| InvalidManifest::new(&name, &text, error);
        let mut document = Document::parse(&bytes).map_err(invalid)?;
        let values = Variables::from_iter(variables.iter().cloned());
        for unfilled in document.fill(&values).map_err(invalid)? {
            if !variables.is_empty() {
                return Err(invalid(unfilled).into());
            }
            let unfilled = InvalidManifest::new(&name, "", unfilled);
            note(&format!("warning: {unfilled}, so it stays text"));
        }
        let pins = Pins::take(&mut document).with_context(|| name.clone())?;
        let read_samples = |relative: &str| {
            samples::read(&folder_of(path).join(relative)).map_err(|error| format!("{error:#}"))
        };
        let (manifest, code) =
            manifest::read_with_files(&document, &read_samples).map_err(invalid)?;
        if let Some(fleet) = &manifest.fleet {
            manifest::check_tags(fleet).map_err(invalid)?;
        }
        Ok(Self {
            name,
            path: path.to_owned(),
            text,
            manifest,
            code,
            pins,
        })
    }

    /// What its paths are relative to: for standard input, the working folder.
    pub fn folder(&self) -> &Path {
        folder_of(&self.path)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

impl Input {
    /// Reads just enough past `limit` to tell that the input is too large.
    pub fn read(path: &Path, limit: usize) -> Result<Self> {
        if path == Path::new("-") {
            return Self::read_from("standard input".to_owned(), Ok(io::stdin()), limit);
        }
        Self::read_from(path.display().to_string(), File::open(path), limit)
    }

    fn read_from(name: String, opened: io::Result<impl Read>, limit: usize) -> Result<Self> {
        let mut bytes = Vec::new();
        opened
            .and_then(|input| input.take(limit as u64 + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {name}"))?;
        Ok(Self { name, bytes })
    }
}

impl InvalidManifest {
    pub fn new(file: &str, text: &str, error: manifest::Error) -> Self {
        let mut quoted = None;
        if let Some((number, _)) = error.location()
            && let Some(line) = text.lines().nth(number.saturating_sub(1))
            && line.len() <= LONGEST_QUOTED_LINE
        {
            quoted = Some(line.replace('\t', " "));
        }
        Self {
            file: file.to_owned(),
            error,
            line: quoted,
        }
    }

    pub fn to_json(&self) -> Value {
        let (line, column) = self.error.location().unzip();
        json!({
            "Message": self.error.without_location(),
            "File": self.file,
            "Line": line,
            "Column": column,
        })
    }
}

impl Display for InvalidManifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((line, column)) = self.error.location() else {
            return write!(f, "{}: {}", self.file, self.error);
        };
        let message = self.error.without_location();
        write!(f, "{}:{line}:{column}: {message}", self.file)?;
        match &self.line {
            Some(text) => write!(f, "\n{line:>5} | {text}\n      | {:>column$}", "^"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for InvalidManifest {}
