//! Reads each of our resources in a CloudFormation template as the backend will, as far as its values are known.
//!
//! A value that only CloudFormation can work out is replaced where any text will do, and is left out elsewhere. A mistake
//! is reported only if no such value could mend it.

use std::collections::{HashMap, HashSet};

use crate::document::{Content, Document, Entry, Node};
use crate::error::{Error, Position};
use crate::property::{ATTRIBUTES, EXCLUDE, FUNCTIONS, STACK_NAME, same_key};
use crate::{VersionProperties, read_alias_resource, read_invocation, read_release};

/// Under these keys, no text clashes with another key.
const ANY_TEXT: [&str; 11] = [
    "Alarms",
    "Alias",
    "Description",
    "FromAlias",
    "FunctionName",
    "Name",
    "Payload",
    "Qualifier",
    "StackName",
    "TenantId",
    "VersionDescription",
];
const FUNCTION_TYPES: [&str; 2] = ["AWS::Lambda::Function", "AWS::Serverless::Function"];
const LONGEST_FUNCTION_NAME: usize = 64;

type Reader = fn(&Document) -> Result<(), Error>;

pub struct CheckedTemplate {
    /// How many of our resources it has.
    pub resources: usize,
    /// The first mistake of each resource that has one.
    pub mistakes: Vec<Error>,
}

/// `None` if the document is no template.
pub fn check_template(template: &Document) -> Option<CheckedTemplate> {
    let resources = field(&template.root, "Resources")?.entries();
    let mut checked = CheckedTemplate {
        resources: 0,
        mistakes: Vec::new(),
    };
    let functions = own_functions(resources);
    for resource in without_loops(resources) {
        let Some(read) = type_of(&resource.value).and_then(reader) else {
            continue;
        };
        checked.resources += 1;
        let mistake = [true, false]
            .into_iter()
            .find_map(|holds| mistake(&resource.value, read, holds, &functions));
        let in_resource = |error: Error| error.within(&resource.key, resource.position);
        checked.mistakes.extend(mistake.map(in_resource));
    }
    Some(checked)
}

/// Each `Fn::ForEach` gives way to the resources that it repeats.
fn without_loops(resources: &[Entry]) -> Vec<&Entry> {
    let mut found = Vec::new();
    for resource in resources {
        match resource.value.as_list() {
            [_, _, repeated] if resource.key.starts_with("Fn::ForEach::") => {
                found.extend(without_loops(repeated.entries()));
            }
            _ => found.push(resource),
        }
    }
    found
}

fn reader(kind: &str) -> Option<Reader> {
    Some(match kind {
        "Custom::LambdaAlias" => |document| read_alias_resource(document).map(drop),
        "Custom::LambdaInvoke" => |document| read_invocation(document).map(drop),
        "Custom::LambdaRelease" => |document| read_release(document).map(drop),
        "Custom::LambdaVersion" => |document| VersionProperties::read(document).map(drop),
        _ => return None,
    })
}

/// With every condition taken to be `holds`.
fn mistake(resource: &Node, read: Reader, holds: bool, functions: &[&Entry]) -> Option<Error> {
    let nothing = Node {
        position: resource.position,
        content: Content::Null,
    };
    let properties = field(resource, "Properties").unwrap_or(&nothing);
    let mut properties = Document::of_resource(properties.clone());
    list_own_functions(&mut properties, functions);
    // A key whose value is left out would go unchecked.
    let mut every_key = Resolver {
        holds,
        keeps_every_key: true,
        ..Resolver::default()
    };
    let filled = every_key.resolve(&properties.root, &mut Vec::new())?;
    if let Err(error) = read(&Document::of_resource(filled))
        && error.is_unknown_key()
    {
        return Some(error);
    }
    let mut resolver = Resolver {
        holds,
        ..Resolver::default()
    };
    let known = resolver.resolve(&properties.root, &mut Vec::new())?;
    let error = read(&Document::of_resource(known)).err()?;
    // Two conditions may never hold together, and a resource's own may rule one side out.
    let own_condition = usize::from(field(resource, "Condition").is_some());
    let may_happen =
        resolver.conditions.is_empty() || resolver.conditions.len() + own_condition == 1;
    if resolver.is_in_one_value(&error) || (may_happen && resolver.knows_enough_for(&error)) {
        Some(error)
    } else {
        None
    }
}

