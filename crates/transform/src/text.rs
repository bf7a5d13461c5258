//! One spelling for the many ways to build a string: the text of an `Fn::Sub`.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::expression::{call, choice, placeholders, substitution, target};

/// What is repeated is spelled out only up to this length, so that the text stays in step with its expression.
const LONGEST_REPEATED: usize = 64;

#[derive(Default)]
pub struct Text<'a> {
    pub text: String,
    /// What cannot be spelled out. The text holds `${#0}` for the first, and so on.
    parts: Vec<&'a Value>,
}

impl<'a> Text<'a> {
    pub fn of(value: &'a Value) -> Self {
        let mut this = Self::default();
        this.push(value);
        this
    }

    /// What a placeholder such as `#0` stands for.
    pub fn part(&self, name: &str) -> Option<&'a Value> {
        let index: usize = name.strip_prefix('#')?.parse().ok()?;
        self.parts.get(index).copied()
    }

    /// An expression for this text, with each value put in at its offset. The offsets must rise.
    pub fn with_insertions(&self, insertions: Vec<(usize, Value)>) -> Value {
        let mut text = String::new();
        let mut copied = 0;
        let mut variables = Map::new();
        for (offset, inserted) in insertions {
            text += &self.text[copied..offset];
            copied = offset;
            if let Some(plain) = inserted.as_str() {
                text += &escaped(plain);
            } else {
                let name = format!("LambdaReleaseAlias{}", variables.len());
                text += &format!("${{{name}}}");
                variables.insert(name, inserted);
            }
        }
        text += &self.text[copied..];
        let text = text.replace("${#", "${LambdaReleasePart");
        for (index, &part) in self.parts.iter().enumerate() {
            variables.insert(format!("LambdaReleasePart{index}"), part.clone());
        }
        if placeholders(&text).next().is_none() {
            text.replace("${!", "${").into()
        } else if variables.is_empty() {
            json!({"Fn::Sub": text})
        } else {
            json!({"Fn::Sub": [text, variables]})
        }
    }

    fn push(&mut self, value: &'a Value) {
        if let Some(plain) = value.as_str() {
            self.text += &escaped(plain);
        } else if let Some((name, attribute)) = target(value)
            && attribute != Some("")
        {
            self.text += &match attribute {
                Some(attribute) => format!("${{{name}.{attribute}}}"),
                None => format!("${{{name}}}"),
            };
        } else if let Some((text, variables)) = substitution(value) {
            self.push_substitution(text, variables);
        } else if let Some((delimiter, items)) = join(value) {
            let delimiter = escaped(delimiter);
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    self.text += &delimiter;
                }
                self.push(item);
            }
        } else {
            self.text += &format!("${{#{}}}", self.parts.len());
            self.parts.push(value);
        }
    }

    fn push_substitution(&mut self, text: &'a str, variables: &'a Value) {
        if variables.is_null() && !text.contains([' ', '#']) {
            self.text += text;
            return;
        }
        let mut uses = HashMap::<_, usize>::new();
        for (name, _) in placeholders(text) {
            *uses.entry(name).or_default() += 1;
        }
        let mut copied = 0;
        let mut parts = HashMap::new();
        for (name, place) in placeholders(text) {
            self.text += &text[copied..place.start];
            copied = place.end;
            match variables.get(name) {
                None => self.text += &format!("${{{name}}}"),
                Some(value) if uses[name] == 1 || is_short(value) => self.push(value),
                Some(value) => {
                    let index = *parts.entry(name).or_insert_with(|| {
                        self.parts.push(value);
                        self.parts.len() - 1
                    });
                    self.text += &format!("${{#{index}}}");
                }
            }
        }
        self.text += &text[copied..];
    }
}

fn escaped(plain: &str) -> String {
    plain.replace("${", "${!")
}

fn is_short(value: &Value) -> bool {
    if let Some(text) = value.as_str() {
        return text.len() <= LONGEST_REPEATED;
    }
    let Some((name, attribute)) = target(value) else {
        return false;
    };
    name.len() + attribute.map_or(0, str::len) <= LONGEST_REPEATED
}

/// The delimiter and items of an `Fn::Join`, unless an item can vanish and take its delimiter with it.
fn join(value: &Value) -> Option<(&str, &[Value])> {
    let ("Fn::Join", arguments) = call(value)? else {
        return None;
    };
    let delimiter = arguments[0].as_str()?;
    let items = arguments[1].as_array()?;
    if delimiter.len() > 16 || items.iter().any(can_vanish) {
        return None;
    }
    Some((delimiter, items))
}

fn can_vanish(item: &Value) -> bool {
    target(item) == Some(("AWS::NoValue", None))
        || choice(item).is_some_and(|(_, yes, no)| can_vanish(yes) || can_vanish(no))
}
