//! Enough of IAM to judge a call: actions, resources and two kinds of condition, and Deny over Allow. Policies are read back
//! from the emulator, so they are the templates' own, with every parameter and condition resolved.

use serde_json::Value;

use crate::Site;
use crate::support::{decode_percent, elements};

#[derive(Default)]
pub(crate) struct Policy {
    statements: Vec<Value>,
}

impl Policy {
    pub async fn of_role(site: &Site, role: &str) -> Self {
        let mut policy = Self::default();
        for name in elements(
            &ask(site, "ListRolePolicies", &[("RoleName", role)]).await,
            "member",
        ) {
            let inline = ask(
                site,
                "GetRolePolicy",
                &[("RoleName", role), ("PolicyName", name)],
            )
            .await;
            policy
                .statements
                .extend(Self::read(&inline, "PolicyDocument").statements);
        }
        for arn in elements(
            &ask(site, "ListAttachedRolePolicies", &[("RoleName", role)]).await,
            "PolicyArn",
        ) {
            policy
                .statements
                .extend(Self::managed(site, arn).await.statements);
        }
        policy
    }

    pub async fn managed(site: &Site, arn: &str) -> Self {
        let policy = ask(site, "GetPolicy", &[("PolicyArn", arn)]).await;
        let version = elements(&policy, "DefaultVersionId")[0];
        Self::read(
            &ask(
                site,
                "GetPolicyVersion",
                &[("PolicyArn", arn), ("VersionId", version)],
            )
            .await,
            "Document",
        )
    }

    pub async fn trust_of_role(site: &Site, role: &str) -> Self {
        Self::read(
            &ask(site, "GetRole", &[("RoleName", role)]).await,
            "AssumeRolePolicyDocument",
        )
    }

    fn read(xml: &str, tag: &str) -> Self {
        let document: Value = serde_json::from_str(&decode_percent(elements(xml, tag)[0]))
            .expect("a policy document");
        Self {
            statements: list(&document["Statement"])
                .iter()
                .filter(|entry| entry.is_object())
                .cloned()
                .collect(),
        }
    }

    /// `context` holds the request's condition keys, each with its values.
    pub fn allows(&self, action: &str, resource: &str, context: &Value) -> bool {
        let applies = |statement: &&Value| {
            for key in ["NotAction", "NotResource"] {
                assert!(
                    statement.get(key).is_none(),
                    "the testbed cannot judge a statement with {key}"
                );
            }
            any_matches(&statement["Action"], action)
                && any_matches(&statement["Resource"], resource)
                && holds(&statement["Condition"], context)
        };
        let effects: Vec<_> = self
            .statements
            .iter()
            .filter(applies)
            .map(|statement| &statement["Effect"])
            .collect();
        !effects.is_empty() && effects.iter().all(|effect| *effect == "Allow")
    }

    /// Whether this trust policy admits `account` with `external_id`. Other conditions are taken as met.
    pub fn trusts(&self, account: &str, external_id: Option<&str>) -> bool {
        self.statements.iter().any(|statement| {
            let wanted = statement["Condition"]["StringEquals"]["sts:ExternalId"].as_str();
            statement["Principal"].to_string().contains(account)
                && wanted.is_none_or(|id| Some(id) == external_id)
        })
    }

    pub fn actions(&self) -> impl Iterator<Item = &str> {
        let allowing = self
            .statements
            .iter()
            .filter(|statement| statement["Effect"] == "Allow");
        allowing
            .flat_map(|statement| list(&statement["Action"]))
            .filter_map(Value::as_str)
    }
}

async fn ask(site: &Site, action: &str, parameters: &[(&str, &str)]) -> String {
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    let form = form
        .append_pair("Action", action)
        .append_pair("Version", "2010-05-08")
        .extend_pairs(parameters)
        .finish();
    let request = site
        .raw("iam")
        .header("content-type", "application/x-www-form-urlencoded")
        .body(form);
    let response = request
        .send()
        .await
        .and_then(reqwest::Response::error_for_status);
    response
        .unwrap_or_else(|error| panic!("iam:{action} {parameters:?}: {error}"))
        .text()
        .await
        .expect("a body")
}

fn holds(condition: &Value, context: &Value) -> bool {
    let operators = condition.as_object().into_iter().flatten();
    operators
        .flat_map(|(operator, keys)| {
            keys.as_object()
                .into_iter()
                .flatten()
                .map(move |key| (operator, key))
        })
        .all(|(operator, (key, wanted))| {
            let given = context[key].as_array().map_or(&[][..], Vec::as_slice);
            match operator.as_str() {
                "StringEquals" => {
                    !given.is_empty() && given.iter().all(|value| list(wanted).contains(value))
                }
                // As in IAM, this holds for a request that lacks the key.
                "ForAllValues:StringLike" => given
                    .iter()
                    .filter_map(Value::as_str)
                    .all(|it| any_matches(wanted, it)),
                other => panic!("the testbed cannot judge the operator {other}"),
            }
        })
}

fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn any_matches(patterns: &Value, text: &str) -> bool {
    list(patterns)
        .iter()
        .filter_map(Value::as_str)
        .any(|pattern| matches(pattern, text))
}

/// `*` stands for any text.
pub(crate) fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let Some(rest) = text.strip_prefix(head) else {
        return false;
    };
    (0..=rest.len())
        .filter_map(|skipped| rest.get(skipped..))
        .any(|rest| matches(tail, rest))
}
