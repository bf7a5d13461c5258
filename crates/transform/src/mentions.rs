//! Finds where a value names a function of the template: by reference, by its ARN written out, or by its name.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::expression::{bytes, call, children, choice, placeholders, split_attribute};
use crate::template::{FUNCTION, Template};
use crate::text::Text;
use crate::tokens::Backend;

/// No name, alias, Region or account takes more, even as an expression.
const LONGEST_NAME: usize = 512;

/// Under these keys a function is described, watched or allowed, and not called.
const NOT_CALLS: [&str; 12] = [
    "AccessPolicies",
    "AlarmDescription",
    "Comment",
    "Description",
    "Dimensions",
    "EventPattern",
    "KeyPolicy",
    "Policies",
    "Policy",
    "PolicyDocument",
    "ResourcePolicy",
    "Tags",
];

pub struct Mention<'a> {
    /// The function's logical id.
    pub function: String,
    pub qualifier: Qualifier<'a>,
    pub spelling: Spelling,
    /// Where the name ends in its [`Text`].
    pub end: usize,
    /// Whether the text is the name or the ARN, and nothing more.
    pub is_whole: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Reference,
    Arn,
    Name,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Qualifier<'a> {
    Absent,
    /// What follows the colon, as [`Finder::spell`] gives it.
    Named(String),
    /// An expression that may give the colon too.
    Computed(&'a Value),
}

impl Qualifier<'_> {
    pub fn is_latest(&self) -> bool {
        *self == Self::Absent || matches!(self, Self::Named(name) if name == "$LATEST")
    }
}

pub struct Finder {
    functions: HashSet<String>,
    by_name: HashMap<String, String>,
    parameters: HashMap<String, String>,
    /// The stack's Region and account, if they are known.
    place: Option<[String; 2]>,
}

impl Finder {
    pub fn new(template: &Template, backend: &Backend) -> Self {
        let value_of = |name: &String| {
            let value = template
                .parameter_value(name)
                .as_str()
                .filter(|value| value.len() <= LONGEST_NAME)?;
            (!template.is_no_echo(name)).then(|| (name.clone(), value.to_owned()))
        };
        let mut this = Self {
            functions: template.ids_of(&[FUNCTION]).into_iter().collect(),
            by_name: HashMap::new(),
            parameters: template.parameter_names().filter_map(value_of).collect(),
            place: backend.place(),
        };
        for id in template.ids_of(&[FUNCTION]) {
            let name = template
                .properties(&id)
                .get("FunctionName")
                .and_then(|name| this.spell(name));
            if let Some(name) = name.filter(|name| !name.is_empty()) {
                this.by_name.entry(name).or_insert(id);
            }
        }
        this
    }

    /// Text that is the same for two expressions that give the same name.
    pub fn spell(&self, name: &Value) -> Option<String> {
        let text = Text::of(name);
        self.resolved(&text, &text.text)
    }

