use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, MapArray, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{DataType, Field, FieldRef, Fields, IntervalUnit, Schema, SchemaRef, TimeUnit};
use arrow::error::ArrowError;
use itertools::Itertools;

/// A SQL type. Each has exactly one Arrow layout, [`Type::arrow`], in which its values travel.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    /// The type of a bare `NULL`.
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// Precision and scale.
    Decimal(u8, u8),
    String,
    Varchar(u32),
    /// Held without its padding, which only printing adds.
    Char(u32),
    Binary,
    Date,
    /// A reading of a clock, with no zone: Hive's `TIMESTAMP`, Spark's `TIMESTAMP_NTZ`.
    Timestamp,
    /// A point in time: Hive's `TIMESTAMP WITH LOCAL TIME ZONE`, Spark's `TIMESTAMP`.
    Instant,
    /// An interval of whole months.
    YearMonth,
    /// An interval of microseconds.
    DayTime,
    Array(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Struct(Arc<[(String, Type)]>),
    /// Held as a struct of `tag`, `field0`, `field1` and so on.
    Union(Arc<[Type]>),
}

impl Type {
    pub fn array(element: Type) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: Type, value: Type) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    pub fn structure<N: Into<String>>(fields: impl IntoIterator<Item = (N, Type)>) -> Self {
        Self::Struct(fields.into_iter().map(|(name, ty)| (name.into(), ty)).collect())
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(self, Self::Decimal(..))
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_floating() || self.is_decimal()
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }

    pub fn is_temporal(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::Instant)
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::YearMonth | Self::DayTime)
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_) | Self::Union(_))
    }

    /// The precision and scale that hold every value of an exact numeric type.
    pub fn digits(&self) -> Option<(u8, u8)> {
        match self {
            Self::TinyInt => Some((3, 0)),
            Self::SmallInt => Some((5, 0)),
            Self::Int => Some((10, 0)),
            Self::BigInt => Some((19, 0)),
            Self::Decimal(precision, scale) => Some((*precision, *scale)),
            _ => None,
        }
    }

    /// The fields of a struct, or of the struct that holds a union.
    pub fn fields(&self) -> Arc<[(String, Type)]> {
        match self {
            Self::Struct(fields) => fields.clone(),
            Self::Union(variants) => {
                let variants = variants.iter().enumerate().map(|(tag, ty)| (format!("field{tag}"), ty.clone()));
                std::iter::once(("tag".to_owned(), Type::Int)).chain(variants).collect()
            }
            _ => Arc::default(),
        }
    }

    /// Whether this type, or one inside it, passes the test.
    pub fn contains(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element) => element.contains(test),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                _ => self.fields().iter().any(|(_, ty)| ty.contains(test)),
            }
    }

    /// This type with each primitive inside it replaced.
    pub fn map_primitives(&self, replace: &dyn Fn(&Type) -> Type) -> Type {
        match self {
            Self::Array(element) => Self::array(element.map_primitives(replace)),
            Self::Map(key, value) => Self::map(key.map_primitives(replace), value.map_primitives(replace)),
            Self::Struct(fields) => Self::structure(fields.iter().map(|(name, ty)| (name, ty.map_primitives(replace)))),
            Self::Union(variants) => Self::Union(variants.iter().map(|ty| ty.map_primitives(replace)).collect()),
            primitive => replace(primitive),
        }
    }

    /// The type's name as that system prints it.
    pub fn name_in(&self, dialect: crate::Dialect) -> String {
        match dialect {
            crate::Dialect::Hive => self.to_string(),
            crate::Dialect::Spark => self
                .to_string()
                .replace("timestamp", "timestamp_ntz")
                .replace("timestamp_ntz with local time zone", "timestamp"),
        }
    }

    pub fn arrow(&self) -> DataType {
        match self {
            Self::Null => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String | Self::Varchar(_) | Self::Char(_) => DataType::Utf8View,
            Self::Binary => DataType::BinaryView,
            Self::Date => DataType::Date32,
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
            Self::Instant => DataType::Timestamp(TimeUnit::Microsecond, Some("+00:00".into())),
            Self::YearMonth => DataType::Interval(IntervalUnit::YearMonth),
            Self::DayTime => DataType::Duration(TimeUnit::Microsecond),
            Self::Array(element) => DataType::new_list(element.arrow(), true),
            Self::Map(key, value) => DataType::Map(entries_field(entry_fields(key.arrow(), value.arrow())), false),
            Self::Struct(_) | Self::Union(_) => DataType::Struct(self.arrow_fields()),
        }
    }

    fn arrow_fields(&self) -> Fields {
        self.fields().iter().map(|(name, ty)| Field::new(name, ty.arrow(), true)).collect()
    }

    /// The SQL type that holds the values of an Arrow type, in any layout.
    pub fn from_arrow(arrow: &DataType) -> Result<Self, ArrowError> {
        use DataType as A;
        Ok(match arrow {
            A::Null => Self::Null,
            A::Boolean => Self::Boolean,
            A::Int8 => Self::TinyInt,
            A::Int16 | A::UInt8 => Self::SmallInt,
            A::Int32 | A::UInt16 => Self::Int,
            A::Int64 | A::UInt32 => Self::BigInt,
            A::UInt64 => Self::Decimal(20, 0),
            A::Float16 | A::Float32 => Self::Float,
            A::Float64 => Self::Double,
            A::Decimal32(precision, scale @ 0..)
            | A::Decimal64(precision, scale @ 0..)
            | A::Decimal128(precision, scale @ 0..)
            | A::Decimal256(precision @ ..=38, scale @ 0..) => Self::Decimal(*precision, *scale as u8),
            A::Utf8 | A::LargeUtf8 | A::Utf8View => Self::String,
            A::Binary | A::LargeBinary | A::BinaryView | A::FixedSizeBinary(_) => Self::Binary,
            A::Date32 | A::Date64 => Self::Date,
            A::Timestamp(_, None) => Self::Timestamp,
            A::Timestamp(_, Some(_)) => Self::Instant,
            A::Interval(IntervalUnit::YearMonth) => Self::YearMonth,
            A::Duration(_) => Self::DayTime,
            A::Dictionary(_, values) => Self::from_arrow(values)?,
            A::List(item) | A::LargeList(item) | A::FixedSizeList(item, _) => {
                Self::array(Self::from_arrow(item.data_type())?)
            }
            A::Map(entries, _) if let A::Struct(pair) = entries.data_type() => {
                Self::map(Self::from_arrow(pair[0].data_type())?, Self::from_arrow(pair[1].data_type())?)
            }
            A::Struct(fields) => Self::Struct(
                fields
                    .iter()
                    .map(|field| Self::from_arrow(field.data_type()).map(|ty| (field.name().clone(), ty)))
                    .try_collect()?,
            ),
            A::Union(variants, _) => {
                Self::Union(variants.iter().map(|(_, field)| Self::from_arrow(field.data_type())).try_collect()?)
            }
            other => return Err(ArrowError::SchemaError(format!("no SQL type holds values of {other}"))),
        })
    }
}

