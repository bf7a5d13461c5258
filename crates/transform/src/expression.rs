//! Reading and writing CloudFormation's intrinsic functions.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;

use indexmap::IndexSet;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

/// A condition's name, and the value that it must have.
pub type Guard = (String, bool);

/// The name and argument of an intrinsic function.
pub fn call(value: &Value) -> Option<(&str, &Value)> {
    let map = value.as_object()?;
    let (name, argument) = map.iter().next()?;
    let is_function = name == "Ref" || name.starts_with("Fn::");
    if map.len() == 1 && is_function {
        Some((name, argument))
    } else {
        None
    }
}

/// A map that is written out, rather than an intrinsic function.
pub fn plain_map(value: &Value) -> Option<&Map<String, Value>> {
    if call(value).is_some() {
        return None;
    }
    value.as_object()
}

/// A map's keys and values. Any other value has none.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// What a `Ref` or `Fn::GetAtt` names, and the attribute.
pub fn target(value: &Value) -> Option<(&str, Option<&str>)> {
    match call(value)? {
        ("Ref", Value::String(name)) => Some((name, None)),
        ("Fn::GetAtt", Value::String(dotted)) => Some(split_attribute(dotted)),
        ("Fn::GetAtt", parts) => Some((
            parts[0].as_str()?,
            Some(parts[1].as_str().unwrap_or_default()),
        )),
        _ => None,
    }
}

/// A `Ref`, or an `Fn::GetAtt` if there is an attribute.
pub fn reference(name: &str, attribute: Option<&str>) -> Value {
    match attribute {
        Some(attribute) => json!({"Fn::GetAtt": [name, attribute]}),
        None => json!({"Ref": name}),
    }
}

pub fn split_attribute(dotted: &str) -> (&str, Option<&str>) {
    match dotted.split_once('.') {
        Some((name, attribute)) => (name, Some(attribute)),
        None => (dotted, None),
    }
}

/// The text of an `Fn::Sub`, and its variables (null if it has none).
pub fn substitution(value: &Value) -> Option<(&str, &Value)> {
    match call(value)? {
        ("Fn::Sub", Value::String(text)) => Some((text, &Value::Null)),
        ("Fn::Sub", parts) => Some((parts[0].as_str()?, &parts[1])),
        _ => None,
    }
}

/// Each `${name}` of an `Fn::Sub` text, and where it stands.
pub fn placeholders(text: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + text[from..].find('$')?;
            from = start + 1;
            if !text[from..].starts_with('{') {
                continue;
            }
            from += 1;
            if !text[from..].starts_with('!') {
                from += text[from..].find('}')? + 1;
                return Some((text[start + 2..from - 1].trim(), start..from));
            }
        }
    })
}

/// The placeholders of an `Fn::Sub` that name something in the template, rather than one of its own variables.
pub fn substituted(value: &Value) -> impl Iterator<Item = (&str, Option<&str>)> {
    substitution(value)
        .into_iter()
        .flat_map(|(text, variables)| {
            placeholders(text)
                .filter(|(name, _)| variables.get(name).is_none())
                .map(|(name, _)| split_attribute(name))
        })
}

pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let items = value.as_array().into_iter().flatten();
    items.chain(fields(value).map(|(_, child)| child))
}

pub fn children_mut(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(map) => map.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// `value` and everything inside it, in the order written.
pub fn descendants(value: &Value) -> Vec<&Value> {
    let mut all = Vec::new();
    walk(value, &mut |part| all.push(part));
    all
}

/// Every string inside `value`.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    descendants(value).into_iter().filter_map(Value::as_str)
}

/// Visits the descendants without listing them, which matters when `value` is most of a template.
pub fn walk<'a>(value: &'a Value, visit: &mut impl FnMut(&'a Value)) {
    visit(value);
    match value {
        Value::Array(items) => items.iter().for_each(|item| walk(item, visit)),
        Value::Object(map) => map.values().for_each(|child| walk(child, visit)),
        _ => {}
    }
}

