//! Single values: every accepted spelling of each, and its place in the JSON Schema.

use std::borrow::Cow;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use model::{AlarmRef, FunctionRef, LatencyTolerance, Place, WhenSuspect, WhenTooFewCalls};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::error::quoted;
use crate::function::{
    MOVING_VERSIONS, is_account, is_digits, is_name, is_partition, is_qualifier, is_region,
};
use crate::quantities::{duration, percentage, refuse, to_share};
use crate::reader::At;
use crate::{limits, property, strategy};

/// A type that is parsed from a value's text, without the spaces around it.
macro_rules! scalar {
    ($name:ident($inner:ty), $parse:expr, $schema:tt) => {
        #[derive(Clone, Deserialize, PartialEq)]
        #[serde(try_from = "String")]
        pub(crate) struct $name(pub $inner);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                $parse(text.trim()).map(Self)
            }
        }

        schema!($name, $schema);
    };
}

macro_rules! schema {
    ($name:ident, $schema:tt) => {
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

scalar!(Flag(bool), flag, {"type": ["boolean", "string"], "pattern": "^([Tt]rue|TRUE|[Ff]alse|FALSE)$"});
scalar!(Adopt(Adoption), adoption, {"type": ["boolean", "string"], "examples": [true, "Retained"]});
scalar!(Count(u32), count, {"type": ["integer", "string"], "minimum": 0, "pattern": "^[0-9]+$"});
scalar!(Kept(u32), kept, {"type": ["integer", "string"], "minimum": 1, "pattern": "^[0-9]*[1-9][0-9]*$"});
scalar!(Wait(Duration), duration, {"type": ["number", "string"], "minimum": 0, "examples": [90, "90s", "1m30s"]});
scalar!(Approval(Duration), approval, {"type": ["number", "string"], "exclusiveMinimum": 0, "examples": ["30m", "4h"]});
scalar!(Percentage(f64), percentage, {
    "type": ["number", "string"], "exclusiveMinimum": 0, "maximum": 100, "pattern": "^[0-9.]+ ?%?$"
});
scalar!(Fraction(f64), fraction, {"type": ["number", "string"], "minimum": 0, "maximum": 1});
scalar!(Tolerance(f64), tolerance, {"type": ["number", "string"], "minimum": 1, "maximum": 1000});
scalar!(Slowdown(LatencyTolerance), slowdown, {
    "type": ["number", "string", "boolean"], "minimum": 1, "maximum": 1000, "examples": [1.5, "off"]
});
scalar!(WhenTooFew(WhenTooFewCalls), when_too_few, {"type": "string", "examples": ["Continue", "Wait", "Undo"]});
scalar!(OnSuspicion(WhenSuspect), when_suspect, {"type": "string", "examples": ["Notify", "Rollback"]});
scalar!(WatchTime(Duration), watch_time, {"type": ["number", "string", "boolean"], "minimum": 0, "examples": ["1h", "off"]});
scalar!(LogText(String), log_text, {"type": ["string", "number"], "minLength": 1, "maxLength": 100});
scalar!(Strategy(strategy::NamedSteps), strategy::parse, {
    "type": "string", "examples": ["Auto", "AllAtOnce", "Canary10Percent5Minutes", "Linear10PercentEvery1Minute"]
});
scalar!(Function(FunctionRef), unqualified, {"type": "string", "minLength": 1});
scalar!(Invocable((FunctionRef, Option<String>)), crate::parse_function, {"type": "string", "minLength": 1});
scalar!(AliasName(String), alias_name, {"type": "string", "pattern": "^[A-Za-z0-9_-]{1,128}$"});
scalar!(Version(String), version, {"type": ["integer", "string"], "minimum": 1});
scalar!(Qualifier(String), qualifier, {"type": ["integer", "string"]});
scalar!(TenantId(String), tenant_id, {"type": ["string", "number"], "pattern": "^[A-Za-z0-9._:/=+@ -]{1,256}$"});
scalar!(CodeHash(String), code_hash, {"type": "string", "pattern": "^([A-Za-z0-9+/]{43}=|[A-Fa-f0-9]{64})$"});
scalar!(CodeSource(crate::Code), crate::Code::parse, {"type": "string", "minLength": 1});
scalar!(CodeOrigin(crate::Code), crate::Code::parse_from, {"type": "string", "pattern": ":"});
scalar!(Description(String), description, {"type": ["string", "number"], "maxLength": 256});
scalar!(VersionDescription(String), version_description, {"type": ["string", "number"]});
scalar!(Label(String), label, {"type": ["string", "number"], "minLength": 1});
scalar!(Alarm(AlarmRef), alarm, {"type": "string", "minLength": 1});
scalar!(Region(String), region, {"type": "string", "pattern": "^[a-z]+(-[a-z]+)+-[0-9]+$"});
scalar!(Unit(String), unit, {"type": "string", "pattern": "^(ou-[a-z0-9]+-[a-z0-9]+|r-[a-z0-9]+)$"});

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Adoption {
    pub is_on: bool,
    pub is_retained: bool,
}

impl Flag {
    /// A flag that is left out is off.
    pub fn is_on(flag: Option<Self>) -> bool {
        flag.is_some_and(|flag| flag.0)
    }
}

fn accept(text: &str, valid: bool, expected: &str) -> Result<String, String> {
    if valid {
        Ok(text.to_owned())
    } else {
        refuse(text, expected)
    }
}

fn tenant_id(text: &str) -> Result<String, String> {
    let expected = "1 to 256 letters, digits, spaces and marks out of . _ : / = + - @";
    accept(text, is_name(text, 256, "._:/=+-@ "), expected)
}

fn flag(text: &str) -> Result<bool, String> {
    property::boolean(text).map_or_else(|| refuse(text, "true or false"), Ok)
}

fn adoption(text: &str) -> Result<Adoption, String> {
    let is_retained = property::same_key(text, "Retained");
    let is_on = match property::boolean(text) {
        Some(is_on) => is_on,
        None if is_retained => true,
        None => return refuse(text, "true, false or Retained"),
    };
    Ok(Adoption { is_on, is_retained })
}

fn count(text: &str) -> Result<u32, String> {
    text.strip_suffix(".0")
        .unwrap_or(text)
        .parse()
        .or_else(|_| refuse(text, "a whole number"))
}

fn kept(text: &str) -> Result<u32, String> {
    match count(text)? {
        0 => Err("must be at least 1; leave it out to delete nothing".to_owned()),
        kept => Ok(kept),
    }
}

fn approval(text: &str) -> Result<Duration, String> {
    match duration(text) {
        Ok(time) if !time.is_zero() => Ok(time),
        Err(cause) if property::boolean(text).is_none() => Err(cause),
        _ => refuse(text, "how long to wait for an approval, such as 30m or 4h"),
    }
}

fn tolerance(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(times @ 1.0..=1000.0) => Ok(times),
        _ => refuse(text, "a factor from 1 to 1000, such as 1.5"),
    }
}

/// YAML 1.1, as in CloudFormation, turns `off` into `false`.
fn slowdown(text: &str) -> Result<LatencyTolerance, String> {
    match property::boolean(text) {
        Some(false) => Ok(LatencyTolerance::Off),
        _ => tolerance(text)
            .map(LatencyTolerance::Times)
            .or_else(|_| refuse(text, "a factor from 1 to 1000, or off")),
    }
}

fn when_too_few(text: &str) -> Result<WhenTooFewCalls, String> {
    match text.to_ascii_lowercase().as_str() {
        "continue" => Ok(WhenTooFewCalls::Continue),
        "wait" => Ok(WhenTooFewCalls::Wait),
        "undo" => Ok(WhenTooFewCalls::Undo),
        _ => refuse(text, "Continue, Wait or Undo"),
    }
}

fn when_suspect(text: &str) -> Result<WhenSuspect, String> {
    match text.to_ascii_lowercase().as_str() {
        "notify" => Ok(WhenSuspect::Notify),
        "rollback" => Ok(WhenSuspect::Rollback),
        _ => refuse(text, "Notify or Rollback"),
    }
}

/// `off` gives zero. YAML 1.1, as in CloudFormation, turns it into `false`.
fn watch_time(text: &str) -> Result<Duration, String> {
    if property::boolean(text) == Some(false) {
        return Ok(Duration::ZERO);
    }
    match duration(text) {
        Ok(time) if time <= limits::WATCH => Ok(time),
        _ => refuse(text, "a duration of up to 24h, or off"),
    }
}

/// An empty text, as from an unset variable, would match every event.
fn log_text(text: &str) -> Result<String, String> {
    let valid = (1..=100).contains(&text.chars().count()) && !text.contains(['\n', '\r']);
    accept(text, valid, "1 to 100 characters on one line")
}

/// As in AWS::Lambda::Alias, a bare number is a fraction.
fn fraction(text: &str) -> Result<f64, String> {
    let fraction = match text.strip_suffix('%') {
        Some(percent) => percent
            .trim_end()
            .parse()
            .map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    match fraction.map(to_share) {
        Ok(share) if (0.0..=1.0).contains(&share) => Ok(share),
        _ => refuse(text, "a weight from 0 to 1, or a percentage with its sign"),
    }
}

pub(crate) fn unqualified(text: &str) -> Result<FunctionRef, String> {
    match crate::parse_function(text)? {
        (function, None) => Ok(function),
        (function, Some(qualifier)) => Err(format!(
            "name the function {function} itself, without :{qualifier}"
        )),
    }
}

fn alias_name(text: &str) -> Result<String, String> {
    let valid = is_name(text, 128, "-_") && !is_digits(text);
    accept(
        text,
        valid,
        "an alias name of up to 128 letters, digits, - and _, and not digits alone",
    )
}

pub(crate) fn version(text: &str) -> Result<String, String> {
    if let Ok(number @ 1..) = count(text) {
        return Ok(number.to_string());
    }
    for moving in MOVING_VERSIONS {
        if moving.eq_ignore_ascii_case(text) {
            return Ok(moving.to_owned());
        }
    }
    refuse(text, "a version number or $LATEST")
}

fn qualifier(text: &str) -> Result<String, String> {
    let expected = "a version number, $LATEST or an alias name";
    version(text).or_else(|_| accept(text, is_qualifier(text), expected))
}

pub(crate) fn code_hash(text: &str) -> Result<String, String> {
    let bytes = hex::decode(text).or_else(|_| BASE64_STANDARD.decode(text));
    match bytes {
        Ok(hash) if hash.len() == 32 => Ok(BASE64_STANDARD.encode(hash)),
        _ => refuse(
            text,
            "a SHA-256 hash: 44 characters of base64, or 64 of hex",
        ),
    }
}

fn description(text: &str) -> Result<String, String> {
    accept(text, text.chars().count() <= 256, "at most 256 characters")
}

/// It is often a commit's message, whose length must not fail a release.
fn version_description(text: &str) -> Result<String, String> {
    if text.chars().count() <= 256 {
        return Ok(text.to_owned());
    }
    Ok(text.chars().take(253).chain("...".chars()).collect())
}

/// A key, a tag or the name of something in AWS that its own service will check.
pub(crate) fn label(text: &str) -> Result<String, String> {
    let valid = (1..=2048).contains(&text.len()) && !text.contains(char::is_control);
    accept(text, valid, "a name of 1 to 2048 characters on one line")
}

fn alarm(text: &str) -> Result<AlarmRef, String> {
    let alarm = if text.starts_with("arn:") {
        let Some(alarm) = alarm_of_arn(text) else {
            return refuse(
                text,
                "an ARN like arn:aws:cloudwatch:REGION:ACCOUNT:alarm:NAME",
            );
        };
        alarm
    } else {
        AlarmRef {
            name: text.to_owned(),
            place: None,
            partition: None,
        }
    };
    let length = alarm.name.chars().count();
    if !(1..=255).contains(&length) || alarm.name.contains(char::is_control) {
        return refuse(&alarm.name, "an alarm name of 1 to 255 characters");
    }
    Ok(alarm)
}

fn alarm_of_arn(arn: &str) -> Option<AlarmRef> {
    let parts: Vec<&str> = arn.splitn(7, ':').collect();
    let [_, partition, "cloudwatch", region, account, "alarm", name] = parts[..] else {
        return None;
    };
    if !is_partition(partition) || !is_region(region) || !is_account(account) {
        return None;
    }
    Some(AlarmRef {
        name: name.to_owned(),
        place: Some(Place {
            account: account.to_owned(),
            region: region.to_owned(),
        }),
        partition: Some(partition.to_owned()),
    })
}

fn region(text: &str) -> Result<String, String> {
    let text = text.to_ascii_lowercase();
    accept(&text, is_region(&text), "a Region such as eu-west-1")
}

fn unit(text: &str) -> Result<String, String> {
    let text = text.to_ascii_lowercase();
    let valid = (text.starts_with("ou-") || text.starts_with("r-")) && is_name(&text, 68, "-");
    accept(
        &text,
        valid,
        "the id of an organizational unit (ou-…) or of a root (r-…)",
    )
}

/// Twelve digits.
#[derive(Deserialize)]
#[serde(try_from = "At<String>")]
pub(crate) struct AccountId(pub String);

schema!(AccountId, {
    "type": ["integer", "string"], "minimum": 0, "maximum": 999_999_999_999_u64,
    "pattern": "^([0-9]{1,12}|[0-9]{4}-[0-9]{4}-[0-9]{4})$"
});

impl TryFrom<At<String>> for AccountId {
    type Error = String;

    fn try_from(At { origin, value }: At<String>) -> Result<Self, String> {
        let text = value.trim();
        let as_in_console = text.split('-').map(str::len).eq([4, 4, 4]);
        let digits = if as_in_console {
            text.replace('-', "")
        } else {
            text.to_owned()
        };
        if is_account(&digits) {
            Ok(Self(digits))
        } else if origin.position.is_none() {
            // Padding could name a stranger's account: the digits may no longer be those that were written.
            Err(format!(
                "{} is not an account id of 12 digits: quote it in the template, or CloudFormation may read it as \
                 an octal or decimal number",
                quoted(text)
            ))
        } else if is_digits(&digits) && digits.len() < 12 {
            Ok(Self(format!("{digits:0>12}")))
        } else {
            refuse(text, "an account id of 12 digits")
        }
    }
}
