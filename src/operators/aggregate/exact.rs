//! A sum of floats with no rounding until the end, so that order does not matter, and taking a
//! part back leaves no trace.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A fixed-point number in units of the least float, in base 2^64. Its digits are wide enough
/// never to need a carry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ExactSum {
    digits: SmallVec<i128, 3>,
    /// The place of the first digit.
    lowest: usize,
    /// How many were positive infinity, negative infinity and NaN.
    specials: [i64; 3],
}

impl ExactSum {
    #[inline]
    pub(super) fn add(&mut self, value: f64) {
        if !value.is_finite() {
            self.specials[if value.is_nan() { 2 } else { usize::from(value < 0.0) }] += 1;
        } else if value != 0.0 {
            let (bits, sign) = (value.to_bits(), if value < 0.0 { -1 } else { 1 });
            let exponent = (bits >> 52 & 0x7ff) as usize;
            let mantissa = bits & ((1 << 52) - 1) | u64::from(exponent > 0) << 52;
            let shift = exponent.saturating_sub(1);
            let wide = u128::from(mantissa) << (shift % 64);
            let digits = self.digits_from(shift / 64, 2);
            digits[0] += sign * i128::from(wide as u64);
            digits[1] += sign * (wide >> 64) as i128;
        }
    }

    /// Adds `other` times `sign`, which is 1 or -1.
    pub(super) fn combine(&mut self, other: &Self, sign: i64) {
        self.specials
            .iter_mut()
            .zip(other.specials)
            .for_each(|(ours, theirs)| *ours += sign * theirs);
        if !other.digits.is_empty() {
            let digits = self.digits_from(other.lowest, other.digits.len());
            digits
                .iter_mut()
                .zip(&other.digits)
                .for_each(|(ours, theirs)| *ours += i128::from(sign) * theirs);
        }
    }

    #[inline]
    fn digits_from(&mut self, place: usize, count: usize) -> &mut [i128] {
        if self.digits.is_empty() {
            self.lowest = place;
        }
        if place < self.lowest {
            self.digits.splice(..0, std::iter::repeat_n(0, self.lowest - place));
            self.lowest = place;
        }
        let start = place - self.lowest;
        if self.digits.len() < start + count {
            self.digits.resize(start + count, 0);
        }
        &mut self.digits[start..]
    }

    /// The nearest float.
    pub(super) fn value(&self) -> f64 {
        match self.specials.map(|count| count > 0) {
            [false, false, false] => {}
            [true, false, false] => return f64::INFINITY,
            [false, true, false] => return f64::NEG_INFINITY,
            _ => return f64::NAN,
        }
        let (sign, digits) = self.carried(1).map_or_else(
            || (-1.0, self.carried(-1).expect("one sign is right")),
            |digits| (1.0, digits),
        );
        let Some(top) = digits.iter().rposition(|&digit| digit != 0) else { return 0.0 };
        let low = top.saturating_sub(1);
        // Two digits have more bits than a float, so the lowest bit can stand for all the rest.
        let head = digits[low..=top].iter().rfold(0, |head, &digit| head << 64 | u128::from(digit));
        let rounded = (head | u128::from(digits[..low].iter().any(|&digit| digit != 0))) as f64;
        // In two steps, since the whole power of two may be no float.
        let exponent = (self.lowest + low) as i64 * 64 - 1074;
        let power = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
        sign * rounded * power(exponent / 2) * power(exponent - exponent / 2)
    }

    /// The digits of the sum times `sign`, unless that is negative.
    fn carried(&self, sign: i128) -> Option<SmallVec<u64, 6>> {
        let mut carry = 0;
        let digits = self.digits.iter().chain(&[0]).map(|digit| {
            let sum = sign * digit + carry;
            carry = sum >> 64;
            sum as u64
        });
        let digits = digits.collect();
        (carry >= 0).then_some(digits)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::ExactSum;

    fn sum(values: &[f64]) -> ExactSum {
        let mut sum = ExactSum::default();
        values.iter().for_each(|&value| sum.add(value));
        sum
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4_000, ..ProptestConfig::default() })]

        /// One addition of floats is rounded correctly, so it is the model.
        #[test]
        fn what_is_taken_back_leaves_the_rounded_sum_of_the_rest(
            first in prop::num::f64::ANY,
            second in prop_oneof![prop::num::f64::ANY, -1e3..1e3],
            factor in -4.0..4.0_f64,
            others in prop::collection::vec(prop::num::f64::ANY, 0..6),
        ) {
            for second in [second, first * factor] {
                let mut total = sum(&[&others[..], &[first, second]].concat());
                total.combine(&sum(&others), -1);
                let (found, expected) = (total.value(), first + second);
                prop_assert!(found == expected || found.is_nan() && expected.is_nan(), "{found:e} for {expected:e}");
            }
        }
    }
}
