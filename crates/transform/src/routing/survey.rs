//! Finds every caller of a released function by what it refers to, so that one of an unknown type is noticed too.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::routes::{Route, Routes};
use super::statements::invoking_statements;
use crate::expression::{references, texts};
use crate::kinds::{self, FUNCTION};
use crate::mentions::{Finder, Mention, Qualifier, Spelling};
use crate::policies::{Attached, ROLE};
use crate::properties::{function_named, setting};
use crate::sites::{ASYNC_SETTINGS, Access, PERMISSION, site};
use crate::template::Template;

/// Types whose name starts like one of these name a function without calling it.
const NEVER_CALL: [&str; 14] = [
    "AWS::ApplicationAutoScaling::",
    "AWS::CloudTrail::",
    "AWS::CloudWatch::AnomalyDetector",
    "AWS::CloudWatch::Dashboard",
    "AWS::CodeDeploy::",
    "AWS::IAM::",
    "AWS::Lambda::Alias",
    "AWS::Lambda::ResourcePolicy",
    "AWS::Lambda::Version",
    "AWS::Logs::LogGroup",
    "AWS::Logs::MetricFilter",
    "AWS::Logs::QueryDefinition",
    "Custom::LogRetention",
    PERMISSION,
];

pub struct Caller<'r> {
    pub id: String,
    /// `None` for a type that the macro does not know.
    pub access: Option<Access>,
    pub uses: Uses<'r>,
    /// The resources that its properties refer to, functions apart.
    pub related: HashSet<String>,
    /// The template's roles that it may call through.
    pub roles: IndexSet<String>,
    /// Whether it calls with the credentials of whoever calls it.
    pub calls_as_its_user: bool,
}

/// What some mentions reach, by the function's logical id.
#[derive(Default)]
pub struct Uses<'r> {
    /// Only functions whose events should go to an alias.
    pub latest: IndexSet<String>,
    /// The alias that should get the events.
    pub routed: IndexSet<String>,
    /// Each alias that the template makes, with the routes that can make it.
    pub aliases: Vec<(String, Vec<&'r Route>)>,
}

impl<'r> Uses<'r> {
    pub fn of<'a>(mentions: impl IntoIterator<Item = Mention<'a>>, routes: &'r Routes) -> Self {
        let mut this = Self::default();
        let distinct: IndexSet<_> = mentions
            .into_iter()
            .map(|mention| (mention.function, mention.qualifier))
            .collect();
        for (function, qualifier) in distinct {
            let makers = routes.that_make(&function, &qualifier);
            if qualifier.is_latest() && !routes.to(&function).is_empty() {
                this.latest.insert(function);
            } else if !makers.is_empty() {
                if makers.iter().any(|route| route.takes_events) {
                    this.routed.insert(function.clone());
                }
                this.aliases.push((function, makers));
            }
        }
        this
    }
}

pub fn callers<'r>(template: &Template, finder: &Finder, routes: &'r Routes) -> Vec<Caller<'r>> {
    let environments = Environments::of(template);
    let mut callers = Vec::new();
    for (id, _) in template.resources() {
        let kind = template.kind(id);
        if kinds::OURS.contains(&kind) || NEVER_CALL.iter().any(|start| kind.starts_with(start)) {
            continue;
        }
        let properties = template.properties(id);
        let mentions = match kind {
            FUNCTION => {
                let mut mentions = finder.all(&properties["Environment"], true);
                mentions.extend(finder.all(&properties["Code"], false));
                mentions.retain(|mention| environments.calls(id, mention));
                mentions
            }
            ASYNC_SETTINGS => finder.all(&properties["DestinationConfig"], false),
            "AWS::Lambda::Url" => with_qualifier(finder, properties, "TargetFunctionArn"),
            _ => finder.all(properties, false),
        };
        let uses = Uses::of(mentions, routes);
        if !uses.latest.is_empty() || !uses.aliases.is_empty() {
            callers.push(caller(template, id, uses));
        }
    }
    callers
}

