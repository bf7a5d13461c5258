//! What a function returned, and what `Expect` and `Outputs` make of it.

use answers::{Part, Position, Trouble};
use indexmap::IndexMap;
use model::Expect;
use serde_json::Value;
use text::cut;

use crate::{Error, Result};

/// More than a stack's reply or a pipeline's variables can hold, so whatever is cut here is still too long there.
const LONGEST_OUTPUT: usize = 128 * 1024;
const LONGEST_QUOTE: usize = 600;

/// It has no `Debug`, as a result may be secret.
#[derive(Clone)]
pub struct Returned {
    pub status_code: i32,
    pub executed_version: Option<String>,
    /// As the function gave it: JSON, plain text or nothing.
    pub body: String,
    /// How messages name the function.
    pub function: String,
    /// Keeps the result out of errors.
    pub no_echo: bool,
}

impl Returned {
    /// Fails on the first value that is not as expected. With nothing expected, it fails on a result that says so.
    pub fn check(&self, expect: &Expect) -> Result<()> {
        let result = Part::of(&self.body);
        if expect.is_empty() {
            return self.check_reports_no_failure(&result);
        }
        for (pointer, expected) in expect {
            let compare = |found: &Part<'_>| {
                if alike(found, expected) {
                    return Ok(());
                }
                let problem = format!("the result is not what Expect wants at \"{pointer}\"");
                let expected = cut(&text_of(expected), 200);
                let found = cut(&found.text(), LONGEST_QUOTE);
                Err(self.refusal(&problem, &format!("Expected {expected}, found {found}")))
            };
            let compared = result.read_at(pointer, &compare);
            compared.ok_or_else(|| self.lacks("Expect", pointer))??;
        }
        Ok(())
    }

    fn check_reports_no_failure(&self, result: &Part<'_>) -> Result<()> {
        let problem = match Trouble::of(result) {
            Some(Trouble::ServerStatus) => "the result has a statusCode of 500 or more",
            Some(Trouble::FailedItems(_)) => "the result lists batchItemFailures",
            _ => return Ok(()),
        };
        let refusal = self.refusal(problem, &self.quote());
        Err(refusal.advise("If that is meant, say so with Expect"))
    }

    /// The text at each of the JSON Pointers, by name.
    pub fn outputs(&self, pointers: &IndexMap<String, String>) -> Result<IndexMap<String, String>> {
        let mut outputs = IndexMap::new();
        let result = Part::of(&self.body);
        for (name, pointer) in pointers {
            let Some(text) = result.read_at(pointer, &|found| cut(&found.text(), LONGEST_OUTPUT))
            else {
                return Err(self.lacks(&format!("the output {name}"), pointer));
            };
            outputs.insert(name.clone(), text);
        }
        Ok(outputs)
    }

    fn quote(&self) -> String {
        format!("The result: {}", cut(&self.body, LONGEST_QUOTE))
    }

    fn lacks(&self, reader: &str, pointer: &str) -> Error {
        let problem = format!("{reader} reads \"{pointer}\", which the result lacks");
        self.refusal(&problem, &self.quote())
    }

    fn refusal(&self, problem: &str, quote: &str) -> Error {
        let error = if self.no_echo {
            Error::new(problem).advise("NoEcho hides the result")
        } else {
            Error::new(problem).quoting(&cut(quote, LONGEST_QUOTE))
        };
        error.about(&self.function)
    }
}

/// Scalars compare as text, since CloudFormation turns every expected one into a string.
fn alike(found: &Part<'_>, expected: &Value) -> bool {
    let has_same_members = |count: usize| {
        found.count() == count
            && found.all(|position, member| {
                let wanted = match position {
                    Position::Index(index) => expected.get(index),
                    Position::Key(key) => expected.get(key),
                };
                wanted.is_some_and(|wanted| alike(&member, wanted))
            })
    };
    match (found, expected) {
        (Part::Text(text), Value::Array(_) | Value::Object(_)) => {
            Part::parse(text).is_some_and(|held| alike(&held, expected))
        }
        (_, Value::Array(items)) => found.is_list() && has_same_members(items.len()),
        (_, Value::Object(entries)) => found.is_map() && has_same_members(entries.len()),
        (Part::Json(flag @ ("true" | "false")), Value::String(text)) => {
            text.eq_ignore_ascii_case(flag)
        }
        (Part::Json(json), _) if has_fraction(json) || expected.is_f64() => {
            let number = json.parse::<f64>().ok();
            number.is_some() && number == text_of(expected).parse().ok()
        }
        _ => found.text() == text_of(expected),
    }
}

/// Whole numbers compare digit by digit, as they may be too long for a float.
fn has_fraction(json: &str) -> bool {
    json.parse::<f64>().is_ok() && json.contains(['.', 'e', 'E'])
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn returned(body: &str) -> Returned {
        Returned {
            status_code: 200,
            executed_version: None,
            body: body.to_owned(),
            function: "orders".to_owned(),
            no_echo: false,
        }
    }

    #[test]
    fn an_output_is_the_text_that_the_function_wrote() {
        let cases = [
            (
                r#"{"id": 12345678901234567890123}"#,
                "/id",
                "12345678901234567890123",
            ),
            (r#"{"cut": "\ud83d", "\ud83d": 1, "ok": "é"}"#, "/ok", "é"),
            (
                r#"{"a": [1, {"b": "x \" y\\" , "c": 2}]}"#,
                "/a/1",
                r#"{"b":"x \" y\\","c":2}"#,
            ),
            (
                r#"{"body": "{\"a/b\": {\"~\": true}}"}"#,
                "/body/a~1b/~0",
                "true",
            ),
            (r#"{"a": 1, "a": 2}"#, "/a", "2"),
            ("not JSON", "", "not JSON"),
        ];
        for (body, pointer, text) in cases {
            let pointers = [("Out".to_owned(), pointer.to_owned())].into();
            assert_eq!(returned(body).outputs(&pointers).unwrap()["Out"], text);
        }
    }

    #[test]
    fn expect_compares_by_value_and_whole_numbers_exactly() {
        let long = "12345678901234567890123";
        let cases = [
            (long, json!(long), true),
            (long, json!("12345678901234567890124"), false),
            ("1.50", json!("1.5"), true),
            ("2", json!(2.0), true),
            ("true", json!("True"), true),
            ("[1, 2]", json!(["1", 2]), true),
            ("[1, 2]", json!([1]), false),
            ("{}", json!([]), false),
            (r#"{"a": "\ud83d", "b": 1}"#, json!({"b": 1}), false),
            (r#""{\"a\": null}""#, json!({"a": null}), true),
        ];
        for (body, expected, passes) in cases {
            let checked = returned(body).check(&[(String::new(), expected)].into());
            assert_eq!(checked.is_ok(), passes, "{body}");
        }
    }

    #[test]
    fn with_no_expect_a_result_that_reports_a_failure_fails() {
        let cases = [
            (r#"{"statusCode": 500}"#, false),
            (r#"{"statusCode": "503"}"#, false),
            (r#"{"statusCode": 404}"#, true),
            (r#"{"batchItemFailures": [{"itemIdentifier": "1"}]}"#, false),
            (r#"{"batchItemFailures": []}"#, true),
            (r#"{"batchItemFailures": null}"#, true),
            ("", true),
        ];
        for (body, passes) in cases {
            assert_eq!(
                returned(body).check(&Expect::new()).is_ok(),
                passes,
                "{body}"
            );
        }
        let meant = [("/statusCode".to_owned(), json!(500))].into();
        assert!(returned(cases[0].0).check(&meant).is_ok());
    }
}
