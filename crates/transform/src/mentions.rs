//! Finds where a value names a function of the template: by reference, by its ARN written out, or by its name.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use model::Place;
use serde_json::Value;

use crate::backend::MacroBackend;
use crate::expression::{bytes, call, children, choice, placeholders, split_attribute};
use crate::kinds::FUNCTION;
use crate::template::Template;
use crate::text::Text;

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
    place: Option<Place>,
}

/// A function's name or ARN in a text, whatever follows it.
struct Occurrence<'a> {
    function: &'a str,
    spelling: Spelling,
    place: Range<usize>,
}

impl Finder {
    pub fn new(template: &Template, backend: &MacroBackend) -> Self {
        let mut parameters = HashMap::new();
        for name in template.parameter_names() {
            if let Some(value) = template.parameter_value(name).as_str()
                && value.len() <= LONGEST_NAME
                && !template.is_no_echo(name)
            {
                parameters.insert(name.clone(), value.to_owned());
            }
        }
        let mut this = Self {
            functions: template.ids_of(&[FUNCTION]).into_iter().collect(),
            by_name: HashMap::new(),
            parameters,
            place: backend.place(),
        };
        for id in template.ids_of(&[FUNCTION]) {
            if let Some(written) = template.properties(&id).get("FunctionName")
                && let Some(name) = this.spell(written)
                && !name.is_empty()
            {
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
            self.collect(yes, names_count, found);
            self.collect(no, names_count, found);
            return;
        }
        match value {
            Value::Array(items) => {
                for item in items {
                    self.collect(item, names_count, found);
                }
            }
            Value::Object(map) if call(value).is_none() => {
                for (key, child) in map {
                    if names_count || !NOT_CALLS.contains(&key.as_str()) {
                        self.collect(child, names_count || key == "FunctionName", found);
                    }
                }
            }
            Value::Object(_) | Value::String(_) => self.collect_in_text(value, names_count, found),
            _ => {}
        }
    }

    /// For a string, or an intrinsic function that gives one.
    fn collect_in_text<'a>(
        &self,
        value: &'a Value,
        names_count: bool,
        found: &mut Vec<Mention<'a>>,
    ) {
        let text = Text::of(value);
        found.extend(self.in_text(&text, names_count));
        let mut seen = HashSet::new();
        for (name, place) in placeholders(&text.text) {
            let Some(part) = text.part(name) else {
                continue;
            };
            // What is followed by a qualifier does not reach `$LATEST`.
            let is_qualified = text.text[place.end..].starts_with(':');
            if std::ptr::eq(part, value) {
                for arguments in children(value) {
                    self.collect(arguments, false, found);
                }
            } else if !is_qualified && seen.insert(name) {
                self.collect(part, false, found);
            }
        }
    }

    /// The mentions in one text, in order.
    pub fn in_text<'a>(&self, text: &Text<'a>, names_count: bool) -> Vec<Mention<'a>> {
        let all = text.text.as_str();
        let mut occurrences = self.by_reference(all);
        for (at, label) in all.match_indices("function:") {
            if self.is_here(text, &all[..at]) {
                occurrences.extend(self.written_at(text, at + label.len(), Spelling::Arn));
            }
        }
        for start in after_key_in_json(all) {
            occurrences.extend(self.written_at(text, start, Spelling::Name));
        }
        if names_count {
            occurrences.extend(self.written_at(text, 0, Spelling::Name));
        }
        occurrences.sort_by_key(|occurrence| occurrence.place.end);

        let is_one_arn =
            occurrences.len() == 1 && all.starts_with("arn:") && all.matches("arn:").count() == 1;
        let mut mentions = Vec::new();
        for Occurrence {
            function,
            spelling,
            place,
        } in occurrences
        {
            let Some(qualifier) = self.qualifier(text, &all[place.end..]) else {
                continue;
            };
            mentions.push(Mention {
                function: function.to_owned(),
                qualifier,
                spelling,
                end: place.end,
                is_whole: place.end == all.len() && (place.start == 0 || is_one_arn),
            });
        }
        mentions
    }

    fn by_reference<'a>(&self, text: &'a str) -> Vec<Occurrence<'a>> {
        let mut occurrences = Vec::new();
        for (name, place) in placeholders(text) {
            let (id, attribute) = split_attribute(name);
            let before = &text[..place.start];
            let names_it = match attribute {
                Some(attribute) => attribute == "Arn",
                // Anywhere else a name is part of another, such as a log group's.
                None => {
                    before.is_empty()
                        || before.ends_with("function:")
                        || before.ends_with(['"', '\''])
                }
            };
            if names_it && self.functions.contains(id) {
                occurrences.push(Occurrence {
                    function: id,
                    spelling: Spelling::Reference,
                    place,
                });
            }
        }
        occurrences
    }

    /// The function whose name is written out from `start` on.
    fn written_at(&self, text: &Text, start: usize, spelling: Spelling) -> Option<Occurrence<'_>> {
        let whole = leading_name(&text.text[start..]);
        let after = &text.text[start + whole.len()..];
        let ends_in_json = start > 0 && after.starts_with('"');
        let stands_alone = after.is_empty() || after.starts_with(':') || ends_in_json;
        if spelling == Spelling::Name && !stands_alone {
            return None;
        }
        let named = |name: &str| {
            let function = self.by_name.get(&self.resolved(text, name)?)?;
            Some(Occurrence {
                function,
                spelling,
                place: start..start + name.len(),
            })
        };
        // A computed ending may be part of the name, or a qualifier.
        named(whole).or_else(|| {
            let (without_ending, _) = whole.rsplit_once("${#")?;
            named(without_ending)
        })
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
            let (name, _) = placeholders(after).next()?;
            text.part(name).map(Qualifier::Computed)
        } else if leading_name(after).is_empty() && !after.starts_with('*') {
            Some(Qualifier::Absent)
        } else {
            None
        }
    }

    /// Whether the start of an ARN, up to `function:`, means the stack's own Region and account.
    fn is_here(&self, text: &Text, before: &str) -> bool {
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(LONGEST_NAME))..];
        let written = near.rsplit_once("lambda:").map_or(near, |(_, place)| place);
        let Some(place) = self.resolved(text, written) else {
            return false;
        };
        // API Gateway fills these two in by itself, so they count in plain text too.
        let place = place
            .replace("${!", "${")
            .replace("${AWS::Region}", "*")
            .replace("${AWS::AccountId}", "*");
        let our_region = self.place.as_ref().map(|place| place.region.as_str());
        let our_account = self.place.as_ref().map(|place| place.account.as_str());
        let means = |written: &str, ours: Option<&str>| match ours {
            Some(ours) => written == "*" || written == ours,
            None => !written.contains('$'),
        };
        match place.split(':').collect::<Vec<_>>()[..] {
            [region, account, ""] => means(region, our_region) && means(account, our_account),
            [account, ""] => means(account, our_account),
            _ => before.is_empty(),
        }
    }

    /// A piece of `text`, with the values of parameters put in.
    fn resolved(&self, text: &Text, piece: &str) -> Option<String> {
        if piece.len() > LONGEST_NAME {
            return None;
        }
        let mut resolved = String::new();
        let mut copied = 0;
        for (name, place) in placeholders(piece) {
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
