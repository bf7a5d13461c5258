//! The scratch stacks' templates, put together from the parts in `templates/`.

const FUNCTION: &str = include_str!("../templates/function.yaml");
const RELEASE: &str = include_str!("../templates/release.yaml");
const CANCEL: &str = include_str!("../templates/cancel.yaml");
const INVOKE: &str = include_str!("../templates/invoke.yaml");
const REFERENCE: &str = include_str!("../templates/reference.yaml");
const MACRO: &str = include_str!("../templates/macro.yaml");

const SECTIONS: [&str; 5] = [
    "Description:",
    "Parameters:",
    "Conditions:",
    "Resources:",
    "Outputs:",
];

#[derive(Clone, Copy, Debug)]
pub enum Template<'a> {
    Release,
    Cancel,
    Invoke,
    Reference,
    /// With the macro's name.
    Macro(&'a str),
}

impl Template<'_> {
    /// As YAML.
    pub fn body(self) -> String {
        match self {
            Self::Release => join(&[FUNCTION, RELEASE]),
            Self::Cancel => join(&[FUNCTION, CANCEL]),
            Self::Invoke => join(&[FUNCTION, INVOKE]),
            Self::Reference => join(&[FUNCTION, INVOKE, REFERENCE]),
            Self::Macro(name) => format!(
                "Transform: {}\n{}",
                serde_json::json!(name),
                join(&[FUNCTION, MACRO])
            ),
        }
    }
}

/// Joins the parts section by section. It works on text, as a YAML parser would lose tags such as `!Ref`.
fn join(parts: &[&str]) -> String {
    let joined = |heading: &str| {
        let content: String = parts
            .iter()
            .filter_map(|part| section(part, heading))
            .collect();
        (!content.is_empty()).then(|| format!("{heading}{content}"))
    };
    SECTIONS.into_iter().filter_map(joined).collect()
}

/// What follows `heading`, up to the next line that is not indented.
fn section(part: &str, heading: &str) -> Option<String> {
    let (_, rest) = part.split_once(&format!("\n{heading}"))?;
    Some(
        rest.split_inclusive('\n')
            .take_while(|line| line.starts_with(char::is_whitespace))
            .collect(),
    )
}