    /// Every mention inside `value`. A name alone counts under a key `FunctionName`, or anywhere with `names_count`.
    pub fn all<'a>(&self, value: &'a Value, names_count: bool) -> Vec<Mention<'a>> {
        let mut found = Vec::new();
        self.collect(value, names_count, &mut found);
        found
    }

    fn collect<'a>(&self, value: &'a Value, names_count: bool, found: &mut Vec<Mention<'a>>) {
        if let Some((_, yes, no)) = choice(value) {
            return [yes, no]
                .into_iter()
                .for_each(|branch| self.collect(branch, names_count, found));
        }
        match value {
            Value::Array(items) => items
                .iter()
                .for_each(|item| self.collect(item, names_count, found)),
            Value::Object(map) if call(value).is_none() => {
                for (key, child) in map
                    .iter()
                    .filter(|(key, _)| names_count || !NOT_CALLS.contains(&key.as_str()))
                {
                    self.collect(child, names_count || key == "FunctionName", found);
                }
            }
            Value::Object(_) | Value::String(_) => {
                let text = Text::of(value);
                found.extend(self.in_text(&text, names_count));
                let mut seen = HashSet::new();
                for (name, place) in placeholders(&text.text) {
                    match text.part(name) {
                        Some(part) if std::ptr::eq(part, value) => {
                            children(value)
                                .for_each(|arguments| self.collect(arguments, false, found));
                        }
                        // What is followed by a qualifier does not reach `$LATEST`.
                        Some(part)
                            if !text.text[place.end..].starts_with(':') && seen.insert(name) =>
                        {
                            self.collect(part, false, found);
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }

    /// The mentions in one text, in order.
    pub fn in_text<'a>(&self, text: &Text<'a>, names_count: bool) -> Vec<Mention<'a>> {
        let all = text.text.as_str();
        let mut names = Vec::new();
        for (name, place) in placeholders(all) {
            let ((id, attribute), before) = (split_attribute(name), &all[..place.start]);
            // Anywhere else a name is part of another, such as a log group's.
            let is_a_name =
                before.is_empty() || before.ends_with("function:") || before.ends_with(['"', '\'']);
            if self.functions.contains(id)
                && attribute.map_or(is_a_name, |attribute| attribute == "Arn")
            {
                names.push((id, Spelling::Reference, place));
            }
        }
        let in_arns = all
            .match_indices("function:")
            .filter(|(at, _)| self.is_here(text, &all[..*at]));
        let starts = in_arns.map(|(at, label)| (Spelling::Arn, at + label.len()));
        let names_alone = after_key_in_json(all)
            .chain(names_count.then_some(0))
            .map(|start| (Spelling::Name, start));
        for (spelling, start) in starts.chain(names_alone) {
            let whole = leading_name(&all[start..]);
            // A computed ending may be part of the name, or a qualifier.
            let candidates = [Some(whole), whole.rsplit_once("${#").map(|(name, _)| name)]
                .into_iter()
                .flatten();
            let mut known = candidates
                .filter_map(|name| Some((self.by_name.get(&self.resolved(text, name)?)?, name)));
            let after = &all[start + whole.len()..];
            if (spelling == Spelling::Arn
                || after.is_empty()
                || after.starts_with(':')
                || start > 0 && after.starts_with('"'))
                && let Some((id, name)) = known.next()
            {
                names.push((id, spelling, start..start + name.len()));
            }
        }
        names.sort_by_key(|(.., place)| place.end);
        let is_one_arn =
            names.len() == 1 && all.starts_with("arn:") && all.matches("arn:").count() == 1;
        let mentions = names.into_iter().filter_map(|(id, spelling, place)| {
            let qualifier = self.qualifier(text, &all[place.end..])?;
            let is_whole = place.end == all.len() && (place.start == 0 || is_one_arn);
            Some(Mention {
                function: id.to_owned(),
                qualifier,
                spelling,
                end: place.end,
                is_whole,
            })
        });
        mentions.collect()
    }

    /// `None` if what follows makes it another name, or a pattern.
    fn qualifier<'a>(&self, text: &Text<'a>, after: &str) -> Option<Qualifier<'a>> {
        if let Some(rest) = after.strip_prefix(':') {
            let name = if rest.starts_with("$LATEST") {
                "$LATEST"
            } else {
                leading_name(rest)
            };
            self.resolved(text, name).map(Qualifier::Named)
        } else if after.starts_with("${#") {
            text.part(placeholders(after).next()?.0)
                .map(Qualifier::Computed)
        } else {
            (leading_name(after).is_empty() && !after.starts_with('*')).then_some(Qualifier::Absent)
        }
    }

    /// Whether the start of an ARN, up to `function:`, means the stack's own Region and account.
    fn is_here(&self, text: &Text, before: &str) -> bool {
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_NAME))..];
        let Some(place) = self.resolved(
            text,
            near.rsplit_once("lambda:").map_or(near, |(_, place)| place),
        ) else {
            return false;
        };
        // API Gateway fills these two in by itself, so they count in plain text too.
        let place = place
            .replace("${!", "${")
            .replace("${AWS::Region}", "*")
            .replace("${AWS::AccountId}", "*");
        let is = |index: usize, written: &str| {
            written == "*"
                || self
                    .place
                    .as_ref()
                    .map_or(!written.contains('$'), |here| here[index] == written)
        };
        match place.split(':').collect::<Vec<_>>()[..] {
            [region, account, ""] => is(0, region) && is(1, account),
            [account, ""] => is(1, account),
            _ => before.is_empty(),
        }
    }

    /// A piece of `text`, with the values of parameters put in.
    fn resolved(&self, text: &Text, piece: &str) -> Option<String> {
        let (mut resolved, mut copied) = (String::new(), 0);
        for (name, place) in placeholders(Some(piece).filter(|piece| piece.len() <= LONGEST_NAME)?)
        {
            resolved += &piece[copied..place.start];
            copied = place.end;
            match (self.parameters.get(name), text.part(name)) {
                (Some(value), _) => resolved += value,
                (_, Some(part)) if bytes(part, LONGEST_NAME) > LONGEST_NAME => return None,
                (_, Some(part)) => resolved += &format!("${{{part}}}"),
                _ => resolved += &piece[place],
            }
        }
        Some(resolved + &piece[copied..])
    }
}

/// Where each value of a key `FunctionName` starts, in text that holds JSON, as a state machine's definition does.
fn after_key_in_json(text: &str) -> impl Iterator<Item = usize> {
    text.match_indices("\"FunctionName\"")
        .filter_map(|(at, key)| {
            let value = text[at + key.len()..]
                .trim_start()
                .strip_prefix(':')?
                .trim_start()
                .strip_prefix('"')?;
            Some(text.len() - value.len())
        })
}

/// The letters, digits, dashes and placeholders that `text` starts with.
fn leading_name(text: &str) -> &str {
    let near = &text[..text.floor_char_boundary(LONGEST_NAME + 1)];
    let mut rest = near;
    loop {
        rest = rest.trim_start_matches(|next: char| {
            next.is_ascii_alphanumeric() || matches!(next, '-' | '_')
        });
        match rest
            .strip_prefix("${")
            .and_then(|placeholder| placeholder.split_once('}'))
        {
            Some((_, after)) => rest = after,
            None => return &near[..near.len() - rest.len()],
        }
    }
}
