//! Asks CloudWatch for only those events that can matter.

/// FilterLogEvents' limit.
const LONGEST_PATTERN: usize = 1024;

/// Each of Lambda's marks, and each line that tells an exception's type or place, holds one of these.
const TERMS: [&str; 20] = [
    "START RequestId",
    "INIT_",
    "platform.start",
    "platform.init",
    "Error",
    "Exception",
    "errorType",
    "stack",
    "Stack",
    "Traceback",
    "above exception",
    "panic",
    "goroutine ",
    "  at ",
    ".py",
    ".java:",
    ".kt:",
    ".scala:",
    ".go:",
    ".rb:",
];

/// A pattern that matches an event with any of the terms. `None` means that every event must be read.
///
/// A line with a text to `ignore` must come through too, as it excuses the other lines of its stack trace.
pub fn filter_pattern(ignore: &[String]) -> Option<String> {
    if !ignore.iter().all(|text| is_plain(text)) {
        return None;
    }
    let terms = TERMS.into_iter().chain(ignore.iter().map(String::as_str));
    let quoted: Vec<_> = terms.map(|term| format!("?\"{term}\"")).collect();
    let pattern = quoted.join(" ");
    if pattern.len() > LONGEST_PATTERN {
        return None;
    }
    Some(pattern)
}

/// Whether it can stand between a pattern's quotes, and mean only itself.
fn is_plain(text: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_alphanumeric() || " .,:/_-".contains(character))
}
