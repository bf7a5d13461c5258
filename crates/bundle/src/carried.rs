//! The functions' zips, carried at the end of the command line's own file. A loader ignores what follows a program.
//!
//! After the program come a zip of those zips, its length in eight bytes, and [`MARK`].

use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::function::FunctionZip;
use crate::template::binaries;

const MARK: &[u8] = b"lambda-release backend\n";

/// Adds `functions` to the end of `program`.
pub fn carry(program: &Path, functions: &[FunctionZip]) -> Result<()> {
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for function in functions {
        writer.start_file(function.binary, options)?;
        writer.write_all(&function.bytes)?;
    }
    let archive = writer.finish()?.into_inner();
    let length = archive.len() as u64;

    let mut file = File::options().append(true).open(program)?;
    file.write_all(&archive)?;
    file.write_all(&length.to_le_bytes())?;
    file.write_all(MARK)?;
    Ok(())
}

/// `None` if `program` carries no functions.
pub fn carried_by(program: &Path) -> Result<Option<Vec<FunctionZip>>> {
    let name = program.display();
    let content = fs::read(program).with_context(|| format!("cannot read {name}"))?;
    let Some(before_mark) = content.strip_suffix(MARK) else {
        return Ok(None);
    };
    let functions = unpack(before_mark);
    let functions = functions.with_context(|| format!("{name} is damaged: download it again"))?;
    Ok(Some(functions))
}

fn unpack(before_mark: &[u8]) -> Result<Vec<FunctionZip>> {
    let (rest, length) = before_mark.split_last_chunk().context("it is cut short")?;
    let length = usize::try_from(u64::from_le_bytes(*length))?;
    let start = rest.len().checked_sub(length).context("it is cut short")?;
    let mut archive = ZipArchive::new(Cursor::new(&rest[start..]))?;
    let mut functions = Vec::new();
    for binary in binaries() {
        let mut bytes = Vec::new();
        // Reading to the end checks the entry's checksum.
        archive.by_name(binary)?.read_to_end(&mut bytes)?;
        functions.push(FunctionZip { binary, bytes });
    }
    Ok(functions)
}
