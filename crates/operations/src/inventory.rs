//! The functions that an account has in a Region.

use aws_sdk_lambda::Client;
use model::Place;

use crate::paging::pages;
use crate::{Aws, Error, Result};

impl Aws {
    pub async fn function_names(&self, place: &Place) -> Result<Vec<String>> {
        let client = Client::new(&self.config_for(place).await?);
        let quotas = self.quotas(place).await?;
        let read = |marker| {
            let page = client.list_functions().set_marker(marker).send();
            quotas.control.send("lambda:ListFunctions", page)
        };
        let pages = pages(read).await.map_err(|error| {
            let label = self.backend().label(place, "the functions");
            Error::aws(format_args!("cannot list {label}"), &error)
        })?;
        let functions = pages.into_iter().flat_map(|page| page.functions).flatten();
        Ok(functions
            .filter_map(|function| function.function_name)
            .collect())
    }
}
