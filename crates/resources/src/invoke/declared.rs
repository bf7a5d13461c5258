//! What a resource's properties declare: a call, and the targets that get it.

use std::collections::{BTreeMap, BTreeSet};

use manifest::{Document, FleetTarget};
use model::{Invocation, Lifecycle, Parameters, Place, RunIn};
use operations::with_fields;
use serde_json::{Value, json};

use crate::version_claims::VersionId;

/// The active accounts of each organizational unit.
pub(super) type Units = BTreeMap<String, Vec<String>>;

pub(super) struct Declared {
    pub invocation: Invocation,
    pub units: Units,
    /// Without a fleet, the one target is the backend's own place.
    pub waves: Vec<Vec<FleetTarget>>,
}

/// Reads properties that a stack was deployed with. They may be those of a request that was refused.
pub(super) fn read_deployed(properties: &Value) -> Option<Invocation> {
    manifest::read_invocation(&Document::deployed(properties)).ok()
}

impl Declared {
    pub fn new(
        invocation: Invocation,
        units: Units,
        home: &Place,
    ) -> Result<Self, manifest::Error> {
        let waves = match &invocation.fleet {
            Some(fleet) => manifest::expand(fleet, home, &units)?,
            None => vec![vec![FleetTarget {
                place: home.clone(),
                parameters: Parameters::new(),
                written_wave: 0,
            }]],
        };
        Ok(Self {
            invocation,
            units,
            waves,
        })
    }

    /// For the way forward: refuses a mistake in the fleet, or returns a warning of the accounts that it leaves out.
    pub fn check_accounts(&self) -> Result<Option<String>, manifest::Error> {
        let Some(fleet) = &self.invocation.fleet else {
            return Ok(None);
        };
        manifest::check_accounts(fleet, &self.units)?;
        Ok(manifest::unselected_accounts(
            fleet,
            &self.units,
            &self.waves,
        ))
    }

    pub fn places(&self) -> BTreeSet<Place> {
        let targets = self.waves.iter().flatten();
        targets.map(|target| target.place.clone()).collect()
    }

    pub fn is_invoked_on(&self, lifecycle: Lifecycle) -> bool {
        self.invocation.invoke_on.contains(&lifecycle)
    }

    /// Equal for two calls of one function that have the same tenant and payload.
    pub fn call_digest(&self) -> String {
        let text = self.invocation.payload_or_default();
        let payload = match serde_json::from_str::<Value>(text) {
            Ok(mut payload) => {
                payload.sort_all_objects();
                payload.to_string()
            }
            Err(_) => text.to_owned(),
        };
        let tenant = self.invocation.tenant_id.as_deref().unwrap_or_default();
        rollout::release_id(&[tenant, &payload])
    }

    /// The numbered versions that a later `delete` or `rollback` would call.
    pub fn versions_needed(&self, home: &Place) -> BTreeSet<VersionId> {
        let invocation = &self.invocation;
        let is_called_later =
            self.is_invoked_on(Lifecycle::Delete) || self.is_invoked_on(Lifecycle::Rollback);
        let qualifier = invocation.qualifier.as_deref().unwrap_or_default();
        let mut versions = BTreeSet::new();
        if is_called_later && let Ok(number) = qualifier.parse() {
            for target in self.places() {
                let place = match invocation.run_in {
                    RunIn::Target => &target,
                    RunIn::Hub => home,
                };
                versions.insert(VersionId {
                    place: invocation.function.place(place),
                    function: invocation.function.name.clone(),
                    number,
                });
            }
        }
        versions
    }

    /// The call for one step of the resource's life. `previous` gives `prev_input`.
    pub fn call(
        &self,
        lifecycle: Lifecycle,
        previous: Option<&Invocation>,
    ) -> operations::Result<Invocation> {
        let mut call = self.invocation.clone();
        call.is_single = call.fleet.take().is_none();
        call.may_be_gone = lifecycle == Lifecycle::Delete;
        call.undoes = lifecycle == Lifecycle::Rollback;
        if call.is_way_back() {
            // No attribute comes of its result.
            call.outputs.clear();
        }
        if let Some(key) = &call.lifecycle_key {
            let action = match lifecycle {
                Lifecycle::Create => "create",
                Lifecycle::Update => "update",
                Lifecycle::Rollback => "rollback",
                Lifecycle::Delete => "delete",
            };
            let previous = previous.map(Invocation::payload_or_default);
            let previous = previous.and_then(|text| serde_json::from_str::<Value>(text).ok());
            let details = json!({"action": action, "prev_input": previous});
            let payload = with_fields(call.payload_or_default(), [(key.as_str(), details)])?;
            call.payload = Some(payload);
        }
        Ok(call)
    }
}
