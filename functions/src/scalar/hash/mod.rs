pub mod murmur3;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array};
use arrow::datatypes::*;
use datafusion::functions::crypto;
use datafusion_spark::function::hash as spark;
use hiveql_types::calendar::MICROS_PER_SECOND;
use hiveql_types::{Type, decimal};
use itertools::Itertools;

use super::string::as_bytes;
use crate::lists::Lists;
use crate::table::{Function, function};
use crate::{Call, Result, Typed};

pub const FUNCTIONS: &[Function] = &[
    function("hash(value[, ...])", "Hive's hash of the values, or in Spark their Murmur3.", |call| {
        hash(&call, if call.is_hive() { Scheme::Java } else { Scheme::Spark })
    }),
    function("murmur_hash(value[, ...])", "The hash by which Hive 3 places rows in buckets.", |call| {
        hash(&call, Scheme::Buckets)
    }),
    function("xxhash64(value[, ...])", "Spark's 64-bit hash of the values.", |call| {
        call.native(spark::xxhash64(), call.arguments.clone(), Type::BigInt)
    }),
    function("crc32(bytes)", "The CRC-32 checksum.", |call| {
        call.native(spark::crc32(), as_bytes(&call)?.arguments, Type::BigInt)
    }),
    function("md5(bytes)", "The MD5 digest, in hex.", |call| {
        call.native(crypto::md5(), as_bytes(&call)?.arguments, Type::String)
    }),
    function("sha1|sha(bytes)", "The SHA-1 digest, in hex.", |call| {
        call.native(spark::sha1(), as_bytes(&call)?.arguments, Type::String)
    }),
    function("sha2(bytes, bits)", "The SHA-2 digest of 224, 256, 384 or 512 bits, in hex.", |call| {
        let bits = call.argument(1, &Type::Int)?;
        let bits = call.invoke(
            "if",
            [
                crate::operators::compare(call.context, bits.clone(), crate::operators::Comparison::Equal, 0.into())?,
                256.into(),
                bits,
            ],
        )?;
        call.native(spark::sha2(), vec![as_bytes(&call)?.get(0), bits], Type::String)
    }),
];

#[derive(Clone, Copy, PartialEq)]
enum Scheme {
    /// Java's `hashCode`, as Hive's writable types define it.
    Java,
    Buckets,
    Spark,
}

/// The hash of a row's value, given Spark's running hash.
type Hasher<'a> = Box<dyn Fn(usize, u32) -> u32 + 'a>;

fn hash(call: &Call, scheme: Scheme) -> Result<Typed> {
    let types = call.arguments.iter().map(|value| value.ty.clone()).collect_vec();
    Ok(call.kernel(call.arguments.clone(), Type::Int, move |arguments| {
        let arrays = arguments.all()?;
        let hashers = arrays.iter().zip(&types).map(|(array, ty)| hasher(array, ty, scheme)).collect_vec();
        let hashes =
            (0..arguments.rows).map(|row| sequence(scheme, 42, hashers.iter().map(|hasher| (hasher, row))) as i32);
        Ok(Arc::new(Int32Array::from_iter_values(hashes)))
    }))
}

fn sequence<'a>(scheme: Scheme, seed: u32, values: impl Iterator<Item = (&'a Hasher<'a>, usize)>) -> u32 {
    match scheme {
        Scheme::Spark => values.fold(seed, |seed, (hasher, row)| hasher(row, seed)),
        _ => values.fold(0, |hash: u32, (hasher, row)| hash.wrapping_mul(31).wrapping_add(hasher(row, 0))),
    }
}

fn polynomial(start: u32, words: impl Iterator<Item = u32>) -> u32 {
    words.fold(start, |hash, word| hash.wrapping_mul(31).wrapping_add(word))
}

fn fold(long: i64) -> u32 {
    (long >> 32 ^ long) as u32
}

/// `BigDecimal.hashCode` of a value without trailing zeros.
fn big_decimal(value: i128, scale: u8) -> u32 {
    let (value, scale) = decimal::normalize(value, scale);
    let magnitude = polynomial(0, (0..4).rev().map(|word| (value.unsigned_abs() >> (32 * word)) as u32));
    magnitude.wrapping_mul(value.signum() as u32).wrapping_mul(31).wrapping_add(scale.into())
}

