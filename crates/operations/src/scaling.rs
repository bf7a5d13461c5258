//! Managed Instances: each version has scaling limits of its own, and a new one starts with Lambda's defaults.

use aws_sdk_lambda::operation::get_function_scaling_config::GetFunctionScalingConfigOutput as Scaling;

use crate::{Function, Result};

impl Function {
    /// Gives version `to` the limits of version `from`. Returns whether they are in force: if not, call again later.
    pub async fn copy_scaling(&self, from: &str, to: &str) -> Result<bool> {
        let (live, new) = tokio::try_join!(self.scaling(from), self.scaling(to))?;
        let wanted = live
            .requested_function_scaling_config
            .or(live.applied_function_scaling_config);
        // A version that may have no environments is switched off, and its successor must not be.
        let Some(wanted) = wanted.filter(|wanted| wanted.max_execution_environments != Some(0))
        else {
            return Ok(true);
        };
        if new.applied_function_scaling_config.as_ref() == Some(&wanted) {
            return Ok(true);
        }
        if new.requested_function_scaling_config.as_ref() != Some(&wanted) {
            let request = self
                .client
                .put_function_scaling_config()
                .function_name(&self.name)
                .qualifier(to)
                .function_scaling_config(wanted);
            let doing = format!("give version {to} the scaling of version {from}");
            let action = "lambda:PutFunctionScalingConfig";
            self.call(action, doing, || request.clone().send()).await?;
        }
        Ok(false)
    }

    async fn scaling(&self, version: &str) -> Result<Scaling> {
        let request = self
            .client
            .get_function_scaling_config()
            .function_name(&self.name)
            .qualifier(version);
        let doing = format!("read the scaling of version {version}");
        let action = "lambda:GetFunctionScalingConfig";
        self.call(action, doing, || request.clone().send()).await
    }
}
