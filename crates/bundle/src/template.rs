//! template.yaml, as it was when this program was built.

pub const TEMPLATE: &str = include_str!("../../../template.yaml");

const CODE_URI: &str = "CodeUri: target/lambda/";

/// The template, with each function's `CodeUri` set to where `location` says that its zip is.
pub fn fill_in(location: impl Fn(&str) -> String) -> String {
    let mut filled = String::new();
    for line in TEMPLATE.lines() {
        match line.split_once(CODE_URI) {
            Some((indent, binary)) => filled += &format!("{indent}CodeUri: {}", location(binary)),
            None => filled += line,
        }
        filled.push('\n');
    }
    filled
}

/// The names of the binaries that it deploys.
pub(crate) fn binaries() -> impl Iterator<Item = &'static str> {
    TEMPLATE
        .lines()
        .filter_map(|line| Some(line.split_once(CODE_URI)?.1))
}
