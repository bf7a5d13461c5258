//! What a function returned, and what `Expect` and `Outputs` make of it.

use indexmap::IndexMap;
use model::Expect;
use platform::cut;
use serde_json::Value;

use crate::{Error, Result};

/// It has no `Debug`, as a result may be secret.
#[derive(Clone)]
pub struct Returned {
    pub status_code: i32,
    pub executed_version: Option<String>,
    /// As the function gave it: JSON, plain text or nothing.
    pub body: String,
    pub(crate) function: String,
    pub(crate) no_echo: bool,
}

impl Returned {
    /// Fails on the first value that is not as expected.
    pub fn check(&self, expect: &Expect) -> Result<()> {
        let result = self.json();
        for (pointer, expected) in expect {
            let Some(found) = find(&result, pointer) else {
                return Err(self.lacks("Expect", pointer));
            };
            if !alike(&found, expected) {
                let problem = format!("the result is not what Expect wants at \"{pointer}\"");
                let expected = cut(&text_of(expected), 200);
                let quote = format!("Expected {expected}, found {}", text_of(&found));
                return Err(self.refusal(&problem, &quote));
            }
        }
        Ok(())
    }

    /// The text at each of the JSON Pointers, by name.
    pub fn outputs(&self, pointers: &IndexMap<String, String>) -> Result<IndexMap<String, String>> {
        let result = self.json();
        let mut outputs = IndexMap::new();
        for (name, pointer) in pointers {
            let Some(found) = find(&result, pointer) else {
                return Err(self.lacks(&format!("the output {name}"), pointer));
            };
            outputs.insert(name.clone(), text_of(&found));
        }
        Ok(outputs)
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| Value::from(self.body.as_str()))
    }

    fn lacks(&self, reader: &str, pointer: &str) -> Error {
        self.refusal(
            &format!("{reader} reads \"{pointer}\", which the result lacks"),
            &format!("The result: {}", self.body),
        )
    }

    fn refusal(&self, problem: &str, quote: &str) -> Error {
        let error = if self.no_echo {
            Error::new(problem).advise("NoEcho hides the result")
        } else {
            Error::new(problem).quoting(&cut(quote, 600))
        };
        error.about(&self.function)
    }
}

/// As a JSON Pointer, but one that meets a string goes on into the JSON that the string holds, such as the `body` of
/// an API's answer.
fn find(value: &Value, pointer: &str) -> Option<Value> {
    let Some(steps) = pointer.strip_prefix('/') else {
        return Some(value.clone());
    };
    let first_end = steps.find('/').map_or(pointer.len(), |at| at + 1);
    let (first, rest) = pointer.split_at(first_end);
    match value {
        Value::String(text) => find(&serde_json::from_str(text).ok()?, pointer),
        _ => find(value.pointer(first)?, rest),
    }
}

/// Scalars compare as text, since CloudFormation turns every expected one into a string.
fn alike(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| alike(a, b)))
        }
        (Value::String(a), Value::Array(_) | Value::Object(_)) => {
            serde_json::from_str(a).is_ok_and(|held| alike(&held, expected))
        }
        (Value::Bool(a), Value::String(b)) => b.eq_ignore_ascii_case(&a.to_string()),
        (Value::Number(a), Value::String(b)) if a.is_f64() => a.as_f64() == b.parse().ok(),
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        _ => text_of(found) == text_of(expected),
    }
}

fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
