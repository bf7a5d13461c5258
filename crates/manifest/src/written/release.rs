//! A whole manifest.

use std::collections::{HashMap, HashSet};

use model::FunctionRef;

use model::{AliasSettings, Analysis, Manifest, PinnedVersion, Place, Source};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Many;
use super::alias::ProvisionedConcurrencyConfig;
use super::fleet::FleetKeys;
use super::functions::{self, EntryKeys, Functions, Keyed};
use super::samples::{self, KeyedSamples};
use super::scalars::{Adopt, AliasName, Description, Flag, Label, VersionDescription};
use super::traffic::TrafficKeys;
use crate::error::{Blame, Error, Origin};
use crate::property::FUNCTION_ATTRIBUTES;
use crate::reader::{At, Sections, keys};
use crate::selection::{Draft, Keys};
use crate::{CodeByKey, Document, SampleFiles};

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
    from_alias: Option<AliasName>,
    /// The description of newly published versions.
    version_description: Option<VersionDescription>,
    /// The aliases' description.
    description: Option<Description>,
    /// The provisioned concurrency of each alias.
    provisioned_concurrency_config: Option<ProvisionedConcurrencyConfig>,
    /// Create missing aliases, but move none.
    create_only: Option<Flag>,
    /// Custom::LambdaRelease only: take over aliases that are native resources of the same stack. Retained is your word that CloudFormation will keep them.
    adopt: Option<Adopt>,
    /// Custom::LambdaRelease only: what to return, out of KEY.Version, KEY.VersionArn and KEY.AliasArn.
    attributes: Option<Many<At<Label>>>,
}

pub fn read_release(document: &Document) -> Result<Manifest, Error> {
    read(document, None, None, None)
}

/// For the command line, which alone takes `Code` and `CodeFrom`.
pub fn read_with_code(document: &Document) -> Result<(Manifest, CodeByKey), Error> {
    let mut code = CodeByKey::new();
    Ok((read(document, None, Some(&mut code), None)?, code))
}

/// As [`read_with_code`], where `Samples` may also name files and folders.
pub fn read_with_files(
    document: &Document,
    files: SampleFiles<'_>,
) -> Result<(Manifest, CodeByKey), Error> {
    let mut code = CodeByKey::new();
    Ok((read(document, None, Some(&mut code), Some(files))?, code))
}

/// Releases `versions` and publishes nothing. If the document selects no function it selects all of them, and
/// it may be just the alias's name. A plain name, in either, is a function in `home`.
pub fn read_with_versions(
    document: &Document,
    versions: &[PinnedVersion],
    home: &Place,
) -> Result<Manifest, Error> {
    let pins = Some(Pins { versions, home });
    if let Some(alias) = document.as_text() {
        let document = Document::from_properties(&json!({"Alias": alias}));
        return read(&document, pins, None, None);
    }
    read(document, pins, None, None)
}

/// A pipeline's list of versions.
#[derive(Clone, Copy)]
struct Pins<'a> {
    versions: &'a [PinnedVersion],
    home: &'a Place,
}

fn read(
    document: &Document,
    pins: Option<Pins>,
    code: Option<&mut CodeByKey>,
    files: Option<SampleFiles<'_>>,
) -> Result<Manifest, Error> {
    let known = [
        keys::<ReleaseKeys>(),
        keys::<TrafficKeys>(),
        keys::<FleetKeys>(),
    ];
    let sections = Sections::of(document, &known)?;
    let mut written: ReleaseKeys = sections.read()?;
    let mut traffic: TrafficKeys = sections.read()?;
    let fleet: FleetKeys = sections.read()?;
    let wave_approvals = fleet.approvals();
    let fleet = fleet.normalise()?;
    let adoption = written.adopt.take().map(|adopt| adopt.0);
    let adoption = adoption.unwrap_or_default();
    let attributes = written.attributes.take();
    if document.may_be_empty && written.selects_nothing() {
        return Ok(Manifest {
            attributes: Some(Vec::new()),
            ..Manifest::default()
        });
    }

    let versions = match pins {
        Some(pins) if fleet.is_some() => Some(by_hash(pins.versions)),
        Some(pins) => Some(pins.versions.to_vec()),
        None => None,
    };
    let versions = versions.as_deref();
    let (mut draft, samples) =
        written.draft(versions, traffic.take_analysis()?, &sections.origin())?;
    let keys = draft.check()?;
    match code {
        Some(code) => *code = draft.released_code(&keys, fleet.is_some())?,
        None => draft.refuse_code()?,
    }
    if fleet.is_some() {
        draft.require_plain_names()?;
    }
    if let Some((pins, versions)) = pins.zip(versions) {
        draft.pin(versions, pins.home, &keys)?;
    }
    let mut traffic = traffic.normalise(&draft.selection, &keys)?;
    traffic.wave_approvals = wave_approvals;
    traffic.samples = samples::normalise(samples, &keys, files)?;
    let attributes = match attributes {
        Some(names) => Some(checked_attributes(names, &keys, fleet.is_some())?),
        None => None,
    };
    Ok(Manifest {
        selection: draft.selection,
        traffic,
        fleet,
        adopt: adoption.is_on,
        is_retained: adoption.is_retained,
        attributes,
    })
}

