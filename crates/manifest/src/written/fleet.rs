//! `Accounts`, `Waves` and `Targets`.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use model::{AccountGroup, Fleet, Members, Parameter, Parameters, Selector, WaveEntry};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::scalars::{AccountId, Approval, Label, Region, Unit};
use super::{Many, at_most};
use crate::error::{Blame, Error};
use crate::limits;
use crate::reader::{At, by_shape};

/// An empty list here is an error: read as absent, it would send the release somewhere else.
type Listed<T> = Option<At<Many<At<T>>>>;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct FleetKeys {
    /// Accounts and organizational units. Without Waves or Targets, all of them are released to at once.
    accounts: Listed<AccountKeys>,
    /// Groups of targets, released to one after another.
    waves: Listed<WaveKeys>,
    /// The targets of a single wave, in place of Waves.
    targets: Listed<TargetKeys>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "Account")]
struct AccountKeys {
    account_id: Option<AccountId>,
    /// Every active account in this unit and the units below it, in place of AccountId.
    organizational_unit: Option<Unit>,
    /// A name for targets to refer to.
    name: Option<Label>,
    /// Words for targets to refer to. These are not AWS tags.
    #[serde(default)]
    tags: Many<Label>,
    /// The default is the backend's Region.
    #[serde(default)]
    regions: Many<Region>,
    /// Accounts of the unit to leave out.
    exclude: Option<At<Many<AccountId>>>,
    /// Values that invocations in these accounts receive.
    parameters: Option<ParameterKeys>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "Wave")]
struct WaveKeys {
    targets: At<Many<At<TargetKeys>>>,
    /// Before this wave, wait this long for `lambda-release approve`, and undo if none comes.
    approval: Option<Approval>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "Target")]
struct TargetKeys {
    /// Every entry of Accounts with this tag.
    tag: Option<Label>,
    /// The entry of Accounts with this name.
    name: Option<Label>,
    /// An account, which need not be in Accounts.
    account_id: Option<AccountId>,
    /// An organizational unit, which need not be in Accounts.
    organizational_unit: Option<Unit>,
    /// In place of the accounts' own Regions.
    #[serde(default)]
    regions: Many<Region>,
}

impl FleetKeys {
    pub fn approvals(&self) -> BTreeMap<u32, Duration> {
        let waves = self.waves.iter().flat_map(|waves| &waves.value.0);
        let mut approvals = BTreeMap::new();
        for (index, wave) in (0..).zip(waves) {
            if let Some(Approval(time)) = wave.value.approval {
                approvals.insert(index, time);
            }
        }
        approvals
    }

    pub fn normalise(self) -> Result<Option<Fleet>, Error> {
        let waves = match (self.waves, self.targets) {
            (Some(_), Some(targets)) => {
                return Err(targets.origin.error("give Waves or Targets, not both"));
            }
            (Some(waves), None) => {
                at_most(limits::WAVES, "waves", &waves.value.0)?;
                each(waves, |wave| each(wave.value.targets, target))?
            }
            (None, Some(targets)) => vec![each(targets, target)?],
            (None, None) if self.accounts.is_none() => return Ok(None),
            (None, None) => Vec::new(),
        };
        let accounts = match self.accounts {
            Some(accounts) => each(accounts, group)?,
            None => Vec::new(),
        };
        crate::fleet::checked(accounts, waves).map(Some)
    }
}

fn each<T, U>(
    list: At<Many<T>>,
    normalise: impl FnMut(T) -> Result<U, Error>,
) -> Result<Vec<U>, Error> {
    if list.value.0.is_empty() {
        return Err(list.origin.error("is empty: list at least one"));
    }
    list.value.map(normalise)
}

fn group(written: At<AccountKeys>) -> Result<AccountGroup, Error> {
    let origin = written.origin;
    let AccountKeys {
        account_id,
        organizational_unit,
        name,
        tags,
        regions,
        exclude,
        parameters,
    } = written.value;
    let members = match (account_id, organizational_unit) {
        (Some(AccountId(account)), None) => {
            if let Some(exclude) = exclude {
                return Err(exclude.origin.error("goes with OrganizationalUnit only"));
            }
            Members::Account(account)
        }
        (None, Some(Unit(id))) => {
            let excluded = exclude.map(|list| list.value).unwrap_or_default();
            Members::Unit {
                id,
                exclude: excluded.map(|account| account.0),
            }
        }
        _ => return Err(origin.error("give either AccountId or OrganizationalUnit")),
    };
    let parameters = parameters.map(ParameterKeys::normalise).unwrap_or_default();
    if serde_json::to_vec(&parameters).is_ok_and(|json| json.len() > limits::PARAMETER_BYTES) {
        let cause = "its Parameters are over the limit of 16 KiB: move shared values to the top";
        return Err(origin.error(cause));
    }
    Ok(AccountGroup {
        origin,
        members,
        name: name.map(|name| name.0),
        tags: tags.map(|tag| tag.0),
        regions: regions.map(|region| region.0),
        parameters,
    })
}

fn target(written: At<TargetKeys>) -> Result<WaveEntry, Error> {
    let origin = written.origin;
    let TargetKeys {
        tag,
        name,
        account_id,
        organizational_unit,
        regions,
    } = written.value;
    let selector = match (tag, name, account_id, organizational_unit) {
        (Some(tag), None, None, None) => Selector::Tag(tag.0),
        (None, Some(name), None, None) => Selector::Name(name.0),
        (None, None, Some(account), None) => Selector::Account(account.0),
        (None, None, None, Some(unit)) => Selector::Unit(unit.0),
        _ => {
            let cause = "give exactly one of Tag, Name, AccountId and OrganizationalUnit";
            return Err(origin.error(cause));
        }
    };
    Ok(WaveEntry {
        origin,
        selector,
        regions: regions.map(|region| region.0),
    })
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Parameters")]
pub(super) struct ParameterKeys(IndexMap<String, ParameterValue>);

#[derive(JsonSchema)]
#[schemars(untagged)]
enum ParameterValue {
    Stored(SsmKeys),
    Literal(Value),
}

by_shape!(ParameterValue {
    map if map.has_key("Ssm") => Stored,
    _ => Literal,
});

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase", deny_unknown_fields)]
#[schemars(rename = "SsmParameter")]
struct SsmKeys {
    /// The name of a parameter in Parameter Store, other than a SecureString.
    ssm: Label,
    /// Where to read it; the default is the target's account.
    account_id: Option<AccountId>,
    /// Where to read it; the default is the target's Region.
    region: Option<Region>,
}

impl ParameterKeys {
    pub fn normalise(self) -> Parameters {
        self.0
            .into_iter()
            .map(|(name, value)| (name, value.normalise()))
            .collect()
    }
}

impl ParameterValue {
    fn normalise(self) -> Parameter {
        match self {
            Self::Literal(value) => Parameter::Literal(value),
            Self::Stored(keys) => Parameter::Ssm {
                name: keys.ssm.0,
                account: keys.account_id.map(|account| account.0),
                region: keys.region.map(|region| region.0),
            },
        }
    }
}
