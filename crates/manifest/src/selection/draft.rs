//! A selection while it is being read, when each part's line is still known.

use indexmap::IndexMap;
use model::{AliasSettings, FunctionEntry, FunctionRef, PinnedVersion, Place, Selection, Source};

use super::exclusion::Exclusion;
use super::resolution::{Fate, Origins, Resolution, unknown_key};
use crate::error::{Blame, Error, Origin};
use crate::reader::At;
use crate::written::scalars::code_hash;
use crate::{Code, CodeByKey};

pub(crate) struct Draft {
    pub selection: Selection,
    pub origins: Origins,
    /// `Code` and `CodeFrom`, each with its function's key.
    pub code: Vec<(String, At<Code>)>,
}

/// The keys that hooks and attributes may refer to.
pub(crate) struct Keys {
    /// The key under which each is released; `None` if it is excluded.
    released_as: IndexMap<String, Option<String>>,
    stack_unknown: bool,
}

impl Keys {
    pub fn only(key: &str) -> Self {
        Self {
            released_as: [(key.to_owned(), Some(key.to_owned()))].into(),
            stack_unknown: false,
        }
    }

    pub fn released(&self, key: &str, origin: &Origin) -> Result<String, Error> {
        if let Some(Some(released)) = self.released_as.get(key) {
            return Ok(released.clone());
        }
        if self.is_excluded(key) {
            return Err(origin.error(format!("{key} is in Exclude, so it has no new version")));
        }
        if self.stack_unknown {
            return Ok(key.to_owned());
        }
        let known = self.released_as.keys().map(String::as_str);
        Err(unknown_key(key, known, origin))
    }

    fn is_excluded(&self, key: &str) -> bool {
        self.released_as
            .iter()
            .any(|(pattern, released)| released.is_none() && Exclusion::new(pattern).covers(key))
    }
}

impl Draft {
    pub fn entries(&self) -> impl Iterator<Item = (&FunctionEntry, &Origin)> {
        self.selection.functions.iter().zip(&self.origins.entries)
    }

    /// Finds all that can be found without asking AWS.
    pub fn check(&self) -> Result<Keys, Error> {
        let anywhere = Place {
            account: String::new(),
            region: String::new(),
        };
        let resolution = Resolution::new(&self.selection, &self.origins, &anywhere, None)?;
        resolution.ranks()?;
        let mut released_as = IndexMap::new();
        for (index, candidate) in resolution.candidates.iter().enumerate() {
            let mover = &resolution.candidates[resolution.representative(index)];
            let released = match mover.fate {
                Fate::Released => Some(mover.key.to_owned()),
                Fate::Excluded | Fate::SameAs(_) => None,
            };
            released_as.insert(candidate.key.to_owned(), released);
        }
        for key in &self.selection.exclude {
            released_as.insert(key.clone(), None);
        }
        Ok(Keys {
            released_as,
            stack_unknown: resolution.stack_unknown,
        })
    }

    pub fn require_plain_names(&self) -> Result<(), Error> {
        for (entry, origin) in self.entries() {
            if let Some(function) = &entry.function
                && !function.is_plain_name()
            {
                let cause = "an ARN is in one account: with Accounts or Targets, give the function's plain name";
                return Err(origin.error(cause));
            }
        }
        Ok(())
    }

    /// For every reader but the command line.
    pub fn refuse_code(&self) -> Result<(), Error> {
        let Some((_, code)) = self.code.first() else {
            return Ok(());
        };
        Err(code.origin.error(format!(
            "{} works only with lambda-release apply, because no role of the backend may change code. \
             Remove it, and deploy the code with the function's own template",
            code.value.key()
        )))
    }

    /// The code of the functions that are released, each under the key that it is released as.
    pub fn released_code(&self, keys: &Keys, has_fleet: bool) -> Result<CodeByKey, Error> {
        let mut all = CodeByKey::new();
        for (key, At { origin, value }) in &self.code {
            if has_fleet {
                let advice = "deploy the code to each account first, and give its CodeSha256 here";
                let cause = format!("code cannot be uploaded to Accounts or Targets: {advice}");
                return Err(origin.error(cause));
            }
            // The only error is that it is excluded.
            let Ok(key) = keys.released(key, origin) else {
                continue;
            };
            if let Some(other) = all.insert(key.clone(), value.clone())
                && other != *value
            {
                return Err(origin.error(format!("{key} is also given the code {other}: keep one")));
            }
        }
        Ok(all)
    }

