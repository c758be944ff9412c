use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, TimestampMicrosecondArray, make_array};
use arrow::datatypes::{DataType, Decimal128Type, Field, Fields};
use arrow59::datatypes as old;
use async_trait::async_trait;
use bytes::{Buf, Bytes};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use hiveql_types::calendar::MICROS_PER_SECOND;
use hiveql_types::{Semantics, Zone};
use itertools::Itertools;
use orc_rust::array_decoder::NaiveStripeDecoder;
use orc_rust::compression::Decompressor;
use orc_rust::projection::ProjectionMask;
use orc_rust::proto::{CalendarKind, Footer, PostScript, StripeFooter, stream::Kind};
use orc_rust::reader::ChunkReader;
use orc_rust::reader::metadata::{FileMetadata, read_metadata};
use orc_rust::schema::{DataType as OrcType, RootDataType};
use orc_rust::stripe::{Stripe, StripeMetadata};
use prost::Message;

use super::conform::{Conversion, map_leaves};
use super::{Decoded, Format, Owner, Request, Wanted};
use crate::storage::File;
use crate::{Error, Result, bridge};

const TAIL_GUESS: u64 = 64 << 10;
/// Timestamps count from the start of 2015 in the writer's zone.
const EPOCH: i64 = 1_420_070_400 * MICROS_PER_SECOND;
/// The writer version of Hive 3.0, whose dates were proleptic before files could say so.
const FIRST_PROLEPTIC_WRITER: u32 = 6;

#[derive(Debug, Clone)]
pub struct Orc {
    pub semantics: Semantics,
    /// Whether columns are matched by place even in files that name them.
    pub by_position: bool,
}

#[async_trait]
impl Format for Orc {
    async fn read(&self, request: Request) -> Result<BoxStream<'static, Result<Decoded>>> {
        let (metadata, is_hybrid) = read_tail(&request.file, request.size).await?;
        let columns = metadata.root_data_type().children();
        let names: Fields = columns.iter().map(|column| Field::new(column.name(), DataType::Null, true)).collect();
        if names.iter().map(|field| field.name()).eq([
            "operation",
            "originalTransaction",
            "bucket",
            "rowId",
            "currentTransaction",
            "row",
        ]) {
            return Err(Error::Unsupported(
                "it belongs to a transactional (ACID) table, which is not supported yet".into(),
            ));
        }
        let is_unnamed = |name: &str| name.strip_prefix("_col").is_some_and(|digits| digits.parse::<u32>().is_ok());
        let by_position = self.by_position || names.iter().all(|field| is_unnamed(field.name()));
        let find = |wanted: &Arc<Wanted>| match by_position {
            true => Ok(Some(wanted.position).filter(|position| *position < names.len())),
            false => wanted.find(&names),
        };
        let found: Vec<Option<usize>> = request.columns.iter().map(find).try_collect()?;
        let roots = found.iter().flatten().copied().sorted().dedup().collect_vec();
        let mask = ProjectionMask::roots(
            metadata.root_data_type(),
            roots.iter().map(|&root| columns[root].data_type().column_index()),
        );
        let stripes = metadata.stripe_metadatas().iter().filter(|stripe| request.range.contains(&stripe.offset()));
        let stripes = stripes.cloned().collect_vec();
        let reader = Arc::new(Reader {
            projected: metadata.root_data_type().project(&mask),
            found: found.iter().map(|root| roots.binary_search(root.as_ref()?).ok()).collect(),
            conversion: Conversion {
                owner: Owner::Hive,
                semantics: self.semantics,
                hybrid_dates: is_hybrid,
                hybrid_timestamps: is_hybrid,
            },
            metadata,
            request,
        });
        Ok(stream::iter(stripes).then(move |stripe| reader.clone().stripe(stripe)).try_flatten().boxed())
    }
}

/// The file's metadata, and whether its calendar is the hybrid one.
async fn read_tail(file: &File, size: u64) -> Result<(FileMetadata, bool)> {
    let not_orc = || Error::Invalid("it is not an ORC file, or is cut short".into());
    let mut tail = file.read_range(size.saturating_sub(TAIL_GUESS)..size).await?;
    let script_size = usize::from(*tail.last().ok_or_else(not_orc)?) + 1;
    let script =
        tail.len().checked_sub(script_size).and_then(|start| PostScript::decode(&tail[start..tail.len() - 1]).ok());
    let script = script.filter(|script| script.footer_length.is_some()).ok_or_else(not_orc)?;
    let needed = script.footer_length().saturating_add(script.metadata_length()).saturating_add(script_size as u64);
    if needed > tail.len() as u64 {
        tail = file.read_range(size.checked_sub(needed).ok_or_else(not_orc)?..size).await?;
    }
    let metadata = read_metadata(&mut tail)?;
    let footer_end = tail.len() - script_size;
    let footer: Footer = decode(tail.slice(footer_end - script.footer_length() as usize..footer_end), &metadata)?;
    let is_hybrid = match footer.calendar() {
        CalendarKind::UnknownCalendar => footer.writer() == 0 && script.writer_version() < FIRST_PROLEPTIC_WRITER,
        calendar => calendar == CalendarKind::JulianGregorian,
    };
    Ok((metadata, is_hybrid))
}

