//! The functions' programs, carried at the end of the command line's own file. A loader ignores what follows a program.
//!
//! After the program come a zstd frame that holds a zip of them, its length in eight bytes, and [`MARK`]. They share most
//! of their code, so compressed as one they take about half the room of their own zips.

use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::function::{FunctionZip, zip};
use crate::template::binaries;

const MARK: &[u8] = b"lambda-release backend\n";

const LEVEL: i32 = 6;
/// 128 MB, which reaches back over several programs, and is the most that a decoder takes by default.
const WINDOW_LOG: u32 = 27;

/// Adds `functions` to the end of `program`.
pub fn carry(program: &Path, functions: &[FunctionZip]) -> Result<()> {
    let options = SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored);
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for function in functions {
        writer.start_file(function.binary, options)?;
        writer.write_all(&function.program()?)?;
    }
    let mut encoder = zstd::Encoder::new(Vec::new(), LEVEL)?;
    encoder.long_distance_matching(true)?;
    encoder.window_log(WINDOW_LOG)?;
    encoder.write_all(&writer.finish()?.into_inner())?;
    let frame = encoder.finish()?;
    let length = frame.len() as u64;

    let mut file = File::options().append(true).open(program)?;
    file.write_all(&frame)?;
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
    let archive = zstd::decode_all(&rest[start..])?;
    let mut archive = ZipArchive::new(Cursor::new(archive))?;
    let mut functions = Vec::new();
    for binary in binaries() {
        let mut program = Vec::new();
        // Reading to the end checks the entry's checksum.
        archive.by_name(binary)?.read_to_end(&mut program)?;
        let bytes = zip(&program)?;
        functions.push(FunctionZip { binary, bytes });
    }
    Ok(functions)
}