#[derive(Default)]
struct Resolver {
    holds: bool,
    /// Every expression gets a stand-in, though its key may refuse it.
    keeps_every_key: bool,
    conditions: HashSet<String>,
    /// The top-level keys from which something was left out, in lower case.
    incomplete: HashSet<String>,
    /// Where the single values stand that are written out.
    known_values: HashSet<Position>,
    /// A number for each expression, by its text, so that equal ones get equal stand-ins.
    expressions: HashMap<String, usize>,
}

impl Resolver {
    /// `None` leaves the value out. `path` holds the keys that lead to it, with an empty one for a list's item.
    fn resolve<'a>(&mut self, node: &'a Node, path: &mut Vec<&'a str>) -> Option<Node> {
        let content = match (&node.content, intrinsic(node)) {
            (_, Some(("Ref", name))) if name.text() == Some("AWS::NoValue") => return None,
            (_, Some(("Fn::If", arguments))) if arguments.as_list().len() == 3 => {
                let arguments = arguments.as_list();
                self.conditions.insert(arguments[0].to_json_text());
                return self.resolve(&arguments[if self.holds { 1 } else { 2 }], path);
            }
            (_, Some(_)) => self.stand_in(node, path)?,
            (Content::Text(text), _) if text.contains("{{resolve:") => self.stand_in(node, path)?,
            (Content::List(items), _) => {
                path.push("");
                let items = items.iter().filter_map(|item| self.resolve(item, path));
                let items = items.collect();
                path.pop();
                Content::List(items)
            }
            (Content::Map(entries), _) => {
                let entries = entries.iter().filter_map(|entry| self.entry(entry, path));
                Content::Map(entries.collect())
            }
            (single, _) => {
                self.known_values.extend(node.position);
                single.clone()
            }
        };
        Some(Node {
            position: node.position,
            content,
        })
    }

    fn entry<'a>(&mut self, entry: &'a Entry, path: &mut Vec<&'a str>) -> Option<Entry> {
        // Fn::Transform and Fn::ForEach stand for more keys.
        let is_filled_by_loop = entry.key.contains("${") || entry.key.contains("&{");
        if entry.key.starts_with("Fn::") || is_filled_by_loop {
            self.leave_out(path);
            return None;
        }
        path.push(&entry.key);
        let value = self.resolve(&entry.value, path);
        path.pop();
        Some(Entry {
            value: value?,
            ..entry.clone()
        })
    }

    fn stand_in(&mut self, expression: &Node, path: &[&str]) -> Option<Content> {
        if !self.keeps_every_key && !takes_any_text(path) {
            self.leave_out(path);
            return None;
        }
        let next = self.expressions.len();
        let text = expression.to_json_text();
        let number = self.expressions.entry(text).or_insert(next);
        Some(Content::Text(format!("unknown-{number}").into()))
    }

    /// At the top, any key may be among what is missing.
    fn leave_out(&mut self, path: &[&str]) {
        let key = path.first().unwrap_or(&FUNCTIONS);
        self.incomplete.insert(key.trim().to_ascii_lowercase());
    }

    /// An unknown key, or a written value that its key cannot take.
    fn is_in_one_value(&self, error: &Error) -> bool {
        let is_at_a_value = error
            .location()
            .is_some_and(|position| self.known_values.contains(&position));
        error.is_unknown_key() || (error.is_of_form() && is_at_a_value)
    }

    /// A function's key can be checked as soon as all the functions are known.
    fn knows_enough_for(&self, error: &Error) -> bool {
        let path = error.path();
        let names_a_key = path.ends_with(".Function")
            || path.contains(".DependsOn")
            || path.starts_with(ATTRIBUTES);
        let section = path.split(['.', '[']).next().unwrap_or_default();
        let is_complete = |key: &str| !self.incomplete.contains(&key.to_ascii_lowercase());
        self.incomplete.is_empty()
            || (names_a_key && [FUNCTIONS, EXCLUDE, section].into_iter().all(is_complete))
    }
}

