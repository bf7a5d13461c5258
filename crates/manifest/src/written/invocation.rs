//! Custom::LambdaInvoke and `invoke-action`, and the keys that hooks share with them.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Many;
use super::fleet::{FleetKeys, ParameterKeys};
use super::scalars::{Flag, Invocable, Label, Qualifier, TenantId};
use crate::error::Blame;
use crate::error::{Error, quoted};
use crate::function::is_name;
use crate::reader::{At, JsonText, Sections, Shape, by_shape, keys};
use crate::{Document, Expect, FunctionRef, Invocation, InvocationType, Lifecycle, RunIn};

/// What every invocation returns, so no output may be called that.
const ATTRIBUTES: [&str; 5] = [
    "Result",
    "ResultTruncated",
    "StatusCode",
    "ExecutedVersion",
    "ReleaseId",
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct InvocationKeys {
    function_name: At<Invocable>,
    qualifier: Option<At<Qualifier>>,
    tenant_id: Option<TenantId>,
    payload: Option<At<Payload>>,
    invocation_type: Option<InvocationType>,
    invoke_on: Option<Many<Lifecycle>>,
    lifecycle_key: Option<Label>,
    expect: Option<At<ExpectKeys>>,
    outputs: Option<At<IndexMap<OutputName, Pointer>>>,
    no_echo: Option<Flag>,
    run_in: Option<At<RunIn>>,
    parameters: Option<At<ParameterKeys>>,
}

pub fn read_invocation(document: &Document) -> Result<Invocation, Error> {
    let sections = Sections::of(document, &[keys::<InvocationKeys>(), keys::<FleetKeys>()])?;
    let written: InvocationKeys = sections.read()?;
    let fleet: FleetKeys = sections.read()?;
    if !fleet.approvals().is_empty() {
        return Err(sections
            .origin()
            .error("a wave's Approval is for releases: an invocation cannot wait for one"));
    }
    let fleet = fleet.normalise()?;
    written.check(fleet.is_some())?;
    let (function, qualifier) = callee(written.function_name.value, written.qualifier)?;
    let outputs = written
        .outputs
        .into_iter()
        .flat_map(|outputs| outputs.value);
    Ok(Invocation {
        function,
        qualifier,
        tenant_id: written.tenant_id.map(|tenant| tenant.0),
        payload: written.payload.map(|payload| payload.value.json()),
        invocation_type: written.invocation_type.unwrap_or_default(),
        invoke_on: written
            .invoke_on
            .map_or(vec![Lifecycle::Create, Lifecycle::Update], |on| on.0),
        lifecycle_key: written.lifecycle_key.map(|key| key.0),
        expect: written
            .expect
            .map(|expect| expect.value.normalise())
            .unwrap_or_default(),
        outputs: outputs.map(|(name, pointer)| (name.0, pointer.0)).collect(),
        no_echo: written.no_echo.is_some_and(|flag| flag.0),
        fleet,
        may_be_gone: false,
        run_in: written
            .run_in
            .map(|run_in| run_in.value)
            .unwrap_or_default(),
        parameters: written
            .parameters
            .map(|parameters| parameters.value.normalise())
            .unwrap_or_default(),
    })
}

impl InvocationKeys {
    /// Refuses keys that could have no effect together.
    fn check(&self, has_fleet: bool) -> Result<(), Error> {
        let expect = self
            .expect
            .as_ref()
            .filter(|it| !it.value.0.is_empty())
            .map(|it| &it.origin);
        let outputs = self
            .outputs
            .as_ref()
            .filter(|it| !it.value.is_empty())
            .map(|it| &it.origin);
        let kind = self.invocation_type.unwrap_or_default();
        if let Some(origin) = expect
            .or(outputs)
            .filter(|_| kind != InvocationType::RequestResponse)
        {
            return Err(origin.error(format!(
                "needs a result, and InvocationType {kind:?} returns none"
            )));
        }
        if let Some(payload) = self
            .payload
            .as_ref()
            .filter(|_| has_fleet || self.lifecycle_key.is_some())
            && !payload.value.is_object()
        {
            let added = if has_fleet {
                "each target's details"
            } else {
                "LifecycleKey"
            };
            return Err(payload
                .origin
                .error(format!("must be a map, so that {added} can be added to it")));
        }
        if !has_fleet {
            let stray = self
                .run_in
                .as_ref()
                .map(|it| &it.origin)
                .or(self.parameters.as_ref().map(|it| &it.origin));
            return stray.map_or(Ok(()), |origin| {
                Err(origin.error("has no effect without Accounts or Targets"))
            });
        }
        if let Some(origin) = outputs {
            return Err(origin
                .error("cannot be used with Accounts or Targets: each target has its own result"));
        }
        let in_target = self
            .run_in
            .as_ref()
            .is_none_or(|run_in| run_in.value == RunIn::Target);
        if in_target && !self.function_name.value.0.0.is_plain_name() {
            let cause = "an ARN is in one account: give the plain name to call it in each target, or set RunIn: Hub";
            return Err(self.function_name.origin.error(cause));
        }
        Ok(())
    }
}

/// The function and its qualifier, which may be given in the name, beside it, or both.
pub(super) fn callee(
    Invocable((function, in_name)): Invocable,
    beside: Option<At<Qualifier>>,
) -> Result<(FunctionRef, Option<String>), Error> {
    match (in_name, beside) {
        (Some(in_name), Some(beside)) if in_name != beside.value.0 => Err(beside.origin.error(
            format!("FunctionName ends in :{in_name}, which differs: remove one of them"),
        )),
        (in_name, beside) => Ok((function, in_name.or(beside.map(|beside| beside.value.0)))),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(from = "PayloadShape")]
#[schemars(with = "Value")]
pub(super) struct Payload(String);

enum PayloadShape {
    Text(String),
    Structured(JsonText),
}

by_shape!(PayloadShape {
    Shape::Text(_) => Text,
    _ => Structured,
});

impl From<PayloadShape> for Payload {
    fn from(shape: PayloadShape) -> Self {
        Self(match shape {
            PayloadShape::Text(text) if serde_json::from_str::<IgnoredAny>(&text).is_err() => {
                Value::from(text).to_string()
            }
            PayloadShape::Text(json) | PayloadShape::Structured(JsonText(json)) => json,
        })
    }
}

impl Payload {
    pub fn json(self) -> String {
        self.0
    }

    fn is_object(&self) -> bool {
        self.0.trim_start().starts_with('{')
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Expect", extend("propertyNames" = {"pattern": "^(/|$)"}))]
pub(super) struct ExpectKeys(
    #[schemars(with = "IndexMap<String, Value>")] IndexMap<Pointer, Value>,
);

impl ExpectKeys {
    pub fn normalise(self) -> Expect {
        self.0
            .into_iter()
            .map(|(pointer, value)| (pointer.0, value))
            .collect()
    }
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
struct Pointer(String);

impl TryFrom<String> for Pointer {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() || text.starts_with('/') {
            return Ok(Self(text));
        }
        Err(format!(
            "{} is not a JSON Pointer: write it like /body/id, or \"\" for the whole result",
            quoted(&text)
        ))
    }
}

#[derive(Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
struct OutputName(String);

impl TryFrom<String> for OutputName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if ATTRIBUTES.contains(&name.as_str()) {
            Err(format!(
                "{name} is the name of a built-in attribute: choose another"
            ))
        } else if is_name(&name, 128, "-_.@") {
            Ok(Self(name))
        } else {
            Err("an output's name has 1 to 128 letters, digits and marks out of - _ . @".to_owned())
        }
    }
}
