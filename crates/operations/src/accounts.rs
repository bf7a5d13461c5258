//! What a fleet's definition refers to: organizational units and SSM parameters.

use aws_sdk_organizations::types::AccountState;
use aws_sdk_ssm::types::ParameterType;
use model::Place;
use platform::AwsError;

use crate::{Aws, Error, Result};

impl Aws {
    /// The active accounts of an organizational unit and of the units below it, in order of id.
    pub async fn unit_accounts(&self, unit: &str) -> Result<Vec<String>> {
        let client = aws_sdk_organizations::Client::new(self.config());
        let failure = |error: AwsError| {
            Error::aws(format_args!("cannot list the accounts of {unit}"), &error)
                .advise("The backend must be in the organization's management account or a delegated administrator's")
        };
        let (mut accounts, mut parents) = (Vec::new(), vec![unit.to_owned()]);
        while let Some(parent) = parents.pop() {
            let pages = client
                .list_accounts_for_parent()
                .parent_id(&parent)
                .into_paginator()
                .send()
                .try_collect()
                .await;
            let pages = pages.map_err(|error| {
                failure(AwsError::new("organizations:ListAccountsForParent", &error))
            })?;
            let members = pages
                .into_iter()
                .flat_map(|page| page.accounts.unwrap_or_default());
            accounts.extend(
                members
                    .filter(|account| account.state == Some(AccountState::Active))
                    .filter_map(|account| account.id),
            );

            let pages = client
                .list_organizational_units_for_parent()
                .parent_id(&parent)
                .into_paginator()
                .send()
                .try_collect()
                .await;
            let pages = pages.map_err(|error| {
                failure(AwsError::new(
                    "organizations:ListOrganizationalUnitsForParent",
                    &error,
                ))
            })?;
            parents.extend(
                pages
                    .into_iter()
                    .flat_map(|page| page.organizational_units.unwrap_or_default())
                    .filter_map(|unit| unit.id),
            );
        }
        accounts.sort();
        Ok(accounts)
    }

    /// The value of an SSM parameter. A SecureString is refused: it would be stored and sent as plain text.
    pub async fn parameter(&self, place: &Place, name: &str) -> Result<String> {
        let label = self.backend().label(place, name);
        let client = aws_sdk_ssm::Client::new(&self.config_for(place).await?);
        let found = Box::pin(client.get_parameter().name(name).send())
            .await
            .map_err(|error| {
                Error::aws(
                    format_args!("cannot read the SSM parameter {label}"),
                    &AwsError::new("ssm:GetParameter", &error),
                )
            })?;
        match found.parameter {
            Some(parameter) if parameter.r#type == Some(ParameterType::SecureString) => {
                Err(Error::new(format!(
                    "the SSM parameter {label} is a SecureString, which would reach the payload as plain text. \
                 Pass its name instead, and let the function read it"
                )))
            }
            parameter => Ok(parameter
                .and_then(|parameter| parameter.value)
                .unwrap_or_default()),
        }
    }
}
