use std::ops::Range;

use anyhow::{Result, bail, ensure};

/// The largest frame that is read.
pub(super) const MOST_FRAME_BYTES: usize = 1 << 20;

/// Where one frame ends and the next begins. A datagram may hold several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Framing {
    /// Each ends in LF or CRLF, or with its datagram or connection.
    #[default]
    Lines,
    /// Each is one datagram of UDP.
    Datagram,
    /// Each follows its length, in two bytes, the high one first.
    U16,
    /// The same in four bytes.
    U32,
    /// In two bytes, the low one first.
    U16Le,
    /// In four bytes, the low one first.
    U32Le,
    /// Each has this many bytes.
    #[serde(skip)]
    Fixed(usize),
}

impl Framing {
    pub(super) fn check(self, is_udp: bool) -> Result<()> {
        ensure!(is_udp || self != Self::Datagram, "TCP has no datagrams");
        if let Self::Fixed(bytes) = self {
            ensure!(
                (1..=MOST_FRAME_BYTES).contains(&bytes),
                "a frame must have from 1 byte to 1 MiB"
            );
        }
        Ok(())
    }

    /// The width of the length, and whether its low byte is first.
    fn prefix(self) -> (usize, bool) {
        match self {
            Self::U16 => (2, false),
            Self::U32 => (4, false),
            Self::U16Le => (2, true),
            Self::U32Le => (4, true),
            _ => (0, false),
        }
    }

    /// Where the first frame's content is, and where the next begins, if it is whole.
    #[inline]
    pub(super) fn first(self, bytes: &[u8]) -> Option<(Range<usize>, usize)> {
        let (width, is_low_first) = self.prefix();
        let end = match self {
            Self::Lines => {
                let end = memchr::memchr(b'\n', bytes)?;
                return Some((0..end - usize::from(bytes[..end].ends_with(b"\r")), end + 1));
            }
            Self::Datagram => bytes.len(),
            Self::Fixed(length) => length,
            _ => {
                let (digits, shift) =
                    (bytes.get(..width)?.iter(), |length, &byte| length << 8 | usize::from(byte));
                width
                    + if is_low_first { digits.rev().fold(0, shift) } else { digits.fold(0, shift) }
            }
        };
        (end <= bytes.len()).then_some((width..end, end))
    }

    /// How many of `bytes` are whole frames.
    pub(super) fn whole(self, bytes: &[u8]) -> usize {
        if self == Self::Lines {
            return memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1);
        }
        let mut whole = 0;
        while let Some((_, next)) = self.first(&bytes[whole..]) {
            whole += next;
        }
        whole
    }

    /// Appends the frame whose content `write` appends.
    #[inline]
    pub(super) fn write(
        self,
        bytes: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>) -> bool,
    ) -> Result<()> {
        let ((width, is_low_first), start) = (self.prefix(), bytes.len());
        bytes.resize(start + width, 0);
        ensure!(write(bytes), "its value is null");
        let length = bytes.len() - start - width;
        match self {
            Self::Lines if memchr::memchr(b'\n', &bytes[start..]).is_some() => {
                bail!("it holds a line break, which would make two frames of it")
            }
            Self::Lines => bytes.push(b'\n'),
            Self::Datagram => {}
            Self::Fixed(wanted) => {
                ensure!(length == wanted, "it has {length} bytes, and a frame has {wanted}")
            }
            _ => {
                ensure!(length >> (8 * width) == 0, "its {length} bytes are too many for a frame");
                let prefix = &mut bytes[start..start + width];
                prefix.copy_from_slice(&length.to_le_bytes()[..width]);
                if !is_low_first {
                    prefix.reverse();
                }
            }
        }
        Ok(())
    }
}

/// Bytes that have been read.
#[derive(Default)]
pub(super) struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) parts: Vec<Part>,
}

/// A datagram, or some frames of one connection. No frame goes on in the next part.
pub(super) struct Part {
    pub(super) end: usize,
    pub(super) peer: std::net::SocketAddr,
    /// Why it must be set aside.
    pub(super) flaw: Option<&'static str>,
}