fn hasher<'a>(array: &'a ArrayRef, ty: &Type, scheme: Scheme) -> Hasher<'a> {
    fn each<'a, T: ArrowPrimitiveType>(array: &'a ArrayRef, hash: impl Fn(T::Native, u32) -> u32 + 'a) -> Hasher<'a> {
        Box::new(move |row, seed| hash(array.as_primitive::<T>().value(row), seed))
    }
    // An integer of up to 32 bits, of which Hive's buckets hash the last `bytes`.
    let int = move |value: i32, bytes: usize, seed| match scheme {
        Scheme::Spark => murmur3::spark(&value.to_le_bytes(), seed),
        Scheme::Buckets if bytes > 1 => murmur3::hive(&value.to_be_bytes()[4 - bytes..]),
        _ => value as u32,
    };
    let long = move |value: i64, seed| match scheme {
        Scheme::Spark => murmur3::spark(&value.to_le_bytes(), seed),
        Scheme::Buckets => murmur3::hive(&value.to_be_bytes()),
        Scheme::Java => fold(value),
    };
    let bytes = move |bytes: &[u8], start, seed| match scheme {
        Scheme::Spark => murmur3::spark(bytes, seed),
        Scheme::Buckets => murmur3::hive(bytes),
        Scheme::Java => polynomial(start, bytes.iter().map(|byte| *byte as i8 as u32)),
    };
    let is_spark = scheme == Scheme::Spark;
    let value: Hasher = match *ty {
        Type::Null => Box::new(|_, seed| seed),
        Type::Boolean => Box::new(move |row, seed| int(array.as_boolean().value(row).into(), 1, seed)),
        Type::TinyInt => each::<Int8Type>(array, move |value, seed| int(value.into(), 1, seed)),
        Type::SmallInt => each::<Int16Type>(array, move |value, seed| int(value.into(), 2, seed)),
        Type::Int => each::<Int32Type>(array, move |value, seed| int(value, 4, seed)),
        Type::Date => each::<Date32Type>(array, move |value, seed| int(value, 4, seed)),
        // Hive hashes these bits only after converting them to a floating-point number again.
        Type::Float if scheme == Scheme::Buckets => {
            each::<Float32Type>(array, |value, _| murmur3::hive(&(value.to_bits() as i32 as f32).to_be_bytes()))
        }
        Type::Double if scheme == Scheme::Buckets => {
            each::<Float64Type>(array, |value, _| murmur3::hive(&(value.to_bits() as i64 as f64).to_be_bytes()))
        }
        Type::YearMonth => each::<IntervalYearMonthType>(array, move |value, seed| int(value, 1, seed)),
        Type::BigInt => each::<Int64Type>(array, long),
        Type::DayTime => each::<DurationMicrosecondType>(array, long),
        Type::Float => each::<Float32Type>(array, move |value, seed| {
            int(
                if value.is_nan() {
                    f32::NAN
                } else if is_spark {
                    value + 0.0
                } else {
                    value
                }
                .to_bits() as i32,
                4,
                seed,
            )
        }),
        Type::Double => each::<Float64Type>(array, move |value, seed| {
            long(
                if value.is_nan() {
                    f64::NAN
                } else if is_spark {
                    value + 0.0
                } else {
                    value
                }
                .to_bits() as i64,
                seed,
            )
        }),
        Type::Timestamp | Type::Instant => each::<TimestampMicrosecondType>(array, move |micros, seed| match scheme {
            Scheme::Spark => long(micros, seed),
            _ => fold((micros.div_euclid(MICROS_PER_SECOND) << 30) | (micros.rem_euclid(MICROS_PER_SECOND) * 1000)),
        }),
        Type::Decimal(precision, scale) => each::<Decimal128Type>(array, move |value, seed| match scheme {
            Scheme::Spark if precision <= 18 => long(value as i64, seed),
            Scheme::Spark => {
                bytes(&value.to_be_bytes()[((value ^ value >> 127).leading_zeros() as usize - 1) / 8..], 0, seed)
            }
            _ => big_decimal(value, scale),
        }),
        Type::String | Type::Varchar(_) | Type::Char(_) => {
            let start = u32::from(*ty != Type::String);
            Box::new(move |row, seed| bytes(array.as_string_view().value(row).as_bytes(), start, seed))
        }
        Type::Binary => Box::new(move |row, seed| bytes(array.as_binary_view().value(row), 1, seed)),
        Type::Array(ref element) => {
            let (lists, element) = (Lists::new(array), hasher(array.as_list::<i32>().values(), element, scheme));
            Box::new(move |row, seed| {
                sequence(scheme, seed, lists.get(row).into_iter().flatten().map(|at| (&element, at)))
            })
        }
        Type::Map(ref key, ref value) => {
            let (entries, key, value) = (
                Lists::keys(array),
                hasher(array.as_map().keys(), key, scheme),
                hasher(array.as_map().values(), value, scheme),
            );
            Box::new(move |row, seed| match entries.get(row).unwrap_or_default() {
                range if is_spark => range.fold(seed, |seed, at| value(at, key(at, seed))),
                range => range.fold(0, |sum: u32, at| sum.wrapping_add(key(at, 0) ^ value(at, 0))),
            })
        }
        Type::Struct(_) | Type::Union(_) => {
            let fields = array
                .as_struct()
                .columns()
                .iter()
                .zip(ty.fields().iter())
                .map(|(array, (_, ty))| hasher(array, ty, scheme))
                .collect_vec();
            Box::new(move |row, seed| sequence(scheme, seed, fields.iter().map(|field| (field, row))))
        }
    };
    Box::new(move |row, seed| if array.is_null(row) { seed } else { value(row, seed) })
}
