use std::f64::consts::{E, LN_2, PI};
use std::sync::{Arc, Mutex, PoisonError};

use arrow::array::Float64Array;
use datafusion_spark::function::bitwise;
use hiveql_types::Type;

use super::rounding::{Mode, round, to_whole};
use crate::java::random::Random;
use crate::operators::{self, Arithmetic, Comparison, arithmetic, compare, negate, number};
use crate::rows::Str;
use crate::table::{Function, function};
use crate::{Call, Result, Typed, coerce};

pub const FUNCTIONS: &[Function] = &[
    function("abs(x)", "The absolute value.", abs),
    function("negative(x)", "`-x`.", |call| negate(call.context, call.get(0))),
    function("positive(x)", "`+x`.", |call| {
        if call.is_hive() || call.ty(0).is_interval() { Ok(call.get(0)) } else { number(&call, 0) }
    }),
    function("sign|signum(x)", "-1, 0 or 1.", |call| {
        let sign = real(&call, |x| if x == 0.0 { x } else { x.signum() })?;
        if call.is_hive() && call.ty(0).is_decimal() { call.cast(sign, &Type::Int) } else { Ok(sign) }
    }),
    function("round(x[, places])", "Rounded, a tie going away from zero.", |call| round(call, Mode::HalfUp)),
    function("bround(x[, places])", "Rounded, a tie going to the even digit.", |call| round(call, Mode::HalfEven)),
    function("floor(x[, places])", "Rounded down.", |call| to_whole(call, Mode::Floor)),
    function("ceil|ceiling(x[, places])", "Rounded up.", |call| to_whole(call, Mode::Ceiling)),
    function("rint(x)", "The nearest whole double, a tie going to the even one.", |call| {
        real(&call, f64::round_ties_even)
    }),
    function("mod(x, y)", "`x % y`.", |call| operate(&call, Arithmetic::Remainder)),
    function("div(x, y)", "`x DIV y`.", |call| operate(&call, Arithmetic::Quotient)),
    function("pmod(x, y)", "The remainder, made positive.", pmod),
    function("try_add(x, y)", "`x + y`, or NULL on overflow.", |call| checked(&call, Arithmetic::Add)),
    function("try_subtract(x, y)", "`x - y`, or NULL on overflow.", |call| checked(&call, Arithmetic::Subtract)),
    function("try_multiply(x, y)", "`x * y`, or NULL on overflow.", |call| checked(&call, Arithmetic::Multiply)),
    function("try_divide(x, y)", "`x / y`.", |call| operate(&call, Arithmetic::Divide)),
    function("pow|power(x, y)", "`x` to the power of `y`.", |call| {
        rows!(call, |x: f64, y: f64| -> f64 {
            Some(if y.is_nan() || (x.abs() == 1.0 && y.is_infinite()) { f64::NAN } else { x.powf(y) })
        })
    }),
    function("sqrt(x)", "The square root.", |call| partial(&call, |x| x < 0.0, f64::sqrt)),
    function("cbrt(x)", "The cube root.", |call| real(&call, f64::cbrt)),
    function("hypot(x, y)", "The square root of `x*x + y*y`.", |call| {
        rows!(call, |x: f64, y: f64| -> f64 { Some(x.hypot(y)) })
    }),
    function("exp(x)", "e to the power of `x`.", |call| real(&call, f64::exp)),
    function("expm1(x)", "`exp(x) - 1`.", |call| real(&call, f64::exp_m1)),
    function("ln(x)", "The natural logarithm.", |call| logarithm(&call, 0.0, f64::ln)),
    function("log10(x)", "The logarithm to base 10.", |call| logarithm(&call, 0.0, f64::log10)),
    function("log2(x)", "The logarithm to base 2.", |call| logarithm(&call, 0.0, |x| x.ln() / LN_2)),
    function("log1p(x)", "`ln(1 + x)`.", |call| logarithm(&call, -1.0, f64::ln_1p)),
    function("log(base[, x])", "The logarithm of `x` to a base, or the natural one of a single argument.", |call| {
        let least_base = if call.is_hive() { 1.0 } else { 0.0 };
        match call.arguments.len() {
            1 => logarithm(&call, 0.0, f64::ln),
            _ => rows!(call, |base: f64, x: f64| -> f64 {
                if base <= least_base || x <= 0.0 { None } else { Some(x.ln() / base.ln()) }
            }),
        }
    }),
    function("sin(x)", "The sine.", |call| real(&call, f64::sin)),
    function("cos(x)", "The cosine.", |call| real(&call, f64::cos)),
    function("tan(x)", "The tangent.", |call| real(&call, f64::tan)),
    function("cot(x)", "The cotangent.", |call| real(&call, |x| 1.0 / x.tan())),
    function("sec(x)", "The secant.", |call| real(&call, |x| 1.0 / x.cos())),
    function("csc(x)", "The cosecant.", |call| real(&call, |x| 1.0 / x.sin())),
    function("asin(x)", "The arc sine.", |call| partial(&call, |x| x.abs() > 1.0, f64::asin)),
    function("acos(x)", "The arc cosine.", |call| partial(&call, |x| x.abs() > 1.0, f64::acos)),
    function("atan(x)", "The arc tangent.", |call| real(&call, f64::atan)),
    function("atan2(y, x)", "The angle of the point `(x, y)`.", |call| {
        rows!(call, |y: f64, x: f64| -> f64 { Some((y + 0.0).atan2(x + 0.0)) })
    }),
    function("sinh(x)", "The hyperbolic sine.", |call| real(&call, f64::sinh)),
    function("cosh(x)", "The hyperbolic cosine.", |call| real(&call, f64::cosh)),
    function("tanh(x)", "The hyperbolic tangent.", |call| real(&call, f64::tanh)),
    function("asinh(x)", "The inverse hyperbolic sine.", |call| {
        real(&call, |x| if x.is_infinite() { x } else { (x + (x * x + 1.0).sqrt()).ln() })
    }),
    function("acosh(x)", "The inverse hyperbolic cosine.", |call| real(&call, |x| (x + (x * x - 1.0).sqrt()).ln())),
    function("atanh(x)", "The inverse hyperbolic tangent.", |call| real(&call, |x| 0.5 * (x.ln_1p() - (-x).ln_1p()))),
    // Hive runs on Java 8, which divides where later versions multiply.
    function("degrees(x)", "Radians as degrees.", |call| {
        real(&call, if call.is_hive() { |x| x * 180.0 / PI } else { f64::to_degrees })
    }),
    function("radians(x)", "Degrees as radians.", |call| {
        real(&call, if call.is_hive() { |x| x / 180.0 * PI } else { f64::to_radians })
    }),
    function("pi()", "The number π.", |_| Ok(PI.into())),
    function("e()", "Euler's number.", |_| Ok(E.into())),
    function("factorial(n)", "`n!` for 0 to 20, else NULL.", |call| {
        rows!(call, |n: i32| -> i64 { (0..=20).contains(&n).then(|| (1..=i64::from(n)).product::<i64>()) })
    }),
    function("rand|random([seed])", "A random double from 0 up to 1.", |call| random(call, Random::uniform)),
    function("randn([seed])", "A random double from the standard normal distribution.", |call| {
        random(call, Random::gaussian)
    }),
    function(
        "width_bucket(x, low, high, count)",
        "Which of `count` equal buckets between the bounds holds `x`.",
        |call| {
            rows!(call, |x: f64, low: f64, high: f64, count: i64| -> i64 {
                (count > 0 && low != high && !x.is_nan() && (high - low).is_finite()).then_some(())?;
                Some((count as f64 * (x - low) / (high - low)).floor().clamp(-1.0, count as f64) as i64 + 1)
            })
        },
    ),
    function(
        "conv(number, from_base, to_base)",
        "The digits of a number in another base. A negative base is signed.",
        |call| {
            let is_hive = call.is_hive();
            rows!(call, |number: Str, from: i32, to: i32| -> Str {
                convert_base(if is_hive { number } else { number.trim() }, from, to)
            })
        },
    ),
    function("bin(n)", "The binary digits of a bigint.", |call| {
        rows!(call, |n: i64| -> Str { Some(format!("{n:b}")) })
    }),
    function("shiftleft(n, bits)", "Java's `n << bits`.", |call| shift(&call, i32::wrapping_shl, i64::wrapping_shl)),
    function("shiftright(n, bits)", "Java's `n >> bits`.", |call| shift(&call, i32::wrapping_shr, i64::wrapping_shr)),
    function("shiftrightunsigned(n, bits)", "Java's `n >>> bits`.", |call| {
        shift(&call, |n, bits| (n as u32).wrapping_shr(bits) as i32, |n, bits| (n as u64).wrapping_shr(bits) as i64)
    }),
    function("bit_count(n)", "How many bits are set.", |call| {
        call.native(bitwise::bit_count(), vec![call.get(0)], Type::Int)
    }),
    function("bit_get|getbit(n, place)", "The bit at a place, counted from 0 at the right.", |call| {
        call.native(bitwise::bit_get(), vec![call.get(0), call.argument(1, &Type::Int)?], Type::TinyInt)
    }),
    function("bitmap_bit_position(n)", "The place of a number in its bitmap.", |call| {
        rows!(call, |n: i64| -> i64 { Some(if n > 0 { n - 1 } else { n.wrapping_neg() } % 32768) })
    }),
    function("bitmap_bucket_number(n)", "The bitmap that a number belongs to.", |call| {
        rows!(call, |n: i64| -> i64 { Some(if n > 0 { 1 + (n - 1) / 32768 } else { n / 32768 }) })
    }),
];