fn decode<M: Message + Default>(stored: Bytes, metadata: &FileMetadata) -> Result<M> {
    let mut message = Vec::new();
    Decompressor::new(stored, metadata.compression(), Vec::new()).read_to_end(&mut message)?;
    Ok(M::decode(message.as_slice())?)
}

struct Reader {
    request: Request,
    metadata: FileMetadata,
    projected: RootDataType,
    /// Where each of the request's columns is among the projected ones.
    found: Vec<Option<usize>>,
    conversion: Conversion,
}

impl Reader {
    async fn stripe(self: Arc<Self>, stripe: StripeMetadata) -> Result<BoxStream<'static, Result<Decoded>>> {
        let (rows, batch_size) = (stripe.number_of_rows() as usize, self.request.batch_size);
        if self.projected.children().is_empty() {
            let sizes = (0..rows).step_by(batch_size).map(move |start| batch_size.min(rows - start));
            return Ok(stream::iter(sizes).map(move |rows| self.convert(&[], rows)).boxed());
        }
        let (mut fetched, zone) = self.fetch(&stripe).await?;
        let stripe = Stripe::new(&mut fetched, &self.metadata, &self.projected, &stripe)?;
        let fields = self
            .projected
            .children()
            .iter()
            .map(|column| old::Field::new(column.name(), decoded_type(column.data_type()), true));
        let batches = NaiveStripeDecoder::new(stripe, Arc::new(old::Schema::new(fields.collect_vec())), batch_size)?;
        Ok(Box::pin(stream::iter(batches).map(move |batch| {
            let batch = batch?;
            let columns = batch.columns().iter().zip(self.projected.children());
            let columns =
                columns.map(|(array, column)| restore_timestamps(bridge::from_orc(array)?, column.data_type(), zone));
            self.convert(&columns.collect::<Result<Vec<_>>>()?, batch.num_rows())
        })))
    }

    fn convert(&self, arrays: &[ArrayRef], rows: usize) -> Result<Decoded> {
        let columns = self.request.columns.iter().zip(&self.found);
        let columns =
            columns.map(|(wanted, found)| self.conversion.column(found.map(|index| &arrays[index]), wanted, rows));
        Ok(Decoded { rows, columns: columns.try_collect()? })
    }

    /// Fetches the streams of the projected columns together; the library would ask for each on its own.
    async fn fetch(&self, stripe: &StripeMetadata) -> Result<(Fetched, Zone)> {
        let footer_start = stripe.footer_offset();
        let stored = self.request.file.read_range(footer_start..footer_start + stripe.footer_length()).await?;
        let mut footer: StripeFooter = decode(stored, &self.metadata)?;
        let (mut ranges, mut start) = (Vec::<Range<u64>>::new(), stripe.offset());
        for stream in &footer.streams {
            let is_index = matches!(stream.kind(), Kind::RowIndex | Kind::BloomFilter | Kind::BloomFilterUtf8);
            if !is_index && stream.length() > 0 && self.projected.contains_column_index(stream.column() as usize) {
                ranges.push(start..start + stream.length());
            }
            start += stream.length();
        }
        let pieces = self.request.file.read_ranges(&ranges).await?;
        // The library is not told the writer's zone: with one, it loses the times outside the years 1677 to 2262.
        let zone = footer.writer_timezone.take().map_or(Ok(Zone::UTC), |name| name.parse()).map_err(Error::Invalid)?;
        let mut footer = footer.encode_to_vec();
        if self.metadata.compression().is_some() {
            let stored_as_is = (footer.len() as u32) << 1 | 1;
            footer.splice(..0, stored_as_is.to_le_bytes()[..3].iter().copied());
        }
        let pieces = ranges.into_iter().map(|range| range.start).zip(pieces);
        Ok((Fetched(pieces.chain([(footer_start, footer.into())]).collect()), zone))
    }
}

/// Pieces of a file, by where they start.
struct Fetched(std::collections::HashMap<u64, Bytes>);

impl ChunkReader for Fetched {
    type T = bytes::buf::Reader<Bytes>;

    fn len(&self) -> u64 {
        u64::MAX
    }

    fn get_read(&self, start: u64) -> std::io::Result<Self::T> {
        self.get_bytes(start, 1).map(Buf::reader)
    }

    fn get_bytes(&self, start: u64, length: u64) -> std::io::Result<Bytes> {
        Ok(self.0.get(&start).filter(|_| length > 0).cloned().unwrap_or_default())
    }
}

