//! `Accounts`, `Waves` and `Targets`.

use std::collections::BTreeMap;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::scalars::{AccountId, Approval, Label, Region, Unit};
use super::{Many, at_most};
use crate::error::Blame;
use crate::error::Error;
use crate::reader::{At, by_shape, present};
use crate::{Fleet, Parameter, Parameters, limits};
use model::{AccountGroup, Members, Selector, WaveEntry};

/// An empty list here is an error: read as absent, it would send the release somewhere else.
type Listed<T> = Option<At<Many<At<T>>>>;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct FleetKeys {
    /// Accounts and organizational units. Without Waves or Targets, all of them are released to at once.
    #[serde(default, deserialize_with = "present")]
    accounts: Listed<AccountKeys>,
    /// Groups of targets, released to one after another.
    #[serde(default, deserialize_with = "present")]
    waves: Listed<WaveKeys>,
    /// The targets of a single wave, in place of Waves.
    #[serde(default, deserialize_with = "present")]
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
    #[serde(default, deserialize_with = "present")]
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
        (0..)
            .zip(waves)
            .filter_map(|(index, wave)| Some((index, wave.value.approval.as_ref()?.0)))
            .collect()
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
        let accounts = self
            .accounts
            .map(|accounts| each(accounts, group))
            .transpose()?
            .unwrap_or_default();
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

fn group(
    At {
        origin,
        value: keys,
    }: At<AccountKeys>,
) -> Result<AccountGroup, Error> {
    let members = match (keys.account_id, keys.organizational_unit, keys.exclude) {
        (Some(account), None, None) => Members::Account(account.0),
        (Some(_), None, Some(exclude)) => {
            return Err(exclude.origin.error("goes with OrganizationalUnit only"));
        }
        (None, Some(Unit(id)), exclude) => Members::Unit {
            id,
            exclude: exclude
                .map(|it| it.value.map(|account| account.0))
                .unwrap_or_default(),
        },
        _ => return Err(origin.error("give either AccountId or OrganizationalUnit")),
    };
    let parameters = keys
        .parameters
        .map(ParameterKeys::normalise)
        .unwrap_or_default();
    if serde_json::to_vec(&parameters).is_ok_and(|json| json.len() > limits::PARAMETER_BYTES) {
        return Err(origin
            .error("its Parameters are over the limit of 16 KiB: move shared values to the top"));
    }
    Ok(AccountGroup {
        origin,
        members,
        name: keys.name.map(|name| name.0),
        tags: keys.tags.map(|tag| tag.0),
        regions: keys.regions.map(|region| region.0),
        parameters,
    })
}

fn target(
    At {
        origin,
        value: keys,
    }: At<TargetKeys>,
) -> Result<WaveEntry, Error> {
    let selector = match (
        keys.tag,
        keys.name,
        keys.account_id,
        keys.organizational_unit,
    ) {
        (Some(tag), None, None, None) => Selector::Tag(tag.0),
        (None, Some(name), None, None) => Selector::Name(name.0),
        (None, None, Some(account), None) => Selector::Account(account.0),
        (None, None, None, Some(unit)) => Selector::Unit(unit.0),
        _ => {
            return Err(
                origin.error("give exactly one of Tag, Name, AccountId and OrganizationalUnit")
            );
        }
    };
    Ok(WaveEntry {
        origin,
        selector,
        regions: keys.regions.map(|region| region.0),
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
        let normalise = |value| match value {
            ParameterValue::Literal(value) => Parameter::Literal(value),
            ParameterValue::Stored(SsmKeys {
                ssm,
                account_id,
                region,
            }) => Parameter::Ssm {
                name: ssm.0,
                account: account_id.map(|it| it.0),
                region: region.map(|it| it.0),
            },
        };
        self.0
            .into_iter()
            .map(|(name, value)| (name, normalise(value)))
            .collect()
    }
}
