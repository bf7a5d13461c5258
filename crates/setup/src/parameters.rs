//! Choosing the template's parameters. What the user gives comes first, then what the stack has, then what suits the
//! account. The rest keep the template's defaults.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use bundle::Architecture;
use manifest::Document;

use crate::account::Unreserved;

pub(crate) type Values = BTreeMap<String, String>;

const ARCHITECTURE: &str = "Architecture";
const CONCURRENCY: &str = "WorkerConcurrency";
const MEMORY: &str = "WorkerMemory";
const EMAIL: &str = "NotificationEmail";
const TOPIC: &str = "NotificationTopicArn";

/// A reservation is also a cap, so it must be generous, and the account must not miss it.
const RESERVED: i32 = 25;
const LEAST_UNRESERVED: i32 = 500;
/// The most restricted new accounts refuse this much. They have little concurrency too.
const FULL_MEMORY: &str = "1024";

pub(crate) struct Facts<'a> {
    pub given: &'a [(String, String)],
    /// Those of the stack, if it is deployed.
    pub previous: Option<&'a Values>,
    pub architecture: Option<Architecture>,
    pub unreserved: &'a Unreserved,
    pub region: &'a str,
}

pub(crate) struct Choice {
    pub values: Values,
    /// What the user should know of them.
    pub notes: Vec<String>,
}

/// The parameter that has this address or topic told of approvals and bad endings.
pub fn notify_parameter(whom: &str) -> Result<(String, String), String> {
    let whom = whom.trim();
    let name = if whom.starts_with("arn:") {
        TOPIC
    } else if whom.contains('@') {
        EMAIL
    } else {
        return Err("expected an email address, or the ARN of an SNS topic".to_owned());
    };
    Ok((name.to_owned(), whom.to_owned()))
}

pub(crate) fn choose(facts: &Facts) -> Result<Choice> {
    let declared = declared()?;
    let given = read_given(facts.given, &declared)?;
    let mut values = facts.previous.cloned().unwrap_or_default();
    values.retain(|name, _| declared.contains(name));
    values.extend(given.clone());

    if let Some(architecture) = facts.architecture {
        let built_for = architecture.name();
        if let Some(asked) = given.get(ARCHITECTURE) {
            ensure!(
                asked == built_for,
                "{ARCHITECTURE} is {asked}, but the functions were built for {built_for}"
            );
        }
        values.insert(ARCHITECTURE.to_owned(), built_for.to_owned());
    }

    let has_room = matches!(facts.unreserved, Ok(unreserved) if *unreserved >= LEAST_UNRESERVED);
    if has_room && !is_set(&values, CONCURRENCY) && !given.contains_key(CONCURRENCY) {
        values.insert(CONCURRENCY.to_owned(), RESERVED.to_string());
    }
    // A stack from before this parameter has the full memory already.
    if !is_set(&values, MEMORY) && (has_room || facts.previous.is_some()) {
        values.insert(MEMORY.to_owned(), FULL_MEMORY.to_owned());
    }
    if let Some(topic) = given.get(TOPIC) {
        check_region(topic, facts.region)?;
    }
    let notes = notes(&values, &given, facts.unreserved);
    Ok(Choice { values, notes })
}

/// `values`, but with the notifications and the reservation that the stack has now.
///
/// AWS may refuse a change of those, and the rollback would put the old worker back after the new one had written to
/// the journal. So an upgrade to another format leaves them to a second update.
pub(crate) fn without_risky_changes(values: &Values, previous: &Values) -> Values {
    let mut safe = values.clone();
    for name in [CONCURRENCY, EMAIL, TOPIC] {
        if let Some(value) = safe.get_mut(name) {
            *value = previous.get(name).cloned().unwrap_or_default();
        }
    }
    safe
}

/// The names of the template's parameters.
fn declared() -> Result<Vec<String>> {
    let template = Document::parse_template(bundle::TEMPLATE.as_bytes())?.to_json();
    let parameters = template["Parameters"].as_object();
    let parameters = parameters.context("template.yaml has no Parameters")?;
    Ok(parameters.keys().cloned().collect())
}

fn read_given(given: &[(String, String)], declared: &[String]) -> Result<Values> {
    let mut values = Values::new();
    for (written, value) in given {
        let is_meant = |name: &&String| name.eq_ignore_ascii_case(written);
        let Some(name) = declared.iter().find(is_meant) else {
            bail!(
                "the backend has no parameter {written}. It has {}",
                declared.join(", ")
            );
        };
        if let Some(earlier) = values.insert(name.clone(), value.clone()) {
            ensure!(earlier == *value, "{name} is given two values");
        }
    }
    Ok(values)
}

