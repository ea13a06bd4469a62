//! Functions of text. Positions count characters, from 1.

use std::fmt::Write;

use anyhow::{Result, ensure};

use super::Param::{Any, Int, Text};
use super::{Args, Function};
use crate::tuple::{Kind, ValueRef};

/// `||`
pub(in crate::expr) const JOIN: &Function =
    &Function::new("||", &[Any], Kind::Text, concat).repeating();

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("lower", &[Text], Kind::Text, |args| {
        recase(args, u8::is_ascii_uppercase, str::make_ascii_lowercase, str::to_lowercase)
    }),
    Function::new("upper", &[Text], Kind::Text, |args| {
        recase(args, u8::is_ascii_lowercase, str::make_ascii_uppercase, str::to_uppercase)
    }),
    Function::new("trim", &[Text, Text], Kind::Text, |args| {
        Ok(ValueRef::Text(args.text(0)?.trim_matches(unwanted(args)?)))
    })
    .optional(1),
    Function::new("ltrim", &[Text, Text], Kind::Text, |args| {
        Ok(ValueRef::Text(args.text(0)?.trim_start_matches(unwanted(args)?)))
    })
    .optional(1),
    Function::new("rtrim", &[Text, Text], Kind::Text, |args| {
        Ok(ValueRef::Text(args.text(0)?.trim_end_matches(unwanted(args)?)))
    })
    .optional(1),
    Function::new("substring", &[Text, Int, Int], Kind::Text, substring).optional(1),
    Function::new("left", &[Text, Int], Kind::Text, |args| {
        let (text, count) = (args.text(0)?, args.int(1)?);
        let end = if count < 0 { from_end(text, count) } else { from_start(text, count) };
        Ok(ValueRef::Text(&text[..end]))
    }),
    Function::new("right", &[Text, Int], Kind::Text, |args| {
        let (text, count) = (args.text(0)?, args.int(1)?);
        let start = if count < 0 { from_start(text, count) } else { from_end(text, count) };
        Ok(ValueRef::Text(&text[start..]))
    }),
    Function::new("lpad", &[Text, Int, Text], Kind::Text, |args| pad(args, true)).optional(1),
    Function::new("rpad", &[Text, Int, Text], Kind::Text, |args| pad(args, false)).optional(1),
    Function::new("replace", &[Text, Text, Text], Kind::Text, replace),
    Function::new("split_part", &[Text, Text, Int], Kind::Text, split_part),
    Function::new("concat", &[Any], Kind::Text, concat).repeating().taking_nulls(),
    Function::new("concat_ws", &[Text, Any], Kind::Text, concat_ws).repeating().taking_nulls(),
    Function::new("starts_with", &[Text, Text], Kind::Bool, |args| {
        Ok(ValueRef::Bool(args.text(0)?.starts_with(args.text(1)?)))
    }),
    Function::new("ends_with", &[Text, Text], Kind::Bool, |args| {
        Ok(ValueRef::Bool(args.text(0)?.ends_with(args.text(1)?)))
    }),
    Function::new("contains", &[Text, Text], Kind::Bool, |args| {
        Ok(ValueRef::Bool(args.text(0)?.contains(args.text(1)?)))
    }),
    Function::new("strpos", &[Text, Text], Kind::Int, |args| {
        let text = args.text(0)?;
        let position = text.find(args.text(1)?).map_or(0, |at| text[..at].chars().count() + 1);
        Ok(ValueRef::Int(position as i64))
    }),
];

fn recase<'a>(
    args: Args<'_, 'a>,
    changes: impl Fn(&u8) -> bool,
    in_ascii: impl Fn(&mut str),
    in_unicode: impl Fn(&str) -> String,
) -> Result<ValueRef<'a>> {
    let text = args.text(0)?;
    if text.bytes().all(|byte| byte.is_ascii() && !changes(&byte)) {
        return Ok(ValueRef::Text(text));
    }
    args.arena.build(|result| {
        result.write_str(text)?;
        if text.is_ascii() {
            in_ascii(result.as_mut_string());
        } else {
            // A letter's other case can depend on its neighbours, which only `std` follows.
            result.as_mut_string().clear();
            result.write_str(&in_unicode(text))?;
        }
        Ok(())
    })
}

