//! Fitting text into size limits, and making other people's text harmless to show.

const MARK: &str = "...";

/// The start of `text` in at most `bytes` bytes, ending in `...` if some was cut.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let mark = &MARK[..MARK.len().min(bytes)];
    let end = text.floor_char_boundary(bytes - mark.len());
    format!("{}{mark}", &text[..end])
}

/// The end of `text` in at most `bytes` bytes, starting with `...` if some was cut.
pub fn cut_start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let mark = &MARK[..MARK.len().min(bytes)];
    let start = text.ceil_char_boundary(text.len() - bytes + mark.len());
    format!("{mark}{}", &text[start..])
}

/// As [`cut`], but between two words, unless that would lose more than half.
pub fn cut_words(text: &str, bytes: usize) -> String {
    let start = cut(text, bytes);
    if text.len() <= bytes {
        return start;
    }
    let Some(space) = start.rfind(' ') else {
        return start;
    };
    let keeps_half = space > bytes / 2;
    let mark_fits = space + 1 + MARK.len() <= bytes;
    if keeps_half && mark_fits {
        format!("{} {MARK}", &start[..space])
    } else {
        start
    }
}

/// Text that can neither steer a terminal nor reorder what is shown beside it. Lines and tabs stay.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(is_harmful, "\u{fffd}")
}

fn is_harmful(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // These change the direction of the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        // Unicode's own line breaks.
        '\u{2028}' | '\u{2029}' => true,
        _ => character.is_control(),
    }
}

/// As [`printable`], on one line, so that it cannot pass for a line of ours.
pub fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

/// As [`printable`], with each line marked as a quotation.
pub fn quote(text: &str) -> String {
    printable(text)
        .lines()
        .map(|line| format!("> {line}"))
        .collect::<Vec<_>>()
        .join("\n")
}

/// Like `1 alias` or `2 aliases`.
pub fn counted<N: std::fmt::Display + PartialEq + From<u8>>(
    count: N,
    one: &str,
    many: &str,
) -> String {
    let noun = if count == 1.into() { one } else { many };
    format!("{count} {noun}")
}