/// The mentions under `key`, for a type that has its qualifier in a property of its own.
pub fn with_qualifier<'a>(finder: &Finder, properties: &'a Value, key: &str) -> Vec<Mention<'a>> {
    let mut mentions = finder.all(setting(properties, key), true);
    let qualifier = setting(properties, "Qualifier");
    if !qualifier.is_null() {
        let name = Qualifier::Named(finder.spell(qualifier).unwrap_or_default());
        for mention in &mut mentions {
            mention.qualifier = name.clone();
        }
    }
    mentions
}

fn caller<'r>(template: &Template, id: &str, uses: Uses<'r>) -> Caller<'r> {
    let mut related = HashSet::new();
    let mut roles = IndexSet::new();
    for name in referred_by(template, id) {
        if !matches!(template.kind(name), "" | FUNCTION) {
            related.insert(name.to_owned());
        }
        if template.kind(name) == ROLE {
            roles.insert(name.to_owned());
        }
    }
    let kind = template.kind(id);
    Caller {
        id: id.to_owned(),
        access: site(kind).map(|(_, access)| access),
        uses,
        related,
        roles,
        calls_as_its_user: calls_as_its_user(kind, template.properties(id)),
    }
}

/// What a caller's properties refer to, and the role that it calls with where another resource names that.
fn referred_by<'a>(template: &'a Template, id: &str) -> IndexSet<&'a str> {
    let properties = template.properties(id);
    let mut referred = references(properties);
    match template.kind(id) {
        // A destination is called with the role of the function whose result it gets.
        ASYNC_SETTINGS => {
            let source = function_named(template, &properties["FunctionName"]).unwrap_or_default();
            referred.extend(references(&template.properties(&source)["Role"]));
        }
        "AWS::BedrockAgentCore::GatewayTarget" => {
            for gateway in references(&properties["GatewayIdentifier"]) {
                referred.extend(references(&template.properties(gateway)["RoleArn"]));
            }
        }
        // The role is given where a server attaches the workflow.
        "AWS::Transfer::Workflow" => {
            for server in template.ids_of(&["AWS::Transfer::Server"]) {
                let attached = references(&template.properties(&server)["WorkflowDetails"]);
                if attached.contains(id) {
                    referred.extend(attached);
                }
            }
        }
        _ => {}
    }
    referred
}

fn calls_as_its_user(kind: &str, properties: &Value) -> bool {
    match kind {
        "AWS::Lambda::Url" => properties["AuthType"] != "NONE",
        "AWS::S3ObjectLambda::AccessPoint" => true,
        _ if kind.starts_with("AWS::ApiGateway") => {
            texts(properties).any(|text| text.ends_with(":iam::*:user/*"))
        }
        _ => false,
    }
}

/// Tells a function's call to another from a value that happens to be the same as a function's name.
pub struct Environments {
    /// The functions whose role is in the template, and lets them invoke nothing.
    unable: HashSet<String>,
}

impl Environments {
    pub fn of(template: &Template) -> Self {
        let attached = Attached::of(template);
        let mut invoking = IndexMap::new();
        let mut invokes = |id: &str| {
            *invoking
                .entry(id.to_owned())
                .or_insert_with(|| !invoking_statements(template.properties(id)).is_empty())
        };
        let mut unable = HashSet::new();
        for function in template.ids_of(&[FUNCTION]) {
            let roles = references(&template.properties(&function)["Role"]);
            let mut is_unable = |role: &&str| {
                template.kind(role) == ROLE
                    && !invokes(role)
                    && !attached.to(role).any(|policy| invokes(policy))
            };
            if !roles.is_empty() && roles.iter().all(&mut is_unable) {
                unable.insert(function.clone());
            }
        }
        Self { unable }
    }

    pub fn calls(&self, function: &str, mention: &Mention) -> bool {
        mention.function != function
            && (mention.spelling != Spelling::Name || !self.unable.contains(function))
    }
}
