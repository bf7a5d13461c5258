//! `cargo xtask bench analysis [--traffic FOLDER] [--percent N] [PART...]`

use std::path::Path;

use crate::traffic::recorded::Recorded;

pub struct Options {
    /// Without it, the parts that need real traffic are left out.
    pub recorded: Option<Recorded>,
    percent: u32,
    parts: Vec<String>,
}

impl Options {
    pub fn parse(
        mut arguments: impl Iterator<Item = String>,
        parts: &[&str],
    ) -> Result<Self, String> {
        let mut options = Self {
            recorded: None,
            percent: 100,
            parts: Vec::new(),
        };
        while let Some(argument) = arguments.next() {
            match argument.as_str() {
                "--traffic" => {
                    let folder = arguments.next().ok_or("--traffic needs a folder")?;
                    options.recorded = Some(Recorded::read(Path::new(&folder))?);
                }
                "--percent" => {
                    let percent = arguments.next().and_then(|text| text.parse().ok());
                    options.percent = percent.ok_or("--percent needs a whole number")?;
                }
                part if parts.contains(&part) => options.parts.push(argument),
                _ => {
                    let parts = parts.join(", ");
                    return Err(format!(
                        "{argument} is not --traffic, --percent, or one of {parts}"
                    ));
                }
            }
        }
        Ok(options)
    }

    pub fn wants(&self, part: &str) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|wanted| wanted == part)
    }

    /// How many of a case's runs to do.
    pub fn runs(&self, usual: u32) -> u32 {
        (usual.saturating_mul(self.percent) / 100).max(1)
    }
}
