//! What a fleet's definition refers to: organizational units and SSM parameters.

use aws_sdk_organizations::Client;
use aws_sdk_organizations::types::AccountState;
use aws_sdk_ssm::types::ParameterType;
use model::Place;
use platform::AwsError;

use crate::{Aws, Error, Result};

impl Aws {
    /// The active accounts of an organizational unit and of the units below it, in order of id.
    pub async fn unit_accounts(&self, unit: &str) -> Result<Vec<String>> {
        let client = Client::new(self.config());
        let failure = |cause: AwsError| {
            let advice = "The backend must be in the organization's management account or a delegated administrator's";
            Error::aws(format_args!("cannot list the accounts of {unit}"), &cause).advise(advice)
        };
        let mut accounts = Vec::new();
        let mut parents = vec![unit.to_owned()];
        while let Some(parent) = parents.pop() {
            accounts.extend(active_accounts(&client, &parent).await.map_err(failure)?);
            parents.extend(child_units(&client, &parent).await.map_err(failure)?);
        }
        accounts.sort();
        Ok(accounts)
    }

    /// The value of an SSM parameter. A SecureString is refused: it would be stored and sent as plain text.
    pub async fn parameter(&self, place: &Place, name: &str) -> Result<String> {
        let label = self.backend().label(place, name);
        let client = aws_sdk_ssm::Client::new(&self.config_for(place).await?);
        let request = client.get_parameter().name(name);
        let found = Box::pin(request.send()).await.map_err(|error| {
            let cause = AwsError::new("ssm:GetParameter", &error);
            Error::aws(format!("cannot read the SSM parameter {label}"), &cause)
        })?;
        let Some(parameter) = found.parameter else {
            return Ok(String::new());
        };
        if parameter.r#type == Some(ParameterType::SecureString) {
            return Err(Error::new(format!(
                "the SSM parameter {label} is a SecureString, which would reach the payload as plain text. \
                 Pass its name instead, and let the function read it"
            )));
        }
        Ok(parameter.value.unwrap_or_default())
    }
}

async fn active_accounts(client: &Client, parent: &str) -> Result<Vec<String>, AwsError> {
    let request = client.list_accounts_for_parent().parent_id(parent);
    let pages = request.into_paginator().send().try_collect().await;
    let pages =
        pages.map_err(|error| AwsError::new("organizations:ListAccountsForParent", &error))?;
    Ok(pages
        .into_iter()
        .flat_map(|page| page.accounts.unwrap_or_default())
        .filter(|account| account.state == Some(AccountState::Active))
        .filter_map(|account| account.id)
        .collect())
}

async fn child_units(client: &Client, parent: &str) -> Result<Vec<String>, AwsError> {
    let action = "organizations:ListOrganizationalUnitsForParent";
    let request = client
        .list_organizational_units_for_parent()
        .parent_id(parent);
    let pages = request.into_paginator().send().try_collect().await;
    let pages = pages.map_err(|error| AwsError::new(action, &error))?;
    Ok(pages
        .into_iter()
        .flat_map(|page| page.organizational_units.unwrap_or_default())
        .filter_map(|unit| unit.id)
        .collect())
}
