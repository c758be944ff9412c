//! Functions that are written for one row, and compiled into a loop over whole arrays.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::NullBuffer;
use hiveql_types::Type;

/// Defines a function by what it does to one row. The arguments are converted to the named types, and a NULL
/// in any of them gives NULL. The body yields an `Option`, or after `try` a `Result` of one.
///
/// With `-> Str(out)` the body writes its text into the `String` `out`. With `-> Piece` it yields a slice of the
/// first argument, which is not copied.
macro_rules! rows {
    ($call:expr, |$first:ident: Str $(, $name:ident: $sql:ty)*| -> Piece $body:block) => {
        rows!(@kernel $call, $crate::rows::Str, arguments, [$first: $crate::rows::Str $(, $name: $sql)*], {
            _ = $first;
            let strings = arguments.full(0)?;
            hiveql_types::cast::substrings(arrow::array::AsArray::as_string_view(&strings), |_row, $first| {
                $(let $name = $name.get(_row)?;)*
                $body
            })
        })
    };
    ($call:expr, |$($name:ident: $sql:ty),+| -> Str($out:ident) $body:block) => {
        rows!(@kernel $call, $crate::rows::Str, arguments, [$($name: $sql),+], {
            let (mut strings, mut text) = (arrow::array::StringViewBuilder::with_capacity(arguments.rows), String::new());
            let write = |row: usize, $out: &mut String| -> Option<()> {
                $(let $name = $name.get(row)?;)+
                $body
            };
            for row in 0..arguments.rows {
                text.clear();
                strings.append_option(write(row, &mut text).map(|()| &text));
            }
            strings.finish()
        })
    };
    ($call:expr, |$($name:ident: $sql:ty),+| -> $result:ty $body:block) => {
        rows!(@kernel $call, $result, arguments, [$($name: $sql),+], {
            let values = (0..arguments.rows).map(|row| {
                $(let $name = $name.get(row)?;)+
                $body
            });
            values.collect()
        })
    };
    ($call:expr, try |$($name:ident: $sql:ty),+| -> $result:ty $body:block) => {
        rows!(@kernel $call, $result, arguments, [$($name: $sql),+], {
            let values = (0..arguments.rows).map(|row| {
                $(let Some($name) = $name.get(row) else { return Ok(None) };)+
                $body
            });
            values.collect::<$crate::Result<_>>()?
        })
    };
    (@kernel $call:expr, $result:ty, $arguments:ident, [$($name:ident: $sql:ty),+], $compute:block) => {{
        use $crate::rows::Sql;
        let call = &$call;
        call.converted(&[$(<$sql>::sql_type()),+]).map(|converted| {
            call.kernel(converted, <$result>::sql_type(), move |$arguments| {
                let mut next = 0..;
                $(let $name = $crate::rows::Reader::<$sql>::new(&$arguments.arrays[next.next().unwrap_or_default()])?;)+
                Ok(<$result>::finish($compute))
            })
        })
    }};
}

/// A Rust type that stands for a SQL type in [`rows!`].
pub trait Sql {
    type Array: 'static;
    type Value<'a>;

    fn sql_type() -> Type;
    fn value(array: &Self::Array, row: usize) -> Self::Value<'_>;
    fn finish(array: Self::Array) -> ArrayRef;
}

pub struct Str;
pub struct Bin;
/// A date, as days since 1970.
pub struct Day;
/// A clock's reading, as microseconds since 1970.
pub struct Clock;
/// A point in time, as microseconds since 1970.
pub struct Moment;
pub struct Months;
pub struct Micros;
/// An array of strings.
pub struct Strings;

macro_rules! sql_types {
    ($($marker:ty: $ty:ident, $array:ty, $value:ty, $finish:expr;)*) => {$(
        impl Sql for $marker {
            type Array = $array;
            type Value<'a> = $value;

            fn sql_type() -> Type {
                Type::$ty
            }

            #[inline]
            fn value(array: &$array, row: usize) -> Self::Value<'_> {
                array.value(row)
            }

            fn finish(array: $array) -> ArrayRef {
                Arc::new($finish(array))
            }
        }
    )*};
}

use std::convert::identity;

sql_types! {
    bool: Boolean, BooleanArray, bool, identity;
    i32: Int, Int32Array, i32, identity;
    i64: BigInt, Int64Array, i64, identity;
    f64: Double, Float64Array, f64, identity;
    Str: String, StringViewArray, &'a str, identity;
    Bin: Binary, BinaryViewArray, &'a [u8], identity;
    Day: Date, Date32Array, i32, identity;
    Clock: Timestamp, TimestampMicrosecondArray, i64, identity;
    Moment: Instant, TimestampMicrosecondArray, i64, |array: TimestampMicrosecondArray| array.with_timezone("+00:00");
    Months: YearMonth, IntervalYearMonthArray, i32, identity;
    Micros: DayTime, DurationMicrosecondArray, i64, identity;
}

pub struct StringLists(ListArray);

impl<S: AsRef<str>, L: IntoIterator<Item = Option<S>>> FromIterator<Option<L>> for StringLists {
    fn from_iter<I: IntoIterator<Item = Option<L>>>(rows: I) -> Self {
        let mut lists = ListBuilder::new(StringViewBuilder::new());
        lists.extend(rows);
        Self(lists.finish())
    }
}

impl Sql for Strings {
    type Array = StringLists;
    type Value<'a> = ArrayRef;

    fn sql_type() -> Type {
        Type::array(Type::String)
    }

    fn value(array: &StringLists, row: usize) -> ArrayRef {
        array.0.value(row)
    }

    fn finish(array: StringLists) -> ArrayRef {
        Arc::new(array.0)
    }
}

/// Reads an argument by row, whether it is a column or a constant.
pub struct Reader<'a, T: Sql> {
    array: &'a T::Array,
    nulls: Option<&'a NullBuffer>,
    /// Zero for a constant, so that every row reads its one value.
    mask: usize,
    marker: PhantomData<T>,
}

impl<'a, T: Sql> Reader<'a, T> {
    pub fn new(array: &'a ArrayRef) -> crate::Result<Self> {
        let Some(typed) = array.as_any().downcast_ref() else {
            return datafusion::common::internal_err!("expected {}, got {}", T::sql_type(), array.data_type());
        };
        Ok(Self {
            array: typed,
            nulls: array.nulls(),
            mask: if array.len() == 1 { 0 } else { usize::MAX },
            marker: PhantomData,
        })
    }

    #[inline]
    pub fn get(&self, row: usize) -> Option<T::Value<'a>> {
        let row = row & self.mask;
        self.nulls.is_none_or(|nulls| nulls.is_valid(row)).then(|| T::value(self.array, row))
    }
}
