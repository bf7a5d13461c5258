//! What is particular to HTTP events and their answers.

use std::borrow::Cow;
use std::io::{Read, read_to_string};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde_json::Value;

use crate::part::{Entries, Part};

const SAFE_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
/// A streamed answer has its status and headers as JSON, then these, then its body.
const END_OF_PRELUDE: &str = "\0\0\0\0\0\0\0\0";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// A body that unpacks to more is compared as it came.
const UNPACKED_BYTES: u64 = 16 * 1024 * 1024;

/// Whether `event` is an HTTP request for GET, HEAD or OPTIONS.
pub fn has_safe_method(event: &str) -> bool {
    let event = Part::of(event);
    let text_at = |pointer| event.read_at(pointer, &|found| found.text());
    let mut methods = Vec::new();
    // A REST API or a load balancer.
    methods.extend(text_at("/httpMethod"));
    // An HTTP API or a function URL.
    methods.extend(text_at("/requestContext/http/method"));
    // Any event may have a `method`, so it counts only beside another key of VPC Lattice's.
    if text_at("/raw_path").is_some() || text_at("/requestContext/serviceArn").is_some() {
        methods.extend(text_at("/method"));
    }
    let is_safe = |method: &String| SAFE_METHODS.contains(&method.to_ascii_uppercase().as_str());
    !methods.is_empty() && methods.iter().all(is_safe)
}

/// A result with its body as plain text, if it was streamed, encoded or compressed.
pub(crate) fn unpacked(result: &str) -> Cow<'_, str> {
    if let Some((prelude, body)) = result.split_once(END_OF_PRELUDE)
        && Part::of(prelude).is_map()
    {
        return with_body(Part::of(prelude).entries(), body).into();
    }
    let entries = Part::of(result).entries();
    match decoded_body(&entries) {
        Some(body) => with_body(entries, &body).into(),
        None => result.into(),
    }
}

fn decoded_body(answer: &Entries<'_>) -> Option<String> {
    if answer.get("isBase64Encoded")?.text() != "true" {
        return None;
    }
    let bytes = BASE64_STANDARD.decode(answer.get("body")?.text()).ok()?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return String::from_utf8(bytes).ok();
    }
    let body = read_to_string(GzDecoder::new(&bytes[..]).take(UNPACKED_BYTES)).ok()?;
    if (body.len() as u64) < UNPACKED_BYTES {
        Some(body)
    } else {
        None
    }
}

fn with_body<'a>(mut answer: Entries<'a>, body: &'a str) -> String {
    answer.insert("body".to_owned(), Part::Text(body.into()));
    let members: Vec<_> = answer
        .iter()
        .map(|(key, value)| format!("{}:{}", Value::from(key.as_str()), value.json()))
        .collect();
    format!("{{{}}}", members.join(","))
}

/// The pointers of headers that only repeat the body, noise and all. The body is compared in their place.
pub(crate) fn derived_headers(answer: &Part<'_>) -> Vec<String> {
    let answer = answer.entries();
    let has_body = matches!(answer.get("body"), Some(Part::Text(body)) if !body.is_empty());
    if !has_body {
        return Vec::new();
    }
    let mut pointers = Vec::new();
    for group in ["headers", "multiValueHeaders"] {
        let headers = answer.get(group).map(Part::entries).unwrap_or_default();
        for name in headers.keys() {
            if name.eq_ignore_ascii_case("content-length") || name.eq_ignore_ascii_case("etag") {
                pointers.push(format!("/{group}/{name}"));
            }
        }
    }
    pointers
}
