//! One function's code, zipped as Lambda takes it.

use std::fs;
use std::io::{Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use zip::write::SimpleFileOptions;
use zip::{System, ZipArchive, ZipWriter};

use crate::template::binaries;

const BOOTSTRAP: &str = "bootstrap";

pub struct FunctionZip {
    pub binary: &'static str,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Architecture {
    X86_64,
    Arm64,
}

/// Every function, from a folder as cargo-lambda, cargo or `cargo xtask package` leaves it.
pub fn read_functions(folder: &Path) -> Result<Vec<FunctionZip>> {
    let read = |binary| {
        let bytes = find_zip(folder, binary)?;
        Ok(FunctionZip { binary, bytes })
    };
    binaries().map(read).collect()
}

fn find_zip(folder: &Path, binary: &str) -> Result<Vec<u8>> {
    let read =
        |path: &Path| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let own = folder.join(binary);
    for program in [&own.join(BOOTSTRAP), &own] {
        if program.is_file() {
            return zip(&read(program)?);
        }
    }
    for zipped in [own.join("bootstrap.zip"), own.with_extension("zip")] {
        if zipped.is_file() {
            return read(&zipped);
        }
    }
    bail!(
        "{} has neither {binary}/{BOOTSTRAP} nor {binary}.zip. \
         `cargo lambda build --release` puts the functions in target/lambda",
        folder.display()
    )
}

/// The same program gives the same bytes, as the entry has no date of its own.
pub(crate) fn zip(program: &[u8]) -> Result<Vec<u8>> {
    let options = SimpleFileOptions::DEFAULT
        .system(System::Unix)
        .unix_permissions(0o755);
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    writer.start_file(BOOTSTRAP, options)?;
    writer.write_all(program)?;
    Ok(writer.finish()?.into_inner())
}

impl FunctionZip {
    /// What it was built for. `None` for a script, which runs on either. Fails if Lambda could not start it.
    pub fn architecture(&self) -> Result<Option<Architecture>> {
        let binary = self.binary;
        let header = self.header();
        let header = header.with_context(|| format!("{binary} is no zip with a {BOOTSTRAP}"))?;
        // An ELF file names its machine in bytes 18 and 19.
        match header[..] {
            [b'#', b'!', ..] => Ok(None),
            [0x7f, b'E', b'L', b'F', .., 0x3e, 0] => Ok(Some(Architecture::X86_64)),
            [0x7f, b'E', b'L', b'F', .., 0xb7, 0] => Ok(Some(Architecture::Arm64)),
            _ => bail!(
                "{binary} is not a program for Linux on x86_64 or arm64, so Lambda cannot run it. \
                 Build it with `cargo lambda build --release`"
            ),
        }
    }

    /// Whether its program holds this text.
    pub fn holds(&self, text: &str) -> Result<bool> {
        let found = memchr::memmem::find(&self.program()?, text.as_bytes());
        Ok(found.is_some())
    }

    pub(crate) fn program(&self) -> Result<Vec<u8>> {
        let mut archive = ZipArchive::new(Cursor::new(&self.bytes))?;
        let mut program = Vec::new();
        archive.by_name(BOOTSTRAP)?.read_to_end(&mut program)?;
        Ok(program)
    }

    fn header(&self) -> Result<Vec<u8>> {
        let mut archive = ZipArchive::new(Cursor::new(&self.bytes))?;
        let mut header = Vec::new();
        let program = archive.by_name(BOOTSTRAP)?;
        program.take(20).read_to_end(&mut header)?;
        Ok(header)
    }
}

impl Architecture {
    /// As Lambda names it.
    pub fn name(self) -> &'static str {
        match self {
            Self::X86_64 => "x86_64",
            Self::Arm64 => "arm64",
        }
    }
}
