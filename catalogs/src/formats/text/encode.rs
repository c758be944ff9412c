use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::Int32Type;
use base64::prelude::*;
use hiveql_types::Type;
use hiveql_types::print::{Printer, Style};
use itertools::Itertools;
use parquet::file::metadata::ParquetMetaData;

use super::Text;
use crate::write::Encoder;
use crate::{Error, Result};

type WriteValue<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

pub struct TextEncoder {
    layout: Text,
    output: Vec<u8>,
}

impl TextEncoder {
    pub fn new(layout: Text) -> Result<Self> {
        if layout.header_lines + layout.footer_lines > 0 || layout.latin1 {
            return Err(Error::Unsupported(
                "text with a header, a footer or an encoding other than UTF-8 cannot be written".into(),
            ));
        }
        Ok(Self { layout, output: Vec::new() })
    }
}

impl Encoder for TextEncoder {
    fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns: Vec<_> = batch
            .columns()
            .iter()
            .zip(&self.layout.types)
            .map(|(array, ty)| writer(&self.layout, array, ty, 1))
            .try_collect()?;
        for row in 0..batch.num_rows() {
            separated(&columns, self.layout.separators[0], &mut self.output, |column, out| column(row, out));
            self.output.push(b'\n');
        }
        Ok(())
    }

    fn memory(&self) -> usize {
        self.output.len()
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.output)
    }

    fn finish(&mut self) -> Result<Option<ParquetMetaData>> {
        Ok(None)
    }
}

fn separated<T>(items: impl IntoIterator<Item = T>, separator: u8, out: &mut Vec<u8>, write: impl Fn(T, &mut Vec<u8>)) {
    for (index, item) in items.into_iter().enumerate() {
        out.extend((index > 0).then_some(separator));
        write(item, out);
    }
}

fn writer<'a>(layout: &'a Text, array: &'a dyn Array, ty: &Type, level: usize) -> Result<WriteValue<'a>> {
    let span = |offsets: &[i32], row: usize| offsets[row] as usize..offsets[row + 1] as usize;
    let separator = layout.separator(level)?;
    let value: WriteValue = match ty {
        Type::Array(element) => {
            let lists = array.as_list::<i32>();
            let element = writer(layout, lists.values(), element, level + 1)?;
            Box::new(move |row, out| separated(span(lists.offsets(), row), separator, out, &element))
        }
        Type::Map(key, value) => {
            let (maps, key_separator) = (array.as_map(), layout.separator(level + 1)?);
            let pair = [writer(layout, maps.keys(), key, level + 2)?, writer(layout, maps.values(), value, level + 2)?];
            Box::new(move |row, out| {
                separated(span(maps.offsets(), row), separator, out, |at, out| {
                    separated(&pair, key_separator, out, |part, out| part(at, out));
                });
            })
        }
        Type::Struct(_) | Type::Union(_) => {
            let (columns, types) = (array.as_struct().columns(), ty.fields());
            let fields: Vec<_> = columns
                .iter()
                .zip(types.iter())
                .map(|(array, (_, ty))| writer(layout, array, ty, level + 1))
                .try_collect()?;
            let tags = matches!(ty, Type::Union(_)).then(|| columns[0].as_primitive::<Int32Type>());
            Box::new(move |row, out| {
                let is_shown = |index: usize| tags.is_none_or(|tags| index == 0 || index as i32 == tags.value(row) + 1);
                separated((0..fields.len()).filter(|index| is_shown(*index)), separator, out, |index, out| {
                    fields[index](row, out)
                });
            })
        }
        Type::Binary if layout.base64_binary => Box::new(|row, out| {
            out.extend_from_slice(BASE64_STANDARD.encode(array.as_binary_view().value(row)).as_bytes())
        }),
        _ => {
            let printer = Printer::new(array, ty, Style::Hive, layout.semantics);
            match layout.escape.filter(|_| ty.is_text()) {
                Some(escape) => Box::new(move |row, out| escaped(layout, escape, printer.text(row).as_bytes(), out)),
                None => Box::new(move |row, out| printer.write(row, out)),
            }
        }
    };
    let nulls = array.logical_nulls();
    Ok(Box::new(move |row, out| match &nulls {
        Some(nulls) if nulls.is_null(row) => out.extend_from_slice(&layout.null),
        _ => value(row, out),
    }))
}

fn escaped(layout: &Text, escape: u8, text: &[u8], out: &mut Vec<u8>) {
    for &byte in text {
        match byte {
            b'\n' if layout.escapes_line_breaks => out.extend([escape, b'n']),
            b'\r' if layout.escapes_line_breaks => out.extend([escape, b'r']),
            _ if byte == escape || layout.separators.contains(&byte) => out.extend([escape, byte]),
            _ => out.push(byte),
        }
    }
}
