//! Custom::LambdaInvoke and `invoke-action`, and the keys that hooks share with them.

use indexmap::IndexMap;
use model::{Expect, FunctionRef, Invocation, InvocationType, Lifecycle, RunIn};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::Many;
use super::fleet::{FleetKeys, ParameterKeys};
use super::scalars::{Flag, Invocable, Label, Qualifier, TenantId};
use crate::Document;
use crate::error::{Blame, Error, Origin, quoted};
use crate::function::is_name;
use crate::reader::{At, JsonText, Sections, Shape, by_shape, keys};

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
    let InvocationKeys {
        function_name,
        qualifier,
        tenant_id,
        payload,
        invocation_type,
        invoke_on,
        lifecycle_key,
        expect,
        outputs,
        no_echo,
        run_in,
        parameters,
    } = written;
    let (function, qualifier) = callee(function_name.value, qualifier)?;
    let outputs = outputs.into_iter().flat_map(|outputs| outputs.value);
    let expect = expect.map(|expect| expect.value.normalise());
    let parameters = parameters.map(|parameters| parameters.value.normalise());
    let invoke_on = match invoke_on {
        Some(Many(listed)) => listed,
        None => vec![Lifecycle::Create, Lifecycle::Update],
    };
    Ok(Invocation {
        function,
        qualifier,
        tenant_id: tenant_id.map(|tenant| tenant.0),
        payload: payload.map(|payload| payload.value.json()),
        invocation_type: invocation_type.unwrap_or_default(),
        invoke_on,
        lifecycle_key: lifecycle_key.map(|key| key.0),
        expect: expect.unwrap_or_default(),
        outputs: outputs.map(|(name, pointer)| (name.0, pointer.0)).collect(),
        no_echo: Flag::is_on(no_echo),
        fleet,
        may_be_gone: false,
        undoes: false,
        is_single: false,
        exceptions: Vec::new(),
        run_in: run_in.map(|run_in| run_in.value).unwrap_or_default(),
        parameters: parameters.unwrap_or_default(),
    })
}

impl InvocationKeys {
    /// Refuses keys that could have no effect together.
    fn check(&self, has_fleet: bool) -> Result<(), Error> {
        self.check_result()?;
        if has_fleet {
            self.require_map_payload("each target's details")?;
            return self.check_with_fleet();
        }
        if self.lifecycle_key.is_some() {
            self.require_map_payload("LifecycleKey")?;
        }
        self.check_without_fleet()
    }

    /// Where `Expect` stands, if it holds anything.
    fn expect_origin(&self) -> Option<&Origin> {
        match &self.expect {
            Some(expect) if !expect.value.0.is_empty() => Some(&expect.origin),
            _ => None,
        }
    }

    /// Where `Outputs` stands, if it holds anything.
    fn outputs_origin(&self) -> Option<&Origin> {
        match &self.outputs {
            Some(outputs) if !outputs.value.is_empty() => Some(&outputs.origin),
            _ => None,
        }
    }

    fn check_result(&self) -> Result<(), Error> {
        let kind = self.invocation_type.unwrap_or_default();
        let reader = self.expect_origin().or(self.outputs_origin());
        if kind != InvocationType::RequestResponse
            && let Some(origin) = reader
        {
            let cause = format!("needs a result, and InvocationType {kind:?} returns none");
            return Err(origin.error(cause));
        }
        Ok(())
    }

    fn require_map_payload(&self, added: &str) -> Result<(), Error> {
        if let Some(payload) = &self.payload
            && !payload.value.is_object()
        {
            let cause = format!("must be a map, so that {added} can be added to it");
            return Err(payload.origin.error(cause));
        }
        Ok(())
    }

    fn check_without_fleet(&self) -> Result<(), Error> {
        let cause = "has no effect without Accounts or Targets";
        if let Some(run_in) = &self.run_in {
            return Err(run_in.origin.error(cause));
        }
        if let Some(parameters) = &self.parameters {
            return Err(parameters.origin.error(cause));
        }
        Ok(())
    }

    fn check_with_fleet(&self) -> Result<(), Error> {
        if let Some(origin) = self.outputs_origin() {
            let cause = "cannot be used with Accounts or Targets: each target has its own result";
            return Err(origin.error(cause));
        }
        let in_target = self
            .run_in
            .as_ref()
            .is_none_or(|run_in| run_in.value == RunIn::Target);
        let Invocable((function, _)) = &self.function_name.value;
        if in_target && !function.is_plain_name() {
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
    let Some(At {
        origin,
        value: Qualifier(beside),
    }) = beside
    else {
        return Ok((function, in_name));
    };
    if let Some(in_name) = in_name
        && in_name != beside
    {
        let cause = format!("FunctionName ends in :{in_name}, which differs: remove one of them");
        return Err(origin.error(cause));
    }
    Ok((function, Some(beside)))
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
pub(super) struct Pointer(pub String);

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
