//! STS: who may become whom, and for how long.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use model::Place;

use super::epoch;
use super::wire::{Answer, Call, Refusal, refuse};

#[derive(Default)]
pub struct Roles {
    /// The ARNs of the roles that trust the hub.
    pub trusting: BTreeSet<String>,
    /// What those roles demand.
    pub external_id: Option<String>,
    /// Regions that an account has not enabled. Its roles cannot be assumed through STS there.
    pub disabled_regions: BTreeSet<Place>,
    /// Calls made with credentials that had run out.
    pub expired_calls: usize,
    sessions: HashMap<String, Session>,
}

struct Session {
    account: String,
    expires: Duration,
}

impl Roles {
    pub(super) fn account_of(&self, access_key: &str) -> Option<&str> {
        self.sessions
            .get(access_key)
            .map(|session| session.account.as_str())
    }

    pub(super) fn admit(&mut self, call: &Call, now: Duration) -> Result<(), Refusal> {
        if self
            .sessions
            .get(&call.access_key)
            .is_some_and(|session| session.expires <= now)
        {
            self.expired_calls += 1;
            return refuse(
                403,
                "ExpiredTokenException",
                "The security token included in the request is expired",
            );
        }
        Ok(())
    }

    pub(super) fn assume(&mut self, call: &Call, now: Duration) -> Result<Answer, Refusal> {
        let (role, name) = (call.required("RoleArn")?, call.required("RoleSessionName")?);
        let seconds = call
            .text("DurationSeconds")
            .map_or(3600, |seconds| seconds.parse().expect("a number"));
        let name_is_valid = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c));
        // A function's credentials are a role session, and a chained one lasts an hour at most.
        if !(900..=3600).contains(&seconds) || !(2..=64).contains(&name.len()) || !name_is_valid {
            return refuse(
                400,
                "ValidationError",
                "DurationSeconds or RoleSessionName is not valid",
            );
        }
        if call.text("ExternalId").is_some_and(|id| id.len() < 2) {
            return refuse(
                400,
                "ValidationError",
                "ExternalId must have at least 2 characters",
            );
        }
        let id_matches = self
            .external_id
            .as_deref()
            .is_none_or(|id| call.text("ExternalId") == Some(id));
        if !self.trusting.contains(role)
            || !id_matches
            || self.sessions.contains_key(&call.access_key)
        {
            return call.denied();
        }
        let account = role.split(':').nth(4).expect("a role's ARN").to_owned();
        if self
            .disabled_regions
            .contains(&super::place(&account, &call.place.region))
        {
            return refuse(
                403,
                "RegionDisabledException",
                "STS is not activated in this region for the account",
            );
        }
        let key = format!("SESSION{}", self.sessions.len());
        let expires = now + Duration::from_secs(seconds);
        self.sessions
            .insert(key.clone(), Session { account, expires });
        let expiration = Timestamp::try_from(epoch() + expires).expect("a date in this century");
        Ok(Answer::Xml(format!(
            "<Credentials><AccessKeyId>{key}</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>\
             <SessionToken>token</SessionToken><Expiration>{expiration}</Expiration></Credentials>\
             <AssumedRoleUser><Arn>{role}</Arn><AssumedRoleId>id</AssumedRoleId></AssumedRoleUser>"
        )))
    }
}
