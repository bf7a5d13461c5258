//! `Code` and `CodeFrom`: where a function's new code comes from.
//!
//! The command line uploads it and then starts an ordinary release, so none of this is ever stored or sent to a backend.

use std::fmt::{self, Display};

use indexmap::IndexMap;

use model::FunctionRef;

use crate::error::quoted;
use crate::function::{is_account, is_name, parse_function};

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
        let unknown = || Err(format!("expected {forms}, found {}", quoted(text)));
        if let Some((scheme, address)) = text.split_once("://") {
            if !scheme.eq_ignore_ascii_case("s3") {
                return unknown();
            }
            let form = "s3://BUCKET/KEY, with an optional ?versionId=ID";
            let object = object(address)
                .ok_or_else(|| format!("expected {form}, found {}", quoted(text)))?;
            return Ok(Self::Object(object));
        }
        if let Some((account, _)) = text.split_once(".dkr")
            && is_account(account)
        {
            return image(text);
        }
        if text.is_empty() || text.starts_with("arn:") || text.contains(char::is_control) {
            return unknown();
        }
        // A manifest that was written on Windows also runs in CI.
        Ok(Self::Path(text.replace('\\', "/")))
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
    if !valid {
        return None;
    }
    Some(S3Object {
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
    if !valid {
        let endings = "/REPOSITORY:TAG or /REPOSITORY@sha256:DIGEST";
        return Err(format!(
            "an image's URI must end in {endings}: {}",
            quoted(uri)
        ));
    }
    Ok(Code::Image(uri.to_owned()))
}

impl Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(text) | Self::Image(text) => f.write_str(text),
            Self::Object(object) => {
                write!(f, "s3://{}/{}", object.bucket, object.key)?;
                match &object.version {
                    Some(id) => write!(f, "?versionId={id}"),
                    None => Ok(()),
                }
            }
            Self::From {
                function,
                qualifier,
            } => write!(f, "{function}:{qualifier}"),
        }
    }
}
