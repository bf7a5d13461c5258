//! Fitting text into size limits, and making other people's text harmless to show.

const MARK: &str = "...";

/// The start of `text` in at most `bytes` bytes, ending in `...` if some was cut.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let mark = &MARK[..MARK.len().min(bytes)];
    format!(
        "{}{mark}",
        &text[..text.floor_char_boundary(bytes - mark.len())]
    )
}

/// The end of `text` in at most `bytes` bytes, starting with `...` if some was cut.
pub fn cut_start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let mark = &MARK[..MARK.len().min(bytes)];
    format!(
        "{mark}{}",
        &text[text.ceil_char_boundary(text.len() - bytes + mark.len())..]
    )
}

/// As [`cut`], but between two words, unless that would lose more than half.
pub fn cut_words(text: &str, bytes: usize) -> String {
    let start = cut(text, bytes);
    match start.rfind(' ') {
        Some(space)
            if text.len() > bytes && space > bytes / 2 && space + 1 + MARK.len() <= bytes =>
        {
            format!("{} {MARK}", &start[..space])
        }
        _ => start,
    }
}

/// Text that can neither steer a terminal nor reorder what is shown beside it. Lines and tabs stay.
pub fn printable(text: &str) -> String {
    let reorders = |c| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}');
    text.replace("\r\n", "\n").replace(
        |c: char| (c.is_control() && c != '\n' && c != '\t') || reorders(c),
        "\u{fffd}",
    )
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
    format!("{count} {}", if count == 1.into() { one } else { many })
}
