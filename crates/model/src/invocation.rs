//! A request to invoke a function.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Fleet, FunctionRef, Place};

/// JSON Pointer to the value that a result must hold there.
pub type Expect = IndexMap<String, Value>;

/// The properties of Custom::LambdaInvoke and `invoke-action`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct Invocation {
    pub function: FunctionRef,
    pub qualifier: Option<String>,
    /// For a function that keeps its tenants apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant_id: Option<String>,
    /// JSON text, sent as it is; `None` means `{}`.
    pub payload: Option<String>,
    pub invocation_type: InvocationType,
    pub invoke_on: Vec<Lifecycle>,
    pub lifecycle_key: Option<String>,
    pub expect: Expect,
    /// Attribute name to JSON Pointer.
    pub outputs: IndexMap<String, String>,
    pub no_echo: bool,
    pub fleet: Option<Fleet>,
    pub run_in: RunIn,
    pub parameters: Parameters,
    /// A function that does not exist counts as invoked. No property sets it: it is for a resource's Delete.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_gone: bool,
    /// It undoes a stack's failed deployment. No property sets it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undoes: bool,
    /// It was written without a fleet, so it gets no target's details even beside calls that do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_single: bool,
    /// The targets of its fleet that get another call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exceptions: Vec<CallIn>,
}

/// A call, and the targets that get it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
pub struct CallIn {
    pub places: BTreeSet<Place>,
    pub invocation: Invocation,
}

impl Invocation {
    /// A plain call, which waits for its result.
    pub fn of(function: FunctionRef) -> Self {
        Self {
            function,
            qualifier: None,
            tenant_id: None,
            payload: None,
            invocation_type: InvocationType::RequestResponse,
            invoke_on: Vec::new(),
            lifecycle_key: None,
            expect: Expect::new(),
            outputs: IndexMap::new(),
            no_echo: false,
            fleet: None,
            run_in: RunIn::Target,
            parameters: Parameters::new(),
            may_be_gone: false,
            undoes: false,
            is_single: false,
            exceptions: Vec::new(),
        }
    }

    pub fn payload_or_default(&self) -> &str {
        self.payload.as_deref().unwrap_or("{}")
    }

    /// The call that one of its targets gets.
    pub fn in_target(&self, place: &Place) -> &Self {
        let mut exceptions = self.exceptions.iter();
        match exceptions.find(|exception| exception.places.contains(place)) {
            Some(exception) => &exception.invocation,
            None => self,
        }
    }

    pub fn forget_payloads(&mut self) {
        self.payload = None;
        self.expect.clear();
        self.parameters.clear();
        for exception in &mut self.exceptions {
            exception.invocation.forget_payloads();
        }
    }

    /// Whether it is a `delete` or a `rollback`, which no failure elsewhere may stop.
    pub fn is_way_back(&self) -> bool {
        self.may_be_gone || self.undoes
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InvocationType {
    #[default]
    RequestResponse,
    Event,
    DryRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Lifecycle {
    Create,
    Update,
    Delete,
    Rollback,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RunIn {
    #[default]
    Target,
    Hub,
}

pub type Parameters = IndexMap<String, Parameter>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all_fields = "PascalCase", deny_unknown_fields)]
pub enum Parameter {
    Literal(Value),
    Ssm {
        name: String,
        account: Option<String>,
        region: Option<String>,
    },
}