/// Visits each name that `value` refers to, with its attribute.
pub fn each_reference<'a>(value: &'a Value, mut visit: impl FnMut(&'a str, Option<&'a str>)) {
    walk(value, &mut |part| {
        for (name, attribute) in target(part).into_iter().chain(substituted(part)) {
            visit(name, attribute);
        }
    });
}

/// Every resource and parameter that `value` refers to.
pub fn references(value: &Value) -> IndexSet<&str> {
    let mut names = IndexSet::new();
    each_reference(value, |name, _| _ = names.insert(name));
    names
}

/// The condition of an `Fn::If`, then its two values.
pub fn choice(value: &Value) -> Option<(&str, &Value, &Value)> {
    let ("Fn::If", parts) = call(value)? else {
        return None;
    };
    Some((parts[0].as_str()?, parts.get(1)?, parts.get(2)?))
}

/// The two values of an `Fn::If`.
pub fn sides_mut(value: &mut Value) -> Option<&mut [Value]> {
    choice(value)?;
    value["Fn::If"].as_array_mut()?.get_mut(1..3)
}

/// An `Fn::If`. Unlike `json!`, this does not copy its values.
pub fn if_else(condition: &str, yes: Value, no: Value) -> Value {
    let arguments = Value::Array(vec![condition.into(), yes, no]);
    Map::from_iter([("Fn::If".to_owned(), arguments)]).into()
}

/// Each value that `value` can take through `Fn::If`, with what must hold for it on top of `guards`.
pub fn branches<'a>(value: &'a Value, guards: &[Guard]) -> Vec<(Vec<Guard>, &'a Value)> {
    if *value == no_value() {
        return Vec::new();
    }
    let Some((condition, yes, no)) = choice(value) else {
        return vec![(guards.to_vec(), value)];
    };
    let mut all = Vec::new();
    for (holds, side) in [(true, yes), (false, no)] {
        let mut guards = guards.to_vec();
        guards.push((condition.to_owned(), holds));
        all.extend(branches(side, &guards));
    }
    all
}

/// `value` where every guard holds, and `otherwise` elsewhere.
pub fn when(guards: &[Guard], mut value: Value, otherwise: &Value) -> Value {
    for (condition, holds) in guards.iter().rev() {
        value = if *holds {
            if_else(condition, value, otherwise.clone())
        } else {
            if_else(condition, otherwise.clone(), value)
        };
    }
    value
}

pub fn no_value() -> Value {
    json!({"Ref": "AWS::NoValue"})
}

/// A list's items; any other value stands for a list of one.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub fn flag(value: &Value) -> Option<bool> {
    value
        .as_bool()
        .or_else(|| manifest::property::boolean(value.as_str()?))
}

/// SHA-256 in hex, whatever the order of the keys.
pub fn digest(value: &Value) -> String {
    hex::encode(Sha256::digest(canonical(value)))
}

/// JSON with the keys of every map in order.
pub fn canonical(value: &Value) -> String {
    struct Sorted<'a>(&'a Value);

    impl Serialize for Sorted<'_> {
        fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
            match self.0 {
                Value::Array(items) => json.collect_seq(items.iter().map(Sorted)),
                Value::Object(map) => {
                    let sorted: BTreeMap<_, _> = map
                        .iter()
                        .map(|(key, value)| (key, Sorted(value)))
                        .collect();
                    json.collect_map(sorted)
                }
                plain => plain.serialize(json),
            }
        }
    }

    serde_json::to_string(&Sorted(value)).expect("a value's keys are text")
}

/// The length of `value` as JSON. Counting stops soon after `enough`.
pub fn bytes(value: &Value, enough: usize) -> usize {
    struct Counter {
        count: usize,
        enough: usize,
    }

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.count += bytes.len();
            if self.count > self.enough {
                Err(io::ErrorKind::FileTooLarge.into())
            } else {
                Ok(bytes.len())
            }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter { count: 0, enough };
    _ = serde_json::to_writer(&mut counter, value);
    counter.count
}
