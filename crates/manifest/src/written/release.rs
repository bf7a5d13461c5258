//! A whole manifest.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Many;
use super::alias::ProvisionedConcurrencyConfig;
use super::fleet::FleetKeys;
use super::functions::{self, EntryKeys, Functions, Keyed};
use super::scalars::{AliasName, Description, Flag, Label};
use super::traffic::TrafficKeys;
use crate::error::Blame;
use crate::error::{Error, Origin};
use crate::property::FUNCTION_ATTRIBUTES;
use crate::reader::{At, Sections, keys, present};
use crate::selection::{Draft, Keys};
use crate::{
    AliasSettings, Analysis, CodeByKey, Document, Manifest, PinnedVersion, Place, Source, Traffic,
};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "PascalCase")]
pub(super) struct ReleaseKeys {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    /// The alias to move, for each function that names none of its own.
    alias: Option<AliasName>,
    /// The functions to release: a list of names, or a map from a key to a name or to settings.
    functions: Option<Functions>,
    /// Release this stack's functions too, nested stacks included. Their keys are their logical ids.
    stack_name: Option<At<Label>>,
    /// Keys to leave out, or patterns in which * stands for any text.
    #[serde(default)]
    exclude: Many<At<Label>>,
    /// Release the versions that this other alias points at, and publish nothing.
    #[serde(default, deserialize_with = "present")]
    from_alias: Option<AliasName>,
    /// The description of newly published versions.
    version_description: Option<Description>,
    /// The aliases' description.
    description: Option<Description>,
    /// The provisioned concurrency of each alias.
    provisioned_concurrency_config: Option<ProvisionedConcurrencyConfig>,
    /// Create missing aliases, but move none.
    create_only: Option<Flag>,
    /// Custom::LambdaRelease only: take over aliases that are native resources of the same stack.
    adopt: Option<Flag>,
    /// Custom::LambdaRelease only: what to return, out of KEY.Version, KEY.VersionArn and KEY.AliasArn.
    attributes: Option<Many<At<Label>>>,
}

pub fn read_release(document: &Document) -> Result<Manifest, Error> {
    read(document, None, None)
}

/// For the command line, which alone takes `Code` and `CodeFrom`.
pub fn read_with_code(document: &Document) -> Result<(Manifest, CodeByKey), Error> {
    let mut code = CodeByKey::new();
    Ok((read(document, None, Some(&mut code))?, code))
}

/// Releases `versions` and publishes nothing. If the document selects no function it selects all of them, and
/// it may be just the alias's name. A plain name, in either, is a function in `home`.
pub fn read_with_versions(
    document: &Document,
    versions: &[PinnedVersion],
    home: &Place,
) -> Result<Manifest, Error> {
    match document.as_text() {
        Some(alias) => read(
            &Document::from_properties(&json!({"Alias": alias})),
            Some((versions, home)),
            None,
        ),
        None => read(document, Some((versions, home)), None),
    }
}

fn read(
    document: &Document,
    pins: Option<(&[PinnedVersion], &Place)>,
    code: Option<&mut CodeByKey>,
) -> Result<Manifest, Error> {
    let sections = Sections::of(
        document,
        &[
            keys::<ReleaseKeys>(),
            keys::<TrafficKeys>(),
            keys::<FleetKeys>(),
        ],
    )?;
    let mut written: ReleaseKeys = sections.read()?;
    let mut traffic: TrafficKeys = sections.read()?;
    let fleet: FleetKeys = sections.read()?;
    let (wave_approvals, fleet) = (fleet.approvals(), fleet.normalise()?);
    let (adopt, attributes) = (
        written.adopt.take().is_some_and(|flag| flag.0),
        written.attributes.take(),
    );

    if document.may_be_empty
        && written.stack_name.is_none()
        && written.functions.as_ref().is_none_or(Functions::is_empty)
    {
        return Ok(Manifest {
            attributes: Some(Vec::new()),
            ..Manifest::default()
        });
    }
    let mut draft = written.draft(
        pins.map(|(versions, _)| versions),
        traffic.take_analysis()?,
        &sections.origin(),
    )?;
    let keys = draft.check()?;
    match code {
        Some(code) => *code = draft.released_code(&keys, fleet.is_some())?,
        None => draft.refuse_code()?,
    }
    if fleet.is_some() {
        if pins.is_some() {
            let why = "each account and Region numbers its versions by itself; use FromAlias or CodeSha256";
            return Err(Error::new(format!(
                "a list of versions cannot be released to Accounts or Targets: {why}"
            )));
        }
        draft.require_plain_names()?;
    }
    if let Some((versions, home)) = pins {
        draft.pin(versions, home, &keys)?;
    }
    Ok(Manifest {
        traffic: Traffic {
            wave_approvals,
            ..traffic.normalise(&draft.selection, &keys)?
        },
        attributes: attributes
            .map(|names| checked_attributes(names, &keys, fleet.is_some()))
            .transpose()?,
        selection: draft.selection,
        fleet,
        adopt,
    })
}

