//! `round` and `math`.

use std::cmp::Ordering;

use anyhow::{anyhow, ensure};
use starlark::{
    environment::GlobalsBuilder,
    starlark_module,
    values::{Heap, UnpackValue, Value, float::UnpackFloat, none::NoneOr},
};

use crate::star::convert;

pub fn register(builder: &mut GlobalsBuilder) {
    rounding(builder);
    builder.namespace("math", math);
}

fn to_int<'v>(whole: f64, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
    ensure!(whole.abs() < i64::MAX as f64, "{whole} is beyond a 64-bit integer");
    Ok(heap.alloc(whole as i64))
}

/// To a multiple of ten to the power `zeros`, halves to even. `is_more` if a fraction was cut off.
fn round_whole(number: i128, zeros: u32, is_more: bool) -> i128 {
    let Some(unit) = 10i128.checked_pow(zeros) else { return 0 };
    let (units, rest) = (number.abs() / unit, number.abs() % unit);
    let up = match rest.cmp(&(unit - rest)) {
        Ordering::Equal => is_more || units % 2 == 1,
        side => side.is_gt(),
    };
    number.signum() * (units + i128::from(up)) * unit
}

/// Python's `divmod` for floats, where Starlark's `1 // 0.1` would disagree with its own `1 % 0.1`.
/// `None` for what Starlark gets right: integers, and the errors.
pub fn divide(left: Value, right: Value) -> Option<(f64, f64)> {
    convert::float(left).or(convert::float(right))?;
    let (UnpackFloat(left), UnpackFloat(right)) =
        (UnpackFloat::unpack_value(left).ok()??, UnpackFloat::unpack_value(right).ok()??);
    let rest = left % right;
    let borrows = rest != 0.0 && (rest < 0.0) != (right < 0.0);
    let times = ((left - rest) / right - f64::from(borrows)).round();
    (right != 0.0).then(|| (times.copysign(left / right), (if borrows { rest + right } else { rest }).copysign(right)))
}

#[starlark_module]
fn rounding(builder: &mut GlobalsBuilder) {
    fn py_floor_divide<'v>(left: Value<'v>, right: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        divide(left, right).map_or_else(|| left.floor_div(right, heap), |(times, _)| Ok(heap.alloc(times)))
    }

    /// As Python's: on the double's exact value, with halves going to the even digit.
    fn round<'v>(
        number: Value<'v>,
        #[starlark(default = NoneOr::None)] ndigits: NoneOr<i32>,
        heap: Heap<'v>,
    ) -> anyhow::Result<Value<'v>> {
        match (convert::float(number), ndigits.into_option()) {
            (Some(double), None) => to_int(double.round_ties_even(), heap),
            (Some(double), Some(digits @ 0..)) => {
                Ok(heap.alloc(format!("{double:.0$}", digits.min(400) as usize).parse::<f64>()?))
            }
            (Some(double), Some(digits)) => {
                ensure!(double.abs() < 1e37, "{double} is too large to round");
                Ok(heap.alloc(
                    (round_whole(double as i128, digits.unsigned_abs(), double.fract() != 0.0) as f64).copysign(double),
                ))
            }
            (None, None | Some(0..)) if number.get_type() == "int" => Ok(number),
            (None, digits) => {
                let whole = i64::unpack_value(number)
                    .ok()
                    .flatten()
                    .ok_or_else(|| anyhow!("cannot round a `{}`", number.get_type()))?;
                Ok(heap.alloc(i64::try_from(round_whole(whole.into(), digits.unwrap_or(0).unsigned_abs(), false))?))
            }
        }
    }
}

#[starlark_module]
fn math(builder: &mut GlobalsBuilder) {
    const pi: f64 = std::f64::consts::PI;
    const inf: f64 = f64::INFINITY;

    fn floor<'v>(number: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        whole_by(f64::floor, number, heap)
    }

    fn ceil<'v>(number: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
        whole_by(f64::ceil, number, heap)
    }

    fn sqrt(number: UnpackFloat) -> anyhow::Result<f64> {
        Ok(number.0.sqrt())
    }

    fn pow(base: UnpackFloat, exponent: UnpackFloat) -> anyhow::Result<f64> {
        Ok(base.0.powf(exponent.0))
    }

    fn log(number: UnpackFloat) -> anyhow::Result<f64> {
        Ok(number.0.ln())
    }

    fn exp(number: UnpackFloat) -> anyhow::Result<f64> {
        Ok(number.0.exp())
    }
}

fn whole_by<'v>(rule: fn(f64) -> f64, number: Value<'v>, heap: Heap<'v>) -> anyhow::Result<Value<'v>> {
    ensure!(["int", "float"].contains(&number.get_type()), "expected a number, not a `{}`", number.get_type());
    convert::float(number).map_or(Ok(number), |double| to_int(rule(double), heap))
}