/// An alarm cannot notify a topic elsewhere, and nothing would say so.
fn check_region(topic: &str, region: &str) -> Result<()> {
    if let Some(its_region) = topic.split(':').nth(3) {
        ensure!(
            its_region == region,
            "the topic is in {its_region}, and must be in the backend's Region, {region}"
        );
    }
    Ok(())
}

fn notes(values: &Values, given: &Values, unreserved: &Unreserved) -> Vec<String> {
    let mut notes = Vec::new();
    if !is_set(values, CONCURRENCY) {
        let why = match unreserved {
            _ if given.contains_key(CONCURRENCY) => "you asked for none".to_owned(),
            Ok(unreserved) => format!("the account has only {unreserved} unreserved"),
            Err(cause) => cause.clone(),
        };
        notes.push(format!(
            "No concurrency is reserved for the worker, as {why}. A bad version that uses up the account's can delay its own undo."
        ));
    }
    if !is_set(values, EMAIL) && !is_set(values, TOPIC) {
        notes.push(
            "Nobody will hear of approvals or bad endings. To change that, pass --notify EMAIL."
                .to_owned(),
        );
    }
    if is_set(given, EMAIL) {
        notes.push(format!(
            "{} hears nothing until the link in the first email from SNS is followed.",
            given[EMAIL]
        ));
    }
    notes
}

fn is_set(values: &Values, name: &str) -> bool {
    values.get(name).is_some_and(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<(String, String)> {
        let pairs = text
            .split_whitespace()
            .filter_map(|pair| pair.split_once('='));
        pairs
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .collect()
    }

    fn values(text: &str) -> Values {
        pairs(text).into_iter().collect()
    }

    fn chosen(given: &str, previous: Option<&str>, unreserved: Unreserved) -> Result<Choice> {
        choose(&Facts {
            given: &pairs(given),
            previous: previous.map(values).as_ref(),
            architecture: Some(Architecture::Arm64),
            unreserved: &unreserved,
            region: "eu-west-1",
        })
    }

    #[test]
    fn what_is_given_wins_over_the_stack_and_the_stack_over_the_account() {
        let cases = [
            ("", None, 500, "WorkerConcurrency=25 WorkerMemory=1024"),
            ("", None, 499, ""),
            (
                "workerconcurrency=",
                None,
                900,
                "WorkerConcurrency= WorkerMemory=1024",
            ),
            ("WorkerMemory=2048", None, 10, "WorkerMemory=2048"),
            (
                "",
                Some("WorkerConcurrency=5 WorkerMemory=512"),
                900,
                "WorkerConcurrency=5 WorkerMemory=512",
            ),
            (
                "",
                Some("WorkerConcurrency= Gone=1"),
                900,
                "WorkerConcurrency=25 WorkerMemory=1024",
            ),
            (
                "",
                Some("MacroName= Architecture=x86_64"),
                10,
                "MacroName= WorkerMemory=1024",
            ),
            (
                "ExternalId=new",
                Some("ExternalId=old WorkerMemory=600"),
                10,
                "ExternalId=new WorkerMemory=600",
            ),
        ];
        for (given, previous, unreserved, expected) in cases {
            let choice = chosen(given, previous, Ok(unreserved)).unwrap();
            let expected = values(&format!("Architecture=arm64 {expected}"));
            assert_eq!(choice.values, expected, "{given} {previous:?}");
        }
    }

    #[test]
    fn a_missing_safeguard_is_named_with_its_cause() {
        let cases = [
            ("", Ok(10), vec!["only 10 unreserved", "Nobody will hear"]),
            (
                "NotificationEmail=a@b.c",
                Err("it was denied".to_owned()),
                vec!["as it was denied", "a@b.c hears nothing until"],
            ),
            (
                "NotificationTopicArn=arn:aws:sns:eu-west-1:1:t",
                Ok(900),
                vec![],
            ),
        ];
        for (given, unreserved, expected) in cases {
            let notes = chosen(given, None, unreserved).unwrap().notes;
            assert_eq!(notes.len(), expected.len(), "{notes:?}");
            for (note, words) in notes.iter().zip(expected) {
                assert!(note.contains(words), "{note}");
            }
        }
    }

    #[test]
    fn parameters_that_cannot_work_are_refused() {
        for (given, words) in [
            ("Prefix=a", "no parameter Prefix. It has FunctionPrefix"),
            ("MacroName=a MacroName=b", "given two values"),
            ("Architecture=x86_64", "built for arm64"),
            (
                "NotificationTopicArn=arn:aws:sns:us-east-1:1:t",
                "must be in the backend's Region",
            ),
        ] {
            let error = chosen(given, None, Ok(900)).err().unwrap().to_string();
            assert!(error.contains(words), "{error}");
        }
    }
}
