//! Finds the places where an expression names a function with no qualifier, and adds one.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::expression::{
    call, children_mut, choice, placeholders, split_attribute, substitution, target,
};
use crate::mentions::{Finder, Mention, Qualifier};
use crate::template::{FUNCTION, Template};
use crate::text::Text;

/// Given a logical id, gives what to append to that function's name or ARN, or `None` to leave it.
pub type Suffix<'a> = dyn FnMut(&str) -> Option<Value> + 'a;

/// The template's functions that `value` names with no qualifier.
pub fn unqualified_functions(template: &Template, value: &Value) -> Vec<String> {
    let mut functions = Vec::new();
    qualify(&mut value.clone(), &mut |id| {
        functions.extend((template.kind(id) == FUNCTION).then(|| id.to_owned()));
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
    if choice(value).is_some() {
        return [1, 2].into_iter().for_each(|side| {
            qualify_text(&mut value["Fn::If"][side], finder, names_count, suffix)
        });
    }
    if let Some(map) = value
        .as_object_mut()
        .filter(|map| map.contains_key("FunctionName"))
    {
        let names = |key: &str| names_count || key == "FunctionName";
        return map
            .iter_mut()
            .for_each(|(key, child)| qualify_text(child, finder, names(key), suffix));
    }
    if !value.is_string() && call(value).is_none_or(|(name, _)| name == "Fn::ToJsonString") {
        return children_mut(value)
            .into_iter()
            .for_each(|child| qualify_text(child, finder, names_count, suffix));
    }
    let text = Text::of(value);
    let mentions = finder
        .in_text(&text, names_count)
        .into_iter()
        .filter(|it| it.qualifier == Qualifier::Absent);
    let insertions: Vec<_> = mentions
        .filter_map(|mention| Some((mention.end, suffix(&mention)?)))
        .collect();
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
        let Some(suffix) = matches!(attribute, None | Some("Arn"))
            .then(|| suffix(id))
            .flatten()
        else {
            return;
        };
        let (dotted, base) = match whole || attribute.is_some() {
            true => (format!("{id}.Arn"), json!({"Fn::GetAtt": [id, "Arn"]})),
            false => (id.to_owned(), json!({"Ref": id})),
        };
        *value = match suffix {
            Value::String(text) => json!({"Fn::Sub": format!("${{{dotted}}}{text}")}),
            computed => json!({"Fn::Join": ["", [base, computed]]}),
        };
        return;
    }
    match call(value).map(|(name, _)| name) {
        Some("Fn::Sub") => visit_substitution(value, suffix),
        Some("Fn::Join") => visit_join(&mut value["Fn::Join"], suffix),
        Some("Fn::If") | None => children_mut(value)
            .into_iter()
            .for_each(|child| visit(child, whole, suffix)),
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
    let (mut rewritten, mut copied) = (String::new(), 0);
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
        let [before, after] =
            [parts[..index].last(), parts.get(index + 1)].map(|part| match part {
                None => "",
                Some(_) if !delimiter.is_empty() => delimiter.as_str(),
                Some(part) => part.as_str().unwrap_or("${computed}"),
            });
        if stands_alone(before, after) {
            visit(&mut parts[index], false, suffix);
        }
    }
}

/// Whether the text around a function's name leaves it that function, with no qualifier.
fn stands_alone(before: &str, after: &str) -> bool {
    !before.ends_with(|last: char| last.is_ascii_alphanumeric() || matches!(last, '-' | '_'))
        && (after.is_empty() || after.starts_with('/'))
}