fn real(call: &Call, compute: fn(f64) -> f64) -> Result<Typed> {
    rows!(call, |x: f64| -> f64 { Some(compute(x)) })
}

/// Outside its domain, a function is NULL in Hive and NaN in Spark.
fn partial(call: &Call, is_outside: fn(f64) -> bool, compute: fn(f64) -> f64) -> Result<Typed> {
    let outside = (!call.is_hive()).then_some(f64::NAN);
    rows!(call, |x: f64| -> f64 { if is_outside(x) { outside } else { Some(compute(x)) } })
}

fn logarithm(call: &Call, bound: f64, compute: fn(f64) -> f64) -> Result<Typed> {
    rows!(call, |x: f64| -> f64 { if x <= bound { None } else { Some(compute(x)) } })
}

fn operate(call: &Call, operation: Arithmetic) -> Result<Typed> {
    arithmetic(call.context, call.get(0), operation, call.get(1))
}

fn abs(call: Call) -> Result<Typed> {
    let value = match call.ty(0) {
        Type::TinyInt | Type::SmallInt if call.is_hive() => call.argument(0, &Type::Int)?,
        Type::Float if call.is_hive() => call.argument(0, &Type::Double)?,
        ty if ty.is_interval() => return call.invoke("greatest", [call.get(0), negate(call.context, call.get(0))?]),
        _ => number(&call, 0)?,
    };
    let ty = value.ty.clone();
    call.native(datafusion_spark::function::math::abs(), vec![value], ty)
}

