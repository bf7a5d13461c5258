//! `Code` and `CodeFrom`: where a function's new code comes from.
//!
//! The command line uploads it and then starts an ordinary release, so none of this is ever stored or sent to a backend.

use std::fmt::{self, Display};

use indexmap::IndexMap;

use crate::error::{Blame, Error, quoted};
use crate::function::{is_account, is_name};
use crate::reader::At;
use crate::selection::{Draft, Keys};
use crate::{FunctionRef, Manifest, parse_function};

/// By the function's key.
pub type CodeByKey = IndexMap<String, Code>;

/// Displays as the value of [`Code::key`].
#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    /// A zip or a folder, relative to the manifest.
    Path(String),
    Object(S3Object),
    /// The URI of an image in ECR, with a tag or a digest.
    Image(String),
    /// What another function, or another alias of this one, runs.
    From {
        function: FunctionRef,
        qualifier: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct S3Object {
    pub bucket: String,
    pub key: String,
    pub version: Option<String>,
}

impl Code {
    /// The key that it is written under.
    pub fn key(&self) -> &'static str {
        if matches!(self, Self::From { .. }) {
            "CodeFrom"
        } else {
            "Code"
        }
    }

    /// Reads the value of `Code`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let forms = "a zip, a folder, s3://BUCKET/KEY, or the URI of an image in ECR";
        match text.split_once("://") {
            Some((scheme, rest)) if scheme.eq_ignore_ascii_case("s3") => {
                object(rest).map(Self::Object).ok_or_else(|| {
                    format!(
                        "expected s3://BUCKET/KEY, with an optional ?versionId=ID, found {}",
                        quoted(text)
                    )
                })
            }
            None if text
                .split_once(".dkr")
                .is_some_and(|(account, _)| is_account(account)) =>
            {
                image(text)
            }
            // A manifest that was written on Windows also runs in CI.
            None if !text.is_empty()
                && !text.starts_with("arn:")
                && !text.contains(char::is_control) =>
            {
                Ok(Self::Path(text.replace('\\', "/")))
            }
            _ => Err(format!("expected {forms}, found {}", quoted(text))),
        }
    }

    /// Reads the value of `CodeFrom`.
    pub(crate) fn parse_from(text: &str) -> Result<Self, String> {
        match parse_function(text)? {
            (function, Some(qualifier)) => Ok(Self::From {
                function,
                qualifier,
            }),
            (function, None) => Err(format!(
                "name the alias or version to copy from, as in {function}:live"
            )),
        }
    }
}

fn object(address: &str) -> Option<S3Object> {
    let (bucket, rest) = address.split_once('/')?;
    let (key, version) = match rest.to_ascii_lowercase().rfind("?versionid=") {
        Some(at) => (&rest[..at], Some(rest[at..].split_once('=')?.1)),
        None => (rest, None),
    };
    let valid = is_name(bucket, 255, "-._")
        && !key.is_empty()
        && !key.ends_with('/')
        && version != Some("");
    valid.then(|| S3Object {
        bucket: bucket.to_owned(),
        key: key.to_owned(),
        version: version.map(str::to_owned),
    })
}

fn image(uri: &str) -> Result<Code, String> {
    let name = uri.split_once('/').map_or("", |(_, name)| name);
    let valid = match name.split_once("@sha256:") {
        Some((repository, digest)) => {
            !repository.is_empty() && hex::decode(digest).is_ok_and(|hash| hash.len() == 32)
        }
        None => name
            .split_once(':')
            .is_some_and(|(repository, tag)| !repository.is_empty() && is_name(tag, 300, "-._")),
    };
    match valid {
        true => Ok(Code::Image(uri.to_owned())),
        false => Err(format!(
            "an image's URI must end in /REPOSITORY:TAG or /REPOSITORY@sha256:DIGEST: {}",
            quoted(uri)
        )),
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(text) | Self::Image(text) => f.write_str(text),
            Self::Object(S3Object {
                bucket,
                key,
                version: None,
            }) => write!(f, "s3://{bucket}/{key}"),
            Self::Object(S3Object {
                bucket,
                key,
                version: Some(id),
            }) => {
                write!(f, "s3://{bucket}/{key}?versionId={id}")
            }
            Self::From {
                function,
                qualifier,
            } => write!(f, "{function}:{qualifier}"),
        }
    }
}

/// As [`crate::normalised`], with `Code` and `CodeFrom`.
pub fn normalised_with_code(manifest: &Manifest, code: &CodeByKey) -> serde_json::Value {
    let mut whole = crate::normalised(manifest);
    for (key, code) in code {
        whole["Functions"][key][code.key()] = code.to_string().into();
    }
    whole
}

impl Draft {
    /// For every reader but the command line.
    pub fn refuse_code(&self) -> Result<(), Error> {
        let Some((_, At { origin, value })) = self.code.first() else {
            return Ok(());
        };
        Err(origin.error(format!(
            "{} works only with lambda-release apply, because no role of the backend may change code. \
             Remove it, and deploy the code with the function's own template",
            value.key()
        )))
    }

    /// The code of the functions that are released, each under the key that it is released as.
    pub fn released_code(&self, keys: &Keys, has_fleet: bool) -> Result<CodeByKey, Error> {
        let mut all = CodeByKey::new();
        for (key, At { origin, value }) in &self.code {
            if has_fleet {
                let advice = "deploy the code to each account first, and give its CodeSha256 here";
                return Err(origin.error(format!(
                    "code cannot be uploaded to Accounts or Targets: {advice}"
                )));
            }
            // The only error is that it is excluded.
            let Ok(key) = keys.released(key, origin) else {
                continue;
            };
            if let Some(other) = all
                .insert(key.clone(), value.clone())
                .filter(|other| other != value)
            {
                return Err(origin.error(format!("{key} is also given the code {other}: keep one")));
            }
        }
        Ok(all)
    }
}
