//! An exception as it may be stored, and the forms that the name of its type can have.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

const UNNAMED: &str = "an exception";
const LONGEST_NAME: usize = 120;
const USUAL_ENDINGS: [&str; 3] = ["Error", "Exception", "Throwable"];

/// What runtimes report if they cannot load the handler, whatever its surroundings do.
const LOAD_ERRORS: [&str; 10] = [
    "Runtime.ImportModuleError",
    "Runtime.UserCodeSyntaxError",
    "Runtime.HandlerNotFound",
    "Runtime.MalformedHandlerName",
    "Runtime.InvalidEntrypoint",
    "Runtime.BadFunctionCode",
    "Runtime.LambdaValidationException",
    "Init<LoadError>",
    "Init<SyntaxError>",
    "Init<NameError>",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Exception {
    /// Such as `TypeError`, or "an exception" if the log does not say.
    pub kind: String,
    /// Such as `cart.js:41`.
    pub place: Option<String>,
}

/// An exception, and the text that it was logged with. It has no `Debug`, as that may hold secrets.
#[derive(Clone)]
pub(super) struct Found {
    pub exception: Exception,
    pub message: String,
}

impl Exception {
    /// Whether the runtime could not load the code at all, which no outage explains.
    pub fn is_load_error(&self) -> bool {
        LOAD_ERRORS.contains(&self.kind.as_str())
    }

    pub(super) fn is_named(&self) -> bool {
        self.kind != UNNAMED
    }
}

impl Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "{} at {place}", self.kind),
            None => f.write_str(&self.kind),
        }
    }
}

impl Found {
    /// A `kind` that is no name is left out.
    pub fn new(kind: Option<&str>, place: Option<String>, message: &str) -> Self {
        let kind = kind.and_then(short_name).unwrap_or(UNNAMED);
        Self {
            exception: Exception {
                kind: kind.to_owned(),
                place,
            },
            message: message.trim().to_owned(),
        }
    }
}

/// The name without its package. `None` for text that is no name of a type.
fn short_name(name: &str) -> Option<&str> {
    if LOAD_ERRORS.contains(&name) {
        return Some(name);
    }
    // Ruby's runtime writes `Function<KeyError>` or `Init<KeyError>`.
    let wrapped = name.strip_suffix('>').and_then(|rest| rest.split_once('<'));
    let name = wrapped.map_or(name, |(_, inner)| inner);
    if !is_name(name) {
        return None;
    }
    if name.starts_with("Runtime.") {
        return Some(name);
    }
    name.rsplit('.').next()
}

fn is_name(text: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
            && word
                .chars()
                .all(|character| character.is_ascii_alphanumeric() || "_$".contains(character))
    };
    text.len() <= LONGEST_NAME
        && text
            .split("::")
            .flat_map(|part| part.split('.'))
            .all(is_word)
}

/// Whether a word ends as the names of most exceptions do. Such a word is taken wherever it stands in a heading.
pub(super) fn has_usual_ending(word: &str) -> bool {
    is_name(word) && USUAL_ENDINGS.iter().any(|ending| word.ends_with(ending))
}

/// Also a name of several words, such as `DoesNotExist`. That is taken only where a type is expected.
pub(super) fn could_be_type(word: &str) -> bool {
    let own_name = word.rsplit(['.', ':']).next().unwrap_or(word);
    let letters = own_name.as_bytes();
    let word_starts = letters
        .windows(2)
        .filter(|pair| pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase());
    let is_camel_case = word_starts.count() >= 2 && letters.iter().all(u8::is_ascii_alphabetic);
    has_usual_ending(word) || (is_name(word) && is_camel_case)
}