fn pmod(call: Call) -> Result<Typed> {
    let context = call.context;
    let remainder = operate(&call, Arithmetic::Remainder)?;
    let raised = arithmetic(context, remainder.clone(), Arithmetic::Add, call.get(1))?;
    let wrapped = call.cast(arithmetic(context, raised, Arithmetic::Remainder, call.get(1))?, &remainder.ty);
    if call.is_hive() && remainder.ty.is_decimal() {
        let ty = coerce::common_of(context, [call.ty(0), call.ty(1)])?;
        let raised = arithmetic(context, remainder, Arithmetic::Add, call.get(1))?;
        return call.cast(arithmetic(context, raised, Arithmetic::Remainder, call.get(1))?, &ty);
    }
    if call.is_hive() {
        return wrapped;
    }
    operators::case(
        context,
        vec![(compare(context, remainder.clone(), Comparison::Less, 0.into())?, wrapped?)],
        Some(remainder),
    )
}

fn checked(call: &Call, operation: Arithmetic) -> Result<Typed> {
    let wrapped = operate(call, operation)?;
    if !wrapped.ty.is_integer() {
        return Ok(wrapped);
    }
    let exact = operate(&call.with(call.all_as(&Type::Decimal(19, 0))?), operation)?;
    operators::case(
        call.context,
        vec![(compare(call.context, exact, Comparison::Equal, wrapped.clone())?, wrapped)],
        None,
    )
}

fn shift(call: &Call, int: fn(i32, u32) -> i32, long: fn(i64, u32) -> i64) -> Result<Typed> {
    match call.ty(0) {
        Type::BigInt => rows!(call, |n: i64, bits: i32| -> i64 { Some(long(n, bits as u32)) }),
        _ => rows!(call, |n: i32, bits: i32| -> i32 { Some(int(n, bits as u32)) }),
    }
}

fn random(call: Call, next: fn(&mut Random) -> f64) -> Result<Typed> {
    let seed = match call.arguments.first() {
        None => rand::random(),
        Some(seed) if seed.is_null() => 0,
        Some(_) => call.constant_integer(0)?,
    };
    let generator = Mutex::new(Random::new(seed, call.context.semantics.dialect));
    Ok(call.volatile([], Type::Double, move |arguments| {
        let mut generator = generator.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(Arc::new(Float64Array::from_iter_values((0..arguments.rows).map(|_| next(&mut generator)))))
    }))
}

/// MySQL's `CONV`: 64 unsigned bits, which stay at their greatest value on overflow.
fn convert_base(number: &str, from: i32, to: i32) -> Option<String> {
    let (radix, target) = (from.unsigned_abs(), u64::from(to.unsigned_abs()));
    ((2..=36).contains(&from) && (2..=36).contains(&target) && !number.is_empty()).then_some(())?;
    let (mut is_negative, digits) = number.strip_prefix('-').map_or((false, number), |digits| (true, digits));
    let digits = digits.chars().map_while(|digit| digit.to_digit(radix));
    let mut value = digits.fold(0u64, |value, digit| value.saturating_mul(radix.into()).saturating_add(digit.into()));
    if is_negative && to > 0 {
        value = if (value as i64) < 0 { u64::MAX } else { value.wrapping_neg() };
    } else if to < 0 && (value as i64) < 0 {
        (value, is_negative) = (value.wrapping_neg(), true);
    }
    let places = std::iter::successors(Some(value), |rest| (*rest >= target).then(|| rest / target));
    let digits: Vec<char> = places
        .filter_map(|rest| char::from_digit((rest % target) as u32, 36))
        .chain((is_negative && to < 0).then_some('-'))
        .collect();
    Some(digits.iter().rev().map(char::to_ascii_uppercase).collect())
}