/// Hive's spelling, as a metastore keeps it. [`str::parse`] reads it back.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => write!(f, "void"),
            Self::Boolean => write!(f, "boolean"),
            Self::TinyInt => write!(f, "tinyint"),
            Self::SmallInt => write!(f, "smallint"),
            Self::Int => write!(f, "int"),
            Self::BigInt => write!(f, "bigint"),
            Self::Float => write!(f, "float"),
            Self::Double => write!(f, "double"),
            Self::Decimal(precision, scale) => write!(f, "decimal({precision},{scale})"),
            Self::String => write!(f, "string"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
            Self::Char(length) => write!(f, "char({length})"),
            Self::Binary => write!(f, "binary"),
            Self::Date => write!(f, "date"),
            Self::Timestamp => write!(f, "timestamp"),
            Self::Instant => write!(f, "timestamp with local time zone"),
            Self::YearMonth => write!(f, "interval_year_month"),
            Self::DayTime => write!(f, "interval_day_time"),
            Self::Array(element) => write!(f, "array<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Union(variants) => write!(f, "uniontype<{}>", variants.iter().format(",")),
            Self::Struct(fields) => {
                let fields = fields.iter().format_with(",", |(name, ty), emit| {
                    if name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
                        emit(&format_args!("{name}:{ty}"))
                    } else {
                        emit(&format_args!("`{}`:{ty}", name.replace('`', "``")))
                    }
                });
                write!(f, "struct<{fields}>")
            }
        }
    }
}

/// A column of a table or of a result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub ty: Type,
    pub comment: Option<String>,
    /// Whether the column refuses NULL.
    pub required: bool,
}

impl Column {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, comment: None, required: false }
    }

    pub fn schema<'a>(columns: impl IntoIterator<Item = &'a Column>) -> SchemaRef {
        let fields = columns.into_iter().map(|column| Field::new(&column.name, column.ty.arrow(), true));
        Arc::new(Schema::new(fields.collect::<Fields>()))
    }

    /// The place of the column of that name, whatever its case.
    pub fn position(columns: &[Column], name: &str) -> Option<usize> {
        columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }
}

fn entry_fields(key: DataType, value: DataType) -> Fields {
    vec![Field::new("key", key, false), Field::new("value", value, true)].into()
}

fn entries_field(pair: Fields) -> FieldRef {
    Arc::new(Field::new("entries", DataType::Struct(pair), false))
}

/// Arrays of `elements`, in the layout of [`Type::Array`].
pub fn list_array(
    offsets: OffsetBuffer<i32>,
    elements: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    let field = Arc::new(Field::new_list_field(elements.data_type().clone(), true));
    Ok(Arc::new(ListArray::try_new(field, offsets, elements, nulls)?))
}

/// Maps of `keys` to `values`, in the layout of [`Type::Map`].
pub fn map_array(
    offsets: OffsetBuffer<i32>,
    keys: ArrayRef,
    values: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    if keys.logical_null_count() > 0 {
        return Err(ArrowError::InvalidArgumentError("a map's key cannot be NULL".into()));
    }
    let pair = entry_fields(keys.data_type().clone(), values.data_type().clone());
    let entries = StructArray::try_new(pair.clone(), vec![keys, values], None)?;
    Ok(Arc::new(MapArray::try_new(entries_field(pair), offsets, entries, nulls, false)?))
}

/// Values of the struct or union type `ty`, from one array for each of its [`Type::fields`].
pub fn struct_array(
    ty: &Type,
    fields: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
    rows: usize,
) -> Result<ArrayRef, ArrowError> {
    Ok(Arc::new(StructArray::try_new_with_length(ty.arrow_fields(), fields, nulls, rows)?))
}
