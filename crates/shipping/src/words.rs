//! Lists in messages.

const MOST_NAMED: usize = 10;

/// Like `a, b, c and 7 more`.
pub(crate) fn some_of(names: &[impl AsRef<str>]) -> String {
    let named: Vec<_> = names.iter().take(MOST_NAMED).map(AsRef::as_ref).collect();
    let listed = named.join(", ");
    match names.len() - named.len() {
        0 => listed,
        rest => format!("{listed} and {rest} more"),
    }
}
