//! Casts from and to dates, timestamps and intervals.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, TimestampMicrosecondArray, new_null_array};
use arrow::datatypes::*;

use super::{Result, cast, number, relabel, typed};
use crate::calendar::{self, MICROS_PER_SECOND};
use crate::{Semantics, Type, Zone};

/// Seconds, to the microsecond.
const SECONDS: Type = Type::Decimal(25, 6);

/// The zone in which a timestamp of that type meets a number. Hive's plain timestamps count from 1970 in UTC.
fn epoch_zone(ty: &Type, semantics: Semantics) -> Zone {
    if *ty == Type::Instant || semantics.is_hive() { Zone::UTC } else { semantics.zone }
}

pub(super) fn from_time(array: &ArrayRef, from: &Type, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    let zone = semantics.zone;
    let micros: TimestampMicrosecondArray = match from {
        Type::YearMonth => return cast(&relabel(array, &Type::Int)?, &Type::Int, to, semantics),
        Type::DayTime => {
            let seconds = array.as_primitive::<DurationMicrosecondType>().unary(|micros| micros / MICROS_PER_SECOND);
            return number::from_integer(&seconds, to);
        }
        Type::Date if !to.is_temporal() => return Ok(new_null_array(&to.arrow(), array.len())),
        Type::Date => array.as_primitive::<Date32Type>().unary(calendar::midnight),
        Type::Instant if to.is_temporal() => {
            array.as_primitive::<TimestampMicrosecondType>().unary(|instant| zone.to_local(instant))
        }
        _ => array.as_primitive().clone(),
    };
    let since_epoch = |micros| epoch_zone(from, semantics).to_instant(micros);
    Ok(match to {
        Type::Date => Arc::new(micros.unary::<_, Date32Type>(|micros| calendar::split(micros).0)),
        Type::Timestamp => typed(micros, to),
        Type::Instant => typed(micros.unary::<_, TimestampMicrosecondType>(|local| zone.to_instant(local)), to),
        Type::Boolean => Arc::new(BooleanArray::from_unary(&micros, |micros| since_epoch(micros) != 0)),
        _ if to.is_integer() => {
            let seconds = |micros| Some(since_epoch(micros).div_euclid(MICROS_PER_SECOND));
            let is_kept = |seconds: &i64| !semantics.is_hive() || number::fits((*seconds).into(), to);
            number::from_integer(&micros.unary_opt(|micros| seconds(micros).filter(is_kept)), to)?
        }
        _ => {
            let seconds = typed(micros.unary::<_, Decimal128Type>(|micros| since_epoch(micros).into()), &SECONDS);
            cast(&seconds, &SECONDS, to, semantics)?
        }
    })
}

pub(super) fn from_number(array: &ArrayRef, from: &Type, to: &Type, semantics: Semantics) -> Result<ArrayRef> {
    let divisor = match from {
        Type::Boolean if !semantics.is_hive() => MICROS_PER_SECOND,
        Type::Float | Type::Double | Type::Decimal(..) => 1,
        _ if semantics.integer_timestamps_in_seconds => 1,
        _ => 1000,
    };
    let zone = epoch_zone(to, semantics);
    // Three more digits than are kept, because they are cut off and not rounded.
    let nanos = cast(array, from, &Type::Decimal(38, 9), semantics)?;
    let micros = nanos.as_primitive::<Decimal128Type>().unary_opt::<_, TimestampMicrosecondType>(|nanos| {
        i64::try_from(nanos / 1000 / i128::from(divisor)).ok().map(|micros| zone.to_local(micros))
    });
    Ok(typed(micros, to))
}
