//! Reads a manifest file, and points at what is wrong with it.

use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use manifest::{CodeByKey, Document, Variables, limits};
use model::Manifest;

use crate::arguments::File;
use crate::output::note;

/// A longer line would bury the message.
const LONGEST_QUOTED_LINE: usize = 200;

pub struct ManifestFile {
    pub name: String,
    pub path: PathBuf,
    /// As it was given, with no variable filled in.
    pub text: String,
    pub manifest: Manifest,
    pub code: CodeByKey,
}

#[derive(Debug)]
pub struct Invalid {
    pub file: String,
    pub error: manifest::Error,
    line: Option<String>,
}

impl ManifestFile {
    pub fn read(File { path, variables }: &File) -> Result<Self> {
        let (name, bytes) = read_bytes(path)?;
        let text = Document::decode(&bytes)
            .map_err(|error| Invalid::new(&name, "", error))?
            .into_owned();
        let invalid = |error| Invalid::new(&name, &text, error);
        let mut document = Document::parse(&bytes).map_err(invalid)?;
        for unfilled in document
            .fill(&Variables::from_iter(variables.iter().cloned()))
            .map_err(invalid)?
        {
            if !variables.is_empty() {
                return Err(invalid(unfilled).into());
            }
            note(&format!(
                "warning: {}, so it stays text",
                Invalid::new(&name, "", unfilled)
            ));
        }
        let (manifest, code) = manifest::read_with_code(&document).map_err(invalid)?;
        Ok(Self {
            name,
            path: path.clone(),
            text,
            manifest,
            code,
        })
    }

    /// What its paths are relative to: for standard input, the working folder.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

/// What to call the input, and its content.
pub fn read_bytes(path: &Path) -> Result<(String, Vec<u8>)> {
    read_up_to(path, limits::TEXT_BYTES)
}

/// As [`read_bytes`], with just enough past `limit` to tell that the input is too large.
pub fn read_up_to(path: &Path, limit: usize) -> Result<(String, Vec<u8>)> {
    let (name, bytes) = match path.to_str() {
        Some("-") => (
            "standard input".to_owned(),
            start_of(std::io::stdin(), limit),
        ),
        _ => (
            path.display().to_string(),
            std::fs::File::open(path).and_then(|file| start_of(file, limit)),
        ),
    };
    let bytes = bytes.with_context(|| format!("cannot read {name}"))?;
    Ok((name, bytes))
}

fn start_of(input: impl Read, limit: usize) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Invalid {
    fn new(file: &str, text: &str, error: manifest::Error) -> Self {
        let line = error
            .location()
            .and_then(|(line, _)| text.lines().nth(line.checked_sub(1)?));
        let line = line
            .filter(|line| line.len() <= LONGEST_QUOTED_LINE)
            .map(|line| line.replace('\t', " "));
        Self {
            file: file.to_owned(),
            error,
            line,
        }
    }
}

impl Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((line, column)) = self.error.location() else {
            return write!(f, "{}: {}", self.file, self.error);
        };
        write!(
            f,
            "{}:{line}:{column}: {}",
            self.file,
            self.error.without_location()
        )?;
        match &self.line {
            Some(text) => write!(f, "\n{line:>5} | {text}\n      | {:>column$}", "^"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Invalid {}
