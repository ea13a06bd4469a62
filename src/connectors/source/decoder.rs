//! Turns the bytes of a file into UTF-8 whose lines end in LF.

use anyhow::{Result, ensure};

const GZIP_MARK: &[u8] = b"\x1f\x8b\x08";

#[derive(Clone, Copy, Default)]
pub(super) struct Decoding {
    #[cfg(feature = "formats")]
    pub(super) encoding: Option<&'static encoding_rs::Encoding>,
    /// Whether lines may end in CR alone, as some spreadsheets still save them.
    pub(super) takes_bare_cr: bool,
}

#[derive(Default)]
pub(super) struct Decoder {
    #[cfg(feature = "formats")]
    transcoder: Option<(encoding_rs::Decoder, Vec<u8>)>,
    has_bare_cr: bool,
}

impl Decoder {
    /// Decodes `start`, which is the first two or more bytes of a file, or else all of it.
    pub(super) fn begin(decoding: Decoding, start: &mut Vec<u8>, is_last: bool) -> Result<Self> {
        ensure!(!start.starts_with(GZIP_MARK), "it is compressed; read it through `zcat`");
        let is_utf16 = matches!(start[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let mut decoder = Self::default();
        #[cfg(not(feature = "formats"))]
        ensure!(!is_utf16, "it is UTF-16; save it as UTF-8");
        #[cfg(feature = "formats")]
        {
            // A decoder takes its byte order from the mark.
            let encoding = decoding.encoding.or(is_utf16.then_some(encoding_rs::UTF_16LE));
            decoder.transcoder = encoding.map(|encoding| (encoding.new_decoder(), Vec::new()));
        }
        decoder.decode(start, 0, is_last);
        let count = |byte| memchr::memchr_iter(byte, start).count();
        // A last CR may be half of a CRLF.
        let returns = || count(b'\r') - usize::from(start.ends_with(b"\r"));
        decoder.has_bare_cr = decoding.takes_bare_cr && returns() > 2 * count(b'\n');
        decoder.end_lines(start);
        Ok(decoder)
    }

    /// Decodes what follows the first `from` bytes of `buffer`.
    #[cfg_attr(not(feature = "formats"), allow(unused_variables, clippy::ptr_arg))]
    pub(super) fn decode(&mut self, buffer: &mut Vec<u8>, from: usize, is_last: bool) {
        #[cfg(feature = "formats")]
        if let Some((decoder, raw)) = &mut self.transcoder {
            raw.clear();
            raw.extend(buffer.drain(from..));
            buffer.resize(from + decoder.max_utf8_buffer_length(raw.len()).unwrap_or(0), 0);
            let (_, _, written, _) = decoder.decode_to_utf8(raw, &mut buffer[from..], is_last);
            buffer.truncate(from + written);
        }
        self.end_lines(&mut buffer[from..]);
    }

    fn end_lines(&self, bytes: &mut [u8]) {
        if self.has_bare_cr {
            bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
    }
}
