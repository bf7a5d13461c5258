//! A scratch function, and short ways to begin the SDK's requests about it. Its one alias is `live`.

use std::cell::Cell;
use std::io::{Cursor, Write};

use anyhow::{Context, Result};
use aws_sdk_lambda::Client;
use aws_sdk_lambda::operation::create_alias::builders::CreateAliasFluentBuilder;
use aws_sdk_lambda::operation::delete_function::builders::DeleteFunctionFluentBuilder;
use aws_sdk_lambda::operation::get_alias::builders::GetAliasFluentBuilder;
use aws_sdk_lambda::operation::invoke::builders::InvokeFluentBuilder;
use aws_sdk_lambda::operation::publish_version::builders::PublishVersionFluentBuilder;
use aws_sdk_lambda::operation::put_provisioned_concurrency_config::builders::PutProvisionedConcurrencyConfigFluentBuilder;
use aws_sdk_lambda::operation::update_alias::builders::UpdateAliasFluentBuilder;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_lambda::types::{
    AliasRoutingConfiguration, FunctionConfiguration, LastUpdateStatus, State,
};

use crate::Scene;

const HANDLER: &str = "def handler(event, context):
    if context.function_name.endswith('-failing'):
        raise ValueError('as asked')
    return {'statusCode': 200}
";

pub struct Function<'a> {
    pub name: String,
    pub lambda: &'a Client,
    scene: &'a Scene<'a>,
    edition: Cell<u32>,
}

/// An alias's version, and its weights.
#[derive(Debug, PartialEq)]
pub struct Routing(String, Vec<(String, f64)>);

impl Routing {
    pub fn to(version: &str) -> Self {
        Self(version.to_owned(), Vec::new())
    }

    pub fn and(mut self, version: &str, weight: f64) -> Self {
        self.1.push((version.to_owned(), weight));
        self
    }

    pub fn of(version: Option<String>, config: Option<AliasRoutingConfiguration>) -> Self {
        let weights = config.and_then(|config| config.additional_version_weights);
        Self(
            version.unwrap_or_default(),
            weights.into_iter().flatten().collect(),
        )
    }
}

impl<'a> Function<'a> {
    pub(crate) fn new(scene: &'a Scene<'a>, name: String) -> Self {
        Self {
            name,
            lambda: &scene.lambda,
            scene,
            edition: Cell::new(0),
        }
    }

    pub async fn configuration(&self, qualifier: &str) -> Result<FunctionConfiguration> {
        let found = self
            .lambda
            .get_function()
            .function_name(&self.name)
            .qualifier(qualifier)
            .send()
            .await?;
        found
            .configuration
            .context("GetFunction gave no configuration")
    }

    /// Waits until the version is neither Pending nor being updated.
    pub async fn settle(&self, version: &str) -> Result<()> {
        let settled = async || {
            let now = self.configuration(version).await?;
            Ok(now.state != Some(State::Pending)
                && now.last_update_status != Some(LastUpdateStatus::InProgress))
        };
        self.scene.until("the function to settle", settled).await
    }

    /// Begins an update to new code, and gives that code's hash.
    pub async fn upload(&self) -> Result<Option<String>> {
        self.edition.update(|edition| edition + 1);
        self.upload_again().await
    }

    /// Begins an update to the zip that the function has already.
    pub async fn upload_again(&self) -> Result<Option<String>> {
        let update = self.lambda.update_function_code().function_name(&self.name);
        Ok(update
            .zip_file(package(self.edition.get())?)
            .send()
            .await?
            .code_sha256)
    }

    pub async fn change_code(&self) -> Result<()> {
        self.upload().await?;
        self.settle("$LATEST").await
    }

    pub fn publishing(&self) -> PublishVersionFluentBuilder {
        self.lambda.publish_version().function_name(&self.name)
    }

    /// Gives the version's number once it is ready.
    pub async fn publish(&self) -> Result<String> {
        let version = self
            .publishing()
            .send()
            .await?
            .version
            .context("PublishVersion gave no version")?;
        self.settle(&version).await?;
        Ok(version)
    }

    pub fn delete_version(&self, version: &str) -> DeleteFunctionFluentBuilder {
        self.lambda
            .delete_function()
            .function_name(&self.name)
            .qualifier(version)
    }

    pub fn create_alias(&self, version: &str) -> CreateAliasFluentBuilder {
        self.lambda
            .create_alias()
            .function_name(&self.name)
            .name("live")
            .function_version(version)
    }

    pub fn update_alias(&self) -> UpdateAliasFluentBuilder {
        self.lambda
            .update_alias()
            .function_name(&self.name)
            .name("live")
    }

    /// Sends the version and the weights together, as the product does, even if there are no weights.
    pub fn point(&self, version: &str, weights: &[(&str, f64)]) -> UpdateAliasFluentBuilder {
        let weights = weights
            .iter()
            .map(|(version, weight)| (version.to_string(), *weight))
            .collect();
        let config = AliasRoutingConfiguration::builder()
            .set_additional_version_weights(Some(weights))
            .build();
        self.update_alias()
            .function_version(version)
            .routing_config(config)
    }

    pub fn get_alias(&self) -> GetAliasFluentBuilder {
        self.lambda
            .get_alias()
            .function_name(&self.name)
            .name("live")
    }

    pub async fn routing(&self) -> Result<Routing> {
        let alias = self.get_alias().send().await?;
        Ok(Routing::of(alias.function_version, alias.routing_config))
    }

    pub fn invoke(&self) -> InvokeFluentBuilder {
        self.lambda
            .invoke()
            .function_name(&self.name)
            .payload(Blob::new("{}"))
    }

    /// Asks for one provisioned execution.
    pub fn provisioning(&self, qualifier: &str) -> PutProvisionedConcurrencyConfigFluentBuilder {
        let put = self
            .lambda
            .put_provisioned_concurrency_config()
            .function_name(&self.name);
        put.qualifier(qualifier)
            .provisioned_concurrent_executions(1)
    }

    /// The same, and waits until it is ready.
    pub async fn provision(&self, qualifier: &str) -> Result<()> {
        self.provisioning(qualifier).send().await?;
        crate::same(self.warmed_up(qualifier).await?, "READY")
    }

    pub async fn warm_up_status(&self, qualifier: &str) -> Result<String> {
        let get = self
            .lambda
            .get_provisioned_concurrency_config()
            .function_name(&self.name)
            .qualifier(qualifier);
        Ok(get
            .send()
            .await?
            .status
            .context("the configuration has no status")?
            .as_str()
            .to_owned())
    }

    /// Waits for the warm-up to end, and gives its status.
    pub async fn warmed_up(&self, qualifier: &str) -> Result<String> {
        self.scene
            .until("the warm-up", async || {
                Ok(self.warm_up_status(qualifier).await? != "IN_PROGRESS")
            })
            .await?;
        self.warm_up_status(qualifier).await
    }
}

/// The same edition gives the same bytes.
pub(crate) fn package(edition: u32) -> Result<Blob> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options =
        zip::write::SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
    archive.start_file("index.py", options.unix_permissions(0o644))?;
    writeln!(archive, "{HANDLER}# Edition {edition}")?;
    Ok(Blob::new(archive.finish()?.into_inner()))
}
