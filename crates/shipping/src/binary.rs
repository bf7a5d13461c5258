//! Which system and processor a compiled file is for.

use std::fmt::{self, Display};

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::FileHeader;
use object::{Endianness, FileKind};

/// Windows puts its header after a short program for DOS.
pub(crate) const HEADER_BYTES: u64 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binary {
    /// With the architecture as Lambda spells it.
    Linux(&'static str),
    OtherProcessor,
    MacOs,
    Windows,
}

impl Binary {
    /// `None` for a script, and for anything else that is not known to be a binary.
    pub fn of(start: &[u8]) -> Option<Self> {
        match FileKind::parse(start).ok()? {
            FileKind::Elf64 => {
                let header = FileHeader64::<Endianness>::parse(start).ok()?;
                Some(match header.e_machine(header.endian().ok()?) {
                    elf::EM_X86_64 => Self::Linux("x86_64"),
                    elf::EM_AARCH64 => Self::Linux("arm64"),
                    _ => Self::OtherProcessor,
                })
            }
            FileKind::Elf32 => {
                let header = FileHeader32::<Endianness>::parse(start).ok()?;
                match header.e_machine(header.endian().ok()?) {
                    // An x86_64 kernel may run it.
                    elf::EM_386 => None,
                    _ => Some(Self::OtherProcessor),
                }
            }
            FileKind::MachO64 | FileKind::MachOFat32 | FileKind::MachOFat64 => Some(Self::MacOs),
            FileKind::Pe32 | FileKind::Pe64 => Some(Self::Windows),
            _ => None,
        }
    }

    pub fn runs_on(self, architecture: &str) -> bool {
        matches!(self, Self::Linux(own) if own == architecture)
    }
}

impl Display for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Linux(architecture) => architecture,
            Self::OtherProcessor => "another processor",
            Self::MacOs => "macOS",
            Self::Windows => "Windows",
        })
    }
}
