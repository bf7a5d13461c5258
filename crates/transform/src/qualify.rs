//! Finds the places where an expression names a function with no qualifier, and adds one.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::expression::{
    call, children_mut, placeholders, reference, sides_mut, split_attribute, substitution, target,
};
use crate::kinds::FUNCTION;
use crate::mentions::{Finder, Mention, Qualifier};
use crate::template::Template;
use crate::text::Text;

/// Given a logical id, gives what to append to that function's name or ARN, or `None` to leave it.
pub type Suffix<'a> = dyn FnMut(&str) -> Option<Value> + 'a;

/// The template's functions that `value` names with no qualifier.
pub fn unqualified_functions(template: &Template, value: &Value) -> Vec<String> {
    let mut functions = Vec::new();
    qualify(&mut value.clone(), &mut |id| {
        if template.kind(id) == FUNCTION {
            functions.push(id.to_owned());
        }
        None
    });
    functions
}

/// Qualifies each mention that `suffix` has something for, however it is spelled. It respells the text around it.
pub fn qualify_text(
    value: &mut Value,
    finder: &Finder,
    names_count: bool,
    suffix: &mut dyn FnMut(&Mention) -> Option<Value>,
) {
    if let Some(sides) = sides_mut(value) {
        for side in sides {
            qualify_text(side, finder, names_count, suffix);
        }
        return;
    }
    if let Some(map) = value.as_object_mut()
        && map.contains_key("FunctionName")
    {
        for (key, child) in map {
            qualify_text(child, finder, names_count || key == "FunctionName", suffix);
        }
        return;
    }
    let gives_text =
        value.is_string() || call(value).is_some_and(|(name, _)| name != "Fn::ToJsonString");
    if !gives_text {
        for child in children_mut(value) {
            qualify_text(child, finder, names_count, suffix);
        }
        return;
    }
    let text = Text::of(value);
    let mut insertions = Vec::new();
    for mention in finder.in_text(&text, names_count) {
        if mention.qualifier == Qualifier::Absent
            && let Some(suffix) = suffix(&mention)
        {
            insertions.push((mention.end, suffix));
        }
    }
    if !insertions.is_empty() {
        *value = text.with_insertions(insertions);
    }
}

/// Qualifies references only, and keeps the expression's form. What it writes must never change: a running stack's
/// permissions and subscriptions would be replaced.
pub fn qualify(value: &mut Value, suffix: &mut Suffix) {
    visit(value, true, suffix);
}

/// `whole` is false inside a longer text, where a name must stay a name.
fn visit(value: &mut Value, whole: bool, suffix: &mut Suffix) {
    if let Some((id, attribute)) = target(value) {
        if !matches!(attribute, None | Some("Arn")) {
            return;
        }
        let Some(suffix) = suffix(id) else {
            return;
        };
        let attribute = if whole { Some("Arn") } else { attribute };
        *value = match (suffix, attribute) {
            (Value::String(text), Some(_)) => json!({"Fn::Sub": format!("${{{id}.Arn}}{text}")}),
            (Value::String(text), None) => json!({"Fn::Sub": format!("${{{id}}}{text}")}),
            (computed, _) => json!({"Fn::Join": ["", [reference(id, attribute), computed]]}),
        };
        return;
    }
    match call(value).map(|(name, _)| name) {
        Some("Fn::Sub") => visit_substitution(value, suffix),
        Some("Fn::Join") => visit_join(&mut value["Fn::Join"], suffix),
        Some("Fn::If") | None => {
            for child in children_mut(value) {
                visit(child, whole, suffix);
            }
        }
        Some(_) => {}
    }
}

fn visit_substitution(value: &mut Value, suffix: &mut Suffix) {
    let Some(text) = substitution(value).map(|(text, _)| text.to_owned()) else {
        return;
    };
    let text = text.as_str();
    let written = value["Fn::Sub"].get_mut(1).and_then(Value::as_object_mut);
    let mut variables = written.map(std::mem::take).unwrap_or_default();
    let mut always_alone = HashMap::new();
    let mut rewritten = String::new();
    let mut copied = 0;
    for (name, place) in placeholders(text) {
        let alone = stands_alone(&text[..place.start], &text[place.end..]);
        if variables.contains_key(name) {
            *always_alone.entry(name).or_insert(true) &= alone;
        } else if alone
            && let (id, None | Some("Arn")) = split_attribute(name)
            && let Some(suffix) = suffix(id)
        {
            rewritten += &text[copied..place.end];
            copied = place.end;
            if let Some(text) = suffix.as_str() {
                rewritten += text;
            } else {
                rewritten += &format!("${{LambdaReleaseAlias{id}}}");
                variables.insert(format!("LambdaReleaseAlias{id}"), suffix);
            }
        }
    }
    rewritten += &text[copied..];
    for (name, variable) in &mut variables {
        if always_alone.get(name.as_str()) == Some(&true) {
            visit(variable, false, suffix);
        }
    }
    if copied > 0 || !variables.is_empty() {
        value["Fn::Sub"] = if variables.is_empty() {
            rewritten.into()
        } else {
            Value::Array(vec![rewritten.into(), variables.into()])
        };
    }
}

fn visit_join(arguments: &mut Value, suffix: &mut Suffix) {
    let Some([Value::String(delimiter), Value::Array(parts)]) =
        arguments.as_array_mut().map(Vec::as_mut_slice)
    else {
        return;
    };
    for index in 0..parts.len() {
        let before = beside(parts[..index].last(), delimiter);
        let after = beside(parts.get(index + 1), delimiter);
        if stands_alone(before, after) {
            visit(&mut parts[index], false, suffix);
        }
    }
}

/// The text that touches an item of an `Fn::Join`, on the side of this neighbour.
fn beside<'a>(neighbour: Option<&'a Value>, delimiter: &'a str) -> &'a str {
    match neighbour {
        None => "",
        Some(_) if !delimiter.is_empty() => delimiter,
        Some(part) => part.as_str().unwrap_or("${computed}"),
    }
}

/// Whether the text around a function's name leaves it that function, with no qualifier.
fn stands_alone(before: &str, after: &str) -> bool {
    !before.ends_with(|last: char| last.is_ascii_alphanumeric() || matches!(last, '-' | '_'))
        && (after.is_empty() || after.starts_with('/'))
}
