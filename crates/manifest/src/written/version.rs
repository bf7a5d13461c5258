//! Custom::LambdaVersion and `version-action`: publishing with no alias.

use model::{AliasSettings, FunctionRef, Selection};
use serde::Deserialize;

use super::Many;
use super::functions::{self, Functions};
use super::scalars::{CodeHash, Function, Label, VersionDescription};
use crate::Document;
use crate::error::{Blame, Error, nearest, quoted};
use crate::property::same_key;
use crate::reader::{At, Sections, keys};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct VersionKeys {
    function_name: Option<Function>,
    code_sha256: Option<CodeHash>,
    description: Option<VersionDescription>,
    version_deletion_policy: Option<DeletionPolicy>,
}

#[derive(Deserialize, PartialEq)]
enum DeletionPolicy {
    Retain,
    Delete,
}

/// The properties of Custom::LambdaVersion.
#[derive(Clone, Debug, PartialEq)]
pub struct VersionProperties {
    pub function: FunctionRef,
    /// Base64, as Lambda gives it.
    pub code_sha256: Option<String>,
    pub description: Option<String>,
    pub delete_version: bool,
}

impl VersionProperties {
    /// Unknown properties are allowed: templates use them as triggers.
    pub fn read(document: &Document) -> Result<Self, Error> {
        let written: VersionKeys = Sections::open(document)?.read()?;
        let Some(Function(function)) = written.function_name else {
            let given = document.root.entries().iter().map(|entry| &*entry.key);
            let mut cause = "FunctionName is required".to_owned();
            if let Some((near, 0.85..1.0)) = nearest("FunctionName", given) {
                cause += &format!("; is {} meant to be it?", quoted(near));
            }
            return Err(Error::new(cause));
        };
        if !document.is_deployed {
            refuse_native_properties(document)?;
        }
        Ok(Self {
            function,
            code_sha256: written.code_sha256.map(|hash| hash.0),
            description: written.description.map(|description| description.0),
            delete_version: written.version_deletion_policy == Some(DeletionPolicy::Delete),
        })
    }
}

/// These would pass for triggers, and the version would go without what they ask for.
fn refuse_native_properties(document: &Document) -> Result<(), Error> {
    let native = [
        (
            "ProvisionedConcurrencyConfig",
            "set it on a Custom::LambdaAlias",
        ),
        (
            "RuntimePolicy",
            "set RuntimeManagementConfig on the function",
        ),
        ("FunctionScalingConfig", "use AWS::Lambda::Version"),
    ];
    for (key, advice) in native {
        if document
            .root
            .entries()
            .iter()
            .any(|entry| same_key(&entry.key, key))
        {
            return Err(Error::new(format!(
                "{key} is a property of AWS::Lambda::Version that this resource does not carry out: {advice}"
            )));
        }
    }
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct PublishKeys {
    functions: Option<Functions>,
    stack_name: Option<Label>,
    #[serde(default)]
    exclude: Many<At<Label>>,
    version_description: Option<VersionDescription>,
}

/// The `UserParameters` of `version-action`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PublishSettings {
    /// May be empty. Its aliases have no name, and each entry carries its own version description.
    pub selection: Selection,
    /// For functions that come from elsewhere.
    pub description: Option<String>,
}

impl PublishSettings {
    pub fn read(document: &Document) -> Result<Self, Error> {
        let written: PublishKeys = Sections::of(document, &[keys::<PublishKeys>()])?.read()?;
        let description = written.version_description.map(|description| description.0);
        let defaults = AliasSettings {
            version_description: description.clone(),
            ..AliasSettings::default()
        };
        let entries = written
            .functions
            .map_or(Ok(Vec::new()), Functions::entries)?;
        if let Some(entry) = entries
            .iter()
            .find(|entry| entry.written.concerns_an_alias())
        {
            let cause = "this action only publishes: give FunctionName, CodeSha256 and VersionDescription at most";
            return Err(entry.origin.error(cause));
        }
        let draft = functions::draft(entries, written.stack_name, written.exclude, &defaults)?;
        draft.refuse_code()?;
        draft.check()?;
        Ok(Self {
            selection: draft.selection,
            description,
        })
    }
}
