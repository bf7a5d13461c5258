//! Reading which code a version runs. Changing it is the `shipping` crate's job, which no backend binary links.

use aws_sdk_lambda::types::{
    Architecture, FunctionCodeLocation, LastUpdateStatus, ResolvedS3Object, State,
};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::error::reason;
use crate::{Function, Result, Version};

/// The variables that change where, or how, a runtime looks for its handler.
const SEARCH_PATHS: [&str; 5] = [
    "AWS_LAMBDA_EXEC_WRAPPER",
    "CLASSPATH",
    "NODE_PATH",
    "PYTHONPATH",
    "RUBYLIB",
];
/// These do so only with one of [`LOADING_OPTIONS`]. Most often they ask for source maps, or tune the compiler.
const RUNTIME_OPTIONS: [&str; 2] = ["JAVA_TOOL_OPTIONS", "NODE_OPTIONS"];
const LOADING_OPTIONS: [&str; 9] = [
    "-r",
    "--require",
    "--import",
    "--loader",
    "--experimental-loader",
    "--experimental-strip-types",
    "--experimental-transform-types",
    "-javaagent",
    "-Xbootclasspath",
];

/// It has no `Debug`, as anyone who has its link can download the code.
#[derive(Clone)]
pub struct DeployedCode {
    /// A number, or `$LATEST`.
    pub version: String,
    /// As Lambda spells it: base64 for a zip, and hex for an image.
    pub sha256: String,
    pub bytes: u64,
    pub launch: Launch,
    pub revision: Option<String>,
    pub is_changing: bool,
    /// Why the function could not be created, or its last update failed.
    pub failure: Option<String>,
    /// Where to download a zip, for ten minutes.
    pub link: Option<String>,
    /// The customer's key that a zip is encrypted with.
    pub kms_key: Option<String>,
    /// An image's URI as it was given.
    pub image: Option<String>,
    /// The same, with its digest.
    pub resolved_image: Option<String>,
    /// The object that Lambda reads the code from, in the storage mode `REFERENCE`.
    pub referenced: Option<ResolvedS3Object>,
    /// Why Lambda gives no link, such as a key that the caller may not use.
    pub withheld: Option<String>,
    pub(crate) configuration: Version,
}

/// How Lambda starts a function's code. An image has neither a runtime nor a handler.
#[derive(Clone, Default)]
pub struct Launch {
    pub architecture: String,
    pub runtime: String,
    pub handler: String,
    /// Their ARNs, in order.
    pub layers: Vec<String>,
    /// Its variables may tell the runtime where else to look for code.
    pub has_search_path: bool,
}

impl Launch {
    pub fn may_find_code_elsewhere(&self) -> bool {
        self.has_search_path || !self.layers.is_empty()
    }
}

/// Whether two hashes, each in base64 or hex, are the same.
pub fn same_hash(a: &str, b: &str) -> bool {
    match (decode_hash(a), decode_hash(b)) {
        (Some(a), Some(b)) => a == b,
        _ => a == b,
    }
}

fn decode_hash(hash: &str) -> Option<Vec<u8>> {
    hex::decode(hash)
        .or_else(|_| BASE64_STANDARD.decode(hash))
        .ok()
}

impl Function {
    /// Fails unless `version` has the expected code, if any is expected.
    pub fn check_code(&self, version: &Version, expected: Option<&str>) -> Result<()> {
        let actual = version.code_sha256();
        if let Some(expected) = expected
            && !same_hash(expected, actual)
        {
            return Err(self.error(format!(
                "version {} has the code {actual}, but CodeSha256 asks for {expected}. \
                 Deploy that code first, or correct CodeSha256",
                version.id(),
            )));
        }
        Ok(())
    }

    /// The code of a version, or with no qualifier of the function as deployed.
    pub async fn code(&self, qualifier: Option<&str>) -> Result<DeployedCode> {
        let (version, location) = self.get_function(qualifier).await?;
        let location = location.unwrap_or_else(|| FunctionCodeLocation::builder().build());
        let failure = match (&version.0.last_update_status, &version.0.state) {
            (Some(LastUpdateStatus::Failed), _) => Some(version.0.last_update_status_reason()),
            (_, Some(State::Failed)) => Some(version.0.state_reason()),
            _ => None,
        };
        Ok(DeployedCode {
            version: version.id().to_owned(),
            sha256: version.code_sha256().to_owned(),
            bytes: version.0.code_size.unsigned_abs(),
            launch: version.launch(),
            revision: version.0.revision_id.clone(),
            is_changing: version.is_changing(),
            failure: failure.map(|given| reason(given).to_owned()),
            link: location.location,
            kms_key: location.source_kms_key_arn,
            image: location.image_uri,
            resolved_image: location.resolved_image_uri,
            referenced: location.resolved_s3_object,
            withheld: location
                .error
                .map(|error| reason(error.message().or(error.error_code())).to_owned()),
            configuration: version,
        })
    }
}

impl Version {
    fn launch(&self) -> Launch {
        let architecture = self.0.architectures().first();
        let runtime = self.0.runtime().map(|runtime| runtime.as_str());
        let layers = self.0.layers().iter().filter_map(|layer| layer.arn());
        let environment = self.0.environment();
        let variables = environment.and_then(|environment| environment.variables());
        let mut variables = variables.into_iter().flatten();
        let names_a_path = variables.any(|(name, value)| may_load_code(name, value));
        Launch {
            architecture: architecture
                .map_or("x86_64", Architecture::as_str)
                .to_owned(),
            runtime: runtime.unwrap_or_default().to_owned(),
            handler: self.0.handler().unwrap_or_default().to_owned(),
            layers: layers.map(str::to_owned).collect(),
            has_search_path: names_a_path || self.hides_environment(),
        }
    }
}

fn may_load_code(variable: &str, value: &str) -> bool {
    if RUNTIME_OPTIONS.contains(&variable) {
        let mut words = value.split([' ', '=', ':', '/']);
        return words.any(|word| LOADING_OPTIONS.contains(&word));
    }
    SEARCH_PATHS.contains(&variable)
}
