//! A selection while it is being read, when each part's line is still known.

use indexmap::IndexMap;

use super::{Exclusion, Fate, Resolution, unknown_key};
use crate::error::{Blame, Error, Origin};
use crate::reader::At;
use crate::written::scalars::code_hash;
use crate::{
    AliasSettings, Code, FunctionEntry, FunctionRef, PinnedVersion, Place, Selection, Source,
};

pub(crate) struct Draft {
    pub selection: Selection,
    pub origins: Origins,
    /// `Code` and `CodeFrom`, each with its function's key.
    pub code: Vec<(String, At<Code>)>,
}

/// Runs parallel to a [`Selection`].
#[derive(Default)]
pub(crate) struct Origins {
    pub entries: Vec<Origin>,
    pub dependencies: Vec<Vec<Origin>>,
    pub exclude: Vec<Origin>,
}

impl Origins {
    /// What can still be said once a selection has been stored.
    pub(super) fn paths(selection: &Selection) -> Self {
        let list = |path: &str, keys: &[String]| {
            (0..keys.len())
                .map(|at| Origin::path(format!("{path}[{at}]")))
                .collect()
        };
        let dependencies =
            |it: &FunctionEntry| list(&format!("Functions.{}.DependsOn", it.key), &it.depends_on);
        Self {
            entries: selection
                .functions
                .iter()
                .map(|entry| Origin::path(format!("Functions.{}", entry.key)))
                .collect(),
            dependencies: selection.functions.iter().map(dependencies).collect(),
            exclude: list("Exclude", &selection.exclude),
        }
    }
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
        match self.released_as.get(key) {
            Some(Some(released)) => Ok(released.clone()),
            Some(None) => {
                Err(origin.error(format!("{key} is in Exclude, so it has no new version")))
            }
            None if self
                .released_as
                .iter()
                .any(|(it, fate)| fate.is_none() && Exclusion::new(it).covers(key)) =>
            {
                Err(origin.error(format!("{key} is in Exclude, so it has no new version")))
            }
            None if self.stack_unknown => Ok(key.to_owned()),
            None => Err(unknown_key(
                key,
                self.released_as.keys().map(String::as_str),
                origin,
            )),
        }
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
        let released = resolution
            .candidates
            .iter()
            .enumerate()
            .map(|(index, candidate)| {
                let released = &resolution.candidates[resolution.representative(index)];
                (
                    candidate.key.to_owned(),
                    (released.fate == Fate::Released).then(|| released.key.to_owned()),
                )
            });
        let excluded = self.selection.exclude.iter().map(|key| (key.clone(), None));
        Ok(Keys {
            released_as: released.chain(excluded).collect(),
            stack_unknown: resolution.stack_unknown,
        })
    }

    pub fn require_plain_names(&self) -> Result<(), Error> {
        match self.entries().find(|(entry, _)| entry.function.as_ref().is_some_and(|it| !it.is_plain_name())) {
            Some((_, origin)) => {
                Err(origin.error("an ARN is in one account: with Accounts or Targets, give the function's plain name"))
            }
            None => Ok(()),
        }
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
        for (entry, origin) in self
            .selection
            .functions
            .iter_mut()
            .zip(&self.origins.entries)
        {
            if let (Some(function), Ok(_)) = (&entry.function, keys.released(&entry.key, origin)) {
                pin(&mut entry.settings, function, versions, home)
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
    function: &FunctionRef,
    versions: &[PinnedVersion],
    home: &Place,
) -> Result<(), String> {
    if settings.source != Source::Publish {
        return Ok(());
    }
    // Each account and Region numbers its versions by itself, so the name alone says nothing.
    let place = function.place(home);
    let namesakes = versions
        .iter()
        .filter(|it| it.function.name == function.name);
    let (listed, elsewhere): (Vec<_>, Vec<_>) =
        namesakes.partition(|it| it.function.place(home) == place);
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
    for hash in listed.iter().filter_map(|it| it.code_sha256.as_deref()) {
        let hash = code_hash(hash.trim())
            .map_err(|cause| format!("CodeSha256 in the list of versions: {cause}"))?;
        let wanted = settings.code_sha256.get_or_insert_with(|| hash.clone());
        if *wanted != hash {
            return Err(format!(
                "{function} must have CodeSha256 {wanted}, but the list of versions gives {hash}"
            ));
        }
    }
    settings.source = Source::Version(first.version.clone());
    Ok(())
}
