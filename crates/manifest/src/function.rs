//! The ways to name a function, and the names inside an ARN.

use model::FunctionRef;

use crate::error::quoted;

/// Reads a name, a partial ARN or an ARN, and returns its qualifier apart.
pub fn parse_function(text: &str) -> Result<(FunctionRef, Option<String>), String> {
    let invalid = || {
        let forms = "a name of letters, digits, - and _, or an ARN like arn:aws:lambda:REGION:ACCOUNT:function:NAME";
        format!("{} is not a Lambda function: give {forms}", quoted(text))
    };
    let parts: Vec<&str> = text.trim().splitn(9, ':').collect();
    let (partition, region, account, rest) = match parts[..] {
        [
            "arn",
            partition,
            "lambda",
            region,
            account,
            "function",
            ref rest @ ..,
        ] => (Some(partition), Some(region), Some(account), rest),
        [account, "function", _, ..] => (None, None, Some(account), &parts[2..]),
        _ => (None, None, None, &parts[..]),
    };
    let (name, qualifier) = match *rest {
        [name] => (name, None),
        [name, qualifier] => (name, Some(qualifier)),
        _ => return Err(invalid()),
    };
    let valid = is_name(name, 64, "-_")
        && partition.is_none_or(is_partition)
        && region.is_none_or(is_region)
        && account.is_none_or(is_account)
        && qualifier.is_none_or(is_qualifier);
    if !valid {
        return Err(invalid());
    }
    let function = FunctionRef {
        name: name.to_owned(),
        partition: partition.map(str::to_owned),
        account: account.map(str::to_owned),
        region: region.map(str::to_owned),
    };
    Ok((function, qualifier.map(str::to_owned)))
}

/// From 1 to `longest` ASCII letters, digits and `marks`.
pub(crate) fn is_name(text: &str, longest: usize, marks: &str) -> bool {
    (1..=longest).contains(&text.len())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn is_account(text: &str) -> bool {
    text.len() == 12 && is_digits(text)
}

/// By form and not from a list, so that a new Region needs no upgrade.
pub(crate) fn is_region(text: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let Some((area, number)) = text.rsplit_once('-') else {
        return false;
    };
    text.len() <= 32 && is_digits(number) && area.contains('-') && area.split('-').all(is_word)
}

pub(crate) fn is_partition(text: &str) -> bool {
    text.starts_with("aws") && is_name(text, 32, "-")
}

pub(crate) const MOVING_VERSIONS: [&str; 2] = ["$LATEST", "$LATEST.PUBLISHED"];

pub(crate) fn is_qualifier(text: &str) -> bool {
    MOVING_VERSIONS.contains(&text) || is_name(text, 128, "-_")
}