/// The characters to trim: those of the second argument, or else white space.
fn unwanted<'a>(args: Args<'_, 'a>) -> Result<impl Fn(char) -> bool + 'a> {
    let letters = args.optional(1, Args::text)?;
    Ok(move |letter: char| letters.map_or(letter.is_whitespace(), |all| all.contains(letter)))
}

/// The offset that is `count` characters from the start, whatever the sign of `count`.
fn from_start(text: &str, count: i64) -> usize {
    text.char_indices().nth(count.unsigned_abs() as usize).map_or(text.len(), |(at, _)| at)
}

/// The same from the end.
fn from_end(text: &str, count: i64) -> usize {
    let last = text.char_indices().rev().take(count.unsigned_abs() as usize).last();
    last.map_or(text.len(), |(at, _)| at)
}

fn substring<'a>(args: Args<'_, 'a>) -> Result<ValueRef<'a>> {
    let (text, start) = (args.text(0)?, args.int(1)?);
    ensure!(start >= 0, "the start is {start}; `right` counts from the end");
    let rest = &text[from_start(text, start.max(1) - 1)..];
    let Some(length) = args.optional(2, Args::int)? else { return Ok(ValueRef::Text(rest)) };
    ensure!(length >= 0, "the length is {length}");
    // As in standard SQL, position 0 is one before the text.
    Ok(ValueRef::Text(&rest[..from_start(rest, (length - i64::from(start == 0)).max(0))]))
}

fn pad<'a>(args: Args<'_, 'a>, in_front: bool) -> Result<ValueRef<'a>> {
    let (text, length) = (args.text(0)?, args.int(1)?.max(0));
    let text = &text[..from_start(text, length)];
    let filling = args.optional(2, Args::text)?.unwrap_or(" ");
    let (before, after) = if in_front { ("", text) } else { (text, "") };
    args.arena.build(|result| {
        result.write_str(before)?;
        let mut letters = filling.chars().cycle().take(length as usize - text.chars().count());
        letters.try_for_each(|letter| result.write_char(letter))?;
        Ok(result.write_str(after)?)
    })
}

fn replace<'a>(args: Args<'_, 'a>) -> Result<ValueRef<'a>> {
    let (text, old, new) = (args.text(0)?, args.text(1)?, args.text(2)?);
    if old.is_empty() || !text.contains(old) {
        return Ok(ValueRef::Text(text));
    }
    joined(args, text.split(old).map(ValueRef::Text), new)
}

fn split_part<'a>(args: Args<'_, 'a>) -> Result<ValueRef<'a>> {
    let (text, separator, number) = (args.text(0)?, args.text(1)?, args.int(2)?);
    ensure!(number != 0, "the first part is number 1");
    let skipped = number.unsigned_abs() as usize - 1;
    let part = match (separator.as_bytes(), number > 0) {
        ([], _) => (skipped == 0).then_some(text),
        // Searching for a character needs no set-up.
        (&[byte], true) => text.split(char::from(byte)).nth(skipped),
        (_, true) => text.split(separator).nth(skipped),
        (_, false) => text.rsplit(separator).nth(skipped),
    };
    Ok(ValueRef::Text(part.unwrap_or("")))
}

fn concat<'a>(args: Args<'_, 'a>) -> Result<ValueRef<'a>> {
    joined(args, args.not_null(), "")
}

fn concat_ws<'a>(args: Args<'_, 'a>) -> Result<ValueRef<'a>> {
    match args.values[0] {
        ValueRef::Null => Ok(ValueRef::Null),
        _ => joined(args, args.not_null().skip(1), args.text(0)?),
    }
}

fn joined<'a>(
    args: Args<'_, 'a>,
    parts: impl Iterator<Item = ValueRef<'a>>,
    separator: &str,
) -> Result<ValueRef<'a>> {
    args.arena.build(|result| {
        for (index, part) in parts.enumerate() {
            if index > 0 {
                result.write_str(separator)?;
            }
            result.write_value(part)?;
        }
        Ok(())
    })
}