impl ReleaseKeys {
    fn selects_nothing(&self) -> bool {
        self.stack_name.is_none() && self.functions.as_ref().is_none_or(Functions::is_empty)
    }

    fn draft(
        self,
        versions: Option<&[PinnedVersion]>,
        analysis: Option<Analysis>,
        root: &Origin,
    ) -> Result<(Draft, Vec<KeyedSamples>), Error> {
        let selects_nothing = self.selects_nothing();
        let Self {
            // These say nothing of which aliases move.
            _schema,
            adopt: _,
            attributes: _,
            alias,
            functions,
            stack_name,
            exclude,
            from_alias,
            version_description,
            description,
            provisioned_concurrency_config,
            create_only,
        } = self;
        let mut entries = if selects_nothing {
            let Some(versions) = versions else {
                return Err(root.error("nothing to release: give Functions or StackName"));
            };
            if alias.is_none() {
                return Err(root.error("Alias is required"));
            }
            pinned_entries(versions)
        } else {
            functions.map_or(Ok(Vec::new()), Functions::entries)?
        };
        if alias.is_none()
            && let Some(stack) = &stack_name
        {
            return Err(stack
                .origin
                .error("Alias is required, for the stack's functions"));
        }
        let defaults = AliasSettings {
            alias: alias.map(|alias| alias.0).unwrap_or_default(),
            source: from_alias.map_or(Source::Publish, |alias| Source::FromAlias(alias.0)),
            version_description: version_description.map(|text| text.0),
            description: description.map(|text| text.0),
            provisioned_concurrency: provisioned_concurrency_config
                .map(|config| config.executions()),
            create_only: Flag::is_on(create_only),
            analysis,
            // Only an entry can give these.
            code_sha256: None,
            extra: None,
            no_canary: false,
            allow_latest: false,
        };
        let stack = stack_name.map(|stack| stack.value);
        let samples = entries.iter_mut().filter_map(Keyed::take_samples).collect();
        let draft = functions::draft(entries, stack, exclude, &defaults)?;
        for (entry, origin) in draft.entries() {
            if entry.settings.alias.is_empty() {
                return Err(origin.error("Alias is required: give it here, or once at the top"));
            }
        }
        Ok((draft, samples))
    }
}

/// Functions that share a key, as one name in two Regions does, are told apart by `-2`, `-3` and so on.
fn pinned_entries(versions: &[PinnedVersion]) -> Vec<Keyed> {
    let mut sharers = HashMap::<&str, HashMap<_, usize>>::new();
    let mut entries = Vec::new();
    for (index, PinnedVersion { key, function, .. }) in versions.iter().enumerate() {
        let numbers = sharers.entry(key).or_default();
        let next = numbers.len() + 1;
        let key = match *numbers.entry(function).or_insert(next) {
            1 => key.clone(),
            number => format!("{key}-{number}"),
        };
        entries.push(Keyed {
            origin: Origin::path(format!("item {} of the list of versions", index + 1)),
            key,
            written: EntryKeys::of(function.clone()),
        });
    }
    entries
}

/// The list as a fleet takes it: each function by its plain name, which means the same in every target.
fn by_hash(versions: &[PinnedVersion]) -> Vec<PinnedVersion> {
    let mut seen = HashSet::new();
    let mut list = Vec::new();
    for listed in versions {
        // A fleet's own list has an entry for each target.
        if seen.insert((&listed.key, &listed.function.name, &listed.code_sha256)) {
            list.push(PinnedVersion {
                function: FunctionRef::named(&listed.function.name),
                by_hash: true,
                ..listed.clone()
            });
        }
    }
    list
}

fn checked_attributes(
    names: Many<At<Label>>,
    keys: &Keys,
    has_fleet: bool,
) -> Result<Vec<String>, Error> {
    let mut attributes = indexmap::IndexSet::new();
    for At { origin, value } in names.0 {
        let Label(name) = value;
        // It is returned whether it is listed or not.
        if name == "ReleaseId" {
            continue;
        }
        let (key, attribute) = name.rsplit_once('.').unwrap_or_default();
        if !FUNCTION_ATTRIBUTES.contains(&attribute) {
            let cause = "write a function's key, then .Version, .VersionArn or .AliasArn";
            return Err(origin.error(cause));
        }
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
