//! Numbers as people read them.

/// `5,400`
pub(crate) fn number(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", self::number(number / 1000), number % 1000),
    }
}

/// `1 call`, `5,400 calls`
pub(crate) fn count(how_many: u64, noun: &str) -> String {
    let plural = if how_many == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", number(how_many))
}

/// `0%`, `0.09%`, `5.3%`, `100%`. Only nothing is shown as 0%.
pub(crate) fn percent(part: f64) -> String {
    match part * 100.0 {
        0.0 => "0%".to_owned(),
        ..0.01 => "<0.01%".to_owned(),
        percent @ ..1.0 => format!("{percent:.2}%"),
        percent @ ..10.0 => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

/// `Version 12`, for the start of a sentence.
pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    let first = letters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(letters).collect()
}
