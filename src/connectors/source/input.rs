//! The bytes of one file or pipe, read without ever waiting.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::tail::{Seen, Tail};
use crate::connectors::claims::Identity;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Stdin,
    Path(PathBuf),
}

impl Place {
    pub(super) fn name(&self) -> String {
        match self {
            Self::Stdin => "standard input".to_owned(),
            Self::Path(path) => path.display().to_string(),
        }
    }

    /// This does not open a named pipe, whose writer would notice.
    pub(super) fn metadata(&self) -> Result<Metadata> {
        let metadata = match self {
            Self::Stdin => self.open()?.metadata()?,
            Self::Path(path) => path.metadata()?,
        };
        ensure!(!metadata.is_dir(), "it is a directory");
        Ok(metadata)
    }

    pub(super) fn open(&self) -> io::Result<File> {
        match self {
            Self::Stdin => Ok(io::stdin().as_fd().try_clone_to_owned()?.into()),
            Self::Path(path) => open(path),
        }
    }
}

pub(super) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path)
}

/// What one read gave.
#[derive(Clone, Copy)]
pub(super) enum Got {
    Bytes(usize),
    /// There is nothing now.
    Nothing,
    End,
    /// A followed file was truncated, so its last line may be incomplete.
    Cut,
}

pub(super) enum Input {
    Open(File),
    /// One of many files. It is opened for each read, to spare descriptors.
    Closed {
        path: PathBuf,
        identity: Identity,
        offset: u64,
    },
    Pipe(File),
    Followed(Tail),
}

impl Input {
    /// A file is followed if there is a record of those that have been `seen`.
    pub(super) fn new(place: &Place, seen: Option<&Seen>, may_stay_open: bool) -> Result<Self> {
        let file = place.open()?;
        let metadata = file.metadata()?;
        let identity = Identity::of(&metadata);
        Ok(match (place, seen) {
            _ if !metadata.is_file() => Self::Pipe(file),
            (Place::Path(path), Some(seen)) => {
                Self::Followed(Tail::new(path.clone(), file, identity, seen.clone()))
            }
            (Place::Path(path), None) if !may_stay_open => {
                Self::Closed { path: path.clone(), identity, offset: 0 }
            }
            _ => Self::Open(file),
        })
    }

    pub(super) fn read(&mut self, buffer: &mut [u8]) -> Result<Got> {
        let read = match self {
            Self::Followed(tail) => return tail.read(buffer),
            Self::Pipe(pipe) => {
                match poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&Timespec::default())) {
                    Ok(0) => return Ok(Got::Nothing),
                    Ok(_) => pipe.read(buffer),
                    Err(error) => Err(error.into()),
                }
            }
            Self::Open(file) => file.read(buffer),
            Self::Closed { path, identity, offset } => {
                let mut file = open(path)?;
                let is_same = Identity::of(&file.metadata()?) == *identity;
                ensure!(is_same, "it was replaced while it was being read");
                file.seek(SeekFrom::Start(*offset))?;
                file.read(buffer).inspect(|&len| *offset += len as u64)
            }
        };
        match read.map_err(|error| (error.kind(), error)) {
            Ok(0) => Ok(Got::End),
            Ok(len) => Ok(Got::Bytes(len)),
            Err((ErrorKind::Interrupted | ErrorKind::WouldBlock, _)) => Ok(Got::Nothing),
            Err((_, error)) => Err(error.into()),
        }
    }
}
