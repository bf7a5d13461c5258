//! What one sample's answers come to.

use serde::Serialize;
use serde_json::json;

use crate::differences::{self, Difference, Three};
use crate::http;
use crate::part::Part;
use crate::pointer::Pattern;
use crate::trouble::Trouble;

pub enum Answer {
    /// As the function gave it: JSON, plain text or nothing.
    Result(String),
    /// The function failed, with this message.
    Error(String),
}

/// In the order of the calls.
pub struct Answers {
    pub first_old: Answer,
    pub new: Answer,
    pub second_old: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Outcome {
    Same,
    Changed,
    Failed,
}

pub struct Comparison {
    /// What the new version gave, if that is worse than both of the old one's answers.
    pub failure: Option<Trouble>,
    /// The old version failed too, so the sample proves little.
    pub old_fails: bool,
    /// At most a thousand.
    pub differences: Vec<Difference>,
}

/// `ignore` holds the JSON Pointers that may differ. They excuse no failure.
pub fn compare(event: &str, answers: &Answers, ignore: &[String]) -> Comparison {
    let answers = Three {
        first_old: &answers.first_old,
        new: &answers.new,
        second_old: &answers.second_old,
    };
    let texts = answers.map(|answer| answer.text());
    let parts = texts.map(|text| Part::of(text));
    let troubles = Three {
        first_old: answers.first_old.trouble(&parts.first_old),
        new: answers.new.trouble(&parts.new),
        second_old: answers.second_old.trouble(&parts.second_old),
    };

    let mut failure = None;
    if let Some(new) = troubles.new
        && new.is_worse_than(troubles.first_old)
        && new.is_worse_than(troubles.second_old)
    {
        failure = Some(new);
    }

    let errors = troubles.map(|trouble| *trouble == Some(Trouble::Error));
    let differences = if errors.first_old != errors.second_old || (errors.first_old && errors.new) {
        Vec::new()
    } else if errors.first_old || errors.new {
        vec![whole_answer(&parts)]
    } else {
        let mut ignored = ignore.to_vec();
        ignored.extend(http::derived_headers(&parts.first_old));
        let patterns: Vec<_> = ignored
            .iter()
            .map(|pointer| Pattern::new(pointer))
            .collect();
        differences::between(&Part::of(event), &parts, &patterns)
    };
    Comparison {
        failure,
        old_fails: troubles.first_old.is_some() || troubles.second_old.is_some(),
        differences,
    }
}

fn whole_answer(parts: &Three<Part<'_>>) -> Difference {
    Difference {
        pointer: String::new(),
        public_pointer: String::new(),
        old: Some(parts.first_old.json()),
        new: Some(parts.new.json()),
    }
}

impl Answer {
    fn text(&self) -> String {
        match self {
            Self::Result(result) => http::unpacked(result).into_owned(),
            Self::Error(message) => json!({"errorMessage": message}).to_string(),
        }
    }

    fn trouble(&self, read: &Part<'_>) -> Option<Trouble> {
        match self {
            Self::Result(_) => Trouble::of(read),
            Self::Error(_) => Some(Trouble::Error),
        }
    }
}

impl Comparison {
    pub fn outcome(&self) -> Outcome {
        if self.failure.is_some() {
            Outcome::Failed
        } else if self.differences.is_empty() {
            Outcome::Same
        } else {
            Outcome::Changed
        }
    }

    pub fn stops_a_release(&self, same_answers: bool) -> bool {
        match self.outcome() {
            Outcome::Same => false,
            Outcome::Changed => same_answers,
            Outcome::Failed => true,
        }
    }
}
