//! Why an invocation may never start.

use serde_json::Value;

use crate::refusal::wrong_state;
use crate::{Refusal, Switches, invalid, refuse};

/// Invoke's errors for a function that cannot start, with their statuses in the API's model.
pub const START_ERRORS: [(&str, u16); 22] = [
    ("EC2AccessDeniedException", 502),
    ("EC2ThrottledException", 502),
    ("EC2UnexpectedException", 502),
    ("EFSMountConnectivityException", 408),
    ("EFSMountFailureException", 403),
    ("EFSMountTimeoutException", 408),
    ("ENILimitReachedException", 502),
    ("ENINotReadyException", 502),
    ("InvalidRuntimeException", 502),
    ("InvalidSecurityGroupIDException", 502),
    ("InvalidSubnetIDException", 502),
    ("InvalidZipFileException", 502),
    ("KMSAccessDeniedException", 502),
    ("KMSDisabledException", 502),
    ("KMSInvalidStateException", 502),
    ("KMSNotFoundException", 502),
    ("ResourceNotReadyException", 502),
    ("S3FilesMountTimeoutException", 408),
    ("SnapStartException", 400),
    ("SnapStartNotReadyException", 409),
    ("SnapStartTimeoutException", 408),
    ("SubnetIPAddressLimitReachedException", 502),
];

/// What an Invoke sends beside its payload.
pub struct Request<'a> {
    pub qualifier: Option<&'a str>,
    pub invocation_type: Option<&'a str>,
    pub log_type: Option<&'a str>,
    pub tenant_id: Option<&'a str>,
}

/// `configuration` is that of the version that would run.
pub fn check(
    request: &Request,
    configuration: &Value,
    switches: &mut Switches,
) -> Result<(), Refusal> {
    if request.log_type == Some("Tail") && configuration["CapacityProviderConfig"].is_object() {
        return invalid(
            "Tail logs are not supported for functions configured with capacity provider",
        );
    }
    match (
        configuration["TenancyConfig"].is_object(),
        request.tenant_id,
    ) {
        (true, None) => {
            return invalid(
                "The invoked function is enabled with tenancy configuration. Add a tenant ID",
            );
        }
        (false, Some(_)) => {
            return invalid("The invoked function is not enabled with tenancy configuration");
        }
        _ => {}
    }
    if let Some(timeout) = configuration["DurableConfig"]["ExecutionTimeout"].as_u64() {
        if request.qualifier.is_none() {
            return invalid("You cannot invoke a durable function using an unqualified ARN");
        }
        if timeout > 900
            && request
                .invocation_type
                .is_none_or(|kind| kind == "RequestResponse")
        {
            return invalid(
                "A durable function with an ExecutionTimeout over 15 minutes cannot be invoked synchronously",
            );
        }
    }
    if let Some(state) = configuration["State"]
        .as_str()
        .filter(|state| *state != "Active")
    {
        return wrong_state(state);
    }
    let Some(code) = switches.start_errors.pop_front() else {
        return Ok(());
    };
    let (_, status) = START_ERRORS
        .iter()
        .find(|(known, _)| *known == code)
        .expect("a code out of START_ERRORS");
    refuse(*status, code, "Lambda could not start the function")
}