impl ReleaseKeys {
    fn draft(
        self,
        versions: Option<&[PinnedVersion]>,
        analysis: Option<Analysis>,
        root: &Origin,
    ) -> Result<Draft, Error> {
        let mut entries = self
            .functions
            .map(Functions::entries)
            .transpose()?
            .unwrap_or_default();
        if entries.is_empty() && self.stack_name.is_none() {
            let versions = versions
                .ok_or_else(|| root.error("nothing to release: give Functions or StackName"))?;
            if self.alias.is_none() {
                return Err(root.error("Alias is required"));
            }
            entries = pinned_entries(versions);
        }
        if let (Some(stack), None) = (&self.stack_name, &self.alias) {
            return Err(stack
                .origin
                .error("Alias is required, for the stack's functions"));
        }
        let defaults = AliasSettings {
            alias: self.alias.map(|alias| alias.0).unwrap_or_default(),
            source: self
                .from_alias
                .map_or(Source::Publish, |alias| Source::FromAlias(alias.0)),
            version_description: self.version_description.map(|description| description.0),
            description: self.description.map(|description| description.0),
            provisioned_concurrency: self
                .provisioned_concurrency_config
                .map(|config| config.executions()),
            create_only: self.create_only.is_some_and(|flag| flag.0),
            analysis,
            ..AliasSettings::default()
        };
        let draft = functions::draft(
            entries,
            self.stack_name.map(|stack| stack.value),
            self.exclude,
            &defaults,
        )?;
        if let Some((_, origin)) = draft
            .entries()
            .find(|(entry, _)| entry.settings.alias.is_empty())
        {
            return Err(origin.error("Alias is required: give it here, or once at the top"));
        }
        Ok(draft)
    }
}

/// Functions that share a key, as one name in two Regions does, are told apart by `-2`, `-3` and so on.
fn pinned_entries(versions: &[PinnedVersion]) -> Vec<Keyed> {
    let mut sharers = HashMap::<&str, HashMap<_, usize>>::new();
    let entries =
        versions
            .iter()
            .enumerate()
            .map(|(index, PinnedVersion { key, function, .. })| {
                let numbers = sharers.entry(key).or_default();
                let next = numbers.len() + 1;
                let key = match *numbers.entry(function).or_insert(next) {
                    1 => key.clone(),
                    number => format!("{key}-{number}"),
                };
                let origin = Origin::path(format!("item {} of the list of versions", index + 1));
                At {
                    origin,
                    value: (key, EntryKeys::of(function.clone())),
                }
            });
    entries.collect()
}

fn checked_attributes(
    names: Many<At<Label>>,
    keys: &Keys,
    has_fleet: bool,
) -> Result<Vec<String>, Error> {
    let mut attributes = indexmap::IndexSet::new();
    // ReleaseId is returned whether it is listed or not.
    for At {
        origin,
        value: Label(name),
    } in names
        .0
        .into_iter()
        .filter(|name| name.value.0 != "ReleaseId")
    {
        let Some((key, _)) = name
            .rsplit_once('.')
            .filter(|(_, end)| FUNCTION_ATTRIBUTES.contains(end))
        else {
            return Err(
                origin.error("write a function's key, then .Version, .VersionArn or .AliasArn")
            );
        };
        if has_fleet {
            return Err(origin.error(
                "has another value in each target: with Accounts or Targets, leave it out",
            ));
        }
        let released = keys.released(key, &origin)?;
        if released != key {
            return Err(origin.error(format!("{key} repeats {released}: use that key")));
        }
        attributes.insert(name);
    }
    Ok(attributes.into_iter().collect())
}
