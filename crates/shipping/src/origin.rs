//! What `Code` or `CodeFrom` stands for at this moment.

use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use aws_types::SdkConfig;
use manifest::{Code, S3Object};
use model::FunctionRef;
use operations::{Aws, DeployedCode, Function};

use crate::contents::Contents;
use crate::download::hash_object;
use crate::sources::{LocalCode, Sources};
use crate::spool::Zip;
use crate::startup::{self, check_start};
use crate::words::some_of;

pub(crate) struct Origin {
    pub content: Content,
    /// As Lambda will spell it. Only Lambda can tell that of an image's tag.
    pub sha256: Option<String>,
    /// Zero for an image.
    pub bytes: u64,
    /// The same source, by a name that will not come to mean other code.
    pub pinned: Code,
    /// `None` for an image, and for the code of a version.
    pub contents: Option<Rc<Contents>>,
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Content {
    Zip(Zip),
    Object(S3Object),
    Image(String),
    /// A zip that is still to be downloaded.
    Version(Function, String),
}

impl Origin {
    /// `config` holds the Region of the function, and `target` what it runs now.
    pub async fn find(
        aws: &Aws,
        config: &SdkConfig,
        code: &Code,
        sources: &Sources,
        target: &DeployedCode,
    ) -> Result<Self> {
        let region = config.region().map_or("", AsRef::as_ref);
        let mut origin = match code {
            Code::Path(path) => {
                let LocalCode { zip, contents } = &sources.zips[path];
                Self {
                    sha256: Some(zip.sha256.clone()),
                    bytes: zip.bytes,
                    content: Content::Zip(zip.clone()),
                    pinned: code.clone(),
                    contents: Some(contents.clone()),
                    warnings: Vec::new(),
                }
            }
            Code::Object(object) => {
                let hashed = hash_object(config, object).await?;
                Self {
                    content: Content::Object(hashed.object.clone()),
                    sha256: Some(hashed.sha256),
                    bytes: hashed.bytes,
                    pinned: Code::Object(hashed.object),
                    contents: Some(Rc::new(hashed.contents)),
                    warnings: Vec::new(),
                }
            }
            Code::Image(uri) => {
                let sha256 = uri
                    .split_once("@sha256:")
                    .map(|(_, digest)| digest.to_ascii_lowercase());
                Self {
                    content: Content::Image(uri.clone()),
                    sha256,
                    bytes: 0,
                    pinned: code.clone(),
                    contents: None,
                    warnings: Vec::new(),
                }
            }
            Code::From {
                function,
                qualifier,
            } => running_at(aws, function, qualifier, region, target).await?,
        };
        let is_image = matches!(origin.content, Content::Image(_));
        let takes_image = target.image.is_some();
        if is_image && !takes_image {
            bail!("it is an image, and the function takes a zip. Lambda cannot change that");
        }
        if takes_image && !is_image {
            bail!("it is a zip, and the function takes an image. Lambda cannot change that");
        }
        if let Content::Image(uri) = &origin.content {
            check_image_region(uri, region)?;
        }
        if let Some(contents) = &origin.contents {
            origin.warnings = check_start(contents, &target.launch)?;
            if !contents.secrets.is_empty() {
                let secrets = some_of(&contents.secrets);
                let warning = format!(
                    "these may hold secrets, and a version can never be changed: {secrets}"
                );
                origin.warnings.push(warning);
            }
        }
        Ok(origin)
    }
}

/// A registry's name holds its Region, as in `ACCOUNT.dkr.ecr.REGION.amazonaws.com`.
fn check_image_region(uri: &str, region: &str) -> Result<()> {
    let registry = uri.split('/').next().unwrap_or_default();
    ensure!(
        registry.split('.').any(|part| part == region),
        "Lambda takes an image only from its own Region, {region}, and this one is in {registry}. \
         Replicate it, and name the copy in Code"
    );
    Ok(())
}

async fn running_at(
    aws: &Aws,
    named: &FunctionRef,
    qualifier: &str,
    region: &str,
    target: &DeployedCode,
) -> Result<Origin> {
    let source = aws.function(named, &aws.backend().home).await?;
    let version = if qualifier.starts_with('$') || qualifier.parse::<u64>().is_ok() {
        qualifier.to_owned()
    } else {
        let alias = source.alias(qualifier).await?;
        let routing = alias
            .context("that alias, or its function, does not exist. Check both names")?
            .routing;
        ensure!(
            routing.extra.is_none(),
            "that alias is on {routing}. Wait until it is on one version"
        );
        routing.version
    };
    let code = source.code(Some(&version)).await?;
    // Between an image and a zip there is nothing to compare, and the caller refuses that.
    let mut warnings = Vec::new();
    if code.image.is_some() == target.image.is_some() {
        warnings = startup::compare(&code.launch, &target.launch)?;
    }
    let home = &aws.backend().home;
    let place = named.place(home);
    // Lambda reads an object with the caller's rights, and only in its own Region.
    let is_nearby = place.account == home.account && place.region == region;
    let content = match (code.resolved_image, code.referenced) {
        (Some(image), _) => Content::Image(image),
        (None, Some(object)) if is_nearby => Content::Object(S3Object {
            bucket: object.s3_bucket.unwrap_or_default(),
            key: object.s3_key.unwrap_or_default(),
            version: object.s3_object_version,
        }),
        (None, _) => Content::Version(source, version.clone()),
    };
    let pinned = Code::From {
        function: named.clone(),
        qualifier: version,
    };
    Ok(Origin {
        content,
        sha256: Some(code.sha256),
        bytes: code.bytes,
        pinned,
        contents: None,
        warnings,
    })
}
