//! Functions of numbers.

use anyhow::{Result, anyhow, ensure};
use rust_decimal::RoundingStrategy::{
    self, MidpointAwayFromZero, ToNegativeInfinity, ToPositiveInfinity, ToZero,
};
use rust_decimal::prelude::ToPrimitive;

use super::Param::{Int, Number};
use super::{Args, Function};
use crate::expr::cast::to_decimal;
use crate::expr::node::expected;
use crate::tuple::{Decimal, Kind, ValueRef};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::like_first("abs", &[Number], |args| match args.values[0] {
        ValueRef::Int(int) => in_range(args, int.checked_abs().map(ValueRef::Int)),
        ValueRef::Decimal(decimal) => Ok(ValueRef::Decimal(decimal.abs())),
        _ => Ok(ValueRef::Float(args.float(0)?.abs())),
    }),
    Function::new("sign", &[Number], Kind::Int, |args| {
        let number = args.float(0)?;
        Ok(ValueRef::Int(i64::from(number > 0.0) - i64::from(number < 0.0)))
    }),
    Function::like_first("round", &[Number, Int], |args| {
        round(args, f64::round, MidpointAwayFromZero)
    })
    .optional(1),
    Function::like_first("trunc", &[Number, Int], |args| round(args, f64::trunc, ToZero))
        .optional(1),
    Function::like_first("floor", &[Number], |args| round(args, f64::floor, ToNegativeInfinity)),
    Function::like_first("ceil", &[Number], |args| round(args, f64::ceil, ToPositiveInfinity)),
    Function::new("power", &[Number, Number], Kind::Float, |args| {
        real(args, args.float(0)?.powf(args.float(1)?))
    }),
    Function::new("sqrt", &[Number], Kind::Float, |args| real(args, args.float(0)?.sqrt())),
    Function::new("exp", &[Number], Kind::Float, |args| real(args, args.float(0)?.exp())),
    Function::new("ln", &[Number], Kind::Float, |args| real(args, args.float(0)?.ln())),
    Function::new("log10", &[Number], Kind::Float, |args| real(args, args.float(0)?.log10())),
    Function::new("log2", &[Number], Kind::Float, |args| real(args, args.float(0)?.log2())),
    Function::new("sin", &[Number], Kind::Float, |args| real(args, args.float(0)?.sin())),
    Function::new("cos", &[Number], Kind::Float, |args| real(args, args.float(0)?.cos())),
    Function::new("atan2", &[Number, Number], Kind::Float, |args| {
        real(args, args.float(0)?.atan2(args.float(1)?))
    }),
    Function::new("pi", &[], Kind::Float, |_| Ok(ValueRef::Float(std::f64::consts::PI))),
];

fn in_range<'a>(args: Args<'_, 'a>, result: Option<ValueRef<'a>>) -> Result<ValueRef<'a>> {
    result.ok_or_else(|| anyhow!("overflow: the result for {} is out of range", args.values[0]))
}

/// Refuses to make an infinity or a NaN out of ordinary numbers.
fn real<'a>(args: Args<'_, 'a>, result: f64) -> Result<ValueRef<'a>> {
    let odd = |value: &ValueRef<'_>| matches!(value, ValueRef::Float(float) if !float.is_finite());
    ensure!(
        result.is_finite() || args.values.iter().any(odd),
        "there is no finite result for {:?}",
        args.values
    );
    Ok(ValueRef::Float(result))
}

fn round<'a>(
    args: Args<'_, 'a>,
    whole: impl Fn(f64) -> f64,
    strategy: RoundingStrategy,
) -> Result<ValueRef<'a>> {
    let (value, places) = (args.values[0], args.optional(1, Args::int)?.unwrap_or(0));
    ensure!((-28..=28).contains(&places), "the number of places is {places}, not -28 to 28");
    let exactly = |number: Decimal| match u32::try_from(places) {
        Ok(places) => Some(number.round_dp_with_strategy(places, strategy)),
        Err(_) => {
            let step = Decimal::from_i128_with_scale(10_i128.pow(-places as u32), 0);
            number.checked_div(step)?.round_dp_with_strategy(0, strategy).checked_mul(step)
        }
    };
    let rounded = match value {
        ValueRef::Int(_) if places >= 0 => Some(value),
        ValueRef::Int(_) => exactly(to_decimal(value)?).and_then(|n| n.to_i64()).map(ValueRef::Int),
        ValueRef::Decimal(number) => exactly(number).map(ValueRef::Decimal),
        ValueRef::Float(number) => {
            let step = 10_f64.powi(places.abs() as i32);
            let to_places = |whole: &dyn Fn(f64) -> f64| {
                if places < 0 { whole(number / step) * step } else { whole(number * step) / step }
            };
            // 0.29 scales to just under 29, yet has no more places to lose.
            let is_round = places > 0 && to_places(&f64::round) == number;
            let rounded = if is_round { number } else { to_places(&whole) };
            // A float too large to scale has no such places. Adding zero turns -0.0 into 0.0.
            Some(ValueRef::Float(if rounded.is_finite() { rounded + 0.0 } else { number }))
        }
        other => return Err(expected("a number", other)),
    };
    in_range(args, rounded)
}
