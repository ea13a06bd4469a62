//! Numbers as people write them: with either decimal mark, and with digits in groups.

use serde::Deserialize;
use smallvec::SmallVec;

use crate::tuple::Decimal;

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// The character before a number's fraction. The other may separate its thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DecimalMark {
    /// `1,234.5`
    #[serde(alias = ".")]
    Point,
    /// `1.234,5`
    #[serde(alias = ",")]
    Comma,
}

/// A number respelled as Rust parses it.
#[derive(PartialEq, Eq)]
pub(super) struct Plain(SmallVec<u8, 32>);

impl Plain {
    /// `None` if `text` is not a number with that mark.
    pub(super) fn new(text: &str, mark: DecimalMark) -> Option<Self> {
        let (point, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let mut plain = SmallVec::new();
        let (is_negative, unsigned) = sign(text, point);
        plain.extend(is_negative.then_some(b'-'));
        let bare = unsigned.strip_prefix(CURRENCIES).or_else(|| unsigned.strip_suffix(CURRENCIES));
        let unsigned = bare.map_or(unsigned, str::trim);
        let (mantissa, exponent) = cut(unsigned, ['e', 'E']);
        let (whole, fraction) = cut(mantissa, [point, point]);
        let mut groups = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
        let first = groups.next().filter(|first| is_digits(first))?;
        plain.extend(first.as_bytes());
        for group in groups {
            let can_lead = (1..=3).contains(&first.len()) && !first.starts_with('0');
            (can_lead && group.len() == 3 && is_digits(group)).then_some(())?;
            plain.extend(group.as_bytes());
        }
        if let Some(fraction) = fraction {
            (is_digits(fraction) && !fraction.is_empty()).then_some(())?;
            plain.push(b'.');
            plain.extend(fraction.as_bytes());
        }
        if let Some(exponent) = exponent {
            exponent.parse::<i16>().ok()?;
            plain.push(b'e');
            plain.extend(exponent.as_bytes());
        }
        (!first.is_empty() || fraction.is_some()).then_some(Self(plain))
    }

    fn as_str(&self) -> &str {
        std::str::from_utf8(&self.0).unwrap_or_default()
    }

    /// Whether it is written with neither a fraction nor an exponent.
    pub(super) fn is_integer(&self) -> bool {
        !self.0.iter().any(|byte| matches!(byte, b'.' | b'e'))
    }

    /// The value, if it is exactly an integer in range, as `12.0` is.
    pub(super) fn to_int(&self) -> Option<i64> {
        let exactly = || self.to_decimal().filter(Decimal::is_integer)?.try_into().ok();
        self.as_str().parse().ok().or_else(exactly)
    }

    pub(super) fn to_float(&self) -> Option<f64> {
        self.as_str().parse().ok().filter(|float: &f64| float.is_finite())
    }

    /// The value, if a decimal holds it without rounding.
    pub(super) fn to_decimal(&self) -> Option<Decimal> {
        let (mantissa, exponent) = cut(self.as_str(), ['e', 'e']);
        let exact = Decimal::from_str_exact(mantissa).ok()?;
        exponent.map_or(Some(exact), |_| Decimal::from_scientific(self.as_str()).ok())
    }
}

/// Whether `text` is negative, and the rest of it. Accountants write `(1.50)` or `1.50-`; without a
/// fraction, those are more often something else.
fn sign(text: &str, point: char) -> (bool, &str) {
    let booked = || {
        let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        bracketed.or_else(|| text.strip_suffix('-')).filter(|rest| rest.contains(point))
    };
    match text.strip_prefix(['-', '−']).or_else(booked) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

pub(super) fn currency(text: &str) -> Option<char> {
    text.chars().find(|c| CURRENCIES.contains(c))
}

fn cut(text: &str, at: [char; 2]) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// An integer of up to 18 digits that would print just as it is written.
#[inline(always)]
pub(super) fn canonical_int(text: &str) -> Option<i64> {
    let (sign, digits) = match text.as_bytes() {
        [b'0'] => return Some(0),
        [b'-', digits @ ..] => (-1, digits),
        digits => (1, digits),
    };
    if !matches!(digits, [b'1'..=b'9', ..]) || digits.len() > 18 {
        return None;
    }
    let add = |sum: i64, byte: &u8| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| sum * 10 + i64::from(digit))
    };
    digits.iter().try_fold(0, add).map(|sum| sum * sign)
}

/// Whether `text` is more likely a code than a number: `007`, `+15550100`, `555 010 000`, `12e4`,
/// `10.100.200.100`, or more digits than an integer holds.
pub(super) fn is_code(text: &str, mark: Option<DecimalMark>) -> bool {
    let only = |extra: &[u8]| text.bytes().all(|b| b.is_ascii_digit() || extra.contains(&b));
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    match unsigned.as_bytes() {
        [b'0', b'0'..=b'9', ..] => only(b"-.,"),
        [b'+', _, ..] => only(b"+ "),
        [b'0'..=b'9', ..] if is_digits(unsigned) => text.parse::<i64>().is_err(),
        [b'0'..=b'9', ..] => {
            let has_dots = only(b".") && text.matches('.').count() > 1;
            only(b" eE") || has_dots && mark != Some(DecimalMark::Comma)
        }
        _ => false,
    }
}

/// NaN or an infinity, in the usual spellings.
pub(super) fn non_finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|_| !text.bytes().any(|byte| byte.is_ascii_digit()))
}
