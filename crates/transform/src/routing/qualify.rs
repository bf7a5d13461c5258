//! Finds the places where an expression names a function with no qualifier, and adds one.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::expression::{call, children_mut, placeholders, split_attribute, substitution, target};
use crate::template::{FUNCTION, Template};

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

pub fn qualify(value: &mut Value, suffix: &mut Suffix) {
    visit(value, true, suffix);
}

/// `whole` is false inside a longer text, where a name must stay a name.
fn visit(value: &mut Value, whole: bool, suffix: &mut Suffix) {
    if let Some((id, attribute)) = target(value) {
        let Some(suffix) = matches!(attribute, None | Some("Arn")).then(|| suffix(id)).flatten() else { return };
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
        Some("Fn::If") | None => children_mut(value).into_iter().for_each(|child| visit(child, whole, suffix)),
        Some(_) => {}
    }
}

fn visit_substitution(value: &mut Value, suffix: &mut Suffix) {
    let Some((text, variables)) = substitution(value) else { return };
    let mut variables = variables.as_object().cloned().unwrap_or_default();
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
        value["Fn::Sub"] = if variables.is_empty() { rewritten.into() } else { json!([rewritten, variables]) };
    }
}

fn visit_join(arguments: &mut Value, suffix: &mut Suffix) {
    let Some([Value::String(delimiter), Value::Array(parts)]) = arguments.as_array_mut().map(Vec::as_mut_slice) else {
        return;
    };
    for index in 0..parts.len() {
        let beside = |part: Option<&Value>| match part {
            None => String::new(),
            Some(_) if !delimiter.is_empty() => delimiter.clone(),
            Some(part) => part.as_str().unwrap_or("${computed}").to_owned(),
        };
        if stands_alone(&beside(parts[..index].last()), &beside(parts.get(index + 1))) {
            visit(&mut parts[index], false, suffix);
        }
    }
}

/// Whether the text around a function's name leaves it that function, with no qualifier.
fn stands_alone(before: &str, after: &str) -> bool {
    !before.ends_with(|last: char| last.is_ascii_alphanumeric() || matches!(last, '-' | '_'))
        && (after.is_empty() || after.starts_with('/'))
}