fn takes_any_text(path: &[&str]) -> bool {
    let is_named = |key: &str| ANY_TEXT.iter().any(|known| same_key(key, known));
    match path {
        [] => false,
        // In a plain list, the function's name is also its key.
        [section, "", ..] if same_key(section, FUNCTIONS) => false,
        [section, _] if same_key(section, FUNCTIONS) => true,
        _ if path.iter().any(|key| same_key(key, "Payload")) => true,
        [key] | [key, ""] => is_named(key),
        [section, .., key] => is_named(key) && !is_fleet_section(section),
    }
}

fn is_fleet_section(key: &str) -> bool {
    let mut sections = crate::property::FLEET.iter();
    sections.any(|section| same_key(key, section))
}

/// The template's functions. It is empty if the stack may have others too.
fn own_functions(resources: &[Entry]) -> Vec<&Entry> {
    let mut functions = Vec::new();
    for resource in resources {
        let kind = type_of(&resource.value).unwrap_or_default();
        let may_hold_more = kind.is_empty()
            || kind == "AWS::CloudFormation::Stack"
            || kind == "AWS::Serverless::Application"
            || kind.ends_with("::MODULE");
        if may_hold_more || resource.key.len() > LONGEST_FUNCTION_NAME {
            return Vec::new();
        }
        if FUNCTION_TYPES.contains(&kind) {
            functions.push(resource);
        }
    }
    functions
}

/// Does what the macro does with `StackName: !Ref AWS::StackName`, so that the keys of its functions can be checked.
fn list_own_functions(properties: &mut Document, functions: &[&Entry]) {
    let mut rest = properties.clone();
    let stack = rest.take(STACK_NAME);
    let is_own_stack = stack.is_some_and(|stack| {
        matches!(intrinsic(&stack.root), Some(("Ref", name)) if name.text() == Some("AWS::StackName"))
    });
    let has_exclusions = rest.clone().take(EXCLUDE).is_some();
    if !is_own_stack || functions.is_empty() || has_exclusions {
        return;
    }
    let mut entries = Vec::new();
    if let Some(written) = rest.take(FUNCTIONS) {
        if !written.is_map() || intrinsic(&written.root).is_some() {
            return;
        }
        entries = written.root.entries().to_vec();
    }
    let node = |content| Node {
        position: None,
        content,
    };
    for function in functions {
        if !entries.iter().any(|entry| entry.key == function.key) {
            entries.push(Entry {
                value: node(Content::Text(function.key.clone())),
                ..Entry::clone(function)
            });
        }
    }
    let mut top = rest.root.entries().to_vec();
    top.push(Entry {
        key: FUNCTIONS.into(),
        position: None,
        value: node(Content::Map(entries.into())),
    });
    properties.root.content = Content::Map(top.into());
}

/// The name and argument of an intrinsic function.
fn intrinsic(node: &Node) -> Option<(&str, &Node)> {
    match node.entries() {
        [only] if &*only.key == "Ref" || only.key.starts_with("Fn::") => {
            Some((&only.key, &only.value))
        }
        _ => None,
    }
}

fn type_of(resource: &Node) -> Option<&str> {
    field(resource, "Type")?.text()
}

fn field<'a>(map: &'a Node, key: &str) -> Option<&'a Node> {
    let entry = map.entries().iter().find(|entry| &*entry.key == key)?;
    Some(&entry.value)
}
