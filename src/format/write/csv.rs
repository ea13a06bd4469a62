use super::{as_text, plain};
use crate::tuple::ValueRef;

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub(crate) delimiter: u8,
    pub(crate) guards_formulas: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { delimiter: b',', guards_formulas: true }
    }
}

impl Style {
    #[inline]
    pub(super) fn cell(self, value: ValueRef<'_>, scratch: &mut Vec<u8>, out: &mut Vec<u8>) {
        use ValueRef::{Bytes, List, Map, Object, Text};
        match value {
            Text(_) | Bytes(_) | List(_) | Map(_) | Object(_) => {
                self.text(&as_text(value, scratch), out);
            }
            _ => plain(value, out),
        }
    }

    #[inline]
    fn text(self, text: &str, out: &mut Vec<u8>) {
        let bytes = text.as_bytes();
        // A spreadsheet may split at any of these, whatever the delimiter is.
        let is_special = |byte| matches!(byte, b'"' | b',' | b';' | b'|' | b'\t' | b'\r' | b'\n');
        let is_quoted = bytes.iter().fold(false, |any, &byte| any | is_special(byte))
            || bytes.first() == Some(&b' ')
            || bytes.last() == Some(&b' ');
        out.extend(is_quoted.then_some(b'"'));
        out.extend((self.guards_formulas && is_formula(text)).then_some(b'\''));
        if !is_quoted {
            return out.extend_from_slice(bytes);
        }
        for part in text.split_inclusive('"') {
            out.extend_from_slice(part.as_bytes());
            out.extend(part.ends_with('"').then_some(b'"'));
        }
        out.push(b'"');
    }
}

#[inline]
fn is_formula(text: &str) -> bool {
    if text.as_bytes().first().is_none_or(u8::is_ascii_alphanumeric) {
        return false;
    }
    let is_negative_number = text.strip_prefix('-').is_some_and(|digits| {
        digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
            && digits.parse::<f64>().is_ok()
    });
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    text.starts_with(['\t', '\r'])
        || start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_negative_number
}