/// Timestamps are decoded as decimal nanoseconds, the one form that neither overflows nor refuses a fine fraction.
fn decoded_type(ty: &OrcType) -> old::DataType {
    let field = |name: &str, ty: &OrcType, nullable| old::Field::new(name, decoded_type(ty), nullable);
    match ty {
        OrcType::Timestamp { .. } | OrcType::TimestampWithLocalTimezone { .. } => old::DataType::Decimal128(38, 9),
        OrcType::Struct { children, .. } => {
            old::DataType::Struct(children.iter().map(|child| field(child.name(), child.data_type(), true)).collect())
        }
        OrcType::List { child, .. } => old::DataType::new_list(decoded_type(child), true),
        OrcType::Map { key, value, .. } => {
            let pair = old::DataType::Struct(vec![field("keys", key, false), field("values", value, true)].into());
            old::DataType::Map(Arc::new(old::Field::new("entries", pair, false)), false)
        }
        other => other.to_arrow_data_type(),
    }
}

/// The reading of the writer's clock in microseconds, from the nanoseconds that the library decodes for UTC.
fn clock_in(zone: Zone) -> impl Fn(i128) -> i64 {
    let epoch_shift = zone.to_instant(EPOCH) - EPOCH;
    move |nanos| {
        // Before 1970, a time with milliseconds is stored a second late. The zone decides which times those are.
        let late = if nanos.rem_euclid(1_000_000_000) > 999_999 { MICROS_PER_SECOND } else { 0 };
        let micros = nanos.div_euclid(1000) as i64;
        let stored = micros.saturating_add(epoch_shift + if micros < 0 { late } else { 0 });
        zone.to_legacy_local(stored.saturating_sub(if stored < 0 { late } else { 0 }))
    }
}

fn restore_timestamps(array: ArrayRef, ty: &OrcType, zone: Zone) -> Result<ArrayRef> {
    let children: Vec<&OrcType> = match ty {
        OrcType::Timestamp { .. } | OrcType::TimestampWithLocalTimezone { .. } => {
            let Some(nanos) = array.as_primitive_opt::<Decimal128Type>() else { return Ok(array) };
            let is_instant = matches!(ty, OrcType::TimestampWithLocalTimezone { .. });
            let micros: TimestampMicrosecondArray = nanos.unary(clock_in(if is_instant { Zone::UTC } else { zone }));
            return Ok(Arc::new(micros.with_timezone_opt(is_instant.then_some("+00:00"))));
        }
        OrcType::Struct { children, .. } => children.iter().map(|child| child.data_type()).collect(),
        OrcType::List { child, .. } => vec![child],
        OrcType::Map { key, value, .. } => match array.data_type() {
            DataType::Map(..) => vec![ty],
            _ => vec![key, value],
        },
        _ => return Ok(array),
    };
    let data = array.to_data();
    let restored = data
        .child_data()
        .iter()
        .zip(children)
        .map(|(child, ty)| restore_timestamps(make_array(child.clone()), ty, zone));
    let restored: Vec<ArrayRef> = restored.try_collect()?;
    let mut leaves = Vec::new();
    for child in &restored {
        map_leaves(child.data_type(), &mut |leaf| leaves.push_mut(leaf.clone()).clone());
    }
    let mut leaves = leaves.into_iter();
    let new_type = map_leaves(array.data_type(), &mut |leaf| leaves.next().unwrap_or_else(|| leaf.clone()));
    let children = restored.iter().map(|child| child.to_data()).collect();
    Ok(make_array(data.into_builder().data_type(new_type).child_data(children).build()?))
}

#[cfg(test)]
mod tests {
    use hiveql_types::{Dialect, parse};

    use super::*;

    /// Each case is a reading in Los Angeles, with its hours behind UTC by `java.util.TimeZone`.
    #[test]
    fn a_clock_is_restored_in_any_year() {
        for (text, behind) in [
            ("0001-01-01 00:00:00", 8),
            ("1969-12-31 15:59:58.5", 8),
            ("1969-12-31 16:00:08.451", 8),
            ("2020-07-01 12:00:00.25", 7),
            ("9999-07-01 00:00:00", 7),
            ("9999-12-31 23:59:59.999999", 8),
        ] {
            let clock = parse::timestamp(text.as_bytes(), Dialect::Hive).map_or(0, |(clock, _)| clock);
            let late = if clock.rem_euclid(MICROS_PER_SECOND) >= 1000 { MICROS_PER_SECOND } else { 0 };
            let instant = clock + behind * 3600 * MICROS_PER_SECOND;
            let stored = instant + if instant < 0 { late } else { 0 } - 8 * 3600 * MICROS_PER_SECOND;
            let decoded = stored - if stored < 0 { late } else { 0 };
            assert_eq!("PST".parse().map(|zone| clock_in(zone)(i128::from(decoded) * 1000)), Ok(clock), "{text}");
        }
    }
}
