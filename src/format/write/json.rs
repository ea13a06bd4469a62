use super::{display, rfc_3339};
use crate::tuple::ValueRef;

/// What comes before each value of an object with these keys.
pub(super) fn keys<'a>(names: impl Iterator<Item = &'a str>) -> Vec<Vec<u8>> {
    let prefix = |(index, name)| {
        let mut prefix = Vec::new();
        key(index, name, &mut prefix);
        prefix
    };
    names.enumerate().map(prefix).collect()
}

fn key(index: usize, name: &str, out: &mut Vec<u8>) {
    out.extend((index > 0).then_some(b','));
    scalar(name, out);
    out.push(b':');
}

#[inline]
fn scalar(value: impl serde::Serialize, out: &mut Vec<u8>) {
    serde_json::to_writer(out, &value).expect("a vector takes any write");
}

pub(crate) fn value(value: ValueRef<'_>, out: &mut Vec<u8>) {
    match value {
        ValueRef::Null => scalar((), out),
        ValueRef::Bool(truth) => scalar(truth, out),
        ValueRef::Int(int) => scalar(int, out),
        ValueRef::Float(float) => scalar(float, out),
        ValueRef::Decimal(decimal) => display(decimal, out),
        ValueRef::Text(text) => scalar(text, out),
        ValueRef::Bytes(bytes) => match std::str::from_utf8(bytes) {
            Ok(text) => scalar(text, out),
            Err(_) => scalar(format_args!("{}", bytes.escape_ascii()), out),
        },
        ValueRef::Object(_) => scalar(format_args!("{value}"), out),
        ValueRef::Timestamp(time) => {
            out.push(b'"');
            rfc_3339(time, out);
            out.push(b'"');
        }
        ValueRef::List(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                self::value(item.as_ref(), out);
            }
            out.push(b']');
        }
        ValueRef::Map(entries) => {
            out.push(b'{');
            for (index, (name, item)) in entries.iter().enumerate() {
                key(index, name, out);
                self::value(item.as_ref(), out);
            }
            out.push(b'}');
        }
    }
}
