//! Whose credentials these are.

use aws_types::SdkConfig;
use model::Place;
use platform::AwsError;

use crate::{Aws, Backend, Error, Result};

impl Aws {
    /// For a command that needs no backend: home is the caller's own account and Region, and no other account is in
    /// reach. `backend` names the stack whose functions are no target, should it exist.
    pub async fn as_caller(config: SdkConfig, backend: &str) -> Result<Self> {
        let arn = caller_arn(&config).await?.unwrap_or_default();
        let parts: Vec<_> = arn.split(':').collect();
        let ["arn", partition, _, _, account, ..] = parts[..] else {
            return Err(Error::new("STS did not say which account is calling"));
        };
        let home = Place {
            account: account.to_owned(),
            region: config.region().map(ToString::to_string).unwrap_or_default(),
        };
        let backend = Backend {
            name: backend.to_owned(),
            partition: partition.to_owned(),
            home,
            spoke_role: None,
            external_id: None,
        };
        Ok(Self::new(config, backend))
    }

    /// The ARN that STS gives for the credentials in use. It needs no permission.
    pub async fn caller_arn(&self) -> Result<Option<String>> {
        caller_arn(self.config()).await
    }
}

async fn caller_arn(config: &SdkConfig) -> Result<Option<String>> {
    let request = aws_sdk_sts::Client::new(config).get_caller_identity();
    let identity = Box::pin(request.send()).await.map_err(|error| {
        let cause = AwsError::new("sts:GetCallerIdentity", &error);
        Error::aws("cannot tell who is calling", &cause)
    })?;
    Ok(identity.arn)
}
