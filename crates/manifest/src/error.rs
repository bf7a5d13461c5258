//! What is wrong with an input, and where.

use std::fmt::{self, Display};

pub(crate) use model::{Origin, Position};
use serde::de::{Expected, Unexpected};

/// Makes an error of a place in the input.
pub(crate) trait Blame {
    fn error(&self, cause: impl Into<String>) -> Error;
}

impl Blame for Origin {
    fn error(&self, cause: impl Into<String>) -> Error {
        Error {
            origin: Some(self.clone()),
            ..Error::new(cause)
        }
    }
}

/// Displays as the place, then the cause.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    origin: Option<Origin>,
    cause: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    UnknownKey,
    /// It was found while the values were read, before any two were compared.
    Form,
    Meaning,
}

impl Error {
    /// Line and column, both from 1, if the input was text.
    pub fn location(&self) -> Option<(usize, usize)> {
        self.origin.as_ref()?.position
    }

    /// The path and the cause, for a caller that shows the location in its own way.
    pub fn without_location(&self) -> String {
        let origin = self
            .origin
            .as_ref()
            .map(|origin| Origin::path(&origin.path));
        Self {
            origin,
            ..self.clone()
        }
        .to_string()
    }

    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self {
            origin: None,
            cause: cause.into(),
            kind: Kind::Meaning,
        }
    }

    pub(crate) fn of_unknown_key(self) -> Self {
        let kind = Kind::UnknownKey;
        Self { kind, ..self }
    }

    pub(crate) fn of_form(mut self) -> Self {
        if self.kind == Kind::Meaning {
            self.kind = Kind::Form;
        }
        self
    }

    pub(crate) fn is_unknown_key(&self) -> bool {
        self.kind == Kind::UnknownKey
    }

    pub(crate) fn is_of_form(&self) -> bool {
        self.kind == Kind::Form
    }

    pub(crate) fn path(&self) -> &str {
        self.origin.as_ref().map_or("", |origin| &origin.path)
    }

    /// The same error, in a template's resource that has this logical id and stands at `position`.
    pub(crate) fn within(self, id: &str, position: Option<Position>) -> Self {
        let id = shortened(id).escape_debug().to_string();
        let path = match self.path() {
            "" => id,
            path => format!("{id}.{path}"),
        };
        let position = self.location().or(position);
        let origin = Some(Origin { path, position });
        Self { origin, ..self }
    }

    /// Keeps the innermost place: errors pass through every enclosing value on their way out.
    pub(crate) fn or_at(mut self, origin: impl FnOnce() -> Origin) -> Self {
        self.origin.get_or_insert_with(origin);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Some(origin) if !origin.path.is_empty() || origin.position.is_some() => {
                write!(f, "{origin}: {}", self.cause)
            }
            _ => f.write_str(&self.cause),
        }
    }
}

impl std::error::Error for Error {}

impl serde::de::Error for Error {
    fn custom<T: Display>(cause: T) -> Self {
        Self::new(cause.to_string())
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        Self::new(format!("expected {expected}, found {found}"))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::new(format!("{key} is required"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::new(format!("{key} is given twice: remove one"))
    }
}

/// The start of a user's text: enough to recognise it by.
pub(crate) fn shortened(text: &str) -> String {
    match text.char_indices().nth(160) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A user's text for a message: short, quoted and free of control characters.
pub(crate) fn quoted(text: &str) -> String {
    format!("{:?}", shortened(text))
}

/// The known word that is most like `word`, and how alike they are, from 0 to 1.
pub(crate) fn nearest<'a>(
    word: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Option<(&'a str, f64)> {
    let word = shortened(word).to_lowercase();
    let mut nearest = None;
    for candidate in known {
        let likeness = strsim::jaro_winkler(&word, &shortened(candidate).to_lowercase());
        if nearest.is_none_or(|(_, best)| likeness > best) {
            nearest = Some((candidate, likeness));
        }
    }
    nearest
}

/// The end of a message about an unknown word: the known one that was probably meant, or else those that there are.
pub(crate) fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 30;
    let known: Vec<_> = known.into_iter().collect();
    match nearest(word, known.iter().copied()) {
        Some((near, 0.8..)) => format!("; did you mean {}?", shortened(near)),
        Some(_) => {
            let listed: Vec<_> = known
                .iter()
                .take(LISTED)
                .map(|word| shortened(word))
                .collect();
            let more = if known.len() > LISTED {
                format!(" and {} more", known.len() - LISTED)
            } else {
                String::new()
            };
            format!("; the keys are {}{more}", listed.join(", "))
        }
        None => String::new(),
    }
}
