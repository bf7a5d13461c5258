//! Fitting text into AWS's size limits.

const MARK: &str = "...";

/// The start of `text` in at most `bytes` bytes, ending in `...` if some was cut.
pub fn cut(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let mark = &MARK[..MARK.len().min(bytes)];
    format!("{}{mark}", &text[..text.floor_char_boundary(bytes - mark.len())])
}

/// The end of `text` in at most `bytes` bytes, starting with `...` if some was cut.
pub fn cut_start(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    let mark = &MARK[..MARK.len().min(bytes)];
    format!("{mark}{}", &text[text.ceil_char_boundary(text.len() - bytes + mark.len())..])
}