    /// With a stack, pinning waits until its functions are known.
    pub fn pin(
        &mut self,
        versions: &[PinnedVersion],
        home: &Place,
        keys: &Keys,
    ) -> Result<(), Error> {
        if let Some(stack) = &mut self.selection.stack {
            stack.versions = Some(versions.to_vec());
            return Ok(());
        }
        let entries = self.selection.functions.iter_mut();
        for (entry, origin) in entries.zip(&self.origins.entries) {
            let is_released = keys.released(&entry.key, origin).is_ok();
            if is_released && let Some(function) = &entry.function {
                pin(&mut entry.settings, &entry.key, function, versions, home)
                    .map_err(|cause| origin.error(cause))?;
            }
        }
        Ok(())
    }
}

/// Gives the listed version to a function that names no source of its own. One that the list lacks is refused:
/// publishing would release untested code.
pub(super) fn pin(
    settings: &mut AliasSettings,
    key: &str,
    function: &FunctionRef,
    versions: &[PinnedVersion],
    home: &Place,
) -> Result<(), String> {
    if versions.iter().any(|pinned| pinned.by_hash) {
        return pin_by_hash(settings, key, function, versions);
    }
    if settings.source != Source::Publish {
        return Ok(());
    }
    // Each account and Region numbers its versions by itself, so the name alone says nothing.
    let place = function.place(home);
    let namesakes = versions
        .iter()
        .filter(|pinned| pinned.function.name == function.name);
    let (listed, elsewhere): (Vec<_>, Vec<_>) =
        namesakes.partition(|pinned| pinned.function.place(home) == place);
    let Some(first) = listed.first() else {
        let advice = match elsewhere.first() {
            Some(other) => format!(
                "it is in {place}, and the list has {}; name that one by its ARN",
                other.function
            ),
            None => "publish it in the same action, give it a Version or FromAlias, or Exclude it"
                .to_owned(),
        };
        return Err(format!(
            "{function} is not in the list of versions: {advice}"
        ));
    };
    if listed.iter().any(|other| other.version != first.version) {
        return Err(format!(
            "the list of versions gives more than one version of {function}"
        ));
    }
    require_code(settings, function, &listed)?;
    settings.source = Source::Version(first.version.clone());
    Ok(())
}

/// A stack's function has another name in each account, but the same key.
fn pin_by_hash(
    settings: &mut AliasSettings,
    key: &str,
    function: &FunctionRef,
    versions: &[PinnedVersion],
) -> Result<(), String> {
    let mut listed: Vec<_> = versions.iter().collect();
    if listed
        .iter()
        .any(|pinned| pinned.function.name == function.name)
    {
        listed.retain(|pinned| pinned.function.name == function.name);
    } else {
        listed.retain(|pinned| pinned.key == key);
    }
    match settings.source {
        Source::Version(_) => Ok(()),
        Source::Publish if listed.is_empty() => Err(format!(
            "{function} is not in the list of versions: publish it in the same action, or Exclude it"
        )),
        _ if listed.iter().any(|pinned| pinned.code_sha256.is_none()) => Err(format!(
            "the list gives no CodeSha256 for {function}, and a fleet needs it: \
             each account and Region numbers its versions by itself"
        )),
        Source::Publish | Source::FromAlias(_) => require_code(settings, function, &listed),
    }
}

fn require_code(
    settings: &mut AliasSettings,
    function: &FunctionRef,
    listed: &[&PinnedVersion],
) -> Result<(), String> {
    for hash in listed
        .iter()
        .filter_map(|pinned| pinned.code_sha256.as_deref())
    {
        let hash = code_hash(hash.trim())
            .map_err(|cause| format!("CodeSha256 in the list of versions: {cause}"))?;
        let wanted = settings.code_sha256.get_or_insert_with(|| hash.clone());
        if *wanted != hash {
            return Err(format!(
                "{function} must have CodeSha256 {wanted}, but the list of versions gives {hash}"
            ));
        }
    }
    Ok(())
}
