//! What `Code` or `CodeFrom` stands for at this moment.

use anyhow::{Context, Result, bail, ensure};
use aws_types::SdkConfig;
use manifest::{Code, S3Object};
use model::FunctionRef;
use operations::{Aws, DeployedCode, Function};

use crate::download::hash_object;
use crate::sources::Sources;
use crate::spool::Zip;

pub(crate) struct Origin {
    pub content: Content,
    /// As Lambda will spell it. Only Lambda can tell that of an image's tag.
    pub sha256: Option<String>,
    /// Zero for an image.
    pub bytes: u64,
    /// The same source, by a name that will not come to mean other code.
    pub pinned: Code,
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
        let origin = match code {
            Code::Path(path) => {
                let zip = sources.zips[path].clone();
                Self {
                    sha256: Some(zip.sha256.clone()),
                    bytes: zip.bytes,
                    content: Content::Zip(zip),
                    pinned: code.clone(),
                }
            }
            Code::Object(object) => {
                let hashed = hash_object(config, object).await?;
                Self {
                    content: Content::Object(hashed.object.clone()),
                    sha256: Some(hashed.sha256),
                    bytes: hashed.bytes,
                    pinned: Code::Object(hashed.object),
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
                }
            }
            Code::From {
                function,
                qualifier,
            } => running_at(aws, function, qualifier, target).await?,
        };
        let is_image = matches!(origin.content, Content::Image(_));
        let takes_image = target.image.is_some();
        if is_image && !takes_image {
            bail!("it is an image, and the function takes a zip. Lambda cannot change that");
        }
        if takes_image && !is_image {
            bail!("it is a zip, and the function takes an image. Lambda cannot change that");
        }
        Ok(origin)
    }
}

async fn running_at(
    aws: &Aws,
    named: &FunctionRef,
    qualifier: &str,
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
    let built_for = &code.architecture;
    let runs_on = &target.architecture;
    ensure!(
        built_for == runs_on,
        "that code runs on {built_for}, and the function on {runs_on}"
    );
    let content = match code.resolved_image {
        Some(image) => Content::Image(image),
        None => Content::Version(source, version.clone()),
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
    })
}
